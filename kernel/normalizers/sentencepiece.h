#pragma once

#include "base/byte_set.h"
#include "normalizers/char_normalizer.h"
#include "normalizers/charsmap.h"
#include "vocabulary/trie.h"

namespace tokenloom {

// sentencepiece's normalizer: a character map by longest match, and its rules for spaces. Spaces
// come out as spaces; a later stage turns them into "▁".
class SentencePieceNormalizer final : public Stage {
public:
    struct Options {
        bool dummy_before;
        bool dummy_after;
        bool squeeze;         // No space at either end, and no two in a row.
        char32_t space_mark;  // At the end, this is taken off like a space.
    };

    // `kept` strings pass through the map unchanged.
    SentencePieceNormalizer(std::string_view charsmap, const Strings& kept, Options options);

    void run(const Text& text, StageScratch& scratch, WordSink& next) const override;
    bool independent(char32_t before, char32_t after) const override;

private:
    class Writer;

    bool is_space(char32_t code) const { return code == ' ' || code == options_.space_mark; }
    bool maps_to_spaces(const Text& text) const;

    std::shared_ptr<const LongestRule> rule_;
    CharNormalizer map_;
    Trie kept_;
    LeadingBytes kept_leading_;
    BytePairs kept_neighbours_;
    Options options_;
};

}  // namespace tokenloom
