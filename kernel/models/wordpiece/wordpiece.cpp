#include "models/wordpiece/wordpiece.h"

#include "models/labelled_words.h"

namespace tokenloom {

class WordPiece::Matcher final : public Worker {
public:
    explicit Matcher(const WordPiece& model) : model_(model) {}

    void encode(std::span<const Word> words, double, Encoded& out) override {
        fitting_.clear();
        for (const Word& word : words) {
            const bool fits = word.text.size() <= model_.most_chars_ ||
                              utf8::count_chars(word.text) <= model_.most_chars_;
            fitting_.push_back(fits ? word : Word{});
        }
        labelled_.reset({fitting_.data(), fitting_.size()}, model_.trie_);
        find_pieces(words.size());
        for (size_t index = 0; index < words.size(); ++index) {
            if (!follow(labelled_.first(index), labelled_.first(index + 1) - 1, out.tokens)) {
                out.tokens.push_back({model_.unknown_, 0, u32(words[index].text.size())});
            }
            out.close(index);
        }
    }

private:
    // Each round finds one more piece of every word that has characters left.
    void find_pieces(size_t count) {
        const u32* const labels = labelled_.labels.data();
        u32* const longest = longest_.reset(labelled_.labels.size());
        u32* const starts = starts_.reset(count);
        for (size_t index = 0; index < count; ++index) {
            starts[index] = labelled_.first(index);
        }
        const Trie& trie = model_.trie_;
        for (u32 node = trie.root(), skipped = 0; count > 0;
             node = model_.after_prefix_, skipped = model_.prefix_chars_) {
            trie.find_longest(node, {starts, count}, labels, longest);
            size_t kept = 0;
            for (const u32 start : std::span(starts, count)) {
                if (longest[start] != kNoId) {
                    starts[kept] = start + trie[longest[start]].chars - skipped;
                    kept += labels[starts[kept]] != Trie::kEnd;
                }
            }
            count = kept;
        }
    }

    bool follow(u32 begin, u32 end, Buffer<Token>& tokens) const {
        Token* token = tokens.room(end - begin);
        for (u32 at = begin, skipped = 0; at < end; skipped = model_.prefix_chars_) {
            const u32 id = longest_[at];
            if (id == kNoId) {
                return false;
            }
            const u32 next = at + model_.trie_[id].chars - skipped;
            *token++ = {id, labelled_.positions[at], labelled_.positions[next]};
            at = next;
        }
        tokens.end_at(token);
        return begin < end;
    }

    const WordPiece& model_;
    Buffer<Word> fitting_;  // The words, with the overlong ones emptied.
    LabelledWords labelled_;
    Buffer<u32> starts_;
    Buffer<u32> longest_;
};

WordPiece::WordPiece(const Pieces& pieces, u32 unknown, std::string_view prefix, size_t most_chars)
    : trie_(pieces),
      unknown_(unknown),
      prefix_chars_(u32(utf8::count_chars(prefix))),
      most_chars_(most_chars) {
    require(utf8::is_valid(prefix), "the subword prefix must be UTF-8");
    after_prefix_ = trie_.walk(prefix);
}

std::unique_ptr<Model::Worker> WordPiece::worker(const Tier&) const {
    return std::make_unique<Matcher>(*this);
}

}  // namespace tokenloom
