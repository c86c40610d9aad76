import json
import re

import pytest

import tokenloom
from tests.support.chat import chat_model, json_lines, say
from tests.support.cli import run
from tests.support.corpus import write

SHORT = [say("user", "Hi"), say("assistant", "No")]
LONG = [say("user", "<script>\x1b[2J"), say("assistant", "Never"), *SHORT]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return chat_model(tmp_path_factory.mktemp("model"), "llama3_1")


def lines(*conversations):
    return json_lines({"messages": messages} for messages in conversations)


def test_count(model, tmp_path):
    short, long = (len(tokenloom.load(model).chat(each).ids) for each in (SHORT, LONG))
    first = write(tmp_path / "a.jsonl", lines(SHORT, SHORT[:1]))
    second = write(tmp_path / "b.jsonl", lines(LONG, SHORT))
    status, out, err = run("count", model, first, second, "--chat", "--on-error", "skip", "--sort")
    total = 2 * short + long
    assert status == 0
    assert out.split() == [*map(str, [long + short, second, short, first, total, "total"])]
    assert "a.jsonl, line 2: there is no assistant mask" in err
    assert f"{total} tokens, 8 learnt ({8 / total:.1%}); 3 conversations" in err
    assert f"half have up to {short} tokens, 99% up to {long}, and the longest {long}" in err
    alone = run("count", model, "--chat", "--train-on", "last", stdin=lines(LONG))
    assert (alone.out, "2 learnt" in alone.err) == (f"{long}\n", True)


def test_show(model):
    def show(*flags, **options):
        return run("show", model, "--chat", *flags, stdin=lines(LONG), **options).out

    chat = tokenloom.load(model).chat(LONG)
    expected = {"text": chat.text, "input_ids": chat.ids, "labels": chat.labels}
    assert json.loads(show("--json")) == expected
    plain = show()
    assert re.findall("⟦(.*?)⟧", plain) == ["Never<|eot_id|>", "No<|eot_id|>"]
    assert "\x1b" not in plain
    assert f"line 1: {len(chat.ids)} tokens, 4 learnt" in plain
    page = show("--html")
    assert ("<script" in page, page.count(", learnt")) == (False, 4)

    coloured = show(terminal=True)
    colour_of = {
        word: re.search(rf"\x1b\[38;5;(\d+)[\d;]*m{word}", coloured)[1]
        for word in ("Never", "No", "Hi")
    }
    assert colour_of["Never"] == colour_of["No"] != colour_of["Hi"]


@pytest.mark.parametrize("command", ["count", "show"])
@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--chat", "--text", "Hi"], "do not apply"),
        (["--chat", "--no-add-special"], "do not apply"),
        (["--train-on", "last"], "it needs --chat"),
        (["--chat"], "has no chat template"),
    ],
)
def test_mistakes(command, flags, words):
    status, _, err = run(command, "bytes", *flags, stdin=lines(SHORT))
    assert status
    assert words in " ".join(err.split())
