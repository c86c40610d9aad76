#include "vocabulary/trie.h"

#include "base/interrupt.h"

namespace tokenloom {

u32 Trie::walk(std::string_view text) const {
    u32 node = root_;
    for (size_t at = 0; at < text.size(); at += utf8::read(&text[at]).size) {
        node = step(node, utf8::read(&text[at]).code).node();
    }
    return node;
}

Trie::Found Trie::longest_prefix(std::string_view text) const {
    Found found{kNoId, 0};
    u32 node = root_;
    for (u32 at = 0; at < text.size() && node != kLeaf && !utf8::is_continuation(text[at]);) {
        const utf8::Char next = utf8::read(&text[at]);
        at += next.size;
        const Edge edge = step(node, next.code);
        found = edge.id() != kNoId ? Found{edge.id(), at} : found;
        node = edge.node();
    }
    return found;
}

void Trie::find_longest(u32 node, std::span<const u32> starts, const u32* labels,
                        u32* longest) const {
    struct Walk {
        u32 place;
        u32 start;
    };
    constexpr size_t kAtOnce = 512;
    Walk walks[kAtOnce];
    const Edge* const edges = edges_.data();
    for (size_t first = 0; first < starts.size(); first += kAtOnce) {
        size_t count = std::min(kAtOnce, starts.size() - first);
        checkpoint_at(first + kAtOnce - 1);
        for (size_t index = 0; index < count; ++index) {
            const u32 start = starts[first + index];
            walks[index] = {node + labels[start], start};
            longest[start] = kNoId;
        }
        for (const u32* next = labels; count > 0; ++next) {
            size_t kept = 0;
            for (size_t index = 0; index < count; ++index) {
                const u32 start = walks[index].start;
                const Edge found = edges[walks[index].place];
                const Edge edge{choose(found.label() == next[start], found.bits, Edge{}.bits)};
                longest[start] = choose(edge.id() != kNoId, edge.id(), longest[start]);
                const u32 place = edge.node() + next[start + 1];
                prefetch(edges + place);
                walks[kept] = {place, start};
                kept += edge.node() != kLeaf;
            }
            count = kept;
        }
    }
}

}  // namespace tokenloom
