// For tokenizers that split text with one vocabulary, and take their ids from another.
#pragma once

#include "models/sequential.h"

namespace tokenloom {

// From the ids of a segmenter to those of a vocabulary.
class Renumbering {
public:
    Renumbering() = default;
    // `ids` has an entry for each id of the segmenter. One that `vocabulary` lacks gives `unknown`.
    // Text that the segmenter does not know, and marks as `foreign`, is looked up in `vocabulary`.
    Renumbering(Pieces vocabulary, std::span<const u32> ids, u32 unknown, u32 foreign);

    bool can_produce(u32 id) const { return vocabulary_.has(id); }

    // Returns whether `original` could undo it.
    bool apply(std::string_view word, std::span<Token> tokens) const;

    u32 original(u32 id) const { return id < originals_.size() ? originals_[id] : kNoId; }

    void fields(auto& image) { image(vocabulary_, ids_, originals_, unknown_, foreign_); }

private:
    Pieces vocabulary_;
    Table<u32> ids_;
    Table<u32> originals_;
    u32 unknown_ = kNoId;
    u32 foreign_ = kNoId;
};

std::unique_ptr<Model::Worker> renumbering_worker(std::unique_ptr<Model::Worker> segmenter,
                                                  const Renumbering& renumbering);

// Splits and cuts words as `Segmenter` does, and gives the tokens other ids.
template <class Segmenter>
class Renumbered final : public Segmenter {
public:
    Renumbered() = default;
    Renumbered(const Segmenter& segmenter, Renumbering renumbering)
        : Segmenter(segmenter), renumbering_(std::move(renumbering)) {}

    std::unique_ptr<Model::Worker> worker(const Tier& tier) const override {
        return renumbering_worker(Segmenter::worker(tier), renumbering_);
    }
    bool can_produce(u32 id) const override { return renumbering_.can_produce(id); }

    void fields(auto& image) {
        Segmenter::fields(image);
        image(renumbering_);
    }

private:
    Renumbering renumbering_;
};

}  // namespace tokenloom
