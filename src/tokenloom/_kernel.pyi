"""The native kernel. The headers in `kernel/` say more about each of these."""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum, IntEnum
from typing import Literal, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

ID_LIMIT: int
"""Every id is below this."""
LONGEST_TOKEN: int
LONGEST_UNCUT: int
"""In bytes."""

class Strings:
    def __init__(self, items: Iterable[str | bytes], /) -> None: ...
    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> str: ...

class Pieces:
    def __init__(self, strings: Strings, ids: NDArray[np.int64] | None = None) -> None: ...
    def __len__(self) -> int: ...
    @property
    def distinct(self) -> int: ...
    def ids(self) -> NDArray[np.uint32]: ...
    def find(self, piece: str | bytes, /) -> int | None: ...
    def text(self, id: int, /) -> str | None: ...
    def raw(self, id: int, /) -> bytes | None: ...
    def texts(self) -> list[str | None]: ...
    def raws(self) -> list[bytes | None]: ...
    def first_invalid(self) -> int | None: ...
    def to_printable(self) -> Pieces: ...
    def from_printable(self, keep_others: bool) -> Pieces: ...
    def with_swapped(self, first: int, second: int, /) -> Pieces: ...
    def merges_by_name(
        self, names: Strings, joined: bool, prefix_size: int = 0
    ) -> NDArray[np.uint32]: ...
    def merges_by_splitting(self, targets: NDArray[np.uint32], /) -> NDArray[np.uint32]: ...

def read_json_table(
    json: NDArray[np.uint8], item: str, exact: bool = False
) -> tuple[Strings, NDArray[np.float64]]: ...
def canonical_merges(
    pieces: Pieces, merges: NDArray[np.uint32], ranks: NDArray[np.uint32], /
) -> list[int]: ...
def pieces_without(pieces: Pieces, ids: Sequence[int], /) -> Pieces: ...

# From text to words.

_Table = tuple[NDArray[np.uint32], NDArray[np.uint8]]
_Mapping = tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.uint32]]

class Action(IntEnum):
    DELETE = 1
    TO_SPACE = 2
    PAD_WITH_SPACES = 3

class Behavior(Enum):
    Isolated = 0
    Removed = 1
    Contiguous = 2
    MergedWithPrevious = 3
    MergedWithNext = 4

class Grammar(Enum):
    GPT2 = 0
    CL100K = 1
    QWEN = 2
    O200K = 3
    TEKKEN = 4
    DEEPSEEK = 5
    WORDS = 6

class When(Enum):
    ALWAYS = 0
    IF_MISSING = 1
    IF_MISSING_AT_START = 2

_Recipe = tuple[tuple[str, str], tuple[object, ...], dict[str, object]]
"""The class and the static method that made an object, and that call's arguments."""

class Rule:
    recipe: _Recipe
    @property
    def is_contextual(self) -> bool: ...
    @staticmethod
    def actions(actions: _Table, /) -> Rule: ...
    @staticmethod
    def mapping(mapping: _Mapping, /) -> Rule: ...
    @staticmethod
    def printable() -> Rule: ...
    @staticmethod
    def normal_form(
        decompositions: _Mapping, classes: _Table, compositions: NDArray[np.uint32], /
    ) -> Rule: ...
    @staticmethod
    def clusters(charsmap: bytes, grapheme_classes: _Table, /) -> Rule: ...

class Automaton:
    recipe: _Recipe
    @staticmethod
    def dfa(
        classes: _Table,
        transitions: NDArray[np.uint16],
        starts: NDArray[np.uint16],
        first_bytes: bytes,
        second_bytes: bytes,
        /,
    ) -> Automaton: ...
    @staticmethod
    def nfa(
        steps: NDArray[np.uint32],
        sets: list[list[int]],
        start: int,
        first_bytes: bytes,
        second_bytes: bytes,
        /,
    ) -> Automaton: ...
    def find_all(self, text: str, /) -> list[tuple[int, int]]: ...

class Stage:
    recipe: _Recipe
    @staticmethod
    def added_tokens(
        contents: Strings, ids: Sequence[int], flags: Sequence[int], word: _Table | None
    ) -> Stage: ...
    @staticmethod
    def rules(rules: Sequence[Rule], /) -> Stage: ...
    @staticmethod
    def sentencepiece(
        charsmap: bytes,
        kept: Strings,
        dummy_before: bool,
        dummy_after: bool,
        squeeze: bool,
        space_mark: int,
    ) -> Stage: ...
    @staticmethod
    def replace(automaton: Automaton, content: str, /) -> Stage: ...
    @staticmethod
    def prepend(prefix: str, when: When, /) -> Stage: ...
    @staticmethod
    def drop_prefix(prefix: str, starts: Strings, wholes: Strings, /) -> Stage: ...
    @staticmethod
    def strip(left: bool, right: bool, /) -> Stage: ...
    @staticmethod
    def split(
        automaton: Automaton,
        behavior: Behavior,
        invert: bool,
        scanner: tuple[Grammar, _Table] | None,
    ) -> Stage: ...
    @staticmethod
    def scripts(scripts: _Table, /) -> Stage: ...
    @staticmethod
    def fixed_length(length: int, /) -> Stage: ...

