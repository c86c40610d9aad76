// The general matcher, for the patterns that a DFA cannot run.
#pragma once

#include <unordered_map>
#include <vector>

#include "regex/nfa.h"
#include "text/text.h"

namespace tokenloom {

// Where a match ends, if there is none.
constexpr u32 kNoMatch = ~0u;

// Runs an NFA on one text, depth first.
//
// Without backreferences, what comes of a fork depends only on its place in the text. So once a
// search has proved slow, it remembers those outcomes, and takes linear time from then on. That is
// what keeps `\d{1,3}(?=(?:\d{3})*\b)` from reading a run of digits again for each group.
class Backtracker {
public:
    Backtracker(const Nfa& nfa, const Text& text);

    // Where the match that starts at `at` ends. Throws BadInput past the limit on steps.
    u32 match_end(u32 at);

private:
    enum Outcome : u64 { kUnknown, kFails, kSucceeds };

    // What to do on the way back: try a fork's other branch, note that both of its branches have
    // failed, or give a slot its earlier value.
    struct Frame {
        enum Kind : u32 { kUntried, kExhausted, kRestore };
        Kind kind;
        u32 index;  // Of the step or the slot.
        u32 at;
    };

    u32 run(u32 index, u32 at, bool in_look, u32 depth);
    bool advance(u32& index, u32& at, u32 depth);
    bool retreat(u32& index, u32& at, size_t floor);
    void commit(size_t floor, bool in_look);
    void take_stock();

    Outcome recall(u32 index, u32 at) const;
    void remember(u32 index, u32 at, Outcome outcome);

    const Nfa& nfa_;
    const Text& text_;
    std::vector<Frame> stack_;
    std::vector<u32> slots_;  // Where each group starts and ends, or kNoMatch.
    u64 steps_ = 0;
    u64 next_stock_;  // The count of steps at which `take_stock` is due.
    u32 attempt_ = 0;
    bool remembers_ = false;
    // Two bits for each of 32 places in a row, by fork and by the first of those places.
    std::unordered_map<u64, u64> outcomes_;
};

}  // namespace tokenloom
