// BPE on many short words at once. Each round makes one merge in every word and prefetches the
// ranks of the two new pairs, which the next round reads. So the cache misses of all the words
// overlap, and no branch depends on the text.

using Lookup = MergeScratch::Lookup;

template <class Word>
TOKENLOOM_INLINE void ask(Lookup& lookup, Word& word, u32 left, u32 right) {
    lookup.key = PairMap::key(word.symbols[left], word.symbols[right]);
    lookup.order = &word.order[left];
    lookup.position = left;
}

template <class Word>
TOKENLOOM_INLINE Lookup* begin_word(Word& word, Lookup* lookups) {
    word.symbols[0] = word.symbols[word.size + 1] = kNoId;
    word.live = first_bits(word.size + 2);
    word.last_merge = kNoId;
    if (word.is_ranked) {
        return lookups;
    }
    std::fill_n(word.order + 1, Word::kCapacity, kNoPair);
    for (u32 at = 1; at < word.size; ++at) {
        ask(*lookups++, word, at, at + 1);
    }
    return lookups;
}

template <class Word, bool kDirect>
TOKENLOOM_INLINE Lookup* merge_best(const MergeTable& table, Word& word, u32 best,
                                    Lookup* lookups) {
    const u32 at = best & ((1 << kPositionBits) - 1);
    u64 later = word.live & (~u64(1) << at);
    const u32 gone = u32(std::countr_zero(later));
    later &= later - 1;
    const u32 right = u32(std::countr_zero(later));
    const u32 left = u32(std::bit_width(word.live & ((u64(1) << at) - 1))) - 1;
    if constexpr (kDirect) {
        word.symbols[at] = best >> kPositionBits;
    } else {
        word.last_merge = table.pairs.find(word.symbols[at], word.symbols[gone]);
        word.symbols[at] = table.outcomes[word.last_merge].symbol;
    }
    word.live ^= u64(1) << gone;
    word.order[at] = word.order[gone] = kNoPair;
    ask(*lookups, word, left, at);
    lookups += left != 0;
    ask(*lookups, word, at, right);
    return lookups + (right <= word.size);
}

template <class Word, bool kDirect>
void merge_rounds(const MergeTable& table, std::span<Word> words, MergeScratch& scratch) {
    Lookup* const lookups = scratch.lookups.reset(words.size() * Word::kCapacity);
    u32* const active = scratch.active.reset(2 * words.size());
    u32* const bests = active + words.size();
    Lookup* end = lookups;
    for (u32 index = 0; index < words.size(); ++index) {
        end = begin_word(words[index], end);
        active[index] = index;
    }
    for (size_t count = words.size(); count > 0;) {
        for (Lookup* lookup = lookups; lookup < end; ++lookup) {
            prefetch(lookup->place = table.pairs.place_of(lookup->key));
        }
        for (const Lookup* lookup = lookups; lookup < end; ++lookup) {
            const u32 merge = PairMap::value_at(lookup->place, lookup->key);
            const u32 rank = kDirect ? merge : table.rank_of(merge);
            *lookup->order = rank << kPositionBits | lookup->position;
        }
        for (size_t index = 0; index < count; ++index) {
            bests[index] = minimum<Word::kCapacity>(words[active[index]].order + 1);
        }
        size_t kept = 0;
        for (size_t index = 0; index < count; ++index) {
            const u32 best = bests[index];
            active[kept] = active[index];
            bests[kept] = best;
            kept += best < kNoPair;
        }
        count = kept;
        end = lookups;
        for (size_t index = 0; index < count; ++index) {
            end = merge_best<Word, kDirect>(table, words[active[index]], bests[index], end);
        }
    }
}

template <class Word>
void merge_in_lockstep(const MergeTable& table, std::span<Word> words, MergeScratch& scratch) {
    if (table.outcomes.empty()) {
        merge_rounds<Word, true>(table, words, scratch);
    } else {
        merge_rounds<Word, false>(table, words, scratch);
    }
}
