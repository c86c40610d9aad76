#include "chunking/breaks.h"

#include <algorithm>
#include <string_view>

#include "base/code_table.h"
#include "base/interrupt.h"

namespace tokenloom {
namespace {

constexpr size_t kMostClosers = 3;

bool is_one_of(char32_t code, std::u32string_view codes) {
    return codes.find(code) != codes.npos;
}

// Scripts that use these put no space after them.
bool is_wide_stop(char32_t code) {
    return code == U'。' || code == U'！' || code == U'？';
}

bool is_stop(char32_t code) {
    return is_one_of(code, U".!?…।؟") || is_wide_stop(code);
}

bool is_closer(char32_t code) {
    return is_one_of(code, U"\"')]’”»」』）");
}

}  // namespace

size_t Breaks::reach(size_t from, i64 count) const {
    const auto first = std::partition_point(
        tokens_.begin(), tokens_.end(), [&](Offset token) { return size_t(token.end) <= from; });
    const size_t index = size_t(std::max<i64>(first - tokens_.begin() + count, 0));
    return index < tokens_.size() ? std::min(size_t(tokens_[index].begin), text_.size) : text_.size;
}

std::optional<size_t> Breaks::best_end(size_t floor, size_t furthest, i64 room) const {
    if (furthest >= text_.size) {
        return text_.size;
    }
    const size_t middle = (floor + furthest) / 2;
    const bool found = settles<&Breaks::ends_paragraph>(floor, middle, furthest, room) ||
                       settles<&Breaks::ends_sentence>(floor, middle, furthest, room) ||
                       settles<&Breaks::ends_line>(floor, middle, furthest, room) ||
                       settles<&Breaks::ends_word>(floor, middle, furthest, room);
    return found ? std::optional(floor) : std::nullopt;
}

template <Breaks::Kind kind>
std::optional<size_t> Breaks::last(size_t floor, size_t furthest) const {
    for (size_t at = furthest; at > floor; --at) {
        if ((this->*kind)(at)) {
            return at;
        }
        checkpoint_at(at);
    }
    return std::nullopt;
}

template <Breaks::Kind kind>
bool Breaks::settles(size_t& floor, size_t middle, size_t furthest, i64 room) const {
    const std::optional<size_t> found = last<kind>(floor, furthest);
    if (!found) {
        return false;
    }
    floor = *found;
    if (floor >= middle) {
        return true;
    }
    const size_t next_furthest = reach(floor, room);
    return next_furthest == text_.size || last<kind>(furthest, next_furthest);
}

bool Breaks::ends_paragraph(size_t at) const {
    if (!ends_line(at)) {
        return false;
    }
    do {
        checkpoint_at(--at);
    } while (is_one_of(before(at), U" \t\r"));
    return ends_line(at);
}

bool Breaks::ends_sentence(size_t at) const {
    const char32_t next = text_.unit(at);
    const bool is_spaced = next == ' ' || ends_line(at);
    if (!is_spaced && (before(at) < 0x80 || is_white_space(next))) {
        return false;
    }
    at -= before(at) == '\n';
    at -= before(at) == '\r';
    for (size_t count = 0; count < kMostClosers && is_closer(before(at)); ++count) {
        --at;
    }
    return is_spaced ? is_stop(before(at))
                     : is_wide_stop(before(at)) && !is_stop(next) && !is_closer(next);
}

bool Breaks::ends_line(size_t at) const {
    return before(at) == '\n';
}

bool Breaks::ends_word(size_t at) const {
    return is_white_space(text_.unit(at)) && !is_white_space(before(at));
}

}  // namespace tokenloom
