#include "model_inputs/windows.h"

#include <algorithm>
#include <array>

#include "base/interrupt.h"

namespace tokenloom {
namespace {

using Sizes = std::array<size_t, 2>;

[[noreturn]] void refuse(size_t sample, const std::string& problem) {
    throw BadRow(sample, problem);
}

// How many tokens each text may keep. An odd one goes to the longer text, or else to the second.
Sizes shares_of(Sizes sizes, const Truncation& truncation, size_t sample) {
    const size_t budget = truncation.budget;
    if (sizes[0] + sizes[1] <= budget) {
        return sizes;
    }
    if (budget == 0) {
        return {0, 0};
    }
    if (truncation.strategy == Strategy::kLongestFirst) {
        const size_t shorter = sizes[0] > sizes[1];
        sizes[shorter] = std::min(sizes[shorter], budget / 2);
        sizes[1 - shorter] = budget - sizes[shorter];
        return sizes;
    }
    const size_t cut = truncation.strategy == Strategy::kOnlySecond;
    const size_t whole = sizes[1 - cut];
    if (whole >= budget) {
        refuse(sample, std::string("the ") + (cut ? "first" : "second") + " text has " +
                           std::to_string(whole) + " tokens and may not be truncated, but " +
                           "max_length leaves room for " + std::to_string(budget) + " in both");
    }
    sizes[cut] = budget - whole;
    return sizes;
}

void list_windows(size_t size, size_t share, const Truncation& truncation, size_t sample,
                  std::vector<Window>& windows) {
    windows.clear();
    if (share < size && truncation.stride && *truncation.stride >= share) {
        refuse(sample, "stride is " + std::to_string(*truncation.stride) +
                           ", but must be less than the " + std::to_string(share) +
                           " tokens that max_length leaves for this text");
    }
    for (size_t begin = 0;; begin += share - *truncation.stride) {
        const size_t end = std::min(size, begin + share);
        windows.push_back(truncation.from_left ? Window{size - end, size - begin}
                                               : Window{begin, end});
        if (end == size || !truncation.stride) {
            return;
        }
    }
}

// Every window of one text beside every window of the other, in the order of tokenizers.
void add_rows(size_t sample, const std::vector<Window> (&windows)[2], size_t leading,
              std::vector<Row>& rows) {
    const std::vector<Window>& outer = windows[leading];
    const std::vector<Window>& inner = windows[1 - leading];
    const auto add = [&](Window of_leading, Window of_other) {
        rows.push_back(leading ? Row{sample, {of_other, of_leading}}
                               : Row{sample, {of_leading, of_other}});
        checkpoint_at(rows.size());
    };
    add(outer[0], inner[0]);
    for (const Window& later : std::span(outer).subspan(1)) {
        for (const Window& other : inner) {
            add(later, other);
        }
    }
    for (const Window& other : std::span(inner).subspan(1)) {
        add(outer[0], other);
    }
}

}  // namespace

std::vector<Row> plan_rows(std::span<const Sample> samples,
                           const std::optional<Truncation>& truncation, size_t leading) {
    std::vector<Row> rows;
    rows.reserve(samples.size());
    std::vector<Window> windows[2];
    for (size_t sample = 0; sample < samples.size(); ++sample) {
        const Sizes sizes = {samples[sample].texts[0].size, samples[sample].texts[1].size};
        if (!truncation) {
            rows.push_back({sample, {{0, sizes[0]}, {0, sizes[1]}}});
            checkpoint_at(sample);
            continue;
        }
        const Sizes shares = shares_of(sizes, *truncation, sample);
        for (const size_t text : {0, 1}) {
            list_windows(sizes[text], shares[text], *truncation, sample, windows[text]);
        }
        add_rows(sample, windows, leading, rows);
    }
    return rows;
}

}  // namespace tokenloom
