#include "models/bpe.h"

#include <numeric>

#include "base/interrupt.h"
#include "models/bpe_merger.h"
#include "simd/tier.h"

namespace tokenloom {

class Bpe::Merging final : public Worker {
public:
    explicit Merging(const Bpe& model) : model_(model), merger_(model.alphabet_, model.table_) {}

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
                tokens[at].end = model_.alphabet_.end_before_dropped(words[index].text, tokens[at]);
            }
        }
        const Buffer<u32>& ids = model_.ids_;
        for (Token& token : out.tokens) {
            token.id = token.id < ids.size() ? ids[token.id] : token.id;
        }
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
        const u32 id_end =
            std::max(pieces_->size(), options.unknown == kNoId ? 0 : options.unknown + 1);
        if (ranks.empty() && id_end + merges.size() < kNoId) {
            std::generate_n(ids_.reset(id_end), id_end, [id = 0u]() mutable { return id++; });
        }
        keep_formers(merges, options.whole_words);
    } else if (options.whole_words) {
        whole_words_ = pieces_;
    }
}

std::vector<u32> Bpe::find_formers() const {
    constexpr size_t kAtOnce = 2048;
    const std::span<const u32> ids = pieces_->ids();
    std::vector<u32> formers(pieces_->size(), kNoId);
    u32 last_merges[kAtOnce];
    BpeMerger merger(alphabet_, table_);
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
                formers[id] = last_merges[index] == kNoId ? kUnit : last_merges[index];
            }
        }
    }
    return formers;
}

// Where `ids_` has been begun, merged tokens get new symbols at its end, in the order of their
// ranks.
void Bpe::keep_formers(std::span<const Merge> merges, bool whole_words) {
    const bool renumber = !ids_.empty();
    const std::vector<u32> formers = find_formers();
    std::vector<u32> symbols(formers.size());
    std::iota(symbols.begin(), symbols.end(), 0);
    std::vector<u32> kept;
    for (u32 number = 0; number < merges.size(); ++number) {
        const u32 id = merges[number].merged;
        if (id < formers.size() && formers[id] == number) {
            kept.push_back(number);
            if (renumber) {
                symbols[id] = u32(ids_.size());
                ids_.push_back(id);
            }
        }
    }

    joins_.emplace();
    std::vector<u64> entries;
    entries.reserve(kept.size());
    for (const u32 number : kept) {
        const auto [left, right, merged] = merges[number];
        entries.push_back(
            PairMap::entry(symbols[left], symbols[right], renumber ? symbols[merged] : number));
        joins_->add((*pieces_)[left], (*pieces_)[right]);
    }
    table_.pairs = PairMap(entries);
    if (renumber) {
        table_.outcomes = {};
    }

    formed_.resize(formers.size());
    std::transform(formers.begin(), formers.end(), formed_.begin(),
                   [](u32 former) { return former != kNoId; });
    const auto copy_unformed = [&](u32 id, std::string& out) {
        const bool wanted = whole_words && !formed_[id];
        out += wanted ? (*pieces_)[id] : "";
        return wanted;
    };
    if (Pieces unformed = pieces_->respelled(copy_unformed); unformed.distinct() > 0) {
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
    return joins_ && !whole_words_ && alphabet_.is_separable_before(after) &&
           !joins_->has(before, utf8::last_byte(before), after, utf8::first_byte(after));
}

bool Bpe::cut_text(const Text& text, Buffer<u32>& cuts) const {
    if (!joins_ || whole_word(text.view()) != kNoId) {
        return false;
    }
    u32* const first = cuts.reset(text.size + 1);
    u32* end = tier().scan_fragments(joins_->bytes(), text.data, text.size, first);
    if (!alphabet_.is_complete()) {
        end = std::remove_if(first + 1, end, [&](u32 at) {
            return !alphabet_.is_separable_before(text.char_at(at).code);
        });
    }
    *end++ = text.size;
    cuts.end_at(end);
    return true;
}

bool Bpe::cut_word(std::string_view word, bool is_fragment, Buffer<u32>& cuts) const {
    if (!joins_ || (!is_fragment && whole_word(word) != kNoId)) {
        return false;
    }
    const Joins& joins = *joins_;
    u32* end = cuts.reset(word.size() + 1);
    *end++ = 0;
    utf8::Char before = utf8::read(word.data());
    for (u32 at = before.size; at < word.size(); at += before.size) {
        const utf8::Char after = utf8::read(&word[at]);
        *end = at;
        end += !joins.has(before.code, u8(word[at - 1]), after.code, u8(word[at])) &
               alphabet_.is_separable_before(after.code);
        before = after;
    }
    *end++ = u32(word.size());
    cuts.end_at(end);
    return true;
}

}  // namespace tokenloom
