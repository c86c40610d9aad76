"""Mistral's `tekken.json`: tiktoken ranks, shifted up to leave the first ids to special tokens."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from tokenloom._kernel import Pieces, Strings
from tokenloom._util.file_checks import MOST_IMPLIED_TOKENS, check_count, decode_json, located
from tokenloom.errors import FormatError
from tokenloom.formats.tiktoken.rank_files import check_distinct, from_ranks
from tokenloom.formats.tiktoken.registry import Encoding
from tokenloom.spec import Spec
from tokenloom.spec.vocabulary import checked_id

# Files up to version 7 may leave these unsaid.
_IMPLIED_SPECIAL_TOKENS = (
    *("<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]"),
    *("[TOOL_RESULTS]", "[/TOOL_RESULTS]", "[TOOL_CALLS]", "[IMG]", "<pad>", "[IMG_BREAK]"),
    *("[IMG_END]", "[PREFIX]", "[MIDDLE]", "[SUFFIX]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]"),
    "[TOOL_CONTENT]",
)


class _Config(Struct):
    pattern: str
    default_vocab_size: int
    default_num_special_tokens: int
    version: str


class _Token(Struct, gc=False):
    rank: int
    token_bytes: bytes


class _SpecialToken(Struct):
    rank: int
    token_str: str


class _File(Struct):
    config: _Config
    vocab: list[_Token]
    special_tokens: list[_SpecialToken] | None = None


class _Head(Struct):
    config: _Config


def read_pattern(data: bytes, where: str) -> str:
    with located(where):
        return decode_json(data, _Head).config.pattern


def read(data: bytes, where: str) -> Spec:
    with located(where):
        file = decode_json(data, _File)
        shift = checked_id(file.config.default_num_special_tokens, "the first ordinary token")
        check_count(shift, "special tokens", MOST_IMPLIED_TOKENS)
        count = file.config.default_vocab_size - shift
        if not 0 < count <= len(file.vocab):
            raise FormatError(f"its config asks for {count} tokens, but it lists {len(file.vocab)}")
        tokens = file.vocab[:count]
        for index, token in enumerate(tokens):
            if token.rank != index:
                raise FormatError(f"token {index} has the rank {token.rank}")
        strings = Strings(token.token_bytes for token in tokens)
        ranks = Pieces(strings, np.arange(shift, shift + count, dtype=np.int64))
        check_distinct(ranks)
        special = _special_tokens(file, shift)
    encoding = Encoding(file.config.pattern, special, "", bos="<s>", eos=("</s>",), pad="<pad>")
    spec = from_ranks(ranks, encoding)
    return replace(spec, settings=replace(spec.settings, unk_id=special.get("<unk>")))


def _special_tokens(file: _File, count: int) -> dict[str, int]:
    if file.special_tokens is not None:
        named = {token.token_str: token.rank for token in file.special_tokens}
    elif file.config.version in ("v1", "v2", "v3", "v7"):
        named = {text: id for id, text in enumerate(_IMPLIED_SPECIAL_TOKENS)}
    else:
        raise FormatError(f'a file of version {file.config.version!r} needs "special_tokens"')
    if sorted(named.values()) != list(range(len(named))) or len(named) > count or "" in named:
        raise FormatError(
            f"its special tokens must be distinct, ranked from 0, and at most {count}"
        )
    return named | {f"<SPECIAL_{id}>": id for id in range(len(named), count)}
