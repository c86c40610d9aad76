#include "training/symbols.h"

#include <algorithm>

#include "base/utf8.h"
#include "training/flat_map.h"

namespace tokenloom::training {
namespace {

// A symbol's key is its code point and these flags.
constexpr u32 kPrefixed = 1 << 21;
constexpr u32 kSuffixed = 1 << 22;

template <class Visit>
TOKENLOOM_INLINE void for_each_key(std::string_view word, const Affixes& affixes, Pacer& pacer,
                                   Visit visit) {
    const u32 inner = affixes.prefix.empty() ? 0 : kPrefixed;
    const u32 last = affixes.suffix.empty() ? 0 : kSuffixed;
    u32 flags = 0;
    for (size_t at = 0; at < word.size(); flags = inner) {
        const utf8::Char next = utf8::read(&word[at]);
        at += next.size;
        visit(next.code | flags | (at == word.size() ? last : 0));
        pacer.step();
    }
}

std::string symbol_text(u32 key, const Affixes& affixes) {
    std::string symbol = key & kPrefixed ? affixes.prefix : "";
    utf8::append(key & (kPrefixed - 1), symbol);
    return key & kSuffixed ? symbol + affixes.suffix : symbol;
}

}  // namespace

WordCounts count_symbols(const WordCounts& words, const Affixes& affixes) {
    FlatMap<u64> counts;
    Pacer pacer;
    for (size_t index = 0; index < words.size(); ++index) {
        const u64 count = words.counts[index];
        for_each_key(words.words[index], affixes, pacer, [&](u32 key) { counts[key] += count; });
    }
    WordCounts symbols;
    counts.for_each([&](u64 key, u64 count) {
        symbols.words.push_back(symbol_text(u32(key), affixes));
        symbols.counts.push_back(count);
    });
    return symbols;
}

void SymbolText::close_word(u64 weight) {
    cells.push_back(kBoundary);
    if (cells.size() > INT32_MAX) {
        throw BadInput("the distinct words hold over two billion characters; lower max_words");
    }
    if (runs.empty() || runs.back().weight != weight) {
        runs.push_back({0, weight});
    }
    runs.back().end = u32(cells.size());
}

SymbolText symbols_from_characters(const WordCounts& words, const Pieces& pieces,
                                   const Affixes& affixes) {
    size_t cells = 1;
    for (size_t index = 0; index < words.size(); ++index) {
        cells += utf8::count_chars(words.words[index]) + 1;
        checkpoint_at(index);
    }
    SymbolText text;
    text.cells.reserve(cells);
    FlatMap<u32> ids;
    Pacer pacer;
    for (size_t index = 0; index < words.size(); ++index) {
        for_each_key(words.words[index], affixes, pacer, [&](u32 key) {
            const u32* known = ids.find(key);
            const u32 id = known ? *known : ids[key] = pieces.find(symbol_text(key, affixes));
            if (id != kNoId) {
                text.cells.push_back(id);
            }
        });
        text.close_word(words.counts[index]);
    }
    return text;
}

SymbolText symbols_from_ids(const WordCounts& words, const Pieces& pieces, std::span<const u32> ids,
                            std::span<const i64> starts) {
    require(starts.size() == words.size() + 1 && starts.front() == 0 &&
                starts.back() == i64(ids.size()) && std::ranges::is_sorted(starts),
            "the rows of ids do not match the words");
    SymbolText text;
    text.cells.reserve(ids.size() + starts.size());
    Pacer pacer;
    for (size_t index = 0; index < words.size(); ++index) {
        for (const u32 id :
             std::span(ids.begin() + starts[index], ids.begin() + starts[index + 1])) {
            require(id == kNoId || pieces.has(id),
                    "a word has an id that is not in the vocabulary");
            text.cells.push_back(id);
            pacer.step();
        }
        text.close_word(words.counts[index]);
    }
    return text;
}

}  // namespace tokenloom::training
