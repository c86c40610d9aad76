import io
import pickle
from collections import Counter
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
import pytest

from tests.support.data import CORPORA, data_path, need, sample
from tests.support.random_text import nasty_texts
from tokenloom.compat import sentencepiece as ours

original = need("sentencepiece")

REAL = ["hub/t5/spiece.model", "native/mistral-v3.model"]
TRAINED = {
    "bytes": {"byte_fallback": True, "user_defined_symbols": ["<u>", "e e"]},
    "suffix": {"treat_whitespace_as_suffix": True, "model_type": "bpe"},
    "spaces": {"remove_extra_whitespaces": False, "normalization_rule_name": "nmt_nfkc_cf"},
    "no prefix": {"add_dummy_prefix": False, "model_type": "char"},
    "words": {"model_type": "word"},
}
EDGES = ["", " ", "  a  b\n", "\x01 a \x01 ", "ﬁ ㈱ e\u0301 ", "¨a", "▁a▁", "{😀} <s>[INST] <u>"]


@cache
def pair_of(name):
    if name in REAL:
        proto = data_path(name).read_bytes()
    else:
        file = io.BytesIO()
        lines = iter("\n".join(sample("english", 30)).splitlines())
        options = {"vocab_size": 500, "hard_vocab_limit": False, "minloglevel": 2, "num_threads": 1}
        original.SentencePieceTrainer.train(
            sentence_iterator=lines, model_writer=file, **options, **TRAINED[name]
        )
        proto = file.getvalue()
    return [side.SentencePieceProcessor(model_proto=proto) for side in (ours, original)]


@pytest.fixture(params=[*REAL, *TRAINED])
def pair(request):
    return pair_of(request.param)


@cache
def texts():
    real = [text for corpus in CORPORA for text in sample(corpus, 5, 400)]
    return [*EDGES, *real, *nasty_texts(Random(1), 150, ["<s>", "<u>"])]


def agreed(pair, method, inputs, **options):
    for given in inputs:
        mine, expected = (getattr(side, method)(given, **options) for side in pair)
        assert mine == expected, given


def test_it_has_every_method():
    names = [set(dir(side.SentencePieceProcessor)) for side in (ours, original)]
    public = [{name for name in side if not name.startswith("_")} for side in names]
    assert public[0] == public[1]


@pytest.mark.parametrize("form", [int, str, bytes, "serialized_proto", "offset_mapping"])
def test_encoding(pair, form):
    agreed(pair, "encode", [*texts(), texts(), [], "é a".encode()], return_type=form)


def test_options(pair):
    for form in (int, str):
        for option in ("add_bos", "add_eos", "reverse", "emit_unk_piece"):
            if option != "add_bos" or pair[1].bos_id() >= 0:
                agreed(pair, "Encode", [EDGES], out_type=form, **{"add_eos": True, option: True})
    mine, expected = (side.encode_as_numpy(EDGES, add_eos=True, reverse=True) for side in pair)
    assert [(row.dtype, row.tolist()) for row in mine] == [(r.dtype, r.tolist()) for r in expected]
    agreed(pair, "parallel_encode_as_ids", ["Hello world " * 50], chunk_len=99, num_threads=2)


def test_normalizing(pair):
    inputs = [*texts(), *map(str.encode, EDGES), EDGES]
    agreed(pair, "normalize", inputs)
    agreed(pair, "Normalize", inputs, with_offsets=True)


@pytest.mark.parametrize("form", [str, bytes, "serialized_proto", "offset_mapping"])
def test_decoding(pair, form):
    random, size = Random(1), len(pair[1])
    likely = [*range(4), *pair[1].encode("  é 😀 a")]
    rows = [random.choices([*likely, random.randrange(size)], k=5) for _ in range(300)]
    pieces = [pair[1].id_to_piece(row) for row in rows] + pair[1].encode(texts(), out_type=str)
    inputs = [*pair[1].encode(texts()), *rows, *pieces, rows, pieces, np.array(rows), 5, "▁a", None]
    agreed(pair, "decode", inputs, return_type=form)


def test_denormalization(tmp_path, monkeypatch):
    (tmp_path / "rules.tsv").write_text("61 62\t58\n")
    monkeypatch.setitem(TRAINED, "rules", {"denormalization_rule_tsv": str(tmp_path / "rules.tsv")})
    pair = pair_of("rules")
    pieces = pair[1].encode("about 😀 ab", out_type=str)
    assert pair[0].decode(pieces) == "Xout 😀 X"
    for form in (str, "serialized_proto"):
        agreed(pair, "decode", [pieces, pair[1].piece_to_id(pieces)], return_type=form)


