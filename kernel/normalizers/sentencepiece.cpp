#include "normalizers/sentencepiece.h"

namespace tokenloom {

// Joins the mapped and the kept stretches, squeezing spaces on the way.
class SentencePieceNormalizer::Writer final : public WordSink {
public:
    Writer(const Tier& tier, TextBuilder& out, bool squeeze, bool after_space)
        : tier_(tier), out_(out), squeeze_(squeeze), after_space_(squeeze && after_space) {}

    void text(const Text& mapped) override {
        constexpr LeadingBytes kTwoSpaces{ByteSet(" "), ByteSet(" ")};
        for (u32 at = 0; at < mapped.size;) {
            const u32 found =
                squeeze_ ? tier_.find(kTwoSpaces, mapped.data, at, mapped.size) : mapped.size;
            const u32 end = std::min(found + 1, mapped.size);
            add(mapped.slice(at, end));
            at = past_spaces(mapped, end);
        }
    }

    void add(const Text& unit) {
        const u32 begin = after_space_ ? past_spaces(unit, 0) : 0;
        if (begin < unit.size) {
            out_.append(unit.slice(begin, unit.size));
            after_space_ = squeeze_ && unit.data[unit.size - 1] == ' ';
        }
    }

private:
    static u32 past_spaces(const Text& text, u32 at) {
        return u32(std::min<size_t>(text.view().find_first_not_of(' ', at), text.size));
    }

    void spans(const Text&, const Spans&) override {}
    void token(u32, bool, const Text&) override {}

    const Tier& tier_;
    TextBuilder& out_;
    bool squeeze_;
    bool after_space_;
};

SentencePieceNormalizer::SentencePieceNormalizer(std::string_view charsmap, const Strings& kept,
                                                 Options options)
    : rule_(std::make_shared<LongestRule>(charsmap)),
      map_({rule_}),
      kept_(Pieces(kept)),
      options_(options) {
    for (size_t index = 0; index < kept.size(); ++index) {
        const std::string_view string = kept[index];
        require(!string.empty() && !rule_->joining(utf8::read(string.data()).code),
                "a user-defined piece is empty, or starts with a character that the map can join "
                "to another");
        kept_leading_.add(string);
        kept_neighbours_.add_all(string);
    }
}

bool SentencePieceNormalizer::maps_to_spaces(const Text& text) const {
    Segment chars, mapped;
    for (u32 at = 0; at < text.size; at += text.char_at(at).size) {
        chars.push_back({text.char_at(at).code, at});
    }
    rule_->apply(chars, mapped);
    return mapped.size() == chars.size() &&
           std::all_of(mapped.begin(), mapped.end(), [](Traced next) { return next.code == ' '; });
}

void SentencePieceNormalizer::run(const Text& text, StageScratch& scratch, WordSink& next) const {
    if (!scratch.inner) {
        scratch.inner = std::make_unique<StageScratch>(scratch.tier);
    }
    TextBuilder& out = scratch.builder;
    out.start(text);
    if (options_.dummy_before && !text.continued) {
        out.insert(" ", 0);
    }
    Writer writer(scratch.tier, out, options_.squeeze, !text.continued);
    u32 done = 0;
    const auto map_up_to = [&](u32 end) {
        if (done < end) {
            map_.run(text.slice(done, end), *scratch.inner, writer);
        }
    };
    for (u32 at = 0; (at = scratch.tier.find(kept_leading_, text.data, at, text.size)) < text.size;
         ++at) {
        if (const Trie::Found found = kept_.longest_prefix(text.view().substr(at));
            found.size > 0) {
            map_up_to(at);
            writer.add(text.slice(at, done = at + found.size));
            at = done - 1;
        }
    }
    map_up_to(text.size);

    Text result = out.finish();
    while (options_.squeeze && result.size > 0 && is_space(result.char_before(result.size).code)) {
        result.size -= result.char_before(result.size).size;
    }
    if (options_.dummy_after && !(options_.squeeze && result.size == 0 && maps_to_spaces(text))) {
        out.truncate(result.size);
        out.insert(" ", text.size - 1);
        result = out.finish();
    }
    if (result.size > 0) {
        next.text(result);
    }
}

bool SentencePieceNormalizer::independent(char32_t before, char32_t after) const {
    return !options_.dummy_after && map_.independent(before, after) && map_.leaves_alone(before) &&
           !is_space(before) &&
           !kept_neighbours_.has(utf8::last_byte(before), utf8::first_byte(after));
}

}  // namespace tokenloom
