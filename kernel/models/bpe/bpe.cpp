#include "models/bpe/bpe.h"

#include <numeric>

#include "base/interrupt.h"
#include "models/bpe/merger.h"
#include "simd/tier.h"

namespace tokenloom {

class Bpe::Merging final : public Worker {
public:
    explicit Merging(const Bpe& model)
        : model_(model),
          merger_(model.alphabet_, model.table_,
                  model.initial_ranks_ ? &*model.initial_ranks_ : nullptr) {}

    void encode(std::span<const Word> words, double dropout, Encoded& out) override {
        for (u32 index = 0; index < words.size(); ++index) {
            const Word& word = words[index];
            const u32 id = word.is_fragment || dropout > 0 ? kNoId : model_.whole_word(word.text);
            if (id == kNoId) {
                merger_.add(word, index, dropout, out);
            } else {
                out.tokens.push_back({id, 0, u32(word.text.size())});
                out.close(index);
            }
        }
        merger_.finish(out);
        for (size_t index = 0; model_.alphabet_.may_drop() && index < words.size(); ++index) {
            const std::span<Token> tokens = out[index];
            for (size_t at = 0; at + 1 < tokens.size(); ++at) {
                checkpoint_at(at);
                tokens[at].end = model_.alphabet_.end_before_dropped(words[index].text, tokens[at]);
            }
        }
        const Buffer<u32>& ids = model_.ids_;
        each_paced(out.tokens, [&](Token& token) {
            token.id = token.id < ids.size() ? ids[token.id] : token.id;
        });
    }

private:
    const Bpe& model_;
    BpeMerger merger_;
};

Bpe::Bpe(std::shared_ptr<const Pieces> pieces, std::span<const Merge> merges,
         std::span<const u32> ranks, const BpeOptions& options)
    : pieces_(std::move(pieces)), alphabet_(pieces_, options) {
    require(options.bytewise || std::all_of(pieces_->ids().begin(), pieces_->ids().end(),
                                            [&](u32 id) { return utf8::is_valid((*pieces_)[id]); }),
            "a token is not valid UTF-8");
    require(merges.size() < kNoId, "there are more than two million merges");
    require(ranks.empty() || ranks.size() == merges.size(), "each merge needs a rank");
    bool is_plain = options.prefix.empty() && options.suffix.empty() && !options.keep_all_merges;
    std::vector<u64> entries;
    entries.reserve(merges.size());
    table_.outcomes.reserve(merges.size());
    for (u32 number = 0; number < merges.size(); ++number) {
        const auto [left, right, merged] = merges[number];
        const u32 rank = ranks.empty() ? number : ranks[number];
        require(rank < kNoId, "a merge's rank is out of range");
        table_.outcomes.push_back({rank, merged});
        if (pieces_->has(left) && pieces_->has(right) && pieces_->has(merged)) {
            entries.push_back(PairMap::entry(left, right, number));
            is_plain &= !alphabet_.is_substitute(left) && !alphabet_.is_substitute(right);
        }
    }
    table_.pairs = PairMap(entries);
    if (is_plain) {
        keep_canonical_merges(merges, options);
    } else if (options.whole_words) {
        whole_words_ = pieces_;
    }
}

std::vector<u32> Bpe::find_canonical_merges() const {
    constexpr size_t kAtOnce = 2048;
    const std::span<const u32> ids = pieces_->ids();
    std::vector<u32> canonical(pieces_->size(), kNoId);
    u32 last_merges[kAtOnce];
    BpeMerger merger(alphabet_, table_, nullptr);
    merger.last_merges = last_merges;
    Encoded encoded;
    for (size_t first = 0; first < ids.size(); first += kAtOnce) {
        checkpoint();
        const std::span<const u32> some = ids.subspan(first, std::min(kAtOnce, ids.size() - first));
        encoded.reset(some.size());
        for (u32 index = 0; index < some.size(); ++index) {
            merger.add({(*pieces_)[some[index]]}, index, 0, encoded);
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

// Where no two of the `kept` merges have one rank, sorts them by it, and gives their tokens new
// symbols in that order, after all ids. Returns the symbol of each id.
std::vector<u32> Bpe::number_by_rank(std::span<const Merge> merges, std::vector<u32>& kept,
                                     u32 id_end) {
    const auto rank_of = [&](u32 number) { return table_.outcomes[number].rank; };
    if (!std::ranges::is_sorted(kept, {}, rank_of)) {
        std::ranges::sort(kept, {}, rank_of);
    }
    std::vector<u32> symbols(id_end);
    std::iota(symbols.begin(), symbols.end(), 0);
    if (id_end + kept.size() < kNoId &&
        std::ranges::adjacent_find(kept, {}, rank_of) == kept.end()) {
        ids_.append(symbols.data(), id_end);
        for (const u32 number : kept) {
            symbols[merges[number].merged] = u32(ids_.size());
            ids_.push_back(merges[number].merged);
        }
        table_.outcomes = std::vector<MergeTable::Outcome>();
    }
    return symbols;
}

void Bpe::keep_canonical_merges(std::span<const Merge> merges, const BpeOptions& options) {
    const std::vector<u32> canonical = find_canonical_merges();
    std::vector<u32> kept;
    for (u32 number = 0; number < merges.size(); ++number) {
        const u32 id = merges[number].merged;
        if (id < canonical.size() && canonical[id] == number) {
            kept.push_back(number);
        }
    }
    const u32 id_end =
        std::max(pieces_->size(), options.unknown == kNoId ? 0 : options.unknown + 1);
    const std::vector<u32> symbols = number_by_rank(merges, kept, id_end);
    const bool by_rank = table_.outcomes.empty();

    std::vector<u64> entries;
    entries.reserve(kept.size());
    for (const u32 number : kept) {
        const auto [left, right, merged] = merges[number];
        entries.push_back(
            PairMap::entry(symbols[left], symbols[right], by_rank ? symbols[merged] : number));
    }
    table_.pairs = PairMap(entries);

    boundaries_.emplace();
    if (by_rank && alphabet_.is_complete()) {
        initial_ranks_.emplace(alphabet_, table_.pairs);
    }
    for (const u32 number : kept) {
        const auto [left, right, merged] = merges[number];
        boundaries_->add((*pieces_)[left], (*pieces_)[right]);
        if (initial_ranks_ && alphabet_.is_bytewise()) {
            initial_ranks_->add({symbols[left], symbols[right], symbols[merged]}, (*pieces_)[left],
                                (*pieces_)[right]);
        }
    }

    formed_.resize(canonical.size());
    std::transform(canonical.begin(), canonical.end(), formed_.begin(),
                   [](u32 merge) { return merge != kNoId; });
    const auto copy_unformed = [&](u32 id, std::string& out) {
        const bool wanted = options.whole_words && !formed_[id];
        out += wanted ? (*pieces_)[id] : "";
        return wanted;
    };
    if (Pieces unformed = pieces_->rewritten(copy_unformed); unformed.distinct() > 0) {
        whole_words_ = std::make_shared<Pieces>(std::move(unformed));
    }
}

std::unique_ptr<Model::Worker> Bpe::worker() const {
    return std::make_unique<Merging>(*this);
}

bool Bpe::can_produce(u32 id) const {
    return pieces_->has(id) && (formed_.empty() || formed_[id] || alphabet_.is_substitute(id) ||
                                (whole_words_ && whole_words_->has(id)));
}

bool Bpe::can_cut(char32_t before, char32_t after) const {
    return boundaries_ && !whole_words_ && alphabet_.is_separable_before(after) &&
           !boundaries_->has(before, utf8::last_byte(before), after, utf8::first_byte(after));
}

u32* Bpe::keep_separable(const char* text, u32* cuts, u32* end) const {
    const auto is_bound = [&](u32 at) {
        return !alphabet_.is_separable_before(utf8::read(text + at).code);
    };
    return alphabet_.is_complete() ? end : std::remove_if(cuts, end, is_bound);
}

bool Bpe::cut_text(const Text& text, Buffer<u32>& cuts) const {
    if (!boundaries_ || whole_word(text.view()) != kNoId) {
        return false;
    }
    u32* const first = cuts.reset(text.size + 1);
    u32* end = tier().scan_fragments(boundaries_->bytes(), text.data, text.size, first);
    end = keep_separable(text.data, first + 1, end);
    *end++ = text.size;
    cuts.end_at(end);
    return true;
}

bool Bpe::cut_word(std::string_view word, bool is_fragment, Buffer<u32>& cuts) const {
    if (!boundaries_ || (!is_fragment && whole_word(word) != kNoId)) {
        return false;
    }
    const MergeBoundaryFilter& joins = *boundaries_;
    u32* end = cuts.reset(word.size() + 1);
    *end++ = 0;
    utf8::Char before = utf8::read(word.data());
    Pacer pacer;
    for (u32 at = before.size; at < word.size(); at += before.size) {
        pacer.step();
        const utf8::Char after = utf8::read(&word[at]);
        *end = at;
        end += !joins.has(before.code, u8(word[at - 1]), after.code, u8(word[at]));
        before = after;
    }
    end = keep_separable(word.data(), cuts.data() + 1, end);
    *end++ = u32(word.size());
    cuts.end_at(end);
    return true;
}

}  // namespace tokenloom
