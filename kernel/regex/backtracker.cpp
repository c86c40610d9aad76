#include "regex/backtracker.h"

#include <algorithm>

#include "base/interrupt.h"

namespace tokenloom {
namespace {

// A search may take so many steps, and so many more for each byte of its text.
constexpr u64 kFreeSteps = 10'000'000;
constexpr u64 kStepsPerByte = 1'000;
// The same for the places that it may have to come back to.
constexpr u64 kFreeFrames = 1'000'000;
constexpr u64 kFramesPerByte = 16;
// A search that needs fewer steps for each byte is quicker without remembering anything.
constexpr u64 kQuickStepsPerByte = 32;
constexpr u64 kStepsBetweenStocks = 4096;
constexpr u32 kDeepest = 256;

u64 key_of(u32 index, u32 at) {
    return u64(index) << 32 | at / 32;
}

}  // namespace

Backtracker::Backtracker(const Nfa& nfa, const Text& text)
    : nfa_(nfa), text_(text), slots_(nfa.slots_, kNoMatch), next_stock_(kStepsBetweenStocks) {}

u32 Backtracker::match_end(u32 at) {
    attempt_ = at;
    const u32 end = run(nfa_.start_, at, false, 0);
    stack_.clear();
    std::fill(slots_.begin(), slots_.end(), kNoMatch);
    return end;
}

// Gives where the first path to a kMatch step ends. For a look-around only kNoMatch means anything.
u32 Backtracker::run(u32 index, u32 at, bool in_look, u32 depth) {
    require(depth < kDeepest, "the groups of an NFA are nested too deeply");
    const size_t floor = stack_.size();
    while (true) {
        if (++steps_ >= next_stock_) [[unlikely]] {
            take_stock();
        }
        const u32 kind = nfa_.steps_[index].kind;
        const Outcome known = remembers_ && kind == Nfa::kFork ? recall(index, at) : kUnknown;
        if (kind == Nfa::kMatch || known == kSucceeds) {
            commit(floor, in_look);
            return at;
        }
        if ((known == kFails || !advance(index, at, depth)) && !retreat(index, at, floor)) {
            return kNoMatch;
        }
    }
}

// Takes one step, unless it fails.
TOKENLOOM_INLINE bool Backtracker::advance(u32& index, u32& at, u32 depth) {
    const u32 here = index;
    const Nfa::Step& step = nfa_.steps_[here];
    index = step.next;
    switch (step.kind) {
        case Nfa::kRead:
        case Nfa::kAhead: {
            if (at == text_.size) {
                return step.argument;
            }
            const utf8::Char next = text_.char_at(at);
            at += step.kind == Nfa::kRead ? next.size : 0;
            return nfa_.holds(step, next.code);
        }
        case Nfa::kReadBack:
        case Nfa::kBehind: {
            if (at == 0) {
                return step.argument;
            }
            const utf8::Char previous = text_.char_before(at);
            at -= step.kind == Nfa::kReadBack ? previous.size : 0;
            return nfa_.holds(step, previous.code);
        }
        case Nfa::kFork:
            stack_.push_back({Frame::kUntried, here, at});
            return true;
        case Nfa::kLook:
        case Nfa::kNegativeLook:
            return (run(step.argument, at, true, depth + 1) != kNoMatch) ==
                   (step.kind == Nfa::kLook);
        case Nfa::kAtomic: {
            const u32 begin = std::exchange(at, run(step.argument, at, false, depth + 1));
            index = at == begin ? step.other : step.next;
            return at != kNoMatch;
        }
        case Nfa::kSave:
            stack_.push_back(
                {Frame::kRestore, step.argument, std::exchange(slots_[step.argument], at)});
            return true;
        default: {
            const u32 begin = slots_[step.argument];
            const u32 end = slots_[step.argument + 1];
            if (end == kNoMatch || begin > end) {
                return false;
            }
            const std::string_view group = text_.view().substr(begin, end - begin);
            const std::string_view rest = text_.view().substr(at, group.size());
            const size_t same =
                std::mismatch(rest.begin(), rest.end(), group.begin()).first - rest.begin();
            steps_ += same / 16;
            at += u32(same);
            index = group.empty() ? step.other : step.next;
            return same == group.size();
        }
    }
}

// Goes back to the latest fork above `floor` that has an untried branch, if there is one.
TOKENLOOM_INLINE bool Backtracker::retreat(u32& index, u32& at, size_t floor) {
    while (stack_.size() > floor) {
        const Frame frame = stack_.back();
        stack_.pop_back();
        if (frame.kind == Frame::kRestore) {
            slots_[frame.index] = frame.at;
        } else if (frame.kind == Frame::kExhausted) {
            remember(frame.index, frame.at, kFails);
        } else {
            if (remembers_) {
                stack_.push_back({Frame::kExhausted, frame.index, frame.at});
            }
            index = nfa_.steps_[frame.index].other;
            at = frame.at;
            return true;
        }
    }
    return false;
}

// Drops the forks of a path that has matched. What it has saved may still have to be undone.
void Backtracker::commit(size_t floor, bool in_look) {
    size_t kept = floor;
    for (size_t index = floor; index < stack_.size(); ++index) {
        const Frame frame = stack_[index];
        if (frame.kind == Frame::kRestore) {
            stack_[kept++] = frame;
        } else if (in_look && remembers_) {
            checkpoint_at(index);
            remember(frame.index, frame.at, kSucceeds);
        }
    }
    stack_.resize(kept);
}

void Backtracker::take_stock() {
    checkpoint();
    if (steps_ > kFreeSteps + kStepsPerByte * text_.size ||
        stack_.size() > kFreeFrames + kFramesPerByte * text_.size) {
        throw BadInput(
            "a pattern of this tokenizer backtracks too much on this text: the limit is 10 million "
            "steps and 1,000 more for each byte, with 1 million open choices and 16 more for each "
            "byte");
    }
    remembers_ |= slots_.empty() && steps_ > kQuickStepsPerByte * attempt_;
    next_stock_ = steps_ + kStepsBetweenStocks;
}

Backtracker::Outcome Backtracker::recall(u32 index, u32 at) const {
    const auto found = outcomes_.find(key_of(index, at));
    return found == outcomes_.end() ? kUnknown : Outcome(found->second >> at % 32 * 2 & 3);
}

void Backtracker::remember(u32 index, u32 at, Outcome outcome) {
    outcomes_[key_of(index, at)] |= u64(outcome) << at % 32 * 2;
}

}  // namespace tokenloom