class Pipeline:
    def __init__(
        self,
        stages: Sequence[Stage],
        needs_alignments: bool = False,
        window_size: int = ...,
        tier: str = ...,
    ) -> None:
        """No result depends on `window_size` or on `tier`, which is one of `tiers()`."""
    def split(self, texts: Iterable[str | bytes], /) -> list[list[tuple[str, int, int]]]: ...

# From words to ids.

class Model:
    def can_produce(self, id: int, /) -> bool: ...
    def best_splits(self, word: str, count: int, /) -> list[tuple[NDArray[np.uint32], float]]: ...
    def suppressing(self, ids: Sequence[int], spare: Model, /) -> Model: ...
    @staticmethod
    def bpe(
        pieces: Pieces,
        merges: NDArray[np.uint32],
        ranks: NDArray[np.uint32] | None,
        bytewise: bool,
        byte_fallback: bool,
        drop_unknown: bool,
        unknown: int | None,
        fuse_unknown: bool,
        prefix: str,
        suffix: str,
        whole_words: bool,
        keep_all_merges: bool,
        final_drops: bool = False,
    ) -> Model: ...
    @staticmethod
    def word_piece(pieces: Pieces, unknown: int | None, prefix: str, most_chars: int) -> Model: ...
    @staticmethod
    def unigram(
        pieces: Pieces,
        scores: NDArray[np.float64],
        unknown: int | None,
        byte_fallback: bool,
        running_sum: bool,
        longest_first: bool = False,
    ) -> Model: ...
    @staticmethod
    def word_level(
        pieces: Pieces, unknown: int | None, mark: int | None = None, byte_fallback: bool = False
    ) -> Model: ...
    def renumbered(
        self, vocabulary: Pieces, ids: NDArray[np.uint32], unknown: int | None, foreign: int | None
    ) -> Model: ...

class Documents:
    def __init__(self, texts: Iterable[str | bytes], /) -> None: ...
    def __len__(self) -> int: ...

def documents_of_array(schema: object, array: object, /) -> Documents: ...
def documents_of_stream(stream: object, /) -> Documents: ...
def arrow_rows(
    ids: NDArray[np.uint32], starts: NDArray[np.int64], requested_schema: object
) -> tuple[object, object]: ...

class Detail(Enum):
    COUNT = 0
    NARROW_IDS = 1
    IDS = 2
    OFFSETS = 3

class Engine:
    def __init__(
        self,
        pipeline: Pipeline,
        model: Model,
        word_prefix: str,
        before: Sequence[int],
        after: Sequence[int],
        pieces: Pieces,
        trims: Sequence[bool],
        unknown_id: int,
        words: Pieces | None,
    ) -> None:
        """`words` is the vocabulary as the model has it, for the table of one-token words."""
    def last_cut(self, text: str | bytes, /) -> int | None: ...

def write_image(
    engine: Engine, pieces: Pieces, folded: Pieces, write: Callable[[memoryview], None], /
) -> None: ...
def read_image(image: memoryview, pipeline: Pipeline, /) -> tuple[Engine, Model, Pieces, Pieces]:
    """The image is trusted, and its tables are used where they lie."""

class Breaks:
    def __init__(self, text: str, offsets: NDArray[np.int32]) -> None: ...
    def reach(self, start: int, count: int, /) -> int: ...
    def best_end(self, floor: int, furthest: int, room: int, /) -> int | None: ...

class Call:
    def __init__(
        self,
        engine: Engine,
        add_special: bool = True,
        specials: Sequence[int] | None = None,
        dropout: float = 0.0,
        seed: int = 0,
        continued: bool = False,
        unfinished: bool = False,
        markup: Sequence[int] = (),
    ) -> None: ...
    def encode(self, text: str | bytes, /) -> list[int]: ...
    def encode_guarded(self, text: str, trusted: bytes, /) -> tuple[list[int], bytes]: ...
    def count(self, text: str | bytes, /) -> int: ...
    def count_all(self, documents: Documents, threads: int, /) -> int: ...
    def encode_batch(
        self, documents: Documents, detail: Detail, threads: int, /
    ) -> tuple[NDArray[np.uint32], NDArray[np.int64], NDArray[np.int32], NDArray[np.int32]]: ...

_Method = TypeVar("_Method")

def with_shortcuts(encode: _Method, /) -> _Method:
    """Sends a call with no option but `add_special` to `_encode_usual` or `_encode_bare`."""

def lists_of(ids: NDArray[np.uint32], starts: NDArray[np.int64], /) -> list[list[int]]: ...

_Tuple = TypeVar("_Tuple", bound=tuple[object, ...])

def untracked(items: _Tuple, /) -> _Tuple:
    """Hides a tuple of numbers and strings, which makes no cycle, from the garbage collector."""

