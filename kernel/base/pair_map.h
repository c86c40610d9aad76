#pragma once

#include <algorithm>

#include "base/hash.h"
#include "base/table.h"

namespace tokenloom {

// A fixed map from two 21-bit numbers to a third, such as the merges of BPE.
//
// The hash is perfect. Keys are grouped in small buckets, and each bucket has a displacement that
// sends all its keys to slots of their own. So a key has one place where it can be, and a look-up
// is one load that can be prefetched and one comparison, with no branch.
class PairMap {
public:
    static u64 key(u32 first, u32 second) { return u64(first) << kIdBits | second; }
    static u64 entry(u32 first, u32 second, u32 value) {
        return key(first, second) << kIdBits | value;
    }

    // Of entries with the same key, the last is kept.
    explicit PairMap(std::span<const u64> entries = {});

    TOKENLOOM_INLINE const u64* place_of(u64 key) const {
        const u64 hash = key * multiplier_;
        return &entries_[slot_of(hash, displacements_[reduce(hash, buckets_)])];
    }

    // kNoId if `place` holds another key.
    TOKENLOOM_INLINE static u32 value_at(const u64* place, u64 key) {
        return u32(std::min<u64>(*place ^ (key << kIdBits), kNoId));
    }

    TOKENLOOM_INLINE u32 find(u32 first, u32 second) const {
        return value_at(place_of(key(first, second)), key(first, second));
    }

    void fields(auto& image) { image(multiplier_, buckets_, slots_, displacements_, entries_); }

private:
    class Builder;

    TOKENLOOM_INLINE u32 slot_of(u64 hash, u64 displacement) const {
        return reduce(hash * (kOddB + 2 * displacement), slots_);
    }

    u64 multiplier_ = kOddA;
    u32 buckets_;
    u32 slots_;
    Table<u16> displacements_;
    Table<u64> entries_;
};

}  // namespace tokenloom
