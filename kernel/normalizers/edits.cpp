#include "normalizers/edits.h"

namespace tokenloom {

Replace::Replace(Regex regex, std::string content)
    : regex_(std::move(regex)), content_(std::move(content)) {
    require(utf8::is_valid(content_), "a replacement must be UTF-8");
}

void Replace::run(const Text& text, StageScratch& scratch, WordSink& next) const {
    Search search(regex_, text, scratch.tier);
    std::optional<Match> match = search.next();
    if (!match) {
        return next.text(text);
    }
    TextBuilder& out = scratch.builder;
    out.start(text);
    u32 done = 0;
    for (; match; match = search.next()) {
        out.keep(done, match->begin);
        out.insert(content_, std::max(match->end, 1u) - 1);
        done = match->end;
    }
    out.keep(done, text.size);
    if (const Text result = out.finish(); result.size) {
        next.text(result);
    }
}

Prepend::Prepend(std::string prefix, When when) : prefix_(std::move(prefix)), when_(when) {
    require(!prefix_.empty() && utf8::is_valid(prefix_), "a prefix must be UTF-8, and not empty");
}

void Prepend::run(const Text& text, StageScratch& scratch, WordSink& next) const {
    if (text.continued || (when_ != When::kAlways && text.view().starts_with(prefix_)) ||
        (when_ == When::kIfMissingAtStart && !text.at_start)) {
        return next.text(text);
    }
    scratch.builder.start(text);
    scratch.builder.insert(prefix_, 0);
    scratch.builder.keep(0, text.size);
    next.text(scratch.builder.finish());
}

// Text after a cut is marked `continued`, and gets no prefix. But kIfMissing can come after a
// split, whose words lose that mark. So it allows a cut only where the prefix is already there.
bool Prepend::independent(char32_t, char32_t after) const {
    return when_ != When::kIfMissing || after == utf8::read(prefix_.data()).code;
}

DropPrefix::DropPrefix(std::string prefix, const Strings& starts, const Strings& wholes)
    : prefix_(std::move(prefix)), starts_(Pieces(starts)), wholes_(Pieces(wholes)) {
    require(utf8::is_valid(prefix_), "a prefix must be UTF-8");
    for (const Strings* strings : {&starts, &wholes}) {
        for (size_t index = 0; index < strings->size(); ++index) {
            const std::string_view rest = (*strings)[index];
            require(!rest.empty(), "a prefix must be followed by something");
            neighbours_.add_all(prefix_ + std::string(rest));
            if (strings == &wholes) {
                last_bytes_.add(u8(rest.back()));
            }
        }
    }
}

void DropPrefix::run(const Text& text, StageScratch&, WordSink& next) const {
    if (text.continued || text.size <= prefix_.size() || !text.view().starts_with(prefix_)) {
        return next.text(text);
    }
    const Text rest = text.slice(u32(prefix_.size()), text.size);
    const bool is_listed = starts_.longest_prefix(rest.view()).id != kNoId ||
                           wholes_.longest_prefix(rest.view()).size == rest.size;
    next.text(is_listed ? rest : text);
}

bool DropPrefix::independent(char32_t before, char32_t after) const {
    const u8 last = utf8::last_byte(before);
    return !neighbours_.has(last, utf8::first_byte(after)) && !last_bytes_.has(last);
}

void Strip::run(const Text& text, StageScratch&, WordSink& next) const {
    u32 begin = 0;
    u32 end = text.size;
    Pacer pacer;
    while (left_ && !text.continued && begin < end && is_white_space(text.char_at(begin).code)) {
        pacer.step();
        begin += text.char_at(begin).size;
    }
    while (right_ && begin < end && is_white_space(text.char_before(end).code)) {
        pacer.step();
        end -= text.char_before(end).size;
    }
    if (begin < end) {
        next.text(text.slice(begin, end));
    }
}

}  // namespace tokenloom
