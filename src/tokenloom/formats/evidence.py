"""What a vocabulary shows about its pipeline, for files that come with no config to say it."""

import re
import unicodedata
from collections.abc import Callable

from tokenloom._kernel import Pieces
from tokenloom.errors import UnsupportedError
from tokenloom.spec import BertNormalizer

_ADVICE = "load it from a folder that has its tokenizer.json or tokenizer_config.json"


def evident_normalizer(pieces: Pieces, splits_han: bool | None = None) -> BertNormalizer:
    """BERT's, without the steps after which some of the pieces could never occur."""
    texts = (text for text in pieces.texts() if text and not re.fullmatch(r"\[.+\]|<.+>", text))
    words = [text.removeprefix("##") for text in texts]

    def shows(trait: Callable[[str], object]) -> bool:
        """A letter of the alphabet proves it. A few words do not: someone may have added them."""
        found = list(filter(trait, words))
        return 1 in map(len, found) or len(found) * 100 > len(words)

    if splits_han is None and shows(re.compile("[\u4e00-\u9fff]{2}").search):
        raise UnsupportedError(
            "it has words of several Chinese characters, so its text is not split as BERT's is; "
            + _ADVICE
        )
    cased = shows(lambda word: word != word.lower())
    keeps_accents = not cased and shows(_would_lose_marks)
    return BertNormalizer(strip_accents=False if keeps_accents else None, lowercase=not cased)


def _would_lose_marks(word: str) -> bool:
    """Stripping accents decomposes each character, Hangul too, and drops the nonspacing marks."""
    if word.isascii():
        return False
    is_composed = len(unicodedata.normalize("NFD", word)) > len(word)
    return is_composed or "Mn" in map(unicodedata.category, word)


def is_mpnet(pieces: Pieces) -> bool:
    """MPNet's vocabulary is BERT's with RoBERTa's special tokens, which its template uses."""
    return pieces.find("<s>") == 0 and pieces.find("</s>") == 2 and pieces.find("[CLS]") == 105


def check_gpt2_split(pieces: Pieces) -> None:
    """Refuses a vocabulary with tokens that GPT-2's pipeline could never give."""
    # A marked end of a word, SentencePiece's space, or punctuation that is joined to a line end.
    foreign = re.compile(r"[a-z]+(</w>|@@)|▁.*|[.,;:)]Ċ").fullmatch
    if text := next(filter(foreign, filter(None, pieces.texts())), None):
        raise UnsupportedError(
            f"the token {text!r} shows that this is not GPT-2's kind of BPE; {_ADVICE}"
        )
