"""The models and texts of the benchmark. A sample is a file of documents between separators."""

import base64
import json
from pathlib import Path
from random import Random

SEPARATOR = b"<|next document|>"
CORPORA = ("english", "code", "multilingual", "cjk")
FAMILIES = {
    "Byte-level BPE": ("gpt2", "gptoss", "qwen3", "deepseek_v3"),
    "SentencePiece BPE": ("mistral_v1", "gemma3"),
    "WordPiece": ("bert",),
    "Unigram": ("xlmr",),
}
MODELS = tuple(model for models in FAMILIES.values() for model in models)
UNBROKEN = {
    "one letter": "a",
    "DNA": "ACGT",
    "spaces": " ",
    "digits": "0123456789",
    "Han": "".join(map(chr, range(0x4E00, 0x5E00))),
    "base64": base64.b64encode(Random(0).randbytes(3000)).decode(),
    "combining marks": "".join(map(chr, range(0x300, 0x340))),
}


def read_documents(path: Path | str) -> list[str]:
    """New strings each time, so that none carries the UTF-8 that an earlier call made for it."""
    return _decoded(Path(path).read_bytes())


def _decoded(data: bytes) -> list[str]:
    # `split` would leave freed memory behind, and a library could grow into it unmeasured.
    documents = []
    start = 0
    while (end := data.find(SEPARATOR, start)) >= 0:
        documents.append(data[start:end].decode())
        start = end + len(SEPARATOR)
    return [*documents, data[start:].decode()]


def first_documents(documents: list[str], characters: int) -> list[str]:
    total = 0
    for count, document in enumerate(documents, 1):
        total += len(document)
        if total >= characters:
            return documents[:count]
    return documents


def size_of(texts: list[str]) -> int:
    return sum(len(text.encode()) for text in texts)


def data_file(name: str) -> Path:
    from tools import get_data

    for source in get_data.sources_of(name):
        get_data.fetch(source, get_data.default_root())
    return get_data.default_root() / name


def model_file(model: str) -> Path:
    from tools import get_data

    return data_file(f"{'hub' if model in get_data.HUB else 'copies'}/{model}") / "tokenizer.json"


def work_folder() -> Path:
    """Where samples and the reference's counts stay between runs."""
    from tools import get_data

    folder = get_data.default_root() / "benchmarks"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def sample_file(name: str, megabytes: float) -> Path:
    """About `megabytes` of a corpus, spread evenly over it, or of an unbroken text."""
    path = work_folder() / f"{name}-{megabytes:g}.txt"
    if not path.exists():
        size = int(megabytes * 1e6)
        documents = [_unbroken(name, size)] if name in UNBROKEN else _spread(name, size)
        unfinished = path.with_suffix(".part")
        unfinished.write_bytes(SEPARATOR.join(document.encode() for document in documents))
        unfinished.replace(path)
    return path


def _spread(corpus: str, size: int) -> list[str]:
    lines = data_file(f"text/{corpus}.jsonl").read_bytes().splitlines()
    share = min(size / sum(map(len, lines)), 1)
    count = max(round(len(lines) * share), 1)
    texts = (json.loads(lines[index * len(lines) // count])["text"] for index in range(count))
    return [text for text in texts if text]


def _unbroken(kind: str, size: int) -> str:
    alphabet = UNBROKEN[kind]
    return "".join(Random(0).choices(alphabet, k=max(size // len(alphabet[0].encode()), 1)))
