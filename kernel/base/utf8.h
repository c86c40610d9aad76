// BlockSplit and writing UTF-8. All but `first_invalid` take valid text for granted.
#pragma once

#include <string>
#include <string_view>

#include "base/basics.h"

namespace tokenloom::utf8 {

constexpr char32_t kReplacement = 0xFFFD;
constexpr char32_t kCodePoints = 0x110000;

struct Char {
    char32_t code;
    u32 size;
};

TOKENLOOM_INLINE bool is_continuation(char byte) {
    return (u8(byte) & 0xC0) == 0x80;
}

TOKENLOOM_INLINE u32 size_from_lead(char lead) {
    return u32(0x4322111111111111 >> (u8(lead) >> 4 << 2)) & 7;
}

inline bool is_scalar(char32_t code) {
    return code < kCodePoints && (code & ~0x7FFu) != 0xD800;
}

TOKENLOOM_INLINE Char read(const char* at) {
    const u32 lead = u8(at[0]);
    if (lead < 0x80) {
        return {lead, 1};
    }
    const u32 second = u8(at[1]) & 0x3F;
    if (lead < 0xE0) {
        return {(lead & 0x1F) << 6 | second, 2};
    }
    const u32 third = u8(at[2]) & 0x3F;
    if (lead < 0xF0) {
        return {(lead & 0x0F) << 12 | second << 6 | third, 3};
    }
    return {(lead & 0x07) << 18 | second << 12 | third << 6 | (u8(at[3]) & 0x3F), 4};
}

// The character that ends just before `at`.
inline Char read_before(const char* at) {
    do {
        --at;
    } while (is_continuation(*at));
    return read(at);
}

// Returns the number of bytes written.
TOKENLOOM_INLINE u32 write(char32_t code, char* out) {
    if (code < 0x80) {
        out[0] = char(code);
        return 1;
    }
    if (code < 0x800) {
        out[0] = char(0xC0 | code >> 6);
        out[1] = char(0x80 | (code & 0x3F));
        return 2;
    }
    if (code < 0x10000) {
        out[0] = char(0xE0 | code >> 12);
        out[1] = char(0x80 | (code >> 6 & 0x3F));
        out[2] = char(0x80 | (code & 0x3F));
        return 3;
    }
    out[0] = char(0xF0 | code >> 18);
    out[1] = char(0x80 | (code >> 12 & 0x3F));
    out[2] = char(0x80 | (code >> 6 & 0x3F));
    out[3] = char(0x80 | (code & 0x3F));
    return 4;
}

inline u8 first_byte(char32_t code) {
    char bytes[4];
    write(code, bytes);
    return u8(bytes[0]);
}

inline u8 last_byte(char32_t code) {
    return u8(code < 0x80 ? code : 0x80 | (code & 0x3F));
}

inline void append(char32_t code, std::string& out) {
    char bytes[4];
    out.append(bytes, write(code, bytes));
}

inline size_t count_chars(std::string_view text) {
    size_t count = 0;
    for (const char byte : text) {
        count += !is_continuation(byte);
    }
    return count;
}

// The position of the first byte that starts no valid character, or the size of the text.
inline size_t first_invalid(std::string_view text) {
    constexpr char32_t kLowest[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t at = 0;
    while (at < text.size()) {
        if (at + 8 <= text.size() && !(load<u64>(&text[at]) & 0x8080808080808080)) {
            at += 8;
            continue;
        }
        const u32 size = size_from_lead(text[at]);
        if (is_continuation(text[at]) || u8(text[at]) > 0xF4 || size > text.size() - at) {
            return at;
        }
        for (u32 index = 1; index < size; ++index) {
            if (!is_continuation(text[at + index])) {
                return at;
            }
        }
        const char32_t code = read(&text[at]).code;
        if (code < kLowest[size] || !is_scalar(code)) {
            return at;
        }
        at += size;
    }
    return at;
}

inline bool is_valid(std::string_view text) {
    return first_invalid(text) == text.size();
}

}  // namespace tokenloom::utf8
