#pragma once

#include <optional>

#include "models/bpe/initial_pair_ranks.h"
#include "models/bpe/merge_boundary_filter.h"
#include "simd/merge_state.h"
#include "vocabulary/merges.h"

namespace tokenloom {

// Byte-pair encoding.
//
// Where every token is made from its own text alone, as in all the usual vocabularies, two things
// follow. A token is always formed by the merge that forms it when it is encoded alone, so all
// other merges can go. And no token spans two characters that no remaining merge joins.
class Bpe final : public Model {
public:
    // `ranks` is empty where merges rank in their order. A merge of an id that `pieces` lacks is
    // left out.
    Bpe(std::shared_ptr<const Pieces> pieces, std::span<const Merge> merges,
        std::span<const u32> ranks, const BpeOptions& options);

    std::unique_ptr<Worker> worker() const override;
    bool can_produce(u32 id) const override;
    bool can_cut(char32_t before, char32_t after) const override;
    bool cut_text(const Text& text, Buffer<u32>& cuts) const override;
    bool cut_word(std::string_view word, bool is_fragment, Buffer<u32>& cuts) const override;
    bool tells_fragments_apart() const override { return whole_words_ != nullptr; }

private:
    class Merging;

    // For each id, the merge that forms it when it is encoded alone. That is kNoId if it is not
    // formed, and `kUnit` if it needs no merge.
    std::vector<u32> find_canonical_merges() const;
    static constexpr u32 kUnit = kNoId + 1;

    void keep_canonical_merges(std::span<const Merge> merges, const BpeOptions& options);
    std::vector<u32> number_by_rank(std::span<const Merge> merges, std::vector<u32>& kept,
                                    u32 id_end);

    // Drops the cuts before characters that the alphabet lacks, and returns the end of the rest.
    u32* keep_separable(const char* text, u32* cuts, u32* end) const;

    u32 whole_word(std::string_view word) const {
        return whole_words_ ? whole_words_->find(word) : kNoId;
    }

    std::shared_ptr<const Pieces> pieces_;
    InitialSymbols alphabet_;
    MergeTable table_;
    Buffer<u32> ids_;                            // By symbol. Empty where symbols are ids.
    std::vector<bool> formed_;                   // By id. Empty where that is not known.
    std::shared_ptr<const Pieces> whole_words_;  // Those that merging would not give. May be null.
    std::optional<MergeBoundaryFilter> boundaries_;
    std::optional<InitialPairRanks> initial_ranks_;
};

}  // namespace tokenloom
