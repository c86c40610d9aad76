import json
import shutil

import tokenloom
from tests.support.cli import run
from tests.support.data import data_path


def test_an_error_exits_with_1_and_says_what_to_change(tmp_path):
    shutil.copy(data_path("hub/gpt2/config.json"), tmp_path)
    tokenloom.load(data_path("hub/gpt2")).with_tokens(["\x1b[31m"]).save(tmp_path)
    done = run("check", tmp_path)
    assert (done.status, done.out.splitlines()[-1]) == (1, "1 error, 0 notes")
    assert "resize_token_embeddings(50258)" in done.out
    assert "\x1b" not in done.out
    done = run("check", tmp_path, "--json")
    assert (done.status, json.loads(done.out)["errors"]) == (1, 1)


def test_notes_exit_with_0_and_name_the_place(tmp_path):
    (tmp_path / "a.txt").write_text("fine\nNot fine")
    done = run("check", data_path("hub/bert"), tmp_path / "a.txt", "--lines", "--json")
    *_, last = json.loads(done.out)["findings"]
    assert (done.status, last["level"], last["check"]) == (0, "note", "round-trip")
    assert "a.txt, document 2: 'Not fine' comes back as 'not fine'" in last["message"]
