#include "vocabulary/strings.h"

#include <cstdio>

#include "base/utf8.h"

namespace tokenloom {

std::string quoted(std::string_view text) {
    constexpr size_t kLongest = 60;
    std::string result = "'";
    size_t at = 0;
    while (at < text.size() && at < kLongest) {
        const std::string_view next = text.substr(at, utf8::size_from_lead(text[at]));
        const char32_t code = utf8::is_valid(next) ? utf8::read(next.data()).code : 0;
        if (code >= 0x20 && (code < 0x7F || code > 0x9F)) {
            result += next;
            at += next.size();
        } else {
            char escape[8];
            std::snprintf(escape, sizeof escape, "\\x%02x", u8(text[at++]));
            result += escape;
        }
    }
    return result + (at < text.size() ? "...'" : "'");
}

}  // namespace tokenloom
