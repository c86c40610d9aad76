#pragma once

#include <optional>
#include <unordered_set>
#include <vector>

#include "base/byte_set.h"
#include "base/code_table.h"
#include "text/text.h"

namespace tokenloom {

// A compiled pattern; compiler/dfa.py makes the tables. A transition is the next state, above a
// bit that says that a match ends before the character just read. State 0 is dead. The last class
// stands for the edge of the text.
class Dfa {
public:
    Dfa(CodeTable classes, std::vector<u16> transitions, std::vector<u16> starts,
        LeadingBytes leading);

    // Whether a search starts afresh between these two characters, whatever surrounds them.
    bool restarts_between(char32_t before, char32_t after) const;

private:
    friend class Search;

    u32 step(u32 state, u32 char_class) const { return transitions_[state * width_ + char_class]; }
    u32 edge() const { return width_ - 1; }

    CodeTable classes_;
    std::vector<u16> transitions_;
    std::vector<u16> starts_;  // By the class of the character before.
    LeadingBytes leading_;
    u32 width_;
    bool looks_behind_ = false;
    bool matches_empty_ = false;
};

struct Match {
    u32 begin;
    u32 end;
};

// The matches of a pattern in one text, from left to right, in linear time.
class Search {
public:
    Search(const Dfa& dfa, const Text& text) : dfa_(dfa), text_(text) {}

    // The next match. An empty one that touches the match before it does not count.
    std::optional<Match> next();

    void skip_to(u32 at) { at_ = at; }

private:
    static constexpr u32 kNoMatch = ~0u;

    u32 match_end(u32 at);
    bool seen_before(u32 at, u32 state);

    const Dfa& dfa_;
    const Text& text_;
    u32 at_ = 0;
    u32 last_end_ = kNoMatch;
    size_t attempts_ = 0;
    // Places and states from which reading on found no match.
    std::optional<std::unordered_set<u64>> dead_ends_;
};

}  // namespace tokenloom
