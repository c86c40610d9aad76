#pragma once

#include <string_view>

#include "base/byte_set.h"
#include "base/hash.h"

namespace tokenloom {

// Which neighbouring characters some merge could join. Anywhere else a word may be cut, and its
// halves merged apart. A wrong "could" only costs a cut, so this is a Bloom filter.
class MergeBoundaryFilter {
public:
    // A merge of two tokens, which at byte level may hold parts of characters.
    void add(std::string_view left, std::string_view right);

    const BytePairs& bytes() const { return bytes_; }

    // `last` is the last byte of `before`, and `first` the first byte of `after`.
    TOKENLOOM_INLINE bool has(char32_t before, u8 last, char32_t after, u8 first) const {
        const u64 hash = hash_of(before, after);
        const u64 bits = filter_[hash >> kWordShift];
        const u64 found = (bits >> first_bit(hash) & bits >> second_bit(hash)) |
                          parts_[before % kPartRows].following >> first % 32 |
                          parts_[after % kPartRows].preceding >> last % 32;
        return found & 1;
    }

private:
    static constexpr int kWordShift = 64 - 13;
    static constexpr u32 kPartRows = 4096;

    // The parts of characters that a merge joins to a character, by their byte at the join.
    struct Parts {
        u32 following;
        u32 preceding;
    };

    static u64 hash_of(u64 before, u64 after) { return (before << 21 | after) * kOddA; }
    static u64 first_bit(u64 hash) { return hash >> (kWordShift - 6) & 63; }
    static u64 second_bit(u64 hash) { return hash >> (kWordShift - 12) & 63; }

    BytePairs bytes_;
    std::array<u64, size_t(1) << (64 - kWordShift)> filter_{};  // Of two whole characters.
    std::array<Parts, kPartRows> parts_{};
};

}  // namespace tokenloom
