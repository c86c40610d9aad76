#pragma once

#include <algorithm>
#include <vector>

#include "base/byte_set.h"
#include "base/utf8.h"

namespace tokenloom {

// A byte for every code point: those from `starts[i]` up to the next start have `values[i]`.
class CodeTable {
public:
    CodeTable(std::vector<u32> starts, std::vector<u8> values)
        : starts_(std::move(starts)), values_(std::move(values)), flat_(kFlat) {
        require(!starts_.empty() && starts_[0] == 0 && starts_.size() == values_.size() &&
                    std::is_sorted(starts_.begin(), starts_.end()),
                "a code point table must start at 0 and ascend");
        for (size_t run = 0; run < starts_.size() && starts_[run] < kFlat; ++run) {
            const u32 end = run + 1 < starts_.size() ? std::min(starts_[run + 1], kFlat) : kFlat;
            std::fill(flat_.begin() + starts_[run], flat_.begin() + end, values_[run]);
        }
        for (size_t run = 0; run < starts_.size(); ++run) {
            const u32 first = std::max(starts_[run], 0x80u);
            const u32 next = run + 1 < starts_.size() ? starts_[run + 1] : ~0u;
            const u32 end = std::min<u32>(next, utf8::kCodePoints);
            if (first < end && values_[run] != usual()) {
                for (u32 lead = utf8::first_byte(first); lead <= utf8::first_byte(end - 1);
                     ++lead) {
                    unusual_leads_.add(u8(lead));
                }
            }
        }
    }

    TOKENLOOM_INLINE u8 operator[](char32_t code) const {
        return code < kFlat ? flat_[code] : search(code);
    }

    const u8* ascii() const { return flat_.data(); }
    u8 highest() const { return *std::max_element(values_.begin(), values_.end()); }

    // The value of the Han characters, which most of those past ASCII share, and the first bytes of
    // those that do not.
    u8 usual() const { return flat_[U'\u5000']; }
    const ByteSet& unusual_leads() const { return unusual_leads_; }

private:
    static constexpr u32 kFlat = 0x10000;

    TOKENLOOM_NOINLINE u8 search(char32_t code) const {
        return values_[std::upper_bound(starts_.begin(), starts_.end(), code) - starts_.begin() -
                       1];
    }

    std::vector<u32> starts_;
    std::vector<u8> values_;
    std::vector<u8> flat_;
    ByteSet unusual_leads_;
};

// The 25 characters with the White_Space property, which no Unicode version since 6.3 has changed.
inline bool is_white_space(char32_t code) {
    return (code >= 0x09 && code <= 0x0D) || code == 0x20 || code == 0x85 || code == 0xA0 ||
           code == 0x1680 || (code >= 0x2000 && code <= 0x200A) || code == 0x2028 ||
           code == 0x2029 || code == 0x202F || code == 0x205F || code == 0x3000;
}

}  // namespace tokenloom
