#include "models/unigram/sentencepiece_unigram.h"

#include "models/unigram/lattice.h"

namespace tokenloom {

// One sum in single precision runs through all the fragments of a text.
class SentencePieceUnigram::Running final : public SequentialWorker {
public:
    explicit Running(const SentencePieceUnigram& model)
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
    // In bytes. A longer fragment is always encoded in its turn.
    static constexpr size_t kLongestFirm = 48;

    // A split is firm if no rounding could change it: each of its tokens beats the second best by
    // more than both sums can be rounded, and a sum has at most one addition for each character.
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

    const SentencePieceUnigram& model_;
    Lattice lattice_;
    double safe_sum_;  // From a smaller sum, no firm fragment reaches kRestartAt.
    Buffer<Word> fitting_;
    Buffer<double> seconds_;  // The second best sum at each position.
    float sum_ = 0;
};

SentencePieceUnigram::SentencePieceUnigram(Pieces pieces, std::span<const double> scores,
                                           u32 unknown, bool byte_fallback)
    : Unigram(std::move(pieces), scores, unknown, byte_fallback) {
    require(unknown != kNoId, "a sentencepiece model needs an unknown piece");
    // The unknown character's score is a difference, which sentencepiece takes in single precision.
    std::vector<Candidate> candidates(candidates_.begin(), candidates_.end());
    candidates[trie_.size()].score = float(candidates[trie_.size()].score);
    candidates_ = Table<Candidate>::of(std::move(candidates));
    for (const double score : scores) {
        if (score != -HUGE_VAL) {
            largest_score_ = std::max(largest_score_, std::abs(score) + kUnknownPenalty);
        }
    }
    for (u32 id = 0; id < trie_.size(); ++id) {
        if (can_produce(id)) {
            most_chars_ = std::max(most_chars_, trie_[id].chars);
            joined_.add_all(pieces_[id]);
        }
    }
    for (u32 second = 0; second < 256; ++second) {
        const char byte = char(second);
        const bool is_known = second < 0x80 && can_produce(pieces_.find({&byte, 1}));
        for (u32 first = 0; !is_known && first < 256; ++first) {
            joined_.add(u8(first), u8(second));
        }
    }
}

std::unique_ptr<Model::Worker> SentencePieceUnigram::worker(const Tier&) const {
    return std::make_unique<Running>(*this);
}

bool SentencePieceUnigram::can_cut(char32_t before, char32_t after) const {
    return !joined_.has(utf8::last_byte(before), utf8::first_byte(after));
}

bool SentencePieceUnigram::cut_text(const Tier& tier, const Text& text, Buffer<u32>& cuts) const {
    cuts.end_at(tier.scan_fragments(joined_, text.data, text.size, cuts.reset(text.size + 1)));
    cuts.push_back(text.size);
    return true;
}

}  // namespace tokenloom
