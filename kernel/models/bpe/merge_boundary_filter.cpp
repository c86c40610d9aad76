#include "models/bpe/merge_boundary_filter.h"

#include "base/utf8.h"

namespace tokenloom {

void MergeBoundaryFilter::add(std::string_view left, std::string_view right) {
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
    const u32 following = 1u << u8(right[0]) % 32;
    if (is_whole(last) && is_whole(first)) {
        const u64 hash = hash_of(utf8::read(last.data()).code, utf8::read(first.data()).code);
        filter_[hash >> kWordShift] |= u64(1) << first_bit(hash) | u64(1) << second_bit(hash);
    } else if (is_whole(last)) {
        parts_[utf8::read(last.data()).code % kPartRows].following |= following;
    } else if (is_whole(first)) {
        parts_[utf8::read(first.data()).code % kPartRows].preceding |= 1u << u8(left.back()) % 32;
    } else {
        // A character's last byte holds its low six bits.
        for (u32 row = u8(left.back()) % 64; row < kPartRows; row += 64) {
            parts_[row].following |= following;
        }
    }
    bytes_.add(u8(left.back()), u8(right[0]));
}

}  // namespace tokenloom
