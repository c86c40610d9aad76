"""tiktoken's rank files: on each line a token in base64, and its rank, which is also its id."""

import binascii
import hashlib
import re
from collections.abc import Mapping

import numpy as np

from tokenloom._kernel import ID_LIMIT, Pieces, Strings
from tokenloom._util.file_checks import check_count, located
from tokenloom.errors import FormatError, InputError, InputTypeError
from tokenloom.formats.refusals import inexact
from tokenloom.formats.tiktoken.registry import Encoding, known_encodings
from tokenloom.spec import BPE, ByteLevel, Settings, Spec, Split
from tokenloom.spec.ranked import Ids, canonical_merges, ranked_bytes_spec

_LINE = rb"(?:[A-Za-z0-9+/]+={0,2}|=)[ \t]+\d{1,18}"


def _with_line_feeds(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def read_ranks(data: bytes) -> Pieces:
    """Raw bytes by rank."""
    data = _with_line_feeds(data)
    check_count(data.count(b"\n"), "lines")
    if bad := re.search(rb"(?m)^(?![ \t]*(?:%b[ \t]*)?$).*" % _LINE, data):
        line = data.count(b"\n", 0, bad.start()) + 1
        raise FormatError(f"line {line}, {bad[0][:40]!r}, is not a token in base64 and its rank")
    fields = data.split()
    try:
        tokens = Strings(map(binascii.a2b_base64, fields[::2]))
    except binascii.Error:
        damaged = next(token for token in fields[::2] if len(token) % 4 and token != b"=")
        raise FormatError(f"the token {damaged[:40]!r} is not valid base64") from None
    ranks = Pieces(tokens, np.array(list(map(int, fields[1::2])), np.int64))
    check_distinct(ranks)
    return ranks


def check_distinct(ranks: Pieces) -> None:
    if ranks.distinct < len(ranks.ids()):
        raws = enumerate(ranks.raws())
        twice = next(raw for id, raw in raws if raw is not None and ranks.find(raw) != id)
        raise FormatError(f"the token {twice!r} is listed twice")


def read(
    data: bytes,
    where: str,
    *,
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
    encoding: Encoding | None = None,
) -> Spec:
    """`pattern` and `special_tokens` take the place of those of a published encoding."""
    with located(where):
        ranks = read_ranks(data)
    encoding = encoding or _recognise(data)
    if encoding is None and pattern is None:
        raise InputError(
            f"{where}: this is not a published rank file (or it is one, cut off), and rank files "
            "do not say how to split text; "
            "pass pattern= (--pattern), and special_tokens= if it has any"
        )
    encoding = encoding or Encoding("", {}, "")
    if pattern is not None:
        encoding = encoding._replace(pattern=pattern)
    if special_tokens is not None:
        encoding = encoding._replace(special_tokens=special_tokens)
    with located(where):
        return from_ranks(ranks, encoding)


def from_ranks(ranks: Pieces, encoding: Encoding) -> Spec:
    special = encoding.special_tokens
    if not isinstance(encoding.pattern, str):
        raise InputTypeError(f"pattern must be a str, not {type(encoding.pattern).__name__}")
    if not isinstance(special, Mapping):
        raise InputTypeError("special_tokens must map each token's text to its id")
    for text, id in special.items():
        if not (text and isinstance(text, str) and isinstance(id, int) and 0 <= id < ID_LIMIT):
            raise InputError(f"a special token needs a text and an id, not {text!r} and {id!r}")
        if ranks.raw(id) not in (None, text.encode()):
            raise InputError(f"the special token {text!r} has the id {id} of {ranks.raw(id)!r}")
    settings = Settings(
        bos_id=special.get(encoding.bos or ""),
        eos_ids=tuple(special[text] for text in encoding.eos if text in special),
        pad_id=special.get(encoding.pad or ""),
    )
    return ranked_bytes_spec(ranks, encoding.pattern, special, settings)


def _recognise(data: bytes) -> Encoding | None:
    plain = _with_line_feeds(data).strip() + b"\n"
    digest = hashlib.sha256(plain).hexdigest()
    return next((known for known in known_encodings().values() if known.sha256 == digest), None)


def write(spec: Spec, *, allow_inexact: bool = False) -> bytes:
    """The ranks alone: whoever loads them supplies the pattern and the special tokens."""
    model = spec.model
    stages = (*spec.normalizers, *spec.pre_tokenizers)
    if not isinstance(model, BPE) or not any(isinstance(stage, ByteLevel) for stage in stages):
        raise inexact("a rank file", ["it is not a byte-level BPE"], can_go_on=False)
    raw = model.pieces.from_printable(keep_others=False)
    # An added token that merges also reach is still needed as a part of longer tokens.
    added = np.setdiff1d([token.id for token in spec.added_tokens], model.merges)
    ids = np.setdiff1d(raw.ids(), added).astype(np.uint32)
    if not allow_inexact and (doubts := _pipeline_doubts(spec) or _merge_doubts(model, ids)):
        raise inexact("a rank file", doubts)
    raws = raw.raws()
    return b"".join(
        b"%b %d\n" % (binascii.b2a_base64(raws[id] or b"", newline=False) or b"=", id)
        for id in ids.tolist()
    )


def _pipeline_doubts(spec: Spec) -> list[str]:
    doubts = []
    if spec.normalizers:
        doubts.append("it normalizes text")
    if not all(token.special for token in spec.added_tokens):
        doubts.append("it has added tokens that are not special")
    if any(token.lstrip or token.rstrip or token.single_word for token in spec.added_tokens):
        doubts.append("an added token depends on the text around it")
    match spec.pre_tokenizers:
        case (ByteLevel(add_prefix_space=False),) | (
            Split(behavior="Isolated") | Split(behavior="Removed", invert=True),
            ByteLevel(add_prefix_space=False, use_regex=False),
        ):
            return doubts
    return [*doubts, "it does more to text than split it by one pattern"]


def _merge_doubts(model: BPE, ids: Ids) -> list[str]:
    if model.continuing_subword_prefix or model.end_of_word_suffix or model.ranks is not None:
        return ["its model has options that tiktoken lacks"]
    pieces = model.pieces
    by_rank = pieces.merges_by_splitting(ids)
    if model.ignore_merges and np.array_equal(by_rank, model.merges):
        return []
    long_ids = [id for id in ids.tolist() if len(pieces.text(id) or "") > 1]
    ours = canonical_merges(pieces, model.merges, long_ids)
    if list(ours.values()) != sorted(ours.values()):
        return ["its ids are not in the order of its merges"]
    if not model.ignore_merges and len(ours) < len(long_ids):
        return [f"tiktoken would give {len(long_ids) - len(ours)} tokens that no merges reach"]
    theirs = canonical_merges(pieces, by_rank, long_ids)
    if not np.array_equal(model.merges[list(ours.values())], by_rank[list(theirs.values())]):
        return ["tiktoken would merge pairs that it does not"]
    return []
