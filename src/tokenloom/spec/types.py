"""A `Spec`: frozen data that says all that a tokenizer does.

Readers, writers, training and pickling meet here and nowhere else. Stages carry the names that
`tokenizer.json` gave them, since the whole field knows those; its sequences are flat tuples here.
"""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from tokenloom._kernel import Pieces
from tokenloom.errors import UnsupportedError

Behavior = Literal["Isolated", "Removed", "Contiguous", "MergedWithPrevious", "MergedWithNext"]
PrependScheme = Literal["always", "first", "never"]
# These bounds are checked where a Spec is read from JSON or from a pickle.
Unsigned = Annotated[int, Meta(ge=0, lt=2**32)]
Count = Annotated[int, Meta(ge=0)]
Character = Annotated[str, Meta(min_length=1, max_length=1)]


class Stage(Struct, frozen=True, tag_field="type", tag=True):
    """A normalizer, pre-tokenizer, model or decoder."""


class Pattern(Struct, frozen=True):
    """What to look for. The same regular expression can mean different things to two engines."""

    text: str
    syntax: Literal["literal", "oniguruma", "rust"] = "oniguruma"


# Stages that serve in more than one role.


class ByteLevel(Stage, frozen=True):
    """Maps each byte to one printable character. The options act in a pre-tokenizer only."""

    add_prefix_space: bool = False
    use_regex: bool = False


class Metaspace(Stage, frozen=True):
    replacement: Character = "▁"
    prepend_scheme: PrependScheme = "always"
    split: bool = True


class Replace(Stage, frozen=True):
    pattern: Pattern
    content: str


# Normalizers.


class BaseCharacter(Stage, frozen=True):
    """Each character becomes the first of its canonical decomposition, as in llama.cpp."""


class BertNormalizer(Stage, frozen=True):
    clean_text: bool = True
    handle_chinese_chars: bool = True
    strip_accents: bool | None = None
    lowercase: bool = True


class NormalForm(Stage, frozen=True):
    form: Literal["NFC", "NFD", "NFKC", "NFKD"]


class Lowercase(Stage, frozen=True):
    pass


class Nmt(Stage, frozen=True):
    """Removes control characters, and makes spaces of other white space."""


class Precompiled(Stage, frozen=True):
    """A SentencePiece character map, applied to grapheme clusters as tokenizers does."""

    charsmap: bytes


class Prepend(Stage, frozen=True):
    prepend: str


class SentencePieceNormalizer(Stage, frozen=True):
    """All of sentencepiece's normalization. Its character map takes the longest match."""

    charsmap: bytes = b""
    protected: tuple[str, ...] = ()
    """Strings that are matched before the map is, and pass through it unchanged."""
    add_dummy_prefix: bool = True
    remove_extra_whitespaces: bool = True
    whitespace_as_suffix: bool = False
    """Whether the dummy space goes after the text."""
    space: Character = "▁"


class Strip(Stage, frozen=True):
    strip_left: bool = True
    strip_right: bool = True


class StripAccents(Stage, frozen=True):
    pass


Normalizer = (
    BaseCharacter
    | BertNormalizer
    | ByteLevel
    | Lowercase
    | Nmt
    | NormalForm
    | Precompiled
    | Prepend
    | Replace
    | SentencePieceNormalizer
    | Strip
    | StripAccents
)


# Pre-tokenizers.


class BertPreTokenizer(Stage, frozen=True):
    """Splits at white space, and makes a word of each punctuation mark."""


class CharDelimiterSplit(Stage, frozen=True):
    delimiter: Character


class Digits(Stage, frozen=True):
    individual_digits: bool = False


class FixedLength(Stage, frozen=True):
    length: Annotated[int, Meta(gt=0, lt=2**32)] = 5


class Punctuation(Stage, frozen=True):
    behavior: Behavior = "Isolated"


class Split(Stage, frozen=True):
    """With `Removed` and `invert`, only the matches are kept, which is what tiktoken does."""

    pattern: Pattern
    behavior: Behavior = "Isolated"
    invert: bool = False


class UnicodeScripts(Stage, frozen=True):
    pass


class Whitespace(Stage, frozen=True):
    """Words are runs of word characters, and runs of other characters but white space."""


class WhitespaceSplit(Stage, frozen=True):
    pass


PreTokenizer = (
    BertPreTokenizer
    | ByteLevel
    | CharDelimiterSplit
    | Digits
    | FixedLength
    | Metaspace
    | Punctuation
    | Split
    | UnicodeScripts
    | Whitespace
    | WhitespaceSplit
)


# Models. Pieces are written as in `tokenizer.json`: with "Ġ" or "▁" for a space. A model whose
# unknown token is not among its pieces raises on text that needs it.


class BPE(Stage, frozen=True, eq=False):
    pieces: Pieces
    merges: NDArray[np.uint32]
    """Rows of (left id, right id, merged id), the earliest merge first."""
    ranks: NDArray[np.uint32] | None = None
    """A rank for each merge, where several share one and the leftmost of them goes first."""
    unk_token: str | None = None
    continuing_subword_prefix: str = ""
    end_of_word_suffix: str = ""
    fuse_unk: bool = False
    byte_fallback: bool = False
    ignore_merges: bool = False
    dropout: float | None = None
    """Kept for saving. Encoding drops merges only when the call asks."""


class WordPiece(Stage, frozen=True, eq=False):
    pieces: Pieces
    unk_token: str = "[UNK]"
    continuing_subword_prefix: str = "##"
    max_input_chars_per_word: Count = 100


