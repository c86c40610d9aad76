#include "models/bpe/merger.h"

#include <bit>
#include <numeric>

#include "base/interrupt.h"
#include "simd/tier.h"

namespace tokenloom {

bool BpeMerger::enlist_ranked(std::string_view text, u32 index) {
    if (!initial_ranks_ || !initial_ranks_->rank(text, *narrow_.words.room(1))) {
        return false;
    }
    narrow_.words.extend(1)->is_ranked = true;
    auto& label = *narrow_.labels.extend(1);
    label.index = index;
    std::iota(label.begins + 1, std::end(label.begins), 0);
    return true;
}

template <class Short>
void BpeMerger::enlist_unranked(Group<Short>& group, u32 index) {
    Short& word = *group.words.extend(1);
    auto& label = *group.labels.extend(1);
    label.index = index;
    word.size = u32(symbols_.size());
    word.is_ranked = false;
    std::memcpy(word.symbols + 1, symbols_.data(), Short::kCapacity * sizeof(u32));
    std::memcpy(label.begins + 1, begins_.data(), (Short::kCapacity + 1) * sizeof(u32));
}

template <class Short>
void BpeMerger::merge(Group<Short>& group, Encoded& out) {
    const std::span words(group.words.data(), group.words.size());
    if (words.empty()) {
        return;
    }
    if constexpr (std::is_same_v<Short, NarrowWord>) {
        tier_.merge_narrow(table_, words, scratch_);
    } else {
        tier_.merge_wide(table_, words, scratch_);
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
    const size_t first = out.tokens.size();
    long_.merge({symbols_.data(), symbols_.size()}, dropout, out.tokens);
    each_paced(std::span(out.tokens.begin() + first, out.tokens.end()),
               [&](Token& token) { token = {token.id, begins_[token.begin], begins_[token.end]}; });
    out.close(index);
    if (last_merges) {
        last_merges[index] = long_.last_merge();
    }
}

void BpeMerger::add(const Word& word, u32 index, double dropout, Encoded& out) {
    if (dropout > 0 || !enlist_ranked(word.text, index)) {
        const size_t most = alphabet_.most_symbols(word.text.size()) + WideWord::kCapacity;
        if (most > kLongestText) {
            throw BadInput("a single word is longer than 2 GB");
        }
        u32* const symbols = symbols_.reset(most);
        u32* const begins = begins_.reset(most + 1);
        const u32 size = initial_ranks_ && initial_ranks_->starts_from_chars() && dropout == 0
                             ? initial_ranks_->split(word.text, symbols, begins)
                             : alphabet_.split(word.text, symbols, begins);
        symbols_.truncate(size);
        if (size > WideWord::kCapacity || dropout > 0) {
            merge_alone(index, {dropout, word.seed, alphabet_.has_final_drops()}, out);
        } else if (size > NarrowWord::kCapacity) {
            enlist_unranked(wide_, index);
        } else {
            enlist_unranked(narrow_, index);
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
