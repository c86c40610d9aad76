#include "training/pair_index.h"

#include <algorithm>

namespace tokenloom::training {
namespace {

constexpr u32 kBoundary = SymbolText::kBoundary;

// A loop prefetches the memory that it will need this many rounds later.
constexpr size_t kLookahead = 16;

}  // namespace

PairIndex::PairIndex(SymbolText text, u32 id_limit, Filter allowed)
    : text_(std::move(text)), allowed_(std::move(allowed)) {
    left_.tallies.resize(id_limit);
    right_.tallies.resize(id_limit);
}

u64 PairIndex::total_weight() const {
    u64 total = 0;
    u32 start = 0;
    for (const SymbolText::Run& run : text_.runs) {
        total += (run.end - start) * run.weight;
        start = run.end;
    }
    return total;
}

TOKENLOOM_INLINE u32 PairIndex::after(u32 place) const {
    const u32 cell = text_.cells[place + 1];
    return place + choose(cell >= kCovered, cell - kCovered, 1u);
}

TOKENLOOM_INLINE u32 PairIndex::before(u32 place) const {
    const u32 cell = text_.cells[place - 1];
    return place - choose(cell >= kCovered, cell - kCovered, 1u);
}

template <class Visit>
void PairIndex::for_each_pair(Visit visit) {
    u32 previous = 0;
    u32 left = kBoundary;
    u32 place = 1;
    for (const SymbolText::Run& run : text_.runs) {
        for (; place < run.end; ++place) {
            const u32 right = text_.cells[place];
            checkpoint_at(place);
            if (right >= kCovered) {
                continue;
            }
            if (left != kBoundary && right != kBoundary) {
                visit(pair_key(left, right), previous, run.weight);
            }
            previous = place;
            left = right;
        }
    }
}

void PairIndex::rebuild(u64 floor) {
    floor_ = floor;
    entries_ = {};
    queue_ = {};
    FlatMap<Side::Tally> tallies;
    for_each_pair([&](u64 key, u32, u64 weight) {
        Side::Tally& tally = tallies[key];
        tally.count += weight;
        ++tally.size;
    });
    std::vector<u64> keys;
    tallies.for_each([&](u64 key, const Side::Tally& tally) {
        if (admits(key, tally.count)) {
            keys.push_back(key);
        }
    });
    // The keys come in hash order. Inserted like that into a smaller table, they would all collide.
    std::ranges::sort(keys);
    for (const u64 key : keys) {
        Side::Tally& tally = tallies[key];
        tally.next_place = admit(key, tally.count, tally.size);
        pacer_.step();
    }
    for_each_pair([&](u64 key, u32 place, u64) {
        if (u32*& next = tallies[key].next_place) {
            *next++ = place;
        }
    });
}

bool PairIndex::admits(u64 key, u64 count) const {
    return count >= floor_ && allowed_(u32(key >> 32), u32(key));
}

// Returns the array for the pair's places, which the caller fills.
u32* PairIndex::admit(u64 key, u64 count, u32 size) {
    queue_.push({count, key});
    Entry& entry = entries_[key];
    entry = {count, std::unique_ptr<u32[]>(new u32[size]), size};
    return entry.places.get();
}

void PairIndex::lower(u64 key, u64 count) {
    Entry* entry = entries_.find(key);
    if (entry && entry->places) {
        entry->count -= count;
        if (entry->count < floor_) {
            *entry = {};
        }
    }
}

std::optional<PairIndex::Pair> PairIndex::take_best() {
    while (!queue_.empty()) {
        const Candidate top = queue_.top();
        queue_.pop();
        const u64 count = entries_[top.key].count;
        if (count == top.count) {
            return Pair{u32(top.key >> 32), u32(top.key), count};
        }
        if (count >= floor_) {
            queue_.push({count, top.key});
        }
        pacer_.step();
    }
    return std::nullopt;
}

TOKENLOOM_INLINE void PairIndex::Side::add(u32 symbol, u32 place, u64 weight) {
    if (symbol == kBoundary) {
        return;
    }
    Tally& tally = tallies[symbol];
    if (tally.size++ == 0) {
        symbols.push_back(symbol);
    }
    tally.count += weight;
    sightings.push_back({symbol, place});
}

void PairIndex::Side::retract_last(u64 weight) {
    Tally& tally = tallies[sightings.end()[-1].symbol];
    sightings.truncate(sightings.size() - 1);
    tally.count -= weight;
    if (--tally.size == 0) {
        symbols.pop_back();
    }
}

void PairIndex::rewrite(const Pair& pair, u32 merged) {
    const Entry entry = std::exchange(entries_[pair_key(pair.left, pair.right)], {});
    u32* cells = text_.cells.data();
    auto run = text_.runs.begin();
    for (size_t index = 0; index < std::min<size_t>(kLookahead, entry.size); ++index) {
        prefetch(cells + entry.places[index]);
    }
    for (size_t index = 0; index < entry.size; ++index) {
        prefetch(cells + entry.places[std::min<size_t>(index + kLookahead, entry.size - 1)]);
        pacer_.step();
        const u32 first = entry.places[index];
        if (cells[first] != pair.left || cells[after(first)] != pair.right) {
            continue;
        }
        if (first >= run->end) {
            run = std::ranges::upper_bound(run, text_.runs.end(), first, {}, &SymbolText::Run::end);
        }
        const u32 previous = before(first);
        const u32 second = after(first);
        const u32 next = after(second);
        cells[first] = merged;
        cells[first + 1] = cells[second] = cells[next - 1] = kCovered + (next - first);
        if (cells[previous] == merged) {
            // The pair occurs twice in a row. The first occurrence recorded this one's left half as
            // its right neighbour, and that half has just been merged away.
            right_.retract_last(run->weight);
        }
        left_.add(cells[previous], previous, run->weight);
        right_.add(cells[next], first, run->weight);
    }
}

// Moves each neighbour's count from the pair that it was in to the pair that it is in now.
template <class Lost, class Gained>
void PairIndex::settle(Side& side, Lost lost, Gained gained) {
    const std::vector<u32>& symbols = side.symbols;
    for (size_t index = 0; index < symbols.size(); ++index) {
        entries_.expect(lost(symbols[std::min(index + kLookahead, symbols.size() - 1)]));
        const u32 symbol = symbols[index];
        Side::Tally& tally = side.tallies[symbol];
        lower(lost(symbol), tally.count);
        if (admits(gained(symbol), tally.count)) {
            tally.next_place = admit(gained(symbol), tally.count, tally.size);
        }
    }
    for (const auto [symbol, place] : side.sightings) {
        pacer_.step();
        if (u32*& next = side.tallies[symbol].next_place) {
            *next++ = place;
        }
    }
    for (const u32 symbol : symbols) {
        side.tallies[symbol] = {};
    }
    side.symbols.clear();
    side.sightings.clear();
}

void PairIndex::merge(const Pair& pair, u32 merged) {
    rewrite(pair, merged);
    settle(
        left_,
        [&](u32 symbol) { return pair_key(symbol == merged ? pair.right : symbol, pair.left); },
        [&](u32 symbol) { return pair_key(symbol, merged); });
    settle(
        right_, [&](u32 symbol) { return pair_key(pair.right, symbol); },
        [&](u32 symbol) { return pair_key(merged, symbol); });
}

}  // namespace tokenloom::training
