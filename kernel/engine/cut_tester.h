#pragma once

#include "engine/pipeline.h"

namespace tokenloom {

// Proves that a document may be cut at a place, by trying the stages on the text around it.
//
// For each stage the sample is trimmed to places where that stage is independent, so that its
// result there is the true one, whatever lies beyond. The cut must be such a place too. If the
// stage then leaves a word boundary at the cut, nothing later can matter. Otherwise the text that
// spans the cut is the next stage's sample, and in the end the model's.
class PipelineRunner::CutTester final : private WordSink {
public:
    CutTester(const Pipeline& pipeline, const Model* model)
        : pipeline_(pipeline), model_(model), scratch_(*pipeline.tier) {}

    std::optional<Cut> test(const Document& document, size_t position, size_t end);

private:
    // Text whose alignments are 0 before the cut and 1 after it.
    struct Sample {
        Buffer<char> bytes;
        u32 cut = 0;
    };

    bool read_sample(const Document& document, size_t position, size_t end);
    std::optional<Text> trimmed_for(const Stage& stage);

    void text(const Text& text) override;
    void spans(const Text& text, const Spans& spans) override;
    void token(u32 id, bool special, const Text& taken) override;

    const Pipeline& pipeline_;
    const Model* model_;
    StageScratch scratch_;
    Sample sample_;
    Buffer<u32> sides_;

    // What the current stage gave.
    Sample spanning_;
    bool has_left_ = false;
    bool has_right_ = false;
    bool was_split_ = false;
    bool depends_on_call_ = false;
};

}  // namespace tokenloom
