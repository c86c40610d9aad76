"""Seeded strings made of whatever tokenizers get wrong."""

# Only characters that every version of Unicode since 8 agrees on.
FRAGMENTS = {
    "letters": [*"aabbcdest", "A", "B", "S", "ab", "the", "The", "ING", "do not", "aaaa", "x_y"],
    "spaces": [*"     \n\n\t\r", "  ", "   ", "\r\n", "\n\n", " \n", "\n "],
    "rare spaces": [*"\x0b\x0c\x1c\x85\xa0\u1680\u2003\u2028\u202f\u3000\u200b\ufeff"],
    "digits": [*"0127", "12", "1234567", "3.14", *"²½٣Ⅷ①"],
    "punctuation": [*".,!?'-_/#$<>|=\"(", "...", "--", "##", *"’«—。、€©"],
    "contractions": ["'s", "'S", "'t", "'re", "'VE", "'m", "'ll", "'d", "n't", "'ſ", " ' "],
    "controls": [*"\x00\x01\x7f\x9f\xad\u200d\u200c\u200e\ufffd\ue000\U000e0001\U0010ffff"],
    "markers": [*"▁▁ĠĊ", "▁▁", "</w>", "<0x41>", "<unk>", "<s>", "</s>", "[UNK]"],
    "accents": [*"éÉñüệÅ\u212b\u0301\u0301\u0323\u0302\u0338\u0344\u0345", "e\u0301", "≠"],
    "cases": [*"İıßẞΣςσǅſ\u212aЖж", "ΟΔΟΣ", "camelCase", "ʰ"],
    "compatible": [*"ﬁﬃ™…Ａ！㍿¨´\ufdfa", "ｶﾞ", "ｶ"],
    "cjk": [*"中文日本語のカーガ\u3099\uf900\U00020000\U0002b820", "東京"],
    "hangul": [*"한국가\u1100\u1161\u11a8ㄱ", "\u1112\u1161\u11ab"],
    "scripts": [*"कि्षำกาאَم\u0600\u0f73", "क्षि", "привет"],
    "emoji": [*"😀❤\ufe0f🏽🇩🇪", "👩\u200d🔬", "1\ufe0f\u20e3"],
}


def random_alphabet(random):
    """Few enough fragments that they meet each other again and again."""
    groups = ["letters", "spaces", *random.sample(sorted(FRAGMENTS), random.randint(1, 5))]
    chosen = [random.sample(FRAGMENTS[group], random.randint(2, 5)) for group in groups]
    return [" ", " ", "a", *(fragment for group in chosen for fragment in group)]


def random_text(random, alphabet, longest=24):
    fragments = random.choices(alphabet, k=random.randint(0, longest))
    return "".join(
        fragment * (random.randint(2, 20) if random.random() < 0.03 else 1)
        for fragment in fragments
    )


def random_character(random):
    """Any character at all, though more often one from the crowded parts of Unicode."""
    code = random.randrange(random.choice([0x800, 0x3400, 0x10000, 0x20000, 0x110000]))
    return "\ufffd" if 0xD800 <= code < 0xE000 else chr(code)


def nasty_texts(random, count, extra=()):
    """Texts for a real vocabulary. Some are long enough to cross several SIMD blocks."""
    texts = []
    for _ in range(count):
        alphabet = random_alphabet(random) + [random_character(random) for _ in range(2)]
        alphabet += random.sample(extra, min(len(extra), 2))
        texts.append(random_text(random, alphabet, random.choice([4, 24, 24, 200])))
    return texts
