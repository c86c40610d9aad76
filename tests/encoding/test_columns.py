import ctypes
import gc
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest

import tokenloom
from tests.support.data import need

pa = need("pyarrow")

TEXTS = ["Hello", "", "twelve bytes", "thirteen byte", "naïve 中文 🙂" * 3, "Hello", "z"] * 3
TYPES = ["string", "large_string", "string_view", "binary", "large_binary", "binary_view"]
INDEX_TYPES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


@pytest.fixture(scope="module")
def tok():
    return tokenloom.load("bytes")


def assert_reads(tok, column, texts=TEXTS):
    rows = tok.encode_batch(column, add_special=False)
    assert [bytes(row).decode() for row in rows.tolist()] == texts


@pytest.mark.parametrize("kind", TYPES)
def test_arrow_columns_whole_sliced_and_chunked(tok, kind):
    array = pa.array(TEXTS, kind)
    assert_reads(tok, array)
    assert_reads(tok, array[9:13], TEXTS[9:13])
    assert_reads(tok, array[:0], [])
    assert_reads(tok, pa.chunked_array([array[:3], array[:0], array[3:]]))
    assert_reads(tok, pa.chunked_array([], kind), [])


@pytest.mark.parametrize("index_type", INDEX_TYPES)
def test_dictionaries(tok, index_type):
    values = pa.array(["cut off", "a", None, "b"])[1:]
    column = pa.DictionaryArray.from_arrays(pa.array([1, 2, 0, 2], index_type), values)
    assert_reads(tok, column[1:], ["b", "a", "b"])
    with pytest.raises(TypeError, match=r"texts\[0\] is null"):
        tok.encode_batch(column)


@pytest.mark.parametrize("dtype", ["object", "string[python]", "string[pyarrow]", "category"])
def test_pandas(tok, dtype):
    pandas = need("pandas")
    assert_reads(tok, pandas.Series(TEXTS, dtype=dtype, index=range(len(TEXTS), 0, -1)))
    assert_reads(tok, pandas.Index(TEXTS, dtype=dtype))
    with pytest.raises(TypeError, match=r"texts\[1\]"):
        tok.encode_batch(pandas.Series(["a", None], dtype=dtype))


@pytest.mark.parametrize("dtype", ["String", "Categorical"])
def test_polars(tok, dtype):
    polars = need("polars")
    column = polars.Series(TEXTS, dtype=getattr(polars, dtype))
    assert_reads(tok, polars.concat([column[:4], column[4:]], rechunk=False))


@pytest.mark.parametrize("library", ["pyarrow", "pandas", "polars"])
def test_arrow_data_never_becomes_python_strings(tok, library):
    column = pa.array(["x" * 1_000_000] * 2)
    column = column if library == "pyarrow" else need(library).Series(column, dtype=_text(library))
    tok.count_batch(column[:0])
    tracemalloc.start()
    counts = tok.count_batch(column, add_special=False)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert counts.tolist() == [1_000_000] * 2
    assert peak < 500_000


def _text(library):
    return "string[pyarrow]" if library == "pandas" else need("polars").String


def test_a_column_is_released_after_the_call(tok):
    gc.collect()
    before = pa.total_allocated_bytes()
    tok.encode_batch(pa.array(TEXTS))
    tok.encode_batch(pa.chunked_array([TEXTS, TEXTS]))
    assert pa.total_allocated_bytes() == before


def test_offsets_count_characters_and_model_inputs_take_columns(tok):
    column = pa.chunked_array([TEXTS])
    ours, expected = (tok.encode_batch(texts, offsets=True) for texts in (column, TEXTS))
    assert ours.offsets.tolist() == expected.offsets.tolist()
    options = {"max_length": 9, "tensors": "list"}
    assert tok.model_inputs(column, column, **options) == tok.model_inputs(TEXTS, TEXTS, **options)


