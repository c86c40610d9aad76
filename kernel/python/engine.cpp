#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/call.h"

namespace tokenloom::python {
namespace {

void make_engine(Engine* self, std::shared_ptr<const Pipeline> pipeline,
                 std::shared_ptr<const Model> model, std::string word_prefix,
                 std::vector<u32> before, std::vector<u32> after, const Pieces& pieces,
                 std::vector<bool> trims, u32 unknown_id, const Pieces* words) {
    EngineParts parts{std::move(pipeline),
                      std::move(model),
                      std::move(word_prefix),
                      std::move(before),
                      std::move(after),
                      Trimming(pieces, std::move(trims), unknown_id),
                      {}};
    if (words) {
        without_gil([&] { parts.words = {*parts.model, *words, parts.word_prefix}; });
    }
    new (self) Engine(std::move(parts));
}

void bind_settings(nb::module_& module) {
    module.def("set_cache_bytes",
               [](size_t bytes) { return settings.cache_bytes.exchange(bytes); });
    module.def("set_thread_counter",
               [](nb::callable function) { settings.count_threads = function.release(); });
}

}  // namespace

void bind_engine(nb::module_& module) {
    bind_settings(module);
    module.attr("LONGEST_UNCUT") = Pipeline::kLongestUncut;
    module.def("first_invalid_utf8", [](const nb::bytes& data) {
        const size_t at = first_invalid_utf8(bytes_of(data));
        return at < data.size() ? std::optional(at) : std::nullopt;
    });
    module.def(
        "count_line_ends",
        [](const nb::bytes& data, bool lone_returns) {
            return count_line_ends(bytes_of(data), lone_returns);
        },
        "data"_a, "lone_returns"_a = true);
    nb::class_<Documents>(module, "Documents")
        .def("__init__",
             [](Documents* self, nb::handle texts) { new (self) Documents(Documents::of(texts)); })
        .def("__len__", [](const Documents& self) { return self.items.size(); });
    nb::enum_<Detail>(module, "Detail")
        .value("COUNT", Detail::kCount)
        .value("NARROW_IDS", Detail::kNarrowIds)
        .value("IDS", Detail::kIds)
        .value("OFFSETS", Detail::kOffsets);
    nb::class_<Engine>(module, "Engine")
        .def("__init__", make_engine, "pipeline"_a, "model"_a, "word_prefix"_a, "before"_a,
             "after"_a, "pieces"_a, "trims"_a, "unknown_id"_a, "words"_a.none())
        .def("last_cut", [](const Engine& self, nb::handle text) {
            const std::optional<Cut> cut = self.last_cut(document_of(text));
            return cut ? std::optional(cut->position) : std::nullopt;
        });
    nb::class_<Call>(module, "Call")
        .def(nb::init<std::shared_ptr<const Engine>, bool, std::optional<std::vector<u32>>, double,
                      u64, bool, bool, std::vector<u32>>(),
             "engine"_a, "add_special"_a = true, "specials"_a = nb::none(), "dropout"_a = 0.0,
             "seed"_a = 0, "continued"_a = false, "unfinished"_a = false,
             "markup"_a = std::vector<u32>())
        .def("encode", &Call::encode, nb::arg().none())
        .def("encode_guarded", &Call::encode_guarded)
        .def("count", &Call::count, nb::arg().none())
        .def("count_all", &Call::count_all)
        .def("encode_batch", &Call::encode_batch);
}

}  // namespace tokenloom::python
