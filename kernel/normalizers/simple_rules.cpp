#include "normalizers/simple_rules.h"

#include "base/interrupt.h"
#include "vocabulary/folding.h"

namespace tokenloom {

CharMapping::CharMapping(std::vector<u32> keys, std::vector<u32> ends, std::vector<u32> chars)
    : keys_(std::move(keys)), ends_(std::move(ends)), chars_(std::move(chars)) {
    require(keys_.size() == ends_.size() && std::is_sorted(keys_.begin(), keys_.end()) &&
                std::is_sorted(ends_.begin(), ends_.end()) &&
                (ends_.empty() || ends_.back() <= chars_.size()) &&
                std::all_of(chars_.begin(), chars_.end(), utf8::is_scalar),
            "a character mapping is malformed");
}

std::span<const u32> CharMapping::operator[](char32_t code) const {
    const size_t index = std::lower_bound(keys_.begin(), keys_.end(), code) - keys_.begin();
    if (index == keys_.size() || keys_[index] != code) {
        return {};
    }
    const u32 begin = index > 0 ? ends_[index - 1] : 0;
    return std::span(chars_).subspan(begin, ends_[index] - begin);
}

void MappingRule::apply(const Segment& in, Segment& out) const {
    each_paced(in, [&](Traced next) {
        const std::span<const u32> mapped = mapping_[next.code];
        if (mapped.empty()) {
            out.push_back(next);
        }
        for (const u32 code : mapped) {
            out.push_back({code, next.source});
        }
    });
}

void ActionRule::apply(const Segment& in, Segment& out) const {
    each_paced(in, [&](Traced next) {
        const Traced space{' ', next.source};
        switch (actions_[next.code]) {
            case kDelete:
                break;
            case kToSpace:
                out.push_back(space);
                break;
            case kPadWithSpaces:
                out.insert(out.end(), {space, next, space});
                break;
            default:
                out.push_back(next);
        }
    });
}

void PrintableRule::apply(const Segment& in, Segment& out) const {
    each_paced(in, [&](Traced next) {
        char bytes[4];
        for (const char byte : std::span(bytes, utf8::write(next.code, bytes))) {
            out.push_back({printable(u8(byte)), next.source});
        }
    });
}

}  // namespace tokenloom
