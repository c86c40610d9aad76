// The tier for 64-bit Arm CPUs, all of which have NEON.
#include "simd/loops/needs.h"

#if defined(__aarch64__) || defined(_M_ARM64)

#include <arm_neon.h>

namespace tokenloom {
namespace neon {
namespace {

constexpr std::string_view kName = "neon";

// Byte i is in lane i / 4 of vector i % 4, from which a mask is a few shifts away.
class Block {
public:
    TOKENLOOM_INLINE explicit Block(const char* bytes)
        : bytes_(vld4q_u8(reinterpret_cast<const u8*>(bytes))) {}

    TOKENLOOM_INLINE void store(char* out) const { vst4q_u8(reinterpret_cast<u8*>(out), bytes_); }

    template <int kBit>
    TOKENLOOM_INLINE u64 bit() const {
        return gather([](uint8x16_t bytes) { return vshlq_n_u8(bytes, 7 - kBit); });
    }

    TOKENLOOM_INLINE u64 equal(u8 byte) const {
        return gather([byte](uint8x16_t bytes) { return vceqq_u8(bytes, vdupq_n_u8(byte)); });
    }

    TOKENLOOM_INLINE u64 in(const ByteSet& set) const {
        const uint8x16x2_t rows = vld1q_u8_x2(set.rows.data());
        return gather([rows](uint8x16_t bytes) {
            const uint8x16_t row = vsliq_n_u8(bytes, vshrq_n_u8(bytes, 7), 4);
            const uint8x16_t column = vandq_u8(vshrq_n_u8(bytes, 4), vdupq_n_u8(7));
            const uint8x16_t bits = vshlq_u8(vdupq_n_u8(1), vreinterpretq_s8_u8(column));
            return vtstq_u8(vqtbl2q_u8(rows, row), bits);
        });
    }

    // A table look-up leaves a lane alone when its index is out of range.
    TOKENLOOM_INLINE Block translated(const u8* table, const Block& others) const {
        const uint8x16x4_t low = vld1q_u8_x4(table);
        const uint8x16x4_t high = vld1q_u8_x4(table + 64);
        Block result = *this;
        for (int part = 0; part < 4; ++part) {
            const uint8x16_t bytes = bytes_.val[part];
            const uint8x16_t found = vqtbx4q_u8(others.bytes_.val[part], low, bytes);
            result.bytes_.val[part] = vqtbx4q_u8(found, high, vsubq_u8(bytes, vdupq_n_u8(64)));
        }
        return result;
    }

private:
    // Collects the top bit of each byte of `answer(vector)`.
    template <class Answer>
    TOKENLOOM_INLINE u64 gather(Answer answer) const {
        const uint8x16_t low = vsriq_n_u8(answer(bytes_.val[1]), answer(bytes_.val[0]), 1);
        const uint8x16_t high = vsriq_n_u8(answer(bytes_.val[3]), answer(bytes_.val[2]), 1);
        const uint8x16_t four = vsriq_n_u8(high, low, 2);
        const uint8x16_t twice = vsriq_n_u8(four, four, 4);
        return vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(twice), 4)), 0);
    }

    uint8x16x4_t bytes_;
};

class Eight {
public:
    TOKENLOOM_INLINE explicit Eight(u32 each) : low_(vdupq_n_u32(each)), high_(low_) {}
    TOKENLOOM_INLINE explicit Eight(const u32* numbers)
        : low_(vld1q_u32(numbers)), high_(vld1q_u32(numbers + 4)) {}

    TOKENLOOM_INLINE Eight operator+(Eight other) const {
        other.low_ = vaddq_u32(low_, other.low_);
        other.high_ = vaddq_u32(high_, other.high_);
        return other;
    }
    TOKENLOOM_INLINE void store(u32* out) const {
        vst1q_u32(out, low_);
        vst1q_u32(out + 4, high_);
    }

private:
    uint32x4_t low_;
    uint32x4_t high_;
};

template <u32 kCount>
TOKENLOOM_INLINE u32 minimum(const u32* values) {
    uint32x4_t four = vld1q_u32(values);
    for (u32 at = 4; at < kCount; at += 4) {
        four = vminq_u32(four, vld1q_u32(values + at));
    }
    return vminvq_u32(four);
}

// clang-format off
#include "simd/loops/without_compress.h"
#include "simd/loops/all.h"
// clang-format on

}  // namespace
}  // namespace neon

const Tier* neon_tier() {
    return &neon::kTier;
}

}  // namespace tokenloom

#else

const tokenloom::Tier* tokenloom::neon_tier() {
    return nullptr;
}

#endif
