// The edits that turn one piece into the bytes that it stands for.
#pragma once

#include <string>

#include "base/basics.h"

namespace tokenloom {

// Where a token stands in a text. A lone token is both first and last.
struct Place {
    bool first = false;
    bool last = false;
};

struct Rewrite {
    enum class Kind {
        kReplace,            // Every `target` becomes `content`.
        kReplaceInFirst,     // The same, in the first token alone.
        kReplaceInLast,      // The same, in the last token alone.
        kReplaceBeforeLast,  // The same, in every token but the last.
        kStripFirst,         // The first token loses one `target` from its start.
        kSpace,              // A space goes before each token but the first.
        kContinue,           // The same, but a token that starts with `target` loses it instead.
        kAlphabet,           // Printable characters become bytes, if the piece has no others.
        kBytePiece,          // "<0x41>" becomes the byte 0x41.
    };

    Kind kind;
    std::string target{};
    std::string content{};

    void apply(std::string& piece, Place place) const;
};

}  // namespace tokenloom
