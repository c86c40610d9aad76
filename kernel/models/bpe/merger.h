#pragma once

#include "models/bpe/initial_pair_ranks.h"
#include "models/bpe/long_merger.h"

namespace tokenloom {

// Merges many words, each by the loop that suits its length. Its tokens hold symbols, not ids.
class BpeMerger {
public:
    // `initial_ranks` may be null.
    BpeMerger(const Tier& tier, const InitialSymbols& alphabet, const MergeTable& table,
              const InitialPairRanks* initial_ranks)
        : tier_(tier),
          alphabet_(alphabet),
          table_(table),
          initial_ranks_(initial_ranks),
          long_(tier, table) {}

    // The tokens of `word` will be those of `index` in `out`, at the latest after `finish`.
    void add(const Word& word, u32 index, double dropout, Encoded& out);
    void finish(Encoded& out);

    // If set, gets the last merge of each word, by its index. It needs a table with outcomes.
    u32* last_merges = nullptr;

private:
    template <class Short>
    struct Group {
        static constexpr u32 kSize = 4096 / Short::kCapacity;

        struct Label {
            u32 index;
            u32 begins[Short::kCapacity + 2];  // By position, like the symbols.
        };

        Buffer<Short> words;
        Buffer<Label> labels;
    };

    bool enlist_ranked(std::string_view text, u32 index);
    template <class Short>
    void enlist_unranked(Group<Short>& group, u32 index);
    template <class Short>
    void merge(Group<Short>& group, Encoded& out);
    void merge_alone(u32 index, Dropout dropout, Encoded& out);

    const Tier& tier_;
    const InitialSymbols& alphabet_;
    const MergeTable& table_;
    const InitialPairRanks* initial_ranks_;
    Group<NarrowWord> narrow_;
    Group<WideWord> wide_;
    MergeScratch scratch_;
    LongMerger long_;
    Buffer<u32> symbols_;
    Buffer<u32> begins_;
};

}  // namespace tokenloom
