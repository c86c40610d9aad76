// Words as the symbols from which BPE starts.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "training/word_counts.h"
#include "vocabulary/pieces.h"

namespace tokenloom::training {

// What a vocabulary adds to a character that is not the first of its word, and to the last one.
struct Affixes {
    std::string prefix;
    std::string suffix;
};

// The distinct characters of the words, with their affixes, and how often each occurs.
WordCounts count_symbols(const WordCounts& words, const Affixes& affixes);

// The ids of all words in one array, with a boundary before and after each.
struct SymbolText {
    static constexpr u32 kBoundary = kNoId;

    // Neighbouring words that occur equally often share one weight. The counter groups words by
    // their count, so there are few runs.
    struct Run {
        u32 end;
        u64 weight;
    };

    std::vector<u32> cells{kBoundary};
    std::vector<Run> runs;

    void close_word(u64 weight);
};

// One symbol a character. A character that is not among the pieces is left out.
SymbolText symbols_from_characters(const WordCounts& words, const Pieces& pieces,
                                   const Affixes& affixes);

// Word `i` is `ids[starts[i]:starts[i + 1]]`. An id of kNoId merges with nothing.
SymbolText symbols_from_ids(const WordCounts& words, const Pieces& pieces, std::span<const u32> ids,
                            std::span<const i64> starts);

}  // namespace tokenloom::training
