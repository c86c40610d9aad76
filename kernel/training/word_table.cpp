#include "training/word_table.h"

#include <bit>
#include <numeric>
#include <vector>

#include "base/interrupt.h"

namespace tokenloom::training {
namespace {

constexpr u64 kHighCount = 4096;
constexpr size_t kLookahead = 16;

}  // namespace

std::string_view WordTable::Slot::word(const Buffer<char>& text) const {
    if (!is_long()) {
        return {reinterpret_cast<const char*>(this), size_t(high >> 56)};
    }
    const char* record = text.data() + (high - kLong);
    return {record + sizeof(u32), load<u32>(record)};
}

u64 WordTable::put(Buffer<char>& text, std::string_view word) {
    const u64 place = text.size();
    store(text.extend(sizeof(u32)), u32(word.size()));
    text.append(word.data(), word.size());
    return kLong + place;
}

// The caller has reserved a slot. If the entry's word is long, it lies in `text`.
TOKENLOOM_INLINE void WordTable::insert(const Slot& entry, u64 hash, const Buffer<char>& text) {
    for (size_t index = hash >> shift_;; index = (index + 1) & (slots_.size() - 1)) {
        Slot& slot = slots_[index];
        if (slot.low == entry.low && slot.count != 0 &&
            (entry.is_long() ? slot.word(long_text_) == entry.word(text) : slot.high == entry.high))
            [[likely]] {
            slot.count += entry.count;
            return;
        }
        if (slot.count == 0) {
            slot = entry;
            if (entry.is_long()) {
                slot.high = put(long_text_, entry.word(text));
            }
            ++size_;
            return;
        }
    }
}

void WordTable::flush() {
    reserve(size_ + queued_);
    for (size_t index = 0; index < queued_; ++index) {
        insert(queue_[index], hashes_[index], queued_text_);
    }
    queued_ = 0;
    queued_text_.clear();
}

void WordTable::reserve(size_t size) {
    int bits = 64 - shift_;
    while (size > (size_t(5) << bits) / 8) {
        ++bits;
    }
    if (bits != 64 - shift_) {
        resize(bits);
    }
}

void WordTable::resize(int bits) {
    const Buffer<Slot> old = std::exchange(slots_, Buffer<Slot>::zeroed(size_t(1) << bits));
    shift_ = 64 - bits;
    Pacer pacer;
    for (const Slot& slot : old) {
        pacer.step();
        if (slot.count != 0) {
            size_t index = slot.hash() >> shift_;
            while (slots_[index].count != 0) {
                index = (index + 1) & (slots_.size() - 1);
            }
            slots_[index] = slot;
        }
    }
}

void WordTable::absorb(WordTable& other) {
    reserve(size_ + other.size_);
    const size_t last = other.slots_.size() - 1;
    for (size_t index = 0; index <= last; ++index) {
        prefetch(&slots_[other.slots_[(index + 2 * kLookahead) & last].hash() >> shift_]);
        if (Slot& slot = other.slots_[index]; slot.count != 0) {
            insert(slot, slot.hash(), other.long_text_);
            slot = {};
        }
        checkpoint_at(index);
    }
    other.size_ = 0;
    other.long_text_.clear();
}

void WordTable::keep_most_frequent(size_t count) {
    const Buffer<Slot> old = std::exchange(slots_, {});
    const Buffer<char> old_text = std::exchange(long_text_, {});
    Pacer pacer;
    Slot* used = std::remove_if(old.begin(), old.end(), [&](const Slot& slot) {
        pacer.step();
        return slot.count == 0;
    });
    Slot* kept = old.begin() + std::min(count, size_);
    // Ties are broken by hash first, since the order of the texts would favour words that start
    // with early letters. Its low half leads, because the high half chooses the slot: words that
    // won by that would all crowd one end of the table.
    std::nth_element(old.begin(), kept, used, [&](const Slot& one, const Slot& other) {
        pacer.step();
        if (one.count != other.count) {
            return one.count > other.count;
        }
        return one.hash() != other.hash() ? std::rotl(one.hash(), 32) < std::rotl(other.hash(), 32)
                                          : one.word(old_text) < other.word(old_text);
    });
    size_ = 0;
    resize(kFirstBits);
    reserve(count);
    for (const Slot& slot : std::span(old.begin(), kept)) {
        insert(slot, slot.hash(), old_text);
        pacer.step();
    }
}

void WordTable::for_each_by_count(const std::function<void(std::string_view, u64)>& visit) const {
    const auto group_of = [](const Slot& slot) { return std::min(slot.count, kHighCount); };
    std::vector<size_t> starts(kHighCount + 1);
    Pacer pacer;
    for (const Slot& slot : slots_) {
        pacer.step();
        starts[group_of(slot)] += slot.count != 0;
    }
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), size_t(0));
    std::vector<const Slot*> order(size_);
    for (const Slot& slot : slots_) {
        pacer.step();
        if (slot.count != 0) {
            order[starts[group_of(slot)]++] = &slot;
        }
    }
    for (size_t index = 0; index < size_; ++index) {
        if (const Slot* ahead = order[std::min(index + kLookahead, size_ - 1)]; ahead->is_long()) {
            prefetch(long_text_.data() + (ahead->high - kLong));
        }
        visit(order[index]->word(long_text_), order[index]->count);
        checkpoint_at(index);
    }
}

}  // namespace tokenloom::training
