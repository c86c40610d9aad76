"""Measures tok.chat beside transformers' apply_chat_template, on unmodified templates.

    python -m benchmarks.chat
    python -m benchmarks.chat --models qwen3 --turns 2 --characters 100

Use a quiet machine. Each run is a first pass on one core, with one call for each conversation.
The templates come from trl. transformers is timed without a mask, as it finds none in these.
"""

import argparse
import itertools
import sys
import zlib
from array import array

from benchmarks.harness import Job, best_of, markdown_table, timed
from benchmarks.inputs import data_file, model_file, read_documents, sample_file
from benchmarks.jobs import make_parser, values_of

MODELS = ("qwen3", "llama3_1", "gemma3", "gptoss", "deepseek_v3")
HEADER = ["Model", "Corpus", "Turns", "transformers, µs", "Ids, µs", "Times"]
HEADER += ["Ids and mask, µs", "Times"]


def conversations(sample, turns, characters):
    text = "\n\n".join(read_documents(sample))
    starts = range(0, len(text), characters)
    messages = [
        {"role": role, "content": text[start : start + characters]}
        for start, role in zip(starts, itertools.cycle(["user", "assistant"]))
    ]
    return [messages[at : at + turns] for at in range(0, len(messages) - turns + 1, turns)]


def encoder(library, model):
    name = model.replace("_v3", "v3")
    template = (data_file("templates") / f"{name}.jinja").read_text("utf-8")
    folder = model_file(model).parent
    if library == "transformers":
        from transformers import AutoTokenizer

        apply = AutoTokenizer.from_pretrained(folder).apply_chat_template
        return lambda messages: apply(messages, chat_template=template, return_dict=False)

    import tokenloom

    tok = tokenloom.load(folder)

    def encode(messages):
        chat = tok.chat(messages, template=template)
        if library == "mask":
            assert len(chat.assistant_mask) == len(chat.ids)
        return chat.ids

    return encode


def measure(library, model, **shape):
    encode = encoder(library, model)
    first, *others = conversations(**shape)
    encode(first)
    seconds, rows = timed(lambda: list(map(encode, others)))
    checksum = zlib.crc32(array("I", itertools.chain.from_iterable(rows)))
    return {"microseconds": 1e6 * seconds / len(rows), "checksum": checksum}


def compare(model: str, corpus: str, turns: int, given: argparse.Namespace) -> list[object]:
    sample = str(sample_file(corpus, given.megabytes))
    shared = {"model": model, "sample": sample, "turns": turns, "characters": given.characters}
    libraries = ("transformers", "ids", "mask")
    jobs = {library: Job(measure, {"library": library, **shared}) for library in libraries}
    values = values_of(best_of(jobs, given.repeats), f"{model}, {corpus}").values()
    if len({value["checksum"] for value in values}) > 1:
        sys.exit(f"{model}, {corpus}: the ids differ")
    peer, ids, mask = (value["microseconds"] for value in values)
    return [model, corpus, turns, peer, ids, peer / ids, mask, peer / mask]


def main() -> None:
    parser = make_parser("chat", __doc__, MODELS, MODELS, megabytes=2)
    parser.add_argument("--turns", nargs="+", type=int, default=[2, 10], help="even numbers")
    parser.add_argument("--characters", type=int, default=500, help="in each message (500)")
    given = parser.parse_args()
    cases = itertools.product(given.models, given.corpora, given.turns)
    print(markdown_table(HEADER, [compare(*case, given) for case in cases]))


if __name__ == "__main__":
    main()
