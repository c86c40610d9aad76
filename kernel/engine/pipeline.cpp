#include "engine/pipeline.h"

#include "base/interrupt.h"
#include "engine/cut_tester.h"

namespace tokenloom {

// Runs one stage on whatever the stage before it gives.
class PipelineRunner::Link final : public WordSink {
public:
    Link(const Stage& stage, const Tier& tier, WordSink& next)
        : scratch(tier), stage_(stage), next_(next) {}

    void text(const Text& text) override { stage_.run(text, scratch, next_); }

    void spans(const Text& whole, const Spans& spans) override {
        for (size_t index = 0; index < spans.count; ++index) {
            checkpoint_at(index);
            Text part = whole.slice(spans.starts[index], spans.ends[index]);
            part.continued = false;
            stage_.run(part, scratch, next_);
        }
    }

    void token(u32 id, bool special, const Text& taken) override {
        next_.token(id, special, taken);
    }

    StageScratch scratch;

private:
    const Stage& stage_;
    WordSink& next_;
};

PipelineRunner::PipelineRunner(const Pipeline& pipeline, const Model* model, WordSink& sink)
    : pipeline_(pipeline), first_(&sink), tester_(std::make_unique<CutTester>(pipeline, model)) {
    for (auto stage = pipeline.stages.rbegin(); stage != pipeline.stages.rend(); ++stage) {
        first_ =
            links_.emplace_back(std::make_unique<Link>(**stage, *pipeline.tier, *first_)).get();
    }
}

PipelineRunner::~PipelineRunner() = default;

void PipelineRunner::recognise(const TokenFilter& filter) {
    for (const auto& link : links_) {
        link->scratch.filter = &filter;
    }
}

// Tries the edges of the next spaces and line ends, which suit nearly every tokenizer, and then a
// few places in a row. A test takes microseconds, so text with no cut must not get many.
std::optional<Cut> PipelineRunner::cut_near(const Document& document, size_t from, size_t end,
                                            bool within_words) {
    constexpr size_t kReach = 2048;
    const auto is_space = [&](size_t at) {
        return document.unit(at) == ' ' || document.unit(at) == '\n';
    };
    for (const bool at_spaces : {true, false}) {
        size_t tries = at_spaces ? 16 : 48;
        for (size_t at = from; at < std::min(end, from + kReach) && tries > 0; ++at) {
            if (at_spaces ? is_space(at - 1) == is_space(at) : !document.starts_char(at)) {
                continue;
            }
            --tries;
            const std::optional<Cut> cut = tester_->test(document, at, end);
            if (cut && (within_words || !cut->within_word)) {
                return cut;
            }
        }
    }
    return std::nullopt;
}

Cut PipelineRunner::cut_after(const Document& document, size_t target, size_t end,
                              bool within_words) {
    for (size_t step = pipeline_.window_size; target < end; target += step, step += step / 8) {
        if (const std::optional<Cut> cut = cut_near(document, target, end, within_words)) {
            return *cut;
        }
    }
    return {end, false};
}

std::optional<Cut> PipelineRunner::last_cut(const Document& document, bool within_words) {
    for (size_t back = std::min<size_t>(pipeline_.window_size, 512); back < document.size;
         back += back / 2 + 1) {
        if (const std::optional<Cut> cut =
                cut_near(document, document.size - back, document.size, within_words)) {
            return cut;
        }
    }
    return std::nullopt;
}

void PipelineRunner::send(const Document& document, size_t begin, size_t end, bool continued,
                          std::optional<u32> first_char) {
    window_.clear();
    const size_t count = end - begin;
    if (count > Pipeline::kLongestUncut) {
        throw BadInput(
            "the text has a stretch of over 100 MiB with no safe place to cut it, which is the "
            "limit");
    }
    const size_t valid = document.append_to(window_, begin, end, *pipeline_.tier);
    if (valid < count) {
        throw BadInput("the text is not valid UTF-8 at byte " + std::to_string(begin + valid));
    }
    if (window_.empty()) {
        return;
    }
    Text text{.data = window_.data(),
              .size = u32(window_.size()),
              .at_start = !continued,
              .continued = continued};
    if (first_char || (pipeline_.needs_alignments && !continued)) {
        document.align(begin, end, text.view(), first_char.value_or(0),
                       alignments_.reset(text.size));
        text.alignments = alignments_.data();
    }
    first_->text(text);
}

void PipelineRunner::send_all(const Document& document, bool continued) {
    for (size_t begin = 0; begin < document.size;) {
        const size_t end =
            cut_after(document, begin + pipeline_.window_size, document.size).position;
        send(document, begin, end, continued || begin > 0);
        begin = end;
        if (begin < document.size) {
            checkpoint();
        }
    }
}

}  // namespace tokenloom
