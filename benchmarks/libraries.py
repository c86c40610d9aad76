"""Each library's fastest public call for each kind of work. None adds special tokens.

The calls that are timed return whatever the library returns; `count` makes a number of it later.
"""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from benchmarks.inputs import SEPARATOR, read_documents


class Library:
    module: ClassVar[str]
    requirement: ClassVar[str | None] = None
    """None for a library that the development environment has."""
    environment: ClassVar[dict[str, str]] = {}
    slow: ClassVar[bool] = False
    """A slow library gets a smaller share of the text."""
    has_offsets: ClassVar[bool] = False
    start: ClassVar[str]
    """A whole program, which imports the library, loads `path` and encodes `text` to a list."""
    compiled_name: ClassVar[str | None] = None
    """For a library with a file format that it loads faster: the file that `compile` writes."""

    def __init__(self, package: Any, path: Path, threads: int) -> None:
        """Loads the `tokenizer.json` at `path`, or the compiled file."""
        raise NotImplementedError

    @classmethod
    def compile(cls, package: Any, path: Path, target: Path) -> None:
        raise NotImplementedError

    def batch(self, texts: list[str]) -> Any:
        raise NotImplementedError

    def count(self, batch: Any) -> int:
        return sum(map(len, batch))

    def single(self, text: str) -> Any:
        """One long text by another call than `batch`, to something with a length."""
        raise NotImplementedError

    def line_calls(self) -> list[Callable[[str], list[int]]]:
        """The ways from a short text to a list, of which the fastest counts."""
        raise NotImplementedError

    def decode(self, ids: list[int]) -> str:
        raise NotImplementedError

    def offsets(self, texts: list[str]) -> Any:
        raise NotImplementedError

    def count_with_offsets(self, batch: Any) -> int:
        return self.count(batch)

    def file(self, path: Path) -> int:
        """Encodes the documents of a file, and returns the number of ids."""
        return self.count(self.batch(read_documents(path)))


class Tokenloom(Library):
    module = "tokenloom"
    start = "import tokenloom; tokenloom.load(path).encode(text)"
    has_offsets = True

    def __init__(self, package, path, threads):
        self.tok = package.load(path)
        self.batch = partial(self.tok.encode_batch, add_special=False, threads=threads)
        self.offsets = partial(self.batch, offsets=True)

    def count(self, batch):
        return len(batch.ids)

    def single(self, text):
        return self.batch([text]).ids

    def line_calls(self):
        encode = self.tok.encode
        if encode(""):
            return [lambda text: encode(text, add_special=False)]
        return [lambda text: encode(text)]

    def decode(self, ids):
        return self.tok.decode(ids)

    def file(self, path):
        return self.count(self.batch(path.read_bytes().split(SEPARATOR)))


class Gigatoken(Library):
    module = "gigatoken"
    requirement = "gigatoken==0.10.0"
    start = (
        "import gigatoken\n"
        "gigatoken.Tokenizer.from_json(open(path, 'rb').read()).backend.encode(text).tolist()"
    )

    def __init__(self, package, path, threads):
        self.package = package
        self.tok = package.Tokenizer.from_json(path.read_bytes()).backend
        self.parallel = threads > 1
        self.single = self.tok.encode

    def batch(self, texts):
        return self.tok.encode_batch(texts, parallel=self.parallel)

    def count(self, batch):
        return int(batch.layout.offsets[-1])

    def line_calls(self):
        encode = self.tok.encode
        return [lambda text: encode(text).tolist()]

    def decode(self, ids):
        return self.tok.decode(ids).decode(errors="replace")

    def file(self, path):
        source = self.package.TextFileSource([path], separator=SEPARATOR)
        return self.count(self.tok.encode_files(source, parallel=self.parallel))


class Fastokens(Library):
    module = "fastokens"
    requirement = "fastokens==0.3.5"
    start = "import fastokens; fastokens.Tokenizer.from_file(path).encode(text).ids"

    def __init__(self, package, path, threads):
        self.tok = package.Tokenizer.from_file(str(path))
        self.batch = self.tok.encode_batch_flat
        self.single = self.tok.encode

    def count(self, batch):
        return len(batch[0]) // 4

    def line_calls(self):
        encode = self.tok.encode
        return [lambda text: encode(text).ids]

    def decode(self, ids):
        return self.tok.decode(ids)


