#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "engine/engine.h"
#include "python/documents.h"
#include "simd/tier.h"

namespace tokenloom::python {
namespace {

// Handing the GIL over takes longer than encoding a text of fewer units than this.
constexpr size_t kWorthReleasing = 1024;

size_t cache_bytes = 0;

Document document_of(nb::handle text) {
    Document document;
    if (!read_document(text.ptr(), document)) {
        raise_error("InputTypeError",
                    std::string("text must be str or bytes, not ") + Py_TYPE(text.ptr())->tp_name);
    }
    return document;
}

// Where the text at fault first stands in a document, as the end of a message.
std::string position_of(const BadRow& problem, const Document& document) {
    if (problem.culprit.empty()) {
        return "";
    }
    return computed([&] {
        Buffer<char> bytes;
        document.append_to(bytes, 0, document.size);
        const size_t at = std::string_view(bytes.data(), bytes.size()).find(problem.culprit);
        const Document copy{bytes.data(), bytes.size(), Units::kUtf8};
        return at == std::string_view::npos
                   ? ""
                   : " at position " + std::to_string(copy.count_chars(0, at));
    });
}

// An engine, with the options of a call.
class Call {
public:
    Call(std::shared_ptr<const Engine> engine, bool add_special,
         std::optional<std::vector<u32>> specials, double dropout, u64 seed, bool continued,
         bool unfinished, std::vector<u32> markup)
        : engine_(std::move(engine)),
          specials_(specials.value_or(std::vector<u32>())),
          markup_(std::move(markup)) {
        std::sort(specials_.begin(), specials_.end());
        std::sort(markup_.begin(), markup_.end());
        request_ = {.add_special = add_special,
                    .specials = {!specials, specials_, markup_},
                    .dropout = dropout,
                    .seed = seed,
                    .continued = continued,
                    .unfinished = unfinished};
    }
    Call(const Call&) = delete;

    nb::list encode(nb::handle text) const {
        nb::list ids = nb::steal<nb::list>(nb::handle());
        run_one(text, request_for(Detail::kIds),
                [&](const Output& out) { ids = list_of({out.ids.data(), out.ids.size()}); });
        return ids;
    }

    // The ids, and the bytes of their offsets. `Specials` explains `trusted`.
    nb::tuple encode_guarded(nb::handle text, const nb::bytes& trusted) const {
        require(trusted.size() == document_of(text).size, "each character needs its trust");
        Request request = request_for(Detail::kOffsets);
        request.specials.trusted = bytes_of(trusted);
        nb::tuple result;
        run_one(text, request, [&](const Output& out) {
            result =
                nb::make_tuple(list_of({out.ids.data(), out.ids.size()}),
                               nb::bytes(out.offsets.data(), out.offsets.size() * sizeof(Offset)));
        });
        return result;
    }

    size_t count(nb::handle text) const {
        size_t count = 0;
        run_one(text, request_for(Detail::kCount), [&](const Output& out) { count = out.count; });
        return count;
    }

    nb::tuple encode_batch(const Documents& documents, Detail detail, size_t threads) const {
        Output out = run(documents.items, request_for(detail), threads, true);
        const size_t rows = out.row_ends.size();
        const size_t ids = out.ids.size();
        const size_t places = out.offsets.size();
        return nb::make_tuple(to_numpy<u32>(std::move(out.ids), {ids}),
                              to_numpy<i64>(std::move(out.row_ends), {rows}),
                              to_numpy<i32>(std::move(out.offsets), {places, 2}),
                              to_numpy<i32>(std::move(out.words), {places}));
    }

private:
    Request request_for(Detail detail) const {
        Request request = request_;
        request.detail = detail;
        request.cache_bytes = cache_bytes;
        return request;
    }

    template <class Use>
    void run_one(nb::handle text, const Request& request, Use use) const {
        const Document document = document_of(text);
        if (Engine::useful_threads({&document, 1}) > 1) {
            return use(run({&document, 1}, request, 0, false));
        }
        const auto politely = [&](const auto& work) {
            document.size < kWorthReleasing ? work() : without_gil(work);
        };
        try {
            engine_->encode_one(document, request, politely, use);
        } catch (const BadRow& problem) {
            throw BadInput(problem.what() + position_of(problem, document));
        }
    }

    // With `threads` 0, as many as the process's default.
    Output run(std::span<const Document> documents, const Request& request, size_t threads,
               bool names_row) const {
        const size_t useful = Engine::useful_threads(documents);
        if (threads == 0 && useful > 1) {
            threads = nb::cast<size_t>(
                nb::module_::import_("tokenloom.config").attr("default_threads")());
        }
        Output out;
        try {
            without_gil(
                [&] { out = engine_->encode(documents, request, std::min(threads, useful)); });
        } catch (const BadRow& problem) {
            const std::string row = names_row ? "texts[" + std::to_string(problem.row) + "]: " : "";
            throw BadInput(row + problem.what() + position_of(problem, documents[problem.row]));
        }
        return out;
    }

    std::shared_ptr<const Engine> engine_;
    std::vector<u32> specials_;
    std::vector<u32> markup_;
    Request request_;
};

void make_engine(Engine* self, std::shared_ptr<const Pipeline> pipeline,
                 std::shared_ptr<const Model> model, std::string word_prefix,
                 std::vector<u32> before, std::vector<u32> after, const Pieces& pieces,
                 std::vector<bool> trims, u32 unknown_id) {
    new (self)
        Engine({std::move(pipeline), std::move(model), std::move(word_prefix), std::move(before),
                std::move(after), Trimming(pieces, std::move(trims), unknown_id)});
}

void bind_settings(nb::module_& module) {
    module.def("set_cache_bytes", [](size_t bytes) { return std::exchange(cache_bytes, bytes); });
    module.def("set_window_size", [](size_t units) {
        const size_t old = window_size();
        set_window_size(units);
        return old;
    });
    module.def("tiers", [] {
        std::vector<std::string_view> names;
        for (const Tier& next : available_tiers()) {
            names.push_back(next.name);
        }
        return names;
    });
    module.def("tier", [] { return tier().name; });
    module.def("set_tier", [](std::string_view name) {
        const std::string_view old = tier().name;
        set_tier(name);
        return old;
    });
}

}  // namespace

void bind_engine(nb::module_& module) {
    bind_settings(module);
    module.def("first_invalid_utf8", [](const nb::bytes& data) {
        const size_t at = first_invalid_utf8(bytes_of(data));
        return at < data.size() ? std::optional(at) : std::nullopt;
    });
    nb::class_<Documents>(module, "Documents")
        .def("__init__",
             [](Documents* self, nb::handle texts) { new (self) Documents(Documents::of(texts)); })
        .def("__len__", [](const Documents& self) { return self.items.size(); });
    nb::enum_<Detail>(module, "Detail")
        .value("COUNT", Detail::kCount)
        .value("IDS", Detail::kIds)
        .value("OFFSETS", Detail::kOffsets);
    nb::class_<Engine>(module, "Engine")
        .def("__init__", make_engine, "pipeline"_a, "model"_a, "word_prefix"_a, "before"_a,
             "after"_a, "pieces"_a, "trims"_a, "unknown_id"_a)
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
        .def("encode_batch", &Call::encode_batch);
}

}  // namespace tokenloom::python
