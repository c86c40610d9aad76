// Scanners whose cuts depend on two neighbouring characters alone. masks.h explains the notation.

// `after` for a series of blocks: the last bit of one block's mask becomes the first of the next.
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

// Writes where the words of Grammar::kWords start and end, and returns their number. For BERT:
//
//     text    Hi,_you__two_
//     kept    111.111..111.  all but the dropped white space
//     alone   ..1..........  punctuation
//     cuts    1.111..1.1..1  around each of `alone`, and where `kept` changes
//     starts  1.1.1....1...  cuts & kept
//     ends    ..11...1....1  cuts & was_kept
size_t scan_words(const Classified& text, u32* const first_start, u32* ends) {
    u32* starts = first_start;
    Carried last_kept, last_alone, last_other;
    // With `<=`, a word that ends exactly at the end of a block still gets its end.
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

// Cuts a text that has no pre-tokenizer into fragments that BPE can merge apart. A cut is safe
// where no merge joins the bytes on its two sides, which `joined` tells. Masks first rule out the
// places that are seldom safe, so that few pairs are looked up.
//
//     text        to_be,_or_10
//     within      .1.11..11.1.  between letters, or after a space
//     candidates  ..1..11..1.1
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
