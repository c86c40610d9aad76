#pragma once

#include <algorithm>

#include "base/utf8.h"
#include "vocabulary/pieces.h"

namespace tokenloom {

// The pieces of a vocabulary, character by character, as a double array: a node is a place in one
// array, and its edge for a character lies that character's label further on. A step is one load,
// and the nodes of a script, or of a piece's tail, lie together.
class Trie {
public:
    // The labels of a character that no piece has, and of the end of a word. No edge has either.
    static constexpr u32 kStranger = 0, kEnd = 1;

    Trie() = default;
    explicit Trie(const Pieces& pieces);

    // More than the id of any piece.
    u32 size() const { return u32(entries_.size()); }

    // Frequent characters have low labels, which packs the array tightly.
    TOKENLOOM_INLINE u32 label_of(char32_t code) const {
        return labels_[std::min<size_t>(code, labels_.size() - 1)];
    }

    u32 root() const { return root_; }

    // The node that `text` leads to from the root. If there is none, one without edges.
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

    // For each of `starts`, finds the longest piece that the labels from there on lead to from
    // `node`, or kNoId, and puts it at the same index in `longest`. `labels` must end with two of
    // kEnd. All walks advance together, so that their cache misses overlap.
    void find_longest(u32 node, std::span<const u32> starts, const u32* labels, u32* longest) const;

    void fields(auto& image) { image(labels_, edges_, entries_, root_); }

private:
    class Builder;

    // The node without edges, at which every leaf arrives.
    static constexpr u32 kLeaf = 0;

    struct Edge {
        static constexpr u32 kMostNodes = 1 << (64 - 2 * kIdBits);

        u64 bits = ~u64(0) >> (64 - 2 * kIdBits);

        static Edge of(u64 label, u64 id, u64 node) {
            return {label | id << kIdBits | node << 2 * kIdBits};
        }
        u32 label() const { return bits & kNoId; }
        u32 id() const { return bits >> kIdBits & kNoId; }  // Of the piece that ends here.
        u32 node() const { return u32(bits >> 2 * kIdBits); }
    };

    TOKENLOOM_INLINE Edge step(u32 node, char32_t code) const {
        const Edge edge = edges_[node + label_of(code)];
        return edge.label() == label_of(code) ? edge : Edge{};
    }

    Table<u32> labels_;  // By character. The last is for all that come later.
    Table<Edge> edges_;
    Table<Entry> entries_;  // By id.
    u32 root_ = kLeaf;
};

}  // namespace tokenloom
