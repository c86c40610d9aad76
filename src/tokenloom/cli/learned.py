"""What the `train`, `extend` and `prune` commands report about the vocabulary they have made."""

import heapq
from collections.abc import Iterable, Iterator

from tokenloom.tokenizer import Tokenizer

_SAMPLE_SIZE = 1 << 20
_EXCERPT_SIZE = 1 << 14
_LONGEST_LISTED = 5
_LONGEST_SHOWN = 40


class Sample:
    """Passes documents on, and keeps the starts of some, spread evenly over all of them."""

    def __init__(self, documents: Iterable[str | bytes]) -> None:
        self._documents = documents
        self._texts: list[str] = []

    def __iter__(self) -> Iterator[str]:
        stride, size = 1, 0
        for index, document in enumerate(self._documents):
            text = document if isinstance(document, str) else document.decode()
            if index % stride == 0:
                self._texts.append(text[:_EXCERPT_SIZE])
                size += len(self._texts[-1]) + 1
                if size > _SAMPLE_SIZE:
                    del self._texts[1::2]
                    stride, size = stride * 2, sum(len(kept) + 1 for kept in self._texts)
            yield text

    def bytes_a_token(self, tok: Tokenizer) -> float:
        size = sum(len(text.encode("utf-8", "surrogatepass")) for text in self._texts)
        return size / max(1, int(tok.count_batch(self._texts, add_special=False).sum()))


def before_and_after(old: Tokenizer, new: Tokenizer, sample: Sample) -> dict[str, str]:
    before, after = sample.bytes_a_token(old), sample.bytes_a_token(new)
    return {
        "size": f"{old.vocab_size} tokens before, {new.vocab_size} after",
        "bytes a token": f"{before:.2f} before, {after:.2f} after, on a sample of the text",
    }


def longest_tokens(tok: Tokenizer, first_id: int = 0) -> str:
    special = set(tok.special_tokens.values())
    ids = sorted(id for id in tok.vocab.values() if id >= first_id and id not in special)
    longest = heapq.nlargest(_LONGEST_LISTED, map(tok.token_bytes, ids), key=len)
    texts = (token.decode(errors="replace") for token in longest)
    return " ".join(
        repr(text[:_LONGEST_SHOWN]) + "..." * (len(text) > _LONGEST_SHOWN) for text in texts
    )
