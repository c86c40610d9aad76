// Checks each SIMD tier of this CPU against plain definitions. It needs no Python, so it also runs
// cross-compiled. test_native.py feeds it the scanners' tables and some texts.
#include <cstdio>
#include <iostream>
#include <map>
#include <random>

#include "pre_tokenizers/splitters.h"
#include "simd/tier.h"
#include "text/document.h"

using namespace tokenloom;

namespace {

std::mt19937 generator(1);
size_t checks = 0;
const Tier* tested;

const Tier& tier() {
    return *tested;
}

u32 below(size_t limit) {
    return u32(generator() % limit);
}

void check(bool holds, const char* what, std::string_view text = "") {
    ++checks;
    if (!holds) {
        std::cout << tier().name << ": wrong " << what << " for [" << text << "]\n";
        std::exit(1);
    }
}

template <class T>
std::vector<T> read_list() {
    size_t size;
    std::cin >> size;
    std::vector<T> items(size);
    for (T& item : items) {
        u32 number;
        std::cin >> number;
        item = T(number);
    }
    return items;
}

std::string read_bytes() {
    const std::vector<char> bytes = read_list<char>();
    return {bytes.begin(), bytes.end()};
}

CodeTable read_table() {
    std::vector<u32> starts = read_list<u32>();
    return {std::move(starts), read_list<u8>()};
}

PatternSplitter read_splitter(Grammar grammar) {
    CodeTable classes = read_table();
    std::vector<u16> transitions = read_list<u16>();
    std::vector<u16> starts = read_list<u16>();
    const LeadingBytes leading{ByteSet(read_bytes()), ByteSet(read_bytes())};
    const bool words = grammar == Grammar::kWords;
    return {Regex{Dfa(std::move(classes), std::move(transitions), std::move(starts)), leading},
            words ? Behavior::kRemoved : Behavior::kIsolated, words,
            Scanner{grammar, read_table()}};
}

// What lies past a text must not matter, so it is more text.
Buffer<char> padded(std::string_view text) {
    Buffer<char> buffer;
    buffer.append(text.data(), text.size());
    std::generate_n(buffer.end(), kSlack, [] { return "'sA 1\n/\xE4\xB8"[below(9)]; });
    return buffer;
}

struct Recorder final : WordSink {
    void text(const Text&) override {}
    void token(u32, bool, const Text&) override {}
    void spans(const Text&, const Spans& spans) override {
        for (size_t index = 0; index < spans.count; ++index) {
            found.emplace_back(spans.starts[index], spans.ends[index]);
        }
    }
    std::vector<std::pair<u32, u32>> found;
};

auto split(const PatternSplitter& splitter, const std::string& text, std::string_view tier_name) {
    const Buffer<char> bytes = padded(text);
    StageScratch scratch(tier_named(tier_name));
    Recorder recorder;
    splitter.run({.data = bytes.data(), .size = u32(text.size())}, scratch, recorder);
    return recorder.found;
}

template <class Unit>
void check_transcoding(Units units, std::vector<u32> limits) {
    std::vector<Unit> text(below(70));
    std::string expected;
    limits.resize(1 + below(limits.size()));
    bool after_high = false;
    for (Unit& unit : text) {
        const u32 limit = limits[below(limits.size())];
        unit = Unit(below(2) ? below(limit) : limit - 1 - below(2));
        unit = after_high && u32(unit) >> 10 == 0xDC00 >> 10 ? Unit(0) : unit;  // No pairs.
        after_high = u32(unit) >> 10 == 0xD800 >> 10;
        utf8::append(utf8::is_scalar(unit) ? char32_t(unit) : utf8::kReplacement, expected);
    }
    Buffer<char> out;
    Document{text.data(), text.size(), units}.append_to(out, 0, text.size(), tier());
    check(expected == std::string_view(out.data(), out.size()), "transcoding", expected);
}

void check_validation(std::string text) {
    for (u32 changes = below(3); changes > 0; --changes) {
        text[below(text.size())] =
            "a\x80\x8F\x90\x9F\xA0\xBF\xC1\xC2\xE0\xED\xEF\xF0\xF4\xF5"[below(15)];
    }
    check(tier().is_utf8(padded(text).data(), text.size()) == utf8::is_valid(text), "validation",
          text);
}

void check_finding(const std::string& text) {
    LeadingBytes leading;
    leading.add(text.substr(below(text.size()), 1 + below(4)));
    leading.add(std::string{char(below(256)), char(below(256))});
    const u32 size = u32(text.size());
    const u32 from = below(size);
    u32 at = from;
    while (at < size &&
           !(leading.first.has(text[at]) && (at + 1 == size || leading.second.has(text[at + 1])))) {
        ++at;
    }
    check(tier().find(leading, padded(text).data(), from, size) == at, "search", text);
}

void check_fragments(const std::string& text) {
    BytePairs joined;
    joined.add_all(text.substr(below(text.size()), 4));
    const auto is_letter = [&](u32 at) {
        return u8(text[at]) >= 0x80 || std::isalpha(u8(text[at]));
    };
    std::vector<u32> expected{0};
    for (u32 at = 1; at < text.size(); ++at) {
        if (!(is_letter(at - 1) && is_letter(at)) && text[at - 1] != ' ' &&
            !joined.has(text[at - 1], text[at])) {
            expected.push_back(at);
        }
    }
    Buffer<u32> cuts;
    cuts.end_at(tier().scan_fragments(joined, padded(text).data(), u32(text.size()),
                                      cuts.reset(text.size())));
    check(std::ranges::equal(cuts, expected), "fragments", text);
}

using Merges = std::map<std::pair<u32, u32>, u32>;

std::vector<u32> merged(std::vector<u32> symbols, const Merges& merges) {
    while (true) {
        std::pair<u32, size_t> best{kNoId, 0};
        for (size_t at = 0; at + 1 < symbols.size(); ++at) {
            if (const auto found = merges.find({symbols[at], symbols[at + 1]});
                found != merges.end()) {
                best = std::min(best, {found->second, at});
            }
        }
        if (best.first == kNoId) {
            return symbols;
        }
        symbols[best.second] = best.first;
        symbols.erase(symbols.begin() + best.second + 1);
    }
}

std::vector<u32> random_word(size_t longest) {
    std::vector<u32> symbols(1 + below(longest));
    std::generate(symbols.begin(), symbols.end(), [] { return below(3); });
    return symbols;
}

template <class Short, class Merge>
void check_lockstep(const MergeTable& table, const Merges& merges, Merge merge) {
    std::vector<Short> words(9);
    std::vector<std::vector<u32>> expected;
    for (Short& word : words) {
        const std::vector<u32> symbols = random_word(Short::kCapacity);
        word.size = u32(symbols.size());
        std::copy(symbols.begin(), symbols.end(), word.symbols + 1);
        expected.push_back(merged(symbols, merges));
    }
    MergeScratch scratch;
    merge(table, words, scratch);
    for (size_t index = 0; index < words.size(); ++index) {
        std::vector<u32> found;
        for (u32 at = 1; at <= words[index].size; ++at) {
            if (words[index].live >> at & 1) {
                found.push_back(words[index].symbols[at]);
            }
        }
        check(found == expected[index], "merging in lockstep");
    }
}

void check_merging() {
    Merges merges;
    std::vector<u64> entries;
    for (u32 symbol = 3; symbol < 30; ++symbol) {
        const u32 left = below(1 + below(symbol)), right = below(1 + below(symbol));
        merges[{left, right}] = symbol;
        entries.push_back(PairMap::entry(left, right, symbol));
    }
    const MergeTable table{PairMap(entries), {}};
    check_lockstep<NarrowWord>(table, merges, tier().merge_narrow);
    check_lockstep<WideWord>(table, merges, tier().merge_wide);

    const std::vector<u32> symbols = random_word(300);
    LongWord word;
    word.symbols.append(symbols.data(), symbols.size());
    tier().merge_long(table, word, {});
    std::vector<u32> found;
    for (u32 at = 0; at < symbols.size(); at = word.next[at]) {
        found.push_back(word.symbols[at]);
    }
    check(found == merged(symbols, merges), "merging of a long word");
}

}  // namespace

int main() {
    std::vector<PatternSplitter> splitters;
    for (const Grammar grammar : read_list<Grammar>()) {
        splitters.push_back(read_splitter(grammar));
    }
    std::vector<std::string> texts;
    for (std::string text; !(text = read_bytes()).empty();) {
        texts.push_back(text);
    }
    for (const Tier& next : available_tiers()) {
        checks = 0;
        tested = &next;
        for (const std::string& text : next.scans ? texts : std::vector<std::string>()) {
            for (const PatternSplitter& splitter : splitters) {
                const auto expected = split(splitter, text, "dfa");
                check(split(splitter, text, next.name) == expected, "split", text);
            }
            check_validation(text);
            check_finding(text);
            check_fragments(text);
            check_transcoding<u8>(Units::kLatin1, {0x80, 0x100});
            check_transcoding<u16>(Units::kUcs2, {0x80, 0x800, 0xD801, 0xE001, 0x10000});
            check_transcoding<u32>(Units::kUcs4, {0x80, 0x801, 0xD801, 0x10001, 0x110000});
            if (below(10) == 0) {
                check_merging();
            }
        }
        std::cout << next.name << ' ' << checks << '\n';
    }
}
