#include "models/trie.h"

#include <numeric>

#include "base/interrupt.h"
#include "base/utf8.h"

namespace tokenloom {
namespace {

// The edges while they are being added. A slot is 0 or an entry for a `PairMap`.
class GrowingEdges {
public:
    explicit GrowingEdges(size_t expected) : slots_(expected * 4 + 16) {}

    // The child of `node` by `code`, which becomes `fresh` if there is none.
    u32 child(u32 node, char32_t code, u32 fresh) {
        u64& slot = slot_of(PairMap::key(node, code));
        if (slot) {
            return slot & kNoId;
        }
        entries.push_back(slot = PairMap::entry(node, code, fresh));
        if (entries.size() * 3 > slots_.size() * 2) {
            slots_.assign(slots_.size() * 2, 0);
            for (const u64 entry : entries) {
                slot_of(entry >> kIdBits) = entry;
            }
        }
        return fresh;
    }

    std::vector<u64> entries;

private:
    u64& slot_of(u64 key) {
        size_t at = reduce(mix(key, 0) * kOddB, u32(slots_.size()));
        while (slots_[at] && slots_[at] >> kIdBits != key) {
            at = at + 1 == slots_.size() ? 0 : at + 1;
        }
        return slots_[at];
    }

    std::vector<u64> slots_;
};

// Short pieces first, so that a piece's node is made before any walk passes through it. Of equal
// pieces the last listed comes first, and so gets the node.
std::vector<u32> ids_by_size(const Pieces& pieces) {
    std::vector<u32> ids(pieces.ids().rbegin(), pieces.ids().rend());
    std::vector<size_t> bounds;
    for (const u32 id : ids) {
        bounds.resize(std::max(bounds.size(), pieces[id].size() + 2));
        ++bounds[pieces[id].size() + 1];
    }
    std::partial_sum(bounds.begin(), bounds.end(), bounds.begin());
    std::vector<u32> sorted(ids.size());
    for (const u32 id : ids) {
        sorted[bounds[pieces[id].size()]++] = id;
    }
    return sorted;
}

}  // namespace

Trie::Trie(const Pieces& pieces) : root_(pieces.size()), entries_(pieces.size(), {0, kNoId}) {
    GrowingEdges edges(pieces.size());
    u32 spare = root_ + 1;
    for (const u32 id : ids_by_size(pieces)) {
        const std::string_view piece = pieces[id];
        require(utf8::is_valid(piece), "a token is not valid UTF-8");
        Entry& entry = entries_[id];
        u32 node = root_;
        for (size_t at = 0; at < piece.size(); ++entry.chars) {
            require(spare < kNoId, "the vocabulary has more than two million different prefixes");
            entry.shorter = node < root_ ? node : entry.shorter;
            const utf8::Char next = utf8::read(&piece[at]);
            at += next.size;
            node = edges.child(node, next.code, at == piece.size() ? id : spare);
            spare += node == spare;
        }
    }
    edges_ = PairMap(edges.entries);
}

u32 Trie::walk(std::string_view text) const {
    u32 node = root_;
    for (size_t at = 0; at < text.size() && node != kNoId; at += utf8::read(&text[at]).size) {
        node = edges_.find(node, utf8::read(&text[at]).code);
    }
    return node;
}

Trie::Found Trie::longest_prefix(std::string_view text) const {
    Found found{kNoId, 0};
    u32 node = root_;
    for (u32 at = 0; at < text.size() && node != kNoId && !utf8::is_continuation(text[at]);) {
        const utf8::Char next = utf8::read(&text[at]);
        at += next.size;
        node = edges_.find(node, next.code);
        found = node < root_ ? Found{node, at} : found;
    }
    return found;
}

void Trie::longest_from(std::span<u32> nodes, const u32* chars) const {
    struct Walk {
        const u64* place;
        u32 node;
        u32 start;
    };
    constexpr size_t kAtOnce = 512;
    Walk walks[kAtOnce];
    const u32 root = root_;
    for (size_t first = 0; first < nodes.size(); first += kAtOnce) {
        size_t count = std::min(kAtOnce, nodes.size() - first);
        checkpoint_at(first + kAtOnce - 1);
        for (u32 index = 0; index < count; ++index) {
            walks[index] = {nullptr, std::exchange(nodes[first + index], kNoId),
                            u32(first + index)};
        }
        for (const u32* next = chars; count > 0; ++next) {
            for (Walk& walk : std::span(walks, count)) {
                walk.place = edges_.place_of(PairMap::key(walk.node, next[walk.start]));
                prefetch(walk.place);
            }
            size_t kept = 0;
            for (const Walk walk : std::span(walks, count)) {
                const u32 child =
                    PairMap::value_at(walk.place, PairMap::key(walk.node, next[walk.start]));
                nodes[walk.start] = choose(child < root, child, nodes[walk.start]);
                walks[kept].node = child;
                walks[kept].start = walk.start;
                kept += child != kNoId;
            }
            count = kept;
        }
    }
}

}  // namespace tokenloom
