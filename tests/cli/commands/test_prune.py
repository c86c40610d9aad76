import shutil

import tokenloom
from tests.support.cli import run
from tests.support.data import data_path, sample


def test_saves_what_prune_gives(tmp_path):
    text, gpt2 = sample("english", 1)[0], data_path("hub/gpt2")
    done = run("prune", gpt2, "--vocab-size", 1000, "--out", tmp_path, stdin=text)
    new = tokenloom.load(gpt2).prune([text], vocab_size=1000)
    assert (tmp_path / "tokenizer.json").read_text("utf-8") == new.to_json()
    assert "50257 tokens before, 1000 after" in done.out


def test_the_old_tokenizer_is_not_replaced(tmp_path):
    old = shutil.copy(data_path("hub/gpt2/tokenizer.json"), tmp_path)
    done = run("prune", old, "--vocab-size", 1000, "--out", tmp_path, stdin="text")
    assert (done.status, "would replace the old tokenizer" in done.err) == (2, True)
    assert tokenloom.load(old).vocab_size == 50257
