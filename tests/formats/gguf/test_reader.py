import struct
import tempfile

import pytest

import tokenloom
from tests.support.data import data_path, need, shared_path
from tests.support.samples import plain
from tests.support.specs import load_spec
from tokenloom.errors import FormatError, NotFoundError, UnsupportedError
from tokenloom.formats.gguf import read_open
from tokenloom.spec.ranked import byte_alphabet
from tools.format_references import gguf_values, write_gguf


def read(data, where):
    with tempfile.TemporaryFile() as file:
        file.write(data)
        return read_open(file, where)


def assert_vectors_pass(tokenizer, name):
    inputs = shared_path(f"gguf/ggml-vocab-{name}.gguf.inp").read_bytes().decode()
    outputs = shared_path(f"gguf/ggml-vocab-{name}.gguf.out").read_text().splitlines()
    texts = inputs.split("\n__ggml_vocab_test__\n")[:-1]
    assert len(texts) > 40
    for text, line in zip(texts, outputs, strict=True):
        assert plain(tokenizer)(text) == [int(id) for id in line.split()], text


@pytest.mark.parametrize("name", ["bert-bge", "deepseek-coder", "falcon", "gpt-2", "llama-spm"])
def test_llama_cpps_vectors(name):
    assert_vectors_pass(tokenloom.load(shared_path(f"gguf/ggml-vocab-{name}.gguf")), name)


@pytest.mark.parametrize(("name", "model"), [("llama-bpe", "llama3_1"), ("qwen2", "qwen3")])
def test_llama_cpps_vectors_on_converted_vocabularies(name, model, tmp_path):
    need("gguf")
    values = gguf_values((data_path(f"copies/{model}") / "tokenizer.json").read_bytes())
    path = write_gguf(tmp_path / "model.gguf", values | {"pre": name, "bos_token_id": 0})
    assert_vectors_pass(tokenloom.load(path), name)


def small(path, **values):
    need("gguf")
    tokens = [*byte_alphabet().texts(), "ab", "<s>", "<|im_end|>", "<stop>", "<tool>"]
    usual = {"model": "gpt2", "pre": "qwen2", "tokens": tokens, "merges": ["a b"]}
    usual |= {"token_type": [1] * 257 + [3, 1, 3, 4], "bos_token_id": 257, "eos_token_id": 259}
    return write_gguf(path, usual | values)


def test_special_tokens_and_templates(tmp_path):
    templates = {"tokenizer.chat_template": "one", "tokenizer.chat_template.tools": "two"}
    path = small(tmp_path / "sha256-blob", add_bos_token=True, **templates)
    tokenizer = tokenloom.load(path)
    assert tokenizer.encode("ab<|im_end|><tool>") == [257, 256, 258, 260]
    assert plain(tokenizer)("<s><tool>") == [*b"<s>", 260]
    assert list(tokenizer.eos_ids) == [259, 258]
    assert load_spec(path).settings.chat_templates == (("default", "one"), ("tools", "two"))


def test_phi_3_drops_the_space_after_a_special_token(tmp_path):
    path = small(tmp_path / "phi.gguf", **{"general.name": "Phi3"})
    assert tokenloom.load(path).encode("<stop> \nab<s> ") == [259, 256, 257, 32]


def test_a_model_in_several_files(tmp_path):
    gguf, numpy = need("gguf"), need("numpy")
    writer = gguf.GGUFWriter(tmp_path / "model.gguf", "llama", split_max_tensors=1)
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list([*byte_alphabet().texts(), "ab"])
    writer.add_token_merges(["a b"])
    for name in "xyz":
        writer.add_tensor(name, numpy.zeros(8, "f4"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    write_gguf(tmp_path / "mmproj-model.gguf", {}, "clip")
    parts = sorted(tmp_path.glob("model-*"))
    assert [tokenloom.load(path).encode("ab") for path in (tmp_path, *parts)] == [[256]] * 4
    parts[0].unlink()
    with pytest.raises(NotFoundError, match=r"model-00001-of-00003\.gguf: no such file"):
        tokenloom.load(parts[2])


def test_the_weights_are_not_read(tmp_path):
    path = small(tmp_path / "huge.gguf")
    with path.open("r+b") as file:
        file.truncate(2**36)
    assert len(load_spec(path).model.pieces) == 261


@pytest.mark.parametrize("key", ["pre", "model"])
def test_an_unknown_kind_is_refused_by_name(key, tmp_path):
    with pytest.raises(UnsupportedError, match=rf"x\.gguf: .*'novel' \(tokenizer.ggml.{key}\)"):
        load_spec(small(tmp_path / "x.gguf", **{key: "novel"}))


def test_damaged_files(tmp_path):
    data = small(tmp_path / "x.gguf").read_bytes()
    for size in range(4, len(data), 13):
        with pytest.raises(FormatError, match=r"^x: the file is cut off"):
            read(data[:size], "x")
    count_at = data.index(b"tokenizer.ggml.tokens") + len("tokenizer.ggml.tokens") + 8
    for at in (count_at, count_at + 8):
        with pytest.raises(FormatError, match=r"'tokenizer\.ggml\.tokens' needs"):
            read(data[:at] + struct.pack("<Q", 2**63) + data[at + 8 :], "x")
    with pytest.raises(FormatError, match="has 2 values for 261 tokens"):
        load_spec(small(tmp_path / "y.gguf", token_type=[1, 1]))
    with pytest.raises(FormatError, match="wrong type"):
        load_spec(small(tmp_path / "z.gguf", bos_token_id="<s>"))


def test_nested_arrays_are_passed_over(tmp_path):
    path = small(tmp_path / "nested.gguf", **{"general.nested": [[1], [2, 3]]})
    assert tokenloom.load(path).encode("ab") == [256]


def test_a_key_that_comes_twice(tmp_path):
    data = small(tmp_path / "twice.gguf").read_bytes().replace(b"bos_token_id", b"eos_token_id")
    with pytest.raises(FormatError, match=r"key 'tokenizer\.ggml\.eos_token_id' twice"):
        read(data, "twice.gguf")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"token_type": [1.5] * 261}, "token_type has the wrong type"),
        ({"model": "llama", "scores": [float("nan")] * 261}, "scores has a value that is not a"),
        ({"normalizer.novel": True}, "novel is True, which is not supported"),
        ({"metaspace.prepend_scheme": "first"}, "prepend_scheme is 'first'"),
        ({"model": "whitespace"}, "'whitespace' is not supported with 'qwen2'"),
        ({"model": "plamo2"}, "lacks some of the 256 byte tokens"),
    ],
)
def test_values_that_would_change_ids_unnoticed(values, message, tmp_path):
    with pytest.raises(tokenloom.TokenloomError, match=message):
        tokenloom.load(small(tmp_path / "odd.gguf", **values))
