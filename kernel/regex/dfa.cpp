#include "regex/dfa.h"

namespace tokenloom {

Dfa::Dfa(CodeTable classes, std::vector<u16> transitions, std::vector<u16> starts)
    : classes_(std::move(classes)),
      transitions_(std::move(transitions)),
      starts_(std::move(starts)),
      width_(u32(starts_.size())) {
    require(width_ > classes_.highest() + 1u && transitions_.size() % width_ == 0,
            "a DFA needs a column for each class, and one for the edge of the text");
    const size_t states = transitions_.size() / width_;
    for (const u16 transition : transitions_) {
        require(size_t(transition >> 1) < states, "a DFA goes to a state that it does not have");
    }
    for (const u16 start : starts_) {
        require(start < states, "a DFA starts in a state that it does not have");
        looks_behind_ |= start != starts_[0];
    }
}

bool Dfa::restarts_between(char32_t before, char32_t after) const {
    // An attempt at the cut must start as it would at the start of a text. An empty match there
    // would be found in both halves, or after a match that hides it.
    const u32 start = starts_[classes_[before]];
    const u32 first = step(start, classes_[after]);
    if (first != step(starts_[edge()], classes_[after]) || (first | step(start, edge())) & 1) {
        return false;
    }
    for (u32 state = 1; state < transitions_.size() / width_; ++state) {
        const u32 reached = step(state, classes_[before]) >> 1;
        // The next character must do just what the end of the text would: end the attempt.
        if (step(reached, classes_[after]) != (step(reached, edge()) & 1)) {
            return false;
        }
    }
    return true;
}

}  // namespace tokenloom
