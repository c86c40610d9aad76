"""Seeded small `tokenizer.json` files, built from every component and every flag.

    made = random_tokenizer(7)
    made.json, made.texts(20)

Half have the shape of a real model, with a twist or two, since those take the fast paths. The rest
are any stages in any order. A vocabulary is drawn from the words that its own pipeline makes.
"""

import json
from itertools import pairwise
from random import Random
from typing import NamedTuple

from tests.support import random_stages as stages
from tests.support.data import need
from tests.support.interpreter.text import PRINTABLE
from tests.support.random_stages import flip, stage
from tests.support.random_text import FRAGMENTS, random_alphabet, random_text

MARKUP = [
    "<s>",
    "</s>",
    "<s>>",
    "[MASK]",
    "<pad>",
    "<X>",
    "<é>",
    "<|a b|>",
    "<｜▁｜>",
    "\n\n",
    "  ",
]


class RandomTokenizer(NamedTuple):
    seed: int
    json: str
    alphabet: list[str]

    def texts(self, count):
        random = Random(self.seed)
        strangers = [random.choice(group) for group in FRAGMENTS.values()]
        return [
            random_text(
                random,
                self.alphabet + random.sample(strangers, random.choice([0, 0, 2])),
                random.choice([3, 10, 24, 24, 90]),
            )
            for _ in range(count)
        ]


def tokenizer_json(model, **parts):
    """A `tokenizer.json` with nothing but `model` and the given parts."""
    absent = ("normalizer", "pre_tokenizer", "post_processor", "decoder", "truncation", "padding")
    file = {"version": "1.0", "added_tokens": [], **dict.fromkeys(absent), "model": model, **parts}
    return json.dumps(file, ensure_ascii=False)


def added_token(content, id=0, **flags):
    off = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), False)
    return {"id": id, "content": content, **off, **flags}


def random_tokenizer(seed):
    random = Random(seed)
    alphabet = random_alphabet(random)
    choose = stages.usual_pipeline if seed % 2 else stages.any_pipeline
    kind, normalizers, pre_tokenizers, decoders = choose(random, alphabet)
    parts = {
        "normalizer": stages.sequence(random, "normalizers", normalizers),
        "pre_tokenizer": stages.sequence(random, "pretokenizers", pre_tokenizers),
        "decoder": stages.sequence(random, "decoders", decoders),
    }
    front = need("tokenizers").Tokenizer.from_str(tokenizer_json(_word_level(random, []), **parts))
    words = _words(front, [random_text(random, alphabet) for _ in range(12)] + ["a"]) or ["a"]
    model = MODELS[kind](random, words)
    added = _added_tokens(random, alphabet, front)
    file = tokenizer_json(
        model, added_tokens=added, post_processor=stages.post_processor(random), **parts
    )
    return RandomTokenizer(seed, file, alphabet + [token["content"] for token in added])


def _normalized(front, text):
    return front.normalizer.normalize_str(text) if front.normalizer else text


def _words(front, texts):
    texts = [_normalized(front, text) for text in texts]
    if front.pre_tokenizer:
        texts = [word for text in texts for word, _ in front.pre_tokenizer.pre_tokenize_str(text)]
    return [text for text in texts if text]


def _added_tokens(random, alphabet, front):
    tokens = {}
    for _ in range(random.choice([0, 1, 2, 3, 6])):
        common = "".join(random.choices(alphabet, k=random.randint(1, 3)))
        content = random.choice([*MARKUP, "<unk>"]) if flip(random, 0.6) else common
        flags = {flag: flip(random, 0.2) for flag in ("single_word", "lstrip", "rstrip")}
        normalized = flip(random, 0.4)
        # The reference has no fixed answer for tokens that normalize to nothing, or to one text.
        key = _normalized(front, content) if normalized else content
        if key and all(token["content"] != content for token in tokens.values()):
            tokens[normalized, key] = added_token(
                content, random.randrange(500), normalized=normalized, special=flip(random), **flags
            )
    return list(tokens.values())


def _characters(random, words):
    characters = sorted({char for word in words for char in word})
    if set(characters) <= set(PRINTABLE) and flip(random, 0.8):
        return list(PRINTABLE)
    share = random.choice([1, 1, 0.8])
    return [char for char in characters if flip(random, share)]


def _substrings(random, words, count):
    for word in random.choices(words, k=count):
        start = random.choice([0, random.randrange(len(word))])
        yield word[start : start + random.randint(2, 7)]


