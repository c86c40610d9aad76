"""Any text, bytes and ids through random tokenizers, with what must hold for all of them."""

from functools import cache, lru_cache

import numpy as np

import tokenloom
from tests.support.agreement import engine, outcome
from tests.support.random_tokenizers import random_tokenizer
from tokenloom import _kernel
from tools.fuzz import samples

RANDOM = 120


@cache
def _source(number):
    source = samples.scratch() / f"tokenizer-{number}"
    models = samples.sentencepiece_models() if number >= RANDOM else ()
    source.write_bytes(
        models[number % len(models)] if models else random_tokenizer(number).json.encode()
    )
    return source


@lru_cache(1024)
def _tokenizer(number, window=None, tier=None):
    with engine(window=window, tier=tier):
        return tokenloom.load(_source(number))


def seeds():
    for number in range(128):
        texts = random_tokenizer(number).texts(3)
        yield bytes([number, number * 7 % 256]) + "".join(texts).encode()


def run(data):
    """The first byte chooses the tokenizer, and the second the settings."""
    number, knob, raw = data[:1], data[1:2], data[2:]
    if not knob:
        return
    number, knob, tiers = ord(number) % 128, ord(knob), _kernel.tiers()
    plain, other = _tokenizer(number, tier="dfa"), _tokenizer(number)
    cut_often = _tokenizer(number, 1 + knob // 4, tiers[knob % len(tiers)])
    try:
        text = raw.decode(errors="surrogatepass")
    except UnicodeDecodeError:
        assert not isinstance(outcome(plain.encode, raw), list), "invalid UTF-8 was encoded"
        text = raw.decode(errors="ignore")
    _check_decoding(other, raw)
    if isinstance(outcome(plain.encode, text), list):
        _check_encoding(plain, other, cut_often, text, knob)
        _check_jobs(other, text, knob)


def _check_encoding(plain, other, cut_often, text, knob):
    options = {"parse_special": bool(knob & 1), "add_special": bool(knob & 2)}
    whole = plain.encode_batch([text], offsets=True, **options)
    ids = whole.ids.tolist()
    assert whole.offsets.max(initial=0) <= len(text)
    assert (whole.offsets[:, 0] <= whole.offsets[:, 1]).all()
    assert other.encode(text, **options) == ids
    with engine(cache_bytes=1):
        assert cut_often.encode(text, **options) == ids
    assert cut_often.count(text, **options) == len(ids)
    cut = cut_often.encode_batch([text], offsets=True, threads=1 + (knob % 16 == 0), **options)
    assert cut.ids.tolist() == ids
    assert np.array_equal(cut.offsets, whole.offsets)
    assert np.array_equal(cut.word_ids, whole.word_ids)


def _check_decoding(tokenizer, raw):
    ids = [(byte * 3 + at) % (tokenizer.vocab_size + 2) - 1 for at, byte in enumerate(raw[:40])]
    options = {"skip_invalid": True, "skip_special": len(raw) % 2 == 0}
    text = tokenizer.decode(ids, **options)
    assert tokenizer.decode_batch([np.array(ids, np.int64)], **options) == [text]
    stream = tokenizer.stream(**options)
    assert "".join(map(stream.push, ids)) + stream.finish() == text


def _check_jobs(tokenizer, text, knob):
    most = 4 + knob // 4
    match knob % 4:
        case 0:
            chunks = tokenizer.chunk(text[:300], most, overlap=knob % 3)
            assert all(chunk.count <= most for chunk in chunks)
        case 1:
            rows = tokenizer.model_inputs(
                [text, text[:9]],
                [text[::2], ""] if knob % 3 else None,
                max_length=most,
                truncation="only_first" if knob % 5 else True,
                stride=knob % 3,
                pad_id=0,
                return_overflowing_tokens=True,
                return_offsets_mapping=True,
            )
            assert rows["input_ids"].shape[1] <= most
        case 2:
            assert text.startswith(tokenizer.truncate(text, most))
        case 3:
            tokenizer.encode(text, dropout=0.3, seed=knob)
