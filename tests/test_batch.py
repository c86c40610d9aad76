import copy
import pickle
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest

import tokenloom
from tests.support.data import data_path, need, sample

ROWS = [[97, 98], [], [195, 169, 33]]


def encode(texts=("ab", "", "é!"), **options):
    return tokenloom.load("bytes").encode_batch(texts, add_special=False, **options)


def test_rows_are_views_of_one_array():
    batch = encode()
    assert (batch.ids.dtype, batch.starts.dtype) == (np.uint32, np.int64)
    assert (len(batch), batch.starts.tolist()) == (3, [0, 2, 2, 5])
    assert batch.tolist() == [row.tolist() for row in batch] == ROWS
    assert batch[-1].tolist() == batch[np.int64(2)].tolist() == ROWS[2]
    assert np.shares_memory(batch[2], batch.ids)
    assert repr(batch) == "<Batch of 3 rows and 5 ids>"


@pytest.mark.parametrize("row", [3, -4])
def test_a_row_that_is_not_there(row):
    with pytest.raises(IndexError, match=f"no row {row} in a batch of 3"):
        encode()[row]


def test_offsets_have_to_be_asked_for():
    assert encode(offsets=True).offsets.tolist() == [[0, 1], [1, 2], [0, 1], [0, 1], [1, 2]]
    assert not hasattr(encode(), "word_ids")
    with pytest.raises(tokenloom.TokenloomError, match="offsets=True"):
        _ = encode().offsets


def test_pickles_and_copies_keep_everything():
    batch = encode(offsets=True)
    stored = pickle.loads(Path(__file__).with_name("batch_v1.bin").read_bytes())
    for other in (stored, pickle.loads(pickle.dumps(batch)), copy.deepcopy(batch)):
        assert other.tolist() == ROWS
        assert other.offsets.tolist() == batch.offsets.tolist()
        assert other.word_ids.tolist() == batch.word_ids.tolist()


def test_a_pickle_from_a_later_version_is_refused():
    with pytest.raises(tokenloom.TokenloomError, match="version 3 needs a newer tokenloom"):
        encode().__setstate__((3, "anything"))


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (0, "1"),
        (0, 0),
        (1, [97, 98, 195, 169, 33]),
        (1, np.zeros(5)),
        (2, np.array([0, 3, 2, 5])),
        (2, np.array([0, 9])),
        (2, np.array([], np.int64)),
        (3, np.zeros((4, 2), np.int32)),
        (4, np.zeros((5, 2), np.int32)),
    ],
)
def test_a_damaged_pickle_is_refused(place, value):
    state = list(encode(offsets=True).__getstate__())
    state[place] = value
    with pytest.raises(tokenloom.TokenloomError, match="pickled Batch is damaged"):
        encode().__setstate__(tuple(state))


def test_arrow_may_ask_for_another_list_but_not_for_other_data():
    pa = need("pyarrow")
    for lists in (pa.list_, pa.large_list):
        for ids in (pa.uint16(), pa.int32(), pa.uint32(), pa.int64()):
            array = pa.array(encode(), type=lists(ids))
            assert (array.type, array.to_pylist()) == (lists(ids), ROWS)
    with pytest.raises(ValueError, match="not in range"):
        pa.array(tokenloom.load("bytes").encode_batch(["é"]), type=pa.list_(pa.int8()))
    with pytest.raises(TypeError, match="column of lists"):
        pa.array(encode(), pa.string())
    with pytest.raises(TypeError, match="capsule named arrow_schema"):
        encode().__arrow_c_array__(pa.string())


def test_an_export_that_nobody_takes_is_released():
    batch = encode()
    capsules, ids = batch.__arrow_c_array__(), weakref.ref(batch.ids)
    del batch
    assert ids() is not None
    del capsules
    assert ids() is None


def test_arrow_shares_the_memory_for_as_long_as_it_needs():
    pa = need("pyarrow")
    batch = encode()
    array, ids = pa.array(batch), weakref.ref(batch.ids)
    array.validate(full=True)
    assert array.type == pa.large_list(pa.uint32())
    assert array.values.buffers()[1].address == batch.ids.ctypes.data
    batch.starts[1] = 99
    del batch
    assert (array.to_pylist(), ids() is None) == (ROWS, False)
    del array
    assert ids() is None


@pytest.mark.parametrize(("texts", "rows"), [([], []), ([""], [[]]), (["ab", "", "é!"], ROWS)])
def test_a_batch_is_a_column(texts, rows):
    assert need("pyarrow").table({"ids": encode(texts)})["ids"].to_pylist() == rows
    assert need("polars").Series(encode(texts)).to_list() == rows


def test_rows_beyond_the_ids_are_not_exported():
    batch = encode()
    batch.starts[1] = 9
    with pytest.raises(ValueError, match="do not lie within the ids"):
        batch.__arrow_c_array__()


def test_polars_in_and_out_needs_no_pyarrow():
    need("polars")
    script = """
import sys
sys.modules["pyarrow"] = None
import polars, tokenloom
batch = tokenloom.load("bytes").encode_batch(polars.Series(["ab"]), add_special=False)
print(polars.Series(batch).to_list())
"""
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"[[97, 98]]"


@pytest.mark.parametrize("offsets", [False, True])
@pytest.mark.parametrize("dtype", ["uint16", np.uint32, np.dtype("int32"), "int64"])
def test_the_ids_have_the_type_that_is_asked_for(dtype, offsets):
    tok = tokenloom.load(data_path("hub/roberta"))
    texts = ["", "<s>" + "x" * 99 + " Hello", *sample("multilingual", 300, 2000)]
    expected = tok.encode_batch(texts).tolist()
    for threads in 1, 2:
        batch = tok.encode_batch(texts, dtype=dtype, offsets=offsets, threads=threads)
        batch = pickle.loads(pickle.dumps(batch))
        assert batch.ids.dtype == dtype
        assert batch.tolist() == [row.tolist() for row in batch] == expected
    assert tok.decode_batch(batch) == tok.decode_batch(expected)
    assert need("pyarrow").array(batch).to_pylist() == expected


def test_a_type_that_cannot_hold_every_id_is_refused():
    def with_ids(count):
        return tokenloom.from_vocab(["[UNK]", *map(str, range(1, count))], kind="wordpiece")

    assert with_ids(2**16).encode_batch(["65535"], dtype="uint16").tolist() == [[65535]]
    with pytest.raises(ValueError, match="go up to 65,536, which does not fit dtype=uint16"):
        with_ids(2**16 + 1).encode_batch(["1"], dtype="uint16")
    for dtype in "float32", "int16", ">u4", "nonsense", None:
        with pytest.raises(ValueError, match="dtype must be one of uint32, uint16, int32, int64"):
            encode(dtype=dtype)
