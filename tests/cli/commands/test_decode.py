import json

import pytest

from tests.support.cli import run
from tests.support.corpus import jsonl, write
from tests.support.data import data_path, sample


def decode(stdin, *options, **how):
    return run("decode", data_path("hub/gpt2"), *options, stdin=stdin, **how)


@pytest.mark.parametrize("size", [37, 1 << 20])
def test_it_reverses_encode(block_bytes, size):
    block_bytes(size)
    texts = [*sample("cjk", 3, 300), "", 'a "b"\r\n', "c"]
    ids = run("encode", data_path("hub/gpt2"), "--field", "text", stdin=jsonl(texts)).out
    rows = decode(ids, "--output-format", "jsonl").out.split("\n")[:-1]
    assert [json.loads(row)["text"] for row in rows] == texts
    assert decode(ids.rstrip(), "--output-format", "raw").out == "".join(texts)
    assert decode(ids).out == "".join(text.removesuffix("\n") + "\n" for text in texts)


@pytest.mark.parametrize("ids", ["15496 995", "[15496, 995]\r\n", "15496\t995\n".encode("utf-16")])
def test_ids_as_people_write_them(ids):
    assert decode(ids) == (0, "Hello world\n", "")


@pytest.mark.parametrize("bad", ["hello", "1.5", "1_0", "-100", "99999", "9" * 30])
def test_a_bad_id_is_named_with_its_line(bad):
    outcome = decode(f"15496\n1 {bad}\n")
    assert (outcome.status, outcome.out) == (1, "Hello\n")
    assert "standard input, line 2" in outcome.err
    assert bad in outcome.err


def test_skipping():
    assert decode("-100 15496 50256", "--skip-invalid", "--skip-special").out == "Hello\n"


def test_controls_are_escaped_on_a_terminal_only():
    assert decode("215 66").out == "\x1bc\n"
    assert decode("215 66", terminal=True).out == "\\x1bc\n"


def test_ids_from_a_file_that_powershell_wrote(tmp_path):
    path = write(tmp_path / "ids.txt", "72 105\r\n".encode("utf-16"))
    assert run("decode", "bytes", path) == (0, "Hi\n", "")


def test_the_advice_names_the_flag():
    assert "--skip-invalid" in run("decode", "bytes", stdin="-100").err


@pytest.mark.parametrize("size", [3, 1 << 20])
@pytest.mark.parametrize(
    "ids",
    [
        "[[15496, 995], [], [17250]]",
        json.dumps([[15496, 995], [], [17250]], indent=2) + "\n",
        "[[15496\n  995]\n []\n [17250]]",
        "[[[15496, 995], []], [[17250]]]",
        "[15496,\r\n 995] []\r\n[17250]\r\n",
        "15496 995\r\r17250\r",
    ],
)
def test_the_rows_of_a_list_are_kept(block_bytes, ids, size):
    block_bytes(size)
    assert decode(ids) == (0, "Hello world\n\nHi\n", "")


@pytest.mark.parametrize(
    ("ids", "cause"),
    [
        ("[1, [2]]", "line 1: a list holds both"),
        ("[[1],\n2]", "line 2: a list holds both"),
        ("1]", "closes no list"),
        ("[[1], [2", "never closed"),
    ],
)
def test_lists_that_have_no_rows_are_refused(ids, cause):
    outcome = decode(ids)
    assert (outcome.status, cause in outcome.err) == (1, True)


def test_an_encoding_without_a_mark_must_be_named():
    ids = "15496".encode("utf-16-le")
    assert "--encoding" in decode(ids).err
    assert decode(ids, "--encoding", "utf-16-le").out == "Hello\n"
