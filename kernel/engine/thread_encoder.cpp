#include "engine/thread_encoder.h"

#include <numeric>

#include "base/interrupt.h"

namespace tokenloom {
namespace {

constexpr size_t kKeptAlignments = 8192;

// Scripts of three bytes a character mostly go without spaces. Their long words are whole phrases,
// which never come again, while their fragments do.
bool is_worth_cutting(std::string_view word) {
    const char* const middle = word.data() + word.size() / 2;
    return std::max({u8(middle[-1]), u8(middle[0]), u8(middle[1])}) >= 0xE0 ||
           word.size() > WordCache::kLongestWord;
}

}  // namespace

ThreadEncoder::ThreadEncoder(const EngineParts& parts, WordCache& cache)
    : parts_(parts),
      cache_(cache),
      runner_(*parts.pipeline, parts.word_prefix.empty() ? parts.model.get() : nullptr, *this),
      queue_(parts, cache),
      emitter_(parts, cache) {}

TOKENLOOM_INLINE void ThreadEncoder::add_mark(const Mark& mark) {
    marks_.push_back(mark);
    if (marks_.size() >= WordQueue::kCapacity) {
        flush();
    }
}

i32 ThreadEncoder::encode(std::span<const Document> documents, const Cursor& from, const Cursor& to,
                          const Request& request, Output& output) {
    request_ = &request;
    cache_.tidy(request.cache_bytes);
    runner_.recognise(request.filter);
    emitter_.start(request.detail, output);
    first_queued_row_ = from.row;
    Cursor at = from;
    try {
        for (; at.row < to.row; at = {at.row + 1, {}, 0}) {
            encode_row(documents[at.row], at, documents[at.row].size, true);
        }
        word_ = -1;
        if (to.cut.position > 0) {
            encode_row(documents[at.row], at, to.cut.position, false);
        }
    } catch (const BadRow&) {
        throw;
    } catch (const BadInput& problem) {
        throw BadRow(at.row, problem.what());
    }
    flush();
    return word_ + 1;
}

void ThreadEncoder::encode_row(const Document& document, Cursor at, size_t end, bool ends_row) {
    row_ = at.row;
    word_ = -1;
    if (at.cut.position == 0 && !request_->continued) {
        add_mark({Mark::kBeginRow, queue_.size()});
    }
    while (at.cut.position < end) {
        const size_t begin = at.cut.position;
        const Cut next = runner_.cut_after(document, begin + parts_.pipeline->window_size, end,
                                           request_->dropout == 0);
        std::optional<u32> first_char;
        if (wants_offsets()) {
            first_char = u32(at.chars);
            at.chars += document.count_chars(begin, next.position);
            if (at.chars > kLongestText) {
                throw BadInput("offsets need a text of fewer than 2**31 characters");
            }
        }
        within_word_ = at.cut.within_word;
        const i32 word_before = word_;
        runner_.send(document, begin, next.position, begin > 0 || request_->continued, first_char);
        // A window that normalizes to nothing still takes back the step of the cut before it.
        word_ += at.cut.within_word && word_ == word_before;
        at.cut = next;
        word_ -= next.within_word;
        note_work(next.position - begin);
    }
    if (ends_row) {
        add_mark({Mark::kEndRow, queue_.size()});
    }
}

void ThreadEncoder::text(const Text& text) {
    if (queue_.is_sequential() && !std::exchange(within_word_, false)) {
        queue_.restart();
    }
    const bool may_cut = request_->dropout == 0 && parts_.word_prefix.empty();
    if (may_cut && text.size > Key::kLongestShort &&
        parts_.model->cut_text(*parts_.pipeline->tier, text, text_cuts_)) {
        ++word_;
        add_words(text, Spans::between(text_cuts_), true);
    } else {
        const u32 cuts[] = {0, text.size};
        add_words(text, {cuts, cuts + 1, 1}, false);
    }
}

void ThreadEncoder::spans(const Text& text, const Spans& spans) {
    // Pre-tokens of many words, such as SuperBPE's, never come again. They are cut like any text.
    constexpr size_t kLongPreToken = 48;
    if (!queue_.is_sequential() && text.size <= kLongPreToken * spans.count) {
        return add_words(text, spans, false);
    }
    for (size_t index = 0; index < spans.count; ++index) {
        this->text(text.slice(spans.starts[index], spans.ends[index]));
    }
}

void ThreadEncoder::token(u32 id, bool, const Text& taken) {
    if (!wants_offsets()) {
        return add_mark({Mark::kToken, queue_.size(), id, ++word_});
    }
    const Offset offset = {i32(taken.alignments[0]), i32(taken.alignments[taken.size - 1] + 1)};
    const Trimming::Spaces spaces =
        parts_.trimming.is_active() ? Trimming::spaces_of(taken.view()) : Trimming::Spaces{};
    add_mark({Mark::kToken, queue_.size(), id, ++word_, offset, spaces});
}

void ThreadEncoder::add_words(const Text& text, const Spans& spans, bool fragments) {
    const bool may_cut = parts_.word_prefix.empty();
    if (!wants_offsets()) {
        return add_spans(text, spans, fragments, may_cut);
    }
    if (parts_.trimming.reads_text()) {
        Text bytes = text;
        u32* const positions = alignments_.reset(text.size);
        std::iota(positions, positions + text.size, 0);
        bytes.alignments = positions;
        emitter_.set_text(text);
        add_spans(bytes, spans, fragments, may_cut);
        return flush();
    }
    if (text.size > kKeptAlignments / 4) {
        add_spans(text, spans, fragments, may_cut);
        return flush();
    }
    if (alignments_.size() + text.size > kKeptAlignments) {
        flush();
        alignments_.clear();
    }
    alignments_.room(kKeptAlignments - alignments_.size());
    Text kept = text;
    kept.alignments = alignments_.end();
    alignments_.append(text.alignments, text.size);
    add_spans(kept, spans, fragments, may_cut);
}

void ThreadEncoder::note_places(const u32* alignments, const u32* starts, size_t count,
                                bool fragments) {
    const i32 step = !fragments;
    if (wants_offsets()) {
        Place* const places = &places_[queue_.size() - count];
        i32 word = word_;
        for (size_t index = 0; index < count; ++index) {
            places[index] = {alignments + starts[index], word += step};
        }
    }
    word_ = i32(u32(word_) + u32(step * count));
}

void ThreadEncoder::add_spans(const Text& text, const Spans& spans, bool fragments, bool may_cut) {
    for (size_t index = 0; index < spans.count;) {
        make_room();
        const u32 start = spans.starts[index];
        if (spans.ends[index] - start <= Key::kLongestShort && request_->dropout == 0) {
            const size_t count = queue_.add_short(text.data, spans, index, fragments);
            note_places(text.alignments, spans.starts + index, count, fragments);
            index += count;
        } else {
            add_long(text.slice(start, spans.ends[index++]), fragments, may_cut);
        }
    }
}

void ThreadEncoder::add_long(const Text& word, bool fragment, bool may_cut) {
    if (request_->dropout > 0) {
        queue_.add_uncached(
            {word.view(), false, mix(mix(request_->seed * kOddB, row_), u32(word_))});
    } else if (may_cut && is_worth_cutting(word.view()) &&
               parts_.model->cut_word(word.view(), fragment, word_cuts_)) {
        word_ += !fragment;
        return add_spans(word, Spans::between(word_cuts_), true, false);
    } else {
        queue_.add_long(word.view(), fragment);
    }
    const u32 start = 0;
    note_places(word.alignments, &start, 1, fragment);
}

void ThreadEncoder::make_room() {
    if (queue_.size() == WordQueue::kCapacity) {
        flush();
    }
}

void ThreadEncoder::flush() {
    const Value* values;
    try {
        values = queue_.resolve(request_->dropout);
    } catch (const OutOfVocabulary& word) {
        const auto ends_earlier = [&](const Mark& mark) {
            return mark.kind == Mark::kEndRow && mark.index <= word.index;
        };
        const size_t row =
            first_queued_row_ + std::count_if(marks_.begin(), marks_.end(), ends_earlier);
        throw BadRow(row, "the vocabulary has no token for " + quoted(word.text), word.text);
    }
    u32 done = 0;
    const auto emit_words_before = [&](u32 index) {
        if (index > done) {
            emitter_.words({values + done, index - done}, &places_[done]);
            done = index;
        }
    };
    for (const Mark& mark : marks_) {
        emit_words_before(mark.index);
        if (mark.kind == Mark::kToken) {
            emitter_.added_token(mark.id, mark.offset, mark.spaces, mark.word);
        } else if (mark.kind == Mark::kBeginRow) {
            emitter_.begin_row(request_->add_special);
        } else {
            emitter_.end_row(request_->add_special && !request_->unfinished);
            ++first_queued_row_;
        }
    }
    emit_words_before(queue_.size());
    note_work(marks_.size() + queue_.size());
    marks_.clear();
    queue_.clear();
    cache_.tidy(request_->cache_bytes);
}

void ThreadEncoder::note_work(size_t amount) {
    unchecked_ += amount;
    if (unchecked_ > 1 << 15) {
        unchecked_ = 0;
        checkpoint();
    }
}

}  // namespace tokenloom
