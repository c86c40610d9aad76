"""Vocabularies that come without a pipeline: in memory, `vocab.txt`, `vocab.json`, `merges.txt`."""

import re
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from msgspec import Raw
from msgspec.structs import replace

from tokenloom._kernel import ID_LIMIT, Pieces, Strings
from tokenloom._util.arguments import checked_tokens
from tokenloom._util.file_checks import (
    check_count,
    check_present,
    decode_json,
    decode_text,
    located,
)
from tokenloom.errors import FormatError, InputError, InputTypeError
from tokenloom.formats.evidence import evident_normalizer, is_mpnet
from tokenloom.formats.json_tables import read_vocabulary
from tokenloom.spec import (
    BPE,
    CTC,
    Model,
    Pattern,
    Replace,
    Slot,
    Spec,
    Template,
    Unigram,
)
from tokenloom.spec.editing import with_roles
from tokenloom.spec.kinds import Kind, blank_spec
from tokenloom.spec.ranked import NO_SUCH_TOKEN, Ids, byte_alphabet

Vocab = Mapping[str, int] | Iterable[str] | Iterable[tuple[str, float]]
Merges = Iterable[str | tuple[str, str]]

BERT_ROLES = {role: f"[{role.upper()}]" for role in ("unk", "sep", "pad", "cls", "mask")}
# Unicode's, which Python's own exceeds by four characters.
_WHITE_SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)


def bert_template(cls_id: int, sep_id: int) -> Template:
    single = (Slot(cls_id), Slot("A"), Slot(sep_id))
    return Template(single, (*single, Slot("B", 1), Slot(sep_id, 1)))


def from_vocab(
    vocab: Vocab,
    merges: Merges | None = None,
    *,
    kind: Kind,
    special_tokens: Iterable[str] = (),
    bos: str | None = None,
    eos: str | None = None,
    pad: str | None = None,
    unk: str | None = None,
) -> Spec:
    """`vocab` maps tokens to ids, or lists them: for "unigram" as pairs of token and score."""
    blank = blank_spec(kind)
    if (merges is None) == kind.endswith("bpe"):
        raise InputError(f"the kind {kind!r} {'needs' if merges is None else 'takes no'} merges")
    model = _filled(blank.model, vocab, merges)
    roles = {"bos": bos, "eos": eos, "pad": pad, "unk": unk}
    named = [checked_tokens([text], role)[0] for role, text in roles.items() if text is not None]
    special = [*checked_tokens(special_tokens, "special_tokens"), *named]
    if unk is not None and model.pieces.find(unk) is None:
        raise InputError(f"the unknown token {unk!r} is not in the vocabulary")
    return with_roles(replace(blank, model=model), special, bos=bos, eos=eos, pad=pad, unk=unk)


def _filled(model: Model, vocab: Vocab, merges: Merges | None) -> Model:
    if isinstance(vocab, str | bytes) or not isinstance(vocab, Iterable):
        raise InputTypeError(f"vocab must be a dict or a list, not {type(vocab).__name__}")
    if isinstance(model, Unigram):
        rows = list(vocab.items() if isinstance(vocab, Mapping) else vocab)
        for index, row in enumerate(rows):
            paired = isinstance(row, tuple | list) and len(row) == 2
            if not (paired and isinstance(row[1], Real) and np.isfinite(float(row[1]))):
                raise InputError(f"vocab[{index}], {row!r}, is not a pair of token and score")
        scores = np.array([row[1] for row in rows], np.float64)
        return replace(model, pieces=_pieces([row[0] for row in rows]), scores=scores)
    pieces = _pieces(vocab)
    if not isinstance(model, BPE) or merges is None:
        return replace(model, pieces=pieces)
    model = replace(model, pieces=pieces, merges=_merges(pieces, merges))
    has_all_bytes = all(pieces.find(text or "") is not None for text in byte_alphabet().texts())
    return model if model.unk_token or has_all_bytes else replace(model, unk_token=NO_SUCH_TOKEN)


def _pieces(vocab: Iterable[Any]) -> Pieces:
    texts = checked_tokens(vocab, "vocab")
    if not texts:
        raise InputError("vocab is empty")
    ids = None
    if isinstance(vocab, Mapping):
        for text, id in vocab.items():
            if not isinstance(id, Integral) or not 0 <= int(id) < ID_LIMIT:
                raise InputError(f"the id of {text!r} is {id!r}, not one of 0 to {ID_LIMIT - 1}")
        ids = np.array(list(vocab.values()), np.int64)
    pieces = Pieces(Strings(texts), ids)
    if pieces.distinct < len(texts):
        twice = next(text for id, text in enumerate(texts) if pieces.find(text) != id)
        raise InputError(f"the token {twice!r} is in vocab twice")
    return pieces


