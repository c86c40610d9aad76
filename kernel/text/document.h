#pragma once

#include "simd/tier.h"
#include "text/text.h"

namespace tokenloom {

// How a caller's text is stored. Python keeps a `str` in one of the first four.
enum class Units : u8 { kAscii, kLatin1, kUcs2, kUcs4, kUtf8 };

// A caller's text, where it lies. Positions count its units, and nothing past its end is read.
struct Document {
    const void* data;
    size_t size;
    Units units;

    TOKENLOOM_INLINE u32 unit(size_t at) const {
        switch (units) {
            case Units::kUcs2:
                return static_cast<const u16*>(data)[at];
            case Units::kUcs4:
                return static_cast<const u32*>(data)[at];
            default:
                return static_cast<const u8*>(data)[at];
        }
    }

    // Whether the units at `at` and after it are a surrogate pair. A `str` can hold one, and
    // tiktoken takes it for the one character that it stands for.
    bool starts_pair(size_t at) const {
        return at + 1 < size && unit(at) >> 10 == 0xD800 >> 10 &&
               unit(at + 1) >> 10 == 0xDC00 >> 10;
    }

    bool starts_char(size_t at) const {
        return units == Units::kUtf8 ? at == size || !utf8::is_continuation(char(unit(at)))
                                     : at == 0 || !starts_pair(at - 1);
    }

    // As Python counts them, so a surrogate pair is two.
    size_t count_chars(size_t begin, size_t end) const;

    // Appends the UTF-8 of a range, with U+FFFD for each lone surrogate. Returns how many units
    // were valid, which is all of them unless the document is UTF-8.
    size_t append_to(Buffer<char>& out, size_t begin, size_t end,
                     const Tier& tier = best_tier()) const;

    // As `number_chars`, for the `text` that `append_to` has made of a range.
    void align(size_t begin, size_t end, std::string_view text, u32 first, u32* alignments) const;
};

// The same as `utf8::first_invalid`, but quick.
size_t first_invalid_utf8(std::string_view text);

// Counts each LF, and with `lone_returns` also each CR that no LF follows.
size_t count_line_ends(std::string_view text, bool lone_returns);

// For each byte of `text`, the number of its character, counting from `first`.
void number_chars(std::string_view text, u32 first, u32* alignments);

}  // namespace tokenloom
