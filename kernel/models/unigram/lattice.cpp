#include "models/unigram/lattice.h"

#include <numeric>

namespace tokenloom {

void Unigram::Lattice::reset(std::span<const Word> words) {
    labelled_.reset(words, model_.trie_);
    const size_t count = labelled_.labels.size();
    u32* const longest = longest_.reset(count);
    Best* const best = best_.reset(count);
    const u32 stranger = stranger_;
    in_steps(count, [&](size_t begin, size_t end) {
        u32* const starts = starts_.reset(end - begin);
        std::iota(starts, starts + (end - begin), u32(begin));
        model_.trie_.find_longest(model_.trie_.root(), {starts, end - begin},
                                  labelled_.labels.data(), longest);
        std::transform(longest + begin, longest + end, longest + begin,
                       [=](u32 id) { return std::min(id, stranger); });
        std::fill(best + begin, best + end, Best{-HUGE_VAL, stranger, 1});
    });
}

// As `search`, but each step tries one piece and takes no branch, since the number of pieces at a
// position cannot be predicted. Four runs of words take turns, so that their steps overlap.
void Unigram::Lattice::search_all(size_t words) {
    constexpr size_t kRuns = 4;
    constexpr u32 kAhead = 8;
    const Candidate* const candidates = model_.candidates_.data();
    const u32 size = u32(best_.size());
    u32* const longest = longest_.data();
    Best* const best = best_.data();
    for (size_t word = 0; word < words; ++word) {
        best[begin_of(word)].sum = 0;
        longest[end_of(word)] = stranger_ + 1;
    }
    // Both buffers have slack for this.
    std::fill_n(longest + size, kAhead + 1, stranger_);
    best[size] = {0, stranger_, 1};

    struct Run {
        u32 at;
        u32 id;
        u32 end;
    };
    const auto run_at = [&](size_t number) {
        const u32 at = labelled_.first(words * number / kRuns);
        return Run{at, longest[at], labelled_.first(words * (number + 1) / kRuns)};
    };
    const auto step = [=](Run& run) {
        const Candidate& candidate = candidates[run.id];
        Best& target = best[run.at + candidate.chars];
        const double total = best[run.at].sum + candidate.score;
        const bool better = total > target.sum;
        target = {std::max(target.sum, total), choose(better, run.id, target.id),
                  choose(better, candidate.chars, target.chars)};
        const bool moves_on = candidate.shorter == kNoId;
        run.at += moves_on;
        run.id = choose(moves_on, longest[run.at], candidate.shorter);
        prefetch(candidates + longest[run.at + kAhead]);
    };
    Run a = run_at(0), b = run_at(1), c = run_at(2), d = run_at(3);
    Pacer pacer;
    for (; a.at < a.end && b.at < b.end && c.at < c.end && d.at < d.end; pacer.step()) {
        step(a), step(b), step(c), step(d);
    }
    for (Run run : {a, b, c, d}) {
        for (; run.at < run.end; pacer.step()) {
            step(run);
        }
    }
}

void Unigram::Lattice::search_backwards(size_t word) {
    const u32 begin = begin_of(word);
    const u32 end = end_of(word);
    // At first each position holds the best split of what follows it, with its first token.
    best_[end].sum = 0;
    for (u32 at = end; at-- > begin;) {
        checkpoint_at(at);
        for (u32 id = longest_[at]; id != kNoId; id = model_.candidates_[id].shorter) {
            const Candidate candidate = model_.candidates_[id];
            const double sum = best_[at + candidate.chars].sum + candidate.score;
            if (sum > best_[at].sum) {
                best_[at] = {sum, id, candidate.chars};
            }
        }
    }
    // Each token of the winner then moves to its end, where `trace_back` looks for it.
    Best token = best_[begin];
    Pacer pacer;
    for (u32 at = begin; at < end; pacer.step()) {
        at += token.chars;
        std::swap(token, best_[at]);
    }
}

void Unigram::Lattice::trace_back(size_t word, std::string_view text, Buffer<Token>& tokens) const {
    const u32* const positions = labelled_.positions.data();
    const Best* const best = best_.data();
    const u32 begin = begin_of(word);
    Token* const first = tokens.room(text.size());
    Token* token = first;
    Pacer pacer;
    for (u32 at = end_of(word); at > begin; pacer.step()) {
        const u32 stop = positions[at];
        const u32 id = best[at].id;
        at -= best[at].chars;
        if (is_unknown(id)) [[unlikely]] {
            for (; at > begin && is_unknown(best[at].id); pacer.step()) {
                at -= best[at].chars;
            }
            token = add_unknown(text, positions[at], stop, token);
        } else {
            *token++ = {id, positions[at], stop};
        }
    }
    for (Token *left = first, *right = token; right - left > 1; pacer.step()) {
        std::swap(*left++, *--right);
    }
    tokens.end_at(token);
}

// Backwards, like its caller. Each fallback byte covers the whole run.
Token* Unigram::Lattice::add_unknown(std::string_view text, u32 begin, u32 end,
                                     Token* token) const {
    const std::string_view run = text.substr(begin, end - begin);
    const u32 id = model_.pieces_.find(run);
    const bool is_piece = model_.Unigram::can_produce(id);
    if (is_piece || !model_.fallback_.covers(run)) {
        *token++ = {is_piece ? id : model_.unknown_, begin, end};
        return token;
    }
    return std::transform(run.rbegin(), run.rend(), token,
                          [&](char byte) { return Token{model_.fallback_[u8(byte)], begin, end}; });
}

}  // namespace tokenloom
