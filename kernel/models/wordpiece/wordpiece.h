#pragma once

#include "models/model.h"
#include "vocabulary/trie.h"

namespace tokenloom {

// Takes the longest piece again and again. A word in which that gets stuck is unknown as a whole.
class WordPiece final : public Model {
public:
    // Pieces that go on with a word start with `prefix`.
    WordPiece(const Pieces& pieces, u32 unknown, std::string_view prefix, size_t most_chars);

    std::unique_ptr<Worker> worker() const override;
    bool can_produce(u32 id) const override { return id < trie_.size() && trie_[id].chars > 0; }

private:
    class Matcher;

    Trie trie_;
    u32 unknown_;
    u32 after_prefix_;
    u32 prefix_chars_;
    size_t most_chars_;
};

}  // namespace tokenloom
