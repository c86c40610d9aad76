// The tier for x86-64 CPUs with AVX-512 for bytes: Zen 4, Ice Lake and later.
#include "simd/loops/needs.h"

#if defined(__x86_64__) || defined(_M_X64)

// GCC 12 warns about the undefined vectors within its own intrinsics.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>

#include "simd/x86.h"

#if defined(__clang__)
#pragma clang attribute push(                                                               \
    __attribute__((                                                                         \
        target("avx512f,avx512bw,avx512vl,avx512vbmi,avx512vbmi2,bmi,bmi2,lzcnt,popcnt"))), \
    apply_to = function)
#elif defined(__GNUC__)
#pragma GCC push_options
#pragma GCC target("avx512f,avx512bw,avx512vl,avx512vbmi,avx512vbmi2,bmi,bmi2,lzcnt,popcnt")
#endif

namespace tokenloom::avx512 {
namespace {

constexpr std::string_view kName = "avx512";

class Block {
public:
    TOKENLOOM_INLINE explicit Block(const char* bytes) : bytes_(_mm512_loadu_si512(bytes)) {}

    TOKENLOOM_INLINE void store(char* out) const { _mm512_storeu_si512(out, bytes_); }

    template <int kBit>
    TOKENLOOM_INLINE u64 bit() const {
        return _mm512_test_epi8_mask(bytes_, _mm512_set1_epi8(char(1 << kBit)));
    }

    TOKENLOOM_INLINE u64 equal(u8 byte) const {
        return _mm512_cmpeq_epi8_mask(bytes_, _mm512_set1_epi8(char(byte)));
    }

    // ByteSet says which bits of a byte pick a row, and which a bit in it.
    TOKENLOOM_INLINE u64 in(const ByteSet& set) const {
        const __m512i flipped = _mm512_xor_si512(bytes_, _mm512_set1_epi8(char(0x80)));
        const __m512i rows =
            _mm512_or_si512(shuffle(&set.rows[0], bytes_), shuffle(&set.rows[16], flipped));
        const __m512i column = _mm512_and_si512(_mm512_srli_epi16(bytes_, 4), _mm512_set1_epi8(7));
        return _mm512_test_epi8_mask(
            rows, _mm512_shuffle_epi8(_mm512_set1_epi64(0x8040201008040201), column));
    }

    TOKENLOOM_INLINE Block translated(const u8* table, const Block& others) const {
        const __m512i found = _mm512_permutex2var_epi8(_mm512_loadu_si512(table), bytes_,
                                                       _mm512_loadu_si512(table + 64));
        return Block(_mm512_mask_blend_epi8(bit<7>(), found, others.bytes_));
    }

private:
    TOKENLOOM_INLINE explicit Block(__m512i bytes) : bytes_(bytes) {}

    // Looks each byte's low four bits up in a row of 16. A byte with its top bit set gives 0.
    TOKENLOOM_INLINE static __m512i shuffle(const u8* row, __m512i bytes) {
        const __m128i quarter = _mm_loadu_si128(reinterpret_cast<const __m128i*>(row));
        return _mm512_shuffle_epi8(_mm512_broadcast_i32x4(quarter), bytes);
    }

