"""Random normalizers, pre-tokenizers, post-processors and decoders, as JSON."""

import base64
import struct

from tests.support.interpreter.pre_tokenizers import GPT2

_SUFFIX = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LLAMA = _SUFFIX + r"|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
_SPACES = r"|\s*[\r\n]+|\s+(?!\S)|\s+"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_O200K = (
    rf"[^\r\n\p{{L}}\p{{N}}]?{_UPPER}*{_LOWER}+{_SUFFIX}?|"
    rf"[^\r\n\p{{L}}\p{{N}}]?{_UPPER}+{_LOWER}*{_SUFFIX}?|"
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*"
)
_DEEPSEEK = (
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|"""
    r"[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*"
)
MODEL_PATTERNS = [
    [GPT2.text],
    [_LLAMA + _SPACES],
    [_LLAMA.replace("{1,3}", "") + _SPACES],
    [_O200K + _SPACES],
    [_O200K.replace(_SUFFIX + "?", "").replace("{1,3}", "") + _SPACES],
    [r"\p{N}{1,3}", "[一-龥\u3040-ゟ゠-ヿ]+", _DEEPSEEK + _SPACES],
]
SMALL_PATTERNS = [
    *(r"\s+", " {2,}", r"\s", r"\n+", r" ?\p{Ll}+", r"\p{N}{1,2}", r"[^\s\p{L}]+", "a|ab|b+"),
    *(r"\s+(?!\S)", r"a(?=b)", r"[.,!?]+ ?", "(?i:the|s)", r"\p{M}", " +$", "a a", r"▁+"),
]
BEHAVIORS = ["Isolated", "Removed", "Contiguous", "MergedWithPrevious", "MergedWithNext"]


def flip(random, chance=0.5):
    return random.random() < chance


def stage(type, **fields):
    return {"type": type, **fields}


def sequence(random, field, stages):
    if stages is None or (not stages and flip(random, 0.8)):
        return None
    if len(stages) == 1 and flip(random, 0.8):
        return stages[0]
    if len(stages) > 2 and flip(random, 0.2):
        stages = [stages[0], stage("Sequence", **{field: stages[1:]})]
    return stage("Sequence", **{field: stages})


def precompiled(rules):
    """A character map. Each node of its double-array trie has a block of 256 units to itself."""
    nodes = sorted({old.encode()[:size] for old in rules for size in range(len(old.encode()) + 1)})
    blocks = {node: 256 * (index + 1) for index, node in enumerate(nodes)}
    units = [0] * (256 * (len(nodes) + 1))
    units[0] = blocks[b""] << 10
    leaves = {old.encode(): new.encode() for old, new in rules.items()}
    texts = b""
    for node in nodes[1:]:
        index = blocks[node[:-1]] ^ node[-1]
        units[index] = (index ^ blocks[node]) << 10 | (node in leaves) << 8 | node[-1]
        if node in leaves:
            units[blocks[node]] = 1 << 31 | len(texts)
            texts += leaves[node] + b"\0"
    data = struct.pack(f"<{len(units) + 1}I", 4 * len(units), *units) + texts
    return stage("Precompiled", precompiled_charsmap=base64.b64encode(data).decode())


def replace(target, content, kind="String"):
    return stage("Replace", pattern={kind: target}, content=content)


def split(target, behavior="Isolated", invert=False, kind="Regex"):
    return stage("Split", pattern={kind: target}, behavior=behavior, invert=invert)


def byte_level(add_prefix_space=False, use_regex=True, trim_offsets=True):
    return stage(
        "ByteLevel",
        add_prefix_space=add_prefix_space,
        use_regex=use_regex,
        trim_offsets=trim_offsets,
    )


def metaspace(prepend_scheme="always", split=True, replacement="▁"):
    return stage("Metaspace", replacement=replacement, prepend_scheme=prepend_scheme, split=split)


def _random_precompiled(random, alphabet):
    rules = {"\x01": "", "\n": " ", "\xa0": " ", "ﬁ": "fi", "e\u0301": "é", "²": "2", "▁": " "}
    for _ in range(random.choice([0, 2, 4])):
        old = "".join(random.choices(alphabet, k=2))[: random.randint(1, 2)]
        new = "".join(random.choices(alphabet, k=random.randint(0, 2)))
        if "\0" not in old + new:
            rules[old] = new
    return precompiled(rules)


def _random_pattern(random, alphabet):
    if flip(random):
        return random.choice(SMALL_PATTERNS), "Regex"
    return "".join(random.choices(alphabet, k=random.choice([1, 1, 2]))), "String"


def _random_replace(random, alphabet):
    target, kind = _random_pattern(random, alphabet)
    return replace(target, random.choice(["", " ", "▁", " a", random.choice(alphabet)]), kind)


def _random_metaspace(random, replacement="▁"):
    return metaspace(random.choice(["always", "first", "never"]), flip(random), replacement)


def _random_bert(random):
    return stage(
        "BertNormalizer",
        clean_text=flip(random, 0.8),
        handle_chinese_chars=flip(random, 0.8),
        strip_accents=random.choice([None, True, False]),
        lowercase=flip(random),
    )


def normalizer(random, alphabet):
    plain = ("NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt", "ByteLevel")
    return random.choice(
        [
            *map(stage, plain),
            _random_bert(random),
            _random_precompiled(random, alphabet),
            _random_replace(random, alphabet),
            _random_replace(random, alphabet),
            stage("Prepend", prepend=random.choice(["▁", " ", "a "])),
            stage("Strip", strip_left=flip(random), strip_right=flip(random)),
        ]
    )


def pre_tokenizer(random, alphabet):
    target, kind = _random_pattern(random, alphabet)
    behavior = random.choice(BEHAVIORS)
    return random.choice(
        [
            *map(stage, ("BertPreTokenizer", "Whitespace", "WhitespaceSplit", "UnicodeScripts")),
            byte_level(flip(random), flip(random), flip(random)),
            _random_metaspace(random, random.choice("▁▁▁_ ")),
            *[split(target, behavior, flip(random, 0.3), kind)] * 3,
            split(random.choice(MODEL_PATTERNS)[-1], behavior, flip(random, 0.3)),
            stage("Punctuation", behavior=behavior),
            stage("Digits", individual_digits=flip(random)),
            stage("CharDelimiterSplit", delimiter=random.choice(alphabet)[0]),
            stage("FixedLength", length=random.randint(1, 6)),
        ]
    )


def decoder(random, alphabet):
    content, start, stop = random.choice("  a▁"), random.randint(0, 2), random.choice([0, 0, 1])
    return random.choice(
        [
            stage("ByteFallback"),
            stage("Fuse"),
            byte_level(),
            _random_metaspace(random),
            _random_replace(random, alphabet),
            stage("BPEDecoder", suffix=random.choice(["</w>", "a", "▁"])),
            stage("WordPiece", prefix=random.choice(["##", "a", ""]), cleanup=flip(random)),
            stage("CTC", pad_token="<pad>", word_delimiter_token="a", cleanup=flip(random)),
            stage("Strip", content=content, start=start, stop=stop),
        ]
    )


def post_processor(random):
    ends = {"cls": ["<s>", 0], "sep": ["</s>", 1]}
    trim = {"trim_offsets": flip(random, 0.8), "add_prefix_space": flip(random)}
    first, second = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
    start, end = ({"SpecialToken": {"id": name, "type_id": 0}} for name in ("start", "end"))
    template = stage(
        "TemplateProcessing",
        single=random.choice([[start, first], [first, end], [start, first, end], [first]]),
        pair=[first, end, second],
        special_tokens={
            "start": {"id": "start", "ids": [0], "tokens": ["<s>"]},
            "end": {"id": "end", "ids": [1, 0], "tokens": ["</s>", "<s>"]},
        },
    )
    return random.choice(
        [
            None,
            template,
            byte_level(**trim),
            stage("BertProcessing", **ends),
            stage("RobertaProcessing", **ends, **trim),
            stage("Sequence", processors=[byte_level(**trim), template]),
        ]
    )


def _some(random, make, alphabet):
    return [make(random, alphabet) for _ in range(random.choice([0, 1, 1, 2, 3]))]


def any_pipeline(random, alphabet):
    """A kind of model, and lists of normalizers, pre-tokenizers and decoders."""
    kind = random.choice(["BPE", "BPE", "WordPiece", "Unigram", "Unigram", "WordLevel"])
    return kind, *(_some(random, make, alphabet) for make in (normalizer, pre_tokenizer, decoder))


def usual_pipeline(random, alphabet):
    """The same, shaped like a real model but for a twist now and then."""
    strip = stage("Strip", content=" ", start=1, stop=0)
    unspell = [replace("▁", " "), stage("ByteFallback"), stage("Fuse"), strip]
    unspell = unspell[: random.choice([3, 4])]
    nfc = [stage("NFC")] * flip(random, 0.3)
    splits = [*map(split, random.choice(MODEL_PATTERNS)), byte_level(use_regex=False)]
    marks = [stage("Prepend", prepend="▁")] * flip(random) + [replace(" ", "▁")]
    charsmap = [_random_precompiled(random, alphabet)]
    charsmap += [replace(" {2,}", " ", "Regex")] * flip(random)
    words = [stage("WhitespaceSplit")] * flip(random) + [metaspace()]
    word_piece = stage("WordPiece", prefix="##", cleanup=flip(random, 0.8))
    kind, normalizers, pre_tokenizers, decoders = random.choice(
        [
            ("BPE", nfc, [byte_level(flip(random, 0.3))], [byte_level()]),
            *[("BPE", nfc, splits, [byte_level()])] * 2,
            ("BPE with bytes", marks, [], unspell),
            ("BPE with bytes", [], [_random_metaspace(random)], unspell),
            ("WordPiece", [_random_bert(random)], [stage("BertPreTokenizer")], [word_piece]),
            ("Unigram", charsmap, words, [_random_metaspace(random)]),
        ]
    )
    for stages, make in ((normalizers, normalizer), (pre_tokenizers, pre_tokenizer)):
        if flip(random, 0.15):
            stages.insert(random.randint(0, len(stages)), make(random, alphabet))
    return kind, normalizers, pre_tokenizers, decoders
