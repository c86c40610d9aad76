#include "models/unigram/unigram.h"

#include "models/unigram/lattice.h"
#include "simd/tier.h"

namespace tokenloom {
namespace {

constexpr double kUnknownPenalty = 10;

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

// Each word's sum starts at 0, in double precision.
class Unigram::Separate final : public Worker {
public:
    explicit Separate(const Unigram& model) : lattice_(model) {}

    void encode(std::span<const Word> words, double, Encoded& out) override {
        lattice_.reset(words);
        for (size_t index = 0; index < words.size(); ++index) {
            lattice_.search(
                index, 0, [](Lattice::Best*, u32) {},
                [](double sum, double score, u32) { return sum + score; });
            lattice_.trace_back(index, words[index].text, out.tokens);
            out.close(index);
        }
    }

private:
    Lattice lattice_;
};

// One sum in single precision runs through all the fragments of a text.
class Unigram::Running final : public Worker {
public:
    explicit Running(const Unigram& model)
        : model_(model),
          lattice_(model),
          safe_sum_(kRestartAt - kLongestFirm * model.largest_score_) {}

    void encode(std::span<const Word> words, double, Encoded& out) override {
        fitting_.clear();
        for (const Word& word : words) {
            fitting_.push_back(word.text.size() <= kLongestFirm ? word : Word{});
        }
        lattice_.reset({fitting_.data(), fitting_.size()});
        double* const seconds = seconds_.reset(lattice_.size());
        std::fill(seconds_.begin(), seconds_.end(), -HUGE_VAL);
        const auto add = [&](double sum, double score, u32 target) {
            seconds[target] =
                std::max(seconds[target], std::min(sum + score, lattice_.best_at(target).sum));
            return sum + score;
        };
        for (size_t index = 0; index < words.size(); ++index) {
            lattice_.search(index, 0, [](Lattice::Best*, u32) {}, add);
            if (is_firm(index)) {
                lattice_.trace_back(index, words[index].text, out.tokens);
            }
            out.close(index);
        }
    }

    void restart() override { sum_ = 0; }

    bool accept(std::span<const u32> lanes) override {
        if (lanes.empty() || std::abs(sum_) >= safe_sum_) {
            return false;
        }
        for (const u32 lane : lanes) {
            sum_ += float(model_.candidates_[lane & kNoId].score);
        }
        return true;
    }

    void encode_in_turn(std::string_view text, Buffer<Token>& tokens) override {
        const Word word{text};
        lattice_.reset({&word, 1});
        const auto arrive = [&](Lattice::Best* best, u32 chars_left) {
            if (const float sum = float(best->sum); std::abs(sum) > kRestartAt) [[unlikely]] {
                for (Lattice::Best& later :
                     std::span(best, std::min(chars_left, model_.most_chars_) + 1)) {
                    later.sum = float(later.sum) - sum;
                }
            }
        };
        const auto add = [](double sum, double score, u32) {
            return double(float(sum) + float(score));
        };
        sum_ = float(lattice_.search(0, sum_, arrive, add));
        lattice_.trace_back(0, text, tokens);
    }

private:
    // Past this magnitude sentencepiece takes the sum off itself and off all later candidates.
    static constexpr float kRestartAt = 100000;
    // The most by which one addition below that is rounded.
    static constexpr double kRounding = 0x1p-8;
    static constexpr size_t kLongestFirm = 48;

    // Whether each token of the best split wins by more than the rounding of both rivals, each of
    // which has at most one addition for each character.
    bool is_firm(size_t word) const {
        const u32 begin = lattice_.begin_of(word);
        for (u32 at = lattice_.end_of(word); at > begin; at -= lattice_.best_at(at).chars) {
            const Lattice::Best& best = lattice_.best_at(at);
            if (lattice_.is_unknown(best.id) ||
                best.sum - seconds_[at] <= 2 * (at - begin) * kRounding) {
                return false;
            }
        }
        return true;
    }

    const Unigram& model_;
    Lattice lattice_;
    double safe_sum_;  // From a smaller sum, no firm fragment reaches kRestartAt.
    Buffer<Word> fitting_;
    Buffer<double> seconds_;  // The second best sum at each position.
    float sum_ = 0;
};

Unigram::Unigram(std::shared_ptr<const Pieces> pieces, std::span<const double> scores, u32 unknown,
                 bool byte_fallback, bool running_sum)
    : pieces_(std::move(pieces)),
      trie_(trie_of_matched(*pieces_, scores)),
      unknown_(unknown),
      fallback_(*pieces_, byte_fallback),
      running_sum_(running_sum) {
    require(!running_sum || unknown != kNoId, "a sentencepiece model needs an unknown piece");
    double lowest = HUGE_VAL;
    for (const double score : scores) {
        if (score != -HUGE_VAL) {
            require(std::isfinite(score), "a piece's score is not a finite number");
            lowest = std::min(lowest, score);
            largest_score_ = std::max(largest_score_, std::abs(score) + kUnknownPenalty);
        }
    }
    lowest = lowest == HUGE_VAL ? 0 : lowest;
    const u32 stranger = trie_.size();
    for (u32 id = 0; id < stranger; ++id) {
        const auto [chars, shorter] = trie_[id];
        candidates_.push_back(
            {scores[id], chars, chars > 1 && shorter == kNoId ? stranger : shorter});
        most_chars_ = std::max(most_chars_, chars);
        if (running_sum && chars > 0) {
            joined_.add_all((*pieces_)[id]);
        }
    }
    candidates_.push_back(
        {running_sum ? float(lowest - kUnknownPenalty) : lowest - kUnknownPenalty, 1, kNoId});
    for (u32 second = 0; running_sum && second < 256; ++second) {
        const char byte = char(second);
        const bool is_known = second < 0x80 && can_produce(pieces_->find({&byte, 1}));
        for (u32 first = 0; !is_known && first < 256; ++first) {
            joined_.add(u8(first), u8(second));
        }
    }
}

std::unique_ptr<Model::Worker> Unigram::worker() const {
    if (running_sum_) {
        return std::make_unique<Running>(*this);
    }
    return std::make_unique<Separate>(*this);
}

// A separate sum cannot be cut: it would round differently from 0 than from where it stood.
bool Unigram::can_cut(char32_t before, char32_t after) const {
    return running_sum_ && !joined_.has(utf8::last_byte(before), utf8::first_byte(after));
}

bool Unigram::cut_text(const Text& text, Buffer<u32>& cuts) const {
    if (running_sum_) {
        cuts.end_at(
            tier().scan_fragments(joined_, text.data, text.size, cuts.reset(text.size + 1)));
        cuts.push_back(text.size);
    }
    return running_sum_;
}

}  // namespace tokenloom
