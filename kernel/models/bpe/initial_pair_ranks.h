#pragma once

#include <bit>

#include "models/bpe/initial_symbols.h"
#include "simd/merge_state.h"
#include "vocabulary/merges.h"

namespace tokenloom {

// Spares words the first steps of merging. It needs a complete alphabet, and symbols that are
// numbered by rank, with the alphabet's first.
//
// A word of ASCII gets the ranks of its pairs from a plain table. At byte level, any other word
// starts from whole characters where that cannot change the result: until a character is formed,
// no merge runs that ranks after its own, so only an earlier merge could take one of its bytes.
class InitialPairRanks {
public:
    InitialPairRanks(const InitialSymbols& alphabet, const PairMap& pairs);

    // At byte level, every merge must be told, in the order of their ranks.
    void add(const Merge& symbols, std::string_view left, std::string_view right);

    // Spells and ranks a word, if it is short and all ASCII. Reads 17 bytes, however short it is.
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

    // As `InitialSymbols::split`, for valid UTF-8.
    u32 split(std::string_view word, u32* symbols, u32* begins) const;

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

    const InitialSymbols& alphabet_;
    std::array<u32, 256> units_{};
    Buffer<u32> first_pairs_;  // By two ASCII bytes: what `ShortWord::order` holds for them.
    Buffer<u32> chars_;  // By character: the urgency of its symbol, if it may be started from.
    Buffer<u32> tears_;  // By the bytes around a character's edge: of the first merge of a part.
    std::vector<bool> used_;  // By symbol: whether a merge has had it as an operand.
};

}  // namespace tokenloom
