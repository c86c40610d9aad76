#pragma once

#include <optional>
#include <unordered_set>
#include <variant>

#include "base/byte_set.h"
#include "regex/backtracker.h"
#include "regex/dfa.h"
#include "simd/tier.h"

namespace tokenloom {

// A compiled pattern.
struct Regex {
    std::variant<Dfa, Nfa> automaton;
    LeadingBytes leading;

    // Whether a search starts afresh between these two characters, whatever surrounds them.
    bool restarts_between(char32_t before, char32_t after) const {
        const auto restarts = [&](const auto& one) { return one.restarts_between(before, after); };
        return std::visit(restarts, automaton);
    }
};

struct Match {
    u32 begin;
    u32 end;
};

// The matches of a pattern in one text, from left to right. With a DFA it takes linear time.
class Search {
public:
    Search(const Regex& regex, const Text& text, const Tier& tier)
        : leading_(regex.leading),
          dfa_(std::get_if<Dfa>(&regex.automaton)),
          text_(text),
          tier_(tier) {
        if (!dfa_) {
            backtracker_.emplace(*std::get_if<Nfa>(&regex.automaton), text);
        }
    }

    // The next match. An empty one that touches the match before it does not count.
    std::optional<Match> next();

    void skip_to(u32 at) { at_ = at; }

private:
    u32 match_end(u32 at);
    bool seen_before(u32 at, u32 state);

    const LeadingBytes& leading_;
    const Dfa* dfa_;
    const Text& text_;
    const Tier& tier_;
    u32 at_ = 0;
    u32 last_end_ = kNoMatch;
    size_t attempts_ = 0;
    // Places and states of the DFA from which reading on found no match.
    std::optional<std::unordered_set<u64>> dead_ends_;
    std::optional<Backtracker> backtracker_;
};

}  // namespace tokenloom
