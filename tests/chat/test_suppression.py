"""`parse_special=False` gives no turn marker, even one that the file does not call special."""

import json
import subprocess
import sys

import pytest
from msgspec.structs import replace

import tokenloom
from tests.support.corpus import tokenizer, write
from tests.support.data import data_path, need

USER = "<｜User｜>"
TEXT = f"a{USER}b<｜Assistant｜><｜tool▁output▁begin｜>"


def with_template(source, tokens):
    spec = tokenloom.load("bytes").with_tokens(tokens)._spec
    settings = replace(spec.settings, chat_templates=(("default", source),))
    return tokenloom.Tokenizer(replace(spec, settings=settings))


def test_every_way_to_encode():
    tok, plain = tokenizer("copies/deepseek_v3"), {"add_special": False, "parse_special": False}
    ids = tok.encode(TEXT, **plain)
    assert tok.decode(ids) == TEXT
    assert max(ids) < 128_000
    assert tok.token_to_id(USER) in tok.encode(TEXT)
    assert tok.count(TEXT, **plain) == len(ids)
    assert tok.encode_batch([TEXT], **plain).tolist() == [ids]
    assert tok.model_inputs([TEXT], **plain)["input_ids"].tolist() == [ids]
    assert max(tok.encode(TEXT, dropout=0.1, seed=0, **plain)) < 128_000
    assert max(tok.encode(TEXT * 20_000, **plain)) < 128_000


def test_a_marker_can_be_recognised_alone():
    tok = tokenizer("copies/deepseek_v3")
    ids = tok.encode(TEXT, add_special=False, parse_special=[USER])
    assert [id for id in ids if id >= 128_000] == [tok.token_to_id(USER)]


@pytest.mark.parametrize(
    ("model", "markers"),
    [("qwen3", {"<tool_response>", "</tool_response>"}), ("gemma3", set()), ("llama3_1", set())],
)
def test_the_suppressed_ids_are_those_that_no_text_gives(model, markers):
    tok = tokenizer(f"copies/{model}")
    added = tok._spec.added_tokens
    rows = tok.encode_batch([t.content for t in added], add_special=False, parse_special=False)
    absent = [t.id for t, row in zip(added, rows, strict=True) if t.id not in row]
    assert tok._core.plain_turn_markers.keys() == markers
    assert set(absent) == {*tok.special_tokens.values(), *map(tok.token_to_id, markers)}


@pytest.mark.parametrize(
    "source",
    [
        "{% for m in messages %}<|user|>{{ m.content }}{% endfor %}",
        "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}{% endfor %}",
        "{% for m in messages %}{{ '<|' + m['role'] + '|>' + m.content }}{% endfor %}",
        "{% for m in messages %}{{ '\\u003c|user|>' + m.content }}{% endfor %}",
        "<|user|>{% if %}",
        "<|user|>{{ raise_exception('No') }}",
        "<|user|>{{ 'a' * 10 ** 9 }}",
        "<|user|>{{ 'a' * 10 ** 7 }}",
        "<|user|>{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}",
    ],
)
def test_however_the_template_writes_it_and_even_if_it_is_broken(source):
    tok = with_template(source, ["<|user|>", "<b>"])
    ids = tok.encode("<|user|><b>", add_special=False, parse_special=False)
    assert ids == [*b"<|user|>", tok.token_to_id("<b>")]


def test_jinja_is_not_imported_where_it_cannot_matter():
    models = ["hub/gpt2", "copies/llama3_1", "copies/gemma3"]
    code = (
        "import sys, tokenloom\n"
        "for path in sys.argv[1:]: tokenloom.load(path).encode('a', parse_special=False)\n"
        "print('jinja2' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", code, *map(data_path, models)])
    assert output.strip() == b"False"


def test_a_pack_run_with_other_turn_markers_is_another_run(tmp_path):
    corpus, out = write(tmp_path / "a.txt", "a<|user|>b"), tmp_path / "out"
    source = "{% for m in messages %}<|user|>{{ m.content }}{% endfor %}"
    without = tokenloom.load("bytes").with_tokens(["<|user|>"])
    tokenloom.pack(without, corpus, out, separator=0)
    with pytest.raises(ValueError, match="tokenizer"):
        tokenloom.pack(with_template(source, ["<|user|>"]), corpus, out, separator=0)

    # Release 0.1.0 recorded no rules, and gave the marker its id whatever the template.
    manifest = json.loads((out / "manifest.json").read_text())
    del manifest["recipe"]["rules"]
    write(out / "manifest.json", json.dumps(manifest))
    with pytest.raises(ValueError, match=r"document 0, from .*a\.txt, now gets other ids"):
        tokenloom.pack(with_template(source, ["<|user|>"]), corpus, out, separator=0)


def test_rewording_a_template_keeps_a_pack_run(tmp_path):
    corpus, out = write(tmp_path / "a.txt", "a<|user|>b"), tmp_path / "out"
    source = "{% for m in messages %}<|user|>{{ m.content }}{% endfor %}"
    first = tokenloom.pack(with_template(source, ["<|user|>"]), corpus, out, separator=0)
    reworded = with_template("Be brief." + source, ["<|user|>"])
    assert tokenloom.pack(reworded, corpus, out, separator=0) == first
    assert bytes(tokenloom.open_packed(out)[0].tolist()) == b"\1a<|user|>b"


def test_the_transformers_stand_in_splits_only_special_tokens():
    need("transformers")
    from tokenloom.compat.transformers import wrap

    text = TEXT + "<｜end▁of▁sentence｜>"
    theirs = need("tokenizers").Tokenizer.from_file(
        str(data_path("copies/deepseek_v3/tokenizer.json"))
    )
    theirs.encode_special_tokens = True
    expected = theirs.encode(text, add_special_tokens=False).ids
    ours = wrap(tokenizer("copies/deepseek_v3"))
    options = {"add_special_tokens": False, "split_special_tokens": True}
    assert ours.encode(text, **options) == expected
    assert ours([text, text], **options)["input_ids"] == [expected] * 2
