#include "models/unigram_lattice.h"

#include <numeric>

namespace tokenloom {

void Unigram::Lattice::reset(std::span<const Word> words) {
    spelled_.reset(words, model_.trie_);
    const size_t count = spelled_.labels.size();
    u32* const longest = longest_.reset(count);
    u32* const starts = starts_.reset(count);
    std::iota(starts, starts + count, 0);
    model_.trie_.find_longest(model_.trie_.root(), {starts, count}, spelled_.labels.data(),
                              longest);
    const u32 stranger = stranger_;
    std::transform(longest, longest + count, longest,
                   [=](u32 id) { return std::min(id, stranger); });
    std::fill_n(best_.reset(count), count, Best{-HUGE_VAL, stranger, 1});
}

void Unigram::Lattice::trace_back(size_t word, std::string_view text, Buffer<Token>& tokens) const {
    const u32* const positions = spelled_.positions.data();
    const Best* const best = best_.data();
    const u32 begin = begin_of(word);
    Token* const first = tokens.room(text.size());
    Token* token = first;
    for (u32 at = end_of(word); at > begin;) {
        const u32 stop = positions[at];
        const u32 id = best[at].id;
        at -= best[at].chars;
        if (is_unknown(id)) [[unlikely]] {
            while (at > begin && is_unknown(best[at].id)) {
                at -= best[at].chars;
            }
            token = add_unknown(text, positions[at], stop, token);
        } else {
            *token++ = {id, positions[at], stop};
        }
    }
    std::reverse(first, token);
    tokens.end_at(token);
}

// Backwards, like its caller. Each fallback byte covers the whole run.
Token* Unigram::Lattice::add_unknown(std::string_view text, u32 begin, u32 end,
                                     Token* token) const {
    const std::string_view run = text.substr(begin, end - begin);
    const u32 id = model_.pieces_->find(run);
    if (model_.can_produce(id) || !model_.fallback_.covers(run)) {
        *token++ = {model_.can_produce(id) ? id : model_.unknown_, begin, end};
        return token;
    }
    return std::transform(run.rbegin(), run.rend(), token,
                          [&](char byte) { return Token{model_.fallback_[u8(byte)], begin, end}; });
}

}  // namespace tokenloom
