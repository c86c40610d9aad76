"""Makes a Spec of GGUF metadata."""

from io import SEEK_END
from mmap import ACCESS_READ, mmap
from typing import Any, BinaryIO

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from tokenloom._kernel import Pieces, Strings
from tokenloom._util.file_checks import LARGEST_FILE, located
from tokenloom.errors import FormatError, UnsupportedError
from tokenloom.formats.gguf import ollama
from tokenloom.formats.gguf.families import family_named
from tokenloom.formats.gguf.metadata import Metadata
from tokenloom.formats.gguf.special import SpecialTokens
from tokenloom.formats.sentencepiece import PieceType, space_marks
from tokenloom.formats.vocab_files import bert_template
from tokenloom.spec import (
    BPE,
    BaseCharacter,
    BertNormalizer,
    BertPreTokenizer,
    ByteFallback,
    ByteLevel,
    Decoder,
    Fuse,
    Pattern,
    Replace,
    Settings,
    Spec,
    Split,
    StripDecoder,
    WordPiece,
)
from tokenloom.spec.editing import with_ends
from tokenloom.spec.kinds import blank_spec
from tokenloom.spec.ranked import NO_SUCH_TOKEN, Ids, canonical_merges, merges_by_score
from tokenloom.spec.vocabulary import checked_text, named_tokens

_UNMARK: tuple[Decoder, ...] = (Replace(Pattern("▁", "literal"), " "), ByteFallback(), Fuse())


def read_open(file: BinaryIO, where: str) -> Spec:
    """Maps as much of the file as its metadata may take, so that its weights stay on the disk."""
    if not file.seekable():
        raise UnsupportedError(f"{where}: GGUF cannot be read from a pipe; save it as a file")
    size = min(file.seek(0, SEEK_END), LARGEST_FILE + 1)
    with mmap(file.fileno(), size, access=ACCESS_READ) as mapped:
        return read(mapped, where)


def read(data: bytes | mmap, where: str) -> Spec:
    with located(where):
        metadata = Metadata(data)
        ollama.repair(metadata)
        kind = metadata.text("tokenizer.ggml.model")
        if kind in ("", "none", "no_vocab"):
            raise FormatError("this GGUF file holds no tokenizer (of a split model, load part 1)")
        if kind not in _READERS:
            raise UnsupportedError(
                f"the tokenizer {kind!r} (tokenizer.ggml.model) is not supported"
            )
        _check_normalizer(metadata, kind)
        tokens = metadata.get("tokenizer.ggml.tokens", list)
        if not tokens:
            raise FormatError("tokenizer.ggml.tokens is missing or empty")
        texts = (token or f"[EMPTY_{id}]" for id, token in enumerate(tokens))
        pieces = checked_text(Pieces(Strings(texts)))
        types = _column(metadata, "token_type", len(pieces), PieceType.NORMAL).astype(np.int64)
        special = SpecialTokens(metadata, pieces, types)
        spec = _READERS[kind](metadata, pieces, special)
        named = named_tokens(spec) | special.further_named_tokens()
        settings = replace(
            spec.settings,
            chat_templates=_chat_templates(metadata),
            named_tokens=tuple(named.items()),
        )
        return replace(spec, added_tokens=special.added_tokens(), settings=settings)


def _check_normalizer(metadata: Metadata, kind: str) -> None:
    """Files for later builds of llama.cpp can ask for other ids, which must not go unnoticed."""
    for key, value in metadata.values.items():
        name = key.removeprefix("tokenizer.ggml.")
        if name in ("normalizer.lowercase", "normalizer.strip_accents"):
            differs = kind == "bert" and value is not True
        elif name == "metaspace.prepend_scheme":
            differs = kind != "llama" and metadata.text(key) != "never"
        else:
            differs = name.startswith("normalizer.") and value is not False
        if differs and name != key:
            raise UnsupportedError(
                f"{key} is {value!r:.40}, which is not supported; "
                "load the model's tokenizer.json instead"
            )


def _column(metadata: Metadata, name: str, count: int, default: int) -> NDArray[Any]:
    values = metadata.get(f"tokenizer.ggml.{name}", np.ndarray)
    if values is None:
        return np.full(count, default)
    if len(values) < count:
        raise FormatError(f"tokenizer.ggml.{name} has {len(values)} values for {count} tokens")
    # llama.cpp reads integers of 32 bits, and for scores also floats of 32 bits.
    if values.dtype not in ("<i4", "<u4") and (name, values.dtype) != ("scores", "<f4"):
        raise FormatError(f"tokenizer.ggml.{name} has the wrong type, {values.dtype}")
    if np.isnan(values).any():
        raise FormatError(f"tokenizer.ggml.{name} has a value that is not a number")
    return values[:count]


def _chat_templates(metadata: Metadata) -> tuple[tuple[str, str], ...]:
    prefix = "tokenizer.chat_template"
    keys = (key for key in metadata.values if key == prefix or key.startswith(f"{prefix}."))
    return tuple((key[len(prefix) + 1 :] or "default", metadata.text(key)) for key in keys)


