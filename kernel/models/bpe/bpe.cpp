#include "models/bpe/bpe.h"

#include "base/interrupt.h"
#include "models/bpe/merger.h"

namespace tokenloom {

class Bpe::Merging final : public Worker {
public:
    Merging(const Bpe& model, const Tier& tier)
        : model_(model),
          merger_(tier, model.alphabet_, model.table_,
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
        const Table<u32>& ids = model_.ids_;
        each_paced(out.tokens, [&](Token& token) {
            token.id = token.id < ids.size() ? ids[token.id] : token.id;
        });
    }

private:
    const Bpe& model_;
    BpeMerger merger_;
};

std::unique_ptr<Model::Worker> Bpe::worker(const Tier& tier) const {
    return std::make_unique<Merging>(*this, tier);
}

bool Bpe::can_produce(u32 id) const {
    return pieces_.has(id) && (formed_.empty() || formed_[id] || alphabet_.is_substitute(id) ||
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

bool Bpe::cut_text(const Tier& tier, const Text& text, Buffer<u32>& cuts) const {
    if (!boundaries_ || whole_word(text.view()) != kNoId) {
        return false;
    }
    u32* const first = cuts.reset(text.size + 1);
    u32* end = tier.scan_fragments(boundaries_->bytes(), text.data, text.size, first);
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
