#pragma once

#include <algorithm>
#include <span>

#include "base/basics.h"

namespace tokenloom {

// Which control tokens one call recognises in its text. Control tokens are the special tokens and
// the call's `markup`. Any other added token is always recognised.
struct TokenFilter {
    bool all = true;
    // Unless `all`, the control tokens to recognise. Sorted.
    std::span<const u32> listed = {};
    // Added tokens that are not special, but that this call treats as if they were. Sorted.
    std::span<const u32> markup = {};
    // Unless this is empty, it has a byte for each character of the document, which is nonzero if
    // that character may be part of a control token. So a chat template can write one, and a
    // message cannot. The text must then carry its alignments.
    std::span<const char> trusted = {};

    bool is_control(u32 id, bool special) const {
        return special || std::binary_search(markup.begin(), markup.end(), id);
    }
    bool allows(u32 id, bool special) const {
        return all || !is_control(id, special) ||
               std::binary_search(listed.begin(), listed.end(), id);
    }
    bool needs_trust(u32 id, bool special) const {
        return !trusted.empty() && is_control(id, special);
    }
    bool trusts(u32 character) const { return character < trusted.size() && trusted[character]; }
};

}  // namespace tokenloom
