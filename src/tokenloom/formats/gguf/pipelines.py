"""What llama.cpp does with the tokens, for each type of tokenizer (`tokenizer.ggml.model`)."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
from msgspec.structs import replace

from tokenloom._kernel import Pieces, Strings
from tokenloom.errors import FormatError, UnsupportedError
from tokenloom.formats import rwkv
from tokenloom.formats.gguf.families import Family, family_named
from tokenloom.formats.gguf.tokens import Tokens
from tokenloom.formats.sentencepiece import PieceType, space_marks
from tokenloom.formats.vocab_files import bert_template
from tokenloom.formats.word_cuts import character_class, split_between_tokens
from tokenloom.spec import (
    BPE,
    BaseCharacter,
    BertNormalizer,
    BertPreTokenizer,
    ByteFallback,
    ByteLevel,
    CharDelimiterSplit,
    Decoder,
    Fuse,
    Lowercase,
    Metaspace,
    NormalForm,
    Normalizer,
    Pattern,
    PreTokenizer,
    Replace,
    SentencePieceNormalizer,
    Spec,
    Split,
    StripDecoder,
    Unigram,
    WhitespaceSplit,
    WordPiece,
)
from tokenloom.spec.editing import with_ends
from tokenloom.spec.kinds import blank_spec
from tokenloom.spec.ranked import NO_SUCH_TOKEN, Ids, canonical_merges, merges_by_score

# llama.cpp maps each character to one, so "İ" gets no combining dot.
_LOWERCASE = (Replace(Pattern("İ", "literal"), "i"), Lowercase())
_UNKNOWN_PENALTY = 10


def _unmarking(prefix: bool) -> tuple[Decoder, ...]:
    stages = (Replace(Pattern("▁", "literal"), " "), ByteFallback(), Fuse())
    return (*stages, StripDecoder(" ", start=1)) if prefix else stages


def _sentencepiece_bpe(tokens: Tokens) -> Spec:
    reserved = tokens.have_type(PieceType.UNKNOWN, PieceType.CONTROL, PieceType.BYTE)
    merges, ranks = merges_by_score(tokens.pieces, tokens.scores(), ~reserved)
    prefix = tokens.flag("add_space_prefix", True)
    spec = Spec(
        BPE(tokens.pieces, merges, ranks, NO_SUCH_TOKEN, byte_fallback=True),
        normalizers=space_marks(prefix),
        decoders=_unmarking(prefix),
        settings=tokens.settings(bos=1, eos=2, unk=0),
    )
    return tokens.with_stated_ends(spec, add_bos=True)


def _bpe(tokens: Tokens, name: str = "") -> Spec:
    name = name or tokens.text("pre") or "default"
    family, settings = family_named(name), tokens.settings()
    merges = tokens.merges(optional=name == "kimi-k2")
    model = BPE(tokens.pieces, merges, ignore_merges=family.ignore_merges)
    if name == "soprano":
        unknown = None if settings.unk_id is None else tokens.pieces.text(settings.unk_id)
        model = replace(model, unk_token=unknown or NO_SUCH_TOKEN)
    elif family.alphabet != "bytes":
        model = replace(model, byte_fallback=True)
    if family.whole_line_ends:
        _check_line_ends(tokens.pieces, merges)
    decoders: tuple[Decoder, ...] = (ByteLevel(),)
    normalizers, splits = family.normalizers, family.pre_tokenizers
    prefix = _prepends_space_mark(tokens, family)
    if family.alphabet == "characters":
        decoders = (ByteFallback(), Fuse())
    elif family.alphabet == "space marks":
        decoders, normalizers = _unmarking(prefix), (*space_marks(prefix=False), *normalizers)
        splits = (Metaspace(prepend_scheme="first", split=False),) * prefix + splits
    spec = Spec(model, normalizers, splits, decoders=decoders, settings=settings)
    spec = tokens.with_stated_ends(spec, add_bos=bool(family.add_bos))
    return with_ends(spec, True, None) if family.add_bos == "always" else spec


def _prepends_space_mark(tokens: Tokens, family: Family) -> bool:
    scheme = tokens.text("metaspace.prepend_scheme") or "never"
    if scheme != "never" and (scheme != "first" or family.alphabet != "space marks"):
        raise UnsupportedError(
            f"tokenizer.ggml.metaspace.prepend_scheme is {scheme!r:.40}, which is not supported "
            "with this pre-tokenizer"
        )
    return scheme == "first"


def _check_line_ends(pieces: Pieces, merges: Ids) -> None:
    """Looking a run of line ends up whole changes nothing if merges arrive there too."""
    texts = enumerate(pieces.texts())
    runs = [id for id, text in texts if text and len(text) > 1 and not text.strip("\n")]
    if len(canonical_merges(pieces, merges, runs)) < len(runs):
        raise UnsupportedError("a run of line ends that no merges reach is not supported")


def _bpe_of_words(tokens: Tokens) -> Spec:
    """Nothing marks where white space was, so decoding puts a space between all tokens."""
    if (name := tokens.text("pre")) != "whitespace":
        raise UnsupportedError(f"the tokenizer 'whitespace' is not supported with {name!r}")
    normalizers = _LOWERCASE if tokens.flag("normalizer.lowercase", False) else ()
    spec = _bpe(tokens)
    return replace(
        spec, normalizers=normalizers, pre_tokenizers=(WhitespaceSplit(),), decoders=None
    )


def _wordpiece(tokens: Tokens) -> Spec:
    settings = tokens.settings(bos=101, pad=0, unk=100)
    sep_id = tokens.special.id_of("seperator", 102)  # The format has this typo.
    if settings.bos_id is None or settings.unk_id is None or sep_id is None:
        raise FormatError("it lacks the id of [CLS], [SEP] or [UNK]")
    rows = zip(tokens.texts(), tokens.have_type(PieceType.NORMAL).tolist(), strict=True)
    texts = [_as_wordpiece(text) if is_ordinary else text for text, is_ordinary in rows]
    lowercase = tokens.flag("normalizer.lowercase", True)
    # The patterns take in what Unicode has gained since the tables of the BERT stages.
    normalizers: list[Normalizer] = [Replace(Pattern("[\v\f\x85]"), " ")]
    if tokens.flag("normalizer.strip_accents", lowercase):
        normalizers += [BaseCharacter(), Replace(Pattern(r"[\p{Cf}\p{M}]"), "")]
    else:
        normalizers += [Replace(Pattern(r"\p{Cf}"), ""), *_LOWERCASE[:lowercase]]
    return replace(
        blank_spec("wordpiece"),
        model=WordPiece(Pieces(Strings(texts)), texts[settings.unk_id], "##", 2**31 - 1),
        normalizers=(*normalizers, BertNormalizer(strip_accents=False, lowercase=lowercase)),
        pre_tokenizers=(BertPreTokenizer(), Split(Pattern(r"\p{P}"))),
        template=bert_template(settings.bos_id, sep_id),
        settings=settings,
    )


def _as_wordpiece(text: str) -> str:
    """GGUF marks the pieces that start a word, and WordPiece those that do not."""
    if text.startswith("▁") and len(text) > 1:
        return text[1:]
    return text if text.startswith("[") and text.endswith("]") else f"##{text}"


def _unigram(tokens: Tokens) -> Spec:
    settings = tokens.settings(eos=1, unk=2, pad=0)
    if settings.unk_id is None:
        raise FormatError("it lacks the id of the unknown token")
    charsmap = tokens.metadata.get("tokenizer.ggml.precompiled_charsmap", np.ndarray)
    squeeze = tokens.flag("remove_extra_whitespaces", False)
    prefix = squeeze or tokens.flag("add_space_prefix", False)
    normalizers: list[Normalizer] = [NormalForm("NFC")] * tokens.flag("normalizer.nfc", False)
    mapping = b"" if charsmap is None else charsmap.tobytes()
    normalizers.append(SentencePieceNormalizer(mapping, (), prefix, squeeze, space=" "))
    if prefix and not squeeze:
        normalizers.append(Replace(Pattern(r"\A (?= *\z)"), ""))  # Spaces alone get no prefix.
    model = _unigram_model(tokens, settings.unk_id)
    spec = Spec(
        model,
        normalizers=(*normalizers, *space_marks(prefix=False)),
        pre_tokenizers=_split_into_words(model),
        decoders=_unmarking(prefix),
        settings=settings,
    )
    return tokens.with_stated_ends(spec, add_eos=True)


def _unigram_model(tokens: Tokens, unk_id: int) -> Unigram:
    given, is_normal = tokens.scores().astype(np.float64), tokens.have_type(PieceType.NORMAL)
    if not np.isfinite(given[is_normal]).all():
        raise FormatError("tokenizer.ggml.scores has a value that is not finite")
    scores = np.where(is_normal, given, -np.inf)
    lowest = given[is_normal].min(initial=0)
    scores[tokens.have_type(PieceType.USER_DEFINED)] = 0
    # Unused tokens count too, but those that pad a vocabulary score too little ever to win.
    for id in np.flatnonzero(tokens.have_type(PieceType.UNUSED)).tolist():
        text = tokens.pieces.text(id) or ""
        if given[id] >= lowest:
            scores[id] = given[id]
        elif len(text) == 1 or given[id] >= len(text) * (lowest - _UNKNOWN_PENALTY):
            raise UnsupportedError(f"the unused token {text!r} scores below all others, but counts")
    return Unigram(tokens.pieces, scores, unk_id)


def _split_into_words(model: Unigram) -> tuple[PreTokenizer, ...]:
    """Cuts where no piece goes on, so that words can be cached.

    llama.cpp searches the whole text. That is the same, since it adds single-precision scores in
    double precision, where nothing is rounded.
    """
    mark = model.pieces.find("▁")
    if mark is None or model.scores[mark] == -np.inf:
        return ()  # An unknown "▁" would join the unknown text before it.
    before = set(re.findall("([^\0])(?=▁)", "\0".join(filter(None, model.pieces.texts()))))
    if not before:
        return (Metaspace(prepend_scheme="never"),)
    listed = character_class("".join(sorted(before)))
    return (Split(Pattern(f"(?<!{listed})▁"), "MergedWithNext"),)


def _rwkv(tokens: Tokens) -> Spec:
    """Tokens are written as between the quotes of Python's `bytes`."""

    def unescape(found: re.Match[bytes]) -> bytes:
        if found[1]:
            return bytes([int(found[1], 16)])
        return {b"t": b"\t", b"n": b"\n", b"r": b"\r"}.get(found[2], found[2])

    escape = re.compile(rb"\\(?:x([0-9a-f]{2})|(.))", re.DOTALL)
    raws = Pieces(Strings(escape.sub(unescape, raw or b"") for raw in tokens.pieces.raws()))
    return replace(rwkv.longest_match_spec(raws), settings=tokens.settings())


