#include "engine/cut_tester.h"

#include "pre_tokenizers/added_tokens.h"

namespace tokenloom {

bool PipelineRunner::CutTester::read_sample(const Document& document, size_t position, size_t end) {
    const size_t reach = document.units == Units::kUtf8 ? 96 : 40;
    size_t from = position - std::min(position, reach);
    size_t to = std::min(end, position + reach);
    while (from < position && !document.starts_char(from)) {
        ++from;
    }
    // The last character may have been read only in part.
    while (document.units == Units::kUtf8 && to > position && !document.starts_char(--to)) {
    }
    to -= to > position && !document.starts_char(to);  // Half of a surrogate pair.
    sample_.bytes.clear();
    const bool left_valid = document.append_to(sample_.bytes, from, position) == position - from;
    sample_.cut = u32(sample_.bytes.size());
    return left_valid && from < position && position < to &&
           document.append_to(sample_.bytes, position, to) == to - position;
}

std::optional<Text> PipelineRunner::CutTester::trimmed_for(const Stage& stage) {
    const u32 size = u32(sample_.bytes.size());
    u32* const sides = sides_.reset(size);
    std::fill(sides, sides + sample_.cut, 0);
    std::fill(sides + sample_.cut, sides + size, 1);
    const Text all{.data = sample_.bytes.data(), .size = size, .alignments = sides};
    const auto independent_at = [&](u32 at) {
        return stage.independent(all.char_before(at).code, all.char_at(at).code);
    };
    if (!independent_at(sample_.cut)) {
        return std::nullopt;
    }
    u32 begin = 0;
    do {
        begin += all.char_at(begin).size;
    } while (begin < sample_.cut && !independent_at(begin));
    u32 end = size;
    do {
        end -= all.char_before(end).size;
    } while (end > sample_.cut && !independent_at(end));
    if (begin == sample_.cut || end == sample_.cut) {
        return std::nullopt;
    }
    Text trimmed = all.slice(begin, end);
    trimmed.continued = true;
    return trimmed;
}

std::optional<Cut> PipelineRunner::CutTester::test(const Document& document, size_t position,
                                                   size_t end) {
    if (!read_sample(document, position, end)) {
        return std::nullopt;
    }
    for (const auto& stage : pipeline_.stages) {
        const std::optional<Text> trimmed = trimmed_for(*stage);
        if (!trimmed) {
            return std::nullopt;
        }
        spanning_.bytes.clear();
        has_left_ = has_right_ = was_split_ = depends_on_call_ = false;
        stage->run(*trimmed, scratch_, *this);
        if (spanning_.bytes.empty()) {
            const bool separated = was_split_ && has_left_ && !depends_on_call_;
            return separated ? std::optional(Cut{position, false}) : std::nullopt;
        }
        std::swap(sample_, spanning_);
    }
    const char* const at = sample_.bytes.data() + sample_.cut;
    const bool allowed = model_ && model_->can_cut(utf8::read_before(at).code, utf8::read(at).code);
    return allowed ? std::optional(Cut{position, true}) : std::nullopt;
}

void PipelineRunner::CutTester::text(const Text& text) {
    const u32 cut = u32(std::count(text.alignments, text.alignments + text.size, 0));
    has_left_ |= cut > 0;
    has_right_ |= cut < text.size;
    if (cut > 0 && cut < text.size) {
        spanning_.bytes.append(text.data, text.size);
        spanning_.cut = cut;
    }
}

void PipelineRunner::CutTester::spans(const Text& whole, const Spans& spans) {
    was_split_ = true;
    for (size_t index = 0; index < spans.count; ++index) {
        text(whole.slice(spans.starts[index], spans.ends[index]));
    }
}

// A call may leave a special token or markup as text, so the boundary before one proves nothing.
// White space is never markup.
void PipelineRunner::CutTester::token(u32, bool special, const Text& taken) {
    if (taken.alignments[0] == 1 && !std::exchange(has_right_, true)) {
        was_split_ = true;
        depends_on_call_ = special || past_spaces(taken, 0) < taken.size;
    }
}

}  // namespace tokenloom