class Snaptokens(Fastokens):
    module = "snaptokens"
    requirement = "snaptokens==0.2.6"
    start = "import snaptokens; snaptokens.Tokenizer.from_file(path).encode(text).ids"
    compiled_name = "tokenizer.tkz"

    @classmethod
    def compile(cls, package, path, target):
        """It writes its file beside the JSON."""
        copy = shutil.copyfile(path, target.with_suffix(".json"))
        package.Tokenizer.from_file(str(copy), tkz_cache=True)


class Nanotoken(Library):
    module = "nanotoken"
    requirement = "nanotoken==0.1.0"
    start = (
        "import nanotoken\n"
        "nanotoken.WordPieceTokenizer.from_json(open(path, 'rb').read()).encode(text).tolist()"
    )

    def __init__(self, package, path, threads):
        self.package = package
        self.tok = package.WordPieceTokenizer.from_json(path.read_bytes())
        self.options = {"add_special_tokens": False, "parallel": threads > 1}
        self.batch = partial(self.tok.encode_batch, **self.options)
        self.single = partial(self.tok.encode, add_special_tokens=False)

    def count(self, batch):
        return len(batch[0])

    def line_calls(self):
        encode = self.tok.encode
        return [lambda text: encode(text, False).tolist()]

    def decode(self, ids):
        return self.tok.decode(ids)

    def file(self, path):
        source = self.package.TextFileSource([path], separator=SEPARATOR)
        return self.count(self.tok.encode_files(source, **self.options))


class Splintr(Library):
    """Its flat calls always add the template's ids, so those are taken off its counts."""

    module = "splintr"
    requirement = "splintr-rs==0.22.0"
    start = "import splintr; splintr.from_json(path).encode(text)"

    def __init__(self, package, path, threads):
        self.tok = package.from_json(str(path))
        self.added = len(self.tok.encode("a")) - len(self.tok.encode_raw("a"))

    def batch(self, texts):
        return self.tok.encode_batch_flat(texts)[0], len(texts)

    def count(self, batch):
        return len(batch[0]) // 4 - self.added * batch[1]

    def single(self, text):
        return range(len(self.tok.encode_rayon(text)) - self.added)

    def line_calls(self):
        encode = self.tok.encode_raw
        return [lambda text: encode(text)]

    def decode(self, ids):
        return self.tok.decode_with_special(ids)


class Tokenizers1(Library):
    module = "tokenizers"
    requirement = "tokenizers==1.0.1"
    start = "import tokenizers; tokenizers.Tokenizer.from_file(path).compile().encode(text).ids"

    def __init__(self, package, path, threads):
        package.set_max_threads(threads)
        editable = package.Tokenizer.from_file(path)
        editable.padding = editable.truncation = None
        self.tok = editable.compile()
        self.batch = partial(self.tok.encode_batch, add_special_tokens=False)
        self.single = partial(self.tok.encode, add_special_tokens=False)

    def line_calls(self):
        encode = self.tok.encode
        return [lambda text: encode(text, add_special_tokens=False).ids]

    def decode(self, ids):
        return self.tok.decode(ids, False)


