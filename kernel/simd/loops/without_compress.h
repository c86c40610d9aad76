// Two of the primitives in all.h, for a CPU that has no instruction to compress a vector by a mask.
// They need `Eight`: eight unsigned 32-bit numbers, which can be added and stored.

// It stores eight numbers for each byte of the mask and keeps only as many as that has bits, since
// a loop over the bits would be mispredicted.
TOKENLOOM_INLINE u32* list_bits(u64 mask, u32 base, u32* out) {
    Eight bases(base);
    for (u32 shift = 0; shift < 64; shift += 8) {
        const u8 bits = u8(mask >> shift);
        (bases + Eight(kBitPositions[bits].data())).store(out);
        bases = bases + Eight(8);
        out += std::popcount(bits);
    }
    return out;
}

// These are plain loops, in a shape that compilers vectorize.
constexpr size_t kUnitsAtOnce = 16;

template <class Unit>
TOKENLOOM_INLINE char* transcode_mixed(const Unit* units, char* out, u32& surrogates) {
    u32 bytes[kUnitsAtOnce];
    u32 sizes[kUnitsAtOnce];
    u32 seen = 0;
    for (size_t index = 0; index < kUnitsAtOnce; ++index) {
        const i32 code = i32(units[index]);
        seen |= (code & ~0x7FF) == 0xD800 ? ~0u : 0u;
        const u32 last = 0x80 | (code & 0x3F);
        const u32 last_two = last << 8 | 0x80 | (code >> 6 & 0x3F);
        const u32 last_three = last_two << 8 | 0x80 | (code >> 12 & 0x3F);
        u32 encoded = u32(code);
        encoded = code > 0x7F ? last_two | 0xC0 : encoded;
        encoded = code > 0x7FF ? last_three | 0xE0 : encoded;
        encoded = code > 0xFFFF ? last_three << 8 | 0xF0 | code >> 18 : encoded;
        bytes[index] = encoded;
        sizes[index] = 1 + (code > 0x7F) + (code > 0x7FF) + (code > 0xFFFF);
    }
    for (size_t index = 0; index < kUnitsAtOnce; ++index) {
        store(out, bytes[index]);
        out += sizes[index];
    }
    surrogates |= seen;
    return out;
}

template <class Unit>
TOKENLOOM_INLINE char* transcode_some(const Unit* __restrict units, char* __restrict out,
                                      u32& surrogates) {
    constexpr u64 kHighBits = ~u64(0) / Unit(~Unit(0)) * Unit(~Unit(0x7F));
    u64 seen = 0;
    for (size_t index = 0; index < kUnitsAtOnce; index += 8 / sizeof(Unit)) {
        seen |= load<u64>(units + index);
    }
    if (seen & kHighBits) {
        return transcode_mixed(units, out, surrogates);
    }
    for (size_t index = 0; index < kUnitsAtOnce; ++index) {
        out[index] = char(units[index]);
    }
    return out + kUnitsAtOnce;
}
