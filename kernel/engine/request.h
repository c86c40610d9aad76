// What a call asks for, and what it gets.
#pragma once

#include <string>
#include <vector>

#include "engine/pipeline.h"
#include "engine/trimming.h"
#include "engine/vocabulary_words.h"
#include "pre_tokenizers/token_filter.h"

namespace tokenloom {

// All that an encoding needs and never changes.
struct EngineParts {
    std::shared_ptr<const Pipeline> pipeline;
    std::shared_ptr<const Model> model;
    std::string word_prefix;
    std::vector<u32> before;  // The template's ids.
    std::vector<u32> after;
    Trimming trimming;
    VocabularyWords words;

    // The first two are stored in other ways: see engine_image.h.
    void fields(auto& image) { image(word_prefix, before, after, trimming, words); }
};

// With kNarrowIds, every id must fit in 16 bits.
enum class Detail : u8 { kCount, kNarrowIds, kIds, kOffsets };

struct Request {
    Detail detail = Detail::kIds;
    bool add_special = true;
    TokenFilter filter;
    double dropout = 0;
    u64 seed = 0;
    // For a part of a document: whether there is more of it before, and after.
    bool continued = false;
    bool unfinished = false;
    size_t cache_bytes = 0;
};

// The word number of the template's tokens.
constexpr i32 kNoWord = -1;

struct Output {
    size_t count = 0;
    Buffer<u32> ids;
    Buffer<u16> narrow_ids;
    Buffer<Offset> offsets;
    Buffer<i32> words;
    Buffer<i64> row_ends;

    void clear() {
        count = 0;
        ids.clear();
        narrow_ids.clear();
        offsets.clear();
        words.clear();
        row_ends.clear();
    }
};

// A place in a list of documents: the start of one, or a cut.
struct Cursor {
    size_t row = 0;
    Cut cut;
    size_t chars = 0;  // Before the cut. Counted only for offsets.
};

}  // namespace tokenloom
