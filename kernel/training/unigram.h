// The two measurements by which a Unigram vocabulary is fitted and pruned.
#pragma once

#include <span>
#include <vector>

#include "training/flat_map.h"
#include "training/word_counts.h"
#include "vocabulary/pieces.h"

namespace tokenloom::training {

// Splits words into the most likely of some candidate pieces.
class Segmenter {
public:
    // `ids` are the candidates, which are valid UTF-8, and `scores` their log probabilities.
    Segmenter(const Pieces& pieces, std::span<const u32> ids, std::span<const double> scores);

    // How often each candidate is used. The counts are integers, so their sums do not depend on how
    // the words are shared among threads.
    std::vector<u64> usage(const WordCounts& words, size_t threads) const;

    // The number of tokens that would take each candidate's place if it alone were removed.
    std::vector<u32> replacement_sizes() const;

private:
    struct Node {
        u32 number = 0;  // The root is 0.
        u32 candidate = kNoId;
    };

    // The best path to a place in a word.
    struct Step {
        double score;
        u32 candidate;  // kNoId for a character that is out of the vocabulary.
        u32 start;
    };

    struct Lattice {
        std::vector<char32_t> characters;
        std::vector<Step> steps;
        Pacer pacer;
    };

    // Visits the candidates of the best split that does without `banned`, last to first.
    template <class Visit>
    void split(std::string_view word, u32 banned, Lattice& lattice, Visit visit) const;

    Strings candidates_;
    std::vector<double> scores_;
    FlatMap<Node> trie_;  // By parent and character.
};

}  // namespace tokenloom::training
