import json
import re
import shutil

import pytest

import tokenloom
from tests.support.data import data_path, sample
from tokenloom.inspection.checking import check

CHATML = (
    "{% for m in messages %}<start>{{ m.role }}\n{{ m.content }}<end>\n{% endfor %}"
    "{% if add_generation_prompt %}<start>assistant\n{% endif %}"
)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    roles = {"bos": "<s>", "eos": "<end>", "pad": "<pad>", "special_tokens": ["<start>", "<eod>"]}
    tokenloom.train(sample("english", 5), vocab_size=500, **roles).save(folder)
    named = {f"{role}_token": roles[role] for role in ("bos", "eos", "pad")}
    (folder / "tokenizer_config.json").write_text(json.dumps(named | {"chat_template": CHATML}))
    (folder / "config.json").write_text('{"vocab_size": 512}')
    return folder


def with_changes(source, folder, changes):
    """Each change is new keys for a JSON file, a function that edits it, or a file's text."""
    shutil.copytree(source, folder, dirs_exist_ok=True)
    for name, change in changes.items():
        path = folder / name
        if not isinstance(change, str):
            content = json.loads(path.read_bytes()) if path.exists() else {}
            change(content) if callable(change) else content.update(change)
            change = json.dumps(content)
        path.write_text(change, "utf-8")
    return str(folder)


@pytest.mark.parametrize(
    "name", ["hub/mpnet", "hub/t5", "hub/xlmr", "hub/whisper", "copies/llama3_1", "copies/qwen3"]
)
def test_real_models_have_no_error(name):
    assert [found for found in check(str(data_path(name))) if found.level == "error"] == []


def test_a_sound_folder_has_no_finding(sound):
    assert check(str(sound)) == []


def adds_bos(times):
    bos, text = (
        {"SpecialToken": {"id": "<s>", "type_id": 0}},
        {"Sequence": {"id": "A", "type_id": 0}},
    )
    processor = {
        "type": "TemplateProcessing",
        "single": [*[bos] * times, text],
        "pair": [text, {"Sequence": {"id": "B", "type_id": 1}}],
        "special_tokens": {"<s>": {"id": "<s>", "ids": [2], "tokens": ["<s>"]}},
    }
    return {"post_processor": processor}


CONFIG, MAIN, GENERATION = "tokenizer_config.json", "tokenizer.json", "generation_config.json"
FAULTS = {
    "error embedding: 500 ids.*499 rows": {"config.json": {"vocab_size": 499}},
    "error embedding: 400 rows": {"config.json": {"text_config": {"vocab_size": 400}}},
    "error named-token: pad_token is '<PAD>', which is missing": {CONFIG: {"pad_token": "<PAD>"}},
    "error named-token: 'er', which is an ordinary": {CONFIG: {"pad_token": "er"}},
    "note named-token: does not mark as special": {
        MAIN: lambda file: file["added_tokens"][4].update(special=False)
    },
    r"error turn-terminator: '<end>' \(3\).*\[1, 3\]": {CONFIG: {"eos_token": "<eod>"}},
    "error turn-terminator: would not stop": {GENERATION: {"eos_token_id": 1}},
    "note pad-is-eos: never learns to stop": {CONFIG: {"pad_token": "<end>"}},
    "error double-bos: Each text starts": {MAIN: adds_bos(2)},
    "error double-bos: writes '<s>' twice": {CONFIG: {"chat_template": "<s><s>" + CHATML}},
    "note double-bos: adds another": {MAIN: adds_bos(1), CONFIG: {"chat_template": "<s>" + CHATML}},
    "error files: special_tokens_map.json": {"special_tokens_map.json": {"bos_token": "<eod>"}},
    "error files: Id 1 is '<end>' in the first and '<eod>'": {
        CONFIG: {"added_tokens_decoder": {"1": {"content": "<end>", "special": True}}}
    },
    "note files: different chat templates": {"chat_template.jinja": CHATML.replace("\n", "\n\n.")},
    "note files: pad_token_id 70": {"config.json": {"pad_token_id": 70}},
    "error files: tokenizer.json": {MAIN: "{"},
    "error template: no system": {CONFIG: {"chat_template": "{{ raise_exception('no system') }}"}},
    "note mask: no assistant mask": {
        CONFIG: {"chat_template": "{{ messages | reverse | map(attribute='content') | join }}"}
    },
    "note unreachable: gives 1 of the tokens": {MAIN: lambda file: file["model"]["merges"].pop()},
    "error round-trip: 'hello world' comes back as": {MAIN: {"decoder": None}},
    "note round-trip: comes back as": {MAIN: {"normalizer": {"type": "NFKC"}}},
}


@pytest.mark.parametrize("expected", FAULTS)
def test_each_fault_is_found_and_no_other(expected, sound, tmp_path):
    findings = check(with_changes(sound, tmp_path, FAULTS[expected]))
    kind, _, words = expected.partition(": ")
    [found] = [each for each in findings if f"{each.level} {each.check}" == kind]
    assert re.search(words, f"{found.message} {found.fix}")
    assert [each for each in findings if each.level == "error"] in ([], [found])


def swap_two(vocab):
    vocab["Ġthe"], vocab["Ġa"] = vocab["Ġa"], vocab["Ġthe"]


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("hub/gpt2", {"vocab.json": swap_two}, "disagree on 2 of the ids"),
        ("hub/gpt2", {"merges.txt": "#version: 0.2\nĠ t\n"}, "different merges"),
        ("hub/bert", {"vocab.txt": "[PAD]\n[unused0]\n"}, "vocab.txt"),
        ("hub/t5", {"spiece.model": "damaged"}, "spiece.model"),
    ],
)
def test_a_second_vocabulary_that_disagrees(name, changes, words, tmp_path):
    [found] = [
        f for f in check(with_changes(data_path(name), tmp_path, changes)) if f.level == "error"
    ]
    assert words in found.message


def test_a_sentencepiece_model_left_behind_by_an_extension(tmp_path):
    tokenloom.load(data_path("hub/t5")).extend(sample("cjk", 2), count=9).save(tmp_path)
    shutil.copy(data_path("hub/t5/spiece.model"), tmp_path)
    assert "spiece.model lacks" in check(str(tmp_path))[0].message


def test_stop_ids_are_not_known_without_the_models_config(sound, tmp_path):
    folder = with_changes(sound, tmp_path, {CONFIG: {"eos_token": "<eod>"}, "config.json": "{}"})
    assert [(found.level, found.check) for found in check(folder)] == [("note", "turn-terminator")]
