"""A tokenizer's pieces and added tokens, seen as one mapping."""

from collections.abc import Iterator, Mapping

from tokenloom._kernel import ID_LIMIT, Pieces
from tokenloom._util.lazy import cached_property
from tokenloom.errors import FormatError, InputError
from tokenloom.spec import Spec


class Vocabulary(Mapping[str, int]):
    """From piece to id, in the order of the ids. It copies nothing until it is iterated."""

    def __init__(self, spec: Spec) -> None:
        self._pieces = spec.model.pieces
        self._added_ids = {token.content: token.id for token in spec.added_tokens}
        self._added_texts = {token.id: token.content for token in reversed(spec.added_tokens)}
        self.size = max(len(self._pieces), max(self._added_texts, default=-1) + 1)
        """The highest id plus one."""

    def __getitem__(self, piece: str) -> int:
        if not isinstance(piece, str):
            raise KeyError(piece)
        id = self._added_ids.get(piece)
        if id is None:
            try:
                id = self._pieces.find(piece)
            except InputError:  # A lone surrogate.
                raise KeyError(piece) from None
        if id is None:
            raise KeyError(piece)
        return id

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} tokens>"

    def text_of(self, id: int) -> str | None:
        added = self._added_texts.get(id)
        return self._pieces.text(id) if added is None and 0 <= id < self.size else added

    @cached_property
    def _all(self) -> dict[str, int]:
        ids = {text: id for id, text in enumerate(self._pieces.texts()) if text is not None}
        return dict(sorted((ids | self._added_ids).items(), key=lambda item: item[1]))


def named_tokens(spec: Spec) -> dict[str, str]:
    """From each role, such as "bos_token", to the text of its token."""
    settings = spec.settings
    if settings.named_tokens is not None:
        return dict(settings.named_tokens)
    eos_id = next(iter(settings.eos_ids), None)
    ids = {"bos": settings.bos_id, "eos": eos_id, "unk": settings.unk_id, "pad": settings.pad_id}
    text_of = Vocabulary(spec).text_of
    texts = {f"{role}_token": text_of(id) for role, id in ids.items() if id is not None}
    return {role: text for role, text in texts.items() if text is not None}


def checked_text(pieces: Pieces) -> Pieces:
    invalid = pieces.first_invalid()
    if invalid is not None:
        raise FormatError(f"token {invalid}, {pieces.raw(invalid)!r}, is not valid UTF-8")
    return pieces


def checked_id(id: int, role: str) -> int:
    if not 0 <= id < ID_LIMIT:
        raise FormatError(f"{role} has the id {id}, but ids must be from 0 to {ID_LIMIT - 1}")
    return id
