// The tier for any little-endian CPU: eight bytes at a time, in ordinary integers.
#include "simd/loops/needs.h"

namespace tokenloom {
namespace portable {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kName = "portable";

class Block {
public:
    TOKENLOOM_INLINE explicit Block(const char* bytes) {
        std::memcpy(bytes_, bytes, sizeof bytes_);
    }

    TOKENLOOM_INLINE void store(char* out) const { std::memcpy(out, bytes_, sizeof bytes_); }

    template <int kBit>
    TOKENLOOM_INLINE u64 bit() const {
        return gather([](u64 word) { return word >> kBit; });
    }

    TOKENLOOM_INLINE u64 equal(u8 byte) const {
        return gather([byte](u64 word) {
            const u64 difference = word ^ (kOnes * byte);
            return ~(((difference & kOnes * 0x7F) + kOnes * 0x7F) | difference) >> 7;
        });
    }

    TOKENLOOM_INLINE u64 in(const ByteSet& set) const {
        u64 mask = 0;
        for (size_t at = 0; at < sizeof bytes_; ++at) {
            mask |= u64(set.has(bytes_[at])) << at;
        }
        return mask;
    }

    TOKENLOOM_INLINE Block translated(const u8* table, const Block& others) const {
        Block result = others;
        for (size_t at = 0; at < sizeof bytes_; ++at) {
            const u8 byte = bytes_[at];
            result.bytes_[at] = choose(byte < 0x80, table[byte & 0x7F], others.bytes_[at]);
        }
        return result;
    }

private:
    static constexpr u64 kOnes = 0x0101010101010101;

    // Collects the lowest bit of each byte of `answer(word)`.
    template <class Answer>
    TOKENLOOM_INLINE u64 gather(Answer answer) const {
        u64 mask = 0;
        for (size_t at = 0; at < sizeof bytes_; at += 8) {
            mask |= (answer(load<u64>(bytes_ + at)) & kOnes) * 0x0102040810204080 >> 56 << at;
        }
        return mask;
    }

    u8 bytes_[64];
};

class Eight {
public:
    TOKENLOOM_INLINE explicit Eight(u32 each) { lanes_.fill(each); }
    TOKENLOOM_INLINE explicit Eight(const u32* numbers) : lanes_(load<Lanes>(numbers)) {}

    TOKENLOOM_INLINE Eight operator+(Eight other) const {
        for (size_t lane = 0; lane < lanes_.size(); ++lane) {
            other.lanes_[lane] += lanes_[lane];
        }
        return other;
    }
    TOKENLOOM_INLINE void store(u32* out) const { tokenloom::store(out, lanes_); }

private:
    using Lanes = std::array<u32, 8>;
    Lanes lanes_;
};

template <u32 kCount>
TOKENLOOM_INLINE u32 minimum(const u32* values) {
    u32 least = values[0];
    for (u32 index = 1; index < kCount; ++index) {
        least = std::min(least, values[index]);
    }
    return least;
}

// clang-format off
#include "simd/loops/without_compress.h"
#include "simd/loops/all.h"
// clang-format on

}  // namespace
}  // namespace portable

const Tier* portable_tier() {
    return &portable::kTier;
}

}  // namespace tokenloom
