// The ways in which a vocabulary disguises the text that its pieces stand for.
#pragma once

#include "vocabulary/pieces.h"

namespace tokenloom {

// The printable character that stands for `byte` in a byte-level vocabulary.
char32_t printable(u8 byte);

// Raw bytes in the printable alphabet.
Pieces to_printable(const Pieces& raw);

// The reverse. A piece with a character outside the alphabet stays as it is, or is left out.
Pieces from_printable(const Pieces& printable_pieces, bool keep_others);

// With every `first` written as `second`, and the other way round.
Pieces with_swapped(const Pieces& pieces, char32_t first, char32_t second);

}  // namespace tokenloom
