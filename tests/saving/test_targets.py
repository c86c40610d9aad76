import json

import pytest
from msgspec.structs import astuple, replace

import tokenloom
from tests.support.data import data_path, need
from tests.support.samples import assert_same_ids, texts, write_folder
from tests.support.specs import load_spec
from tokenloom.errors import AccessError, InputError, UnsupportedError
from tokenloom.formats.vocab_files import from_vocab
from tokenloom.saving.targets import save
from tokenloom.spec import Settings


@pytest.mark.parametrize(
    "name", ["native/cl100k_base.tiktoken", "native/p50k_base.tiktoken", "native/mistral-v1.model"]
)
def test_other_formats_give_the_same_ids_in_tokenizers(name, tmp_path):
    original = tokenloom.load(data_path(name))
    original.save(path := tmp_path / "tokenizer.json")
    reference = need("tokenizers").Tokenizer.from_file(str(path))
    inputs = [text.replace("<unk>", "") for text in texts()]
    inputs += [" ".join(original.special_tokens), *("a" + " " * n + "b" for n in range(70))]
    assert_same_ids(original.encode, lambda text: reference.encode(text).ids, inputs)
    assert_same_ids(original.encode, tokenloom.load(path).encode, inputs)


def test_a_folder_keeps_its_settings_and_loads_in_transformers(tmp_path):
    templates = (("default", "{{ messages[0].content }}{{ eos_token }}"), ("tools", "t"))
    names = ("input_ids", "attention_mask")
    settings = Settings(0, (2, 4), 1, 3, "left", "left", 77, names, templates)
    write_folder(tmp_path, {"generation_config.json": {"top_k": 5}, "chat_template.jinja": b"old"})
    save(replace(load_spec(data_path("hub/roberta")), settings=settings), tmp_path)
    assert astuple(load_spec(tmp_path).settings)[:9] == astuple(settings)[:9]
    assert json.loads((tmp_path / "generation_config.json").read_text())["top_k"] == 5
    theirs = need("transformers").AutoTokenizer.from_pretrained(tmp_path)
    assert theirs(["Hi there", "Hi"], padding=True).input_ids == [
        [0, 30086, 89, 2],
        [1, 0, 30086, 2],
    ]
    assert theirs.apply_chat_template([{"content": "x"}], tokenize=False) == "x</s>"


@pytest.mark.parametrize("source", ["hub/gpt2", "native/r50k_base.tiktoken"])
def test_gpt2_as_ranks_is_the_published_file(source, tmp_path):
    save(load_spec(data_path(source)), path := tmp_path / "out.tiktoken")
    assert path.read_bytes() == data_path("native/r50k_base.tiktoken").read_bytes()


@pytest.mark.parametrize(
    ("vocab", "merges", "reason"),
    [
        (["a", "b", "bb", "ab"], ["a b", "b b"], "not in the order of its merges"),
        (["a", "b", "ab", "bb"], ["a b"], "1 tokens that no merges reach"),
    ],
)
def test_merges_that_ranks_cannot_express(vocab, merges, reason, tmp_path):
    spec, path = from_vocab(vocab, merges, kind="byte-bpe"), tmp_path / "ranks"
    with pytest.raises(UnsupportedError, match=reason):
        save(spec, path, format="tiktoken")
    assert not path.exists()
    save(spec, path, format="tiktoken", allow_inexact=True)
    assert len(path.read_bytes().splitlines()) == 4


@pytest.mark.parametrize(
    ("name", "format", "reason"),
    [
        ("hub/t5/spiece.model", None, "single precision.*allow_inexact"),
        ("native/mistral-v3.model", None, "user-defined pieces"),
        ("hub/modernbert", "tiktoken", "normalizes text"),
        ("hub/bert", "tiktoken", "cannot be written as a rank file"),
    ],
)
def test_refusals_say_why(name, format, reason, tmp_path):
    with pytest.raises(UnsupportedError, match=reason):
        save(load_spec(data_path(name)), tmp_path / "out", format=format)
    assert not list(tmp_path.iterdir())


def test_an_inexact_copy_is_close(tmp_path):
    path = data_path("hub/t5/spiece.model")
    save(load_spec(path), tmp_path, allow_inexact=True)
    copy = need("tokenizers").Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    text = "  Ｈello   wörld ☃ "
    assert copy.encode(text).ids == need("sentencepiece").SentencePieceProcessor(str(path)).encode(
        text
    )


def test_bad_targets_lose_nothing(tmp_path):
    write_folder(tmp_path, {"notes": b"mine"})
    with pytest.raises(InputError, match="is a file"):
        save(load_spec("bytes"), tmp_path / "notes")
    with pytest.raises(AccessError, match="cannot write"):
        save(load_spec("bytes"), tmp_path / "notes" / "below")
    with pytest.raises(InputError, match="no format 'gguf'"):
        save(load_spec("bytes"), tmp_path, format="gguf")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"notes": b"mine"}


@pytest.mark.parametrize(("name", "format"), [("a.gguf", None), ("a.model", "huggingface")])
def test_a_name_for_another_format_does_not_become_a_folder(name, format, tmp_path):
    with pytest.raises(InputError, match="tokenloom writes no"):
        tokenloom.load("bytes").save(tmp_path / name, format=format)
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize(
    "content",
    [b'{"text": "a"}\n{"text": "b"}\n', b'{"the": 9}', b'{"model": {"name": "x"}}', b"word 12\n"],
)
@pytest.mark.parametrize("name", ["mine.json", "mine.tiktoken", "tokenizer.json"])
def test_a_file_that_is_no_tokenizer_is_replaced_only_on_request(name, content, tmp_path):
    write_folder(tmp_path, {name: content})
    tok, target = tokenloom.load("byt5"), tmp_path if name == "tokenizer.json" else tmp_path / name
    with pytest.raises(InputError, match="is not a tokenizer"):
        tok.save(target, allow_inexact=True)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {name: content}
    tok.save(target, allow_inexact=True, overwrite=True)
    tok.save(target, allow_inexact=True)
    assert (tmp_path / name).read_bytes() != content
