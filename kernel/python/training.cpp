#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "base/utf8.h"
#include "python/bindings.h"
#include "python/documents.h"
#include "training/bpe.h"
#include "training/counter.h"
#include "training/unigram.h"

namespace tokenloom::python {
namespace {

using namespace training;

// Flat ids and the starts of their rows.
using Rows = std::optional<std::pair<ArrayIn<u32>, ArrayIn<i64>>>;

using BoundariesIn = std::optional<std::tuple<ArrayIn<u8>, ArrayIn<u8>, ArrayIn<u8>>>;

std::optional<Boundaries> boundaries_of(const BoundariesIn& given) {
    if (!given) {
        return std::nullopt;
    }
    const auto& [firsts, lasts, forbidden] = *given;
    return Boundaries{vector_of(firsts), vector_of(lasts), vector_of(forbidden)};
}

template <class T>
ArrayOut<T> to_array(std::vector<T> values) {
    const size_t size = values.size();
    return to_numpy<T>(std::move(values), {size});
}

WordCounts word_counts_of(const Strings& words, const ArrayIn<u64>& counts) {
    require(words.size() == counts.size(), "each word needs one count");
    for (size_t index = 0; index < words.size(); ++index) {
        require(utf8::is_valid(words[index]), "a word is not text");
    }
    return {words, vector_of(counts)};
}

void bind_word_counts(nb::module_& module) {
    nb::class_<WordCounts>(module, "WordCounts")
        .def("__init__",
             [](WordCounts* self, const Strings& words, const ArrayIn<u64>& counts) {
                 new (self) WordCounts(word_counts_of(words, counts));
             })
        .def("__len__", &WordCounts::size)
        .def_ro("words", &WordCounts::words)
        .def("counts", [](const WordCounts& self) { return to_array(self.counts); })
        .def(
            "symbols",
            [](const WordCounts& self, std::string prefix, std::string suffix) {
                return computed([&] { return count_symbols(self, {prefix, suffix}); });
            },
            "prefix"_a = "", "suffix"_a = "");
}

void bind_counter(nb::module_& module) {
    nb::class_<WordCounter>(module, "WordCounter")
        .def(
            "__init__",
            [](WordCounter* self, const Pipeline& pipeline, bool bytewise, bool swapped,
               std::string word_prefix, size_t max_words, size_t threads) {
                new (self)
                    WordCounter(pipeline, {bytewise, swapped, word_prefix}, max_words, threads);
            },
            "pipeline"_a, nb::kw_only(), "bytewise"_a, "swapped"_a, "word_prefix"_a, "max_words"_a,
            "threads"_a)
        .def("add",
             [](WordCounter& self, nb::handle texts) {
                 const Documents documents = Documents::of(texts);
                 without_gil([&] { self.add(documents.items); });
             })
        .def_prop_ro("was_capped", &WordCounter::was_capped)
        .def("finish", [](WordCounter& self) { return computed([&] { return self.finish(); }); });
}

void bind_bpe(nb::module_& module) {
    module.def(
        "learn_merges",
        [](const WordCounts& words, const Pieces& pieces, const Rows& rows, u32 new_pieces,
           u64 min_frequency, std::optional<u64> length_limit, bool byte_fallback,
           std::string prefix, std::string suffix, std::vector<u32> claimable,
           const BoundariesIn& boundaries, const std::optional<nb::callable>& accepts,
           const nb::callable& report) {
            const BpeOptions options{new_pieces,
                                     min_frequency,
                                     length_limit.value_or(UINT64_MAX),
                                     byte_fallback,
                                     {prefix, suffix},
                                     std::move(claimable),
                                     boundaries_of(boundaries),
                                     accepts ? predicate_without_gil(*accepts) : nullptr};
            const auto reporter = callable_without_gil(report);
            LearnedMerges learned = computed([&] {
                SymbolText text = rows ? symbols_from_ids(words, pieces, span_of(rows->first),
                                                          span_of(rows->second))
                                       : symbols_from_characters(words, pieces, options.affixes);
                return learn_merges(std::move(text), pieces, options, reporter);
            });
            const size_t size = learned.merges.size();
            return std::tuple(std::move(learned.pieces),
                              to_numpy<u32>(std::move(learned.merges), {size, 3}),
                              to_array(std::move(learned.counts)));
        },
        "words"_a, "pieces"_a, nb::kw_only(), "rows"_a.none(), "new_pieces"_a, "min_frequency"_a,
        "length_limit"_a.none(), "byte_fallback"_a, "prefix"_a, "suffix"_a, "claimable"_a,
        "boundaries"_a.none(), "accepts"_a.none(), "report"_a);
}

void bind_unigram(nb::module_& module) {
    nb::class_<Segmenter>(module, "Segmenter")
        .def("__init__",
             [](Segmenter* self, const Pieces& pieces, const ArrayIn<u32>& ids,
                const ArrayIn<double>& scores) {
                 without_gil([&] { new (self) Segmenter(pieces, span_of(ids), span_of(scores)); });
             })
        .def("usage",
             [](const Segmenter& self, const WordCounts& words, size_t threads) {
                 return to_array(computed([&] { return self.usage(words, threads); }));
             })
        .def("replacement_sizes", [](const Segmenter& self) {
            return to_array(computed([&] { return self.replacement_sizes(); }));
        });
}

}  // namespace

void bind_training(nb::module_& module) {
    bind_word_counts(module);
    bind_counter(module);
    bind_bpe(module);
    bind_unigram(module);
}

}  // namespace tokenloom::python
