#pragma once

#include "engine/request.h"
#include "engine/word_cache.h"

namespace tokenloom {

// Where a queued word lies.
struct Place {
    const u32* alignments;
    i32 word;
};

// Writes tokens to an output, in as much detail as is asked.
class Emitter {
public:
    Emitter(const EngineParts& parts, const WordCache& cache) : parts_(parts), cache_(cache) {}

    void start(Detail detail, Output& output) {
        detail_ = detail;
        out_ = &output;
        first_token_ = kNone;
    }

    // Where trimming reads the text: what the next words are part of. Their alignments are then
    // positions in it.
    void set_text(const Text& text) { text_ = text; }

    void words(std::span<const Value> values, const Place* places);
    void added_token(u32 id, Offset offset, Trimming::Spaces spaces, i32 word);
    void begin_row(bool add_special);
    void end_row(bool add_special);

private:
    static constexpr size_t kNone = ~size_t(0);

    // A word whose tokens have their spans listed, and the first of those tokens.
    struct WithSpans {
        size_t index;
        size_t token;
    };

    void count_words(std::span<const Value> values);
    template <bool kPlaced, class Id>
    void write_ids(std::span<const Value> values, Buffer<Id>& ids);
    void place_tokens(size_t first, const Place* places);
    void trim(size_t first);
    void write_offsets(std::span<const Value> values, const Place* places);
    void write_one(u32 id, Offset offset, i32 word);

    const EngineParts& parts_;
    const WordCache& cache_;
    Detail detail_ = Detail::kIds;
    Output* out_ = nullptr;
    Text text_;
    Buffer<WithSpans> with_spans_;
    size_t first_token_ = kNone;  // Of the current row's own text.
};

}  // namespace tokenloom
