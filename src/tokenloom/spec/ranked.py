"""BPE for vocabularies that rank tokens, where `tokenizer.json` ranks pairs."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from tokenloom import _kernel
from tokenloom._kernel import ID_LIMIT, Pieces, Strings
from tokenloom.errors import UnsupportedError
from tokenloom.spec import BPE, AddedToken, ByteLevel, Pattern, Settings, Spec, Split

Ids = NDArray[np.uint32]

NO_SUCH_TOKEN = "<no unknown token>"
"""As an `unk_token`, it makes out-of-vocabulary text an error, where it would be dropped."""


def byte_alphabet() -> Pieces:
    """The 256 bytes as ByteLevel's printable characters, each with its value as its id."""
    return Pieces(Strings(bytes([byte]) for byte in range(256))).to_printable()


def ranked_bytes_spec(
    raw: Pieces, pattern: str, special_tokens: Mapping[str, int], settings: Settings
) -> Spec:
    """What tiktoken does with tokens whose ids are their ranks."""
    pieces = raw.to_printable()
    complete = all(raw.find(bytes([byte])) is not None for byte in range(256))
    merges = pieces.merges_by_splitting(np.sort(pieces.ids()))
    return Spec(
        BPE(pieces, merges, unk_token=None if complete else NO_SUCH_TOKEN, ignore_merges=True),
        pre_tokenizers=(Split(Pattern(pattern, "rust"), "Removed", invert=True), ByteLevel()),
        added_tokens=tuple(AddedToken(id, text, True) for text, id in special_tokens.items()),
        decoders=(ByteLevel(),),
        settings=settings,
    )


def merges_by_score(
    pieces: Pieces, scores: NDArray[np.float32], mergeable: NDArray[np.bool_]
) -> tuple[Ids, Ids | None]:
    """Merges and ranks for SentencePiece's rule: the best joined piece first, then the leftmost."""
    texts = [text or "" for text in pieces.texts()]
    ids = np.flatnonzero(mergeable)
    _check_characters({texts[id] for id in ids.tolist()})
    lengths = np.array([len(text) for text in texts])
    targets = ids[np.lexsort((-lengths[ids], -scores[ids]))].astype(np.uint32)
    merges = pieces.merges_by_splitting(targets)
    merges = merges[mergeable[merges[:, 0]] & mergeable[merges[:, 1]]]
    ranks = np.unique(-scores[merges[:, 2]], return_inverse=True)[1].astype(np.uint32)
    return merges, ranks if _ties_matter(merges, ranks, texts) else None


def _check_characters(texts: set[str]) -> None:
    """SentencePiece merges strings, so it can merge a character that has no id. We merge ids."""
    missing = set("".join(texts)) - texts - {" "}
    for text in texts if missing else ():
        for character, rest in ((text[:1], text[1:]), (text[-1:], text[:-1])):
            if character in missing and (len(rest) == 1 or rest in texts):
                raise UnsupportedError(
                    f"the piece {text!r} is made from {character!r}, which is not a piece"
                )


def _ties_matter(merges: Ids, ranks: Ids, texts: list[str]) -> bool:
    """Whether the order of `merges`, longest first among equals, can differ from leftmost first.

    It cannot where the only tie is among the last merges, those feed no other merge, and they make
    runs of one character whose lengths go up from 2 in steps of 1 or 2: either way a run grows from
    its left end. That is how Llama and Mistral hold their runs of spaces.
    """
    ties = (ranks[1:] == ranks[:-1]) & (merges[1:, 2] != merges[:-1, 2])
    if not ties.any():
        return False
    last = ranks == ranks[-1]
    ids = np.unique(merges[last, 2])
    runs = [texts[id] for id in ids]
    return not (
        last[1:][ties].all()
        and len(set("".join(runs))) == 1
        and np.diff([0, *sorted(map(len, runs))]).max() <= 2
        and not np.isin(merges[~last, :2], ids).any()
    )


def canonical_merges(
    pieces: Pieces, merges: Ids, ids: Iterable[int], ranks: Ids | None = None
) -> dict[int, int]:
    """For each of `ids` that its own text merges into, the index of the merge that ends there.

    These are the only merges that can make those tokens in any text.
    """
    by_id = _kernel.canonical_merges(
        pieces, merges, np.zeros(0, np.uint32) if ranks is None else ranks
    )
    return {id: by_id[id] for id in ids if by_id[id] < ID_LIMIT}
