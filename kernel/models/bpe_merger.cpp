#include "models/bpe_merger.h"

#include <bit>

#include "base/interrupt.h"
#include "simd/tier.h"

namespace tokenloom {

template <class Short>
void BpeMerger::enlist(Group<Short>& group, std::string_view text, u32 index, Encoded& out) {
    Short& word = *group.words.extend(1);
    auto& label = *group.labels.extend(1);
    label.index = index;
    word.size = alphabet_.spell(text, word.symbols + 1, label.begins + 1);
    if (group.words.size() == group.kSize) {
        merge(group, out);
    }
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
    const size_t most = alphabet_.most_symbols(word.text.size());
    if (most <= NarrowWord::kCapacity && dropout == 0) {
        enlist(narrow_, word.text, index, out);
    } else if (most <= WideWord::kCapacity && dropout == 0) {
        enlist(wide_, word.text, index, out);
    } else {
        if (most > kLongestText) {
            throw BadInput("a single word is longer than 2 GB");
        }
        u32* const symbols = long_.symbols.reset(most);
        long_.symbols.truncate(alphabet_.spell(word.text, symbols, begins_.reset(most + 1)));
        merge_alone(index, {dropout, word.seed}, out);
    }
}

void BpeMerger::finish(Encoded& out) {
    merge(narrow_, out);
    merge(wide_, out);
}

}  // namespace tokenloom
