#include "engine/word_cache.h"

#include <bit>

namespace tokenloom {

void WordCache::allocate(size_t size) {
    constexpr size_t kLine = 64;
    memory_ = Buffer<char>::zeroed((size + kReach) * sizeof(Entry) + 2 * kLine);
    const size_t skew = reinterpret_cast<uintptr_t>(memory_.data()) % kLine;
    homes_ = {reinterpret_cast<Entry*>(memory_.data() + 2 * kLine - skew),
              64 - std::countr_zero(size)};
    parking()->key = kParked;
    size_ = size;
    used_ = 0;
}

// Keys that were at home have different homes in a larger table too. They move first, and keep
// them.
void WordCache::grow(size_t size) {
    const Buffer<char> old_memory = std::move(memory_);
    const Homes old = homes_;
    const std::span entries(old.entries, size_ + kReach);
    Buffer<const Entry*> displaced;
    const Entry** end = displaced.reset(used_ + 1);
    const size_t used = used_;
    allocate(size);
    Entry nowhere;
    for (const Entry& entry : entries) {
        const bool at_home = (old.of(entry.key) == &entry) & (entry.key.high != 0);
        *(at_home ? homes_.of(entry.key) : &nowhere) = entry;
        *end = &entry;
        end += !at_home & (entry.key.high != 0);
    }
    for (const Entry* entry : std::span(displaced.data(), end)) {
        if (Entry* place = find(entry->key)) {
            *place = *entry;
        }
    }
    used_ = used;
}

void WordCache::tidy(size_t limit) {
    spill_.truncate(kept_);
    // The table may have half of the limit. While it grows, the one before it takes an eighth.
    const size_t most_entries = std::bit_floor(std::max(limit / 2 / sizeof(Entry), kFewestEntries));
    const size_t most_spilled = std::min<size_t>(limit / 8 * 3 / sizeof(u32), 1 << 28);
    const bool is_full = size_ == most_entries && used_ > size_ / 4 * 3;
    if (is_full || size_ > most_entries || kept_ > most_spilled) {
        allocate(std::min(size_, most_entries));
        spill_.truncate(kept_ = 0);
    } else if (used_ > size_ / 2 && size_ < most_entries) {
        grow(std::min(std::max<size_t>(size_ * 4, 4096), most_entries));
    }
    if (spill_.capacity() > 4 * most_spilled + (1 << 16)) {
        spill_.shrink_to_fit();
    }
}

Value WordCache::pack(std::span<const Token> tokens, std::string_view long_text) {
    const u32 count = u32(tokens.size());
    u32* lanes = spill_.room(long_text.size() / sizeof(u32) + 1 + 3 * size_t(count));
    if (!long_text.empty()) {
        lanes += (long_text.size() + sizeof(u32) - 1) / sizeof(u32);
        long_text.copy(reinterpret_cast<char*>(lanes) - long_text.size(), long_text.size());
    }
    Value value{};
    const bool fits = count <= 4 && long_text.empty();
    u32* const out = fits ? value.lanes : lanes;
    bool adjoining = true;
    for (u32 index = 0, end = 0; index < count; end = tokens[index++].end) {
        const Token& token = tokens[index];
        out[index] = token.id | u32(u8(token.end - token.begin)) << kIdBits;
        adjoining &= (token.begin == end) & (token.end - token.begin < 256);
    }
    if (fits && adjoining) {
        value.lanes[0] |= count << Value::kCountShift;
        return value;
    }
    u32* end = fits ? std::copy_n(value.lanes, count, lanes) : lanes + count;
    for (const Token& token : adjoining ? tokens.first(0) : tokens) {
        *end++ = token.begin;
        *end++ = std::max(token.end, token.begin + 1) - 1;
    }
    spill_.end_at(end);
    if (spill_.size() > UINT32_MAX) {
        throw BadInput("a single word has too many tokens");
    }
    const u32 kind = adjoining ? Value::kSpilled : Value::kSpilledWithSpans;
    return {{kind << Value::kCountShift, u32(lanes - spill_.data()), count, 0}};
}

}  // namespace tokenloom