@pytest.mark.parametrize("kind", ["string", "string_view"])
def test_a_null_is_named_by_its_row_in_the_whole_column(tok, kind):
    array = pa.array([None] * 9 + ["a", "b", None], kind)
    assert_reads(tok, array[9:11], ["a", "b"])
    with pytest.raises(tokenloom.TokenloomError, match=r"texts\[4\] is null"):
        tok.encode_batch(pa.chunked_array([array[9:11], array[9:]]))


def test_a_column_of_no_type(tok):
    assert_reads(tok, pa.array([]), [])
    with pytest.raises(TypeError, match=r"texts\[0\] is null"):
        tok.encode_batch(pa.array([None]))


def test_invalid_utf8_is_named_by_its_row(tok):
    with pytest.raises(ValueError, match=r"texts\[1\].*UTF-8"):
        tok.encode_batch(pa.array([b"a", b"\xe4\xb8", b"\xad"]).view("string"))


def test_a_damaged_column_is_refused(tok):
    offsets = pa.py_buffer(np.array([0, 2, 1, 3], np.int32))
    backwards = pa.Array.from_buffers(pa.string(), 3, [None, offsets, pa.py_buffer(b"abc")])
    beyond = pa.DictionaryArray.from_arrays(pa.array([5]), pa.array(["a"]), safe=False)
    for column in (backwards, beyond):
        with pytest.raises(ValueError, match="damaged Arrow column"):
            tok.encode_batch(column)


def test_other_types_are_refused(tok):
    for column in (pa.array([1, 2]), pa.chunked_array([], pa.int8())):
        with pytest.raises(TypeError, match="must be a column of strings"):
            tok.encode_batch(column)
    for table in ({"text": TEXTS}, pa.table({"text": TEXTS}).to_reader()):
        with pytest.raises(TypeError, match="must be one column"):
            tok.encode_batch(table)


def offering(**methods):
    """A producer that gives the same capsules whenever it is asked."""
    return SimpleNamespace(
        **{f"__arrow_c_{name}__": lambda given=given: given for name, given in methods.items()}
    )


def test_a_capsule_is_consumed_once_and_released_at_once(tok):
    gc.collect()
    before = pa.total_allocated_bytes()
    producers = [
        offering(array=pa.array(TEXTS).__arrow_c_array__()),
        offering(stream=pa.chunked_array([TEXTS]).__arrow_c_stream__()),
    ]
    for producer in producers:
        assert_reads(tok, producer)
        with pytest.raises(ValueError, match="has been used already"):
            tok.encode_batch(producer)
    assert pa.total_allocated_bytes() == before


def test_a_capsule_of_another_kind_is_refused(tok):
    for wrong in (pa.string().__arrow_c_schema__(), None):
        with pytest.raises(TypeError, match="capsule named arrow_array_stream"):
            tok.encode_batch(offering(stream=wrong))


def test_a_null_count_that_is_not_known(tok):
    def uncounted(array):
        capsules = array.__arrow_c_array__()
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsules[1], b"arrow_array")
        ctypes.c_int64.from_address(address + 8).value = -1
        return offering(array=capsules)

    array = pa.array([None, "a", "b", None])
    assert_reads(tok, uncounted(pa.array(TEXTS)))
    assert_reads(tok, uncounted(array[1:3]), ["a", "b"])
    with pytest.raises(TypeError, match=r"texts\[2\] is null"):
        tok.encode_batch(uncounted(array[1:]))


def test_views_into_several_buffers(tok):
    column = pa.concat_arrays([pa.array([text], "string_view") for text in TEXTS])
    assert len(column.buffers()) > 3
    assert_reads(tok, column[2:], TEXTS[2:])


@pytest.mark.parametrize(
    ("library", "name"), [("pyarrow", "table"), ("pandas", "DataFrame"), ("polars", "DataFrame")]
)
def test_a_table_is_not_taken_for_its_column_names(tok, library, name):
    with pytest.raises(TypeError, match="must be one column"):
        tok.encode_batch(getattr(need(library), name)({"text": TEXTS}))
