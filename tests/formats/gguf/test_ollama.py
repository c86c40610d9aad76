import numpy as np
import pytest

import tokenloom
from tests.support.data import data_path, need
from tests.support.samples import plain
from tokenloom.spec.ranked import byte_alphabet
from tools.format_references import gguf_values, write_gguf

BYTES = [f"<0x{byte:02X}>" for byte in range(256)]


def load(path, architecture, values, **rows):
    """`rows` gives the file tensors with so many rows."""
    need("gguf")
    tensors = {f"{name}.weight": np.zeros((count, 1), "f4") for name, count in rows.items()}
    return tokenloom.load(write_gguf(path / "blob", values, architecture, tensors))


@pytest.mark.parametrize(
    ("architecture", "rows", "ids"),
    [
        ("gptoss", {}, [256]),
        ("glm4moelite", {}, [256]),
        ("glmocr", {}, [256]),
        ("lfm2", {"output_norm": 1}, [256]),
        ("lfm2", {"token_embd_norm": 1}, [*b".a"]),
        ("mistral3", {"v.patch": 1}, [256]),
        ("mistral3", {}, [*b".a"]),
    ],
)
def test_the_split_is_mended(architecture, rows, ids, tmp_path):
    values = {"model": "gpt2", "pre": "default", "tokens": [*byte_alphabet().texts(), ".a"]}
    values |= {"merges": [". a"], "bos_token_id": 0}
    assert plain(load(tmp_path, architecture, values, **rows))(".a") == ids


def test_llama_3(tmp_path):
    values = gguf_values((data_path("copies/llama3_1") / "tokenizer.json").read_bytes())
    values |= {"bos_token_id": 128000, "eos_token_id": 128001}
    tok, text = load(tmp_path, "llama", values), "It's 12345 o'clock.\n\n  def f(x):\n"
    assert tok.encode(text) == tokenloom.load(data_path("copies/llama3_1")).encode(text)
    assert tok.eos_id == 128009
    assert load(tmp_path, "llama", values | {"pre": "llama-bpe"}).eos_id == 128001


def test_gemma_3_loses_the_tokens_that_have_no_embedding(tmp_path):
    tokens = ["<unk>", "<bos>", "<eos>", *BYTES, "<image>"]
    values = {"model": "llama", "tokens": tokens, "token_type": [2, 3, 3, *[6] * 256, 4]}
    tok = load(tmp_path, "gemma3", values, token_embd=259)
    assert tok.vocab_size == 259
    turn = tok.chat([{"role": "user", "content": " Hi "}], add_generation_prompt=True).text
    assert turn == "<bos><start_of_turn>user\nHi<end_of_turn>\n<start_of_turn>model\n"


def test_gemma_3n(tmp_path):
    tokens = ["<unk>", "<bos>", "<eos>", "<unused0>", *BYTES, "<image>"]
    values = {"model": "gpt2", "tokens": tokens, "token_type": [2, 3, 3, 4, *[1] * 256, 4]}
    tok = load(tmp_path, "gemma3n", values, token_embd=261, per_layer_token_embd=260)
    assert (tok.vocab_size, tok.eos_ids) == (260, (2, 106))
    assert 3 not in tok.encode("<unused0>")


def test_gemma_4_merges_by_rank_and_not_by_score(tmp_path):
    tokens = ["<unk>", "<bos>", "<eos>", "a", "b", "c", "ab", "bc"]
    values = {"model": "llama", "tokens": tokens, "merges": ["b c", "a b"], "bos_token_id": 1}
    assert load(tmp_path, "gemma4", values).encode("abc") == [1, 3, 7]


def test_further_stop_ids(tmp_path):
    values = {"model": "gpt2", "tokens": ["a", "<a>", "<b>", "<|file_sep|>"], "merges": ["a a"]}
    values |= {"tokens": [*values["tokens"], "aa"], "eos_token_id": 2, "eos_token_ids": [1, 2, -1]}
    assert load(tmp_path, "qwen3", values).eos_ids == (2, 1, 3)
