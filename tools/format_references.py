"""Each format's own library, as a function from text to ids that sees no special tokens."""

import base64
import json
from pathlib import Path
from unittest import mock

from tokenloom.formats.tiktoken.registry import known_encodings


def sentencepiece_encoder(path):
    import sentencepiece

    return sentencepiece.SentencePieceProcessor(model_file=str(path)).encode


def tiktoken_encoding(path, pattern=None, special_tokens=None):
    """An OpenAI file, told by its name, has tiktoken's own pattern and special tokens."""
    import tiktoken

    rows = (line.split() for line in Path(path).read_bytes().splitlines())
    ranks = {base64.b64decode(token): int(rank) for token, rank in rows}
    name = Path(path).stem
    if pattern is None:
        known = known_encodings()[name]
        defined = openai_definition(name) if known.address else None
        pattern = defined["pat_str"] if defined else known.pattern
        special_tokens = defined["special_tokens"] if defined else known.special_tokens
    return tiktoken.Encoding(
        name, pat_str=pattern, mergeable_ranks=ranks, special_tokens=dict(special_tokens or {})
    )


def openai_definition(name):
    """What tiktoken says of an encoding, with the address and hash in place of the ranks."""
    from tiktoken_ext import openai_public

    def source(address, expected_hash):
        return address, expected_hash

    with mock.patch.object(openai_public, "load_tiktoken_bpe", source):
        return openai_public.ENCODING_CONSTRUCTORS[name]()


def tekken_encoder(path):
    from mistral_common.tokens.tokenizers.tekken import Tekkenizer

    tokenizer = Tekkenizer.from_file(path)
    return lambda text: tokenizer.encode(text, bos=False, eos=False)


def word_piece_encoder(path):
    from tokenizers import BertWordPieceTokenizer, Tokenizer

    tokenizer = Tokenizer.from_str(BertWordPieceTokenizer(str(path)).to_str())
    tokenizer.encode_special_tokens = True
    return lambda text: tokenizer.encode_batch_fast([text], add_special_tokens=False)[0].ids


def byte_bpe_encoder(vocab, merges):
    from tokenizers import ByteLevelBPETokenizer

    tokenizer = ByteLevelBPETokenizer(vocab, merges)
    return lambda text: tokenizer.encode(text).ids


def write_gguf(path, values, architecture="llama", tensors=None):
    """A file written by the gguf package. Keys may omit "tokenizer.ggml"."""
    import gguf

    writer = gguf.GGUFWriter(path, architecture)
    for name, tensor in (tensors or {}).items():
        writer.add_tensor(name, tensor)
    for key, value in values.items():
        key = (
            key
            if key.startswith(("tokenizer.", "general.", architecture, "split."))
            else f"tokenizer.ggml.{key}"
        )
        adders = {str: writer.add_string, bool: writer.add_bool, int: writer.add_uint32}
        adders.get(type(value), writer.add_array)(key, value)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    if tensors:
        writer.write_tensors_to_file()
    writer.close()
    return path


def gguf_values(tokenizer_json):
    """The tokens, types and merges of a BPE `tokenizer.json`, as a conversion to GGUF has them."""
    file = json.loads(tokenizer_json)
    texts = {id: text for text, id in file["model"]["vocab"].items()}
    texts |= {token["id"]: token["content"] for token in file["added_tokens"]}
    types = {token["id"]: 3 if token["special"] else 4 for token in file["added_tokens"]}
    merges = file["model"]["merges"]
    return {
        "model": "gpt2",
        "tokens": [texts[id] for id in range(len(texts))],
        "token_type": [types.get(id, 1) for id in range(len(texts))],
        "merges": [merge if isinstance(merge, str) else " ".join(merge) for merge in merges],
    }
