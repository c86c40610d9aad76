#include "text/document.h"

#include "base/interrupt.h"

namespace tokenloom {
namespace {

// The slow way, for a range that has surrogates.
void append_with_surrogates(const Document& document, size_t begin, size_t end, Buffer<char>& out) {
    for (size_t at = begin; at < end; ++at) {
        checkpoint_at(at);
        char32_t code = document.unit(at);
        if (at + 1 < end && document.starts_pair(at)) {
            code = 0x10000 + ((code & 0x3FF) << 10 | (document.unit(++at) & 0x3FF));
        } else if (code >> 11 == 0xD800 >> 11) {
            code = utf8::kReplacement;
        }
        char bytes[4];
        out.append(bytes, utf8::write(code, bytes));
    }
}

template <class Unit, class Transcode>
void transcode(const Document& document, size_t begin, size_t end, Transcode routine,
               Buffer<char>& out) {
    const size_t old_size = out.size();
    bool has_surrogates = false;
    in_steps(end - begin, [&](size_t first, size_t last) {
        const Unit* const units = static_cast<const Unit*>(document.data) + begin + first;
        if (char* const written = routine(units, last - first, out.room(4 * (last - first)))) {
            out.end_at(written);
        } else {
            has_surrogates = true;
        }
    });
    if (has_surrogates) [[unlikely]] {
        out.truncate(old_size);
        append_with_surrogates(document, begin, end, out);
    }
}

}  // namespace

size_t Document::count_chars(size_t begin, size_t end) const {
    if (units != Units::kUtf8) {
        return end - begin;
    }
    const char* const bytes = static_cast<const char*>(data) + begin;
    size_t count = 0;
    in_steps(end - begin, [&](size_t first, size_t last) {
        count += utf8::count_chars({bytes + first, last - first});
    });
    return count;
}

size_t Document::append_to(Buffer<char>& out, size_t begin, size_t end, const Tier& tier) const {
    const size_t count = end - begin;
    switch (units) {
        case Units::kLatin1:
            transcode<u8>(*this, begin, end, tier.from_latin1, out);
            break;
        case Units::kUcs2:
            transcode<u16>(*this, begin, end, tier.from_ucs2, out);
            break;
        case Units::kUcs4:
            transcode<u32>(*this, begin, end, tier.from_ucs4, out);
            break;
        case Units::kAscii:
        case Units::kUtf8:
            out.append(static_cast<const char*>(data) + begin, count);
            break;
    }
    // The copy is what gets checked, so a caller who changes its buffer meanwhile does no harm.
    const char* copy = out.end() - count;
    const bool valid = units != Units::kUtf8 || tier.is_utf8(copy, count);
    return valid ? count : utf8::first_invalid({copy, count});
}

void Document::align(size_t begin, size_t end, std::string_view text, u32 first,
                     u32* alignments) const {
    number_chars(text, first, alignments);
    if (units == Units::kUtf8 || alignments[text.size() - 1] - first + 1 == end - begin) {
        return;
    }
    // Some pairs were joined. The last byte of each takes the second unit, so a token that holds
    // the whole character covers both.
    for (size_t at = 0, from = begin; at < text.size(); ++from) {
        checkpoint_at(from);
        const size_t bytes = utf8::size_from_lead(text[at]);
        std::fill_n(alignments + at, bytes, first + u32(from - begin));
        at += bytes;
        if (from + 1 < end && starts_pair(from)) {
            alignments[at - 1] = first + u32(++from - begin);
        }
    }
}

size_t first_invalid_utf8(std::string_view text) {
    constexpr size_t kStep = 1 << 15;
    const Document document{text.data(), text.size(), Units::kUtf8};
    Buffer<char> copy;
    for (size_t begin = 0, end = 0; begin < text.size(); begin = end) {
        end = std::min(begin + kStep, text.size());
        for (int step = 0; step < 3 && !document.starts_char(end); ++step) {
            ++end;
        }
        copy.clear();
        if (const size_t valid = document.append_to(copy, begin, end); valid < end - begin) {
            return begin + valid;
        }
    }
    return text.size();
}

size_t count_line_ends(std::string_view text, bool lone_returns) {
    // A count of one byte is what compilers vectorize well.
    constexpr size_t kAtOnce = 240;
    size_t total = !text.empty() && (text.back() == '\n' || (lone_returns && text.back() == '\r'));
    for (size_t first = 0; first + 1 < text.size(); first += kAtOnce) {
        const char* const bytes = text.data() + first;
        const size_t size = std::min(kAtOnce, text.size() - 1 - first);
        u8 count = 0;
        for (size_t at = 0; at < size; ++at) {
            count += (bytes[at] == '\n') |
                     (lone_returns & (bytes[at] == '\r') & (bytes[at + 1] != '\n'));
        }
        total += count;
    }
    return total;
}

void number_chars(std::string_view text, u32 first, u32* alignments) {
    constexpr size_t kStep = 16;
    u32 last = first - 1;
    for (size_t at = 0; at < text.size(); at += kStep) {
        checkpoint_at(at / kStep);
        const char* bytes = text.data() + at;
        u32* out = alignments + at;
        if ((load<u64>(bytes) | load<u64>(bytes + 8)) & 0x8080808080808080) {
            for (u32 index = 0; index < kStep; ++index) {
                last += !utf8::is_continuation(bytes[index]);
                out[index] = last;
            }
        } else {
            for (u32 index = 0; index < kStep; ++index) {
                out[index] = last + 1 + index;
            }
            last += kStep;
        }
    }
}

}  // namespace tokenloom
