#pragma once

#include <optional>
#include <vector>

#include "base/byte_set.h"
#include "base/code_table.h"
#include "pre_tokenizers/token_filter.h"
#include "text/stage.h"
#include "vocabulary/trie.h"

namespace tokenloom {

// Where the white space that starts at `at` ends.
u32 past_spaces(const Text& text, u32 at);

// Takes added tokens out of a text, leftmost and longest first. A match that may not be used is
// passed over whole, and so hides any token that overlaps it. Only untrusted text hides no token
// that lies in trusted text.
class AddedTokens final : public Stage {
public:
    enum Flag : u8 { kSpecial = 1, kSingleWord = 2, kLeftStrip = 4, kRightStrip = 8 };

    // `word` tells which characters may not touch a kSingleWord token.
    AddedTokens(const Strings& contents, std::vector<u32> ids, std::vector<u8> flags,
                std::optional<CodeTable> word);

    void run(const Text& text, StageScratch& scratch, WordSink& next) const override;
    bool independent(char32_t before, char32_t after) const override;

private:
    bool stands_alone(const Text& text, u32 begin, u32 end) const;
    // The token that starts at `at`. Where there is none, the size is how far to move on.
    Trie::Found match(const Text& text, u32 at, const TokenFilter& filter) const;

    Trie trie_;
    std::vector<u32> ids_;
    std::vector<u8> flags_;
    std::optional<CodeTable> word_;
    u8 any_flags_ = 0;
    LeadingBytes leading_;
    ByteSet last_bytes_;
    BytePairs neighbours_;
};

}  // namespace tokenloom
