#pragma once

#include "base/byte_set.h"
#include "models/model.h"
#include "vocabulary/trie.h"

namespace tokenloom {

// Finds the split of a word with the highest sum of scores. Of equal sums, the one with the longer
// last token wins. Neighbouring unknown characters make one token.
//
// With `running_sum` it adds as sentencepiece does: in single precision, along a whole text. The
// rounding then depends on all that came before. Text is still cut into fragments and cached, but
// only where the best split leads by more than any rounding could undo.
class Unigram final : public Model {
public:
    // `scores` is by id, and may cover pieces that were left out. A piece that scores minus
    // infinity is never matched.
    Unigram(std::shared_ptr<const Pieces> pieces, std::span<const double> scores, u32 unknown,
            bool byte_fallback, bool running_sum);

    std::unique_ptr<Worker> worker() const override;
    bool can_produce(u32 id) const override { return id < trie_.size() && trie_[id].chars > 0; }
    bool can_cut(char32_t before, char32_t after) const override;
    bool cut_text(const Text& text, Buffer<u32>& cuts) const override;
    bool is_sequential() const override { return running_sum_; }

private:
    class Lattice;
    class Separate;
    class Running;

    // All that the search needs of a piece, in one load.
    struct Candidate {
        double score;
        u32 chars;
        u32 shorter;
    };

    std::shared_ptr<const Pieces> pieces_;
    Trie trie_;
    // By id, and then one for an unknown character, which ends every chain that lacks a piece of
    // one character.
    Buffer<Candidate> candidates_;
    u32 unknown_;
    FallbackBytes fallback_;
    bool running_sum_;
    u32 most_chars_ = 1;
    double largest_score_ = 0;  // By magnitude.
    BytePairs joined_;          // Where a piece, or a run of unknown characters, may go on.
};

}  // namespace tokenloom
