#pragma once

#include <array>
#include <memory>
#include <span>
#include <string_view>

#include "base/buffer.h"
#include "simd/tier.h"
#include "text/text.h"
#include "vocabulary/pieces.h"

namespace tokenloom {

// What a model encodes: a pre-token, or a fragment of one that was cut where the model allows.
// The text is valid UTF-8 and not empty, and a little past its end may be read.
struct Word {
    std::string_view text;
    bool is_fragment = false;
    u64 seed = 0;  // For dropout and sampling.
};

// An id, and the bytes of its word that it covers. kNoId marks text that is out of vocabulary.
struct Token {
    u32 id;
    u32 begin;
    u32 end;
};

// The tokens of many words.
class Encoded {
public:
    void reset(size_t words) {
        tokens.clear();
        ranges_.reset(words);
        open_ = 0;
    }

    // Gives the tokens added since the last call to this word. Words may come in any order.
    void close(size_t word) {
        ranges_[word] = {open_, tokens.size() - open_};
        open_ = tokens.size();
    }

    std::span<Token> operator[](size_t word) const {
        return {tokens.data() + ranges_[word].first, ranges_[word].count};
    }

    Buffer<Token> tokens;

private:
    struct Range {
        size_t first;
        size_t count;
    };

    Buffer<Range> ranges_;
    size_t open_ = 0;
};

// Turns words into tokens. It is immutable; each thread has its own `Worker`.
class Model {
public:
    class Worker {
    public:
        virtual ~Worker() = default;
        // Many words come at once, so that their memory loads can overlap. A `dropout` above 0
        // asks for a random split. To a Unigram model it is the `alpha` of its sampling.
        virtual void encode(std::span<const Word> words, double dropout, Encoded& out) = 0;
    };

    virtual ~Model() = default;
    virtual std::unique_ptr<Worker> worker(const Tier& tier) const = 0;

    // Whether some text gives this id, other than as the unknown token.
    virtual bool can_produce(u32 id) const = 0;

    // The rest is for a model that can cut a word into fragments which, encoded apart, give the
    // word's tokens. A Chinese sentence never comes again, but its fragments do, so they are worth
    // caching.

    // Whether any word may be cut between these characters.
    virtual bool can_cut(char32_t, char32_t) const { return false; }

    // These list the cuts, from 0 to the size, and return whether they did. `cut_text` is quick and
    // finds only the cuts near spaces and punctuation. `cut_word` finds all.
    virtual bool cut_text(const Tier&, const Text&, Buffer<u32>&) const { return false; }
    virtual bool cut_word(std::string_view, bool /*is_fragment*/, Buffer<u32>&) const {
        return false;
    }

    // Whether the same text can give other tokens as a fragment than as a word.
    virtual bool tells_fragments_apart() const { return false; }
};

// The tokens <0x00> to <0xFF>.
class FallbackBytes {
public:
    FallbackBytes() = default;
    FallbackBytes(const Pieces& pieces, bool enabled);

    u32 operator[](u8 byte) const { return ids_[byte]; }

    bool covers(std::string_view text) const {
        return std::all_of(text.begin(), text.end(),
                           [&](char byte) { return ids_[u8(byte)] != kNoId; });
    }

private:
    std::array<u32, 256> ids_{};
};

}  // namespace tokenloom
