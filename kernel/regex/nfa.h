#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "base/basics.h"

namespace tokenloom {

// A pattern as the steps of a nondeterministic automaton. regex/nfa.py makes and describes them.
class Nfa {
public:
    enum Kind : u32 {
        kMatch,
        kRead,
        kFork,
        kAhead,
        kBehind,
        kReadBack,
        kLook,
        kNegativeLook,
        kAtomic,
        kSave,
        kBackreference,
    };

    struct Step {
        u32 kind;
        u32 next;
        u32 other;
        u32 set;
        u32 argument;
    };

    // `steps` has five numbers for each step. Each set lists in turn the first code point that is
    // in it and the first that is not.
    Nfa(std::span<const u32> steps, std::vector<std::vector<u32>> sets, u32 start);

    // Whether a search starts afresh between these two characters, whatever surrounds them.
    bool restarts_between(char32_t before, char32_t after) const;

private:
    friend class Backtracker;
    class CutProof;

    struct Set {
        std::array<bool, 0x80> ascii;
        std::vector<u32> bounds;
    };

    static bool within(const std::vector<u32>& bounds, char32_t code) {
        return (std::upper_bound(bounds.begin(), bounds.end(), u32(code)) - bounds.begin()) & 1;
    }

    bool holds(const Step& step, char32_t code) const {
        const Set& set = sets_[step.set];
        return code < set.ascii.size() ? set.ascii[code] : within(set.bounds, code);
    }

    std::vector<Step> steps_;
    std::vector<Set> sets_;
    u32 start_;
    u32 slots_ = 0;
};

}  // namespace tokenloom
