// The split patterns of byte-level models, as arithmetic on masks.
//
// Every block begins where a piece begins, so no state passes from one to the next. The starts
// near its end, which later text could still move, are found again in the next block.

// What a grammar makes of a block.
struct BlockSplit {
    u64 starts;
    u64 hard;  // Nothing near or after the first of these bytes can be trusted.
};

struct Masks {
    const char* bytes;
    u64 inner;  // Bytes that continue a character.
    u64 letter, number, space, newline, upper, lower, hard, other;
    u64 blank, apostrophe, slash, ascii;

    TOKENLOOM_INLINE Masks(const Classified& text, u32 at, u64 present) : bytes(text.bytes + at) {
        const Block raw(bytes);
        const Block classes(text.classes + at);
        inner = continuations(raw) & present;
        letter = classes.bit<kLetter>() & present;
        number = classes.bit<kNumber>() & present;
        space = classes.bit<kSpace>() & present;
        newline = classes.bit<kNewline>() & present;
        upper = classes.bit<kUpper>() & present;
        lower = classes.bit<kLower>() & present;
        hard = classes.bit<kHard>() & present;
        other = present & ~(letter | number | space);
        blank = raw.equal(' ');
        apostrophe = raw.equal('\'');
        slash = raw.equal('/') & present;
        ascii = ~raw.bit<7>();
    }

    // From the last bytes of white space characters to their first.
    TOKENLOOM_INLINE u64 to_first_byte(u64 mask) const {
        mask = (mask & ~inner) | before(mask & inner);
        return (mask & ~inner) | before(mask & inner);
    }

    // From the first bytes of characters to those of the next.
    TOKENLOOM_INLINE u64 next_char(u64 mask) const { return skip(after(mask), inner); }

    // The size of 's, 't, 'm, 'd, 're, 've or 'll, with its apostrophe at `at`; else 0.
    TOKENLOOM_INLINE u32 contraction_at(u32 at, bool any_case) const {
        const u64 letters = letter >> at;
        const char fold = any_case ? 0x20 : 0;
        const char first = letters & 2 ? char(bytes[at + 1] | fold) : '\0';
        const char second = letters & 4 ? char(bytes[at + 2] | fold) : '\0';
        if (first == 's' || first == 't' || first == 'm' || first == 'd') {
            return 2;
        }
        const bool ends_in_e = (first == 'r' || first == 'v') && second == 'e';
        return ends_in_e || (first == 'l' && second == 'l') ? 3 : 0;
    }
};

// Makes a piece of each contraction that begins a piece.
TOKENLOOM_INLINE u64 with_contractions(const Masks& is, u64 starts, bool any_case) {
    for (u64 rest = starts & is.apostrophe & before(is.letter); rest; rest &= rest - 1) {
        const u32 at = u32(std::countr_zero(rest));
        if (const u32 size = is.contraction_at(at, any_case)) {
            starts = (starts & ~(u64(2) << at)) | u64(1) << size << at;
        }
    }
    return starts;
}

// MergeBoundaryFilter each contraction to the word before it.
TOKENLOOM_INLINE BlockSplit with_suffixes(const Masks& is, BlockSplit reading) {
    for (u64 rest = is.apostrophe & after(is.letter) & before(is.letter); rest; rest &= rest - 1) {
        const u32 at = u32(std::countr_zero(rest));
        if (const u32 size = is.contraction_at(at, true)) {
            reading.starts &= ~(first_bits(size) << at);
            const u64 next = u64(1) << size << at;
            reading.hard |= next & (is.letter | is.apostrophe);
        }
    }
    return reading;
}

// \p{N}{1,3}
TOKENLOOM_INLINE BlockSplit threes(const Masks& is) {
    const u64 digits = is.number;
    const u64 three_more = digits & digits >> 1 & digits >> 2 & digits >> 3;
    u64 group = (run_starts(digits) & three_more) << 3;
    u64 starts = run_starts(digits) | group;
    while ((group = (group & three_more) << 3)) {
        starts |= group;
    }
    return {starts, digits & is.inner};
}

// \p{N}
TOKENLOOM_INLINE BlockSplit ones(const Masks& is) {
    return {is.number & ~is.inner, 0};
}

// \s*[\r\n]+|\s+(?!\S)|\s+ within `space`, where `solid` is what counts as \S.
TOKENLOOM_INLINE u64 space_starts(const Masks& is, u64 space, u64 solid) {
    const u64 level = space & ~is.newline;
    const u64 indents = unless_followed_by(level & after(space & is.newline), level, is.newline);
    return run_starts(space) | indents | is.to_first_byte(level & before(solid));
}

// What the patterns since GPT-2 share. A run of symbols takes a blank before it, and after it a
// newline and then any of `trailing`. A word takes the one space or symbol before it.
TOKENLOOM_INLINE u64 common_starts(const Masks& is, u64 trailing) {
    const u64 tails = fill(after(is.other) & is.newline, trailing);
    const u64 symbols = run_starts(is.other & ~tails) & ~after(is.blank);
    const u64 prefixed = after(is.space & ~is.newline) | is.next_char(symbols);
    const u64 spaces = space_starts(is, is.space & ~tails, is.letter | is.number | is.other);
    return symbols | (run_starts(is.letter) & ~prefixed) | spaces;
}

