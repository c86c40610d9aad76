import signal
from concurrent.futures import ThreadPoolExecutor
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec import structs

import tokenloom
from tests.support.data import need
from tests.support.decoding import PIECES, random_chain, real, small, small_json, spec_of
from tests.support.interpreter import UndefinedError
from tests.support.random_stages import byte_level, metaspace, replace, stage
from tests.support.random_tokenizers import added_token
from tests.support.reference import Reference
from tokenloom.decoding import Detokenizer
from tokenloom.decoding.stream import Stream
from tokenloom.decoding.table import layout_of
from tokenloom.errors import InputError, InputTypeError
from tokenloom.spec import AddedToken, SentencePieceDecoder

FUSE, FALLBACK = stage("Fuse"), stage("ByteFallback")
STRIP = stage("Strip", content=" ", start=1, stop=0)
LLAMA = [replace("▁", " "), FALLBACK, FUSE, STRIP]
WORD_PIECE = [stage("WordPiece", prefix="##", cleanup=True)]


def by_stages(decoders):
    """The same chain, made unusual by a stage that changes nothing."""
    return [stage("Strip", content="#", start=0, stop=0), *decoders]


@pytest.fixture(params=[list, by_stages], ids=["table", "stages"])
def path(request):
    return request.param


def ids_of(*pieces):
    return [PIECES.index(piece) for piece in pieces]


@pytest.mark.parametrize("first_seed", range(0, 1200, 300))
def test_random_chains_equal_the_reference(first_seed):
    compared = 0
    for seed in range(first_seed, first_seed + 300):
        decoders, rows = random_chain(seed)
        json = small_json(decoders)
        spec = spec_of(json)
        ours, reference = Detokenizer(spec), Reference(json)
        for index, ids in enumerate(rows):
            skip = bool(index % 3 == 0)
            text = ours.decode(ids, skip)
            try:
                plain = reference.decode(ids, skip)
            except UndefinedError:
                continue
            written = [id for id in ids if id in reference.added and PIECES[id : id + 1] != ["▁▁"]]
            invalid = "\ufffd" in plain and "ByteFallback" in str(decoders)
            if text != plain and not invalid:
                assert written, (seed, ids)
                if layout_of(spec.decoders):
                    assert text == reference.decode_mended(ids, spec.decoders, skip), (seed, ids)
            compared += text == plain
    assert compared > 4000


def test_the_table_and_the_stages_agree():
    compared = 0
    for seed in range(600):
        decoders, rows = random_chain(seed)
        if decoders and layout_of(spec_of(small_json(decoders)).decoders):
            table, stages = small(decoders), small(by_stages(decoders))
            for ids in rows:
                assert table.decode_bytes(ids) == stages.decode_bytes(ids), (seed, ids)
                if "" not in [
                    PIECES[id] for id in ids if id < len(PIECES)
                ] and "'content': ''" not in str(decoders):
                    assert table.decode(ids, True) == stages.decode(ids, True), (seed, ids)
            for id in range(len(PIECES) + 3):
                assert table.token_bytes(id) == stages.token_bytes(id), (seed, id)
            compared += 1
    assert compared > 150


@pytest.mark.parametrize("model", ["hub/gpt2", "hub/bert", "hub/t5", "copies/mistral_v1"])
def test_every_id_of_a_real_vocabulary(model):
    spec, ours, reference = real(model)
    ids = list(range(reference.tokenizer.get_vocab_size()))
    Random(0).shuffle(ids)
    for skip in (False, True):
        assert ours.decode(ids, skip) == reference.decode_mended(ids, spec.decoders, skip)
    assert ours.decode_bytes(ids).decode(errors="replace") == ours.decode(ids)


@pytest.mark.parametrize("pattern", ["a*", "^", "$", "^ ", r"\b", "a|ab", r"(?<=a)b", " +$", ""])
def test_regular_expressions_match_as_in_the_reference(pattern):
    for decoders in ([replace(pattern, "_", "Regex")], [FUSE, replace(pattern, "_", "Regex")]):
        ids = ids_of(" a", "ab", "", "\n", " ", "aa", "中", "a ")
        assert small(decoders).decode(ids) == Reference(small_json(decoders)).decode(ids)


