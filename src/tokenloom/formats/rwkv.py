"""RWKV World's vocabulary: on each line an id, a token as a Python literal, and its size."""

import ast
import re

import numpy as np
from msgspec.structs import replace

from tokenloom._kernel import Pieces, Strings
from tokenloom._util.file_checks import check_count, decode_text, located
from tokenloom.errors import FormatError
from tokenloom.formats.tiktoken.rank_files import check_distinct
from tokenloom.formats.word_cuts import split_between_tokens
from tokenloom.spec import AddedToken, ByteLevel, Settings, Spec, WordPiece
from tokenloom.spec.ranked import NO_SUCH_TOKEN
from tokenloom.spec.vocabulary import checked_id

_ESCAPE = r"""\\[\\'"nrtxuU]"""
_LINE = re.compile(
    rf"""(\d{{1,18}}) (b?'(?:[^'\\]|{_ESCAPE})+'|b?"(?:[^"\\]|{_ESCAPE})+") (\d{{1,18}})"""
)
_END_OF_TEXT = AddedToken(0, "<|rwkv_tokenizer_end_of_text|>", special=True)


def read(data: bytes, where: str) -> Spec:
    with located(where):
        check_count(max(data.count(b"\n"), data.count(b"\r")), "lines")
        lines = enumerate(map(str.strip, re.split("\r\n|[\r\n]", decode_text(data))), 1)
        ids, tokens = zip(*(_row(line, number) for number, line in lines if line), strict=True)
        raws = Pieces(Strings(tokens), np.array(ids, np.int64))
        check_distinct(raws)
    spec = longest_match_spec(raws)
    if raws.raw(0) is not None:
        return spec
    return replace(spec, added_tokens=(_END_OF_TEXT,), settings=Settings(eos_ids=(0,)))


def _row(line: str, number: int) -> tuple[int, bytes]:
    try:
        if not (row := _LINE.fullmatch(line)):
            raise ValueError
        value = ast.literal_eval(row[2])
        token = value if isinstance(value, bytes) else value.encode()
        if len(token) != int(row[3]):
            raise ValueError
    except (SyntaxError, ValueError):
        raise FormatError(
            f"line {number}, {line[:40]!r}, is not an id, a token in quotes and its size"
        ) from None
    return checked_id(int(row[1]), f"line {number}"), token


def longest_match_spec(raws: Pieces) -> Spec:
    """Takes the longest token again and again, which is WordPiece with no prefix, on bytes."""
    return Spec(
        WordPiece(raws.to_printable(), NO_SUCH_TOKEN, "", 2**31 - 1),
        pre_tokenizers=(split_between_tokens(raws), ByteLevel()),
        decoders=(ByteLevel(),),
    )
