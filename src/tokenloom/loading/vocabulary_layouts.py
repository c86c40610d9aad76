"""The ways in which a folder with no `tokenizer.json` holds its vocabulary."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import Literal

from msgspec.structs import replace

from tokenloom._kernel import Pieces
from tokenloom._util.file_checks import located
from tokenloom.errors import UnsupportedError
from tokenloom.formats import sentencepiece, subword_nmt, vocab_files
from tokenloom.loading.detection import first_part
from tokenloom.loading.model_folder import ModelFolder
from tokenloom.spec import BPE, Settings, Spec, Unigram, WordLevel, presets

Layout = Literal[
    "merges", "wordpiece", "characters", "words", "ranks", "subword-nmt", "fastBPE",
    "sentencepiece", "sentencepiece and vocab.json", "sentencepiece and dict.txt",
    "byt5", "perceiver", "dia", "code points", "amino acids",
]  # fmt: skip

MODEL_FILES = ("tokenizer.model", "spiece.model", "sentencepiece.bpe.model", "tiktoken.model")
WITHOUT_FILES = {
    "byt5": presets.byt5_spec,
    "perceiver": presets.perceiver_spec,
    "dia": presets.dia_spec,
    "code points": presets.code_points_spec,
    "amino acids": presets.amino_acids_spec,
}
_USUAL_FILES = {
    "merges": "merges.txt",
    "subword-nmt": "merges.txt",
    "fastBPE": "bpe.codes",
    "wordpiece": "vocab.txt",
    "words": "vocab.txt",
    "characters": "vocab.json",
}


def _only(names: Collection[str], pattern: str) -> str | None:
    # A projector is the part of a GGUF model that sees images.
    found = {first_part(n) for n in names if fnmatchcase(n, pattern) and "mmproj" not in n}
    return found.pop() if len(found) == 1 else None


def usual_file(names: Collection[str], layout: Layout) -> str | None:
    if layout in _USUAL_FILES:
        return _USUAL_FILES[layout]
    usual = next((name for name in MODEL_FILES if name in names), None)
    return usual or _only(names, "*.model") or _only(names, "*.model.v[0-9]*")


def evident_layout(names: Collection[str]) -> tuple[Layout | None, str | None]:
    """The layout and its main file. With no layout, that file says all that there is to say."""
    if "tekken.json" in names:
        return None, "tekken.json"
    if "merges.txt" in names:
        return "merges", "merges.txt"
    if "vocab.txt" in names and not any(name in names for name in MODEL_FILES):
        return "wordpiece", "vocab.txt"
    if model := usual_file(names, "sentencepiece"):
        return "sentencepiece", model
    if "vocab.json" in names:
        return "characters", "vocab.json"
    return None, _only(names, "*.tiktoken") or _only(names, "rwkv_vocab*.txt") or _only(
        names, "*.gguf"
    )


def read_layout(
    folder: ModelFolder, layout: Layout, name: str, first_pieces: tuple[str, ...], pattern: str
) -> Spec:
    """The vocabulary in its barest pipeline. `name` is its main file."""
    if layout in WITHOUT_FILES:
        return WITHOUT_FILES[layout]()
    data, where = folder.read(name), str(folder.path / name)

    def vocab_json() -> Pieces:
        return vocab_files.read_vocab_json(
            folder.read("vocab.json"), str(folder.path / "vocab.json")
        )

    def counted_words(other: str) -> Pieces:
        return subword_nmt.read_dictionary(folder.read(other), str(folder.path / other))

    match layout:
        case "merges":
            return vocab_files.read_byte_bpe(vocab_json(), data, where)
        case "wordpiece":
            return vocab_files.read_vocab_txt(data, where)
        case "words":
            return Spec(WordLevel(vocab_files.read_vocab_txt(data, where).model.pieces))
        case "characters":
            return vocab_files.read_characters(vocab_files.read_vocab_json(data, where), where)
        case "subword-nmt":
            return subword_nmt.read(vocab_json(), data, where, with_counts=False)
        case "fastBPE":
            return subword_nmt.read(counted_words("vocab.txt"), data, where, with_counts=True)
        case "ranks":
            from tokenloom.formats.tiktoken import rank_files

            return rank_files.read(data, where, pattern=pattern, special_tokens={})
    spec = sentencepiece.read(data, where, first_pieces=first_pieces)
    if layout == "sentencepiece":
        return spec
    pieces = vocab_json() if layout == "sentencepiece and vocab.json" else counted_words("dict.txt")
    with located(where):
        return _with_ids_of(pieces, spec)


def _with_ids_of(pieces: Pieces, spec: Spec) -> Spec:
    """The SentencePiece model of `spec` only splits the text."""
    if not isinstance(spec.model, BPE | Unigram):
        raise UnsupportedError("a word model with the ids of another file is not supported")
    added = []
    for token in filter(lambda token: token.verbatim, spec.added_tokens):
        if (id := pieces.find(token.content)) is None:
            raise UnsupportedError(f"its user-defined piece {token.content!r} has no id")
        added.append(replace(token, id=id))
    model = WordLevel(pieces, segmenter=spec.model)
    return replace(spec, model=model, added_tokens=tuple(added), settings=Settings())
