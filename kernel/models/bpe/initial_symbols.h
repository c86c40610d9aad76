#pragma once

#include <string>
#include <vector>

#include "models/model.h"

namespace tokenloom {

struct BpeOptions {
    bool bytewise = false;  // Whether words start as bytes and not as characters.
    bool byte_fallback = false;
    bool drop_unknown = true;
    u32 unknown = kNoId;
    bool fuse_unknown = false;
    std::string prefix;        // On every unit of a word but the first.
    std::string suffix;        // On the last.
    bool whole_words = false;  // Whether a word that is a piece is that piece, merges or no merges.
    // Keeps the merges that only dropout lets fire.
    bool keep_all_merges = false;
    bool final_drops = false;  // As in sentencepiece's dropout. See `Dropout::is_final`.

    void fields(auto& image) {
        image(bytewise, byte_fallback, drop_unknown, unknown, fuse_unknown, prefix, suffix,
              whole_words, keep_all_merges, final_drops);
    }
};

// The symbols with which a word starts, before any merge. Each is the id of a unit, which is a byte
// or a character. A unit that the vocabulary lacks falls back to bytes, is unknown, or is dropped.
class InitialSymbols {
public:
    InitialSymbols() = default;
    InitialSymbols(Pieces pieces, BpeOptions options);

    // The most symbols that a word of `size` bytes can start with.
    size_t most_symbols(size_t size) const {
        return size * (1 + options_.prefix.size()) + options_.suffix.size();
    }

    // Writes each symbol and the position where it begins, then the word's size as a last position.
    // Returns the number of symbols.
    TOKENLOOM_INLINE u32 split(std::string_view word, u32* symbols, u32* begins) const {
        if (!is_bytewise_) {
            return split_chars(word, symbols, begins);
        }
        const u32 size = u32(word.size());
        for (u32 at = 0; at < size; ++at) {
            checkpoint_at(at);
            symbols[at] = small_[u8(word[at])];
            begins[at] = at;
        }
        begins[size] = size;
        return size;
    }

    // Whether a word's symbols are those of its halves, when the second starts with `code`.
    bool is_separable_before(char32_t code) const {
        return is_complete_ ||
               (!options_.bytewise && !options_.drop_unknown && id_of(code) != kNoId);
    }

    // Whether each byte is a symbol of its own.
    bool is_bytewise() const { return is_bytewise_; }

    // Whether no text needs the unknown token.
    bool is_complete() const { return is_complete_; }

    // Whether a word may lose units that the vocabulary lacks.
    bool may_drop() const { return options_.drop_unknown && !is_complete_; }
    bool has_final_drops() const { return options_.final_drops; }

    // Where a token really ends, which is before any dropped units that follow it.
    u32 end_before_dropped(std::string_view word, const Token& token) const;

    // Whether this id can stand for other text than its own, as a fallback byte or the unknown
    // token.
    bool is_substitute(u32 id) const { return id < substitutes_.size() && substitutes_[id]; }

    void fields(auto& image) {
        image(pieces_, options_, fallback_, small_, substitutes_, has_affixes_, is_complete_,
              is_bytewise_);
    }

private:
    static constexpr char32_t kSmall = 0x10000;

    u32 id_of(char32_t code) const;
    size_t read_unit(std::string_view word, size_t at, std::string& unit) const;
    u32 split_chars(std::string_view word, u32* symbols, u32* begins) const;
    u32 split_anything(std::string_view word, u32* symbols, u32* begins) const;

    Pieces pieces_;
    BpeOptions options_;
    FallbackBytes fallback_;
    Table<u32> small_;  // The ids of bytes, or of the characters below kSmall.
    Table<u8> substitutes_;
    bool has_affixes_ = false;
    bool is_complete_ = true;
    bool is_bytewise_ = false;
};

}  // namespace tokenloom
