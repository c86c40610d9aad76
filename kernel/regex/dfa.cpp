#include "regex/dfa.h"

#include "base/interrupt.h"
#include "simd/tier.h"

namespace tokenloom {

Dfa::Dfa(CodeTable classes, std::vector<u16> transitions, std::vector<u16> starts,
         LeadingBytes leading)
    : classes_(std::move(classes)),
      transitions_(std::move(transitions)),
      starts_(std::move(starts)),
      leading_(leading),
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
        for (u32 char_class = 0; char_class < width_; ++char_class) {
            matches_empty_ |= step(start, char_class) & 1;
        }
    }
}

bool Dfa::restarts_between(char32_t before, char32_t after) const {
    if (matches_empty_ || starts_[classes_[before]] != starts_[edge()]) {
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

// An attempt that has long gone without a match notes where it has been. A later one that comes to
// the same place in the same state must fail in the same way, so it stops. Without this, a pattern
// such as `a*b|a` takes quadratic time.
bool Search::seen_before(u32 at, u32 state) {
    if (!dead_ends_) {
        dead_ends_.emplace();
    }
    return !dead_ends_->insert(u64(at) << 16 | state).second;
}

u32 Search::match_end(u32 at) {
    constexpr u32 kStride = 64;
    const bool has_past = dfa_.looks_behind_ && at > 0;
    u32 state = dfa_.starts_[has_past ? dfa_.classes_[text_.char_before(at).code] : dfa_.edge()];
    u32 end = kNoMatch;
    const u32 begin = at;
    while (at < text_.size) {
        const u32 stop = std::min(text_.size, (at / kStride + 1) * kStride);
        while (at < stop) {
            const utf8::Char next = text_.char_at(at);
            const u32 transition = dfa_.step(state, dfa_.classes_[next.code]);
            end = transition & 1 ? at : end;
            state = transition >> 1;
            if (state == 0) {
                return end;
            }
            at += next.size;
        }
        checkpoint_at(attempts_++);
        if (at - (end == kNoMatch ? begin : end) > kStride && seen_before(at, state)) {
            return end;
        }
    }
    return dfa_.step(state, dfa_.edge()) & 1 ? at : end;
}

std::optional<Match> Search::next() {
    while (at_ <= text_.size) {
        checkpoint_at(attempts_++);
        if (at_ < text_.size && !dfa_.leading_.first.has(u8(text_.data[at_]))) {
            at_ = tier().find(dfa_.leading_, text_.data, at_, text_.size);
        }
        const u32 begin = at_;
        const bool within_char = begin < text_.size && utf8::is_continuation(text_.data[begin]);
        const u32 end = within_char ? kNoMatch : match_end(begin);
        if (end != kNoMatch && (end > begin || end != last_end_)) {
            at_ = last_end_ = end;
            return Match{begin, end};
        }
        ++at_;
    }
    return std::nullopt;
}

}  // namespace tokenloom
