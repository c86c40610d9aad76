#include "training/bpe.h"

#include <algorithm>
#include <unordered_set>

#include "base/utf8.h"
#include "training/pair_index.h"
#include "vocabulary/limits.h"

namespace tokenloom::training {
namespace {

// Pairs that are rarer than a floor are not indexed, which saves most of the memory. In real text,
// the last of n merges still occurs more than length / (n * kFloorDivisor) times, so that is the
// first floor. If the pairs run out, the floor is divided by kFloorStep and they are counted again.
// That costs one more pass over the words, and changes no result.
constexpr u64 kFloorDivisor = 256;
constexpr u64 kFloorStep = 16;
constexpr size_t kReportEvery = 256;

bool looks_like_byte(std::string_view piece) {
    return piece.size() == 6 && piece.starts_with("<0x") && piece.ends_with('>');
}

// The old pieces and those that merges have added.
class GrowingVocabulary {
public:
    GrowingVocabulary(const Pieces& old, const BpeOptions& options)
        : old_(old),
          options_(options),
          claimable_(options.claimable.begin(), options.claimable.end()),
          lengths_(old.size()),
          boundaries_(options.boundaries) {
        require(!boundaries_ ||
                    (boundaries_->firsts.size() == old.size() &&
                     boundaries_->lasts.size() == old.size() &&
                     boundaries_->forbidden.size() == Boundaries::kClasses * Boundaries::kClasses),
                "the boundaries do not match the pieces");
        for (const u32 id : old.ids()) {
            std::string_view bare = without_prefix(old[id]);
            if (bare.ends_with(options.affixes.suffix)) {
                bare.remove_suffix(options.affixes.suffix.size());
            }
            lengths_[id] = std::max<u64>(1, utf8::count_chars(bare));
        }
    }

    bool may_join(u32 left, u32 right) const {
        if (boundaries_ && boundaries_->forbidden[boundaries_->lasts[left] * Boundaries::kClasses +
                                                  boundaries_->firsts[right]]) {
            return false;
        }
        const u64 length = lengths_[left] + lengths_[right];
        return length == 2 || length < options_.length_limit;
    }

    // The id of the piece that the pair makes, or kNoId if it may not be made.
    u32 join(u32 left, u32 right) {
        std::string piece(text_of(left));
        piece += without_prefix(text_of(right));
        if (piece.size() > kLongestToken) {
            return kNoId;
        }
        if (const u32 id = old_.find(piece); id != kNoId) {
            return claimable_.erase(id) ? id : kNoId;
        }
        if ((options_.byte_fallback && looks_like_byte(piece)) || !seen_.insert(piece).second) {
            return kNoId;
        }
        if (options_.accepts && !options_.accepts(piece)) {
            return kNoId;
        }
        added.push_back(piece);
        lengths_.push_back(lengths_[left] + lengths_[right]);
        if (boundaries_) {
            auto& [firsts, lasts, forbidden] = *boundaries_;
            firsts.push_back(firsts[left] ? firsts[left] : firsts[right]);
            lasts.push_back(lasts[right] ? lasts[right] : lasts[left]);
        }
        return u32(lengths_.size() - 1);
    }

    Strings added;

private:
    std::string_view text_of(u32 id) const {
        return id < old_.size() ? old_[id] : added[id - old_.size()];
    }

    std::string_view without_prefix(std::string_view piece) const {
        const std::string& prefix = options_.affixes.prefix;
        return piece.substr(piece.starts_with(prefix) ? prefix.size() : 0);
    }

    const Pieces& old_;
    const BpeOptions& options_;
    std::unordered_set<u32> claimable_;
    std::unordered_set<std::string> seen_;
    std::vector<u64> lengths_;
    std::optional<Boundaries> boundaries_;
};

}  // namespace

LearnedMerges learn_merges(SymbolText text, const Pieces& pieces, const BpeOptions& options,
                           const std::function<void(size_t)>& report) {
    require(u64(pieces.size()) + options.new_pieces <= kNoId, "there are too many pieces");
    LearnedMerges learned;
    if (options.new_pieces == 0) {
        return learned;
    }
    GrowingVocabulary vocabulary(pieces, options);
    PairIndex pairs(std::move(text), pieces.size() + options.new_pieces,
                    [&](u32 left, u32 right) { return vocabulary.may_join(left, right); });
    const u64 lowest = std::max<u64>(1, options.min_frequency);
    u64 floor = std::max(lowest, pairs.total_weight() / options.new_pieces / kFloorDivisor);
    pairs.rebuild(floor);
    while (vocabulary.added.size() < options.new_pieces) {
        const std::optional<PairIndex::Pair> best = pairs.take_best();
        if (!best && floor == lowest) {
            break;
        }
        if (!best) {
            floor = std::max(lowest, floor / kFloorStep);
            pairs.rebuild(floor);
        } else if (const u32 merged = vocabulary.join(best->left, best->right); merged != kNoId) {
            pairs.merge(*best, merged);
            learned.merges.push_back({best->left, best->right, merged});
            learned.counts.push_back(best->count);
            if (learned.merges.size() % kReportEvery == 0) {
                report(vocabulary.added.size());
            }
        }
    }
    learned.pieces = std::move(vocabulary.added);
    return learned;
}

}  // namespace tokenloom::training
