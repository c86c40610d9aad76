#pragma once

#include <cmath>

#include "base/interrupt.h"
#include "models/labelled_words.h"
#include "models/unigram/unigram.h"

namespace tokenloom {

// All the pieces in some words, and the search for the best way through one of them.
class Unigram::Lattice {
public:
    // The best split of everything before a position: its sum, and its last token.
    struct Best {
        double sum;
        u32 id;
        u32 chars;
    };

    explicit Lattice(const Unigram& model) : model_(model), stranger_(model.trie_.size()) {}

    void reset(std::span<const Word> words);

    // Starts a word's search from `sum`. At each position it calls `arrive(best, chars_left)`, and
    // for each piece `add(sum, score, target)`, which returns their sum.
    template <class Arrive, class Add>
    TOKENLOOM_INLINE double search(size_t word, double sum, Arrive arrive, Add add) {
        constexpr u32 kAhead = 12;
        const Candidate* const candidates = model_.candidates_.data();
        const u32* const longest = longest_.data();
        const u32 last = u32(longest_.size() - 1);
        const u32 end = end_of(word);
        Best* const best = best_.data();
        best[begin_of(word)].sum = sum;
        for (u32 at = begin_of(word); at < end; ++at) {
            checkpoint_at(at);
            prefetch(candidates + longest[std::min(at + kAhead, last)]);
            arrive(best + at, end - at);
            const double so_far = best[at].sum;
            u32 id = longest[at];
            do {
                const Candidate candidate = candidates[id];
                Best& target = best[at + candidate.chars];
                const double total = add(so_far, candidate.score, at + candidate.chars);
                const bool better = total > target.sum;
                target = {std::max(target.sum, total), choose(better, id, target.id),
                          choose(better, candidate.chars, target.chars)};
                id = candidate.shorter;
            } while (id != kNoId);
        }
        return best[end].sum;
    }

    // Finds a best split too, but of equal sums the one with the longer first token.
    void search_backwards(size_t word);

    // The plain search of all the words, each from 0 and in double precision.
    void search_all(size_t words);

    // In place of `search`: draws a split, with a probability in proportion to exp(alpha * its
    // sum).
    void sample(size_t word, double alpha, u64 seed);

    // Makes `trace_back` take this token when it comes to `at`.
    void set_last_token(u32 at, u32 id) {
        best_[at].id = id;
        best_[at].chars = model_.candidates_[id].chars;
    }

    // Appends the tokens that were found.
    void trace_back(size_t word, std::string_view text, Buffer<Token>& tokens) const;

    u32 begin_of(size_t word) const { return labelled_.first(word); }
    u32 end_of(size_t word) const { return labelled_.first(word + 1) - 1; }
    size_t size() const { return best_.size(); }
    const Best& best_at(u32 at) const { return best_[at]; }
    u32 longest_at(u32 at) const { return longest_[at]; }
    bool is_unknown(u32 id) const { return id == stranger_ || id == model_.unknown_; }

private:
    Token* add_unknown(std::string_view text, u32 begin, u32 end, Token* token) const;

    const Unigram& model_;
    const u32 stranger_;  // The candidate for an unknown character.
    LabelledWords labelled_;
    Buffer<u32> starts_;
    Buffer<u32> longest_;
    Buffer<Best> best_;
};

}  // namespace tokenloom
