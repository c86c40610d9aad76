#pragma once

#include <vector>

#include "base/pair_map.h"
#include "vocabulary/pieces.h"

namespace tokenloom {

// The pieces of a vocabulary, character by character. The node at which a piece ends has the
// piece's id as its number; the root and the other nodes come after those.
class Trie {
public:
    explicit Trie(const Pieces& pieces);

    u32 root() const { return root_; }

    // The node that `text` leads to from the root, or kNoId.
    u32 walk(std::string_view text) const;

    struct Found {
        u32 id;
        u32 size;
    };

    // The id is kNoId if no piece starts `text`.
    Found longest_prefix(std::string_view text) const;

    struct Entry {
        u32 chars;
        u32 shorter;  // The longest piece that this one starts with, or kNoId.
    };

    const Entry& operator[](u32 id) const { return entries_[id]; }

    // Replaces the node in each of `nodes` by the longest piece that the characters from the same
    // index on lead to from there, or by kNoId. `chars` must end with kNoId. All walks advance
    // together, so that their cache misses overlap.
    void longest_from(std::span<u32> nodes, const u32* chars) const;

private:
    u32 root_;
    std::vector<Entry> entries_;
    PairMap edges_;
};

}  // namespace tokenloom
