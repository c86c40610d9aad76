// Searching, translating and validating bytes. tier.h says what each function promises.

u32 find(const LeadingBytes& leading, const char* text, u32 at, u32 size) {
    for (; at < size; at += kBlock) {
        u64 found = Block(text + at).in(leading.first) & first_bits(size - at);
        if (found) {
            const u64 is_last = ~first_bits(size - at - 1);
            found &= Block(text + at + 1).in(leading.second) | is_last;
        }
        if (found) {
            return at + u32(std::countr_zero(found));
        }
    }
    return size;
}

u32* translate(const u8* table, const char* text, u32 size, char* out, u32* places) {
    for (u32 at = 0; at < size; at += kBlock) {
        checkpoint_at(at / kBlock);
        const Block bytes(text + at);
        const Block block = bytes.translated(table, bytes);
        block.store(out + at);
        if (const u64 high = block.bit<7>()) {
            places = list_bits(high & block.bit<6>() & first_bits(size - at), at, places);
        }
    }
    return places;
}

void classify(const CodeTable& table, const char* text, u32 size, char* classes, u32* places) {
    char usual[kBlock];
    std::fill_n(usual, kBlock, char(table.usual()));
    u32* end = places;
    for (u32 at = 0; at < size; at += kBlock) {
        checkpoint_at(at / kBlock);
        const Block bytes(text + at);
        bytes.translated(table.ascii(), Block(usual)).store(classes + at);
        if (bytes.bit<7>()) {
            end = list_bits(bytes.in(table.unusual_leads()) & first_bits(size - at), at, end);
        }
    }
    for (size_t index = 0; index < size_t(end - places); ++index) {
        checkpoint_at(index);
        const u32 at = places[index];
        const utf8::Char next = utf8::read(text + at);
        // Two stores of two bytes cover a character of two, three or four bytes.
        const u16 twice = u16(table[next.code] * 0x101);
        store(classes + at, twice);
        store(classes + at + next.size - 2, twice);
    }
}

// Checks the characters that start in the first 61 bytes of a block, and the bytes that they take.
// `two`, `three` and `four` are the lead bytes of characters of at least that size. Shifted, they
// give the bytes that are `expected` to be continuations, which must be exactly those that are
// `found`.
TOKENLOOM_INLINE bool starts_valid(const Block& block, u64 present) {
    const u64 checked = present & first_bits(kBlock - 3);
    const u64 bit5 = block.bit<5>();
    const u64 bit4 = block.bit<4>();
    const u64 two = block.bit<7>() & block.bit<6>() & checked;
    const u64 three = two & bit5;
    const u64 four = three & bit4;
    const u64 expected = two << 1 | three << 2 | four << 3;
    const u64 found = continuations(block) & present;
    constexpr ByteSet kNever("\xC0\xC1\xF5\xF6\xF7\xF8\xF9\xFA\xFB\xFC\xFD\xFE\xFF");
    // Overlong forms, surrogates and code points past U+10FFFF show in the second byte.
    const u64 out_of_range =
        (block.equal(0xE0) & ~before(bit5)) | (block.equal(0xED) & before(bit5)) |
        (block.equal(0xF0) & ~before(bit5 | bit4)) | (block.equal(0xF4) & before(bit5 | bit4));
    const u64 wrong = (found & ~expected) | out_of_range | block.in(kNever);
    return !(expected & ~found) && !(wrong & checked);
}

bool is_utf8(const char* text, size_t size) {
    for (size_t at = 0; at < size;) {
        const Block block(text + at);
        const u64 present = first_bits(size - at);
        if (!(block.bit<7>() & present)) {
            at += kBlock;
            continue;
        }
        if (!starts_valid(block, present)) {
            return false;
        }
        // Go on from the last character that was checked, so that none is met in its middle.
        const u64 starts = ~(continuations(block) & present) & first_bits(kBlock - 3);
        at += std::bit_width(starts) - 1;
    }
    return true;
}