_PLAMO3_SPLITS = (
    Split(Pattern(r"<\|plamo:[^|\s\x1c-\x1f]{0,64}\|>")),
    Split(Pattern(r"([^\n])\1{3,}| {2,}")),
    CharDelimiterSplit("\uee00"),
)


def _plamo(tokens: Tokens, version: int) -> Spec:
    if any(tokens.pieces.find(f"<0x{byte:02X}>") is None for byte in range(256)):
        raise FormatError("it lacks some of the 256 byte tokens")
    given = tokens.scores().astype(np.float64) * 10_000
    scores = np.trunc(given + np.copysign(0.5, given))
    # An unknown character scores -1e7. A piece is never matched if that beats it, or twice that.
    is_long = np.array([len(text) > 1 for text in tokens.texts()])
    counts = np.isfinite(scores) & np.where(is_long, scores > -2e7, scores >= -1e7)
    scores[tokens.have_type(PieceType.BYTE) | ~counts] = -np.inf
    settings = tokens.settings(bos=1, eos=2, unk=0, pad=3)
    spec = Spec(
        Unigram(tokens.pieces, scores, byte_fallback=True, longest_first=True),
        normalizers=(Replace(Pattern("\\A\ufeff"), ""),) if version == 2 else (),
        pre_tokenizers=(
            *(_PLAMO3_SPLITS if version == 3 else ()),
            split_between_tokens(tokens.pieces),
        ),
        decoders=(ByteFallback(), Fuse()),
        settings=settings,
    )
    return tokens.with_stated_ends(spec)


PIPELINES: dict[str, Callable[[Tokens], Spec]] = {
    "llama": _sentencepiece_bpe,
    "gpt2": _bpe,
    "gemma4": partial(_bpe, name="gemma4"),
    "whitespace": _bpe_of_words,
    "bert": _wordpiece,
    "t5": _unigram,
    "rwkv": _rwkv,
    "plamo2": partial(_plamo, version=2),
    "plamo3": partial(_plamo, version=3),
}
