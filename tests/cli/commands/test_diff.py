import json

import tokenloom
from tests.support.cli import run
from tests.support.data import data_path


def diff(*arguments, **options):
    return json.loads(run("diff", *arguments, "--json", **options).out)


def test_a_saved_copy_is_the_same(tmp_path):
    tokenloom.load(data_path("hub/t5")).save(tmp_path)
    assert diff(data_path("hub/t5"), tmp_path)["same"]
    assert run("diff", data_path("hub/t5"), tmp_path).out.splitlines()[2:] == [
        "pipeline: the same",
        "special tokens: the same",
        "vocabulary: the same",
        "texts: 0 of 10 get other ids",
    ]


def test_parts_and_the_first_texts(tmp_path):
    old = tokenloom.load(data_path("hub/gpt2"))
    old.extend(["zq"] * 2, count=1).rename({"<|endoftext|>": "<e>"}).save(tmp_path)
    lines = "same\na b c d e f\tzq g\nzq\nzq"
    found = diff(data_path("hub/gpt2"), tmp_path, "-", "--lines", "--limit", 2, stdin=lines)
    assert not found["same"]
    assert [part["part"] for part in found["pipeline"]] == ["merges"]
    assert {"part": "eos_token", "a": "<|endoftext|> (50256)", "b": "<e> (50256)"} in found[
        "special_tokens"
    ]
    assert found["vocabulary"] == {
        "sizes": [50257, 50258],
        "only_a": ["<|endoftext|>"],
        "only_b": ["<e>", "zq"],
        "moved": [],
    }
    texts = found["texts"]
    assert (texts["documents"], texts["differing"]) == (4, 3)
    assert [(text["number"], text["first"]) for text in texts["first"]] == [(1, 7), (2, 0)]
    assert [[token["piece"] for token in texts["first"][1][side]] for side in "ab"] == [
        ["z", "q"],
        ["zq"],
    ]


def test_the_pipeline_and_moved_ids():
    found = diff(data_path("hub/bert"), data_path("hub/mbert"))
    assert {
        "part": "normalizers",
        "a": "BertNormalizer",
        "b": "BertNormalizer(lowercase=False)",
    } in found["pipeline"]
    assert ["the", 1996, 10105] in found["vocabulary"]["moved"]


def test_colour_is_for_terminals_and_text_stays_text(monkeypatch):
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    arguments = ["diff", "bytes", "byt5", "-"]
    plain = run(*arguments, stdin="\x1b[a").out
    assert plain.splitlines()[-2:] == [
        "    A  \\x1b(27) [(91) a(97)",
        "    B  \\x1b(30) [(94) a(100)",
    ]
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b[" in run(*arguments, stdin="a").out.splitlines()[-1]
