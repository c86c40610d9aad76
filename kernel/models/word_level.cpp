#include "models/word_level.h"

#include "base/interrupt.h"
#include "base/utf8.h"

namespace tokenloom {

class WordLevel::Finder final : public Worker {
public:
    explicit Finder(const WordLevel& model) : model_(model) {}

    void encode(std::span<const Word> words, double, Encoded& out) override {
        for (size_t index = 0; index < words.size(); ++index) {
            const std::string_view text = words[index].text;
            bool after_unknown = false;
            for (u32 begin = 0, end; begin < text.size(); begin = end) {
                end = end_of_word(text, begin);
                after_unknown = add(text, begin, end, after_unknown, out.tokens);
            }
            out.close(index);
        }
    }

private:
    u32 end_of_word(std::string_view text, u32 at) {
        if (model_.mark_ == kNoMark) {
            return u32(text.size());
        }
        do {
            pacer_.step();
            at += utf8::read(text.data() + at).size;
        } while (at < text.size() && utf8::read(text.data() + at).code != model_.mark_);
        return at;
    }

    // Returns whether the word is now a part of an unknown token.
    bool add(std::string_view text, u32 begin, u32 end, bool after_unknown, Buffer<Token>& tokens) {
        const std::string_view word = text.substr(begin, end - begin);
        const u32 id = model_.pieces_.find(word);
        if (id != kNoId && id != model_.unknown_) {
            tokens.push_back({id, begin, end});
            return false;
        }
        if (model_.fallback_.covers(word)) {
            for (const char byte : word) {
                tokens.push_back({model_.fallback_[u8(byte)], begin, end});
            }
            return false;
        }
        if (after_unknown) {
            tokens[tokens.size() - 1].end = end;
        } else {
            tokens.push_back({model_.unknown_, begin, end});
        }
        return true;
    }

    const WordLevel& model_;
    Pacer pacer_;
};

std::unique_ptr<Model::Worker> WordLevel::worker(const Tier&) const {
    return std::make_unique<Finder>(*this);
}

}  // namespace tokenloom
