"""The published rank files. A rank file holds neither its split pattern nor its special tokens."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple


class Encoding(NamedTuple):
    pattern: str
    special_tokens: Mapping[str, int]
    sha256: str
    address: str | None = None
    """Where the publisher serves the rank file, if that needs no licence."""
    bos: str | None = None
    eos: tuple[str, ...] = ("<|endoftext|>",)
    pad: str | None = None


R50K_PATTERN = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"
CL100K_PATTERN = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
O200K_PATTERN = (
    rf"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}?|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}?"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|" + _SPACES
)
LLAMA3_PATTERN = (
    f"{_CONTRACTION}|{_LEAD}" + r"\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + _SPACES
)
TEKKEN_PATTERN = O200K_PATTERN.replace(f"{_CONTRACTION}?", "").replace("{1,3}", "")
_KIMI_UPPER, _KIMI_LOWER = (rf"[{letters}&&[^\p{{Han}}]]" for letters in (_UPPER, _LOWER))
KIMI_PATTERN = r"\p{Han}+|" + (
    O200K_PATTERN.replace(_UPPER, _KIMI_UPPER).replace(_LOWER, _KIMI_LOWER).replace("/", "")
)
QWEN2_PATTERN = LLAMA3_PATTERN.replace("{1,3}", "")

OPENAI_NAMES = (
    "gpt2",
    "r50k_base",
    "p50k_base",
    "p50k_edit",
    "cl100k_base",
    "o200k_base",
    "o200k_harmony",
)
_OPENAI_HASHES = {
    "r50k_base": "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930",
    "p50k_base": "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069",
    "cl100k_base": "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
    "o200k_base": "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d",
}


@cache
def known_encodings() -> dict[str, Encoding]:
    """By name. Of those that share a file, the first is the one that the file alone stands for."""
    r50k = _openai("r50k_base", R50K_PATTERN, _numbered(50256, ["endoftext"]))
    p50k = _openai("p50k_base", R50K_PATTERN, r50k.special_tokens)
    infilling = ["fim_prefix", "fim_middle", "fim_suffix"]
    cl100k_tokens = _numbered(100257, ["endoftext", *infilling]) | {"<|endofprompt|>": 100276}
    o200k = _openai(
        "o200k_base", O200K_PATTERN, {"<|endoftext|>": 199999, "<|endofprompt|>": 200018}
    )
    return {
        "r50k_base": r50k,
        "gpt2": r50k,
        "p50k_base": p50k,
        "p50k_edit": p50k._replace(
            special_tokens={**p50k.special_tokens, **_numbered(50281, infilling)}
        ),
        "cl100k_base": _openai("cl100k_base", CL100K_PATTERN, cl100k_tokens),
        "o200k_base": o200k,
        "o200k_harmony": _harmony(o200k),
        "llama3": _llama3(),
        "llama4": _llama4(),
    }


def _numbered(first_id: int, names: Iterable[str]) -> dict[str, int]:
    return {f"<|{name}|>": id for id, name in enumerate(names, first_id)}


def _reserved(group: str, start: int, stop: int) -> list[str]:
    return [f"{group}reserved_special_token_{number}" for number in range(start, stop)]


def _openai(file: str, pattern: str, special_tokens: Mapping[str, int]) -> Encoding:
    address = f"https://openaipublic.blob.core.windows.net/encodings/{file}.tiktoken"
    return Encoding(pattern, special_tokens, _OPENAI_HASHES[file], address)


def _harmony(base: Encoding) -> Encoding:
    named = {199998: "startoftext", 199999: "endoftext", 200002: "return", 200003: "constrain"}
    named |= {200005: "channel", 200006: "start", 200007: "end", 200008: "message", 200012: "call"}
    tokens = _numbered(199998, (named.get(id, f"reserved_{id}") for id in range(199998, 201088)))
    return base._replace(
        special_tokens={**base.special_tokens, **tokens},
        bos="<|startoftext|>",
        eos=("<|return|>", "<|endoftext|>", "<|call|>"),
    )


def _llama3() -> Encoding:
    names = [
        *("begin_of_text", "end_of_text", *_reserved("", 0, 2), "finetune_right_pad_id", "step_id"),
        *("start_header_id", "end_header_id", "eom_id", "eot_id", "python_tag", "image"),
        *_reserved("", 2, 246),
    ]
    return Encoding(
        LLAMA3_PATTERN,
        _numbered(128000, names),
        "82e9d31979e92ab929cd544440f129d9ecd797b69e327f80f17e1c50d5551b55",
        bos="<|begin_of_text|>",
        eos=("<|end_of_text|>", "<|eom_id|>", "<|eot_id|>"),
        pad="<|finetune_right_pad_id|>",
    )


def _llama4() -> Encoding:
    names = [
        *("begin_of_text", "end_of_text", "fim_prefix", "fim_middle", "fim_suffix"),
        *("header_start", "header_end", "eom", "eot", "step", *_reserved("text_post_train_", 0, 6)),
        *("python_start", "python_end", "finetune_right_pad"),
        *_reserved("text_post_train_", 8, 69),
        *("image_start", "image_end", *_reserved("vision_", 0, 2)),
        *("tile_x_separator", "tile_y_separator", *_reserved("vision_", 2, 6)),
        *("image", *_reserved("vision_", 6, 7), "patch", *_reserved("vision_", 7, 1048)),
        *(*_reserved("reasoning_", 0, 8), "reasoning_thinking_start", "reasoning_thinking_end"),
    ]
    return Encoding(
        O200K_PATTERN,
        _numbered(200000, names + _reserved("", 0, 2048 - len(names))),
        "d0bdbaf59b0762c8c807617e2d8ea51420eb1b1de266df2495be755c8e0ed6ed",
        bos="<|begin_of_text|>",
        eos=("<|end_of_text|>", "<|eom|>", "<|eot|>"),
        pad="<|finetune_right_pad|>",
    )
