"""BPE as subword-nmt and fastBPE write it. In the vocabulary, "@@" marks that a word goes on.

The merges mark the end of a word with "</w>", and can make tokens that the vocabulary lacks.
"""

from collections.abc import Iterator

from tokenloom._kernel import Pieces, Strings
from tokenloom._util.file_checks import located
from tokenloom.errors import FormatError
from tokenloom.formats.vocab_files import lines_of
from tokenloom.spec import BPE, Fuse, Pattern, Replace, Spec, StripDecoder, WordLevel

_END = "</w>"
_FOREIGN = "<no such character>"
_DECODERS = (
    Replace(Pattern(r"(?<!@@)\z"), " "),
    Replace(Pattern(r"@@\z"), ""),
    Fuse(),
    StripDecoder(stop=1),
)


def read_dictionary(data: bytes, where: str) -> Pieces:
    """fairseq's: on each line a token and its count, and four special tokens that go unsaid."""
    with located(where):
        tokens = ["<s>", "<pad>", "</s>", "<unk>"]
        for number, line in enumerate(lines_of(data), 1):
            if token := line.strip(" \t").rpartition(" ")[0]:
                tokens.append(token)
            elif line.strip():
                raise FormatError(f"line {number}, {line[:40]!r}, is not a token and its count")
        pieces = Pieces(Strings(tokens))
        if pieces.distinct < len(tokens):
            twice = next(token for id, token in enumerate(tokens) if pieces.find(token) != id)
            raise FormatError(f"the token {twice!r} is listed twice")
        return pieces


def read(vocabulary: Pieces, merges: bytes, where: str, *, with_counts: bool) -> Spec:
    with located(where):
        pairs = list(_pairs(merges, with_counts))
        symbols = [_FOREIGN]
        for text in filter(None, vocabulary.texts()):
            if len(character := text.removesuffix("@@")) == 1:
                symbols += [character, character + _END]
        symbols += (symbol for left, right in pairs for symbol in (left, right, left + right))
        pieces = Pieces(Strings(dict.fromkeys(symbols)))
        rows = pieces.merges_by_name(Strings(part for pair in pairs for part in pair), joined=False)
    segmenter = BPE(pieces, rows, unk_token=_FOREIGN, end_of_word_suffix=_END)
    return Spec(WordLevel(vocabulary, segmenter=segmenter), decoders=_DECODERS)


def _pairs(merges: bytes, with_counts: bool) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(lines_of(merges), 1):
        fields = line.split()
        if not fields or (number == 1 and line.startswith("#version")):
            continue
        if len(fields) != 2 + with_counts:
            raise FormatError(f"line {number}, {line[:40]!r}, is not a merge")
        yield fields[0], fields[1]
