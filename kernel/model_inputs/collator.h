// Lays windows of tokens out in a template, pads them, and writes the arrays that a model takes.
#pragma once

#include "base/buffer.h"
#include "model_inputs/windows.h"

namespace tokenloom {

// A place in a template.
struct Slot {
    static constexpr i32 kNoText = -1;

    i32 text;  // 0 or 1, or kNoText for the token `id`.
    u32 id;
    u32 type;
};

struct Padding {
    std::optional<size_t> length;  // Without one, that of the longest row.
    size_t multiple;
    bool on_left;
    std::optional<i64> id;
    u32 type_id;
};

// How a token starts: with one space and then text, as a lone space, or as an added token that
// takes the spaces before it. RoBERTa trims spaces off offsets, but keeps one before a row's first
// token.
enum class Lead : u8 { kOther, kOneSpace, kOnlySpace, kTakesSpaces };

struct Layout {
    std::vector<Slot> slots;
    std::optional<Truncation> truncation;
    std::optional<Padding> padding;
    std::vector<Lead> leads;  // By id. Empty where no space is kept.
};

enum class Field : u8 { kIds, kTypes, kAttention, kSpecial, kOffsets, kWords, kTexts };

// Plans the rows once, and then writes any field of them.
class Collator {
public:
    // Both must outlive the collator.
    Collator(const Layout& layout, std::span<const Sample> samples);

    const std::vector<Row>& rows() const { return rows_; }

    // Where each row starts in a field, and then where the last one ends.
    const std::vector<size_t>& starts() const { return starts_; }

    // All rows, one after the other. kOffsets has two numbers a token. -1 stands for no word and
    // for no text.
    Buffer<i64> fill(Field field) const;

private:
    size_t length_of(const Row& row) const;
    i64* write_padding(Field field, size_t count, i64* out) const;
    i64* write_window(Field field, const Slot& slot, const Row& row, i64* out) const;
    void keep_first_space(const Sequence& text, size_t first, i64* offset) const;

    const Layout& layout_;
    std::span<const Sample> samples_;
    std::vector<Row> rows_;
    std::vector<size_t> starts_;
};

}  // namespace tokenloom
