#pragma once

#include <string_view>
#include <vector>

#include "base/byte_set.h"
#include "base/hash.h"

namespace tokenloom {

// Which neighbouring characters some merge could join. Anywhere else a word may be cut, and its
// halves merged apart. A wrong "could" only costs a cut, so this is a Bloom filter.
class Joins {
public:
    // A merge of two tokens, which at byte level may hold parts of characters.
    void add(std::string_view left, std::string_view right);

    const BytePairs& bytes() const { return bytes_; }

    // `last` is the last byte of `before`, and `first` the first byte of `after`.
    TOKENLOOM_INLINE bool has(char32_t before, u8 last, char32_t after, u8 first) const {
        u64 found = test(before, after);
        if (has_parts_) {
            found |=
                test(before, part(first)) | test(part(last), after) | test(part(last), part(first));
        }
        return found & bytes_.has(last, first);
    }

private:
    static constexpr int kBits = 19;

    // Stands for any part of a character that has this byte at the join.
    static u32 part(u8 byte) { return 0x110000 + byte; }

    static u32 bit_of(u32 before, u32 after) {
        return u32((before * kOddA + after * kOddB) >> (64 - kBits));
    }

    u64 test(u32 before, u32 after) const {
        const u32 bit = bit_of(before, after);
        return filter_[bit / 64] >> (bit % 64);
    }

    BytePairs bytes_;
    std::vector<u64> filter_ = std::vector<u64>((1 << kBits) / 64);
    bool has_parts_ = false;
};

}  // namespace tokenloom
