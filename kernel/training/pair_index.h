#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <queue>
#include <vector>

#include "base/buffer.h"
#include "training/flat_map.h"
#include "training/symbols.h"

namespace tokenloom::training {

// Keeps the counts and places of the adjacent pairs in a text while they are merged. A merge takes
// time in proportion to the places that it changes, however long the words are.
//
// All occurrences of a pair come into being at once, when the later of its two symbols is made.
// From then on its count can only fall. So a pair's places are one array that is never updated,
// and a pair that is rarer than a floor can be forgotten for good.
class PairIndex {
public:
    struct Pair {
        u32 left;
        u32 right;
        u64 count;
    };

    using Filter = std::function<bool(u32 left, u32 right)>;

    // Every id is below `id_limit`. Only pairs that are `allowed` are offered.
    PairIndex(SymbolText text, u32 id_limit, Filter allowed);

    // The number of symbols in the corpus before any merge.
    u64 total_weight() const;

    // Counts the pairs afresh, and keeps those that occur at least `floor` times.
    void rebuild(u64 floor);

    // The most frequent pair. A tie goes to the lowest ids. The pair is not offered again before a
    // rebuild.
    std::optional<Pair> take_best();

    // Replaces the pair just taken, left to right, by an id that is not yet in the text.
    void merge(const Pair& pair, u32 merged);

private:
    // A merged symbol covers several cells, and has its id in the first. The others have this flag.
    // The second and the last also hold the number of cells, so that both neighbours are one step
    // away. A symbol of four cells is: id, kCovered + 4, any value with the flag, kCovered + 4.
    static constexpr u32 kCovered = 1u << 31;

    struct Entry {
        u64 count = 0;
        std::unique_ptr<u32[]> places;  // Ascending. Some no longer hold the pair.
        u32 size = 0;
    };

    // `count` is what the pair had when it was queued.
    struct Candidate {
        u64 count;
        u64 key;

        bool operator<(const Candidate& other) const {
            return count != other.count ? count < other.count : key > other.key;
        }
    };

    // The symbols that are next to the places that one merge changes, on the left or on the right.
    struct Side {
        struct Tally {
            u64 count = 0;
            u32 size = 0;
            u32* next_place = nullptr;
        };
        struct Sighting {
            u32 symbol;
            u32 place;
        };

        std::vector<Tally> tallies;  // By id.
        std::vector<u32> symbols;
        Buffer<Sighting> sightings;

        void add(u32 symbol, u32 place, u64 weight);
        void retract_last(u64 weight);
    };

    u32 after(u32 place) const;
    u32 before(u32 place) const;

    template <class Visit>
    void for_each_pair(Visit visit);

    void rewrite(const Pair& pair, u32 merged);

    template <class Lost, class Gained>
    void settle(Side& side, Lost lost, Gained gained);

    void lower(u64 key, u64 count);
    bool admits(u64 key, u64 count) const;
    u32* admit(u64 key, u64 count, u32 size);

    SymbolText text_;
    Filter allowed_;
    u64 floor_ = 1;
    FlatMap<Entry> entries_;
    std::priority_queue<Candidate> queue_;
    Side left_;
    Side right_;
    Pacer pacer_;
};

}  // namespace tokenloom::training
