#pragma once

#include <vector>

#include "base/basics.h"

namespace tokenloom {

struct Traced {
    char32_t code;
    u32 source;  // The position of the character that this one comes from.
};

using Segment = std::vector<Traced>;

// Why a character cannot be normalized apart from its neighbours.
enum Joining : u8 { kJoinsPrevious = 1, kJoinsNext = 2 };

// A way to rewrite characters that looks no further than a segment: a character, with those that
// join it. Rules are written for clarity; `CharNormalizer` remembers their answers.
class Rule {
public:
    virtual ~Rule() = default;

    // Appends to `out`.
    virtual void apply(const Segment& in, Segment& out) const = 0;

    virtual bool is_contextual() const { return false; }
    virtual u8 joining(char32_t) const { return 0; }

    // Whether what follows deleted characters at the start of a document counts as its start.
    virtual bool moves_start() const { return false; }
};

}  // namespace tokenloom
