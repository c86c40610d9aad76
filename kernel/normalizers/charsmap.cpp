#include "normalizers/charsmap.h"

#include "base/interrupt.h"
#include "normalizers/graphemes.h"

namespace tokenloom {
namespace {

constexpr size_t kLongestKey = 256;

// The fields of a unit in the double array.
size_t offset_of(u32 unit) {
    return size_t(unit >> 10) << (unit & 0x200 ? 8 : 0);
}
u32 label_of(u32 unit) {
    return unit & 0x800000FF;
}
bool ends_key(u32 unit) {
    return unit & 0x100;
}
u32 value_of(u32 unit) {
    return unit & 0x7FFFFFFF;
}

// The new characters take the old ones' sources in order, and any further ones that of the last.
void append_replacement(std::string_view replacement, std::span<const Traced> old, Segment& out) {
    for (size_t at = 0, index = 0; at < replacement.size(); ++index) {
        const utf8::Char next = utf8::read(&replacement[at]);
        out.push_back({next.code, old[std::min(index, old.size() - 1)].source});
        at += next.size;
    }
}

size_t utf8_size(std::span<const Traced> chars) {
    size_t size = 0;
    for (const Traced next : chars) {
        char bytes[4];
        size += utf8::write(next.code, bytes);
    }
    return size;
}

}  // namespace

Charsmap::Charsmap(std::string_view blob) {
    require(blob.size() >= 8, "the precompiled character map is cut off");
    const size_t size = load<u32>(blob.data());
    require(size >= 4 && size % 4 == 0 && size <= blob.size() - 4,
            "the precompiled character map gives a wrong size for its trie");
    units_.resize(size / 4);
    std::memcpy(units_.data(), blob.data() + 4, size);
    replacements_ = blob.substr(4 + size);
    require(utf8::is_valid(replacements_), "the precompiled character map holds invalid UTF-8");
}

std::string_view Charsmap::replacement_at(size_t node) const {
    const size_t at = node < units_.size() ? value_of(units_[node]) : replacements_.size();
    require(at < replacements_.size() && !utf8::is_continuation(replacements_[at]),
            "the precompiled character map points outside its replacements");
    return replacements_.c_str() + at;
}

size_t Charsmap::step(size_t node, u8 byte, u32& unit) const {
    node ^= byte;
    if (byte == 0 || node >= units_.size() || label_of(units_[node]) != byte) {
        return 0;
    }
    unit = units_[node];
    return node ^ offset_of(unit);
}

// Keys share their ends as well as their starts, so many paths lead to one node. Each node is
// searched only once, or the search could take exponential time.
std::vector<char32_t> Charsmap::later_chars() const {
    struct Visit {
        size_t node;
        std::string bytes;  // Of the character that is being read.
        bool is_later;
    };
    std::vector<char32_t> chars;
    std::vector<bool> searched(units_.size());
    std::vector<Visit> stack{{offset_of(units_[0]), "", false}};
    for (size_t visits = 0; !stack.empty(); ++visits) {
        require(visits < 64 * units_.size(),
                "the precompiled character map is not a trie of UTF-8");
        const Visit visit = std::move(stack.back());
        stack.pop_back();
        const u32 lowest = visit.bytes.empty() ? 0x01 : 0x80;
        const u32 highest = visit.bytes.empty() ? 0xF4 : 0xBF;
        for (u32 byte = lowest, unit = 0; byte <= highest; ++byte) {
            const size_t node = step(visit.node, u8(byte), unit);
            if (node == 0 || node >= units_.size()) {
                continue;
            }
            const std::string bytes = visit.bytes + char(byte);
            if (bytes.size() < utf8::size_from_lead(bytes[0])) {
                stack.push_back({node, bytes, visit.is_later});
                continue;
            }
            if (visit.is_later && utf8::is_valid(bytes)) {
                chars.push_back(utf8::read(bytes.data()).code);
            }
            if (!searched[node]) {
                searched[node] = true;
                stack.push_back({node, "", true});
            }
        }
    }
    std::sort(chars.begin(), chars.end());
    chars.erase(std::unique(chars.begin(), chars.end()), chars.end());
    return chars;
}

std::optional<Charsmap::Found> Charsmap::find(std::span<const Traced> chars, bool longest) const {
    std::optional<Found> found;
    size_t node = offset_of(units_[0]);
    for (size_t index = 0; index < chars.size() && (longest || !found); ++index) {
        // A trie with a loop would be followed to the end of the text, from every character.
        require(index <= kLongestKey,
                "the precompiled character map has a key of more than 256 characters");
        char bytes[4];
        u32 unit = 0;
        for (const char byte : std::span(bytes, utf8::write(chars[index].code, bytes))) {
            if (!(node = step(node, u8(byte), unit))) {
                return found;
            }
        }
        if (ends_key(unit)) {
            found = Found{index + 1, replacement_at(node)};
        }
    }
    return found;
}

bool ClusterRule::replace(std::span<const Traced> chars, Segment& out) const {
    const std::optional<Charsmap::Found> found = map_.find(chars, false);
    if (found) {
        append_replacement(found->replacement, chars, out);
    }
    return found.has_value();
}

void ClusterRule::apply(const Segment& in, Segment& out) const {
    for (size_t begin = 0, end = 0; begin < in.size(); begin = end) {
        grapheme::Cluster cluster(classes_[in[begin].code]);
        for (end = begin + 1; end < in.size() && cluster.takes(classes_[in[end].code]); ++end) {
            checkpoint_at(end);
        }
        const std::span<const Traced> chars = std::span(in).subspan(begin, end - begin);
        if (chars.size() > 1 && chars.size() < 6 && utf8_size(chars) < 6 && replace(chars, out)) {
            continue;
        }
        for (size_t at = begin; at < end; ++at) {
            checkpoint_at(at);
            if (!replace({&in[at], 1}, out)) {
                out.push_back(in[at]);
            }
        }
    }
}

u8 ClusterRule::joining(char32_t code) const {
    return grapheme::joining(classes_[code]);
}

LongestRule::LongestRule(std::string_view blob) {
    if (!blob.empty()) {
        later_chars_ = map_.emplace(blob).later_chars();
    }
}

void LongestRule::apply(const Segment& in, Segment& out) const {
    for (std::span<const Traced> rest = in; !rest.empty();) {
        checkpoint_at(rest.size());
        const std::optional<Charsmap::Found> found = map_ ? map_->find(rest, true) : std::nullopt;
        if (found) {
            append_replacement(found->replacement, rest.first(found->chars), out);
        } else {
            out.push_back(rest[0]);
        }
        rest = rest.subspan(found ? found->chars : 1);
    }
}

u8 LongestRule::joining(char32_t code) const {
    return std::binary_search(later_chars_.begin(), later_chars_.end(), code) ? kJoinsPrevious : 0;
}

}  // namespace tokenloom
