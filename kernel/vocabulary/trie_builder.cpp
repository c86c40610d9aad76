#include <bit>

#include "base/interrupt.h"
#include "vocabulary/trie.h"

namespace tokenloom {
namespace {

// A set of numbers that can be asked about 64 in a row.
class Bits {
public:
    void add(size_t number) {
        words_.resize(std::max(words_.size(), number / 64 + 1));
        words_[number / 64] |= u64(1) << number % 64;
    }

    u64 from(size_t first) const {
        return word(first / 64) >> first % 64 | word(first / 64 + 1) << 1 << (63 - first % 64);
    }

private:
    u64 word(size_t index) const { return index < words_.size() ? words_[index] : 0; }

    std::vector<u64> words_;
};

// Finds each node a place of its own, from which all its edges fall on vacant places.
class Placer {
public:
    explicit Placer(u32 label_end) : reach_(label_end + 512) {}

    // `labels` ascend.
    u32 place(std::span<const u32> labels) {
        if (end_ > reach_) {
            frontier_ = std::max(frontier_, end_ - reach_);
        }
        u32 node = std::max(frontier_, labels[0] + 1) - labels[0];
        u64 fitting;
        for (; !(fitting = fitting_from(node, labels)); node += 64) {
            // Where not even one edge fits, no other node need look.
            frontier_ += labels.size() == 1 && frontier_ == node + labels[0] ? 64 : 0;
        }
        node += u32(std::countr_zero(fitting));
        nodes_.add(node);
        for (const u32 label : labels) {
            taken_.add(node + label);
        }
        end_ = std::max(end_, node + labels.back());
        return node;
    }

private:
    u64 fitting_from(u32 node, std::span<const u32> labels) const {
        u64 fitting = ~nodes_.from(node);
        for (size_t index = 0; fitting && index < labels.size(); ++index) {
            fitting &= ~taken_.from(node + labels[index]);
        }
        return fitting;
    }

    Bits nodes_;
    Bits taken_;
    u32 reach_;  // How far behind the end a search starts, at most.
    u32 frontier_ = 0;
    u32 end_ = 0;
};

}  // namespace

// Sorts the pieces one character at a time, depth first, and places each node as it comes to it.
class Trie::Builder {
public:
    explicit Builder(const Pieces& pieces)
        : entries_(pieces.size(), {0, kNoId}),
          label_end_(give_labels(pieces)),
          placer_(label_end_) {
        // Of equal pieces the last listed counts, and a stable sort keeps it last.
        for (const u32 id : pieces.ids()) {
            if (!pieces[id].empty()) {
                rests_.push_back({pieces[id], id, 0});
            }
        }
        edges_.resize(label_end_);
    }

    void build(Trie& trie) {
        trie.root_ = branch({rests_, 0, kNoId, 0});
        for (size_t step = 0; !waiting_.empty(); ++step) {
            checkpoint_at(step);
            const Group group = waiting_.back();
            waiting_.pop_back();
            const u64 node = branch(group);
            edges_[group.edge].bits |= node << 2 * kIdBits;
        }
        trie.labels_ = Table<u32>::of(std::move(label_of_));
        trie.edges_ = Table<Edge>::of(std::move(edges_));
        trie.entries_ = Table<Entry>::of(std::move(entries_));
    }

private:
    struct Rest {
        std::string_view text;
        u32 id;
        u32 label;  // Of the character that was last taken off the text.
    };

    // The pieces that go on after `chars` characters in common.
    struct Group {
        std::span<Rest> rests;
        u32 chars;
        u32 shorter;
        u32 edge;
    };

    u32 give_labels(const Pieces& pieces) {
        std::vector<u32>& counts = label_of_;
        std::vector<char32_t> codes;
        for (const u32 id : pieces.ids()) {
            const std::string_view piece = pieces[id];
            require(utf8::is_valid(piece), "a token is not valid UTF-8");
            for (size_t at = 0; at < piece.size(); at += utf8::size_from_lead(piece[at])) {
                const char32_t code = utf8::read(&piece[at]).code;
                if (code + 1 >= counts.size()) {
                    counts.resize(code + 2);
                }
                if (counts[code]++ == 0) {
                    codes.push_back(code);
                }
            }
        }
        std::ranges::sort(codes, std::greater(), [&](char32_t code) { return counts[code]; });
        u32 label = kEnd + 1;
        for (const char32_t code : codes) {
            label_of_[code] = label++;
        }
        return label;
    }

    // Takes a character off each, and sorts them by it. Those that end there come first.
    void advance(std::span<Rest> rests) {
        for (Rest& rest : rests) {
            const utf8::Char next = utf8::read(rest.text.data());
            rest.text.remove_prefix(next.size);
            rest.label = label_of_[next.code];
        }
        const auto order = [](const Rest& rest) { return 2 * rest.label + !rest.text.empty(); };
        if (!std::ranges::is_sorted(rests, {}, order)) {
            std::ranges::stable_sort(rests, {}, order);
        }
        labels_.clear();
        for (const Rest& rest : rests) {
            if (labels_.empty() || labels_.back() != rest.label) {
                labels_.push_back(rest.label);
            }
        }
    }

    // Makes the node of a group, and lists the groups that its edges lead to.
    u32 branch(const Group& group) {
        if (group.rests.empty()) {
            return kLeaf;
        }
        advance(group.rests);
        const u32 node = placer_.place(labels_);
        require(node < Edge::kMostNodes, "the vocabulary has too many different prefixes");
        edges_.resize(std::max<size_t>(edges_.size(), node + label_end_));
        auto rest = group.rests.begin();
        for (const u32 label : labels_) {
            const auto end = std::find_if(rest, group.rests.end(),
                                          [&](const Rest& next) { return next.label != label; });
            u32 id = kNoId;
            for (; rest < end && rest->text.empty(); ++rest) {
                entries_[id = rest->id] = {group.chars + 1, group.shorter};
            }
            edges_[node + label] = Edge::of(label, id, kLeaf);
            if (rest < end) {
                waiting_.push_back(
                    {{rest, end}, group.chars + 1, id == kNoId ? group.shorter : id, node + label});
            }
            rest = end;
        }
        return node;
    }

    std::vector<u32> label_of_{kStranger};
    std::vector<Edge> edges_;
    std::vector<Entry> entries_;
    u32 label_end_;
    Placer placer_;
    std::vector<Rest> rests_;
    std::vector<Group> waiting_;
    std::vector<u32> labels_;
};

Trie::Trie(const Pieces& pieces) {
    Builder(pieces).build(*this);
}

}  // namespace tokenloom
