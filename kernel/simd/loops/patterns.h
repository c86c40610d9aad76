// The split patterns of byte-level models, as arithmetic on masks. masks.h explains the
// notation.
//
// Each of these patterns matches all of any text, so a split is fully given by the bytes at which
// its words (the pre-tokens) start. A grammar computes those for 64 bytes at once.
//
// Every block begins where a word begins, so no state passes from one block to the next. The starts
// near its end, which later text could still move, are found again in the next block.

// What a grammar makes of a block.
struct BlockSplit {
    u64 starts;  // The first byte of each word.
    // Where the grammar does not follow the pattern. Starts from just before the first of these
    // bytes on may be wrong, and are left to the DFA.
    u64 hard;
};

// The classes of a block's bytes. All the bytes of a character have its class.
struct Masks {
    const char* bytes;
    u64 inner;                     // Bytes that continue a UTF-8 character.
    u64 letter, number, space;     // \p{L}, \p{N} and \s. Some grammars count marks as letters.
    u64 other;                     // None of those three: the "symbols", punctuation included.
    u64 newline;                   // \r and \n, which are in `space` too.
    u64 upper, lower;              // Within `letter`. A caseless letter is in neither.
    u64 hard;                      // Characters that are left to the DFA.
    u64 blank, apostrophe, slash;  // The ASCII characters ' ', '\'' and '/'.
    u64 ascii;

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

