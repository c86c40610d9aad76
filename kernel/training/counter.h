#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "engine/pipeline.h"
#include "training/word_counts.h"
#include "training/word_table.h"

namespace tokenloom::training {

// How the words that leave a pipeline differ from the folding of pieces.
struct Folding {
    bool bytewise = false;    // They are raw bytes, and not in the printable alphabet.
    bool swapped = false;     // They have a space for each "▁", and the other way round.
    std::string word_prefix;  // Each that does not start with this is still to get it.
};

// Counts the words that a pipeline makes of documents. Added tokens are not words.
//
// Each thread counts in a small table of its own, which it adds to the shared one when it is full.
// The cap is applied only between batches, so the result does not depend on the threads.
class WordCounter {
public:
    WordCounter(Pipeline pipeline, Folding folding, size_t max_words, size_t threads);
    ~WordCounter();

    // Messages number the documents on from those of earlier batches.
    void add(std::span<const Document> documents);

    // Whether the cap has made the counter forget words.
    bool was_capped() const { return was_capped_; }

    // Gives up the counts.
    WordCounts finish();

private:
    class Worker;

    void gather();
    void apply_cap();

    Pipeline pipeline_;
    Folding folding_;
    size_t max_words_;
    size_t threads_;
    size_t documents_ = 0;
    bool was_capped_ = false;
    std::vector<std::unique_ptr<Worker>> workers_;
    std::mutex mutex_;
    WordTable table_;
};

}  // namespace tokenloom::training