def test_only_the_invalid_bytes_of_a_run_are_replaced(path):
    ids = ids_of("<0x41>", "<0xC3>", "<0xA9>", "<0xE2>", "<0x96>", "<0x41>", "<0x81>")
    assert small(path(LLAMA)).decode(ids) == "Aé\ufffdA\ufffd"
    assert small(path(LLAMA)).decode_bytes(ids) == b"A\xc3\xa9\xe2\x96A\x81"


@pytest.mark.parametrize("decoders", [LLAMA, [byte_level()], [metaspace()], WORD_PIECE])
@pytest.mark.parametrize("content", ["<é>", "▁x▁", " x", "##x", "<0x42>", "x .y"])
def test_added_tokens_decode_as_written(path, decoders, content):
    ours = small(path(decoders), ["a"], [added_token(content)])
    space = " " if decoders is WORD_PIECE else ""
    assert ours.decode([1]) == content
    assert ours.decode([0, 1, 1]) == f"a{space}{content}{space}{content}"


def test_an_added_token_that_is_also_a_piece_decodes_as_the_piece(path):
    assert small(path(LLAMA)).decode(ids_of("a", "▁▁", "b")) == "a  b"


def test_word_piece_closes_the_space_before_an_added_mark(path):
    assert small(path(WORD_PIECE), ["a"], [added_token("...")]).decode([0, 1]) == "a..."


def test_ctc_drops_its_blank_though_it_is_a_special_token():
    ctc = [stage("CTC", pad_token="<pad>", word_delimiter_token="▁", cleanup=True)]
    assert small(ctc).decode(ids_of("a", "a", "<pad>", "a", "▁", "b")) == "aa b"


@pytest.mark.parametrize(
    ("strip", "expected"),
    [
        ("never", ["   a a", "  a", "  a", " ⁇  a"]),
        ("first", ["  a a", " a", "  a", " ⁇  a"]),
        ("until_text", ["a a", " a", "  a", " ⁇  a"]),
    ],
)
def test_the_first_space_of_a_sentencepiece_model(strip, expected):
    decoder = SentencePieceDecoder(unk_piece="?", strip=strip)
    ours = Detokenizer(structs.replace(spec_of(small_json([])), decoders=(decoder,)))
    rows = [("<pad>", "▁", "▁", "▁a", "▁a"), ("▁▁", "a"), ("<0x20>", "▁a"), ("?", "▁a")]
    rows = [ids_of(*row) for row in rows]
    assert ours.decode_batch(rows, skip_special=True) == expected
    assert [Stream(ours, skip_special=True).push(row) for row in rows] == expected


def test_the_first_of_two_added_tokens_with_one_id_is_its_text():
    added = (AddedToken(0, "<first>", special=True), AddedToken(0, "<second>", special=True))
    ours = Detokenizer(structs.replace(spec_of(small_json([])), added_tokens=added))
    assert ours.decode([0]) == "<first>"


def test_token_bytes_are_those_of_the_middle_of_a_text(path):
    assert small(path(LLAMA)).token_bytes(*ids_of("▁a")) == b" a"
    assert small(path(LLAMA)).token_bytes(*ids_of("<0xC3>")) == b"\xc3"
    assert small(path([byte_level()])).token_bytes(np.int64(*ids_of("Ã"))) == b"\xc3"
    assert small(path(WORD_PIECE)).token_bytes(*ids_of("##a")) == b"a"


@pytest.mark.parametrize(
    "convert",
    [
        tuple,
        iter,
        lambda ids: [np.int32(id) for id in ids],
        lambda ids: np.repeat(ids, 2)[::2],
        lambda ids: need("torch").tensor(ids),
        *(lambda ids, kind=kind: np.array(ids, kind) for kind in ("i1", "u2", ">i4", "u4", "u8")),
    ],
)
def test_ids_come_in_many_forms(path, convert):
    ours, ids = small(path(LLAMA)), ids_of("▁a", "b", "▁a")
    assert ours.decode(convert(ids)) == "ab a"
    assert ours.decode_bytes(convert(ids)) == b"ab a"
    assert ours.decode_batch([convert(ids), convert(ids[:1]), []]) == ["ab a", "a", ""]


