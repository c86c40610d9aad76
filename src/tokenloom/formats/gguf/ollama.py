"""Mends the metadata of files that Ollama's converter wrote, as Ollama does when it loads one.

Some of its published files name the wrong split pattern or type of tokenizer. Ollama knows them by
an architecture that only it uses, or by keys and tensors that llama.cpp's converter never writes.
"""

from collections.abc import Callable

import numpy as np

from tokenloom.formats.gguf.metadata import Metadata
from tokenloom.formats.gguf.special import listed_eos_ids
from tokenloom.formats.sentencepiece import PieceType

_LLAMA3_END_OF_TEXT, _LLAMA3_START_HEADER, _LLAMA3_END_OF_TURN = 128001, 128006, 128009
_GEMMA_END_OF_TURN = 106
# What Ollama renders for a Gemma 3 file that has no template. It knows no system role.
_GEMMA_TEMPLATE = (
    b"{{ bos_token }}{% for turn in messages %}"
    b"{% if turn.role != loop.cycle('user', 'assistant') %}"
    b"{{ raise_exception('the user and the assistant must take turns, and no other role') }}"
    b"{% endif %}<start_of_turn>{{ loop.cycle('user', 'model') }}\n"
    b"{{ turn.content | trim }}<end_of_turn>\n{% endfor %}"
    b"{% if add_generation_prompt %}<start_of_turn>model\n{% endif %}"
)


def repair(metadata: Metadata) -> None:
    architecture = metadata.text("general.architecture")
    if architecture in _SPLITS:
        _set(metadata, "pre", _SPLITS[architecture])
    elif architecture in _REPAIRS:
        _REPAIRS[architecture](metadata)


def _set(metadata: Metadata, name: str, value: object) -> None:
    metadata.values[f"tokenizer.ggml.{name}"] = value


def _tokens(metadata: Metadata) -> list[bytes]:
    return metadata.get("tokenizer.ggml.tokens", list) or []


def _names_no_split(metadata: Metadata) -> bool:
    return metadata.text("tokenizer.ggml.pre") in ("", "default")


def _has_vision_tensors(metadata: Metadata) -> bool:
    """llama.cpp keeps them in a file of their own."""
    return any(name.startswith(("v.", "mm.")) for name in metadata.tensor_shapes)


def _rows(metadata: Metadata, tensor: str) -> int | None:
    shape = metadata.tensor_shapes.get(tensor, ())
    return shape[1] if len(shape) > 1 else None


def _llama3(metadata: Metadata) -> None:
    tokens, template = _tokens(metadata), metadata.text("tokenizer.chat_template")
    if tokens[_LLAMA3_END_OF_TURN : _LLAMA3_END_OF_TURN + 1] != [b"<|eot_id|>"]:
        return
    is_for_chat = "<|eot_id|>" in template or "<|start_header_id|>" in template
    if _names_no_split(metadata):
        if not (is_for_chat or tokens[_LLAMA3_START_HEADER] == b"<|start_header_id|>"):
            return
        _set(metadata, "pre", b"llama-bpe")
    elif not is_for_chat:
        return  # A sound base model, whose texts do end in <|end_of_text|>.
    if metadata.get("tokenizer.ggml.eos_token_id", int) in (None, _LLAMA3_END_OF_TEXT):
        _set(metadata, "eos_token_id", _LLAMA3_END_OF_TURN)


def _gemma3(metadata: Metadata) -> None:
    """Ollama's files list image tokens that the text model has no embeddings for."""
    quirks = {
        *("gemma3.mm.tokens_per_image", "gemma3.rope.global.freq_base"),
        *("gemma3.rope.local.freq_base", "tokenizer.ggml.add_padding_token"),
        "tokenizer.ggml.add_unknown_token",
    }
    is_ollamas = (
        not quirks.isdisjoint(metadata.values)
        or "gemma3.attention.layer_norm_rms_epsilon" not in metadata.values
        or _has_vision_tensors(metadata)
    )
    is_for_embeddings = "dense.0.weight" in metadata.tensor_shapes
    if is_ollamas and not is_for_embeddings:
        metadata.values.setdefault("tokenizer.chat_template", _GEMMA_TEMPLATE)
        _set(metadata, "tokens", _tokens(metadata)[: _rows(metadata, "token_embd.weight")])


def _gemma3n(metadata: Metadata) -> None:
    rows = _rows(metadata, "per_layer_token_embd.weight")
    if rows is None or _rows(metadata, "token_embd.weight") in (None, rows):
        return
    tokens = _tokens(metadata)[:rows]
    _set(metadata, "model", b"llama")
    _set(metadata, "tokens", tokens)
    _set(metadata, "eos_token_ids", np.array([*listed_eos_ids(metadata), _GEMMA_END_OF_TURN]))
    if (types := metadata.get("tokenizer.ggml.token_type", np.ndarray)) is not None:
        _set(metadata, "token_type", types := types.copy())
        for id, token in enumerate(tokens[: len(types)]):
            if len(token) == 6 and token.startswith(b"<0x") and token.endswith(b">"):
                types[id] = PieceType.BYTE
            elif token.startswith(b"<unused"):
                types[id] = PieceType.NORMAL


def _gemma4(metadata: Metadata) -> None:
    if metadata.text("tokenizer.ggml.model") == "llama":
        _set(metadata, "model", b"gemma4")


def _lfm2(metadata: Metadata) -> None:
    tensors = metadata.tensor_shapes
    if "output_norm.weight" in tensors and "token_embd_norm.weight" not in tensors:
        _set(metadata, "pre", b"lfm2")


def _mistral3(metadata: Metadata) -> None:
    quirks = {f"mistral3.rope.scaling{key}" for key in (".beta_fast", ".mscale_all_dim", "_beta")}
    if _names_no_split(metadata) and (
        quirks & metadata.values.keys() or _has_vision_tensors(metadata)
    ):
        _set(metadata, "pre", b"tekken")


_SPLITS = {"gptoss": b"gpt-4o", "glm4moelite": b"glm4", "glmocr": b"chatglm-bpe"}
_REPAIRS: dict[str, Callable[[Metadata], None]] = {
    "llama": _llama3,
    "gemma3": _gemma3,
    "gemma3n": _gemma3n,
    "gemma4": _gemma4,
    "lfm2": _lfm2,
    "mistral3": _mistral3,
}
