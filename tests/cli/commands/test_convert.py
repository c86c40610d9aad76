import tokenloom
from tests.support.cli import run
from tests.support.data import data_path, need, sample


def test_ranks_become_a_file_that_tokenizers_loads(tmp_path):
    ranks, out = data_path("native/r50k_base.tiktoken"), tmp_path / "r50k.json"
    assert run("convert", ranks, "--out", out) == (0, f"saved to  {out}\n", "")
    reference, texts = need("tokenizers").Tokenizer.from_file(str(out)), sample("code", 10)
    expected = [encoding.ids for encoding in reference.encode_batch(texts)]
    assert tokenloom.load(ranks).encode_batch(texts).tolist() == expected


def test_the_format_can_be_named(tmp_path):
    out = tmp_path / "ranks"
    assert run("convert", data_path("hub/gpt2"), "-o", out, "--format", "tiktoken").status == 0
    assert out.read_bytes() == data_path("native/r50k_base.tiktoken").read_bytes()


def test_unknown_ranks_need_their_pattern(tmp_path):
    ranks, out = tmp_path / "few.tiktoken", tmp_path / "few"
    lines = data_path("native/r50k_base.tiktoken").read_bytes().splitlines()
    ranks.write_bytes(b"\n".join(lines[:300]))
    refused = run("convert", ranks, "-o", out)
    assert (refused.status, "pattern" in refused.err) == (1, True)
    assert run("convert", ranks, "-o", out, "--pattern", r" ?\S+|\s").status == 0
    assert tokenloom.load(out).encode("in the") == [259, 262]


def test_a_change_of_ids_needs_consent(tmp_path):
    model, out = data_path("hub/t5/spiece.model"), tmp_path / "t5.json"
    refused = run("convert", model, "-o", out)
    assert (refused.status, "--allow-inexact" in refused.err, out.exists()) == (1, True, False)
    assert run("convert", model, "-o", out, "--allow-inexact").status == 0
    assert tokenloom.load(out).encode("Hello world") == [8774, 296]
