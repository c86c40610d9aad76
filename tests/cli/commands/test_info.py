import json
import re

import tokenloom
from tests.support.cli import run
from tests.support.data import data_path


def lines_of(model):
    return dict(re.split("  +", line, maxsplit=1) for line in run("info", model).out.splitlines())


def test_it_names_the_parts():
    expected = {
        "model": "WordPiece",
        "size": "30,522 ids",
        "normalizers": "BertNormalizer",
        "for a pair": "[CLS] $A [SEP] $B [SEP]",
        "unk": "[UNK] (100)",
        "chat templates": "none",
    }
    assert expected.items() <= lines_of(data_path("hub/bert")).items()
    assert "mask_token [MASK]" in lines_of(data_path("hub/bert"))["named tokens"].split(", ")


def test_json_lists_all_that_the_text_cuts_short():
    assert lines_of("byt5")["special tokens"].endswith(" and 120 more")
    facts = json.loads(run("info", "byt5", "--json").out)
    assert facts["special_tokens"] == tokenloom.load("byt5").special_tokens
    assert facts["named_tokens"]["eos_token"] == "</s>"
    assert (facts["template"], facts["eos_ids"], facts["bos_id"]) == (["A", 1], [1], None)


def test_tokens_cannot_command_the_terminal(tmp_path):
    tokenloom.from_vocab(["a"], kind="char", eos="\x1b[2J").save(tmp_path)
    assert lines_of(tmp_path)["eos"].startswith("\\x1b[2J")
    assert "\x1b" not in run("info", tmp_path, "--json").out
