#include "normalizers/char_normalizer.h"

#include "base/interrupt.h"

namespace tokenloom {
namespace {

constexpr size_t kLongestImage = 15;

void apply(const Rule& rule, Segment& segment, Segment& spare) {
    spare.clear();
    rule.apply(segment, spare);
    segment.swap(spare);
}

// How a character joins others, given what earlier rules have made of it. One that they deleted
// joins both sides, because its neighbours now meet.
u8 joining_of(const Rule& rule, const Segment& image) {
    if (image.empty()) {
        return kJoinsPrevious | kJoinsNext;
    }
    return (rule.joining(image.front().code) & kJoinsPrevious) |
           (rule.joining(image.back().code) & kJoinsNext);
}

}  // namespace

CharNormalizer::CharNormalizer(std::vector<std::shared_ptr<const Rule>> rules)
    : rules_(std::move(rules)),
      memory_(static_cast<Memory*>(std::calloc(1, sizeof(Memory))), std::free) {
    if (!memory_) {
        throw std::bad_alloc();
    }
    size_t contextual = 0;
    for (const auto& rule : rules_) {
        require(rule != nullptr, "a normalizer's rule is missing");
        contextual += rule->is_contextual();
        moves_start_ |= rule->moves_start();
    }
    require(contextual <= 1, "only one contextual rule fits in a pass");
    for (char32_t code = 0; code < ascii_.size(); ++code) {
        const bool alone = (traits_of(code) & ~kChanges) == (kKnown | kRemembered);
        const Image& image = memory_->images[code];
        ascii_[code] = alone && image[1] >> 56 == 1 ? u8(image[0]) : 0xFF;
    }
}

u8 CharNormalizer::learn(char32_t code) const {
    Segment image{{code, 0}};
    Segment spare;
    u8 traits = kKnown;
    for (const auto& rule : rules_) {
        traits |= rule->is_contextual() ? joining_of(*rule, image) : 0;
        apply(*rule, image, spare);
    }
    traits |= image.size() == 1 && image[0].code == code ? 0 : kChanges;
    if (code >= Memory::kSize) {
        return traits;
    }
    std::string bytes;
    for (const Traced next : image) {
        utf8::append(next.code, bytes);
    }
    if (const size_t size = bytes.size(); size <= kLongestImage) {
        bytes.resize(kLongestImage);
        bytes.push_back(char(size));
        memory_->images[code][0].store(load<u64>(&bytes[0]), std::memory_order_relaxed);
        memory_->images[code][1].store(load<u64>(&bytes[8]), std::memory_order_relaxed);
        traits |= kRemembered;
    }
    memory_->traits[code].store(traits, std::memory_order_release);
    return traits;
}

// `traits` are those of the character that ends at `at`.
TOKENLOOM_INLINE u32 CharNormalizer::segment_end(const Text& text, u32 at, u8 traits) const {
    for (Pacer pacer; at < text.size; pacer.step()) {
        const utf8::Char next = text.char_at(at);
        const u8 next_traits = traits_of(next.code);
        if (!(traits & kJoinsNext) && !(next_traits & kJoinsPrevious)) {
            break;
        }
        at += next.size;
        traits = next_traits;
    }
    return at;
}

TOKENLOOM_INLINE void CharNormalizer::add_image(char32_t code, u32 at, TextBuilder& out) const {
    const u64 low = memory_->images[code][0].load(std::memory_order_relaxed);
    const u64 high = memory_->images[code][1].load(std::memory_order_relaxed);
    char* const bytes = out.insert(high >> 56, at);
    store(bytes, low);
    store(bytes + 8, high);
}

void CharNormalizer::add_segment(const Text& text, u32 begin, u32 end, std::array<Segment, 2>& work,
                                 TextBuilder& out) const {
    auto& [segment, spare] = work;
    segment.clear();
    // Growing a huge segment later would be one long copy, which Ctrl-C could not interrupt.
    segment.reserve(end - begin);
    spare.reserve(end - begin);
    for (u32 at = begin; at < end; at += text.char_at(at).size) {
        checkpoint_at(segment.size());
        segment.push_back({text.char_at(at).code, at});
    }
    for (const auto& rule : rules_) {
        apply(*rule, segment, spare);
    }
    each_paced(segment, [&](Traced next) {
        char bytes[4] = {};
        std::memcpy(out.insert(utf8::write(next.code, bytes), next.source), bytes, sizeof bytes);
    });
}

// Moves to the front the places of all characters but those known to be left alone, and counts
// them.
size_t CharNormalizer::keep_unsettled(const char* text, std::span<u32> places) const {
    const std::atomic<u8>* const traits = memory_->traits.data();
    u32* end = places.data();
    each_paced(places, [&](u32 at) {
        const char32_t code = utf8::read(text + at).code;
        const u8 known = code < Memory::kSize ? traits[code].load(std::memory_order_relaxed) : 0;
        *end = at;
        end += (known & ~kRemembered) != kKnown;
    });
    return size_t(end - places.data());
}

// All ASCII is translated first. The loop then visits only the `places` of the other characters,
// and builds a new text only if one of them changes or joins a neighbour.
void CharNormalizer::run(const Text& text, StageScratch& scratch, WordSink& next) const {
    char* const translated = scratch.translated.reset(text.size);
    u32* const places = scratch.positions.reset(text.size);
    u32* const last =
        scratch.tier.translate(ascii_.data(), text.data, text.size, translated, places);
    const size_t count = keep_unsettled(text.data, {places, last});
    TextBuilder& out = scratch.builder;
    out.start(text);
    std::array<Segment, 2> work;
    u32 done = 0;
    for (size_t index = 0; index < count; ++index) {
        checkpoint_at(index);
        const u32 at = places[index];
        const utf8::Char current = text.char_at(at);
        const u8 traits = traits_of(current.code);
        if (!(traits & (kChanges | kJoinsPrevious | kJoinsNext)) || at < done) {
            continue;
        }
        const u32 begin =
            traits & kJoinsPrevious && at > done ? at - text.char_before(at).size : at;
        const u32 end = segment_end(text, at + current.size, traits);
        out.copy(translated + done, done, begin - done);
        if (end - begin == current.size && traits & kRemembered) {
            add_image(current.code, at, out);
        } else {
            add_segment(text, begin, end, work, out);
        }
        done = end;
    }

    Text result = text;
    result.data = translated;
    if (done > 0) {
        out.copy(translated + done, done, text.size - done);
        result = out.finish();
    }
    if (result.size == 0) {
        return;
    }
    if (moves_start_ && text.at_start && result.alignments) {
        result.at_start = true;
        result.first_alignment = result.alignments[0];
    }
    next.text(result);
}

bool CharNormalizer::independent(char32_t before, char32_t after) const {
    return !(traits_of(before) & kJoinsNext) && !(traits_of(after) & kJoinsPrevious);
}

}  // namespace tokenloom
