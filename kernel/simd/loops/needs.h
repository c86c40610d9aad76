// Everything that the loops include. A tier includes this before it switches its instruction set
// on, so that shared inline functions are never compiled for a CPU that the user may not have.
#pragma once

#include <algorithm>
#include <bit>

#include "base/interrupt.h"
#include "base/utf8.h"
#include "simd/tier.h"

namespace tokenloom {

// For each byte, the positions of its bits.
alignas(32) inline constexpr auto kBitPositions = [] {
    std::array<std::array<u32, 8>, 256> positions{};
    for (u32 byte = 0; byte < positions.size(); ++byte) {
        for (u32 rest = byte, count = 0; rest; rest &= rest - 1) {
            positions[byte][count++] = u32(std::countr_zero(rest));
        }
    }
    return positions;
}();

}  // namespace tokenloom
