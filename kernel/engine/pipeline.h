// From a document to its words, which are what the model encodes: its pre-tokens.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "models/model.h"
#include "text/document.h"
#include "text/stage.h"

namespace tokenloom {

struct Pipeline {
    // Stages call each other, so their number is a depth of the stack.
    static constexpr size_t kMostStages = 256;

    // A stretch with no safe cut is held whole, which takes tens of bytes for each of its units.
    static constexpr size_t kLongestUncut = 100 << 20;

    std::vector<std::shared_ptr<const Stage>> stages;
    // Whether some stage has to know where the document starts after others have moved its text.
    bool needs_alignments = false;

    // No result depends on these two, which tests check by varying them.
    // A document is read in windows of about this many units. They keep the working set small, and
    // are what threads share out.
    size_t window_size = 32 << 10;
    const Tier* tier = &best_tier();
};

// A place in a document where its halves can be encoded apart.
struct Cut {
    size_t position = 0;
    bool within_word = false;
};

// Runs a pipeline on one thread. It holds that thread's buffers for each stage.
class PipelineRunner {
public:
    // With a `model`, cuts may also fall within words, where it allows them.
    PipelineRunner(const Pipeline& pipeline, const Model* model, WordSink& sink);
    ~PipelineRunner();

    // `filter` must outlive the calls of `send` that follow.
    void recognise(const TokenFilter& filter);

    // A cut at `target` or not long after it, or else `end`.
    Cut cut_after(const Document& document, size_t target, size_t end, bool within_words = true);

    // A cut near the end of a document that has not all been read.
    std::optional<Cut> last_cut(const Document& document, bool within_words);

    // Sends the words between two cuts to the sink. `continued` says that `begin` is a cut and not
    // the start of the document. `first_char`, the number of the character there, asks for
    // alignments.
    void send(const Document& document, size_t begin, size_t end, bool continued,
              std::optional<u32> first_char = {});

    // Sends all of a document, window by window.
    void send_all(const Document& document, bool continued = false);

    size_t largest_window() const { return window_.capacity(); }

private:
    class Link;
    class CutTester;

    std::optional<Cut> cut_near(const Document& document, size_t from, size_t end,
                                bool within_words);

    const Pipeline& pipeline_;
    std::vector<std::unique_ptr<Link>> links_;
    WordSink* first_;
    std::unique_ptr<CutTester> tester_;
    Buffer<char> window_;
    Buffer<u32> alignments_;
};

}  // namespace tokenloom
