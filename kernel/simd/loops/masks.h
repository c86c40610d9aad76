// Arithmetic on masks. Bit i stands for byte i of a block, so shifting left moves forward in text.
// The examples in this folder write bit 0 on the left, "_" for a space and "$" for a line end.
//
//     text               ab_cde_fg
//     runs               11.111.11  the letters
//     after(runs)        .11.111.1
//     before(runs)       1.111.11.
//     run_starts(runs)   1..1...1.
//     seeds              1...1....  any bytes within the runs
//     fill(seeds, runs)  11..11...
//     skip(seeds, runs)  ..1...1..

constexpr u32 kBlock = 64;

TOKENLOOM_INLINE u64 first_bits(size_t count) {
    return count >= kBlock ? ~u64(0) : (u64(1) << count) - 1;
}

// The bytes that come just after, or just before, a byte of `mask`.
TOKENLOOM_INLINE u64 after(u64 mask) {
    return mask << 1;
}
TOKENLOOM_INLINE u64 before(u64 mask) {
    return mask >> 1;
}

TOKENLOOM_INLINE u64 run_starts(u64 mask) {
    return mask & ~after(mask);
}

// The bytes of `runs`, from each seed to the end of its run. Adding a seed to a run of ones carries
// through to the end of the run, so one addition follows all the runs at once.
TOKENLOOM_INLINE u64 fill(u64 seeds, u64 runs) {
    return (((seeds + runs) ^ runs) | seeds) & runs;
}

// For each seed, the first byte from there on that is not in `runs`.
TOKENLOOM_INLINE u64 skip(u64 seeds, u64 runs) {
    return (seeds + runs) & ~runs;
}

// Of `seeds`, each the start of a run, those whose run is not followed by a byte of `unwanted`.
TOKENLOOM_INLINE u64 unless_followed_by(u64 seeds, u64 runs, u64 unwanted) {
    for (u64 ends = skip(seeds, runs) & unwanted; ends; ends &= ends - 1) {
        seeds ^= std::bit_floor(seeds & (ends - 1) & ~ends);
    }
    return seeds;
}

// The bytes 10xxxxxx, which continue a UTF-8 character.
TOKENLOOM_INLINE u64 continuations(const Block& bytes) {
    return bytes.bit<7>() & ~bytes.bit<6>();
}
