#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "engine/pipeline.h"
#include "normalizers/edits.h"
#include "normalizers/normal_form.h"
#include "normalizers/sentencepiece.h"
#include "pre_tokenizers/added_tokens.h"
#include "pre_tokenizers/splitters.h"
#include "python/documents.h"

namespace tokenloom::python {
namespace {

using TableIn = std::pair<ArrayIn<u32>, ArrayIn<u8>>;
using Mapping = std::tuple<ArrayIn<u32>, ArrayIn<u32>, ArrayIn<u32>>;

CodeTable table_of(const TableIn& table) {
    return {vector_of(table.first), vector_of(table.second)};
}

CharMapping mapping_of(const Mapping& mapping) {
    const auto& [keys, ends, chars] = mapping;
    return {vector_of(keys), vector_of(ends), vector_of(chars)};
}

template <class Base, class Derived, class... Arguments>
std::shared_ptr<Base> make(Arguments&&... arguments) {
    return std::make_shared<Derived>(std::forward<Arguments>(arguments)...);
}

void bind_rules(nb::module_& module) {
    nb::enum_<ActionRule::Action>(module, "Action", nb::is_arithmetic())
        .value("DELETE", ActionRule::kDelete)
        .value("TO_SPACE", ActionRule::kToSpace)
        .value("PAD_WITH_SPACES", ActionRule::kPadWithSpaces);
    nb::class_<Rule>(module, "Rule", nb::dynamic_attr())
        .def_prop_ro("is_contextual", &Rule::is_contextual)
        .def_static(
            "actions",
            [](const TableIn& actions) { return make<Rule, ActionRule>(table_of(actions)); })
        .def_static(
            "mapping",
            [](const Mapping& mapping) { return make<Rule, MappingRule>(mapping_of(mapping)); })
        .def_static("printable", [] { return make<Rule, PrintableRule>(); })
        .def_static("normal_form",
                    [](const Mapping& decompositions, const TableIn& classes,
                       const ArrayIn<u32>& compositions) {
                        return make<Rule, NormalForm>(mapping_of(decompositions), table_of(classes),
                                                      span_of(compositions));
                    })
        .def_static("clusters", [](const nb::bytes& charsmap, const TableIn& classes) {
            return make<Rule, ClusterRule>(Charsmap(bytes_of(charsmap)), table_of(classes));
        });
}

// Where each match starts and ends, in characters.
std::vector<std::pair<size_t, size_t>> find_all(const Regex& regex, const nb::str& source) {
    Document document;
    read_document(source.ptr(), document);
    Buffer<char> bytes;
    document.append_to(bytes, 0, document.size);
    if (bytes.size() > kLongestText) {
        throw BadInput("a pattern cannot search a text of over 2 GB");
    }
    const Text text{.data = bytes.data(), .size = u32(bytes.size())};
    std::vector<std::pair<size_t, size_t>> spans;
    u32 done = 0;
    size_t chars = 0;
    const auto chars_before = [&](u32 at) {
        const u32 from = std::exchange(done, at);
        return chars += utf8::count_chars(text.view().substr(from, at - from));
    };
    Search search(regex, text, best_tier());
    while (const std::optional<Match> match = search.next()) {
        const size_t begin = chars_before(match->begin);
        spans.emplace_back(begin, chars_before(match->end));
    }
    return spans;
}

void bind_patterns(nb::module_& module) {
    nb::enum_<Behavior>(module, "Behavior")
        .value("Isolated", Behavior::kIsolated)
        .value("Removed", Behavior::kRemoved)
        .value("Contiguous", Behavior::kContiguous)
        .value("MergedWithPrevious", Behavior::kMergedWithPrevious)
        .value("MergedWithNext", Behavior::kMergedWithNext);
    nb::enum_<Grammar>(module, "Grammar")
        .value("GPT2", Grammar::kGpt2)
        .value("CL100K", Grammar::kCl100k)
        .value("QWEN", Grammar::kQwen)
        .value("O200K", Grammar::kO200k)
        .value("TEKKEN", Grammar::kTekken)
        .value("DEEPSEEK", Grammar::kDeepSeek)
        .value("WORDS", Grammar::kWords);
    nb::class_<Regex>(module, "Automaton", nb::dynamic_attr())
        .def("find_all", find_all)
        .def_static(
            "dfa",
            [](const TableIn& classes, const ArrayIn<u16>& transitions, const ArrayIn<u16>& starts,
               const nb::bytes& first, const nb::bytes& second) {
                return Regex{Dfa(table_of(classes), vector_of(transitions), vector_of(starts)),
                             {ByteSet(bytes_of(first)), ByteSet(bytes_of(second))}};
            })
        .def_static("nfa", [](const ArrayIn<u32>& steps, std::vector<std::vector<u32>> sets,
                              u32 start, const nb::bytes& first, const nb::bytes& second) {
            return Regex{Nfa(span_of(steps), std::move(sets), start),
                         {ByteSet(bytes_of(first)), ByteSet(bytes_of(second))}};
        });
}

void bind_stage(nb::module_& module) {
    using ScannerIn = std::optional<std::pair<Grammar, TableIn>>;
    nb::enum_<Prepend::When>(module, "When")
        .value("ALWAYS", Prepend::When::kAlways)
        .value("IF_MISSING", Prepend::When::kIfMissing)
        .value("IF_MISSING_AT_START", Prepend::When::kIfMissingAtStart);
    nb::class_<Stage>(module, "Stage", nb::dynamic_attr())
        .def_static(
            "added_tokens",
            [](const Strings& contents, std::vector<u32> ids, std::vector<u8> flags,
               const std::optional<TableIn>& word) {
                return make<Stage, AddedTokens>(
                    contents, std::move(ids), std::move(flags),
                    word ? std::optional(table_of(*word)) : std::nullopt);
            },
            "contents"_a, "ids"_a, "flags"_a, "word"_a.none())
        .def_static("rules",
                    [](std::vector<std::shared_ptr<const Rule>> rules) {
                        return make<Stage, CharNormalizer>(std::move(rules));
                    })
        .def_static(
            "sentencepiece",
            [](const nb::bytes& charsmap, const Strings& kept, bool dummy_before, bool dummy_after,
               bool squeeze, u32 space_mark) {
                const SentencePieceNormalizer::Options options{dummy_before, dummy_after, squeeze,
                                                               space_mark};
                return make<Stage, SentencePieceNormalizer>(bytes_of(charsmap), kept, options);
            },
            "charsmap"_a, "kept"_a, "dummy_before"_a, "dummy_after"_a, "squeeze"_a, "space_mark"_a)
        .def_static("replace",
                    [](const Regex& regex, nb::handle content) {
                        return make<Stage, Replace>(regex, std::string(bytes_of(content)));
                    })
        .def_static("prepend",
                    [](nb::handle prefix, Prepend::When when) {
                        return make<Stage, Prepend>(std::string(bytes_of(prefix)), when);
                    })
        .def_static("drop_prefix",
                    [](nb::handle prefix, const Strings& starts, const Strings& wholes) {
                        return make<Stage, DropPrefix>(std::string(bytes_of(prefix)), starts,
                                                       wholes);
                    })
        .def_static("strip", [](bool left, bool right) { return make<Stage, Strip>(left, right); })
        .def_static(
            "split",
            [](const Regex& regex, Behavior behavior, bool invert, const ScannerIn& given) {
                std::optional<Scanner> scanner;
                if (given) {
                    scanner = Scanner{given->first, table_of(given->second)};
                }
                return make<Stage, PatternSplitter>(regex, behavior, invert, std::move(scanner));
            },
            "automaton"_a, "behavior"_a, "invert"_a, "scanner"_a.none())
        .def_static(
            "scripts",
            [](const TableIn& scripts) { return make<Stage, ScriptSplitter>(table_of(scripts)); })
        .def_static("fixed_length",
                    [](size_t length) { return make<Stage, LengthSplitter>(length); });
}

// Lists words as Python tuples: the text, and where it starts and ends in the document.
class WordLister final : public WordSink {
public:
    void text(const Text& text) override {
        words.append(nb::make_tuple(str_of(text.view()), text.alignments[0],
                                    text.alignments[text.size - 1] + 1));
    }