def _byte_pieces(random):
    share = random.choice([1, 1, 1, 0.9])
    return [f"<0x{byte:02X}>" for byte in range(256) if flip(random, share)]


def _reserved(random):
    """Now and then the unknown token is missing, and text that needs it is an error."""
    return ["<s>", "</s>"] + ["<unk>"] * flip(random, 0.95)


def _numbered(random, pieces):
    pieces = list(dict.fromkeys(pieces))
    if flip(random):
        random.shuffle(pieces)
    return {piece: id for id, piece in enumerate(pieces)}


def _bpe(random, words, byte_fallback=None):
    prefix = "##" if flip(random, 0.1) else random.choice([None, ""])
    suffix = "</w>" if flip(random, 0.1) else random.choice([None, ""])
    byte_fallback = flip(random, 0.25) if byte_fallback is None else byte_fallback
    pieces = _reserved(random) + (_byte_pieces(random) if byte_fallback else [])
    for char in _characters(random, words):
        pieces += [start + char + end for start in ("", prefix or "") for end in ("", suffix or "")]
    rows = [[word[0], *((prefix or "") + char for char in word[1:])] for word in words]
    rows = [[*row[:-1], row[-1] + (suffix or "")] for row in rows]
    if byte_fallback and not prefix and flip(random, 0.2):
        rows += [[f"<0x{byte:02X}>" for byte in word.encode()] for word in words]
    merges = _merges(random, rows, pieces, len(prefix or ""))
    pieces += _substrings(random, words, random.choice([0, 5]))
    spaced = any(" " in left + right for left, right in merges)
    return stage(
        "BPE",
        vocab=_numbered(random, pieces),
        merges=merges if spaced or flip(random) else [" ".join(pair) for pair in merges],
        unk_token="<unk>" if flip(random, 0.75) else None,
        continuing_subword_prefix=prefix,
        end_of_word_suffix=suffix,
        fuse_unk=flip(random),
        byte_fallback=byte_fallback,
        ignore_merges=flip(random, 0.3),
    )


def _merges(random, rows, pieces, prefix_size):
    """Merges of neighbours in `rows`, which join `pieces`; at times out of order, or repeated."""
    merges = []
    for row in random.choices(rows, k=random.choice([5, 40, 150])):
        pairs = [(index, pair) for index, pair in enumerate(pairwise(row))]
        if not pairs:
            continue
        index, (left, right) = random.choice(pairs)
        if left in pieces and right in pieces:
            row[index : index + 2] = [left + right[prefix_size:]]
            pieces.append(row[index])
            if [left, right] not in merges or flip(random, 0.05):
                merges.append([left, right])
    if flip(random, 0.3):
        random.shuffle(merges)
    return merges


def _word_piece(random, words):
    prefix = random.choice(["##", "##", "##", "", "▁"])
    stems = [*_characters(random, words), *_substrings(random, words, 40)]
    pieces = [start + stem for stem in stems for start in ("", prefix) if flip(random, 0.93)]
    return stage(
        "WordPiece",
        vocab=_numbered(random, _reserved(random) + pieces),
        unk_token="<unk>",
        continuing_subword_prefix=prefix,
        max_input_chars_per_word=random.choice([100, 100, 20, 4]),
    )


def _unigram(random, words):
    byte_fallback = flip(random, 0.3)
    pieces = [*_reserved(random), *_characters(random, words), *_substrings(random, words, 50)]
    pieces = list(_numbered(random, pieces + (_byte_pieces(random) if byte_fallback else [])))
    pieces += random.sample(pieces, random.choice([0, 0, 2]))
    # Whole numbers tie exactly, tenths tie but for rounding, and long fractions test the parser.
    digits = random.choice([0, 1, 17])
    return stage(
        "Unigram",
        vocab=[[piece, round(random.uniform(-6, 0), digits)] for piece in pieces],
        unk_id=pieces.index("<unk>") if "<unk>" in pieces else None,
        byte_fallback=byte_fallback,
    )


def _word_level(random, words):
    pieces = _reserved(random) + [word for word in words if flip(random, 0.8)]
    return stage("WordLevel", vocab=_numbered(random, pieces), unk_token="<unk>")


MODELS = {
    "BPE": _bpe,
    "BPE with bytes": lambda random, words: _bpe(random, words, byte_fallback=True),
    "WordPiece": _word_piece,
    "Unigram": _unigram,
    "WordLevel": _word_level,
}
