#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>

#include "base/utf8.h"
#include "python/bindings.h"
#include "vocabulary/folding.h"
#include "vocabulary/json_table.h"
#include "vocabulary/limits.h"
#include "vocabulary/merges.h"
#include "vocabulary/pieces.h"

namespace tokenloom::python {
namespace {

Strings strings_of(const nb::iterable& items) {
    Strings strings;
    for (const nb::handle item : items) {
        strings.push_back(bytes_of(item));
    }
    return strings;
}

ArrayOut<u32> to_rows(std::vector<Merge> merges) {
    const size_t rows = merges.size();
    return to_numpy<u32>(std::move(merges), {rows, 3});
}

nb::object bytes_object(std::string_view bytes) {
    return nb::bytes(bytes.data(), bytes.size());
}

template <auto convert>
nb::object piece_or_none(const Pieces& pieces, i64 id) {
    const bool exists = id >= 0 && id < kNoId && pieces.has(u32(id));
    return exists ? nb::object(convert(pieces[u32(id)])) : nb::none();
}

template <auto convert>
nb::list all_pieces(const Pieces& pieces) {
    nb::list all;
    for (u32 id = 0; id < pieces.size(); ++id) {
        all.append(piece_or_none<convert>(pieces, id));
    }
    return all;
}

void bind_pieces(nb::module_& module) {
    using Ids = std::optional<ArrayIn<i64>>;
    nb::class_<Pieces>(module, "Pieces")
        .def(
            "__init__",
            [](Pieces* self, const Strings& strings, const Ids& ids) {
                new (self) Pieces(strings, ids ? span_of(*ids) : std::span<const i64>());
            },
            "strings"_a, "ids"_a = nb::none())
        .def("__len__", &Pieces::size)
        .def_prop_ro("distinct", &Pieces::distinct)
        .def("ids",
             [](const Pieces& self) {
                 const std::span<const u32> ids = self.ids();
                 return to_numpy<u32>(std::vector<u32>(ids.begin(), ids.end()), {ids.size()});
             })
        .def("find",
             [](const Pieces& self, nb::handle piece) {
                 const u32 id = self.find(bytes_of(piece));
                 return id == kNoId ? std::nullopt : std::optional(id);
             })
        .def("text", piece_or_none<str_of>)
        .def("raw", piece_or_none<bytes_object>)
        .def("texts", all_pieces<str_of>)
        .def("raws", all_pieces<bytes_object>)
        .def("first_invalid",
             [](const Pieces& self) -> std::optional<u32> {
                 for (const u32 id : self.ids()) {
                     if (!utf8::is_valid(self[id])) {
                         return id;
                     }
                 }
                 return std::nullopt;
             })
        .def("to_printable", to_printable)
        .def("from_printable", from_printable, "keep_others"_a)
        .def("with_swapped", [](const Pieces& self, u32 first,
                                u32 second) { return with_swapped(self, first, second); })
        .def(
            "merges_by_name",
            [](const Pieces& self, const Strings& names, bool joined, size_t prefix_size) {
                std::vector<Merge> merges;
                without_gil([&] { merges = merges_by_name(self, names, joined, prefix_size); });
                return to_rows(std::move(merges));
            },
            "names"_a, "joined"_a, "prefix_size"_a = 0)
        .def("merges_by_splitting", [](const Pieces& self, const ArrayIn<u32>& targets) {
            std::vector<Merge> merges;
            without_gil([&] { merges = merges_by_splitting(self, span_of(targets)); });
            return to_rows(std::move(merges));
        });
}

}  // namespace

void bind_vocabulary(nb::module_& module) {
    module.attr("ID_LIMIT") = kNoId;
    module.attr("LONGEST_TOKEN") = kLongestToken;
    nb::class_<Strings>(module, "Strings")
        .def("__init__", [](Strings* self,
                            const nb::iterable& items) { new (self) Strings(strings_of(items)); })
        .def("__len__", &Strings::size)
        .def("__getitem__", [](const Strings& self, size_t index) {
            if (index >= self.size()) {
                throw nb::index_error();
            }
            return str_of(self[index]);
        });
    bind_pieces(module);
    module.def(
        "read_json_table",
        [](const ArrayIn<u8>& json, std::string_view item, bool exact) {
            const std::string_view text(reinterpret_cast<const char*>(json.data()), json.size());
            JsonTable table;
            without_gil([&] { table = read_json_table(text, item, exact); });
            const size_t count = table.numbers.size();
            return std::pair(std::move(table.strings),
                             to_numpy<double>(std::move(table.numbers), {count}));
        },
        "json"_a, "item"_a, "exact"_a = false);
}

}  // namespace tokenloom::python
