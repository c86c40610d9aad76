#include "engine/word_cache.h"

namespace tokenloom {

// Of the limit, entries may take half, their index an eighth, and what is spilled a quarter.
void WordCache::allocate(size_t limit) {
    constexpr size_t kMostEntries = 1 << 23;
    const size_t entries = std::min(limit / 2 / sizeof(Entry), kMostEntries);
    limit_ = limit;
    most_held_ = 0;
    front_ = Slab<Entry>(std::bit_floor(std::clamp<size_t>(entries / 4, 1, 1 << kFrontBits)));
    entries_ = {};
    entries_ = Slab<Entry>(1 + entries + kMostAdded);
    used_ = 1;
    make_index(std::bit_floor(std::clamp<size_t>(entries / 4, 2, kMostAdded)));
    start_over();
}

void WordCache::start_over() {
    most_held_ = most_held();
    front_.clear();
    buckets_.clear();
    used_ = 1;
    spill_.truncate(kept_ = 0);
}

void WordCache::make_index(size_t buckets) {
    constexpr size_t kAhead = 16;
    buckets_ = {};
    buckets_ = Slab<Bucket>(buckets);
    // A fresh page that is read and then written faults twice, and interrupts every other thread.
    buckets_.clear();
    shift_ = 64 - std::countr_zero(buckets);
    for (size_t number = 1; number < used_; ++number) {
        prefetch_bucket(entries_[std::min(number + kAhead, used_ - 1)].key.hash());
        const u64 hash = entries_[number].key.hash();
        bucket_of(hash).add(tag_of(hash), u32(number));
    }
}

void WordCache::tidy(size_t limit) {
    spill_.truncate(kept_);
    const size_t most_spilled = std::min<size_t>(limit / 4 / sizeof(u32), 1 << 28);
    if (limit != limit_) {
        allocate(limit);
    } else if (used_ + kMostAdded > entries_.size() || kept_ > most_spilled || held() > ceiling_) {
        start_over();
    } else if (used_ - 1 > 4 * buckets_.size()) {
        make_index(
            std::min(4 * buckets_.size(), std::bit_ceil(entries_.size() - kMostAdded - 1) / 4));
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
        checkpoint_at(index);
        const Token& token = tokens[index];
        out[index] = token.id | u32(u8(token.end - token.begin)) << kIdBits;
        adjoining &= (token.begin == end) & (token.end - token.begin < 256);
    }
    if (fits && adjoining) {
        value.lanes[0] |= count << Value::kCountShift;
        return value;
    }
    u32* end = fits ? std::copy_n(value.lanes, count, lanes) : lanes + count;
    each_paced(adjoining ? tokens.first(0) : tokens, [&](const Token& token) {
        *end++ = token.begin;
        *end++ = std::max(token.end, token.begin + 1) - 1;
    });
    spill_.end_at(end);
    if (spill_.size() > UINT32_MAX) {
        throw BadInput("a single word has too many tokens");
    }
    const u32 kind = adjoining ? Value::kSpilled : Value::kSpilledWithSpans;
    return {{kind << Value::kCountShift, u32(lanes - spill_.data()), count, 0}};
}

}  // namespace tokenloom
