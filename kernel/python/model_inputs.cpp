// Encoded texts as the padded arrays or lists that a model takes.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "base/interrupt.h"
#include "engine/engine.h"
#include "model_inputs/collator.h"
#include "python/collector_pause.h"
#include "python/documents.h"

namespace tokenloom::python {
namespace {

// Handing the GIL over takes longer than writing fewer tokens than this.
constexpr size_t kWorthReleasing = 4096;

// Signals are noticed after each row, and after this many items of a long one.
constexpr size_t kListedAtOnce = 1 << 16;

// Ids, row starts, offsets and word ids, as `Call.encode_batch` gives them.
using Encoded = std::tuple<ArrayIn<u32>, ArrayIn<i64>, ArrayIn<i32>, ArrayIn<i32>>;

// The same texts may have been encoded in several passes, each of which left some of them empty
// or unfinished. The longest result for a text counts.
void read_texts(const std::vector<Encoded>& passes, size_t text, bool placed,
                std::vector<Sample>& samples) {
    for (const auto& [ids, starts, offsets, words] : passes) {
        if (starts.size() != samples.size() + 1 ||
            (placed && (offsets.size() != 2 * ids.size() || words.size() != ids.size()))) {
            throw BadInput("the arrays of a batch do not agree in size");
        }
        for (size_t row = 0; row < samples.size(); ++row) {
            const size_t begin = size_t(starts.data()[row]);
            const size_t end = size_t(starts.data()[row + 1]);
            if (begin > end || end > ids.size()) {
                throw BadInput("row " + std::to_string(row) + " does not lie within the ids");
            }
            checkpoint_at(row);
            Sequence& sequence = samples[row].texts[text];
            if (end - begin > sequence.size) {
                const auto* places = reinterpret_cast<const Offset*>(offsets.data());
                sequence = {ids.data() + begin, placed ? places + begin : nullptr,
                            placed ? words.data() + begin : nullptr, end - begin};
            }
        }
    }
}

nb::object item_of(Field field, const i64* values, size_t index) {
    if (field == Field::kOffsets) {
        // Two numbers make no cycle. The collector would find that out for millions at once.
        nb::object pair = nb::make_tuple(values[2 * index], values[2 * index + 1]);
        PyObject_GC_UnTrack(pair.ptr());
        return pair;
    }
    const bool is_none = field != Field::kIds && values[index] < 0;
    return is_none ? nb::none() : nb::object(nb::int_(values[index]));
}

nb::list row_as_list(Field field, const i64* values, size_t begin, size_t end) {
    const auto is_id = [](i64 value) { return u64(value) < kNoId; };
    if (field != Field::kOffsets && std::all_of(values + begin, values + end, is_id)) {
        return list_of(std::span(values + begin, values + end));
    }
    nb::list row;
    for (size_t index = begin; index < end; ++index) {
        row.append(item_of(field, values, index));
        if (index % kListedAtOnce == 0) {
            check_signals();
        }
    }
    return row;
}

nb::object as_lists(const Collator& collator, Field field, Buffer<i64> values) {
    const std::vector<size_t>& starts = collator.starts();
    nb::list rows;
    for (size_t row = 0; row + 1 < starts.size(); ++row) {
        rows.append(row_as_list(field, values.data(), starts[row], starts[row + 1]));
        check_signals();
    }
    return rows;
}

nb::object as_array(const Collator& collator, Field field, Buffer<i64> values) {
    const std::vector<size_t>& starts = collator.starts();
    const size_t rows = collator.rows().size();
    const size_t width = rows ? starts[1] : 0;
    for (size_t row = 1; row < rows; ++row) {
        if (const size_t length = starts[row + 1] - starts[row]; length != width) {
            throw BadInput("rows 0 and " + std::to_string(row) + " have " + std::to_string(width) +
                           " and " + std::to_string(length) +
                           " tokens, so they make no array; pad and truncate them, or ask for "
                           "lists");
        }
    }
    return nb::cast(field == Field::kOffsets ? to_numpy<i64>(std::move(values), {rows, width, 2})
                                             : to_numpy<i64>(std::move(values), {rows, width}));
}

nb::list sample_numbers(const Collator& collator) {
    nb::list numbers;
    for (const Row& row : collator.rows()) {
        numbers.append(row.sample);
        check_signals();
    }
    return numbers;
}

// One array or list for each field, and after those, with a stride, each row's sample.
nb::list arrange(const Layout& layout, const std::vector<Field>& fields,
                 const std::vector<Encoded>& first, const std::vector<Encoded>& second,
                 bool lists) {
    const bool placed = std::any_of(fields.begin(), fields.end(), [](Field field) {
        return field == Field::kOffsets || field == Field::kWords;
    });
    const size_t count = std::max<size_t>(std::get<1>(first.at(0)).size(), 1) - 1;
    std::vector<Sample> samples;
    const auto plan = [&] {
        samples.reserve(count);
        in_steps(count, [&](size_t, size_t end) { samples.resize(end); });
        read_texts(first, 0, placed, samples);
        read_texts(second, 1, placed, samples);
        return Collator(layout, samples);
    };
    // With a stride, a few samples can make any number of rows.
    const bool overflows = layout.truncation && layout.truncation->stride;
    const Collator collator = count < kWorthReleasing && !overflows ? plan() : computed(plan);

    std::vector<Buffer<i64>> filled;
    const auto fill = [&] {
        for (const Field field : fields) {
            filled.push_back(collator.fill(field));
        }
    };
    collator.starts().back() < kWorthReleasing ? fill() : without_gil(fill);

    const CollectorPause pause;
    nb::list results;
    for (size_t index = 0; index < fields.size(); ++index) {
        results.append(
            (lists ? as_lists : as_array)(collator, fields[index], std::move(filled[index])));
    }
    if (overflows) {
        results.append(sample_numbers(collator));
    }
    return results;
}

constexpr Document kEmpty = {"", 0, Units::kAscii};

// The start of each long document, up to a cut within `units`. The others become empty.
std::optional<Documents> heads_of(const Documents& documents, const Engine& engine, size_t units) {
    const auto is_long = [&](const Document& document) { return document.size > units; };
    if (std::none_of(documents.items.begin(), documents.items.end(), is_long)) {
        return std::nullopt;
    }
    Documents heads = documents;
    without_gil([&] {
        for (Document& document : heads.items) {
            std::optional<Cut> cut;
            if (is_long(document)) {
                cut = engine.last_cut({document.data, units, document.units});
                checkpoint();
            }
            document.size = cut ? cut->position : 0;
        }
    });
    return heads;
}

Documents emptied(const Documents& documents, const ArrayIn<bool>& rows) {
    Documents rest = documents;
    for (size_t row = 0; row < std::min(rows.size(), rest.items.size()); ++row) {
        if (rows.data()[row]) {
            rest.items[row] = kEmpty;
        }
    }
    return rest;
}

void make_layout(Layout* self, const std::vector<std::tuple<i32, u32, u32>>& slots,
                 std::optional<Truncation> truncation, std::optional<Padding> padding,
                 const nb::bytes& leads) {
    Layout layout{{}, truncation, padding, std::vector<Lead>(leads.size())};
    for (const auto& [text, id, type] : slots) {
        require(text >= Slot::kNoText && text <= 1, "a template names a third text");
        layout.slots.push_back({text, id, type});
    }
    require(!padding || padding->multiple > 0, "rows cannot be a multiple of 0 long");
    std::copy_n(static_cast<const Lead*>(leads.data()), leads.size(), layout.leads.begin());
    new (self) Layout(std::move(layout));
}

void bind_choices(nb::module_& module) {
    nb::enum_<Strategy>(module, "Strategy")
        .value("longest_first", Strategy::kLongestFirst)
        .value("only_first", Strategy::kOnlyFirst)
        .value("only_second", Strategy::kOnlySecond);
    nb::enum_<Field>(module, "Field")
        .value("input_ids", Field::kIds)
        .value("token_type_ids", Field::kTypes)
        .value("attention_mask", Field::kAttention)
        .value("special_tokens_mask", Field::kSpecial)
        .value("offset_mapping", Field::kOffsets)
        .value("word_ids", Field::kWords)
        .value("sequence_ids", Field::kTexts);
    nb::enum_<Lead>(module, "Lead", nb::is_arithmetic())
        .value("ONE_SPACE", Lead::kOneSpace)
        .value("ONLY_SPACE", Lead::kOnlySpace)
        .value("TAKES_SPACES", Lead::kTakesSpaces);
}

}  // namespace

void bind_inputs(nb::module_& module) {
    bind_choices(module);
    nb::class_<Truncation>(module, "Truncation")
        .def(nb::init<size_t, Strategy, bool, std::optional<size_t>>(), "budget"_a, "strategy"_a,
             "from_left"_a, "stride"_a.none());
    nb::class_<Padding>(module, "Padding")
        .def(nb::init<std::optional<size_t>, size_t, bool, std::optional<i64>, u32>(),
             "length"_a.none(), "multiple"_a, "on_left"_a, "id"_a.none(), "type_id"_a);
    nb::class_<Layout>(module, "Layout")
        .def("__init__", make_layout, "slots"_a, "truncation"_a.none(), "padding"_a.none(),
             "leads"_a)
        .def("arrange", arrange);
    module.def("heads_of", heads_of);
    module.def("emptied", emptied);
}

}  // namespace tokenloom::python
