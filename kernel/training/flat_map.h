#pragma once

#include <utility>
#include <vector>

#include "base/hash.h"

namespace tokenloom::training {

// A hash map from integers, in one array. Nothing is ever removed, and a key is never all ones.
template <class Value>
class FlatMap {
public:
    TOKENLOOM_INLINE Value* find(u64 key) {
        Slot& slot = slots_[index_of(key)];
        return slot.key == key ? &slot.value : nullptr;
    }

    TOKENLOOM_INLINE const Value* find(u64 key) const {
        const Slot& slot = slots_[index_of(key)];
        return slot.key == key ? &slot.value : nullptr;
    }

    // Adds the key if it is new, which may move every value.
    TOKENLOOM_INLINE Value& operator[](u64 key) {
        Value* known = find(key);
        return known ? *known : add(key);
    }

    void expect(u64 key) const { prefetch(&slots_[home_of(key)]); }

    template <class Visit>
    void for_each(Visit visit) {
        for (Slot& slot : slots_) {
            if (slot.key != kEmpty) {
                visit(slot.key, slot.value);
            }
        }
    }

private:
    static constexpr u64 kEmpty = ~u64(0);
    static constexpr int kFirstBits = 10;

    struct Slot {
        u64 key = kEmpty;
        Value value{};
    };

    size_t home_of(u64 key) const { return key * kOddA >> shift_; }

    TOKENLOOM_INLINE size_t index_of(u64 key) const {
        size_t index = home_of(key);
        while (slots_[index].key != key && slots_[index].key != kEmpty) {
            index = (index + 1) & (slots_.size() - 1);
        }
        return index;
    }

    TOKENLOOM_NOINLINE Value& add(u64 key) {
        if (++size_ > slots_.size() / 2) {
            grow();
        }
        Slot& slot = slots_[index_of(key)];
        slot.key = key;
        return slot.value;
    }

    void grow() {
        std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(slots_.size() * 2));
        --shift_;
        for (Slot& slot : old) {
            if (slot.key != kEmpty) {
                slots_[index_of(slot.key)] = std::move(slot);
            }
        }
    }

    std::vector<Slot> slots_ = std::vector<Slot>(size_t(1) << kFirstBits);
    int shift_ = 64 - kFirstBits;
    size_t size_ = 0;
};

// Keys sort as their pairs do.
constexpr u64 pair_key(u32 first, u32 second) {
    return u64(first) << 32 | second;
}

}  // namespace tokenloom::training
