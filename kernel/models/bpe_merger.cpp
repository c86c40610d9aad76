#include "models/bpe_merger.h"

#include <bit>
#include <numeric>

#include "base/interrupt.h"
#include "simd/tier.h"

namespace tokenloom {

bool BpeMerger::enlist_ranked(std::string_view text, u32 index) {
    if (!head_start_ || !head_start_->rank(text, *narrow_.words.room(1))) {
        return false;
    }
    narrow_.words.extend(1)->is_ranked = true;
    auto& label = *narrow_.labels.extend(1);
    label.index = index;
    std::iota(label.begins + 1, std::end(label.begins), 0);
    return true;
}

template <class Short>
void BpeMerger::enlist_spelled(Group<Short>& group, u32 index) {
    Short& word = *group.words.extend(1);
    auto& label = *group.labels.extend(1);
    label.index = index;
    word.size = u32(long_.symbols.size());
    word.is_ranked = false;
    std::memcpy(word.symbols + 1, long_.symbols.data(), Short::kCapacity * sizeof(u32));
    std::memcpy(label.begins + 1, begins_.data(), (Short::kCapacity + 1) * sizeof(u32));
}

template <class Short>
void BpeMerger::merge(Group<Short>& group, Encoded& out) {
    const std::span words(group.words.data(), group.words.size());
    if (words.empty()) {
        return;
    }
    if constexpr (std::is_same_v<Short, NarrowWord>) {
        tier().merge_narrow(table_, words, scratch_);
    } else {
        tier().merge_wide(table_, words, scratch_);
    }
    for (size_t number = 0; number < words.size(); ++number) {
        const Short& word = words[number];
        const auto& label = group.labels[number];
        Token* token = out.tokens.room(Short::kCapacity);
        u64 live = word.live & ~u64(3);
        for (u32 at = 1; live; live &= live - 1) {
            const u32 next = u32(std::countr_zero(live));
            *token++ = {word.symbols[at], label.begins[at], label.begins[next]};
            at = next;
        }
        out.tokens.end_at(token);
        out.close(label.index);
        if (last_merges) {
            last_merges[label.index] = word.last_merge;
        }
    }
    group.words.clear();
    group.labels.clear();
}

void BpeMerger::merge_alone(u32 index, Dropout dropout, Encoded& out) {
    tier().merge_long(table_, long_, dropout);
    for (u32 at = 0; at < long_.symbols.size(); at = long_.next[at]) {
        out.tokens.push_back({long_.symbols[at], begins_[at], begins_[long_.next[at]]});
    }
    out.close(index);
    if (last_merges) {
        last_merges[index] = long_.last_merge;
    }
}

void BpeMerger::add(const Word& word, u32 index, double dropout, Encoded& out) {
    if (dropout > 0 || !enlist_ranked(word.text, index)) {
        const size_t most = alphabet_.most_symbols(word.text.size()) + WideWord::kCapacity;
        if (most > kLongestText) {
            throw BadInput("a single word is longer than 2 GB");
        }
        u32* const symbols = long_.symbols.reset(most);
        u32* const begins = begins_.reset(most + 1);
        const u32 size = head_start_ && dropout == 0
                             ? head_start_->spell(word.text, symbols, begins)
                             : alphabet_.spell(word.text, symbols, begins);
        long_.symbols.truncate(size);
        if (size > WideWord::kCapacity || dropout > 0) {
            merge_alone(index, {dropout, word.seed}, out);
        } else if (size > NarrowWord::kCapacity) {
            enlist_spelled(wide_, index);
        } else {
            enlist_spelled(narrow_, index);
        }
    }
    if (narrow_.words.size() == narrow_.kSize) {
        merge(narrow_, out);
    } else if (wide_.words.size() == wide_.kSize) {
        merge(wide_, out);
    }
}

void BpeMerger::finish(Encoded& out) {
    merge(narrow_, out);
    merge(wide_, out);
}

}  // namespace tokenloom
