// While a segment is being rewritten, `source` says how many input characters each one stands for.
// Sources are then dealt out in order, as tokenizers does: a composed character has the first of
// its parts, and a mark that was moved has that of the place where it lands.
#include "normalizers/normal_form.h"

#include <numeric>

#include "base/buffer.h"

namespace tokenloom {
namespace {

namespace hangul {
constexpr char32_t kSyllable = 0xAC00, kLead = 0x1100, kVowel = 0x1161, kNoTail = 0x11A7;
constexpr u32 kLeads = 19, kVowels = 21, kTails = 28;

bool is_syllable(char32_t code) {
    return code - kSyllable < kLeads * kVowels * kTails;
}
bool is_vowel(char32_t code) {
    return code - kVowel < kVowels;
}
bool is_tail(char32_t code) {
    return code - kNoTail - 1 < kTails - 1;
}
}  // namespace hangul

std::vector<u64> entries_of(std::span<const u32> triples) {
    require(triples.size() % 3 == 0 && std::all_of(triples.begin(), triples.end(), utf8::is_scalar),
            "compositions must be triples of characters");
    std::vector<u64> entries;
    for (size_t at = 0; at < triples.size(); at += 3) {
        entries.push_back(PairMap::entry(triples[at], triples[at + 1], triples[at + 2]));
    }
    return entries;
}

constexpr int kShortRun = 64;

// A stable sort in linear time, by a key of one byte.
void sort_by_counting(std::span<Traced> chars, const auto& key_of) {
    std::array<size_t, 256> places{};
    Buffer<Traced> copy;
    copy.append(chars.data(), chars.size());
    for (const Traced next : copy) {
        ++places[key_of(next)];
    }
    std::exclusive_scan(places.begin(), places.end(), places.begin(), size_t(0));
    for (const Traced next : copy) {
        chars[places[key_of(next)]++] = next;
    }
}

}  // namespace

NormalForm::NormalForm(CharMapping decompositions, CodeTable combining_classes,
                       std::span<const u32> compositions)
    : decompositions_(std::move(decompositions)),
      classes_(std::move(combining_classes)),
      compositions_(entries_of(compositions)) {
    for (size_t at = 1; at < compositions.size(); at += 3) {
        seconds_.push_back(compositions[at]);
    }
    std::sort(seconds_.begin(), seconds_.end());
}

void NormalForm::decompose(char32_t code, Segment& out) const {
    using namespace hangul;
    if (is_syllable(code)) {
        const u32 index = code - kSyllable;
        out.push_back({kLead + index / (kVowels * kTails), 1});
        out.push_back({kVowel + index / kTails % kVowels, 0});
        if (index % kTails) {
            out.push_back({kNoTail + index % kTails, 0});
        }
        return;
    }
    const std::span<const u32> parts = decompositions_[code];
    out.push_back({parts.empty() ? code : parts[0], 1});
    for (size_t index = 1; index < parts.size(); ++index) {
        out.push_back({parts[index], 0});
    }
}

void NormalForm::reorder(std::span<Traced> chars) const {
    Pacer pacer;
    const auto class_of = [&](Traced next) {
        pacer.step();
        return classes_[next.code];
    };
    const auto is_starter = [&](Traced next) { return class_of(next) == 0; };
    const auto by_class = [&](Traced a, Traced b) { return class_of(a) < class_of(b); };
    for (auto begin = chars.begin(); begin != chars.end();) {
        const auto end = std::find_if(begin, chars.end(), is_starter);
        if (end - begin > kShortRun) {
            sort_by_counting({begin, end}, class_of);
        } else if (!std::is_sorted(begin, end, by_class)) {
            std::stable_sort(begin, end, by_class);
        }
        begin = std::find_if_not(end, chars.end(), is_starter);
    }
}

char32_t NormalForm::composition(char32_t first, char32_t second) const {
    using namespace hangul;
    if (first - kLead < kLeads && is_vowel(second)) {
        return kSyllable + ((first - kLead) * kVowels + second - kVowel) * kTails;
    }
    if (is_syllable(first) && (first - kSyllable) % kTails == 0 && is_tail(second)) {
        return first + second - kNoTail;
    }
    return compositions_.find(first, second);
}

size_t NormalForm::compose(std::span<Traced> chars) const {
    Traced* starter = nullptr;
    size_t kept = 0;
    each_paced(chars, [&](Traced next) {
        const u8 next_class = classes_[next.code];
        const bool reaches =
            starter && (starter == &chars[kept - 1] || classes_[chars[kept - 1].code] < next_class);
        const char32_t composed = reaches ? composition(starter->code, next.code) : kNoId;
        if (composed != kNoId) {
            *starter = {composed, starter->source + next.source};
        } else {
            starter = next_class == 0 ? &chars[kept] : starter;
            chars[kept++] = next;
        }
    });
    return kept;
}

void NormalForm::apply(const Segment& in, Segment& out) const {
    const size_t first = out.size();
    each_paced(in, [&](Traced next) { decompose(next.code, out); });
    reorder(std::span(out).subspan(first));
    if (!seconds_.empty()) {
        out.resize(first + compose(std::span(out).subspan(first)));
    }
    size_t used = 0;
    each_paced(std::span(out).subspan(first), [&](Traced& next) {
        const u32 count = next.source;
        next.source = in[count > 0 || used == 0 ? used : used - 1].source;
        used += count;
    });
}

u8 NormalForm::joining(char32_t code) const {
    const std::span<const u32> parts = decompositions_[code];
    const char32_t first = parts.empty() ? code : parts[0];
    const bool composes = hangul::is_vowel(first) || hangul::is_tail(first) ||
                          std::binary_search(seconds_.begin(), seconds_.end(), first);
    return classes_[first] != 0 || (composes && !seconds_.empty()) ? kJoinsPrevious : 0;
}

}  // namespace tokenloom