def _settings(special: SpecialTokens, **defaults: int) -> Settings:
    return Settings(
        bos_id=special.id_of("bos", defaults.get("bos")),
        eos_ids=special.eos_ids(defaults.get("eos")),
        pad_id=special.id_of("padding", defaults.get("pad")),
        unk_id=special.id_of("unknown", defaults.get("unk")),
    )


def _with_stated_ends(spec: Spec, metadata: Metadata, add_bos: bool) -> Spec:
    add_bos = metadata.flag("tokenizer.ggml.add_bos_token", add_bos)
    add_eos = metadata.flag("tokenizer.ggml.add_eos_token", False)
    if (add_bos and spec.settings.bos_id is None) or (add_eos and not spec.settings.eos_ids):
        raise FormatError("it asks for a BOS or EOS token, and gives that no id")
    return with_ends(spec, add_bos, add_eos)


def _read_merges(metadata: Metadata, pieces: Pieces) -> Ids:
    lines = metadata.get("tokenizer.ggml.merges", list)
    if lines is None:
        raise FormatError("tokenizer.ggml.merges is missing")
    # Here a repeated pair keeps its first rank.
    return pieces.merges_by_name(Strings(dict.fromkeys(lines)), joined=True)


def _read_sentencepiece(metadata: Metadata, pieces: Pieces, special: SpecialTokens) -> Spec:
    scores = _column(metadata, "scores", len(pieces), 0).astype(np.float32)
    reserved = np.isin(special.types, (PieceType.UNKNOWN, PieceType.CONTROL, PieceType.BYTE))
    merges, ranks = merges_by_score(pieces, scores, ~reserved)
    prefix = metadata.flag("tokenizer.ggml.add_space_prefix", True)
    spec = Spec(
        BPE(pieces, merges, ranks, NO_SUCH_TOKEN, byte_fallback=True),
        normalizers=space_marks(prefix),
        decoders=(*_UNMARK, StripDecoder(" ", start=1)) if prefix else _UNMARK,
        settings=_settings(special, bos=1, eos=2, unk=0),
    )
    return _with_stated_ends(spec, metadata, add_bos=True)


def _read_byte_bpe(metadata: Metadata, pieces: Pieces, special: SpecialTokens) -> Spec:
    family = family_named(metadata.text("tokenizer.ggml.pre") or "default")
    spec = Spec(
        BPE(pieces, _read_merges(metadata, pieces), ignore_merges=family.ignore_merges),
        pre_tokenizers=family.pre_tokenizers,
        decoders=(ByteLevel(),),
        settings=_settings(special),
    )
    return _with_stated_ends(spec, metadata, family.add_bos)


def _read_gemma4(metadata: Metadata, pieces: Pieces, special: SpecialTokens) -> Spec:
    merges = _read_merges(metadata, pieces)
    # llama.cpp looks a run of line ends up whole, which is the same if merges arrive there too.
    texts = enumerate(pieces.texts())
    runs = [id for id, text in texts if text and len(text) > 1 and not text.strip("\n")]
    if len(canonical_merges(pieces, merges, runs)) < len(runs):
        raise UnsupportedError("a run of line ends that no merges reach is not supported")
    spec = Spec(
        BPE(pieces, merges, byte_fallback=True),
        normalizers=space_marks(prefix=False),
        pre_tokenizers=(Split(Pattern(r"\n+")),),
        decoders=_UNMARK,
        settings=_settings(special),
    )
    return with_ends(_with_stated_ends(spec, metadata, add_bos=True), True, None)


def _read_wordpiece(metadata: Metadata, pieces: Pieces, special: SpecialTokens) -> Spec:
    settings = _settings(special, bos=101, pad=0, unk=100)
    sep_id = special.id_of("seperator", 102)  # The format has this typo.
    if settings.bos_id is None or settings.unk_id is None or sep_id is None:
        raise FormatError("it lacks the id of [CLS], [SEP] or [UNK]")
    ordinary = (special.types == PieceType.NORMAL).tolist()
    texts = [
        _as_wordpiece(text or "") if ordinary[id] else text or ""
        for id, text in enumerate(pieces.texts())
    ]
    return replace(
        blank_spec("wordpiece"),
        model=WordPiece(Pieces(Strings(texts)), texts[settings.unk_id], "##", 2**31 - 1),
        # The patterns take in what Unicode has gained since the tables of the BERT stages.
        normalizers=(
            BaseCharacter(),
            Replace(Pattern("[\v\f\x85]"), " "),
            Replace(Pattern(r"\p{Cf}"), ""),
            BertNormalizer(strip_accents=False),
        ),
        pre_tokenizers=(BertPreTokenizer(), Split(Pattern(r"\p{P}"))),
        template=bert_template(settings.bos_id, sep_id),
        settings=settings,
    )


def _as_wordpiece(text: str) -> str:
    """GGUF marks the pieces that start a word, and WordPiece those that do not."""
    if text.startswith("▁") and len(text) > 1:
        return text[1:]
    return text if text.startswith("[") and text.endswith("]") else f"##{text}"


_READERS = {
    "llama": _read_sentencepiece,
    "gpt2": _read_byte_bpe,
    "gemma4": _read_gemma4,
    "bert": _read_wordpiece,
}