    void spans(const Text& whole, const Spans& spans) override {
        for (size_t index = 0; index < spans.count; ++index) {
            text(whole.slice(spans.starts[index], spans.ends[index]));
        }
    }

    void token(u32, bool, const Text& taken) override { text(taken); }

    nb::list words;
};

nb::list split_each(const Pipeline& pipeline, nb::handle texts) {
    WordLister lister;
    PipelineRunner runner(pipeline, nullptr, lister);
    nb::list all;
    const Documents documents = Documents::of(texts);
    for (const Document& document : documents.items) {
        runner.send(document, 0, document.size, false, 0);
        all.append(std::exchange(lister.words, nb::list()));
    }
    return all;
}

}  // namespace

void bind_stages(nb::module_& module) {
    bind_rules(module);
    bind_patterns(module);
    bind_stage(module);
    module.def("tiers", [] {
        std::vector<std::string_view> names;
        for (const Tier& next : available_tiers()) {
            names.push_back(next.name);
        }
        return names;
    });
    nb::class_<Pipeline>(module, "Pipeline")
        .def(
            "__init__",
            [](Pipeline* self, std::vector<std::shared_ptr<const Stage>> stages,
               bool needs_alignments, size_t window_size, std::string_view tier) {
                require(std::count(stages.begin(), stages.end(), nullptr) == 0,
                        "a stage is missing");
                require(stages.size() <= Pipeline::kMostStages,
                        "the tokenizer has more than 256 stages");
                new (self) Pipeline{std::move(stages), needs_alignments,
                                    std::clamp<size_t>(window_size, 1, 1 << 24), &tier_named(tier)};
            },
            "stages"_a, "needs_alignments"_a = false, "window_size"_a = Pipeline().window_size,
            "tier"_a = best_tier().name)
        .def("split", split_each);
}

}  // namespace tokenloom::python
