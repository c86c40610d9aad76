#include "pre_tokenizers/added_tokens.h"

#include "base/interrupt.h"

namespace tokenloom {
namespace {

u32 back_over_spaces(const Text& text, u32 at, u32 floor) {
    for (Pacer pacer; at > floor && is_white_space(text.char_before(at).code); pacer.step()) {
        at -= text.char_before(at).size;
    }
    return std::max(at, floor);
}

// Where the bytes from `at` on stop being as `trusted` says, or else `end`.
u32 past_trust(const Text& text, u32 at, u32 end, const TokenFilter& filter, bool trusted) {
    while (at < end && filter.trusts(text.alignments[at]) == trusted) {
        ++at;
    }
    return at;
}

// Normalizers put a space before a token's content, and any text may supply that.
u32 past_prefix(const Text& text, u32 at, u32 end) {
    const utf8::Char first = text.char_at(at);
    const bool is_prefix = (first.code == ' ' || first.code == U'\u2581') && at + first.size < end;
    return is_prefix ? at + first.size : at;
}

}  // namespace

u32 past_spaces(const Text& text, u32 at) {
    for (Pacer pacer; at < text.size && is_white_space(text.char_at(at).code); pacer.step()) {
        at += text.char_at(at).size;
    }
    return at;
}

AddedTokens::AddedTokens(const Strings& contents, std::vector<u32> ids, std::vector<u8> flags,
                         std::optional<CodeTable> word)
    : trie_(Pieces(contents)),
      ids_(std::move(ids)),
      flags_(std::move(flags)),
      word_(std::move(word)) {
    require(ids_.size() == contents.size() && flags_.size() == contents.size(),
            "each added token needs an id and flags");
    for (size_t index = 0; index < contents.size(); ++index) {
        const std::string_view content = contents[index];
        require(!content.empty() && ids_[index] < kNoId, "an added token is empty or has no id");
        any_flags_ |= flags_[index];
        leading_.add(content);
        last_bytes_.add(u8(content.back()));
        neighbours_.add_all(content);
    }
    require(word_ || !(any_flags_ & kSingleWord), "single-word tokens need the word characters");
}

bool AddedTokens::stands_alone(const Text& text, u32 begin, u32 end) const {
    return (begin == 0 || !(*word_)[text.char_before(begin).code]) &&
           (end == text.size || !(*word_)[text.char_at(end).code]);
}

Trie::Found AddedTokens::match(const Text& text, u32 at, const TokenFilter& filter) const {
    Trie::Found found = trie_.longest_prefix(text.view().substr(at));
    while (found.id != kNoId && filter.needs_trust(ids_[found.id], flags_[found.id] & kSpecial)) {
        const u32 end = at + found.size;
        const u32 begin = past_prefix(text, at, end);
        const u32 trusted_end = past_trust(text, begin, end, filter, true);
        if (trusted_end == end) {
            break;
        }
        if (trusted_end == begin) {
            found.id = kNoId;
            found.size = past_trust(text, begin, end, filter, false) - at;
            return found;
        }
        found = trie_.longest_prefix(text.view().substr(at, trusted_end - at));
    }
    found.size = found.id == kNoId ? 1 : found.size;
    return found;
}

void AddedTokens::run(const Text& text, StageScratch& scratch, WordSink& next) const {
    const TokenFilter filter = scratch.filter ? *scratch.filter : TokenFilter();
    u32 done = 0;
    u32 spaces_end = 0;  // Remembered, so that tokens within one run of spaces do not rescan it.
    size_t attempts = 0;
    for (u32 at = 0; (at = scratch.tier.find(leading_, text.data, at, text.size)) < text.size;) {
        checkpoint_at(attempts++);
        const Trie::Found found = match(text, at, filter);
        if (found.id == kNoId) {
            at += found.size;
            continue;
        }
        u32 begin = at;
        u32 end = at += found.size;
        const u32 id = ids_[found.id];
        const u8 flags = flags_[found.id];
        if (!filter.allows(id, flags & kSpecial) ||
            (flags & kSingleWord && !stands_alone(text, begin, end))) {
            continue;
        }
        if (flags & kLeftStrip) {
            begin = back_over_spaces(text, begin, done);
        }
        if (flags & kRightStrip) {
            end = spaces_end = past_spaces(text, std::max(end, spaces_end));
        }
        if (done < begin) {
            next.text(text.slice(done, begin));
        }
        if (begin < end) {
            next.token(id, flags & kSpecial, text.slice(begin, end));
        }
        done = end;
    }
    if (done < text.size) {
        next.text(text.slice(done, text.size));
    }
}

bool AddedTokens::independent(char32_t before, char32_t after) const {
    const u8 last = utf8::last_byte(before);
    const u8 first = utf8::first_byte(after);
    // The text after a token is not `continued`, so no cut may come there.
    return !neighbours_.has(last, first) && !last_bytes_.has(last) &&
           !(any_flags_ & (kLeftStrip | kRightStrip) && is_white_space(before)) &&
           !(any_flags_ & kSingleWord && leading_.first.has(first));
}

}  // namespace tokenloom
