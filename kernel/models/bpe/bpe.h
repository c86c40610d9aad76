#pragma once

#include <optional>

#include "models/bpe/initial_pair_ranks.h"
#include "models/bpe/merge_boundary_filter.h"
#include "simd/merge_state.h"
#include "vocabulary/merges.h"

namespace tokenloom {

// Byte-pair encoding.
//
// A token's canonical merge is the last one that runs when its text is encoded alone. In all the
// usual vocabularies a token is made from its own text and nothing else, and two things follow.
// Wherever a token is formed, it is formed by its canonical merge, so all other merges can go. And
// no token spans two characters that no canonical merge joins, so a word can be cut between them.
class Bpe : public Model {
public:
    Bpe() = default;
    // `ranks` is empty where merges rank in their order. A merge of an id that `pieces` lacks is
    // left out.
    Bpe(Pieces pieces, std::span<const Merge> merges, std::span<const u32> ranks,
        const BpeOptions& options);

    // For each id, the number of its canonical merge, or at least kNoId if it has none. Words start
    // as characters.
    static std::vector<u32> canonical_merges(const Pieces& pieces, std::span<const Merge> merges,
                                             std::span<const u32> ranks);

    std::unique_ptr<Worker> worker(const Tier& tier) const override;
    bool can_produce(u32 id) const override;
    bool can_cut(char32_t before, char32_t after) const override;
    bool cut_text(const Tier& tier, const Text& text, Buffer<u32>& cuts) const override;
    bool cut_word(std::string_view word, bool is_fragment, Buffer<u32>& cuts) const override;
    bool tells_fragments_apart() const override { return whole_words_.has_value(); }

    void fields(auto& image) {
        image(pieces_, alphabet_, table_, ids_, formed_, whole_words_, boundaries_, initial_ranks_);
    }

private:
    class Builder;
    class Merging;

    // Drops the cuts before characters that the alphabet lacks, and returns the end of the rest.
    u32* keep_separable(const char* text, u32* cuts, u32* end) const;

    u32 whole_word(std::string_view word) const {
        return whole_words_ ? whole_words_->find(word) : kNoId;
    }

    Pieces pieces_;
    InitialSymbols alphabet_;
    MergeTable table_;
    Table<u32> ids_;    // By symbol. Empty where symbols are ids.
    Table<u8> formed_;  // By id: whether merging can give it. Empty where that is not known.
    // With `BpeOptions::whole_words`, the pieces that merging would not give.
    std::optional<Pieces> whole_words_;
    std::optional<MergeBoundaryFilter> boundaries_;
    std::optional<InitialPairRanks> initial_ranks_;
};

}  // namespace tokenloom
