"""The end of a text whose tokens more text could change, and the tokens that it could become."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate

import numpy as np
from msgspec.structs import replace

from tokenloom._kernel import Call, Detail, Documents
from tokenloom.regex.unicode import white_space
from tokenloom.spec import BPE, Spec
from tokenloom.spec.ranked import byte_alphabet
from tokenloom.tokenizer import Tokenizer, core_of


class Completer:
    def __init__(self, tokenizer: Tokenizer, ranks: dict[bytes, int]) -> None:
        model = core_of(tokenizer).spec.model
        assert isinstance(model, BPE)
        self._tokenizer = tokenizer
        self._ranks = ranks
        self._tokens = {id: token for token, id in ranks.items()}
        self._sorted = sorted(ranks)
        # With no pipeline, the model merges any bytes that come in its own spelling.
        self._merger = Tokenizer(Spec(replace(model, ignore_merges=False)))
        self._spelling = [text or "" for text in byte_alphabet().texts()]

    def encode(self, call: Call, text: str) -> tuple[list[int], list[list[int]]]:
        found, _, _, words = call.encode_batch(Documents([text]), Detail.OFFSETS, 1)
        ids: list[int] = found.tolist()
        if not ids or ids[-1] not in self._tokens:
            return ids, []
        stable = int(np.searchsorted(words, words[-1]))
        # More text can also join a last word of white space to the white space before it.
        while stable and self._is_blank(ids[stable]) and self._is_blank(ids[stable - 1]):
            stable -= 1
        tail = b"".join(self._tokens[id] for id in ids[stable:])
        return ids[:stable], [list(row) for row in sorted(set(self._completions(tail)))]

    def _is_blank(self, id: int) -> bool:
        return id in self._tokens and not self._tokens[id].strip(b" \n\t")

    def _completions(self, tail: bytes) -> Iterator[tuple[int, ...]]:
        for token in self._starting_with(tail):
            yield (self._ranks[token],)
        for cut in range(1, len(tail)):
            for token in self._starting_with(tail[cut:]):
                ids = self._encode_bytes(tail[:cut] + token)
                ends = list(accumulate(len(self._tokens[id]) for id in ids))
                yield tuple(ids[: bisect_left(ends, len(tail)) + 1])
        # A word that follows takes the last character from a run of white space.
        last = tail.decode(errors="replace")[-1]
        cut = len(tail) - len(last.encode())
        if cut > 0 and ord(last) in white_space():
            yield (*self._merge(tail[:cut]), *self._merge(tail[cut:]))

    def _starting_with(self, start: bytes) -> Iterator[bytes]:
        index = bisect_left(self._sorted, start)
        while index < len(self._sorted) and self._sorted[index].startswith(start):
            yield self._sorted[index]
            index += 1

    def _encode_bytes(self, data: bytes) -> list[int]:
        try:
            return self._tokenizer.encode(data.decode(), parse_special=False)
        except UnicodeDecodeError:
            return self._merge(data)

    def _merge(self, data: bytes) -> list[int]:
        return self._merger.encode("".join(self._spelling[byte] for byte in data))
