#include "base/pair_map.h"

#include <numeric>
#include <vector>

#include "base/buffer.h"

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

class PairMap::Builder {
public:
    explicit Builder(const PairMap& map) : map_(map) {}

    // Fails if the map's multiplier crowds some bucket.
    bool try_build(std::span<const u64> entries);

    std::vector<u16> displacements;
    Buffer<u64> slots;

private:
    bool place_bucket(u32 bucket, std::span<const u64> entries, std::vector<u64>& taken);

    const PairMap& map_;
};

PairMap::PairMap(std::span<const u64> entries)
    : buckets_(u32(entries.size() / 3 + 1)), slots_(u32(entries.size() * 4 / 3 + 16)) {
    Builder builder(*this);
    while (!builder.try_build(entries)) {
        multiplier_ = mix(multiplier_, kOddB) | 1;
    }
    displacements_ = Table<u16>::of(std::move(builder.displacements));
    entries_ = Table<u64>::of(std::move(builder.slots));
}

bool PairMap::Builder::try_build(std::span<const u64> entries) {
    const auto bucket_of = [&](u64 entry) {
        return reduce(key_of(entry) * map_.multiplier_, map_.buckets_);
    };
    std::vector<u32> bounds(map_.buckets_ + 2);
    for (const u64 entry : entries) {
        ++bounds[bucket_of(entry) + 2];
    }
    std::partial_sum(bounds.begin(), bounds.end(), bounds.begin());
    std::vector<u64> sorted(entries.size());
    for (const u64 entry : entries) {
        sorted[bounds[bucket_of(entry) + 1]++] = entry;
    }

    std::vector<std::vector<u32>> by_size(kLargestBucket + 1);
    for (u32 bucket = 0; bucket < map_.buckets_; ++bucket) {
        const auto all =
            std::span(sorted).subspan(bounds[bucket], bounds[bucket + 1] - bounds[bucket]);
        const size_t size = last_of_each_key(all).size();
        if (size > kLargestBucket) {
            return false;
        }
        by_size[size].push_back(bucket);
    }

    displacements.assign(map_.buckets_, 0);
    std::fill_n(slots.reset(map_.slots_), map_.slots_, kVacant);
    std::vector<u64> taken(map_.slots_ / 64 + 1);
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

bool PairMap::Builder::place_bucket(u32 bucket, std::span<const u64> entries,
                                    std::vector<u64>& taken) {
    const auto flip = [&](u32 slot) { taken[slot / 64] ^= u64(1) << (slot % 64); };
    u32 places[kLargestBucket];
    for (u32 displacement = 0; displacement <= UINT16_MAX; ++displacement) {
        u64 clash = 0;
        for (size_t at = 0; at < entries.size(); ++at) {
            places[at] = map_.slot_of(key_of(entries[at]) * map_.multiplier_, displacement);
            clash |= taken[places[at] / 64] >> (places[at] % 64);
            flip(places[at]);
        }
        if (!(clash & 1)) {
            for (size_t at = 0; at < entries.size(); ++at) {
                slots[places[at]] = entries[at];
            }
            displacements[bucket] = u16(displacement);
            return true;
        }
        std::for_each(places, places + entries.size(), flip);
    }
    return false;
}

}  // namespace tokenloom