class Unigram(Stage, frozen=True, eq=False):
    pieces: Pieces
    scores: NDArray[np.float64]
    """A piece whose score is minus infinity is never matched in text."""
    unk_id: Unsigned | None = None
    byte_fallback: bool = False
    float32_sums: bool = False
    """Whether scores add up as in sentencepiece: in single precision, along the whole text."""
    longest_first: bool = False
    """PLaMo's rule. Of equal sums the longer first piece wins, and not the longer last one.

    Scores are whole numbers, and an unknown character scores minus 10 million.
    """


class WordLevel(Stage, frozen=True, eq=False):
    pieces: Pieces
    unk_token: str = "<unk>"
    word_mark: Character | None = None
    """As in sentencepiece's word model: this starts a word, and unknown words in a row fuse."""
    byte_fallback: bool = False
    segmenter: BPE | Unigram | None = None
    """Splits each word further, with a vocabulary of its own. Its tokens are then looked up.

    If it has an `end_of_word_suffix`, they are looked up as subword-nmt writes them: without that
    suffix at the end of a word, and with "@@" elsewhere.
    """


Model = BPE | WordPiece | Unigram | WordLevel


# Decoders.


class BPEDecoder(Stage, frozen=True):
    suffix: str = "</w>"


class ByteFallback(Stage, frozen=True):
    """Turns pieces such as "<0x0A>" into their bytes."""


class CTC(Stage, frozen=True):
    pad_token: str = "<pad>"
    word_delimiter_token: str = "|"
    cleanup: bool = True


class Fuse(Stage, frozen=True):
    """Joins all tokens into one, so that later decoders see the whole text."""


class SentencePieceDecoder(Stage, frozen=True):
    """Turns "▁" into a space, byte pieces into bytes, and the unknown piece into its surface."""

    unk_piece: str = "<unk>"
    unk_surface: str = " ⁇ "
    strip: Literal["never", "first", "until_text"] = "first"
    """Which pieces lose one leading "▁": the first, or each that no output comes before."""
    denormalization: bytes = b""
    """A character map for the decoded text."""


class StripDecoder(Stage, frozen=True):
    content: Character = " "
    start: Count = 0
    stop: Count = 0


class WordPieceDecoder(Stage, frozen=True):
    prefix: str = "##"
    cleanup: bool = True


Decoder = (
    BPEDecoder
    | ByteFallback
    | ByteLevel
    | CTC
    | Fuse
    | Metaspace
    | Replace
    | SentencePieceDecoder
    | StripDecoder
    | WordPieceDecoder
)


class AddedToken(Struct, frozen=True):
    """Text that is found before the model runs, and always gives one id."""

    id: Unsigned
    content: str
    special: bool = False
    """Whether `parse_special` and `skip_special` apply to it."""
    normalized: bool = False
    """Whether it is looked for in the normalized text, and not in the raw one."""
    single_word: bool = False
    lstrip: bool = False
    """Whether it takes the white space on its left with it. `rstrip` is for the right."""
    rstrip: bool = False
    verbatim: bool = False
    """With `normalized`: the content is already normalized text, and decodes as a piece does."""


class Slot(Struct, frozen=True):
    """A place in a template: the first text, the second text, or one id."""

    content: Literal["A", "B"] | Unsigned
    type_id: Unsigned = 0


class Trim(Struct, frozen=True):
    """Takes the spaces at both ends of a token out of its offsets."""

    add_prefix_space: bool = False
    """Whether a single space before the first token stays in."""


class Template(Struct, frozen=True):
    """What goes around one text or a pair, as in `[CLS] A [SEP]`. Each post-processor is one."""

    single: tuple[Slot, ...] = (Slot("A"),)
    pair: tuple[Slot, ...] = (Slot("A"), Slot("B", 1))
    trims: tuple[Trim, ...] = ()

    def ids_around_text(self) -> tuple[list[int], list[int]]:
        """The ids that go before a single text, and those that go after it."""
        contents = [slot.content for slot in self.single]
        if [content for content in contents if isinstance(content, str)] != ["A"]:
            raise UnsupportedError("a template for one text must hold that text exactly once")
        at = contents.index("A")
        return [int(id) for id in contents[:at]], [int(id) for id in contents[at + 1 :]]


class Settings(Struct, frozen=True):
    """What a model's files say about using the tokenizer. None of it changes `encode`."""

    bos_id: Unsigned | None = None
    eos_ids: tuple[Unsigned, ...] = ()
    """The tokenizer's own EOS comes first, and then the other ids that stop the model."""
    pad_id: Unsigned | None = None
    unk_id: Unsigned | None = None
    padding_side: Literal["left", "right"] = "right"
    truncation_side: Literal["left", "right"] = "right"
    model_max_length: Count | None = None
    model_input_names: tuple[str, ...] | None = None
    chat_templates: tuple[tuple[str, str], ...] = ()
    """Pairs of name and Jinja source. A lone template is named "default"."""
    named_tokens: tuple[tuple[str, str], ...] | None = None
    """Pairs of role and text, such as ("mask_token", "[MASK]"), as a tokenizer config gives them.

    They leave out an id above that only the model's config gives. `None` means that there was no
    tokenizer config: the ids above are then all that is known, and a role may be missing.
    """
    # JSON objects that tokenloom does not act on, and only keeps for `save` to write back.
    other_config: str | None = None
    stored_truncation: str | None = None
    stored_padding: str | None = None
    sentencepiece_model: bytes | None = None
    """The `.model` file that it came from, of which `save` writes back all that still holds."""


class Spec(Struct, frozen=True, eq=False):
    model: Model
    normalizers: tuple[Normalizer, ...] = ()
    pre_tokenizers: tuple[PreTokenizer, ...] = ()
    added_tokens: tuple[AddedToken, ...] = ()
    template: Template = Template()
    decoders: tuple[Decoder, ...] | None = None
    """With `None`, tokens are joined by spaces."""
    settings: Settings = Settings()
