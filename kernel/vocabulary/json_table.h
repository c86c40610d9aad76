#pragma once

#include <vector>

#include "vocabulary/strings.h"

namespace tokenloom {

// The contents of one large, regular JSON value, without an object for each of them. A JSON
// library reads the rest of a file; making Python strings of a vocabulary would triple a load.
struct JsonTable {
    Strings strings;
    std::vector<double> numbers;
};

// Reads an object or array whose items all look like `item`, in which `s` stands for a string and
// `n` for a number: "s:n", "[s,n]", "[s,s]" or "s". Unless `exact`, a number is its digits as an
// integer, divided by a power of ten. That can be one bit off, and it is what tokenizers does.
JsonTable read_json_table(std::string_view json, std::string_view item, bool exact);

}  // namespace tokenloom
