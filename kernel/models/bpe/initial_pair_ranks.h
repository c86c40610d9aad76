#pragma once

#include <bit>

#include "models/bpe/initial_symbols.h"
#include "simd/merge_state.h"
#include "vocabulary/merges.h"

namespace tokenloom {

// Spares words the first steps of merging. It needs an alphabet that covers every text, and symbols
// that are numbered by rank, with the alphabet's first.
//
// A word of ASCII gets the ranks of its pairs from a plain table, with no hashing.
//
// At byte level, any other word starts from whole characters where that cannot change the result.
// While the bytes of a character can still merge, no merge of a later rank runs. So only an earlier
// merge could take one of those bytes away, and `tears_` says whether there is one.
class InitialPairRanks {
public:
    class Builder;

    // Fills in the symbols and ranks of a word, if it is short and all ASCII. It reads 17 bytes,
    // however short the word is.
    TOKENLOOM_INLINE bool rank(std::string_view text, NarrowWord& word) const {
        constexpr u32 kSize = NarrowWord::kCapacity;
        const u32 size = u32(text.size());
        if (text.size() > kSize || !is_ascii(text)) {
            return false;
        }
        for (u32 at = 0; at < kSize; ++at) {
            const u32 pair = load<u16>(text.data() + at) & 0x7F7F;
            word.symbols[at + 1] = units_[u8(pair)];
            word.order[at + 1] = first_pairs_[pair];
        }
        for (u32 at = 1; at <= kSize; ++at) {
            word.order[at] = choose(i32(at) < i32(size), word.order[at] | at, kNoPair);
        }
        word.size = size;
        return true;
    }

    bool starts_from_chars() const { return !chars_.empty(); }

    // As `InitialSymbols::split`, if `starts_from_chars`. The word must be valid UTF-8.
    u32 split(std::string_view word, u32* symbols, u32* begins) const;

    void fields(auto& image) { image(units_, first_pairs_, chars_, tears_); }

private:
    static constexpr u32 kTableSize = 0x10000;

    static bool is_ascii(std::string_view text) {
        constexpr u64 kTopBits = 0x8080808080808080;
        const u64 low = load<u64>(text.data()) & kTopBits;
        const u64 high = load<u64>(text.data() + 8) & kTopBits;
        const size_t bits = std::countr_zero(low) + choose(low == 0, std::countr_zero(high), 0);
        return bits / 8 >= text.size();
    }

    // Earlier merges are more urgent. No merge has the urgency 0.
    static u32 urgency_of(u32 symbol) { return kNoId - symbol; }

    std::array<u32, 256> units_{};  // The symbol of each byte.
    Table<u32> first_pairs_;        // By two ASCII bytes: what `ShortWord::order` holds for them.
    // By character: the urgency of the merge that completes it, or 0 if it must start as bytes.
    Table<u32> chars_;
    // By the two bytes where characters meet: the urgency of the first merge across that place
    // which takes only a part of a character.
    Table<u32> tears_;
};

class InitialPairRanks::Builder {
public:
    Builder(const InitialSymbols& alphabet, const PairMap& pairs);

    // At byte level, every merge must be added, in the order of their ranks.
    void add(const Merge& symbols, std::string_view left, std::string_view right);

    InitialPairRanks finish();

private:
    InitialPairRanks ranks_;
    std::vector<u32> chars_;
    std::vector<u32> tears_;
    std::vector<bool> used_;  // By symbol: whether a merge has had it as an operand.
};

}  // namespace tokenloom