TOKENLOOM_INLINE BlockSplit read_gpt2(const Masks& is) {
    const u64 runs = run_starts(is.letter) | run_starts(is.number) | run_starts(is.other);
    const u64 last_spaces = is.to_first_byte(is.space & before(runs));
    const u64 starts = (runs & ~after(is.blank)) | run_starts(is.space) | last_spaces;
    return {with_contractions(is, starts, false), 0};
}

TOKENLOOM_INLINE BlockSplit read_cl100k(const Masks& is, BlockSplit numbers) {
    const u64 starts = common_starts(is, is.newline) | numbers.starts;
    return {with_contractions(is, starts, true), numbers.hard | is.hard};
}

// Words end where their case changes. Caseless letters and marks side with the lower case, except
// between capitals and a later lower-case letter.
TOKENLOOM_INLINE BlockSplit read_cased(const Masks& is, BlockSplit numbers) {
    const u64 small = is.letter & ~is.upper;
    const u64 past_lower = is.upper & after(fill(is.lower, small));
    const u64 past_caseless = is.upper & after(small) & ~past_lower;
    const u64 last_capitals = unless_followed_by(past_caseless, is.upper, small);
    const u64 starts = common_starts(is, is.newline | is.slash) | past_lower | last_capitals;
    const u64 hard = is.hard & ~(is.letter & after(is.letter));
    return {starts | numbers.starts, hard | numbers.hard};
}

// Han and kana are split off first, so to the rest they look like the edge of the text. A symbol
// joins only the ASCII letters after it.
TOKENLOOM_INLINE BlockSplit read_deepseek(const Masks& is) {
    const u64 han = is.upper;
    const u64 other = is.other & ~han;
    const u64 tails = fill(after(other) & is.newline, is.newline);
    const u64 symbols = run_starts(other) & ~after(is.blank);
    const u64 plain = is.letter & is.ascii;
    const u64 joined = after(symbols & is.ascii) & plain;
    const u64 words = run_starts(is.letter) & ~after(is.space & ~is.newline) & ~joined;
    const u64 spaces = space_starts(is, is.space & ~tails, is.letter | other);
    const BlockSplit numbers = threes(is);
    return {symbols | words | (skip(joined, plain) & is.letter) | spaces | run_starts(han) |
                numbers.starts,
            numbers.hard | is.hard};
}

template <Grammar kGrammar>
TOKENLOOM_INLINE BlockSplit read(const Masks& is) {
    switch (kGrammar) {
        case Grammar::kGpt2:
            return read_gpt2(is);
        case Grammar::kCl100k:
            return read_cl100k(is, threes(is));
        case Grammar::kQwen:
            return read_cl100k(is, ones(is));
        case Grammar::kO200k:
            return with_suffixes(is, read_cased(is, threes(is)));
        case Grammar::kTekken:
            return read_cased(is, ones(is));
        default:
            return read_deepseek(is);
    }
}

template <Grammar kGrammar>
u32 scan(const Classified& text, u32 at, u32*& starts_end) {
    constexpr u32 kLookahead = 3;
    constexpr bool kCased = kGrammar == Grammar::kO200k || kGrammar == Grammar::kTekken;
    u32* out = starts_end;
    for (Pacer pacer;; pacer.step()) {
        const u32 left = text.size - at;
        const u64 present = first_bits(left);
        const Masks is(text, at, present);
        const BlockSplit reading = read<kGrammar>(is);
        const u64 starts = (reading.starts | 1) & present;
        // A run of spaces or capitals is split by what follows it, so it must end within sight.
        u32 settled;
        if (left < kBlock - kLookahead && !reading.hard) [[unlikely]] {
            settled = u32(std::bit_width(present & ~is.space)) + 1;
            if (settled > left) {
                starts_end = list_bits(starts, at, out);
                return text.size;
            }
        } else {
            const u64 trusted = first_bits(std::countr_zero(reading.hard)) >> kLookahead & present;
            settled = u32(std::bit_width(trusted & ~is.space & ~(kCased ? is.upper : 0)));
        }
        const u64 sure = starts & first_bits(settled);
        if (sure <= 1) {
            starts_end = out;
            return at;
        }
        out = list_bits(sure, at, out) - 1;
        at += u32(std::bit_width(sure)) - 1;
    }
}

u32 scan_pattern(Grammar grammar, const Classified& text, u32 at, u32*& starts) {
    switch (grammar) {
        case Grammar::kGpt2:
            return scan<Grammar::kGpt2>(text, at, starts);
        case Grammar::kCl100k:
            return scan<Grammar::kCl100k>(text, at, starts);
        case Grammar::kQwen:
            return scan<Grammar::kQwen>(text, at, starts);
        case Grammar::kO200k:
            return scan<Grammar::kO200k>(text, at, starts);
        case Grammar::kTekken:
            return scan<Grammar::kTekken>(text, at, starts);
        default:
            return scan<Grammar::kDeepSeek>(text, at, starts);
    }
}
