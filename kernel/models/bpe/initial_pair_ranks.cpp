#include "models/bpe/initial_pair_ranks.h"

namespace tokenloom {

InitialPairRanks::Builder::Builder(const InitialSymbols& alphabet, const PairMap& pairs) {
    std::array<u32, 256>& units = ranks_.units_;
    for (u32 byte = 0; byte < (alphabet.is_bytewise() ? 0x100 : 0x80); ++byte) {
        const char unit = char(byte);
        u32 begins[2];
        alphabet.split({&unit, 1}, &units[byte], begins);
    }
    std::vector<u32> first_pairs(kTableSize / 2);
    for (u32 second = 0; second < 0x80; ++second) {
        for (u32 first = 0; first < 0x80; ++first) {
            first_pairs[first | second << 8] = pairs.find(units[first], units[second])
                                               << kPositionBits;
        }
    }
    ranks_.first_pairs_ = Table<u32>::of(std::move(first_pairs));
    if (alphabet.is_bytewise()) {
        chars_.resize(kTableSize);
        tears_.resize(kTableSize);
        used_.resize(kNoId);
        std::transform(&units[0], &units[0x80], chars_.begin(), urgency_of);
    }
}

InitialPairRanks InitialPairRanks::Builder::finish() {
    ranks_.chars_ = Table<u32>::of(std::move(chars_));
    ranks_.tears_ = Table<u32>::of(std::move(tears_));
    return ranks_;
}

void InitialPairRanks::Builder::add(const Merge& symbols, std::string_view left,
                                    std::string_view right) {
    if (left.empty() || right.empty()) {
        return;
    }
    used_[symbols.left] = used_[symbols.right] = true;
    const size_t size = left.size() + right.size();
    if (!utf8::is_continuation(right[0])) {
        const bool takes_part = right.size() < utf8::size_from_lead(right[0]) ||
                                std::all_of(left.begin(), left.end(), utf8::is_continuation);
        u32& tear = tears_[u8(left.back()) | u8(right[0]) << 8];
        tear = std::max(tear, takes_part ? urgency_of(symbols.merged) : 0);
    } else if (size < 4 && size == utf8::size_from_lead(left[0])) {
        // Ranks need not follow the order in which tokens are built. Here they must.
        const bool in_order =
            std::max(symbols.left, symbols.right) < symbols.merged && !used_[symbols.merged];
        const std::string whole = std::string(left).append(right);
        if (in_order && utf8::is_valid(whole)) {
            chars_[utf8::read(whole.data()).code] = urgency_of(symbols.merged);
        }
    }
}

u32 InitialPairRanks::split(std::string_view word, u32* symbols, u32* begins) const {
    const u32 size = u32(word.size());
    u32 count = 0;
    Pacer pacer;
    for (u32 at = 0, before = 0; at < size; pacer.step()) {
        const utf8::Char next = utf8::read(&word[at]);
        const u32 end = at + next.size;
        const u32 after = end < size ? tears_[load<u16>(&word[end - 1])] : 0;
        const u32 urgency = next.code < kTableSize ? chars_[next.code] : 0;
        if (urgency > std::max(before, after)) {
            symbols[count] = kNoId - urgency;
            begins[count++] = std::exchange(at, end);
        }
        for (; at < end; ++at) {
            symbols[count] = units_[u8(word[at])];
            begins[count++] = at;
        }
        before = after;
    }
    begins[count] = size;
    return count;
}

}  // namespace tokenloom