def _merges(pieces: Pieces, merges: Merges) -> Ids:
    if isinstance(merges, str | bytes) or not isinstance(merges, Iterable):
        raise InputTypeError(f"merges must be a list, not {type(merges).__name__}")
    names: list[str] = []
    for index, merge in enumerate(merges):
        pair = merge.split(" ") if isinstance(merge, str) else merge
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(f"merges[{index}], {merge!r}, is not a pair of tokens")
        names += pair
    return pieces.merges_by_name(Strings(names), joined=False)


def lines_of(data: bytes) -> list[str]:
    """Only line feeds end lines, if there are any: tokens may hold the other ends of lines."""
    check_present(data)
    data = data if b"\n" in data else data.replace(b"\r", b"\n")
    check_count(data.count(b"\n"), "lines")
    return decode_text(data).replace("\r\n", "\n").removesuffix("\n").split("\n")


def read_vocab_json(data: bytes, where: str) -> Pieces:
    with located(where):
        return read_vocabulary(decode_json(data, Raw))


def read_byte_bpe(pieces: Pieces, merges: bytes, where: str) -> Spec:
    with located(where):
        check_present(merges)
        check_count(max(merges.count(b"\n"), merges.count(b"\r")), "lines")
        # Byte-level tokens hold no white space, so here any line end will do.
        lines = (line.strip(" \t") for line in re.split("[\r\n]", decode_text(merges)))
        pairs = Strings(line for line in lines if line and not line.startswith("#version"))
        model = BPE(pieces, pieces.merges_by_name(pairs, joined=True))
    return replace(blank_spec("byte-bpe"), model=model)


def read_vocab_txt(data: bytes, where: str) -> Spec:
    """The vocabulary in BERT's usual pipeline."""
    with located(where):
        texts = [line.rstrip(_WHITE_SPACE) for line in lines_of(data)]
        pieces = Pieces(Strings(texts))
    blank = blank_spec("wordpiece")
    return replace(blank, model=replace(blank.model, pieces=pieces))


def read_bert(data: bytes, where: str) -> Spec:
    """A `vocab.txt` alone, with those of BERT's special tokens that it has."""
    spec = read_vocab_txt(data, where)
    with located(where):
        if is_mpnet(spec.model.pieces):
            raise FormatError("this is MPNet's vocabulary and not BERT's; load its folder")
        spec = replace(spec, normalizers=(evident_normalizer(spec.model.pieces),))
    ids = {role: spec.model.pieces.find(text) for role, text in BERT_ROLES.items()}
    roles = {role: text for role, text in BERT_ROLES.items() if ids[role] is not None}
    spec = with_roles(spec, roles.values(), **roles)
    named = tuple((f"{role}_token", text) for role, text in roles.items())
    spec = replace(spec, settings=replace(spec.settings, named_tokens=named))
    if ids["cls"] is None or ids["sep"] is None:
        return spec
    return replace(spec, template=bert_template(ids["cls"], ids["sep"]))


def read_characters(pieces: Pieces, where: str) -> Spec:
    """A vocabulary of single characters, and of special tokens in brackets."""
    names = [text for text in pieces.texts() if text and len(text) > 1]
    if word := next((text for text in names if not re.fullmatch(r"<.+>|\[.+\]", text)), None):
        raise FormatError(
            f"{where}: with tokens such as {word!r} this vocabulary needs its merges.txt; "
            "load the folder that holds both"
        )
    if not len(pieces):
        raise FormatError(f"{where}: the vocabulary is empty")
    blank = blank_spec("char")
    usual = {"bos": "<s>", "eos": "</s>", "pad": "<pad> [PAD]", "unk": "<unk> [UNK]"}
    roles = {
        role: next((text for text in texts.split() if text in names), None)
        for role, texts in usual.items()
    }
    spec = with_roles(replace(blank, model=replace(blank.model, pieces=pieces)), names, **roles)
    if pieces.find(" ") is None and pieces.find("|") is not None:
        return with_word_delimiter(spec, "|", roles["pad"] or "<pad>")
    return spec


def with_word_delimiter(spec: Spec, delimiter: str, pad: str) -> Spec:
    """As in speech models, whose output repeats a character for as long as it is heard."""
    return replace(
        spec,
        normalizers=(Replace(Pattern(" ", "literal"), delimiter),),
        decoders=(CTC(pad, delimiter, cleanup=False), Replace(Pattern(delimiter, "literal"), " ")),
    )
