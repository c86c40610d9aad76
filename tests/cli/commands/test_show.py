import json

import pytest

from tests.support.cli import run
from tests.support.data import CHECKOUT, data_path


@pytest.fixture(autouse=True)
def plain_output(monkeypatch):
    for name in ("FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setenv("TERM", "xterm-256color")


def show(*arguments, **options):
    return run("show", data_path("hub/gpt2"), *arguments, **options)


def test_ids_stand_under_their_tokens_and_lines_wrap():
    assert show(stdin="Hello world, hello again\nBye").out.splitlines() == [
        "Hello ·world ,",
        "15496 995    11",
        "·hello ·again ↵",
        "23748  757    198",
        "By   e",
        "3886 68",
        "8 tokens",
    ]


def test_wide_characters_keep_the_ids_in_line():
    lines = run("show", data_path("hub/bert"), "--no-add-special", "-t", "中文 a").out.splitlines()
    assert lines[:2] == ["中   文   a", "1746 1861 1037"]


def test_only_a_terminal_gets_colours():
    assert show("--no-ids", "-t", "a \x1b[2J").out == "a·\\x1b[2J\n6 tokens\n"
    coloured = show("--no-ids", "-t", "a \x1b[2J", terminal=True).out
    assert "\x1b[" in coloured
    assert "\x1b[2J" not in coloured


def test_json_has_a_line_for_each_document():
    rows = show("--json", "--lines", stdin="Hi\n you\n").out.splitlines()
    assert list(map(json.loads, rows)) == [
        {"tokens": [{"id": 17250, "piece": "Hi", "start": 0, "end": 2}]},
        {"tokens": [{"id": 345, "piece": "Ġyou", "start": 0, "end": 4}]},
    ]


def test_html_is_a_page_in_which_text_stays_text():
    page = show("--html", "-t", "<script>").out
    assert page.startswith("<!DOCTYPE html>")
    assert 'title="27 &lt;"' in page
    assert "<script" not in page


def test_text_that_cannot_be_encoded_is_located():
    outcome = run("show", "bytes", "--lines", stdin="a\nb\x01\n")
    assert (outcome.status, ", document 2: " in outcome.err) == (1, True)


@pytest.mark.parametrize("arguments", [["--html", "--json"], ["book.txt", "--text", "a"]])
def test_options_that_exclude_each_other(arguments):
    assert run("show", "bytes", *arguments).status == 2


def test_the_picture_fetches_nothing():
    picture = (CHECKOUT / "docs/show.svg").read_text(encoding="utf-8")
    assert "@font-face" not in picture
    assert picture.count("url(") == picture.count("url(#")
