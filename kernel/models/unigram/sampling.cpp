// Draws a split of a word at random, for subword regularization.
#include "base/hash.h"
#include "models/unigram/lattice.h"

namespace tokenloom {
namespace {

// From 0 up to 1. The state advances by a constant, and is then hashed.
double next_uniform(u64& state) {
    state += kOddA;
    return double(mix(mix(state, state >> 31), kOddB) * kOddB >> 11) * 0x1p-53;
}

// The logarithm of the sum of two numbers, given their logarithms. `second` must be finite.
double log_add(double first, double second) {
    return std::max(first, second) + std::log1p(std::exp(-std::abs(first - second)));
}

}  // namespace

// A backward pass sums the weights of all the ways from each position to the end. Going forward,
// each token is then drawn by its share of that sum, which gives each split its exact probability.
void Unigram::Lattice::sample(size_t word, double alpha, u64 seed) {
    const u32 begin = begin_of(word);
    const u32 end = end_of(word);
    const Candidate* const candidates = model_.candidates_.data();
    const auto log_weight = [&](u32 at, u32 id) {
        return alpha * candidates[id].score + best_[at + candidates[id].chars].sum;
    };
    best_[end].sum = 0;
    for (u32 at = end; at-- > begin;) {
        checkpoint_at(at);
        u32 id = longest_[at];
        double total = log_weight(at, id);
        while ((id = candidates[id].shorter) != kNoId) {
            total = log_add(total, log_weight(at, id));
        }
        best_[at].sum = total;
    }
    Pacer pacer;
    for (u32 at = begin; at < end; pacer.step()) {
        u32 id = longest_[at];
        // The last candidate takes whatever rounding leaves.
        for (double left = next_uniform(seed); candidates[id].shorter != kNoId;) {
            left -= std::exp(log_weight(at, id) - best_[at].sum);
            if (left < 0) {
                break;
            }
            id = candidates[id].shorter;
        }
        at += candidates[id].chars;
        set_last_token(at, id);
    }
}

}  // namespace tokenloom
