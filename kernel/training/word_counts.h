#pragma once

#include <vector>

#include "base/interrupt.h"
#include "vocabulary/strings.h"

namespace tokenloom::training {

// All that a trainer knows of a corpus: its distinct words and how often each occurs. The words are
// written as pieces are, with "Ġ" or "▁" for a space. No result depends on their order.
struct WordCounts {
    Strings words;
    std::vector<u64> counts;

    size_t size() const { return counts.size(); }
};

}  // namespace tokenloom::training
