#include "models/word_piece.h"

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
        spelled_.reset({fitting_.data(), fitting_.size()});
        u32* const longest = longest_.reset(spelled_.chars.size());
        std::fill(longest_.begin(), longest_.end(), model_.after_prefix_);
        for (size_t index = 0; index < words.size(); ++index) {
            longest[spelled_.first(index)] = model_.trie_.root();
        }
        model_.trie_.longest_from({longest, longest_.size()}, spelled_.chars.data());
        for (size_t index = 0; index < words.size(); ++index) {
            if (!follow(spelled_.first(index), spelled_.first(index + 1) - 1, out.tokens)) {
                out.tokens.push_back({model_.unknown_, 0, u32(words[index].text.size())});
            }
            out.close(index);
        }
    }

private:
    bool follow(u32 begin, u32 end, Buffer<Token>& tokens) const {
        Token* token = tokens.room(end - begin);
        for (u32 at = begin, skipped = 0; at < end; skipped = model_.prefix_chars_) {
            const u32 id = longest_[at];
            if (id == kNoId) {
                return false;
            }
            const u32 next = at + model_.trie_[id].chars - skipped;
            *token++ = {id, spelled_.positions[at], spelled_.positions[next]};
            at = next;
        }
        tokens.end_at(token);
        return begin < end;
    }

    const WordPiece& model_;
    Buffer<Word> fitting_;  // The words, with the overlong ones emptied.
    Spelled spelled_;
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

std::unique_ptr<Model::Worker> WordPiece::worker() const {
    return std::make_unique<Matcher>(*this);
}

}  // namespace tokenloom
