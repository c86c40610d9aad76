#pragma once

#include "engine/emitter.h"
#include "engine/word_queue.h"

namespace tokenloom {

// Turns documents into tokens on one thread. Words queue up across added tokens and documents, so
// that short texts get the same overlap of cache misses as long ones. After an exception neither
// this nor its cache can be used again.
class ThreadEncoder final : private WordSink {
public:
    ThreadEncoder(const EngineParts& parts, WordCache& cache);

    // Appends the tokens between two cursors. Returns the number of words that it began in the
    // document of `to`. Words are numbered from 0 at `from`, even within a word.
    i32 encode(std::span<const Document> documents, const Cursor& from, const Cursor& to,
               const Request& request, Output& output);

    PipelineRunner& runner() { return runner_; }

private:
    // Something that comes before the queued word at `index`.
    struct Mark {
        enum Kind : u8 { kBeginRow, kEndRow, kToken };

        Kind kind;
        u32 index;
        u32 id = 0;
        i32 word = 0;
        Offset offset = {};
        Trimming::Spaces spaces = {};
    };

    void encode_row(const Document& document, Cursor at, size_t end, bool ends_row);

    void text(const Text& text) override;
    void spans(const Text& text, const Spans& spans) override;
    void token(u32 id, bool special, const Text& taken) override;

    void add_words(const Text& text, const Spans& spans, bool fragments);
    void add_spans(const Text& text, const Spans& spans, bool fragments, bool may_cut);
    void add_long(const Text& word, bool fragment, bool may_cut);
    void note_places(const u32* alignments, const u32* starts, size_t count, bool fragments);
    void add_mark(const Mark& mark);
    void make_room();
    void flush();
    void note_work(size_t amount);

    bool wants_offsets() const { return request_->detail == Detail::kOffsets; }

    const EngineParts& parts_;
    WordCache& cache_;
    PipelineRunner runner_;
    WordQueue queue_;
    Emitter emitter_;
    const Request* request_ = nullptr;

    Buffer<Mark> marks_;
    size_t first_queued_row_ = 0;
    size_t row_ = 0;
    i32 word_ = -1;             // The number of the last word that began.
    bool within_word_ = false;  // Whether the next text goes on with the last word.
    size_t unchecked_ = 0;      // Work since the last checkpoint.
    Buffer<u32> text_cuts_;
    Buffer<u32> word_cuts_;
    std::array<Place, WordQueue::kCapacity> places_;
    Buffer<u32>
        alignments_;  // Copies for short texts, whose own are gone before the queue is full.
};

}  // namespace tokenloom