class Tokie(Library):
    module = "tokie"
    requirement = "tokie==0.1.4"
    environment: ClassVar = {"TOKIE_NO_COMPILED_CACHE": "1"}
    has_offsets = True
    start = (
        "from tokie import Tokenizer\n"
        "load = Tokenizer.from_file if path.endswith('.tkz') else Tokenizer.from_json\n"
        "load(path).encode(text).ids"
    )
    compiled_name = "tokenizer.tkz"

    @classmethod
    def compile(cls, package, path, target):
        package.Tokenizer.from_json(str(path)).save(str(target))

    def __init__(self, package, path, threads):
        is_compiled = path.suffix == ".tkz"
        load = package.Tokenizer.from_file if is_compiled else package.Tokenizer.from_json
        self.tok = load(str(path))
        self.batch = partial(self.tok.encode_batch_flat, add_special_tokens=False)
        self.single = partial(self.tok.encode, add_special_tokens=False)

    def count(self, batch):
        return len(batch[0])

    def line_calls(self):
        encode, encode_bytes = self.tok.encode, self.tok.encode_bytes
        return [lambda text: encode(text, False).ids, lambda text: encode_bytes(text.encode())]

    def decode(self, ids):
        return self.tok.decode(ids) or ""

    def offsets(self, texts):
        return [self.tok.encode_with_offsets(text, False) for text in texts]

    def count_with_offsets(self, batch):
        return sum(map(len, batch))

    def file(self, path):
        return self.count(self.tok.encode_files([str(path)], SEPARATOR))


class Tiktoken(Library):
    """It reads no `tokenizer.json`, so it gets the rank file of the same vocabulary."""

    module = "tiktoken"
    environment: ClassVar = {"TIKTOKEN_CACHE_DIR": ""}
    slow = True
    RANKS: ClassVar = {"gpt2": "r50k_base", "gptoss": "o200k_base"}
    start = (
        "import tiktoken; from tiktoken_ext import openai_public as known\n"
        f"name = {RANKS}[path.split('/')[-2]]\n"
        "ranks = known.load_tiktoken_bpe(f'{path.rsplit(\"/\", 3)[0]}/native/{name}.tiktoken')\n"
        "known.load_tiktoken_bpe = lambda *_, **__: ranks\n"
        "tiktoken.Encoding(**getattr(known, name)()).encode_ordinary(text)"
    )

    def __init__(self, package, path, threads):
        from tiktoken_ext import openai_public

        if not (name := self.RANKS.get(path.parent.name)):
            raise ValueError("there is no rank file of this vocabulary")
        ranks = openai_public.load_tiktoken_bpe(str(path.parents[2] / f"native/{name}.tiktoken"))
        openai_public.load_tiktoken_bpe = lambda *_, **__: ranks
        self.tok = package.Encoding(**getattr(openai_public, name)())
        self.threads = threads
        self.single = partial(self.tok.encode_to_numpy, disallowed_special=())

    def batch(self, texts):
        if self.threads > 1:
            return self.tok.encode_ordinary_batch(texts, num_threads=self.threads)
        return list(map(self.single, texts))

    def line_calls(self):
        encode = self.tok.encode_ordinary
        return [lambda text: encode(text)]

    def decode(self, ids):
        return self.tok.decode(ids)


class Reference(Library):
    module = "tokenizers"
    environment: ClassVar = {"TOKENIZERS_PARALLELISM": "true"}
    slow = True
    has_offsets = True
    start = "import tokenizers; tokenizers.Tokenizer.from_file(path).encode(text).ids"

    def __init__(self, package, path, threads):
        if not package.__version__.startswith("0.23."):
            raise ValueError(f"the environment has tokenizers {package.__version__}, not 0.23")
        self.tok = package.Tokenizer.from_file(str(path))
        self.batch = partial(self.tok.encode_batch_fast, add_special_tokens=False)
        self.offsets = partial(self.tok.encode_batch, add_special_tokens=False)

    def single(self, text):
        return self.batch([text])[0]

    def line_calls(self):
        encode = self.tok.encode
        return [lambda text: encode(text, add_special_tokens=False).ids]

    def decode(self, ids):
        return self.tok.decode(ids, False)


OURS, REFERENCE = "tokenloom", "tokenizers-0.23"
LIBRARIES: dict[str, type[Library]] = {
    OURS: Tokenloom,
    "gigatoken": Gigatoken,
    "fastokens": Fastokens,
    "snaptokens": Snaptokens,
    "nanotoken": Nanotoken,
    "splintr": Splintr,
    "tokenizers-1.0": Tokenizers1,
    "tokie": Tokie,
    "tiktoken": Tiktoken,
    REFERENCE: Reference,
}
