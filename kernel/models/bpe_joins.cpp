#include "models/bpe_joins.h"

#include "base/utf8.h"

namespace tokenloom {

void Joins::add(std::string_view left, std::string_view right) {
    if (left.empty() || right.empty() || utf8::is_continuation(right[0])) {
        return;
    }
    size_t start = left.size() - 1;
    while (start > 0 && utf8::is_continuation(left[start])) {
        --start;
    }
    const std::string_view last = left.substr(start);
    const std::string_view first = right.substr(0, utf8::size_from_lead(right[0]));
    const auto is_whole = [](std::string_view bytes) {
        return !utf8::is_continuation(bytes[0]) && bytes.size() == utf8::size_from_lead(bytes[0]);
    };
    const u32 bit =
        bit_of(is_whole(last) ? u32(utf8::read(last.data()).code) : part(u8(left.back())),
               is_whole(first) ? u32(utf8::read(first.data()).code) : part(u8(right[0])));
    filter_[bit / 64] |= u64(1) << (bit % 64);
    has_parts_ |= !is_whole(last) || !is_whole(first);
    bytes_.add(u8(left.back()), u8(right[0]));
}

}  // namespace tokenloom
