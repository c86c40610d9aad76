#pragma once

#include <array>
#include <string_view>

#include "base/basics.h"

namespace tokenloom {

// A set of bytes, laid out for vector shuffles: the low four bits of a byte and its top bit pick a
// row, and the other three a bit in that row.
struct ByteSet {
    std::array<u8, 32> rows{};

    constexpr ByteSet() = default;
    constexpr explicit ByteSet(std::string_view bytes) {
        for (const char byte : bytes) {
            add(u8(byte));
        }
    }

    constexpr void add(u8 byte) { rows[row_of(byte)] |= u8(1 << (byte >> 4 & 7)); }
    constexpr bool has(u8 byte) const { return rows[row_of(byte)] >> (byte >> 4 & 7) & 1; }
    void add_all() { rows.fill(0xFF); }

private:
    static constexpr size_t row_of(u8 byte) { return (byte & 15) | (byte >> 7 << 4); }
};

// A set of pairs of bytes.
class BytePairs {
public:
    void add(u8 first, u8 second) { bits_[index(first, second) / 64] |= u64(1) << (first % 64); }
    void add_all(std::string_view text) {
        for (size_t at = 1; at < text.size(); ++at) {
            add(u8(text[at - 1]), u8(text[at]));
        }
    }
    bool has(u8 first, u8 second) const {
        return bits_[index(first, second) / 64] >> (first % 64) & 1;
    }

private:
    static size_t index(u8 first, u8 second) { return first | size_t(second) << 8; }

    std::array<u64, 1024> bits_{};
};

// What the first two bytes of a match can be.
struct LeadingBytes {
    ByteSet first;
    ByteSet second;

    // `text` is not empty.
    void add(std::string_view text) {
        first.add(u8(text[0]));
        if (text.size() > 1) {
            second.add(u8(text[1]));
        } else {
            second.add_all();
        }
    }
};

}  // namespace tokenloom
