#include "models/model.h"

#include <cstdio>

#include "base/interrupt.h"

namespace tokenloom {

FallbackBytes::FallbackBytes(const Pieces& pieces, bool enabled) {
    for (unsigned byte = 0; byte < ids_.size(); ++byte) {
        char name[8];
        std::snprintf(name, sizeof name, "<0x%02X>", byte);
        ids_[byte] = enabled ? pieces.find(name) : kNoId;
    }
}

void Spelled::reset(std::span<const Word> words) {
    size_t most = 0;
    for (const Word& word : words) {
        most += word.text.size() + 1;
    }
    u32* const codes = chars.reset(most);
    u32* const places = positions.reset(most);
    u32* first = firsts_.reset(words.size() + 1);
    u32 count = 0;
    for (const Word& word : words) {
        *first++ = count;
        const std::string_view text = word.text;
        for (u32 at = 0; at < text.size(); ++count) {
            checkpoint_at(count);
            const utf8::Char next = utf8::read(&text[at]);
            codes[count] = next.code;
            places[count] = at;
            at += next.size;
        }
        codes[count] = kNoId;
        places[count++] = u32(text.size());
    }
    *first = count;
    chars.truncate(count);
}

}  // namespace tokenloom
