// Scanners whose cuts depend on two neighbouring characters alone.

// A mask, and the same mask one byte on, with the last bit of the block before carried in.
class Carried {
public:
    TOKENLOOM_INLINE u64 after(u64 mask) {
        const u64 moved = mask << 1 | carry_;
        carry_ = mask >> 63;
        return moved;
    }

private:
    u64 carry_ = 0;
};

size_t scan_words(const Classified& text, u32* const first_start, u32* ends) {
    u32* starts = first_start;
    Carried last_kept, last_alone, last_other;
    // The block that starts at the very end is for the end of the last word.
    for (u32 at = 0; at <= text.size; at += kBlock) {
        checkpoint_at(at / kBlock);
        const Block classes(text.classes + at);
        const u64 kept = first_bits(text.size - at) & ~classes.bit<kDropped>();
        const u64 alone = classes.bit<kAlone>();
        const u64 other = classes.bit<kOtherRun>();
        const u64 opens = classes.bit<kOpensWord>();
        const u64 was_kept = last_kept.after(kept);
        const u64 changes =
            alone | last_alone.after(alone) | opens | (other ^ last_other.after(other));
        const u64 cuts = (changes & ~continuations(Block(text.bytes + at))) | (kept ^ was_kept);
        starts = list_bits(cuts & kept, at, starts);
        ends = list_bits(cuts & was_kept, at, ends);
    }
    return size_t(starts - first_start);
}

u32* scan_fragments(const BytePairs& joined, const char* text, u32 size, u32* starts) {
    constexpr ByteSet kLetters("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
    *starts++ = 0;
    u32* end = starts;
    Carried last_letter, last_blank;
    for (u32 at = 0; at < size; at += kBlock) {
        checkpoint_at(at / kBlock);
        const Block block(text + at);
        const u64 letter = block.in(kLetters) | block.bit<7>();
        const u64 within =
            (letter & last_letter.after(letter)) | last_blank.after(block.equal(' '));
        end = list_bits(~within & first_bits(size - at) & ~u64(at == 0), at, end);
    }
    u32* kept = starts;
    for (const u32* cut = starts; cut < end; ++cut) {
        const u32 at = *cut;
        *kept = at;
        kept += !joined.has(u8(text[at - 1]), u8(text[at]));
    }
    return kept;
}