    // Moves each bit from the last byte of a white space character to its first. None has over 3.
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

// Makes a word of each contraction whose apostrophe starts a word: the start after the apostrophe
// moves to the end of the contraction.
//
//     text    we'll_go_'till
//     starts  1.11.1..1.1...  by GPT-2's other rules
//     result  1.1..1..1.1...
TOKENLOOM_INLINE u64 with_contractions(const Masks& is, u64 starts, bool any_case) {
    for (u64 rest = starts & is.apostrophe & before(is.letter); rest; rest &= rest - 1) {
        const u32 at = u32(std::countr_zero(rest));
        if (const u32 size = is.contraction_at(at, any_case)) {
            starts = (starts & ~(u64(2) << at)) | u64(1) << size << at;
        }
    }
    return starts;
}

// For o200k, where a contraction belongs to the word before it, so "we'll" loses its inner starts.
// A letter or an apostrophe right after one, as in "we'llx", is rare, and is left to the DFA.
TOKENLOOM_INLINE BlockSplit with_suffixes(const Masks& is, BlockSplit split) {
    for (u64 rest = is.apostrophe & after(is.letter) & before(is.letter); rest; rest &= rest - 1) {
        const u32 at = u32(std::countr_zero(rest));
        if (const u32 size = is.contraction_at(at, true)) {
            split.starts &= ~(first_bits(size) << at);
            const u64 next = u64(1) << size << at;
            split.hard |= next & (is.letter | is.apostrophe);
        }
    }
    return split;
}

// \p{N}{1,3}: a start at every third digit of a run. It counts bytes, so other digits than ASCII
// are hard.
//
//     text        1234567_89
//     three_more  1111......  digits that three more follow
//     starts      1..1..1.1.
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

// \s*[\r\n]+|\s+(?!\S)|\s+ within `space`, where `non_space` is what counts as \S.
// A run of white space splits after its last line end, and before a last space that text follows.
//
//     text         a_$_$___b__c
//     horizontal   .1.1.111.11.  white space but for line ends
//     indents      .....1......  what follows a run's last line end
//     last spaces  .......1..1.  horizontal & before(non_space)
//     result       .1...1.1.11.
TOKENLOOM_INLINE u64 space_starts(const Masks& is, u64 space, u64 non_space) {
    const u64 horizontal = space & ~is.newline;
    const u64 indents =
        unless_followed_by(horizontal & after(space & is.newline), horizontal, is.newline);
    return run_starts(space) | indents | is.to_first_byte(horizontal & before(non_space));
}

// What the patterns since GPT-2 share: [^\r\n\p{L}\p{N}]?\p{L}+, then ` ?[^\s\p{L}\p{N}]+[\r\n]*`,
// then the rules for white space. `trailing` is the class that the second ends with.
//
//     text      f(x);$$--_a_(b
//     tails     .....11.......  line ends that belong to the symbols before them
//     symbols   .1.1...1......  starts of runs of symbols, unless a blank goes first
//     prefixed  ..1.1...1.1.1.  a letter here takes the character before it
//     spaces    .........1.1..  from space_starts
//     result    11.1...1.1.1.1
TOKENLOOM_INLINE u64 common_starts(const Masks& is, u64 trailing) {
    const u64 tails = fill(after(is.other) & is.newline, trailing);
    const u64 symbols = run_starts(is.other & ~tails) & ~after(is.blank);
    const u64 prefixed = after(is.space & ~is.newline) | is.next_char(symbols);
    const u64 spaces = space_starts(is, is.space & ~tails, is.letter | is.number | is.other);
    return symbols | (run_starts(is.letter) & ~prefixed) | spaces;
}

// Each run of letters, of numbers or of symbols is a word, and takes one blank before it.
//
//     text         Hi__there,_42
//     runs         1...1....1.1.
//     last_spaces  ...1......1..  the last white space before a run
//     starts       1.11.....11..
TOKENLOOM_INLINE BlockSplit read_gpt2(const Masks& is) {
    const u64 runs = run_starts(is.letter) | run_starts(is.number) | run_starts(is.other);
    const u64 last_spaces = is.to_first_byte(is.space & before(runs));
    const u64 starts = (runs & ~after(is.blank)) | run_starts(is.space) | last_spaces;
    return {with_contractions(is, starts, false), 0};
}

// cl100k, Llama 3 and Qwen, which differ in how they split numbers.
TOKENLOOM_INLINE BlockSplit read_cl100k(const Masks& is, BlockSplit numbers) {
    const u64 starts = common_starts(is, is.newline) | numbers.starts;
    return {with_contractions(is, starts, true), numbers.hard | is.hard};
}

// o200k and tekken. A word is capitals and then lower-case letters, and a caseless letter ("*"
// below) or a mark can count as either. So a capital starts a word after a lower-case letter. After
// only caseless ones it does so if nothing small follows, since the pattern then backtracks.
// A mark that follows no letter is hard.
//
//     text           getXMLData_*AB_*Cd
//     small          111....111.1...1.1  lower-case and caseless letters
//     past_lower     ...1..............  capitals after a small run with a lower-case letter
//     past_caseless  ............1...1.  capitals after any other small run
//     last_capitals  ............1.....  those whose capitals nothing small follows
TOKENLOOM_INLINE BlockSplit read_cased(const Masks& is, BlockSplit numbers) {
    const u64 small = is.letter & ~is.upper;
    const u64 past_lower = is.upper & after(fill(is.lower, small));
    const u64 past_caseless = is.upper & after(small) & ~past_lower;
    const u64 last_capitals = unless_followed_by(past_caseless, is.upper, small);
    const u64 starts = common_starts(is, is.newline | is.slash) | past_lower | last_capitals;
    const u64 hard = is.hard & ~(is.letter & after(is.letter));
    return {starts | numbers.starts, hard | numbers.hard};
}

// DeepSeek splits off numbers, and then Han and kana, before its main pattern runs. To that pattern
// they look like the edge of the text. A lone ASCII symbol joins the ASCII letters after it, and no
// other letters ("@" below).
//
//     text                 a.b@@_(c
//     symbols              .1......  starts of runs of symbols, unless a blank goes first
//     plain                1.1....1  ASCII letters
//     joined               ..1.....  letters that join the symbol before them
//     words                1......1  starts of the other runs of letters
//     skip(joined, plain)  ...1....  a letter here starts a word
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

// Appends the starts of the words from `at` on, and returns where it stopped: at the end of the
// text, or at the start of a word that it cannot settle and that the DFA must match.
template <Grammar kGrammar>
u32 scan(const Classified& text, u32 at, u32*& starts_end) {
    constexpr u32 kLookahead = 3;  // How many later bytes can decide a start, as in "'ll".
    constexpr bool kCased = kGrammar == Grammar::kO200k || kGrammar == Grammar::kTekken;
    u32* out = starts_end;
    for (Pacer pacer;; pacer.step()) {
        const u32 left = text.size - at;
        const u64 present = first_bits(left);
        const Masks is(text, at, present);
        const BlockSplit split = read<kGrammar>(is);
        const u64 starts = (split.starts | 1) & present;
        // Starts in the first `settled` bytes are final. A run of spaces or capitals is split by
        // what follows it, so a run that reaches the end of the trusted bytes is not settled.
        u32 settled;
        if (left < kBlock - kLookahead && !split.hard) [[unlikely]] {
            settled = u32(std::bit_width(present & ~is.space)) + 1;
            if (settled > left) {
                starts_end = list_bits(starts, at, out);
                return text.size;
            }
        } else {
            const u64 trusted = first_bits(std::countr_zero(split.hard)) >> kLookahead & present;
            settled = u32(std::bit_width(trusted & ~is.space & ~(kCased ? is.upper : 0)));
        }
        const u64 final_starts = starts & first_bits(settled);
        if (final_starts <= 1) {
            starts_end = out;
            return at;
        }
        // The last word may go on past this block, so the next block begins with it.
        out = list_bits(final_starts, at, out) - 1;
        at += u32(std::bit_width(final_starts)) - 1;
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
