#pragma once

#include <vector>

#include "base/interrupt.h"
#include "vocabulary/strings.h"

namespace tokenloom::training {

// All that a trainer knows of a corpus: its distinct words, spelled as pieces are, and how often
// each occurs. No result depends on their order.
struct WordCounts {
    Strings words;
    std::vector<u64> counts;

    size_t size() const { return counts.size(); }
};

}  // namespace tokenloom::training
