"""The checks of a vocabulary and its named tokens."""

import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np

from tokenloom.chat.token_text import shared_start
from tokenloom.documents.reader import Document
from tokenloom.errors import InputError
from tokenloom.inspection.findings import Finding, some_of
from tokenloom.inspection.samples import sample_documents
from tokenloom.loading.model_config import ModelConfig
from tokenloom.loading.tokenizer_config import STANDARD_ROLES
from tokenloom.spec import (
    BPE,
    ByteLevel,
    Digits,
    Lowercase,
    Metaspace,
    NormalForm,
    Prepend,
    Punctuation,
    Replace,
    Spec,
    Split,
    Stage,
)
from tokenloom.spec.dummy_prefix import as_drop_prefix
from tokenloom.tokenizer import Tokenizer, core_of
from tokenloom.training.blueprint import BYTE_PIECES, falls_back_to_bytes, is_byte_level
from tokenloom.training.reachability import reachable
from tokenloom.training.renumbering import ids_in_use

_CONTEXT = 20


def embedding(tok: Tokenizer, model: ModelConfig) -> Iterator[Finding]:
    rows = model.vocab_size
    if rows is None or tok.vocab_size <= rows:
        return
    beyond = [text for text, id in tok.vocab.items() if id >= rows]
    # Gemma 3 and Llama 3.2 name an image token that their text models never look up.
    named = tok.named_tokens.items()
    other_media = {text for role, text in named if role not in STANDARD_ROLES}
    yield Finding(
        "note" if other_media.issuperset(beyond) else "error",
        "embedding",
        f"The tokenizer has {tok.vocab_size:,} ids, but config.json gives the embedding {rows:,} "
        f"rows. There is none for {some_of(beyond)}.",
        f"Call model.resize_token_embeddings({tok.vocab_size}) and save the model again.",
    )


def roles(tok: Tokenizer) -> Iterator[Finding]:
    for role, text in tok.named_tokens.items():
        # Older vocabularies often have a plain unknown token, which means no more than its text.
        if role in STANDARD_ROLES and role != "unk_token" and text not in tok.special_tokens:
            yield ordinary(role, text, in_text=tok.vocab[text] in _ids_or_none(tok, text))
    if tok.pad_id is not None and tok.is_eos(tok.pad_id):
        yield Finding(
            "note",
            "pad-is-eos",
            f"PAD is the stop token {tok.id_to_token(tok.pad_id)!r}. A collator that masks labels "
            "by PAD's id masks each stop too, and the model then never learns to stop.",
            "Before fine-tuning, set pad_token to an unused token, or mask by attention_mask.",
        )
    if tok.bos_id is not None and tok.encode("")[:2] == [tok.bos_id] * 2 and not tok.add_eos:
        yield Finding(
            "error",
            "double-bos",
            f"Each text starts with {tok.id_to_token(tok.bos_id)!r} twice.",
            "Take one out of the post_processor in tokenizer.json.",
        )


def ordinary(role: str, text: str, *, in_text: bool) -> Finding:
    return Finding(
        "error" if in_text else "note",
        "named-token",
        f"{role} is {text!r}, which is an ordinary token: "
        + ("plain text gives it too." if in_text else "no text gives it, and decoding keeps it."),
        f"Set {role} to a special token, or list this one as special in tokenizer.json.",
    )


def unreachable(tok: Tokenizer) -> Iterator[Finding]:
    spec = core_of(tok).spec
    found, pieces = reachable(spec), spec.model.pieces
    found[[id for id in ids_in_use(spec) if id < len(found)]] = True
    by_fallback = set(BYTE_PIECES if falls_back_to_bytes(spec.model) else ())
    ids = [id for id in np.flatnonzero(~found).tolist() if pieces.text(id)]
    ids = [id for id in ids if pieces.text(id) not in by_fallback]
    decoded = is_byte_level(spec)
    texts = [tok.decode([id]) if decoded else pieces.text(id) or "" for id in ids]
    if texts:
        yield Finding(
            "note",
            "unreachable",
            f"No text gives {len(texts):,} of the tokens: {some_of(texts)}. A model does not learn "
            "their embeddings.",
            "Keep them out of prompts that are made of ids. tokenloom prune removes them.",
        )


def round_trip(tok: Tokenizer, documents: Iterable[Document] | None) -> Iterator[Finding]:
    """Many tokenizers change text by design, so a change is an error only where none should be."""
    is_lossless = _is_meant_to_be_lossless(core_of(tok).spec)
    first: dict[bool, str] = {}
    counts = {True: 0, False: 0}
    for document in sample_documents() if documents is None else documents:
        text, place = document.text, f"{document.file}, document {document.number + 1}: "
        try:
            back = tok.decode(tok.encode(text, add_special=False, parse_special=False))
        except InputError as error:
            is_error, change = is_lossless, f"it cannot be encoded: {error}"
        else:
            if back == text:
                continue
            is_error, change = is_lossless and _gist(back) != _gist(text), _change(text, back)
        counts[is_error] += 1
        first.setdefault(is_error, change if documents is None else place + change)
    for is_error, example in first.items():
        yield Finding(
            "error" if is_error else "note",
            "round-trip",
            f"{counts[is_error]:,} of the {'sample texts' if documents is None else 'documents'} "
            f"did not survive a round trip. The first: {example}.",
            "Give tokenizer.json the decoder that undoes its pipeline, and a token for every byte."
            if is_error
            else "If the model must write such text exactly, choose a byte-level tokenizer.",
        )


def _is_meant_to_be_lossless(spec: Spec) -> bool:
    """Whether it has a token for each byte, and no stage that drops or rewrites text by design."""
    model = spec.model
    if isinstance(model, BPE) and model.end_of_word_suffix:
        return False
    has_bytes = falls_back_to_bytes(model) or is_byte_level(spec)
    return has_bytes and all(map(_keeps_the_gist, (*spec.normalizers, *spec.pre_tokenizers)))


def _keeps_the_gist(stage: Stage) -> bool:
    match stage:
        case Replace(pattern, content):
            return (pattern.text, content) == (" ", "▁") or as_drop_prefix(stage) is not None
        case Split(behavior=behavior, invert=invert):
            return behavior != "Removed" or invert
        case Punctuation(behavior):
            return behavior != "Removed"
    return isinstance(stage, ByteLevel | Digits | Lowercase | Metaspace | NormalForm | Prepend)


def _gist(text: str) -> str:
    """What is left of a text whatever its normal form, its case and its added spaces."""
    return unicodedata.normalize("NFKD", text.casefold()).replace("▁", " ").casefold().strip()


def _change(text: str, back: str) -> str:
    start = max(0, len(shared_start(text, back)) - _CONTEXT // 2)
    shown = slice(start, start + 2 * _CONTEXT)
    is_invisible = unicodedata.normalize("NFC", text[shown])[:_CONTEXT] == back[shown][:_CONTEXT]
    quoted = ascii if is_invisible else repr
    return f"{quoted(text[shown])} comes back as {quoted(back[shown])}"


def _ids_or_none(tok: Tokenizer, text: str) -> list[int]:
    try:
        return tok.encode(text, add_special=False, parse_special=False)
    except InputError:
        return []
