#pragma once

#include <optional>

#include "models/model.h"

namespace tokenloom {

// Each word is one token, or unknown.
class WordLevel final : public Model {
public:
    WordLevel() = default;
    // With a `mark` it is sentencepiece's word model, which is given whole texts. Each mark starts
    // a word, and unknown words in a row make one token.
    WordLevel(Pieces pieces, u32 unknown, std::optional<char32_t> mark, bool byte_fallback)
        : pieces_(std::move(pieces)),
          unknown_(unknown),
          mark_(mark.value_or(kNoMark)),
          fallback_(pieces_, byte_fallback) {}

    std::unique_ptr<Worker> worker(const Tier&) const override;
    bool can_produce(u32 id) const override { return pieces_.has(id); }

    void fields(auto& image) { image(pieces_, unknown_, mark_, fallback_); }

private:
    class Finder;

    static constexpr u32 kNoMark = ~0u;

    Pieces pieces_;
    u32 unknown_ = kNoId;
    u32 mark_ = kNoMark;
    FallbackBytes fallback_;
};

}  // namespace tokenloom
