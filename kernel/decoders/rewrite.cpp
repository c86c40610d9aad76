#include "decoders/rewrite.h"

#include <array>
#include <charconv>

#include "base/utf8.h"
#include "vocabulary/folding.h"

namespace tokenloom {
namespace {

void replace_all(std::string& piece, const std::string& target, const std::string& content) {
    require(!target.empty(), "there is nothing to replace");
    size_t found = piece.find(target);
    if (found == std::string::npos) {
        return;
    }
    std::string replaced;
    size_t done = 0;
    for (; found != std::string::npos; found = piece.find(target, done)) {
        replaced.append(piece, done, found - done).append(content);
        done = found + target.size();
    }
    piece = std::move(replaced.append(piece, done));
}

void read_alphabet(std::string& piece) {
    static const std::array<int, 0x200> byte_of = [] {
        std::array<int, 0x200> table;
        table.fill(-1);
        for (int byte = 0; byte < 256; ++byte) {
            table[printable(u8(byte))] = byte;
        }
        return table;
    }();
    if (!utf8::is_valid(piece)) {
        return;
    }
    std::string raw;
    for (size_t at = 0; at < piece.size();) {
        const auto [code, size] = utf8::read(&piece[at]);
        if (code >= byte_of.size() || byte_of[code] < 0) {
            return;
        }
        raw.push_back(char(byte_of[code]));
        at += size;
    }
    piece = std::move(raw);
}

void read_byte_piece(std::string& piece) {
    if (piece.size() != 6 || !piece.starts_with("<0x") || !piece.ends_with('>')) {
        return;
    }
    // tokenizers takes a plus sign in place of the first digit.
    const char* digits = &piece[piece[3] == '+' ? 4 : 3];
    u8 byte = 0;
    if (std::from_chars(digits, &piece[5], byte, 16).ptr == &piece[5]) {
        piece.assign(1, char(byte));
    }
}

}  // namespace

void Rewrite::apply(std::string& piece, Place place) const {
    switch (kind) {
        case Kind::kReplace:
            return replace_all(piece, target, content);
        case Kind::kReplaceInFirst:
            return place.first ? replace_all(piece, target, content) : void();
        case Kind::kReplaceInLast:
            return place.last ? replace_all(piece, target, content) : void();
        case Kind::kReplaceBeforeLast:
            return place.last ? void() : replace_all(piece, target, content);
        case Kind::kStripFirst:
            piece.erase(0, place.first && piece.starts_with(target) ? target.size() : 0);
            return;
        case Kind::kSpace:
        case Kind::kContinue:
            if (place.first) {
                return;
            }
            if (kind == Kind::kContinue && piece.starts_with(target)) {
                piece.erase(0, target.size());
            } else {
                piece.insert(piece.begin(), ' ');
            }
            return;
        case Kind::kAlphabet:
            return read_alphabet(piece);
        case Kind::kBytePiece:
            return read_byte_piece(piece);
    }
}

}  // namespace tokenloom