def test_the_vocabulary(pair):
    ids = list(range(len(pair[1])))
    for method in ("IdToPiece", "get_score", "is_unknown", "IsControl", "is_unused", "is_byte"):
        agreed(pair, method, [ids, 3, np.int64(3), np.arange(3)])
    agreed(pair, "piece_to_id", [pair[1].id_to_piece(ids), "no such piece", b"<unk>", ""])
    for method in ("unk_id", "bos_id", "eos_id", "pad_id", "vocab_size", "serialized_model_proto"):
        assert getattr(pair[0], method)() == getattr(pair[1], method)()


@pytest.mark.parametrize("name", [REAL[0], "bytes"])
@pytest.mark.parametrize("count", [1, 2, 40, 512])
def test_the_best_splits(name, count):
    for text in [*EDGES, "unbelievable stories", *sample("english", 5, 60)]:
        mine, expected = (side.nbest_encode_as_proto(text, count).nbests for side in pair_of(name))
        assert [s.score for s in mine] == pytest.approx([s.score for s in expected], rel=1e-5)
        # Splits with the same score may come in another order, and so be cut off differently.
        cut = expected[-1].score + 1e-3 if len(expected) == count > 1 else -np.inf
        assert Counter(s.SerializeToString() for s in mine if s.score > cut) == Counter(
            s.SerializeToString() for s in expected if s.score > cut
        )
    for form in (int, str):
        options = {"nbest_size": min(count, 3), "return_type": form, "add_eos": True}
        agreed(pair_of(name), "NBestEncode", [["Hello {", "world"]], **options)


@pytest.mark.parametrize(("name", "nbest_size"), [(REAL[0], -1), (REAL[0], 3), (REAL[1], -1)])
def test_sampling_draws_splits_about_as_often_as_the_original(name, nbest_size):
    ours.set_random_generator_seed(1), original.set_random_generator_seed(1)
    mine, expected = (
        Counter(map(tuple, side.sample_encode_as_pieces(["at home"] * 10_000, nbest_size, 0.2)))
        for side in pair_of(name)
    )
    assert len(expected) >= 3
    for split in mine | expected:
        assert abs(mine[split] - expected[split]) < 6 * (mine + expected)[split] ** 0.5 + 3


def test_a_seed_repeats_sampling():
    def draws(seed):
        ours.SetRandomGeneratorSeed(seed)
        return [pair_of(REAL[0])[0].sample_encode_as_ids("unbelievable") for _ in range(20)]

    assert draws(1) == draws(1) != draws(2)
    assert len(set(map(tuple, draws(1)))) > 1


def test_a_pickle_keeps_the_options():
    processor = ours.SentencePieceProcessor(data_path(REAL[0]), out_type=str, add_eos=True)
    assert pickle.loads(pickle.dumps(processor)).encode("Hello") == ["▁Hello", "</s>"]
    stored = pickle.loads(Path(__file__).with_name("sentencepiece_v1.bin").read_bytes())
    assert stored.encode("ab") == ["▁", "a", "b", "</s>"]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda sp: sp.encode(5), TypeError, "int"),
        (lambda sp: sp.encode(["a", None]), TypeError, r"\[1\]"),
        (lambda sp: sp.encode("a", add_bos=True), ValueError, "no BOS"),
        (lambda sp: sp.encode("a", out_type=float), ValueError, "return_type must be"),
        (lambda sp: sp.encode_as_proto("a", add_eos=True), RuntimeError, "cannot go with"),
        (lambda sp: sp.encode("a", enable_sampling=True, nbest_size=1), ValueError, "nbest_size"),
        (lambda sp: sp.sample_encode_as_ids("a", -1, -0.5), RuntimeError, "alpha"),
        (lambda sp: sp.nbest_encode_as_ids("a", 2000), RuntimeError, "at most"),
        (lambda sp: sp.decode([5, -1]), IndexError, "-1 is out of range"),
        (lambda sp: sp.decode([1.5]), TypeError, "integer"),
        (lambda sp: sp.id_to_piece(10**6), IndexError, "out of range"),
        (lambda sp: type(sp)().encode("a"), RuntimeError, "no model is loaded"),
        (lambda sp: type(sp)("none.model"), RuntimeError, "none.model"),
        (lambda sp: type(sp)(model_proto=b"junk"), RuntimeError, "damaged"),
    ],
)
def test_bad_input_raises_as_in_the_original(call, error, message):
    mine, theirs = pair_of(REAL[0])
    with pytest.raises(error):
        call(theirs)
    with pytest.raises(error, match=message):
        call(mine)