def format_ids(ids: NDArray[np.uint32], starts: NDArray[np.int64], /) -> bytes: ...
def count_line_ends(data: bytes, lone_returns: bool = True) -> int: ...
def first_invalid_utf8(data: bytes, /) -> int | None: ...

# From ids to a model's inputs.

_Encoded = tuple[NDArray[np.uint32], NDArray[np.int64], NDArray[np.int32], NDArray[np.int32]]

class Strategy(Enum):
    longest_first = 0
    only_first = 1
    only_second = 2

class Field(Enum):
    input_ids = 0
    token_type_ids = 1
    attention_mask = 2
    special_tokens_mask = 3
    offset_mapping = 4
    word_ids = 5
    sequence_ids = 6

class Lead(IntEnum):
    ONE_SPACE = 1
    ONLY_SPACE = 2
    TAKES_SPACES = 3

class Truncation:
    def __init__(
        self, budget: int, strategy: Strategy, from_left: bool, stride: int | None
    ) -> None: ...

class Padding:
    def __init__(
        self, length: int | None, multiple: int, on_left: bool, id: int | None, type_id: int
    ) -> None: ...

class Layout:
    def __init__(
        self,
        slots: Sequence[tuple[int, int, int]],
        truncation: Truncation | None,
        padding: Padding | None,
        leads: bytes,
    ) -> None: ...
    def arrange(
        self, fields: list[Field], first: list[_Encoded], second: list[_Encoded], lists: bool, /
    ) -> list[object]: ...

def heads_of(documents: Documents, engine: Engine, units: int, /) -> Documents | None: ...
def emptied(documents: Documents, rows: NDArray[np.bool_], /) -> Documents: ...

# Settings of the process.

def set_cache_bytes(count: int, /) -> int:
    """Returns the old value."""

def set_thread_counter(count: Callable[[], int], /) -> None: ...
def tiers() -> list[str]: ...

# From ids to text.

class RewriteKind(Enum):
    REPLACE = 0
    REPLACE_IN_FIRST = 1
    REPLACE_IN_LAST = 2
    REPLACE_BEFORE_LAST = 3
    SPACE = 4
    CONTINUE = 5
    ALPHABET = 6
    BYTE_PIECE = 7
    STRIP_FIRST = 8

class Rewrite:
    def __init__(self, kind: RewriteKind, target: str = "", content: str = "") -> None: ...

class TokenTable:
    def __init__(
        self,
        pieces: Pieces,
        literal: Pieces,
        special_ids: list[int],
        rewrites: list[Rewrite],
        stripped: int,
        strip_count: int,
        first_until_text: bool,
        /,
    ) -> None: ...
    @overload
    def decode(
        self, ids: object, skip_special: bool, as_bytes: Literal[False], /
    ) -> str | None: ...
    @overload
    def decode(
        self, ids: object, skip_special: bool, as_bytes: Literal[True], /
    ) -> bytes | None: ...
    @overload
    def decode(self, ids: object, skip_special: bool, as_bytes: bool, /) -> str | bytes | None: ...
    def decode_rows(
        self,
        ids: NDArray[np.uint32],
        starts: NDArray[np.int64],
        skip_special: bool,
        as_bytes: bool,
        /,
    ) -> list[str] | list[bytes] | None: ...
    def decode_token(self, id: int, first: bool, /) -> bytes | None: ...

# Training.

class WordCounts:
    def __init__(self, words: Strings, counts: NDArray[np.uint64], /) -> None: ...
    def __len__(self) -> int: ...
    @property
    def words(self) -> Strings: ...
    def counts(self) -> NDArray[np.uint64]: ...
    def symbols(self, prefix: str = "", suffix: str = "") -> WordCounts: ...

class WordCounter:
    def __init__(
        self,
        pipeline: Pipeline,
        *,
        bytewise: bool,
        swapped: bool,
        word_prefix: str,
        max_words: int,
        threads: int,
    ) -> None: ...
    def add(self, texts: Iterable[str | bytes], /) -> None: ...
    @property
    def was_capped(self) -> bool: ...
    def finish(self) -> WordCounts: ...

class Segmenter:
    def __init__(
        self, pieces: Pieces, ids: NDArray[np.uint32], scores: NDArray[np.float64], /
    ) -> None: ...
    def usage(self, words: WordCounts, threads: int, /) -> NDArray[np.uint64]: ...
    def replacement_sizes(self) -> NDArray[np.uint32]: ...

def learn_merges(
    words: WordCounts,
    pieces: Pieces,
    *,
    rows: tuple[NDArray[np.uint32], NDArray[np.int64]] | None,
    new_pieces: int,
    min_frequency: int,
    length_limit: int | None,
    byte_fallback: bool,
    prefix: str,
    suffix: str,
    claimable: Sequence[int],
    boundaries: tuple[NDArray[np.uint8], NDArray[np.uint8], NDArray[np.uint8]] | None,
    accepts: Callable[[bytes], bool] | None,
    report: Callable[[int], object],
) -> tuple[Strings, NDArray[np.uint32], NDArray[np.uint64]]: ...
