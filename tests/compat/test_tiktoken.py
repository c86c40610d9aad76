import hashlib
import inspect
import pickle
import shutil
from pathlib import Path
from random import Random

import numpy as np
import pytest

import tokenloom
from tests.support.data import CORPORA, data_path, need, sample
from tests.support.random_text import nasty_texts
from tests.support.ranks import cache_ranks
from tokenloom.compat import tiktoken as ours

theirs = need("tiktoken")

END = "<|endoftext|>"
ERRORS = (UnicodeError, KeyError, OverflowError, TypeError, AssertionError, ValueError)


@pytest.fixture(scope="module", autouse=True)
def cache_folder(tmp_path_factory):
    """Both libraries find every rank file here, so neither asks the publisher."""
    folder = tmp_path_factory.mktemp("ranks")
    cache_ranks(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TIKTOKEN_CACHE_DIR", str(folder))
        yield


@pytest.fixture(params=["r50k_base", "p50k_edit", "cl100k_base", "o200k_harmony"])
def pair(request):
    return ours.get_encoding(request.param), theirs.get_encoding(request.param)


def outcome(call, *arguments, **options):
    try:
        result = call(*arguments, **options)
    except ERRORS as error:
        return next(kind for kind in ERRORS if isinstance(error, kind))
    if isinstance(result, np.ndarray):
        return result.dtype, result.tolist()
    if call.__name__ == "encode_with_unstable":
        return result[0], sorted(result[1])
    return result


def check(pair, method, *arguments, **options):
    mine, expected = (outcome(getattr(side, method), *arguments, **options) for side in pair)
    assert mine == expected, (method, arguments, options)


def test_every_public_name_has_the_same_parameters(pair):
    for name in (name for name in dir(pair[1]) if not name.startswith("_")):
        mine, expected = (getattr(side, name) for side in pair)
        if callable(expected):
            kinds = [
                [(parameter.name, parameter.kind) for parameter in signature.parameters.values()]
                for signature in map(inspect.signature, (mine, expected))
            ]
            assert kinds[0] == kinds[1]
        else:
            assert mine == expected
    assert repr(pair[0]) == repr(pair[1])
    check(pair, "token_byte_values")


def test_real_documents(pair):
    texts = [text for corpus in CORPORA for text in sample(corpus, 10)]
    check(pair, "encode_batch", texts)
    check(pair, "encode_ordinary_batch", texts, num_threads=2)
    assert pair[0].decode_batch(pair[0].encode_batch(texts)) == texts


def test_random_texts_under_random_rules(pair):
    random = Random(1)
    specials = [END, "<|endofprompt|>", "<|fim_prefix|>", "<|reserved_200018|>", "<|", "ab"]
    rules = [
        {},
        {"allowed_special": "all"},
        {"disallowed_special": ()},
        {"allowed_special": "all", "disallowed_special": [END]},
        {"allowed_special": {END, "ab"}},
        {"allowed_special": {"<|endofprompt|>"}, "disallowed_special": set()},
        {"disallowed_special": {"ab", "<|fim_prefix|>"}},
    ]
    texts = nasty_texts(random, 400, [*specials, "\ud83d", "\ude00", "\ud83d\ude00"])
    for text in texts:
        options = random.choice(rules)
        check(pair, "encode", text, **options)
        check(pair, "encode_to_numpy", text, **options)
        check(pair, "encode_ordinary", text)
        check(pair, "encode_single_token", text[:3])
    for options in rules:
        check(pair, "encode_batch", random.sample(texts, 3), **options)
        for special in specials:
            check(pair, "encode", f"a {special} b", **options)
            check(pair, "encode_single_token", special.encode())


def test_unstable_ends(pair):
    random = Random(2)
    texts = ["", "hello fanta", "a\n\n", f"a{END}", f"{END} \n", "中", "x \u3000", "\ud800"]
    for text in texts + [text[:12] for text in nasty_texts(random, 6)]:
        check(pair, "encode_with_unstable", text, allowed_special="all")
    check(pair, "encode_with_unstable", END)


def test_random_ids(pair):
    random = Random(3)
    size = pair[0].n_vocab
    odd = [-1, 2**32, 2**70, size, size - 1, size - 9, pair[0].eot_token, 1.5, "a", None]
    rows = [pair[0].encode_ordinary(text) for text in nasty_texts(random, 100)]
    rows += [random.choices(range(size), k=random.randint(1, 5)) for _ in range(200)]
    rows += [[5, id] for id in odd] + [(5, 6), np.array([5, 6]), "ab", 5, None, [[5]]]
    for row in rows:
        for method in ("decode", "decode_bytes", "decode_tokens_bytes", "decode_with_offsets"):
            check(pair, method, row)
        check(pair, "decode", row, errors=random.choice(["strict", "ignore"]))
        check(pair, "decode_batch", [[1], row], errors="strict")
        check(pair, "decode_bytes_batch", [row, []])
    for id in [*odd, *random.sample(range(size), 100)]:
        check(pair, "decode_single_token_bytes", id)
        check(pair, "is_special_token", id)


def test_bad_arguments(pair):
    for text in (b"bytes", None, 5, ["a"]):
        for method in ("encode", "encode_ordinary", "encode_to_numpy", "encode_single_token"):
            check(pair, method, text)
        check(pair, "encode_batch", ["a", text])
    check(pair, "encode", "a", allowed_special=END)
    check(pair, "encode", "a", allowed_special=None)
    check(pair, "encode", END, disallowed_special=None)
    check(pair, "encode_batch", "abc")
    check(pair, "encode_batch", ["a"], num_threads=0)
    check(pair, "decode_batch", [[1]], num_threads=0)
    check(pair, "encode_single_token", b"\xff\xfe\xfd")
    with pytest.raises(ValueError, match=r"disallowed special token '<\|endoftext\|>'.* 2\."):
        pair[0].encode(f"a {END}")


def test_names():
    libraries = (ours, theirs)
    check(libraries, "list_encoding_names")
    tables = theirs.model.MODEL_TO_ENCODING | theirs.model.MODEL_PREFIX_TO_ENCODING
    for name in tables:
        for variant in (name, name[:-1], f"{name}x", f"{name}-2030"):
            check(libraries, "encoding_name_for_model", variant)
    for name in ("nothing", None, ["a"]):
        check(libraries, "get_encoding", name)
    check(libraries, "encoding_for_model", "nothing")
    assert ours.encoding_for_model("gpt-4") is ours.get_encoding("cl100k_base")
    assert ours.get_encoding("gpt2").encode("hello world") == [31373, 995]


def test_an_extended_encoding_and_pickles():
    base = ours.get_encoding("r50k_base")
    arguments = {
        "pat_str": base._pat_str,
        "mergeable_ranks": base._mergeable_ranks,
        "special_tokens": {**base._special_tokens, "[turn]": 50300},
    }
    mine = pickle.loads(pickle.dumps(ours.Encoding("turns", **arguments)))
    pair = mine, theirs.Encoding("turns", **arguments)
    check(pair, "encode", f"a[turn]b{END}", allowed_special="all")
    check(pair, "encode", "a[turn]b")
    check(pair, "decode", [50300, 50299])
    assert mine.n_vocab == 50301
    check((ours, theirs), "Encoding", "turns", **arguments, explicit_n_vocab=50301)
    assert len(pickle.dumps(base)) < 200
    assert pickle.loads(pickle.dumps(base)).encode("hello") == [31373]


def test_the_first_pickle_format_loads():
    stored = (
        b"ctokenloom.compat.tiktoken._encoding\nEncoding\n)\x81"
        b"}(Vversion\nK\x01Vname\nVr50k_base\nub."
    )
    assert pickle.loads(stored).encode("hello") == [31373]
    custom = pickle.loads(Path(__file__).with_name("encoding_v1.bin").read_bytes())
    assert custom.encode("ab a<e>", allowed_special="all") == [3, 2, 0, 4]


def test_a_damaged_or_newer_pickle_is_refused():
    stored = Path(__file__).with_name("encoding_v1.bin").read_bytes()
    for old, new, message in [
        (b"spec", b"sp_c", "damaged"),
        (b"version", b"vers_on", "damaged"),
        (b"<e>", b"<f>", "damaged"),
        (b"K\x01", b"K\x02", "newer"),
    ]:
        with pytest.raises(tokenloom.TokenloomError, match=message):
            pickle.loads(stored.replace(old, new, 1))


def test_gpt2_comes_from_the_files_that_tiktoken_caches(tmp_path, monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("tokenloom.compat.tiktoken._encoding._published", {})
    monkeypatch.setattr("requests.get", lambda *_, **__: pytest.fail("it tried to download"))
    for theirs_name, name in (("encoder.json", "vocab.json"), ("vocab.bpe", "merges.txt")):
        address = f"https://openaipublic.blob.core.windows.net/gpt-2/encodings/main/{theirs_name}"
        key = hashlib.sha1(address.encode()).hexdigest()
        shutil.copyfile(data_path(f"hub/gpt2/{name}"), tmp_path / key)
    texts = [END, *sample("multilingual", 10)]
    mine, expected = (
        (one.n_vocab, one.token_byte_values(), one.encode_batch(texts, allowed_special="all"))
        for one in (ours.get_encoding("gpt2"), theirs.get_encoding("gpt2"))
    )
    assert mine == expected
