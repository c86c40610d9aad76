#pragma once

#include "models/model.h"
#include "vocabulary/trie.h"

namespace tokenloom {

// The characters of many words in one array, as a trie's labels, with its kEnd after each word.
class LabelledWords {
public:
    void reset(std::span<const Word> words, const Trie& trie);

    // A word's characters are from `first(word)` up to `first(word + 1) - 1`.
    u32 first(size_t word) const { return firsts_[word]; }

    Buffer<u32> labels;
    Buffer<u32> positions;  // Of each character, in bytes from the start of its word.

private:
    Buffer<u32> firsts_;
};

}  // namespace tokenloom