    __m512i bytes_;
};

alignas(64) constexpr auto kPositions = [] {
    std::array<u8, 64> positions{};
    for (u8 at = 0; at < positions.size(); ++at) {
        positions[at] = at;
    }
    return positions;
}();

TOKENLOOM_INLINE u32* list_bits(u64 mask, u32 base, u32* out) {
    const __m512i found = _mm512_maskz_compress_epi8(mask, _mm512_load_si512(kPositions.data()));
    const __m512i bases = _mm512_set1_epi32(int(base));
    const int count = std::popcount(mask);
    // Prose has 10 to 20 words in a block. So that the branch is seldom taken, the second sixteen
    // are always stored, but not past the slack of a short list.
    const int second = count > 16 ? 16 : count;
    _mm512_storeu_si512(
        out, _mm512_add_epi32(bases, _mm512_cvtepu8_epi32(_mm512_castsi512_si128(found))));
    _mm512_storeu_si512(
        out + second,
        _mm512_add_epi32(bases, _mm512_cvtepu8_epi32(_mm512_extracti32x4_epi32(found, 1))));
    if (count > 32) [[unlikely]] {
        _mm512_storeu_si512(
            out + 32,
            _mm512_add_epi32(bases, _mm512_cvtepu8_epi32(_mm512_extracti32x4_epi32(found, 2))));
        _mm512_storeu_si512(
            out + (count > 48 ? 48 : count),
            _mm512_add_epi32(bases, _mm512_cvtepu8_epi32(_mm512_extracti32x4_epi32(found, 3))));
    }
    return out + count;
}

constexpr size_t kUnitsAtOnce = 32;

TOKENLOOM_INLINE __m512i widened(const u8* units) {
    return _mm512_cvtepu8_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(units)));
}
TOKENLOOM_INLINE __m512i widened(const u16* units) {
    return _mm512_cvtepu16_epi32(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(units)));
}
TOKENLOOM_INLINE __m512i widened(const u32* units) {
    return _mm512_loadu_si512(units);
}

// Each code point is spread over four bytes of six bits, the highest first. A mark that depends on
// its size is added, and the leading bytes that it does not need are squeezed out.
TOKENLOOM_INLINE char* write_utf8(__m512i codes, char* out, u32& surrogates) {
    surrogates |=
        _mm512_cmpeq_epi32_mask(_mm512_srli_epi32(codes, 11), _mm512_set1_epi32(0xD800 >> 11));
    const __mmask16 two = _mm512_cmpgt_epu32_mask(codes, _mm512_set1_epi32(0x7F));
    const __mmask16 three = _mm512_cmpgt_epu32_mask(codes, _mm512_set1_epi32(0x7FF));
    const __mmask16 four = _mm512_cmpgt_epu32_mask(codes, _mm512_set1_epi32(0xFFFF));
    __m512i marks = _mm512_maskz_set1_epi32(two, int(0x80C00000));
    marks = _mm512_mask_set1_epi32(marks, three, int(0x8080E000));
    marks = _mm512_mask_set1_epi32(marks, four, int(0x808080F0));
    const __m512i spread =
        _mm512_multishift_epi64_epi8(_mm512_set1_epi64(0x20262C3200060C12), codes);
    const __m512i bits = _mm512_mask_set1_epi32(_mm512_set1_epi32(0x7F000000), two, 0x3F3F3F3F);
    const __m512i bytes = _mm512_or_si512(_mm512_and_si512(spread, bits), marks);
    const u64 kept = _mm512_movepi8_mask(marks) | 0x8888888888888888;
    _mm512_storeu_si512(out, _mm512_maskz_compress_epi8(kept, bytes));
    return out + std::popcount(kept);
}

template <class Unit>
TOKENLOOM_INLINE char* transcode_some(const Unit* units, char* out, u32& surrogates) {
    const __m512i first = widened(units);
    const __m512i second = widened(units + 16);
    if (_mm512_cmpgt_epu32_mask(_mm512_or_si512(first, second), _mm512_set1_epi32(0x7F))) {
        return write_utf8(second, write_utf8(first, out, surrogates), surrogates);
    }
    _mm_storeu_si128(reinterpret_cast<__m128i*>(out), _mm512_cvtepi32_epi8(first));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(out + 16), _mm512_cvtepi32_epi8(second));
    return out + kUnitsAtOnce;
}

template <u32 kCount>
TOKENLOOM_INLINE u32 minimum(const u32* values) {
    __m512i least = _mm512_loadu_si512(values);
    for (u32 at = 16; at < kCount; at += 16) {
        least = _mm512_min_epu32(least, _mm512_loadu_si512(values + at));
    }
    return _mm512_reduce_min_epu32(least);
}

#include "simd/loops/all.h"

}  // namespace
}  // namespace tokenloom::avx512

#if defined(__clang__)
#pragma clang attribute pop
#elif defined(__GNUC__)
#pragma GCC pop_options
#endif

const tokenloom::Tier* tokenloom::avx512_tier() {
    return has_avx512() ? &avx512::kTier : nullptr;
}

#else

const tokenloom::Tier* tokenloom::avx512_tier() {
    return nullptr;
}

#endif
