#pragma once

#include <memory>

#include "simd/tier.h"
#include "text/text.h"

namespace tokenloom {

// What takes a stage's results: the next stage, or at the end whoever wants the words.
class WordSink {
public:
    virtual ~WordSink() = default;
    // A text in one piece. It is not empty.
    virtual void text(const Text& text) = 0;
    // A text that has been split.
    virtual void spans(const Text& text, const Spans& spans) = 0;
    // An added token, and the text that it took.
    virtual void token(u32 id, bool special, const Text& taken) = 0;
};

struct TokenFilter;

// What one thread lends to one stage. Results that lie here are valid until the stage runs again.
struct StageScratch {
    explicit StageScratch(const Tier& chosen) : tier(chosen) {}

    const Tier& tier;
    const TokenFilter* filter = nullptr;  // The current call's. Null recognises every added token.
    TextBuilder builder;
    Buffer<char> translated;
    Buffer<u32> positions;
    Buffer<u32> starts;
    Buffer<u32> ends;
    std::unique_ptr<StageScratch> inner;  // For a stage that runs another.
};

// One step from text to words: finding added tokens, normalizing or splitting. It is immutable.
class Stage {
public:
    virtual ~Stage() = default;

    // `text` is not empty.
    virtual void run(const Text& text, StageScratch& scratch, WordSink& next) const = 0;

    // Whether any text may be cut between these two characters: the results for its two halves,
    // the second marked `continued`, are the results for the whole, cut at that place.
    virtual bool independent(char32_t before, char32_t after) const = 0;
};

}  // namespace tokenloom
