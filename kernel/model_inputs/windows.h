// Which tokens of each text go into which row of a model's input.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/trimming.h"

namespace tokenloom {

// The tokens of one text, without the template's. Offsets and words are null unless asked for.
struct Sequence {
    const u32* ids = nullptr;
    const Offset* offsets = nullptr;
    const i32* words = nullptr;
    size_t size = 0;
};

// A text, and the second of its pair.
struct Sample {
    Sequence texts[2];
};

// The tokens of a text that go into one row.
struct Window {
    size_t begin = 0;
    size_t end = 0;

    size_t size() const { return end - begin; }
};

struct Row {
    size_t sample;
    Window windows[2];
};

enum class Strategy : u8 { kLongestFirst, kOnlyFirst, kOnlySecond };

struct Truncation {
    size_t budget;  // For the texts of a row, once the template has had its share.
    Strategy strategy;
    bool from_left;
    std::optional<size_t> stride;  // If there is one, what is cut off goes into further rows.
};

// `leading` is the text that the template puts first. It decides the order of further rows.
std::vector<Row> plan_rows(std::span<const Sample> samples,
                           const std::optional<Truncation>& truncation, size_t leading);

}  // namespace tokenloom
