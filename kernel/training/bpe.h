// Learning merges: the most frequent pair first, and of those the one with the lowest ids.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "training/symbols.h"
#include "vocabulary/merges.h"

namespace tokenloom::training {

// Where pieces may not be joined, by the classes of the characters that would meet. The class 0, as
// of a combining mark, is that of a piece only if it has no other.
struct Boundaries {
    static constexpr size_t kClasses = 256;

    std::vector<u8> firsts;     // For each old piece, the class at its start.
    std::vector<u8> lasts;      // And at its end.
    std::vector<u8> forbidden;  // At `last * kClasses + first`.
};

struct BpeOptions {
    u32 new_pieces = 0;
    u64 min_frequency = 1;
    // Two characters always merge; a longer piece has fewer characters than this.
    u64 length_limit = UINT64_MAX;
    // Whether pieces that a decoder would take for a byte, such as "<0x0a>", are ruled out.
    bool byte_fallback = false;
    Affixes affixes;
    // Pieces that are not in the text and that a merge may make. It makes no other old piece.
    std::vector<u32> claimable;
    std::optional<Boundaries> boundaries;
};

struct LearnedMerges {
    Strings pieces;  // Their ids follow those of the old pieces.
    std::vector<Merge> merges;
    std::vector<u64> counts;  // For each merge. They never rise.
};

// Stops early if pairs run out. `report` is told the number of new pieces now and then.
LearnedMerges learn_merges(SymbolText text, const Pieces& pieces, const BpeOptions& options,
                           const std::function<void(size_t)>& report);

}  // namespace tokenloom::training
