#include "models/unigram/unigram.h"

#include "models/unigram/lattice.h"

namespace tokenloom {
namespace {

Trie trie_of_matched(const Pieces& pieces, std::span<const double> scores) {
    require(scores.size() >= pieces.size(), "each piece of a Unigram model needs a score");
    if (std::count(scores.begin(), scores.end(), -HUGE_VAL) == 0) {
        return Trie(pieces);
    }
    return Trie(pieces.rewritten([&](u32 id, std::string& out) {
        out += scores[id] == -HUGE_VAL ? "" : pieces[id];
        return true;
    }));
}

}  // namespace

class Unigram::Searcher final : public Worker {
public:
    explicit Searcher(const Unigram& model) : lattice_(model), backwards_(model.longest_first_) {}

    void encode(std::span<const Word> words, double alpha, Encoded& out) override {
        lattice_.reset(words);
        if (alpha == 0 && !backwards_) {
            lattice_.search_all(words.size());
        }
        for (size_t index = 0; index < words.size(); ++index) {
            if (alpha > 0) {
                lattice_.sample(index, alpha, words[index].seed);
            } else if (backwards_) {
                lattice_.search_backwards(index);
            }
            lattice_.trace_back(index, words[index].text, out.tokens);
            out.close(index);
        }
    }

private:
    Lattice lattice_;
    bool backwards_;
};

Unigram::Unigram(Pieces pieces, std::span<const double> scores, u32 unknown, bool byte_fallback,
                 bool longest_first)
    : pieces_(std::move(pieces)),
      trie_(trie_of_matched(pieces_, scores)),
      unknown_(unknown),
      fallback_(pieces_, byte_fallback),
      longest_first_(longest_first) {
    double lowest = HUGE_VAL;
    for (const double score : scores) {
        if (score != -HUGE_VAL) {
            require(std::isfinite(score), "a piece's score is not a finite number");
            lowest = std::min(lowest, score);
        }
    }
    const u32 stranger = trie_.size();
    Buffer<Candidate> candidates;
    candidates.room(stranger + 2);
    for (u32 id = 0; id < stranger; ++id) {
        const auto [chars, shorter] = trie_[id];
        candidates.push_back(
            {scores[id], chars, chars > 1 && shorter == kNoId ? stranger : shorter});
    }
    candidates.push_back(
        {longest_first ? kFixedUnknownScore : (lowest == HUGE_VAL ? 0 : lowest) - kUnknownPenalty,
         1, kNoId});
    candidates.push_back({-HUGE_VAL, 1, kNoId});
    candidates_ = Table<Candidate>::of(std::move(candidates));
}

std::unique_ptr<Model::Worker> Unigram::worker(const Tier&) const {
    return std::make_unique<Searcher>(*this);
}

}  // namespace tokenloom
