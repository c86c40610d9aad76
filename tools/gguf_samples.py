"""Small GGUF vocabularies of every type, made so that a wrong step changes some ids."""

import ast
import random
import re
from functools import cache

from tests.support.data import CORPORA, data_path, sample
from tests.support.random_text import random_alphabet, random_text
from tokenloom.formats.gguf.families import FAMILIES
from tools.format_references import gguf_values

_BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
_FRAGMENTS = (
    *(" " * 5, " " * 19, "\n\n", "'s", "'LL", "'ſ", "1234567", "٣٤٥٦", "aB", "HTTPs", "e\u0301"),
    *("中文", "한글", "ㄅ", "かな", "ไทย", *"、。“\u3000\u200c[</~İ▁ \uee00\ufeff"),
    *("<sentinel:12>", "IMGIMGABZ", "<|plamo:x|>", "aaaaa", "\nzqzq\n"),
)


@cache
def texts():
    rng = random.Random(0)
    made = [random_text(rng, random_alphabet(rng), 40) for _ in range(150)]
    made += ["".join(rng.choices(_FRAGMENTS, k=8)) for _ in range(250)]
    made += [f"a{mark}b {mark}é 1{mark}.{mark}\n" for mark in map(chr, range(128))]
    made += [text for corpus in CORPORA for text in sample(corpus, 10, 300)]
    # llama.cpp compiles its patterns anew for each text, so there are few.
    return ["", " ", " " * 700 + "a", "\ufeffa", *("".join(made[at::12]) for at in range(12))]


@cache
def _learnt_bpe(byte_level):
    """Learnt from unsplit text, so that merges cross every boundary that a split should make."""
    import tokenizers

    learner = tokenizers.Tokenizer(tokenizers.models.BPE())
    options = {"special_tokens": _BYTES}
    if byte_level:
        stage = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
        learner.pre_tokenizer, options = stage, {"initial_alphabet": stage.alphabet()}
    # Special tokens are not learnt, and llama.cpp cannot hold a token with a NUL.
    lines = [re.sub(r"zqzq|</?s>|<unk>|<mask>|<tool>", "", text) for text in texts()]
    lines = [line[at : at + 60] for line in lines for at in range(0, len(line), 60)]
    lines = lines if byte_level else [line.replace(" ", "▁").replace("\0", "") for line in lines]
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=6000, show_progress=False, **options)
    learner.train_from_iterator(lines, trainer)
    values = gguf_values(learner.to_str())
    types = [6 if token in _BYTES else 1 for token in values["tokens"]]
    # No merge makes "zqzq", so it shows whether whole words are looked up first.
    more = {"zqzq": 1, "<s>": 3, "</s>": 3, "<mask>": 3, "<unk>": 2, "<tool>": 4}
    values |= {"tokens": [*values["tokens"], *more], "token_type": [*types, *more.values()]}
    ids = {"bos": "<s>", "eos": "</s>", "unknown": "<unk>"}
    return values | {f"{role}_token_id": values["tokens"].index(ids[role]) for role in ids}


def family_values(name):
    model = "whitespace" if name == "whitespace" else "gpt2"
    return _learnt_bpe(FAMILIES[name].alphabet == "bytes") | {"model": model, "pre": name}


def _t5():
    from sentencepiece import sentencepiece_model_pb2

    model = sentencepiece_model_pb2.ModelProto()
    model.ParseFromString(data_path("hub/t5/spiece.model").read_bytes())
    rows = [(piece.piece, piece.score, piece.type) for piece in model.pieces[:4000]]
    rows += [("<tool>", 0.0, 4), ("[PAD1]", -10000.0, 5)]
    tokens, scores, types = map(list, zip(*rows, strict=True))
    values = {"tokens": tokens, "scores": scores, "token_type": types}
    return values | {"precompiled_charsmap": model.normalizer_spec.precompiled_charsmap}


def _plamo():
    """Few scores, so that many splits tie."""
    values, rng = _learnt_bpe(False), random.Random(0)
    tokens = [token.replace("▁", " ") for token in values["tokens"] if token not in _BYTES]
    tokens = ["<|plamo:unk|>", "<|plamo:bos|>", "<|plamo:eos|>", *_BYTES, *tokens]
    # Some characters are left only as a part of longer tokens.
    tokens = [token for token in dict.fromkeys(tokens) if token not in ("e", "中")]
    types = [3] * 3 + [6] * 256 + [1] * (len(tokens) - 259)
    scores = [rng.choice([-1.0, -1.0, -2.0, -2.00004, -1500.0]) for _ in tokens]
    return {"tokens": tokens, "token_type": types, "scores": scores, "add_bos_token": True}


def _rwkv():
    lines = data_path("native/rwkv_vocab_v20230424.txt").read_bytes().decode().split("\n")[:-1]
    tokens = [ast.literal_eval(line[line.index(" ") + 1 : line.rindex(" ")]) for line in lines]
    escaped = [repr(one if isinstance(one, bytes) else one.encode())[2:-1] for one in tokens]
    return {"tokens": ["<s>", *escaped], "token_type": [3] + [1] * len(tokens), "eos_token_id": 0}


def _bert():
    words = data_path("hub/mbert/vocab.txt").read_bytes().decode().split("\n")[:20_000]
    special = [word.startswith("[") and word.endswith("]") for word in words]
    marked = [
        word if is_special else word[2:] if word.startswith("##") else f"▁{word}"
        for word, is_special in zip(words, special, strict=True)
    ]
    return {"tokens": marked, "token_type": [3 if one else 1 for one in special]}


def _llama():
    values = gguf_values((data_path("copies/mistral_v1") / "tokenizer.json").read_bytes())
    return values | {"scores": [-float(id) for id in range(len(values["tokens"]))]}


def type_values(name):
    """For a `tokenizer.ggml.model`."""
    makers = {"llama": _llama, "bert": _bert, "t5": _t5, "rwkv": _rwkv}
    makers |= {"plamo2": _plamo, "plamo3": _plamo}
    values = makers[name]() if name in makers else family_values(name.replace("gpt2", "gpt-2"))
    return values | {"model": name}


def texts_for(name):
    """With `bert`, llama.cpp takes a "▁" inside a word for the start of one, and we do not."""
    return [text.replace("▁", "_") for text in texts()] if name == "bert" else texts()
