"""What is fuzzed. Whatever the input, each case must return or raise a `TokenloomError`."""

import json
import pickle
import struct
import zlib
from collections.abc import Callable, Iterable
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import NamedTuple
from unittest import mock

import tokenloom
from tests.support.samples import small_json, write_folder
from tokenloom import Tokenizer, TokenloomError
from tokenloom.corpus import id_lines, packed
from tokenloom.corpus.storage import storage_path
from tokenloom.documents import reader, streams
from tokenloom.documents.listing import list_inputs
from tokenloom.documents.rows import ReadOptions
from tokenloom.documents.selection import Selection
from tokenloom.spec import serialization
from tools.fuzz import compiled, kernel, samples
from tools.fuzz.samples import TEXT, scratch


class Case(NamedTuple):
    run: Callable[[bytes], object]
    seeds: Callable[[], Iterable[bytes]]


def _use(tokenizer):
    """A tokenizer that has loaded must work, or say why not."""
    ids = list(range(min(tokenizer.vocab_size, 30)))
    for call in (
        lambda: tokenizer.decode(tokenizer.encode(TEXT)),
        lambda: tokenizer.encode_batch(["ab", TEXT], offsets=True, parse_special=False),
        lambda: tokenizer.model_inputs(["a"], ["b"], max_length=8),
        lambda: tokenizer.decode(ids, skip_invalid=True),
        lambda: tokenizer.stream(skip_invalid=True).push(ids),
    ):
        with suppress(TokenloomError):
            call()
    if tokenizer.vocab_size < 10_000 and zlib.crc32(repr(tokenizer).encode()) % 4 == 0:
        pickle.loads(pickle.dumps(tokenizer))
        tokenizer.to_json()


def _file(data, name="file"):
    path = scratch() / name
    path.write_bytes(data)
    return path


@contextmanager
def _replaced(path, data):
    old = path.read_bytes()
    path.write_bytes(data)
    try:
        yield
    finally:
        path.write_bytes(old)


def _any_file(data):
    _use(tokenloom.load(_file(data)))


def _oniguruma_pattern(data):
    split = {"type": "Split", "pattern": {"Regex": data.decode(errors="ignore")}}
    file = small_json(pre_tokenizer=split | {"behavior": "Isolated", "invert": False})
    Tokenizer.from_json(json.dumps(file)).encode(TEXT)


def _rust_pattern(data):
    tokenizer = tokenloom.load(_file(b"YQ== 0\n"), pattern=data.decode(errors="ignore"))
    tokenizer.to_json()
    tokenizer.encode(TEXT)


@cache
def _folder(number):
    return write_folder(scratch() / f"folder-{number}", samples.FOLDERS[number])


def _in_folder(number, name, data):
    folder = _folder(number)
    options = {"pattern": r"\w+|."} if name.endswith(".tiktoken") else {}
    with _replaced(folder / name, data):
        with suppress(TokenloomError):
            _use(tokenloom.load(folder, **options))
        if name.startswith("vocab"):
            _use(tokenloom.load(folder / name))


def _pickle(body):
    """The checksum would refuse every change, so it is made to fit."""
    tokenizer = Tokenizer.__new__(Tokenizer)
    header = b"tokenloom" + struct.pack("<HI", serialization.VERSION, zlib.crc32(body))
    tokenizer.__setstate__(header + body)
    _use(tokenizer)


def _packed_file(format, pattern):
    return min(samples.packed_folder(format).glob(pattern))


def _packed(format, pattern, data):
    path = _packed_file(format, pattern)
    if path.suffix != ".json":  # Any other size would be refused unread.
        data = data.ljust(path.stat().st_size, b"\0")[: path.stat().st_size]
    with _replaced(path, data):
        folder = storage_path(path.parent)
        list(packed.find_faults(folder, packed.read_manifest(folder)))
        corpus = tokenloom.open_packed(path.parent)
        corpus[:9], corpus[-9:]


def _texts(path, options, block_bytes=1 << 20):
    with mock.patch.object(streams, "BLOCK_BYTES", block_bytes):
        sources = list_inputs(path, options, Selection()).sources
        return [document.text for document in reader.iter_documents(sources, options)]


def _documents(name, data):
    """Where blocks end must not matter."""
    path = _file(data, name)
    options = ReadOptions(on_error="skip", lines=len(data) % 2 == 0)
    assert _texts(path, options) == _texts(path, options, 13)
    list(reader.iter_texts(list_inputs(path, options, Selection()).sources, ReadOptions()))


def _id_lines(data):
    options = {"skip_special": False, "skip_invalid": True}
    for source in list_inputs(_file(data), ReadOptions(), Selection()).sources:
        with mock.patch.object(streams, "BLOCK_BYTES", 64):
            list(id_lines.decode_lines(_bytes(), source, None, **options))


@cache
def _bytes():
    return tokenloom.load("bytes")


def _packed_case(format, pattern):
    return Case(
        partial(_packed, format, pattern), lambda: [_packed_file(format, pattern).read_bytes()]
    )


TARGETS = {
    "kernel": [Case(kernel.run, kernel.seeds)],
    "json": [Case(_any_file, samples.tokenizer_files)],
    "patterns": [Case(run, samples.patterns) for run in (_oniguruma_pattern, _rust_pattern)],
    "binary": [Case(_any_file, samples.sentencepiece_models), Case(_any_file, samples.gguf_files)],
    "folders": [
        Case(partial(_in_folder, number, name), partial(list, [content]))
        for number, files in enumerate(samples.FOLDERS)
        for name, content in files.items()
    ],
    "stored": [
        Case(_pickle, samples.pickle_bodies),
        *(_packed_case("megatron", name) for name in ("*.json", "*.idx")),
        *(_packed_case("llmc", name) for name in ("*.json", "*.bin", "*.ends")),
        *(_packed_case("nanogpt", name) for name in ("*.json", "*.ends")),
    ],
    "compiled": [
        Case(compiled.run_on_entry, compiled.edits),
        Case(compiled.run_on_file, samples.tokenizer_files),
        Case(compiled.run_on_file, samples.sentencepiece_models),
        Case(compiled.run_on_file, samples.gguf_files),
    ],
    "corpus": [
        *(
            Case(partial(_documents, name), partial(list, files))
            for name, files in samples.CORPORA.items()
        ),
        Case(_id_lines, partial(list, samples.ID_LINES)),
    ],
}


def seeds_of(target):
    """An input's first byte chooses one of the target's cases."""
    for number, case in enumerate(TARGETS[target]):
        for seed in case.seeds():
            yield bytes([number]) + seed


def run(target, data):
    cases = TARGETS[target]
    if data:
        with suppress(TokenloomError):
            cases[data[0] % len(cases)].run(data[1:])
