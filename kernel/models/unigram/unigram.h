#pragma once

#include <vector>

#include "models/model.h"
#include "vocabulary/trie.h"

namespace tokenloom {

// Finds the split of a word with the highest sum of scores. Of equal sums, the one with the longer
// last token wins. Neighbouring unknown characters make one token.
//
// Sums are as in tokenizers: in double precision, and from 0 in each word. So a word cannot be cut,
// since its second half would round differently from 0 than from where the sum stood.
class Unigram : public Model {
public:
    Unigram() = default;
    // `scores` is by id, and may cover pieces that were left out. A piece that scores minus
    // infinity is never matched. `longest_first` is PLaMo's rule: of equal sums the longer first
    // token wins, and an unknown character has a fixed score.
    Unigram(Pieces pieces, std::span<const double> scores, u32 unknown, bool byte_fallback,
            bool longest_first = false);

    std::unique_ptr<Worker> worker(const Tier& tier) const override;
    bool can_produce(u32 id) const override { return id < trie_.size() && trie_[id].chars > 0; }

    struct Split {
        Buffer<Token> tokens;
        float score = 0;  // Added up as sentencepiece does it: in single precision, from the end.
    };

    // Up to `count` splits of a word, the best first.
    std::vector<Split> best_splits(std::string_view word, size_t count) const;

    void fields(auto& image) {
        image(pieces_, trie_, candidates_, unknown_, fallback_, longest_first_);
    }

protected:
    class Lattice;

    // An unknown character scores this much less than the lowest piece.
    static constexpr double kUnknownPenalty = 10;

    // All that the search needs of a piece, in one load.
    struct Candidate {
        double score;
        u32 chars;
        u32 shorter;  // The next candidate that starts in the same place, or kNoId.
    };

    Pieces pieces_;
    Trie trie_;
    // By id, and then one for an unknown character, which ends every chain that lacks a piece of
    // one character. The last never wins, and stands for the gap between two words.
    Table<Candidate> candidates_;
    u32 unknown_ = kNoId;
    FallbackBytes fallback_;

private:
    class Searcher;

    static constexpr double kFixedUnknownScore = -1e7;

    bool longest_first_ = false;
};

}  // namespace tokenloom
