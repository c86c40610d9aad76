#pragma once

#include <optional>
#include <span>

#include "engine/trimming.h"
#include "text/document.h"

namespace tokenloom {

// Suggests where the chunks of a text should end. The text is a `str`, so that its units are
// characters, and `tokens` are the places of its tokens when it is encoded whole.
class Breaks {
public:
    Breaks(const Document& text, std::span<const Offset> tokens) : text_(text), tokens_(tokens) {}

    // The start of the token that lies `count` tokens after `from`, or before it if negative.
    size_t reach(size_t from, i64 count) const;

    // The last break of the best kind that lies after `floor`, and not after `furthest`. The kinds
    // are, from the best: paragraph, sentence, line, word. A break that leaves the chunk under half
    // full is taken only if what follows it then stays whole in a chunk of `room` tokens.
    std::optional<size_t> best_end(size_t floor, size_t furthest, i64 room) const;

private:
    // Whether a break lies just before the character at `at`. A line end stays with the text before
    // it, and a space goes with the word after it, as in most vocabularies.
    bool ends_paragraph(size_t at) const;
    bool ends_sentence(size_t at) const;
    bool ends_line(size_t at) const;
    bool ends_word(size_t at) const;
    using Kind = bool (Breaks::*)(size_t) const;

    template <Kind kind>
    std::optional<size_t> last(size_t floor, size_t furthest) const;
    // Moves `floor` to the last break of this kind, and tells whether the chunk should end there.
    template <Kind kind>
    bool settles(size_t& floor, size_t middle, size_t furthest, i64 room) const;
    // The character before `at`, or NUL.
    char32_t before(size_t at) const { return at > 0 ? text_.unit(at - 1) : 0; }

    Document text_;
    std::span<const Offset> tokens_;
};

}  // namespace tokenloom
