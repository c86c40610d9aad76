"""Short ways to state a quirk. Each also asserts that the reference has it."""

from functools import lru_cache

from tests.support.agreement import Pair
from tests.support.data import data_path
from tests.support.random_stages import stage
from tests.support.random_tokenizers import tokenizer_json


@lru_cache(maxsize=4)
def real(model):
    return Pair(data_path(f"{model}/tokenizer.json").read_text(encoding="utf-8"))


def numbered(pieces):
    return {piece: id for id, piece in enumerate(pieces)}


def bpe(pieces, merges=(), **options):
    return stage("BPE", vocab=numbered(pieces), merges=list(merges), **options)


def unigram(scores, **options):
    return stage("Unigram", vocab=[["<unk>", 0.0], *scores.items()], unk_id=0, **options)


def made(model, **parts):
    return Pair(tokenizer_json(model, **parts))


def spelling(characters, **parts):
    """A tokenizer with a token for each of `characters`, and "?" for any other."""
    return made(bpe(dict.fromkeys("?" + characters), unk_token="?"), **parts)


def encoded(pair, text):
    actual = pair.encode(text)
    assert actual == pair.reference.encode(text)
    assert pair.ours.encode(text) == actual.ids
    return actual


def tokens(pair, text):
    return [pair.ours.id_to_token(id) for id in encoded(pair, text).ids]


def offsets(pair, text):
    return encoded(pair, text).offsets


def normalized(normalizer, text):
    expected = spelling("", normalizer=normalizer).reference.tokenizer.normalizer.normalize_str(
        text
    )
    return "".join(tokens(spelling(text + expected, normalizer=normalizer), text))


def words(pre_tokenizer, text):
    pair = spelling(text + "▁ĠĊ", pre_tokenizer=pre_tokenizer)
    found = {}
    for word_id, token in zip(encoded(pair, text).word_ids, tokens(pair, text), strict=True):
        found[word_id] = found.get(word_id, "") + token
    return list(found.values())
