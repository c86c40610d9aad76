#pragma once

#include <array>
#include <memory>
#include <span>
#include <string_view>

#include "base/buffer.h"
#include "text/text.h"
#include "vocabulary/pieces.h"

namespace tokenloom {

// Valid UTF-8, not empty. A little past its end may be read.
struct Word {
    std::string_view text;
    bool is_fragment = false;
    u64 seed = 0;  // For dropout.
};

// An id, and the bytes of its word that it covers. kNoId marks text that cannot be spelled.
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
        // Many words come at once, so that their memory loads can overlap.
        virtual void encode(std::span<const Word> words, double dropout, Encoded& out) = 0;

        // For a sequential model. `encode` gives no tokens to a fragment whose tokens may depend on
        // what came before it. These then see every fragment, in order.

        // Begins a word.
        virtual void restart() {}
        // Takes note of the ids that `encode` gave, in the low bits of `lanes`, or rejects them.
        virtual bool accept(std::span<const u32> /*lanes*/) { return true; }
        // Appends the tokens of a fragment that was not accepted.
        virtual void encode_in_turn(std::string_view, Buffer<Token>&) {}
    };

    virtual ~Model() = default;
    virtual std::unique_ptr<Worker> worker() const = 0;

    // Whether some text gives this id, other than as the unknown token.
    virtual bool can_produce(u32 id) const = 0;

    // The rest is for a model whose words can be cut into fragments that give the same tokens.

    // Whether any word may be cut between these characters.
    virtual bool can_cut(char32_t, char32_t) const { return false; }

    // Lists cuts, from 0 to the size, and returns whether it did: `cut_text` quickly, for running
    // text, and `cut_word` wherever it can.
    virtual bool cut_text(const Text&, Buffer<u32>&) const { return false; }
    virtual bool cut_word(std::string_view, bool /*is_fragment*/, Buffer<u32>&) const {
        return false;
    }

    // Whether the same text can give other tokens as a fragment than as a word.
    virtual bool tells_fragments_apart() const { return false; }

    // Whether a fragment's tokens can depend on the fragments before it.
    virtual bool is_sequential() const { return false; }
};

// The tokens <0x00> to <0xFF>.
class FallbackBytes {
public:
    FallbackBytes(const Pieces& pieces, bool enabled);

    u32 operator[](u8 byte) const { return ids_[byte]; }

    bool covers(std::string_view text) const {
        return std::all_of(text.begin(), text.end(),
                           [&](char byte) { return ids_[u8(byte)] != kNoId; });
    }

private:
    std::array<u32, 256> ids_;
};

}  // namespace tokenloom