def test_rows_come_as_a_table_or_a_batch(path):
    ours, ids = small(path(LLAMA)), ids_of("▁a", "b", "<pad>", "▁a")
    table = np.array(ids).reshape(2, 2)
    batch = SimpleNamespace(ids=np.array(ids, np.uint32), starts=np.array([0, 0, 3, 4]))
    assert ours.decode_batch(table) == ["ab", "<pad> a"]
    assert ours.decode_batch(table.T, skip_special=True) == ["a", "b a"]
    assert ours.decode_batch(need("torch").tensor(table), skip_special=True) == ["ab", "a"]
    assert ours.decode_batch(batch) == ["", "ab<pad>", "a"]
    assert ours.decode_batch(table[:0]) == ours.decode_batch([]) == []
    assert ours.decode(np.array([])) == ""


@pytest.mark.parametrize("bad", [-100, -1, len(PIECES) + 3, 2**21 - 1, 2**32, 2**32 + 1, 2**62])
@pytest.mark.parametrize("convert", [list, np.array])
def test_an_id_with_no_token_is_named_with_its_place(path, convert, bad):
    ours, (word,) = small(path(LLAMA)), ids_of("▁a")
    with pytest.raises(InputError, match=f"id {bad} at position 0 has no token"):
        ours.decode(convert([bad, word]))
    with pytest.raises(InputError, match=f"id {bad} at position 700 has"):
        ours.decode_bytes(convert([word] * 700 + [bad]))
    with pytest.raises(InputError, match=f"id {bad} at position 1 of row 2 has"):
        ours.decode_batch(convert([[word, word], [word, word], [word, bad]]))
    with pytest.raises(InputError, match=f"id {bad} has"):
        ours.token_bytes(bad)
    assert ours.decode(convert([bad, word, bad, word]), skip_invalid=True) == "a a"


def test_a_hole_in_the_ids_has_no_token():
    json = small_json([], ["a", "b"], []).replace('"b": 1', '"b": 5')
    with pytest.raises(InputError, match="id 3 at position 1"):
        Detokenizer(spec_of(json)).decode([0, 3, 5])


def test_what_is_no_row_of_ids_is_refused(path):
    ours = small(path(LLAMA))
    for ids in ("ab", None, 3, np.int64(3)):
        with pytest.raises(InputTypeError, match="ids must be a sequence of integers"):
            ours.decode(ids)
    for ids in ([0, 1.0], [0, None], [0, [1]]):
        with pytest.raises(InputTypeError, match="id at position 1 must be an integer"):
            ours.decode(ids)
    with pytest.raises(InputTypeError, match="not float"):
        ours.decode(np.ones(3))
    with pytest.raises(InputError, match="decode_batch"):
        ours.decode(np.ones((2, 2), int))
    with pytest.raises(InputTypeError, match="row 0 must be a sequence"):
        ours.decode_batch([1, 2])
    with pytest.raises(InputError, match="id 1180591620717411303424"):
        ours.decode([2**70])


def test_threads_share_a_detokenizer():
    rows = [Random(seed).choices(range(len(PIECES)), k=2000) for seed in range(40)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(small(LLAMA).decode, rows)) == small(LLAMA).decode_batch(rows)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an interval timer")
def test_a_signal_handler_runs_during_a_long_call_and_may_empty_the_list():
    ours, ids = small(LLAMA), ids_of("a") * 20_000_000
    previous = signal.signal(signal.SIGALRM, lambda *_: ids.clear())
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.002)
        text = ours.decode(ids)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert len(text) < 20_000_000


def test_long_rows_are_decoded_in_parts_that_leave_no_seam():
    tok = tokenloom.load("bytes")
    # Whole, broken and unfinished characters, in a cycle that meets each seam at another place.
    data = ("a é 中 🙂".encode() + b"\xf0\x9f\x99 \x80") * 1_000_000 + b"\xe4\xb8"
    ids = np.frombuffer(data, np.uint8)
    assert tok.decode(ids) == data.decode(errors="replace")
    assert tok.decode_bytes(ids) == data
    assert tok.decode(np.full(9_000_000, 97, np.uint8)) == "a" * 9_000_000
    for ids in ([97] * 70_000 + [-100, 98], np.array([97] * 70_000 + [2**32 + 97, 98])):
        assert tok.decode(ids, skip_invalid=True) == "a" * 70_000 + "b"
        with pytest.raises(InputError, match="at position 70000 has no token"):
            tok.decode(ids)
