// Lists of merges, from the two forms in which files hold them.
#pragma once

#include <vector>

#include "vocabulary/pieces.h"

namespace tokenloom {

struct Merge {
    u32 left;
    u32 right;
    u32 merged;
};

// From named pairs: two strings a merge, or if `joined` one string with a space in it. The right
// part loses its first `prefix_size` bytes when it is merged.
std::vector<Merge> merges_by_name(const Pieces& pieces, const Strings& names, bool joined,
                                  size_t prefix_size);

// Every way to make each of `targets` from two pieces, target by target. This is what a vocabulary
// means when it ranks tokens and not pairs.
std::vector<Merge> merges_by_splitting(const Pieces& pieces, std::span<const u32> targets);

}  // namespace tokenloom
