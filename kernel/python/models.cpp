#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "models/bpe/bpe.h"
#include "models/renumbered.h"
#include "models/suppressing_model.h"
#include "models/unigram/sentencepiece_unigram.h"
#include "models/word_level.h"
#include "models/wordpiece/wordpiece.h"
#include "python/bindings.h"

namespace tokenloom::python {
namespace {

using SharedModel = std::shared_ptr<Model>;

u32 id_or_none(std::optional<u32> id) {
    require(!id || *id < kNoId, "the unknown token's id is out of range");
    return id.value_or(kNoId);
}

// The arguments are taken by reference, so that no Python object is released without the GIL.
template <class Kind, class... Arguments>
SharedModel build(const Arguments&... arguments) {
    SharedModel model;
    without_gil([&] { model = std::make_shared<Kind>(arguments...); });
    return model;
}

std::span<const Merge> rows_of(const ArrayIn<u32>& merges) {
    require(merges.size() % 3 == 0, "a merge has three ids");
    return {reinterpret_cast<const Merge*>(merges.data()), merges.size() / 3};
}

SharedModel make_bpe(const Pieces& pieces, const ArrayIn<u32>& merges,
                     const std::optional<ArrayIn<u32>>& ranks, bool bytewise, bool byte_fallback,
                     bool drop_unknown, std::optional<u32> unknown, bool fuse_unknown,
                     std::string prefix, std::string suffix, bool whole_words, bool keep_all_merges,
                     bool final_drops) {
    const std::span rows = rows_of(merges);
    const BpeOptions options{
        bytewise,          byte_fallback,     drop_unknown, id_or_none(unknown), fuse_unknown,
        std::move(prefix), std::move(suffix), whole_words,  keep_all_merges,     final_drops};
    return build<Bpe>(pieces, rows, ranks ? span_of(*ranks) : std::span<const u32>(), options);
}

SharedModel renumbered(const Model& segmenter, const Pieces& vocabulary, const ArrayIn<u32>& ids,
                       std::optional<u32> unknown, std::optional<u32> foreign) {
    const Renumbering renumbering(vocabulary, span_of(ids), id_or_none(unknown),
                                  id_or_none(foreign));
    if (const auto* bpe = dynamic_cast<const Bpe*>(&segmenter)) {
        return build<Renumbered<Bpe>>(*bpe, renumbering);
    }
    const auto* unigram = dynamic_cast<const SentencePieceUnigram*>(&segmenter);
    require(unigram, "only BPE and sentencepiece's Unigram can be renumbered");
    return build<Renumbered<SentencePieceUnigram>>(*unigram, renumbering);
}

// For each split its score, and a row for each token: the id, and its start and end in bytes.
nb::list best_splits(const Model& model, nb::str word, size_t count) {
    const auto* unigram = dynamic_cast<const Unigram*>(&model);
    const std::string_view bytes = bytes_of(word);
    require(unigram && !bytes.empty() && bytes.size() <= kLongestText,
            "the best splits need a Unigram model, and a text of 1 byte to 2 GB");
    nb::list all;
    for (Unigram::Split& split : computed([&] {
             Buffer<char> text;  // It has the slack at its end that a model may read.
             text.append(bytes.data(), bytes.size());
             return unigram->best_splits({text.data(), text.size()}, count);
         })) {
        const size_t tokens = split.tokens.size();
        all.append(
            nb::make_tuple(to_numpy<u32>(std::move(split.tokens), {tokens, 3}), split.score));
    }
    return all;
}

Pieces without(const Pieces& pieces, std::vector<u32> ids) {
    std::sort(ids.begin(), ids.end());
    return pieces.rewritten([&](u32 id, std::string& out) {
        const bool kept = !std::binary_search(ids.begin(), ids.end(), id);
        out += kept ? pieces[id] : "";
        return kept;
    });
}

}  // namespace

void bind_models(nb::module_& module) {
    module.def("pieces_without", without);
    module.def("canonical_merges",
               [](const Pieces& pieces, const ArrayIn<u32>& merges, const ArrayIn<u32>& ranks) {
                   std::vector<u32> canonical;
                   without_gil([&] {
                       canonical = Bpe::canonical_merges(pieces, rows_of(merges), span_of(ranks));
                   });
                   return canonical;
               });
    nb::class_<Model>(module, "Model")
        .def("can_produce", &Model::can_produce)
        .def("renumbered", renumbered, "vocabulary"_a, "ids"_a, "unknown"_a.none(),
             "foreign"_a.none())
        .def("best_splits", best_splits)
        .def("suppressing",
             [](SharedModel self, std::vector<u32> ids, SharedModel spare) -> SharedModel {
                 return std::make_shared<SuppressingModel>(self, spare, std::move(ids));
             })
        .def_static("bpe", make_bpe, "pieces"_a, "merges"_a, "ranks"_a.none(), "bytewise"_a,
                    "byte_fallback"_a, "drop_unknown"_a, "unknown"_a.none(), "fuse_unknown"_a,
                    "prefix"_a, "suffix"_a, "whole_words"_a, "keep_all_merges"_a,
                    "final_drops"_a = false)
        .def_static(
            "word_piece",
            [](const Pieces& pieces, std::optional<u32> unknown, const std::string& prefix,
               size_t most_chars) -> SharedModel {
                return build<WordPiece>(pieces, id_or_none(unknown), prefix, most_chars);
            },
            "pieces"_a, "unknown"_a.none(), "prefix"_a, "most_chars"_a)
        .def_static(
            "unigram",
            [](const Pieces& pieces, const ArrayIn<double>& scores, std::optional<u32> unknown,
               bool byte_fallback, bool running_sum, bool longest_first) -> SharedModel {
                const u32 id = id_or_none(unknown);
                return running_sum
                           ? build<SentencePieceUnigram>(pieces, span_of(scores), id, byte_fallback)
                           : build<Unigram>(pieces, span_of(scores), id, byte_fallback,
                                            longest_first);
            },
            "pieces"_a, "scores"_a, "unknown"_a.none(), "byte_fallback"_a, "running_sum"_a,
            "longest_first"_a = false)
        .def_static(
            "word_level",
            [](const Pieces& pieces, std::optional<u32> unknown, std::optional<u32> mark,
               bool byte_fallback) -> SharedModel {
                return std::make_shared<WordLevel>(pieces, id_or_none(unknown), mark,
                                                   byte_fallback);
            },
            "pieces"_a, "unknown"_a.none(), "mark"_a = nb::none(), "byte_fallback"_a = false);
}

}  // namespace tokenloom::python
