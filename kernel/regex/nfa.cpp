#include "regex/nfa.h"

#include <unordered_map>
#include <utility>

namespace tokenloom {

Nfa::Nfa(std::span<const u32> steps, std::vector<std::vector<u32>> sets, u32 start)
    : start_(start) {
    for (std::vector<u32>& bounds : sets) {
        require(std::is_sorted(bounds.begin(), bounds.end()), "a set's bounds must ascend");
        Set& set = sets_.emplace_back(Set{{}, std::move(bounds)});
        for (char32_t code = 0; code < set.ascii.size(); ++code) {
            set.ascii[code] = within(set.bounds, code);
        }
    }
    const size_t count = steps.size() / 5;
    require(steps.size() % 5 == 0 && start < count, "an NFA needs whole steps, and a first one");
    for (size_t index = 0; index < count; ++index) {
        const Step step = steps_.emplace_back(load<Step>(&steps[5 * index]));
        require(step.kind <= kBackreference && step.next < count && step.other < count &&
                    step.set < sets_.size() && step.argument <= 2 * count,
                "an NFA refers to a step or a set that it does not have");
        const bool has_body = step.kind >= kLook && step.kind <= kAtomic;
        require(!has_body || step.argument < index, "a group's body must come before the group");
        if (step.kind >= kSave) {
            slots_ = std::max(slots_, step.argument + 2);
        }
    }
}

// Follows every path that can pass a cut, for as long as it stays at the cut. The cut is safe if no
// such path can tell the character on the far side from the edge of the text.
class Nfa::CutProof {
public:
    CutProof(const Nfa& nfa, char32_t before, char32_t after)
        : nfa_(nfa), before_(before), after_(after) {}

    bool holds() {
        // An empty match at the cut would be found in both halves, or after a match that hides it.
        for (const bool in_left : {true, false}) {
            start(in_left);
            if (follow(nfa_.start_).ends || (!in_left && crosses_)) {
                return false;
            }
        }
        // Paths arrive from the left by reading forwards, and from the right by reading backwards.
        for (const bool in_left : {true, false}) {
            start(in_left);
            for (u32 index = 0; index < nfa_.steps_.size(); ++index) {
                const Step& step = nfa_.steps_[index];
                const bool reads = in_left ? step.kind == kRead || step.kind == kBackreference
                                           : step.kind == kReadBack;
                if (reads && nfa_.holds(step, in_left ? before_ : after_)) {
                    follow(step.kind == kBackreference ? index : step.next);
                }
                // A group's steps come before the group, so it is known by now whether a path may
                // have come to the end of this one.
                if (step.kind == kAtomic && reached_any_end_ && in_left) {
                    follow(step.next);
                }
            }
            if (crosses_) {
                return false;
            }
        }
        return true;
    }

private:
    struct Reach {
        bool ends = false;   // Some path comes to the end of the pattern or group.
        bool moves = false;  // Some path reads a character.
    };

    void start(bool in_left) {
        in_left_ = in_left;
        crosses_ = reached_any_end_ = false;
        seen_.assign(nfa_.steps_.size(), false);
        bodies_.clear();
    }

    Reach follow(u32 first) {
        Reach reach;
        for (std::vector<u32> pending{first}; !pending.empty();) {
            const u32 index = pending.back();
            const Step& step = nfa_.steps_[index];
            pending.pop_back();
            if (step.kind == kMatch) {
                reach.ends = reached_any_end_ = true;
            } else if (!seen_[index]) {
                seen_[index] = true;
                if (passes(step, reach)) {
                    pending.insert(pending.end(), {step.next, step.other});
                }
            }
        }
        return reach;
    }

    // A path that has arrived within a body may have been there first, so each is followed anew.
    Reach follow_body(u32 first) {
        if (bodies_.try_emplace(first).second) {
            std::vector<bool> seen = std::exchange(seen_, std::vector<bool>(seen_.size()));
            const Reach reach = follow(first);
            bodies_[first] = reach;
            seen_ = std::move(seen);
        }
        return bodies_[first];
    }

    // Whether a path may get past this step without leaving the cut.
    bool passes(const Step& step, Reach& reach) {
        const bool looks_left = step.kind == kBehind || step.kind == kReadBack;
        const bool looks_across = looks_left != in_left_;
        const bool is_member = nfa_.holds(step, looks_left ? before_ : after_);
        switch (step.kind) {
            case kRead:
            case kReadBack:
            case kBackreference:
                reach.moves |= is_member;
                crosses_ |= is_member && looks_across;
                return step.kind == kBackreference;
            case kAhead:
            case kBehind:
                crosses_ |= looks_across && is_member != bool(step.argument);
                return is_member || (looks_across && step.argument);
            case kLook:
            case kNegativeLook:
            case kAtomic: {
                const Reach body = follow_body(step.argument);
                reach.moves |= body.moves;
                return step.kind == kNegativeLook || body.ends ||
                       (step.kind == kLook && body.moves);
            }
            default:
                return true;
        }
    }

    const Nfa& nfa_;
    char32_t before_;
    char32_t after_;
    bool in_left_ = false;  // Whether the paths belong to the half before the cut.
    bool crosses_ = false;
    bool reached_any_end_ = false;
    std::vector<bool> seen_;
    std::unordered_map<u32, Reach> bodies_;  // By their first step.
};

bool Nfa::restarts_between(char32_t before, char32_t after) const {
    return CutProof(*this, before, after).holds();
}

}  // namespace tokenloom
