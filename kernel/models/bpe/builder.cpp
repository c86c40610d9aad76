// From a vocabulary and its merges to the tables of a Bpe.
#include <numeric>

#include "base/interrupt.h"
#include "models/bpe/bpe.h"
#include "models/bpe/merger.h"

namespace tokenloom {

class Bpe::Builder {
public:
    Builder(Bpe& model, std::span<const Merge> merges, const BpeOptions& options)
        : model_(model), pieces_(model.pieces_), merges_(merges), options_(options) {}

    void build(std::span<const u32> ranks) {
        if (add_all_merges(ranks)) {
            keep_canonical_merges();
        } else if (options_.whole_words) {
            model_.whole_words_ = pieces_;
        }
    }

    std::vector<u32> canonical_merges(std::span<const u32> ranks) {
        add_all_merges(ranks);
        return find_canonical_merges();
    }

private:
    // In place of a canonical merge, for a token that is one initial symbol.
    static constexpr u32 kUnit = kNoId + 1;

    // Returns whether every token is made from its own text alone, so that only canonical merges
    // matter. That fails with affixes, with dropout, and where a merge takes the unknown token.
    bool add_all_merges(std::span<const u32> ranks) {
        bool is_plain =
            options_.prefix.empty() && options_.suffix.empty() && !options_.keep_all_merges;
        std::vector<u64> entries;
        std::vector<MergeTable::Outcome> outcomes;
        entries.reserve(merges_.size());
        outcomes.reserve(merges_.size());
        for (u32 number = 0; number < merges_.size(); ++number) {
            const auto [left, right, merged] = merges_[number];
            const u32 rank = ranks.empty() ? number : ranks[number];
            require(rank < kNoId, "a merge's rank is out of range");
            outcomes.push_back({rank, merged});
            if (pieces_.has(left) && pieces_.has(right) && pieces_.has(merged)) {
                entries.push_back(PairMap::entry(left, right, number));
                is_plain &=
                    !model_.alphabet_.is_substitute(left) && !model_.alphabet_.is_substitute(right);
            }
        }
        model_.table_ = {PairMap(entries), Table<MergeTable::Outcome>::of(std::move(outcomes))};
        return is_plain;
    }

    // For each id, the number of its canonical merge, or kUnit, or kNoId if merging never gives it.
    std::vector<u32> find_canonical_merges() const {
        constexpr size_t kAtOnce = 2048;
        const std::span<const u32> ids = pieces_.ids();
        std::vector<u32> canonical(pieces_.size(), kNoId);
        u32 last_merges[kAtOnce];
        BpeMerger merger(best_tier(), model_.alphabet_, model_.table_, nullptr);
        merger.last_merges = last_merges;
        Encoded encoded;
        for (size_t first = 0; first < ids.size(); first += kAtOnce) {
            checkpoint();
            const std::span some = ids.subspan(first, std::min(kAtOnce, ids.size() - first));
            encoded.reset(some.size());
            for (u32 index = 0; index < some.size(); ++index) {
                merger.add({pieces_[some[index]]}, index, 0, encoded);
            }
            merger.finish(encoded);
            for (u32 index = 0; index < some.size(); ++index) {
                const std::span<const Token> tokens = encoded[index];
                const u32 id = some[index];
                if (tokens.size() == 1 && tokens[0].id == id) {
                    canonical[id] = last_merges[index] == kNoId ? kUnit : last_merges[index];
                }
            }
        }
        return canonical;
    }

    // Sorts the `kept` merges by rank, and returns the symbol of each id. If no two merges share a
    // rank, their tokens get new symbols in that order, after all ids. One number is then both a
    // merge's rank and its result, which spares the merge loops a load.
    std::vector<u32> number_by_rank(std::vector<u32>& kept) {
        const auto rank_of = [&](u32 number) { return model_.table_.outcomes[number].rank; };
        if (!std::ranges::is_sorted(kept, {}, rank_of)) {
            std::ranges::sort(kept, {}, rank_of);
        }
        std::vector<u32> symbols(
            std::max(pieces_.size(), options_.unknown == kNoId ? 0 : options_.unknown + 1));
        std::iota(symbols.begin(), symbols.end(), 0);
        if (symbols.size() + kept.size() < kNoId &&
            std::ranges::adjacent_find(kept, {}, rank_of) == kept.end()) {
            std::vector<u32> ids = symbols;
            for (const u32 number : kept) {
                symbols[merges_[number].merged] = u32(ids.size());
                ids.push_back(merges_[number].merged);
            }
            model_.ids_ = Table<u32>::of(std::move(ids));
            model_.table_.outcomes = {};
        }
        return symbols;
    }

