"""How the CPU time of a load grows with the file. Ten times the tokens should take ten times it.

python -m tools.measure_loading
"""

import base64
import json
import tempfile
import time
from pathlib import Path

from sentencepiece import sentencepiece_model_pb2

import tokenloom
from tests.support.samples import small_json
from tools.format_references import write_gguf

SIZES = (30_000, 300_000)


def numbers(count):
    """Each is made by one merge: of its leading digits and its last."""
    return [str(number) for number in range(count)]


def merges(tokens):
    return [f"{token[:-1]} {token[-1]}" for token in tokens[10:]]


def bpe_json(path, tokens):
    vocab = {token: id for id, token in enumerate(tokens)}
    path.write_text(json.dumps({"model": {"vocab": vocab, "merges": merges(tokens)}}))


def unigram_json(path, tokens):
    vocab = [[token, -len(token) / 3] for token in tokens]
    path.write_text(json.dumps({"model": {"vocab": vocab, "unk_id": 0}}))


def added_tokens(path, tokens):
    added = [{"id": 0, "content": f"<{token}>", "special": True} for token in tokens]
    path.write_text(json.dumps(small_json(added_tokens=added)))


def vocab_txt(path, tokens):
    path.write_text("\n".join(["[UNK]", *tokens]))


def ranks(path, tokens):
    encoded = (base64.b64encode(token.encode()).decode() for token in tokens)
    path.write_text("".join(f"{token} {rank}\n" for rank, token in enumerate(encoded)))


def sentencepiece_bpe(path, tokens):
    model = sentencepiece_model_pb2.ModelProto()
    model.trainer_spec.model_type = model.trainer_spec.BPE
    model.normalizer_spec.name = "identity"
    model.pieces.add(piece="<unk>", type="UNKNOWN")
    for rank, token in enumerate(tokens):
        model.pieces.add(piece=token, score=-rank)
    path.write_bytes(model.SerializeToString())


def gguf(path, tokens):
    write_gguf(path, {"model": "gpt2", "tokens": tokens, "merges": merges(tokens)})


def seconds(write, path, count):
    write(path, numbers(count))
    times = []
    for _ in range(3):
        start = time.process_time()
        tokenloom.load(path, pattern="." if write is ranks else None)
        times.append(time.process_time() - start)
    return min(times)


def main():
    with tempfile.TemporaryDirectory() as folder:
        for write in (
            bpe_json,
            unigram_json,
            added_tokens,
            vocab_txt,
            ranks,
            sentencepiece_bpe,
            gguf,
        ):
            small, large = (seconds(write, Path(folder, "file"), count) for count in SIZES)
            print(f"{write.__name__:18} {small:6.3f} s {large:6.3f} s {large / small:5.1f} times")


if __name__ == "__main__":
    main()
