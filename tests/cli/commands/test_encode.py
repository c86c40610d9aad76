import pytest

from tests.support.cli import run
from tests.support.corpus import reference, write
from tests.support.data import CORPORA, data_path, sample


@pytest.mark.parametrize("model", ["hub/gpt2", "hub/bert", "hub/t5", "copies/mistral_v1"])
def test_ids_do_not_depend_on_where_a_read_ended(tmp_path, block_bytes, model):
    block_bytes(61)
    texts = [" " * 200 + "".join(sample(corpus, 3, 500)) + " \n" * 200 for corpus in CORPORA]
    paths = [write(tmp_path / f"{number}.txt", text) for number, text in enumerate(texts)]
    lines = [" ".join(map(str, row.ids)) + "\n" for row in reference(model).encode_batch(texts)]
    assert run("encode", data_path(model), *paths, "--threads", 2) == (0, "".join(lines), "")


def test_one_line_for_each_document():
    outcome = run("encode", data_path("hub/gpt2"), "--lines", stdin="Hello world\n\nHello\n")
    assert outcome.out == "15496 995\n\n15496\n"


def test_special_tokens():
    def encode(*options):
        return run("encode", data_path("hub/bert"), *options, stdin="[MASK]").out.split()

    assert encode() == ["101", "103", "102"]
    assert encode("--no-add-special") == ["103"]
    assert "103" not in encode("--no-parse-special")
