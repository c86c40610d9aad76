#include "model_inputs/collator.h"

#include "base/interrupt.h"

namespace tokenloom {
namespace {

// More than any memory holds, and yet few enough that their size in bytes cannot overflow.
constexpr size_t kTooManyTokens = SIZE_MAX >> 6;

constexpr size_t kBetweenCheckpoints = 1 << 16;

// It fills in steps, since one row can be long enough to keep Ctrl-C waiting.
i64* repeat(i64 value, size_t count, i64* out) {
    in_steps(count, [&](size_t begin, size_t end) { std::fill(out + begin, out + end, value); });
    return out + count;
}

template <class T>
i64* widen(const T* values, size_t count, i64* out) {
    in_steps(count, [&](size_t begin, size_t end) {
        std::copy(values + begin, values + end, out + begin);
    });
    return out + count;
}

size_t leading_text(const std::vector<Slot>& slots) {
    const auto first = std::find_if(slots.begin(), slots.end(),
                                    [](const Slot& slot) { return slot.text != Slot::kNoText; });
    return first == slots.end() ? 0 : size_t(first->text);
}

size_t width_of(Field field) {
    return field == Field::kOffsets ? 2 : 1;
}

// What a field holds for a token that comes from no text.
i64 filler(Field field, i64 id, u32 type, bool attended) {
    switch (field) {
        case Field::kIds:
            return id;
        case Field::kTypes:
            return type;
        case Field::kAttention:
            return attended;
        case Field::kSpecial:
            return 1;
        case Field::kOffsets:
            return 0;
        default:
            return -1;
    }
}

}  // namespace

Collator::Collator(const Layout& layout, std::span<const Sample> samples)
    : layout_(layout),
      samples_(samples),
      rows_(plan_rows(samples, layout.truncation, leading_text(layout.slots))) {
    size_t least = 0;
    if (const std::optional<Padding>& padding = layout.padding) {
        for (const Row& row : rows_) {
            least = std::max(least, length_of(row));
        }
        least = padding->length.value_or(least);
        least += (padding->multiple - least % padding->multiple) % padding->multiple;
    }
    starts_.reserve(rows_.size() + 1);
    starts_.push_back(0);
    for (const Row& row : rows_) {
        checkpoint_at(starts_.size());
        const size_t length = length_of(row);
        if (length < least && !layout.padding->id) {
            throw BadInput(
                "this tokenizer has no pad token; pass pad_id=, such as pad_id=tok.eos_id");
        }
        starts_.push_back(starts_.back() + std::max(length, least));
        if (starts_.back() >= kTooManyTokens) {
            throw std::bad_alloc();
        }
    }
}

size_t Collator::length_of(const Row& row) const {
    size_t length = 0;
    for (const Slot& slot : layout_.slots) {
        length += slot.text == Slot::kNoText ? 1 : row.windows[slot.text].size();
    }
    return length;
}

Buffer<i64> Collator::fill(Field field) const {
    Buffer<i64> values;
    i64* out = values.extend(starts_.back() * width_of(field));
    const bool pads_left = layout_.padding && layout_.padding->on_left;
    for (size_t index = 0; index < rows_.size(); ++index) {
        const Row& row = rows_[index];
        const size_t padding = starts_[index + 1] - starts_[index] - length_of(row);
        out = write_padding(field, pads_left ? padding : 0, out);
        for (const Slot& slot : layout_.slots) {
            out = slot.text == Slot::kNoText
                      ? std::fill_n(out, width_of(field), filler(field, slot.id, slot.type, true))
                      : write_window(field, slot, row, out);
        }
        out = write_padding(field, pads_left ? 0 : padding, out);
        if (starts_[index] / kBetweenCheckpoints != starts_[index + 1] / kBetweenCheckpoints) {
            checkpoint();
        }
    }
    return values;
}

i64* Collator::write_padding(Field field, size_t count, i64* out) const {
    if (count == 0) {
        return out;
    }
    const Padding& padding = *layout_.padding;
    return repeat(filler(field, *padding.id, padding.type_id, false), count * width_of(field), out);
}

i64* Collator::write_window(Field field, const Slot& slot, const Row& row, i64* out) const {
    const Sequence& text = samples_[row.sample].texts[slot.text];
    const Window window = row.windows[slot.text];
    const size_t count = window.size();
    if (count == 0) {
        return out;
    }
    switch (field) {
        case Field::kIds:
            return widen(text.ids + window.begin, count, out);
        case Field::kTypes:
            return repeat(slot.type, count, out);
        case Field::kAttention:
            return repeat(1, count, out);
        case Field::kSpecial:
            return repeat(0, count, out);
        case Field::kWords:
            return widen(text.words + window.begin, count, out);
        case Field::kTexts:
            return repeat(slot.text, count, out);
        case Field::kOffsets:
            break;
    }
    in_steps(count, [&](size_t begin, size_t end) {
        for (size_t index = begin; index < end; ++index) {
            out[2 * index] = text.offsets[window.begin + index].begin;
            out[2 * index + 1] = text.offsets[window.begin + index].end;
        }
    });
    keep_first_space(text, window.begin, out);
    return out + 2 * count;
}

// A window that starts inside a text has a first token whose space was trimmed off its offsets.
// tokenizers trims after it truncates and so keeps that space, which this gives back.
void Collator::keep_first_space(const Sequence& text, size_t first, i64* offset) const {
    const u32 id = text.ids[first];
    if (first == 0 || offset[0] == 0 || id >= layout_.leads.size()) {
        return;
    }
    const Lead lead = layout_.leads[id];
    const bool took_one =
        lead == Lead::kTakesSpaces && text.offsets[first - 1].end + 1 == offset[0];
    offset[0] -= lead == Lead::kOneSpace || lead == Lead::kOnlySpace || took_one;
    offset[1] -= lead == Lead::kOnlySpace;
}

}  // namespace tokenloom
