#include "vocabulary/folding.h"

#include <array>

#include "base/utf8.h"

namespace tokenloom {
namespace {

constexpr char32_t kAlphabetEnd = 0x144;

struct Alphabet {
    std::array<char32_t, 256> char_of{};
    std::array<int, kAlphabetEnd> byte_of{};

    constexpr Alphabet() {
        byte_of.fill(-1);
        char32_t spare = 0x100;
        for (int byte = 0; byte < 256; ++byte) {
            const bool visible = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
            char_of[byte] = visible ? char32_t(byte) : spare++;
            byte_of[char_of[byte]] = byte;
        }
    }
};

constexpr Alphabet kAlphabet;

bool append_raw(std::string_view piece, std::string& out) {
    const size_t before = out.size();
    for (size_t at = 0; at < piece.size();) {
        const u32 size = utf8::size_from_lead(piece[at]);
        const bool whole = !utf8::is_continuation(piece[at]) && at + size <= piece.size();
        const char32_t code = whole ? utf8::read(&piece[at]).code : kAlphabetEnd;
        if (code >= kAlphabetEnd || kAlphabet.byte_of[code] < 0) {
            out.resize(before);
            return false;
        }
        out.push_back(char(kAlphabet.byte_of[code]));
        at += size;
    }
    return true;
}

}  // namespace

char32_t printable(u8 byte) {
    return kAlphabet.char_of[byte];
}

Pieces to_printable(const Pieces& raw) {
    return raw.rewritten([&](u32 id, std::string& out) {
        for (const char byte : raw[id]) {
            utf8::append(printable(u8(byte)), out);
        }
        return true;
    });
}

Pieces from_printable(const Pieces& printable_pieces, bool keep_others) {
    return printable_pieces.rewritten([&](u32 id, std::string& out) {
        if (append_raw(printable_pieces[id], out)) {
            return true;
        }
        if (keep_others) {
            out += printable_pieces[id];
        }
        return keep_others;
    });
}

Pieces with_swapped(const Pieces& pieces, char32_t first, char32_t second) {
    require(utf8::is_scalar(first) && utf8::is_scalar(second), "only characters can be swapped");
    std::string one, other;
    utf8::append(first, one);
    utf8::append(second, other);
    return pieces.rewritten([&](u32 id, std::string& out) {
        for (std::string_view rest = pieces[id]; !rest.empty();) {
            if (rest[0] == one[0] && rest.starts_with(one)) {
                out += other;
                rest.remove_prefix(one.size());
            } else if (rest[0] == other[0] && rest.starts_with(other)) {
                out += one;
                rest.remove_prefix(other.size());
            } else {
                out.push_back(rest[0]);
                rest.remove_prefix(1);
            }
        }
        return true;
    });
}

}  // namespace tokenloom
