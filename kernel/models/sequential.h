// For a model in which the tokens of a fragment can depend on the fragments before it. That is so
// for sentencepiece's Unigram, whose rounding errors build up along a text.
#pragma once

#include "models/model.h"

namespace tokenloom {

// `encode` gives tokens only to a fragment whose tokens hardly depend on what came before it, and
// only those are cached. The methods here then see every fragment, in order.
class SequentialWorker : public Model::Worker {
public:
    // Begins a word.
    virtual void restart() = 0;

    // Takes note of the ids that `encode` gave, which are the low bits of `lanes`. Returns false if
    // they may be wrong in this place.
    virtual bool accept(std::span<const u32> lanes) = 0;

    // Appends the tokens of a fragment that was not accepted.
    virtual void encode_in_turn(std::string_view fragment, Buffer<Token>& tokens) = 0;
};

// A model derives from this too if its workers are SequentialWorkers. Threads cannot share a word.
struct Sequential {};

inline bool is_sequential(const Model& model) {
    return dynamic_cast<const Sequential*>(&model) != nullptr;
}

}  // namespace tokenloom
