#include "base/pair_map.h"

#include <numeric>

namespace tokenloom {
namespace {

constexpr u64 kVacant = ~u64(0);
constexpr size_t kLargestBucket = 32;

u64 key_of(u64 entry) {
    return entry >> kIdBits;
}

// Moves the last entry of each key to the front, and returns those.
std::span<u64> last_of_each_key(std::span<u64> entries) {
    size_t kept = 0;
    for (const u64 entry : entries) {
        size_t at = 0;
        while (at < kept && key_of(entries[at]) != key_of(entry)) {
            ++at;
        }
        entries[at] = entry;
        kept += at == kept;
        if (kept > kLargestBucket) {
            break;
        }
    }
    return entries.first(kept);
}

}  // namespace

PairMap::PairMap(std::span<const u64> entries)
    : buckets_(u32(entries.size() / 3 + 1)), slots_(u32(entries.size() * 4 / 3 + 16)) {
    while (!try_build(entries)) {
        multiplier_ = mix(multiplier_, kOddB) | 1;
    }
}

bool PairMap::try_build(std::span<const u64> entries) {
    const auto bucket_of = [&](u64 entry) { return reduce(key_of(entry) * multiplier_, buckets_); };
    std::vector<u32> bounds(buckets_ + 2);
    for (const u64 entry : entries) {
        ++bounds[bucket_of(entry) + 2];
    }
    std::partial_sum(bounds.begin(), bounds.end(), bounds.begin());
    std::vector<u64> sorted(entries.size());
    for (const u64 entry : entries) {
        sorted[bounds[bucket_of(entry) + 1]++] = entry;
    }

    std::vector<std::vector<u32>> by_size(kLargestBucket + 1);
    for (u32 bucket = 0; bucket < buckets_; ++bucket) {
        const auto all =
            std::span(sorted).subspan(bounds[bucket], bounds[bucket + 1] - bounds[bucket]);
        const size_t size = last_of_each_key(all).size();
        if (size > kLargestBucket) {
            return false;
        }
        by_size[size].push_back(bucket);
    }

    nudges_.assign(buckets_, 0);
    std::fill_n(entries_.reset(slots_), slots_, kVacant);
    std::vector<u64> taken(slots_ / 64 + 1);
    // Large buckets are the hardest to place, so they go while the table is still empty.
    for (size_t size = kLargestBucket; size > 0; --size) {
        for (const u32 bucket : by_size[size]) {
            if (!place_bucket(bucket, std::span(sorted).subspan(bounds[bucket], size), taken)) {
                return false;
            }
        }
    }
    return true;
}

bool PairMap::place_bucket(u32 bucket, std::span<const u64> entries, std::vector<u64>& taken) {
    const auto flip = [&](u32 slot) { taken[slot / 64] ^= u64(1) << (slot % 64); };
    u32 slots[kLargestBucket];
    for (u32 nudge = 0; nudge <= UINT16_MAX; ++nudge) {
        u64 clash = 0;
        for (size_t at = 0; at < entries.size(); ++at) {
            slots[at] = slot_of(key_of(entries[at]) * multiplier_, nudge);
            clash |= taken[slots[at] / 64] >> (slots[at] % 64);
            flip(slots[at]);
        }
        if (!(clash & 1)) {
            for (size_t at = 0; at < entries.size(); ++at) {
                entries_[slots[at]] = entries[at];
            }
            nudges_[bucket] = u16(nudge);
            return true;
        }
        std::for_each(slots, slots + entries.size(), flip);
    }
    return false;
}

}  // namespace tokenloom
