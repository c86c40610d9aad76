// BPE on one word of any length, in O(n log n).

// The leftmost lowest of many ranks. Each node holds the best of its 16 children: a rank, above
// the node's own place among its siblings, above the place of the best child.
class RankTree {
public:
    RankTree(Buffer<u32>& memory, u32 size) {
        size_t offsets[kDeepest];
        size_t total = 0;
        for (size_t width = size; depth_ == 0 || width > 1; width = widths_[depth_++] / kFan) {
            offsets[depth_] = total;
            widths_[depth_] = (width + kFan - 1) / kFan * kFan;
            total += widths_[depth_];
        }
        offsets[depth_] = total;
        memory.clear();
        memory.append(total + 1, kNoId << 8);
        for (u32 level = 0; level <= depth_; ++level) {
            levels_[level] = memory.data() + offsets[level];
        }
    }

    // After this, `build` or `update` must follow.
    TOKENLOOM_INLINE void put(u32 at, u32 rank) { levels_[0][at] = rank << 8 | at % kFan << 4; }

    TOKENLOOM_INLINE u32 rank_at(u32 at) const { return levels_[0][at] >> 8; }

    void build() {
        for (u32 level = 0; level < depth_; ++level) {
            for (u32 node = 0; node < widths_[level] / kFan; ++node) {
                refresh(level, node);
            }
        }
    }

    TOKENLOOM_INLINE void update(u32 at) {
        for (u32 level = 0; level < depth_ && refresh(level, at /= kFan); ++level) {
        }
    }

    TOKENLOOM_INLINE bool empty() const { return *levels_[depth_] >> 8 == kNoId; }

    TOKENLOOM_INLINE u32 best() const {
        u32 at = 0;
        for (u32 level = depth_; level > 0; --level) {
            at = at * kFan + levels_[level][at] % kFan;
        }
        return at;
    }

    static constexpr u32 kFan = 16;

private:
    static constexpr u32 kDeepest = 9;

    // Returns whether the node's rank changed, since nothing else concerns the nodes above it.
    TOKENLOOM_INLINE bool refresh(u32 level, u32 node) {
        const u32 least = minimum<kFan>(levels_[level] + size_t(node) * kFan);
        u32& parent = levels_[level + 1][node];
        const bool changed = (parent ^ least) >> 8;
        parent = (least & ~0xFFu) | node % kFan << 4 | (least >> 4 & 15);
        return changed;
    }

    u32* levels_[kDeepest];
    size_t widths_[kDeepest];
    u32 depth_ = 0;
};

TOKENLOOM_INLINE bool drops(Dropout& dropout) {
    dropout.seed += kOddA;
    const u64 random = mix(mix(dropout.seed, dropout.seed >> 31), kOddB) * kOddB;
    return double(random >> 11) * 0x1p-53 < dropout.probability;
}

void merge_long(const MergeTable& table, LongWord& word, Dropout dropout) {
    const u32 size = u32(word.symbols.size());
    u32* const symbols = word.symbols.data();
    u32* const next = word.next.reset(size);
    u32* const previous = word.previous.reset(size + 1);
    word.last_merge = kNoId;
    if (size == 0) {
        return;
    }
    RankTree tree(word.tree, size);
    for (u32 at = 0; at < size; ++at) {
        checkpoint_at(at);
        next[at] = at + 1;
        previous[at + 1] = at;
        if (at > 0) {
            tree.put(at - 1, table.rank_of(table.pairs.find(symbols[at - 1], symbols[at])));
        }
    }
    tree.build();

    std::vector<std::pair<u32, u32>> dropped;  // They get another chance after the next merge.
    for (size_t step = 0; !tree.empty(); ++step) {
        checkpoint_at(step);
        const u32 at = tree.best();
        if (dropout.probability > 0 && drops(dropout)) {
            if (!dropout.is_final) {
                dropped.emplace_back(at, tree.rank_at(at));
            }
            tree.put(at, kNoId);
            tree.update(at);
            continue;
        }
        for (; !dropped.empty(); dropped.pop_back()) {
            tree.put(dropped.back().first, dropped.back().second);
            tree.update(dropped.back().first);
        }

        const u32 gone = next[at];
        const u32 right = next[gone];
        if (table.outcomes.empty()) {
            symbols[at] = tree.rank_at(at);
        } else {
            word.last_merge = table.pairs.find(symbols[at], symbols[gone]);
            symbols[at] = table.outcomes[word.last_merge].symbol;
        }
        next[at] = right;
        previous[right] = at;
        const u32 left = at > 0 ? previous[at] : at;
        const u32 following = right < size ? symbols[right] : kNoId;
        tree.put(left, table.rank_of(table.pairs.find(symbols[left], symbols[at])));
        tree.put(at, table.rank_of(table.pairs.find(symbols[at], following)));
        tree.put(gone, kNoId);
        for (const u32 neighbour : {left, gone}) {
            if (neighbour / RankTree::kFan != at / RankTree::kFan) {
                tree.update(neighbour);
            }
        }
        tree.update(at);
    }
}
