import tokenloom
from tests.support.cli import run
from tests.support.data import data_path, sample


def test_saves_what_extend_gives_and_reports_before_and_after(tmp_path):
    text = sample("cjk", 1)[0]
    done = run("extend", data_path("hub/gpt2"), "--count", 50, "--out", tmp_path, stdin=text)
    old = tokenloom.load(data_path("hub/gpt2"))
    new = old.extend([text], count=50)
    assert done.status == 0
    assert (tmp_path / "tokenizer.json").read_text("utf-8") == new.to_json()
    assert "50257 tokens before, 50307 after" in done.out
    before, after = (len(text.encode()) / tok.count(text) for tok in (old, new))
    assert f"{before:.2f} before, {after:.2f} after" in done.out


def test_scripts(tmp_path):
    bert, text = data_path("hub/bert"), "καλημερα quillet привет " * 9
    run("extend", bert, "--count", 9, "--scripts", "Greek,Cyrillic", "-o", tmp_path, stdin=text)
    new = tokenloom.load(bert).extend([text], count=9, scripts=["Greek", "Cyrillic"])
    assert (tmp_path / "tokenizer.json").read_text("utf-8") == new.to_json()
