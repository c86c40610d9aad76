// The tier for x86-64 CPUs with AVX2 and BMI2.
#include "simd/loops/needs.h"

#if defined(__x86_64__) || defined(_M_X64)

#include <immintrin.h>

#include "simd/x86.h"

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt"))), \
                             apply_to = function)
#elif defined(__GNUC__)
#pragma GCC push_options
#pragma GCC target("avx2,bmi,bmi2,lzcnt,popcnt")
#endif

namespace tokenloom::avx2 {
namespace {

constexpr std::string_view kName = "avx2";

TOKENLOOM_INLINE __m256i load32(const void* bytes) {
    return _mm256_loadu_si256(static_cast<const __m256i*>(bytes));
}

// Looks each byte's low four bits up in a row of 16. A byte with its top bit set gives 0.
TOKENLOOM_INLINE __m256i shuffle(const u8* row, __m256i bytes) {
    const __m128i half = _mm_loadu_si128(reinterpret_cast<const __m128i*>(row));
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(half), bytes);
}

class Block {
public:
    TOKENLOOM_INLINE explicit Block(const char* bytes) : Block(load32(bytes), load32(bytes + 32)) {}

    TOKENLOOM_INLINE void store(char* out) const {
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), low_);
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(out + 32), high_);
    }

    template <int kBit>
    TOKENLOOM_INLINE u64 bit() const {
        return top_bits(_mm256_slli_epi16(low_, 7 - kBit), _mm256_slli_epi16(high_, 7 - kBit));
    }

    TOKENLOOM_INLINE u64 equal(u8 byte) const {
        const __m256i wanted = _mm256_set1_epi8(char(byte));
        return top_bits(_mm256_cmpeq_epi8(low_, wanted), _mm256_cmpeq_epi8(high_, wanted));
    }

    TOKENLOOM_INLINE u64 in(const ByteSet& set) const {
        return top_bits(members(set, low_), members(set, high_));
    }

    TOKENLOOM_INLINE Block translated(const u8* table, const Block& others) const {
        return {translate(table, low_, others.low_), translate(table, high_, others.high_)};
    }

private:
    TOKENLOOM_INLINE Block(__m256i low, __m256i high) : low_(low), high_(high) {}

    TOKENLOOM_INLINE static u64 top_bits(__m256i low, __m256i high) {
        return u32(_mm256_movemask_epi8(low)) | u64(u32(_mm256_movemask_epi8(high))) << 32;
    }

    TOKENLOOM_INLINE static __m256i members(const ByteSet& set, __m256i bytes) {
        const __m256i flipped = _mm256_xor_si256(bytes, _mm256_set1_epi8(char(0x80)));
        const __m256i rows =
            _mm256_or_si256(shuffle(&set.rows[0], bytes), shuffle(&set.rows[16], flipped));
        const __m256i column = _mm256_and_si256(_mm256_srli_epi16(bytes, 4), _mm256_set1_epi8(7));
        const __m256i bits = _mm256_shuffle_epi8(_mm256_set1_epi64x(0x8040201008040201), column);
        return _mm256_cmpeq_epi8(_mm256_and_si256(rows, bits), bits);
    }

    // Bits 4, 5 and 6 of each byte choose among the table's eight rows.
    TOKENLOOM_INLINE static __m256i translate(const u8* table, __m256i bytes, __m256i others) {
        __m256i rows[8];
        for (int row = 0; row < 8; ++row) {
            rows[row] = shuffle(table + 16 * row, bytes);
        }
        for (int count = 4, shift = 3; count > 0; count /= 2, --shift) {
            const __m256i odd = _mm256_slli_epi16(bytes, shift);
            for (int row = 0; row < count; ++row) {
                rows[row] = _mm256_blendv_epi8(rows[2 * row], rows[2 * row + 1], odd);
            }
        }
        return _mm256_blendv_epi8(rows[0], others, bytes);
    }

    __m256i low_;
    __m256i high_;
};

class Eight {
public:
    TOKENLOOM_INLINE explicit Eight(u32 each) : lanes_(_mm256_set1_epi32(int(each))) {}
    TOKENLOOM_INLINE explicit Eight(const u32* numbers) : lanes_(load32(numbers)) {}

    TOKENLOOM_INLINE Eight operator+(Eight other) const {
        other.lanes_ = _mm256_add_epi32(lanes_, other.lanes_);
        return other;
    }
    TOKENLOOM_INLINE void store(u32* out) const {
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), lanes_);
    }

private:
    __m256i lanes_;
};

template <u32 kCount>
TOKENLOOM_INLINE u32 minimum(const u32* values) {
    __m256i eight = load32(values);
    for (u32 at = 8; at < kCount; at += 8) {
        eight = _mm256_min_epu32(eight, load32(values + at));
    }
    __m128i least =
        _mm_min_epu32(_mm256_castsi256_si128(eight), _mm256_extracti128_si256(eight, 1));
    least = _mm_min_epu32(least, _mm_shuffle_epi32(least, 0b01001110));
    least = _mm_min_epu32(least, _mm_shuffle_epi32(least, 0b10110001));
    return u32(_mm_cvtsi128_si32(least));
}

// clang-format off
#include "simd/loops/without_compress.h"
#include "simd/loops/all.h"
// clang-format on

}  // namespace
}  // namespace tokenloom::avx2

#if defined(__clang__)
#pragma clang attribute pop
#elif defined(__GNUC__)
#pragma GCC pop_options
#endif

const tokenloom::Tier* tokenloom::avx2_tier() {
    return has_avx2() ? &avx2::kTier : nullptr;
}

#else

const tokenloom::Tier* tokenloom::avx2_tier() {
    return nullptr;
}

#endif
