#pragma once

#include <cstddef>

namespace tokenloom {

// In bytes. Deriving merges and matching text both take longer with the longest token.
constexpr size_t kLongestToken = 16384;

}  // namespace tokenloom
