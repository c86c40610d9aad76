#pragma once

#include <vector>

#include "base/code_table.h"

namespace tokenloom {

// A compiled pattern; regex/dfa.py makes the tables. A transition is the next state, above a
// bit that says that a match ends before the character just read. State 0 is dead. The last class
// stands for the edge of the text.
class Dfa {
public:
    Dfa(CodeTable classes, std::vector<u16> transitions, std::vector<u16> starts);

    // Whether a search starts afresh between these two characters, whatever surrounds them.
    bool restarts_between(char32_t before, char32_t after) const;

private:
    friend class Search;

    u32 step(u32 state, u32 char_class) const { return transitions_[state * width_ + char_class]; }
    u32 edge() const { return width_ - 1; }

    CodeTable classes_;
    std::vector<u16> transitions_;
    std::vector<u16> starts_;  // By the class of the character before.
    u32 width_;
    bool looks_behind_ = false;
};

}  // namespace tokenloom
