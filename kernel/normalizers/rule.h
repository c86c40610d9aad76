#pragma once

#include <vector>

#include "base/basics.h"

namespace tokenloom {

// A character on its way through the rules, which keeps its place in the text for offsets.
struct Traced {
    char32_t code;
    u32 source;  // The position of the character that this one comes from.
};

using Segment = std::vector<Traced>;

// Why a character cannot be normalized apart from its neighbours.
enum Joining : u8 { kJoinsPrevious = 1, kJoinsNext = 2 };

// One way to rewrite characters, such as lowercasing or NFC.
//
// A rule is given a segment: a character with the neighbours that can affect it, such as a letter
// and its accents. A rule need not be fast, because `CharNormalizer` remembers its answers.
class Rule {
public:
    virtual ~Rule() = default;

    // Appends to `out`.
    virtual void apply(const Segment& in, Segment& out) const = 0;

    // Whether a character's result can depend on its neighbours. `joining` then says on which.
    virtual bool is_contextual() const { return false; }
    virtual u8 joining(char32_t) const { return 0; }

    // Whether, after this rule deletes a document's first characters, the next one counts as the
    // start. That decides whether Metaspace with the scheme "first" puts its prefix there.
    virtual bool moves_start() const { return false; }
};

}  // namespace tokenloom
