// Learning merges: the most frequent pair first, and of those the one with the lowest ids.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "training/symbols.h"
#include "vocabulary/merges.h"

namespace tokenloom::training {

// Says which pieces may not be joined, by the classes of the two characters that would meet.
// Combining marks have the class 0 and are passed over, so only a piece that consists of nothing
// else starts or ends with that class.
struct Boundaries {
    static constexpr size_t kClasses = 256;

    std::vector<u8> firsts;     // For each old piece, the class at its start.
    std::vector<u8> lasts;      // For each old piece, the class at its end.
    std::vector<u8> forbidden;  // Nonzero at `last * kClasses + first` rules the join out.
};

struct BpeOptions {
    u32 new_pieces = 0;
    u64 min_frequency = 1;
    // A new piece has fewer characters than this, except that two characters may always merge.
    u64 length_limit = UINT64_MAX;
    // Whether pieces that a decoder would take for a byte, such as "<0x0a>", are ruled out.
    bool byte_fallback = false;
    Affixes affixes;
    // A merge never makes a piece that exists already, except these ids. They are special tokens,
    // which do not occur in the words yet.
    std::vector<u32> claimable;
    std::optional<Boundaries> boundaries;
    // If set, it is asked about each new piece, and a pair whose piece it refuses stays unmerged.
    std::function<bool(std::string_view)> accepts;
};

struct LearnedMerges {
    Strings pieces;  // Their ids follow those of the old pieces.
    std::vector<Merge> merges;
    std::vector<u64> counts;  // How often each merge's pair occurred, in descending order.
};

// Stops early if pairs run out. `report` is told the number of new pieces now and then.
LearnedMerges learn_merges(SymbolText text, const Pieces& pieces, const BpeOptions& options,
                           const std::function<void(size_t)>& report);

}  // namespace tokenloom::training
