#include "regex/search.h"

#include "base/interrupt.h"

namespace tokenloom {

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
    const Dfa& dfa = *dfa_;
    const bool has_past = dfa.looks_behind_ && at > 0;
    u32 state = dfa.starts_[has_past ? dfa.classes_[text_.char_before(at).code] : dfa.edge()];
    u32 end = kNoMatch;
    const u32 begin = at;
    while (at < text_.size) {
        const u32 stop = std::min(text_.size, (at / kStride + 1) * kStride);
        // A long match is mostly a run that stays in one state. Here no step waits for the last.
        for (const bool is_long = at - begin > kStride; is_long && at < stop;) {
            const utf8::Char next = text_.char_at(at);
            const u32 transition = dfa.step(state, dfa.classes_[next.code]);
            if (transition >> 1 != state) {
                break;
            }
            end = transition & 1 ? at : end;
            at += next.size;
        }
        while (at < stop) {
            const utf8::Char next = text_.char_at(at);
            const u32 transition = dfa.step(state, dfa.classes_[next.code]);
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
    return dfa.step(state, dfa.edge()) & 1 ? at : end;
}

std::optional<Match> Search::next() {
    while (at_ <= text_.size) {
        checkpoint_at(attempts_++);
        if (at_ < text_.size && !leading_.first.has(u8(text_.data[at_]))) {
            at_ = tier_.find(leading_, text_.data, at_, text_.size);
        }
        const u32 begin = at_;
        const bool within_char = begin < text_.size && utf8::is_continuation(text_.data[begin]);
        const u32 end = within_char ? kNoMatch
                        : dfa_      ? match_end(begin)
                                    : backtracker_->match_end(begin);
        if (end != kNoMatch && (end > begin || end != last_end_)) {
            at_ = last_end_ = end;
            return Match{begin, end};
        }
        ++at_;
    }
    return std::nullopt;
}

}  // namespace tokenloom
