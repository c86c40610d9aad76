"""Detokenizers for real files and for small made-up ones, each beside its reference."""

from functools import lru_cache
from random import Random

from tests.support import random_stages as stages
from tests.support.data import data_path
from tests.support.random_tokenizers import added_token, tokenizer_json
from tests.support.reference import Reference
from tokenloom.decoding import Detokenizer
from tokenloom.formats import huggingface

PIECES = [
    *("a", "b", "aa", "ab", " ", " a", "a ", "", ".", "?", "n't", "' ", "do not", "'s", "the"),
    *("▁", "▁a", "▁▁", "a▁b", "##", "##a", "##.", "a</w>", "</w>", "</w>b", "<pad>", "a<pad>b"),
    *("Ġ", "Ġa", "Ã", "©", "Ġ中", "中", "\n", "<0x41>", "<0x20>", "<0x6a>", "<0x+9>", "<0xZZ>"),
    *("<0xC3>", "<0xA9>", "<0xE2>", "<0x96>", "<0x81>", "fifteen_letters", "sixteen__letters"),
    "▁a▁token▁that▁is▁far▁too▁long▁for▁one▁slot",
]
ADDED = [
    added_token("<s>", special=True),
    added_token("<pad>", special=True),
    added_token("<▁é Ġ>"),
    added_token("<a special token that is long>", special=True),
    added_token("▁▁"),
]


def small_json(decoders, pieces=PIECES, added=ADDED):
    vocab = {piece: id for id, piece in enumerate(pieces)}
    return tokenizer_json(
        stages.stage("WordLevel", vocab=vocab, unk_token="a"),
        decoder=None if decoders is None else stages.stage("Sequence", decoders=decoders),
        added_tokens=added,
    )


def spec_of(json):
    return huggingface.read(json.encode(), "tokenizer.json")


def small(decoders, pieces=PIECES, added=ADDED):
    return Detokenizer(spec_of(small_json(decoders, pieces, added)))


def random_chain(seed):
    """Decoders as JSON, and rows of ids for them."""
    random = Random(seed)
    alphabet = ["a", " ", "▁", "b"]
    if seed % 4:
        decoders = [stages.decoder(random, alphabet) for _ in range(random.randint(0, 4))]
    else:
        decoders = stages.usual_pipeline(random, alphabet)[3] if seed % 40 else None
    ids = range(len(PIECES) + 3)
    byte_ids = [id for id, piece in enumerate(PIECES) if piece.startswith("<0x")]
    pools = [ids, ids[: len(PIECES)], random.sample(ids, 4), [0, *byte_ids]]
    return decoders, [random.choices(pool, k=random.randint(0, 8)) for pool in pools * 5]


@lru_cache(maxsize=1)
def real(model):
    """A model's spec, detokenizer and reference."""
    json = data_path(f"{model}/tokenizer.json").read_text(encoding="utf-8")
    spec = spec_of(json)
    return spec, Detokenizer(spec), Reference(json)
