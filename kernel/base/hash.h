// Multiplicative hashing. Only the high bits of a result are well mixed.
#pragma once

#include <string_view>

#include "base/basics.h"

namespace tokenloom {

constexpr u64 kOddA = 0x9E3779B97F4A7C15;
constexpr u64 kOddB = 0xD6E8FEB86659FD93;

TOKENLOOM_INLINE u64 mix(u64 state, u64 word) {
    state = (state ^ word) * kOddA;
    return state ^ (state >> 29);
}

inline u64 hash_bytes(std::string_view bytes) {
    const char* data = bytes.data();
    const size_t size = bytes.size();
    u64 state = size * kOddB;
    u64 last = 0;
    if (size >= 8) {
        for (size_t at = 0; at + 8 < size; at += 8) {
            state = mix(state, load<u64>(data + at));
        }
        last = load<u64>(data + size - 8);
    } else if (size >= 4) {
        last = load<u32>(data) | u64(load<u32>(data + size - 4)) << 32;
    } else if (size > 0) {
        last = u8(data[0]) | u8(data[size / 2]) << 8 | u8(data[size - 1]) << 16;
    }
    return mix(state, last) * kOddB;
}

// A number below `count`, from the high bits of `hash`.
TOKENLOOM_INLINE u32 reduce(u64 hash, u32 count) {
    return u32((hash >> 32) * count >> 32);
}

}  // namespace tokenloom
