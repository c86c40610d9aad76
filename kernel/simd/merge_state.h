// The state on which the merge loops of simd/loops work.
//
// BPE merges the neighbouring pair of the lowest rank, the leftmost of equals, until no pair has a
// rank. A symbol stays in the position of its first part, so positions tell where tokens begin.
#pragma once

#include <vector>

#include "base/buffer.h"
#include "base/pair_map.h"

namespace tokenloom {

struct MergeTable {
    struct Outcome {
        u32 rank;
        u32 symbol;
    };

    // From two symbols to the number of their merge.
    PairMap pairs;
    // Empty where symbols are numbered so that a merge's number is both its rank and its result.
    Table<Outcome> outcomes;

    void fields(auto& image) { image(pairs, outcomes); }

    TOKENLOOM_INLINE u32 rank_of(u32 merge) const {
        return outcomes.empty() || merge == kNoId ? merge : outcomes[merge].rank;
    }
};

constexpr u32 kPositionBits = 6;
constexpr u32 kNoPair = kNoId << kPositionBits;

// A word of at most `kSymbols` symbols, in positions 1 and up. The positions just outside it are
// live too, and hold kNoId, so every symbol has two neighbours.
template <u32 kSymbols>
struct ShortWord {
    static constexpr u32 kCapacity = kSymbols;

    u32 order[kSymbols + 2];  // The rank of the pair that starts here, above the position.
    u32 symbols[kSymbols + 2];
    u64 live;
    u32 size;
    u32 last_merge;
    bool is_ranked;  // Whether `order` comes filled in.
};

using NarrowWord = ShortWord<16>;
using WideWord = ShortWord<48>;

struct MergeScratch {
    struct Lookup {
        const u64* place;
        u64 key;
        u32* order;
        u32 position;
    };

    Buffer<Lookup> lookups;
    Buffer<u32> active;
};

struct LongWord {
    Buffer<u32> symbols;
    Buffer<u32> next;  // The next live position; the size, after the last.
    Buffer<u32> previous;
    Buffer<u32> tree;
    u32 last_merge;
};

// Each merge that is due is passed over with this probability.
struct Dropout {
    double probability = 0;
    u64 seed = 0;
    // A dropped merge gets another chance after the next merge, unless this is set.
    bool is_final = false;
};

}  // namespace tokenloom
