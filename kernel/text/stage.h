#pragma once

#include <memory>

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

// Which control tokens a call recognises in its text. They are the special tokens, and `markup`.
struct Specials {
    bool all = true;
    std::span<const u32> listed;  // Sorted. Those to recognise, unless `all`.
    // Sorted. Added tokens that are not special, but that this call treats as if they were.
    std::span<const u32> markup = {};
    // Unless this is empty, it is nonzero for each character of the document that may be part of a
    // control token. It needs alignments.
    std::span<const char> trusted = {};

    bool is_control(u32 id, bool special) const {
        return special || std::binary_search(markup.begin(), markup.end(), id);
    }
    bool needs_trust(u32 id, bool special) const {
        return !trusted.empty() && is_control(id, special);
    }
    bool trusts(u32 alignment) const { return alignment < trusted.size() && trusted[alignment]; }
    bool allows(u32 id, bool special) const {
        return all || !is_control(id, special) ||
               std::binary_search(listed.begin(), listed.end(), id);
    }
};

// What one thread lends to one stage. Results that lie here are valid until the stage runs again.
struct StageScratch {
    Specials specials;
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
