#pragma once

#include "models/model.h"
#include "vocabulary/trie.h"

namespace tokenloom {

// Takes the longest piece again and again. A word in which that gets stuck is unknown as a whole.
class WordPiece final : public Model {
public:
    WordPiece() = default;
    // Pieces that go on with a word start with `prefix`.
    WordPiece(const Pieces& pieces, u32 unknown, std::string_view prefix, size_t most_chars);

    std::unique_ptr<Worker> worker(const Tier&) const override;
    bool can_produce(u32 id) const override { return id < trie_.size() && trie_[id].chars > 0; }

    void fields(auto& image) { image(trie_, unknown_, after_prefix_, prefix_chars_, most_chars_); }

private:
    class Matcher;

    Trie trie_;
    u32 unknown_ = kNoId;
    u32 after_prefix_ = 0;  // The trie's node from which the pieces within a word are matched.
    u32 prefix_chars_ = 0;
    size_t most_chars_ = 0;  // A longer word is unknown.
};

}  // namespace tokenloom
