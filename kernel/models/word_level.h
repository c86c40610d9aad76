#pragma once

#include "models/model.h"

namespace tokenloom {

// Each word is one token, or unknown.
class WordLevel final : public Model {
public:
    WordLevel() = default;
    WordLevel(Pieces pieces, u32 unknown) : pieces_(std::move(pieces)), unknown_(unknown) {}

    std::unique_ptr<Worker> worker(const Tier&) const override {
        return std::make_unique<Finder>(*this);
    }
    bool can_produce(u32 id) const override { return pieces_.has(id); }

    void fields(auto& image) { image(pieces_, unknown_); }

private:
    struct Finder final : Worker {
        explicit Finder(const WordLevel& owner) : model(owner) {}

        void encode(std::span<const Word> words, double, Encoded& out) override {
            for (size_t index = 0; index < words.size(); ++index) {
                const std::string_view text = words[index].text;
                const u32 id = model.pieces_.find(text);
                out.tokens.push_back({id == kNoId ? model.unknown_ : id, 0, u32(text.size())});
                out.close(index);
            }
        }

        const WordLevel& model;
    };

    Pieces pieces_;
    u32 unknown_ = kNoId;
};

}  // namespace tokenloom