    void keep_canonical_merges() {
        const std::vector<u32> canonical = find_canonical_merges();
        std::vector<u32> kept;
        for (u32 number = 0; number < merges_.size(); ++number) {
            const u32 id = merges_[number].merged;
            if (id < canonical.size() && canonical[id] == number) {
                kept.push_back(number);
            }
        }
        const std::vector<u32> symbols = number_by_rank(kept);
        const bool by_rank = model_.table_.outcomes.empty();

        std::vector<u64> entries;
        entries.reserve(kept.size());
        model_.boundaries_.emplace();
        for (const u32 number : kept) {
            const auto [left, right, merged] = merges_[number];
            entries.push_back(
                PairMap::entry(symbols[left], symbols[right], by_rank ? symbols[merged] : number));
            model_.boundaries_->add(pieces_[left], pieces_[right]);
        }
        model_.table_.pairs = PairMap(entries);
        if (by_rank && model_.alphabet_.is_complete()) {
            add_initial_ranks(kept, symbols);
        }
        note_formed(canonical);
    }

    void add_initial_ranks(std::span<const u32> kept, std::span<const u32> symbols) {
        InitialPairRanks::Builder ranks(model_.alphabet_, model_.table_.pairs);
        for (const u32 number : model_.alphabet_.is_bytewise() ? kept : kept.first(0)) {
            const auto [left, right, merged] = merges_[number];
            ranks.add({symbols[left], symbols[right], symbols[merged]}, pieces_[left],
                      pieces_[right]);
        }
        model_.initial_ranks_ = ranks.finish();
    }

    void note_formed(std::span<const u32> canonical) {
        std::vector<u8> formed(canonical.size());
        std::ranges::transform(canonical, formed.begin(), [](u32 merge) { return merge != kNoId; });
        const auto copy_unformed = [&](u32 id, std::string& out) {
            const bool wanted = options_.whole_words && !formed[id];
            out += wanted ? pieces_[id] : "";
            return wanted;
        };
        if (Pieces unformed = pieces_.rewritten(copy_unformed); unformed.distinct() > 0) {
            model_.whole_words_ = std::move(unformed);
        }
        model_.formed_ = Table<u8>::of(std::move(formed));
    }

    Bpe& model_;
    const Pieces& pieces_;
    std::span<const Merge> merges_;
    const BpeOptions& options_;
};

Bpe::Bpe(Pieces pieces, std::span<const Merge> merges, std::span<const u32> ranks,
         const BpeOptions& options)
    : pieces_(std::move(pieces)), alphabet_(pieces_, options) {
    const auto is_text = [&](u32 id) { return utf8::is_valid(pieces_[id]); };
    require(options.bytewise || std::ranges::all_of(pieces_.ids(), is_text),
            "a token is not valid UTF-8");
    require(merges.size() < kNoId, "there are more than two million merges");
    require(ranks.empty() || ranks.size() == merges.size(), "each merge needs a rank");
    Builder(*this, merges, options).build(ranks);
}

std::vector<u32> Bpe::canonical_merges(const Pieces& pieces, std::span<const Merge> merges,
                                       std::span<const u32> ranks) {
    require(ranks.empty() || ranks.size() == merges.size(), "each merge needs one rank");
    require(merges.size() < kNoId, "there are more than two million merges");
    // A character that is no piece becomes an id that is none either, so nothing merges across it.
    BpeOptions options;
    options.drop_unknown = false;
    options.unknown = std::min<u32>(u32(pieces.size()), kNoId - 1);
    options.keep_all_merges = true;
    Bpe model(pieces, {}, {}, options);
    return Builder(model, merges, options).canonical_merges(ranks);
}

}  // namespace tokenloom
