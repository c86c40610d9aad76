// Decoding for tokenizers in which the bytes of a token do not depend on its neighbours.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "decoders/rewrite.h"
#include "vocabulary/pieces.h"

namespace tokenloom {

// The bytes of each id. A token is decoded when it is first met, so that a table costs little to
// make. Decoding thus writes to the table, and only one thread at a time may use it.
class TokenTable {
public:
    // `pieces` must outlive the table. `literal` holds the added tokens. They take precedence over
    // `pieces`, and no rewrite edits them, though one may put a space before them.
    TokenTable(const Pieces& pieces, Pieces literal, std::span<const u32> special_ids,
               std::vector<Rewrite> rewrites);

    bool has(u32 id) const { return literal_.has(id) || pieces_.has(id); }
    bool is_literal(u32 id) const { return literal_.has(id); }
    bool is_special(u32 id) const { return id < size_ && special_[id]; }

    // Whether the first token, or the last, can differ from the same token in the middle.
    Place distinct_places() const { return distinct_places_; }

    // `id` must have a token.
    std::string decode_token(u32 id, Place place) const;

    // Appends tokens from the middle of a text. Returns false at an id with no token.
    bool append(std::span<const u32> ids, bool skip_special, Buffer<char>& out);

private:
    // A token's bytes, flags and size in 16 bytes, so that decoding is one fixed-size copy a token.
    // It is all zeros until it is filled. For a token of over 15 bytes, `bytes` holds an index
    // into `long_tokens_`.
    struct Slot {
        static constexpr u8 kShort = 0x40;
        static constexpr u8 kLong = 0x20;
        static constexpr u8 kSpecial = 0x10;
        static constexpr u8 kSize = 0x0F;

        char bytes[15];
        u8 tag;
    };

    void fill(u32 id);
    void fill_all(std::span<const u32> ids);
    void append_slowly(u32 id, Buffer<char>& out);

    const Pieces& pieces_;
    Pieces literal_;
    std::vector<Rewrite> rewrites_;
    u32 size_;
    std::vector<bool> special_;
    Place distinct_places_;
    bool spaced_ = false;
    Slab<Slot> slots_;  // One more than there are ids; the last is never filled.
    Strings long_tokens_;
};

}  // namespace tokenloom
