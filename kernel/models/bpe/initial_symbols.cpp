#include "models/bpe/initial_symbols.h"

#include "base/interrupt.h"

namespace tokenloom {
namespace {

bool occurs_in_utf8(u32 byte) {
    return byte != 0xC0 && byte != 0xC1 && byte < 0xF5;
}

}  // namespace

InitialSymbols::InitialSymbols(Pieces pieces, BpeOptions options)
    : pieces_(std::move(pieces)),
      options_(std::move(options)),
      fallback_(pieces_, options_.byte_fallback),
      has_affixes_(!options_.prefix.empty() || !options_.suffix.empty()) {
    std::vector<u32> small_ids(options_.bytewise ? 256 : kSmall, kNoId);
    std::vector<u8> substitutes(pieces_.size());
    for (const u32 id : pieces_.ids()) {
        const std::string_view piece = pieces_[id];
        if (options_.bytewise && piece.size() == 1) {
            small_ids[u8(piece[0])] = id;
        } else if (!options_.bytewise && !piece.empty() && piece.size() < 4 &&
                   piece.size() == utf8::size_from_lead(piece[0]) && utf8::is_valid(piece)) {
            small_ids[utf8::read(piece.data()).code] = id;
        }
    }
    for (u32 byte = 0; byte < 256; ++byte) {
        const bool is_piece = (options_.bytewise || byte < 0x80) && small_ids[byte] != kNoId;
        const u32 substitute = fallback_[u8(byte)];
        is_complete_ &= is_piece || substitute != kNoId || !occurs_in_utf8(byte);
        if (substitute != kNoId) {
            substitutes[substitute] = true;
        }
    }
    is_complete_ &= !has_affixes_;
    is_bytewise_ = options_.bytewise && is_complete_ && !options_.byte_fallback;
    if (!is_complete_ && options_.unknown < substitutes.size()) {
        substitutes[options_.unknown] = true;
    }
    small_ = Table<u32>::of(std::move(small_ids));
    substitutes_ = Table<u8>::of(std::move(substitutes));
}

u32 InitialSymbols::id_of(char32_t code) const {
    char bytes[4];
    return code < small_.size() ? small_[code] : pieces_.find({bytes, utf8::write(code, bytes)});
}

u32 InitialSymbols::split_chars(std::string_view word, u32* symbols, u32* begins) const {
    if (has_affixes_ || options_.bytewise) {
        return split_anything(word, symbols, begins);
    }
    u32 count = 0;
    for (u32 at = 0; at < word.size(); ++count) {
        checkpoint_at(count);
        const utf8::Char next = utf8::read(&word[at]);
        if (next.code >= kSmall || small_[next.code] == kNoId) [[unlikely]] {
            return split_anything(word, symbols, begins);
        }
        symbols[count] = small_[next.code];
        begins[count] = at;
        at += next.size;
    }
    begins[count] = u32(word.size());
    return count;
}

// Gives the unit with its affixes, and returns its size without them.
size_t InitialSymbols::read_unit(std::string_view word, size_t at, std::string& unit) const {
    const size_t size = options_.bytewise ? 1 : utf8::size_from_lead(word[at]);
    unit.assign(at > 0 ? options_.prefix : "").append(word.substr(at, size));
    unit.append(at + size == word.size() ? options_.suffix : "");
    return size;
}

u32 InitialSymbols::end_before_dropped(std::string_view word, const Token& token) const {
    std::string unit;
    u32 end = token.end;
    for (u32 at = end; at-- > token.begin + 1;) {
        if (options_.bytewise || !utf8::is_continuation(word[at])) {
            read_unit(word, at, unit);
            if (pieces_.find(unit) != kNoId || fallback_.covers(unit)) {
                break;
            }
            end = at;
        }
    }
    return end;
}

// An unknown token waits for the next known unit, so fallback bytes in between come before it.
u32 InitialSymbols::split_anything(std::string_view word, u32* symbols, u32* begins) const {
    u32 count = 0;
    size_t covered = 0;
    const auto add = [&](u32 id, size_t size) {
        symbols[count] = id;
        begins[count++] = u32(std::min(covered, word.size() - 1));
        covered += size;
    };
    size_t waiting = 0;
    const auto add_waiting = [&] {
        if (waiting > 0) {
            add(options_.unknown, std::exchange(waiting, 0));
        }
    };
    std::string unit;
    u32 end = 0;
    for (size_t at = 0, size = 0, step = 0; at < word.size(); at += size) {
        checkpoint_at(step++);
        size = read_unit(word, at, unit);
        if (const u32 id = pieces_.find(unit); id != kNoId) {
            add_waiting();
            add(id, size);
        } else if (fallback_.covers(unit)) {
            for (const char byte : unit) {
                add(fallback_[u8(byte)], 1);
            }
        } else if (options_.drop_unknown) {
            covered += size;
            continue;
        } else {
            if (!options_.fuse_unknown) {
                add_waiting();
            }
            waiting += size;
        }
        end = u32(at + size);
    }
    add_waiting();
    begins[count] = end;
    return count;
}

}  // namespace tokenloom
