#pragma once

#include "base/byte_set.h"
#include "models/sequential.h"
#include "models/unigram/unigram.h"

namespace tokenloom {

// A Unigram that adds as sentencepiece does: in single precision, along a whole text. The rounding
// then depends on all that came before. Text is still cut into fragments and cached, but a cached
// split is used only where it leads by more than any rounding could undo.
class SentencePieceUnigram : public Unigram, public Sequential {
public:
    SentencePieceUnigram() = default;
    SentencePieceUnigram(Pieces pieces, std::span<const double> scores, u32 unknown,
                         bool byte_fallback);

    std::unique_ptr<Worker> worker(const Tier& tier) const override;
    bool can_cut(char32_t before, char32_t after) const override;
    bool cut_text(const Tier& tier, const Text& text, Buffer<u32>& cuts) const override;

    void fields(auto& image) {
        Unigram::fields(image);
        image(most_chars_, largest_score_, joined_);
    }

private:
    class Running;

    u32 most_chars_ = 1;
    double largest_score_ = 0;  // By magnitude.
    BytePairs joined_;          // Where a piece, or a run of unknown characters, may go on.
};

}  // namespace tokenloom
