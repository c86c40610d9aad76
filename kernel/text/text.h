#pragma once

#include <string_view>

#include "base/buffer.h"
#include "base/utf8.h"

namespace tokenloom {

// Positions within a text are 32 bits wide. Documents can be longer; they are cut into windows.
constexpr size_t kLongestText = (size_t(1) << 31) - 1;

// Valid UTF-8 on its way through the pipeline. It always lies in a `Buffer`, so reading a little
// past its end is safe.
struct Text {
    const char* data = nullptr;
    u32 size = 0;
    // For each byte, which character of the document it comes from. Null unless someone needs it.
    const u32* alignments = nullptr;
    // The alignment that counts as the start of the document.
    u32 first_alignment = 0;
    bool at_start = false;
    // Whether a cut, and nothing else, separates this from the text before it.
    bool continued = false;

    std::string_view view() const { return {data, size}; }
    utf8::Char char_at(u32 at) const { return utf8::read(data + at); }
    utf8::Char char_before(u32 at) const { return utf8::read_before(data + at); }

    // `begin` must be before `end`.
    Text slice(u32 begin, u32 end) const {
        const bool starts = alignments ? alignments[begin] <= first_alignment : begin == 0;
        return {data + begin,    end - begin,        alignments ? alignments + begin : nullptr,
                first_alignment, at_start && starts, continued && begin == 0};
    }
};

// Where a changed copy of a text is put together.
class TextBuilder {
public:
    void start(const Text& source) {
        source_ = source;
        bytes_.clear();
        alignments_.clear();
    }

    // Adds `bytes` in place of as many bytes of the source, from `at` on.
    void copy(const char* bytes, u32 at, u32 size) {
        if (size <= 32) {
            std::memcpy(bytes_.extend(size), bytes, 32);
        } else {
            bytes_.append(bytes, size);
        }
        if (source_.alignments) {
            alignments_.append(source_.alignments + at, size);
        }
    }

    void keep(u32 begin, u32 end) { copy(source_.data + begin, begin, end - begin); }

    // Adds `size` bytes, to be filled in, that come from the character at `at` in the source.
    char* insert(size_t size, u32 at) {
        if (source_.alignments) {
            std::fill_n(alignments_.extend(size), size, source_.alignments[at]);
        }
        return bytes_.extend(size);
    }

    void insert(std::string_view bytes, u32 at) {
        bytes.copy(insert(bytes.size(), at), bytes.size());
    }

    // Adds text that already has its alignments.
    void append(const Text& part) {
        bytes_.append(part.data, part.size);
        if (source_.alignments) {
            alignments_.append(part.alignments, part.size);
        }
    }

    void truncate(u32 size) {
        bytes_.truncate(size);
        alignments_.truncate(source_.alignments ? size : 0);
    }

    Text finish() const {
        if (bytes_.size() > kLongestText) {
            throw BadInput("a stretch of text with no safe cut grows past 2 GB when normalized");
        }
        Text text = source_;
        text.data = bytes_.data();
        text.size = u32(bytes_.size());
        text.alignments = source_.alignments ? alignments_.data() : nullptr;
        return text.size ? text.slice(0, text.size) : text;
    }

private:
    Text source_;
    Buffer<char> bytes_;
    Buffer<u32> alignments_;
};

// Parts of a text, in order, none of them empty. Where each ends at the start of the next, `ends`
// is `starts + 1`.
struct Spans {
    const u32* starts;
    const u32* ends;
    size_t count;

    // From the places between the parts, both ends of the text included.
    static Spans between(const Buffer<u32>& cuts) {
        return {cuts.data(), cuts.data() + 1, cuts.size() - 1};
    }
};

}  // namespace tokenloom
