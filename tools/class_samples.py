"""A small folder with no `tokenizer.json` for each class of transformers, and how ours compares."""

import io
import json
import random
from collections import Counter
from functools import cache
from pathlib import Path

import tokenloom
from tests.support.data import sample
from tests.support.random_text import nasty_texts
from tests.support.samples import write_folder
from tokenloom.loading.class_recipes import find_recipe
from tokenloom.loading.transformers_classes import class_named

_SENTENCES = (
    "The old Heron's nest, at 12:45 (or so), isn't there!",
    "``Café'' ÉCOLE naïve ΟΔΟΣ ﬁne ① 日本語 a-b_c",
    "a \U0001f9f6\U0001f9f6 b ж c k kk ak",
)
_LIKE_LLAMA = {
    "model_type": "bpe",
    "byte_fallback": True,
    "normalization_rule_name": "identity",
    "remove_extra_whitespaces": False,
}
_LIKE_ALBERT = {"pad_id": 0, "unk_id": 1, "bos_id": -1, "eos_id": -1}
_LIKE_ALBERT |= {"control_symbols": "[CLS],[SEP],[MASK]"}
_LIKE_T5 = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
_TRAINER_OPTIONS = {
    **dict.fromkeys(("Llama", "CodeLlama", "Tipsv2"), _LIKE_LLAMA),
    **dict.fromkeys(("Albert", "FNet", "DebertaV2"), _LIKE_ALBERT),
    **dict.fromkeys(("T5", "Udop", "VideoPrism", "Siglip", "Pegasus"), _LIKE_T5),
    **{name: {"model_type": "bpe"} for name in ("Nllb", "SeamlessM4T", "Reformer", "M2M100")},
    **{name: {"bos_id": 0, "pad_id": 1, "unk_id": 3} for name in ("Barthez", "Lasr")},
    "Gemma": _LIKE_LLAMA | {"add_dummy_prefix": False},
    "RemBert": {"pad_id": 0, "unk_id": 2, "eos_id": -1},
    "BigBird": {"normalization_rule_name": "identity"},
}
_CONFIGS = {
    "MarkupLM": {"tags_dict": {"a": 0}},
    "Vits": {"phonemize": False, "pad_token": "k"},
    "MBart": {"src_lang": "ro_RO"},
    "M2M100": {"src_lang": "fr"},
    "PLBart": {"src_lang": "java"},
    "SeamlessM4T": {"additional_special_tokens": ["__eng__", "__fra__"]},
    "Pegasus": {"mask_token": "<mask_1>", "mask_token_sent": "<mask_2>"},
    "Llama": {"add_bos_token": True},
    "Gemma": {"add_bos_token": True, "bos_token": "<s>", "eos_token": "</s>"},
    "FNet": {"do_lower_case": False, "keep_accents": True},
    "Nllb": {
        "extra_special_tokens": ["fra_Latn", "eng_Latn"],
        "added_tokens_decoder": {
            str(id): {"content": text, "special": True}
            for id, text in enumerate(["fra_Latn", "eng_Latn", "<mask>"], 601)
        },
    },
    "GPTSw3": {"eos_token": "</s>"},
}


@cache
def _lines():
    lines = (
        " ".join(line.split()) for text in sample("english", 8, 1500) for line in text.split("\n")
    )
    return [*filter(None, lines), *_SENTENCES[:2] * 3]


def texts(layout):
    """transformers splits the text of a `.model` a little otherwise at runs of spaces and ties."""
    plain = ["", *_SENTENCES, *(line for line in _lines() if line[0].isalpha())][:30]
    if "sentencepiece" in layout:
        return plain
    return [*plain, "it's\n a'\nb.\n\n(c) \x1c d\n", *nasty_texts(random.Random(0), 30)]


@cache
def _sentencepiece(**options):
    import sentencepiece

    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(_lines()),
        model_writer=model,
        vocab_size=600,
        hard_vocab_limit=False,
        character_coverage=1.0,
        minloglevel=2,
        num_threads=1,
        **options,
    )
    return model.getvalue()


@cache
def _bpe(kind):
    """Tokens and merges. `kind` is "bytes", "word ends" or "both"."""
    import tokenizers

    learner = tokenizers.Tokenizer(tokenizers.models.BPE())
    learner.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    options = {} if kind == "bytes" else {"end_of_word_suffix": "</w>"}
    if kind != "word ends":
        # Without the usual split, merges cross the places where a class should make one.
        stage = tokenizers.pre_tokenizers.ByteLevel(False, use_regex=kind == "both")
        learner.pre_tokenizer, options["initial_alphabet"] = stage, stage.alphabet()
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=900, show_progress=False, **options)
    learner.train_from_iterator([*_lines(), "a\n\nb 2024 2024"], trainer)
    model = json.loads(learner.to_str())["model"]
    return list(model["vocab"]), [" ".join(pair) for pair in model["merges"]]


def _numbered(tokens):
    return {token: id for id, token in enumerate(dict.fromkeys(tokens))}


def _text_file(lines):
    return "".join(f"{line}\n" for line in lines).encode()


def _word_pieces():
    letters = sorted(set("".join(_lines()).lower() + "".join(_lines())) - {" "})
    words = [word for word, _ in Counter(" ".join(_lines()).split()).most_common(200)]
    return [*letters, *(f"##{letter}" for letter in letters), *words, "οδος", "[QUESTION]"]


def _sentencepiece_files(recipe, named, class_):
    import sentencepiece

    model = _sentencepiece(**_TRAINER_OPTIONS.get(recipe.name, {}))
    names = [
        file for file in class_.vocab_files_names.values() if file.endswith((".model", ".spm"))
    ]
    files = dict.fromkeys(names or ["sentencepiece.bpe.model"], model)
    # Another order, with some of the pieces left out, and a character that the model lacks.
    processor = sentencepiece.SentencePieceProcessor(model_proto=model)
    pieces = [processor.id_to_piece(id) for id in range(len(processor) - 1, 2, -1) if id % 9]
    if recipe.layout == "sentencepiece and vocab.json":
        files["vocab.json"] = _numbered([*named, *pieces, "ж", ">>fra<<"])
    elif recipe.layout == "sentencepiece and dict.txt":
        files["dict.txt"] = _text_file(f"{piece} 1" for piece in [*pieces, "ж"])
    return files


def _files(recipe, class_):
    named = list(class_named(recipe.name).named_tokens.values())
    match recipe.layout:
        case "merges":
            kinds = {"CLIP": "both", "OpenAIGPT": "word ends", "Herbert": "word ends"}
            tokens, merges = _bpe(kinds.get(recipe.name, "bytes"))
            first = ["<s>", "<pad>", "</s>", *named, "<|startoftranscript|>", "<|notimestamps|>"]
            merges = _text_file(["#version: 0.2", *merges])
            return {"vocab.json": _numbered([*first, *tokens]), "merges.txt": merges}
        case "subword-nmt" | "fastBPE":
            tokens, merges = _bpe("word ends")
            tokens = [t[:-4] if t.endswith("</w>") else f"{t}@@" for t in tokens]
            del tokens[::7]
            if recipe.layout == "fastBPE":
                counted = (_text_file(f"{row} 1" for row in rows) for rows in (tokens, merges))
                return dict(zip(("vocab.txt", "bpe.codes"), counted, strict=True))
            merges = _text_file(["#version: 0.2", *merges])
            return {"vocab.json": _numbered([*named, *tokens]), "merges.txt": merges}
        case "wordpiece":
            vocabulary = _text_file(_numbered([*named, *_word_pieces()]))
            others = {f"word_{kind}.json": {"[UNK]": 0} for kind in ("shape", "pronunciation")}
            return {recipe.file or "vocab.txt": vocabulary} | others
        case "words":
            return {"vocab.txt": _text_file([*named, *"LAGTe.-", "<null_1>"])}
        case "characters":
            special = [] if recipe.name == "Vits" else named
            space = " " if recipe.name == "Vits" else "|"
            return {"vocab.json": _numbered(["k", *special, *"abcdefghinost'é", space])}
    return _sentencepiece_files(recipe, named, class_) if "sentencepiece" in recipe.layout else {}


def _reference(class_, folder):
    """Some classes no longer read their old files as their models need, and get help."""
    import transformers
    from transformers.convert_slow_tokenizer import SLOW_TO_FAST_CONVERTERS

    def model_of(other):
        backend = other.from_pretrained(folder).backend_tokenizer
        return json.loads(backend.to_str())["model"], backend.normalizer

    match class_.__name__.removesuffix("Tokenizer"):
        case "XGLM" | "LayoutXLM" as name:
            model, normalizer = model_of(transformers.XLMRobertaTokenizer)
            vocab = list(map(tuple, model["vocab"]))
            reference = class_(vocab=vocab[:-1] if name == "XGLM" else vocab)
            reference.backend_tokenizer.normalizer = normalizer
        case "Gemma":
            (folder / "sentencepiece.bpe.model").rename(folder / "tokenizer.model")
            model, _ = model_of(transformers.LlamaTokenizer)
            reference = class_(
                model["vocab"], list(map(tuple, model["merges"])), **_CONFIGS["Gemma"]
            )
        case "Qwen3_5":
            reference = class_(str(folder / "vocab.json"), str(folder / "merges.txt"))
        case "FNet":
            reference = transformers.AlbertTokenizer.from_pretrained(folder)
        case "Barthez" | "RemBert":
            reference = class_.from_pretrained(folder)
            converter = object.__new__(SLOW_TO_FAST_CONVERTERS[class_.__name__])
            converter.original_tokenizer = reference
            reference.backend_tokenizer.post_processor = converter.post_processor()
        case _:
            reference = class_.from_pretrained(folder)
    return reference


def _their_ids(reference, *texts):
    if backend := getattr(reference, "backend_tokenizer", None):
        backend.no_padding()
        if hasattr(reference, "_switch_to_input_mode"):
            reference._switch_to_input_mode()
        return backend.encode(*texts).ids
    rows = [reference.convert_tokens_to_ids(reference.tokenize(text)) for text in texts]
    return reference.build_inputs_with_special_tokens(*rows)


def write_sample(class_, folder: Path):
    config = _CONFIGS.get(class_.__name__.removesuffix("Tokenizer"), {})
    files = _files(find_recipe(class_.__name__), class_)
    config = config | {"tokenizer_class": class_.__name__}
    return write_folder(folder, files | {"tokenizer_config.json": config})


def differences(class_, folder: Path):
    """The texts and pairs for which we give other ids than the class does, with both."""
    recipe = find_recipe(class_.__name__)
    write_sample(class_, folder)
    ours, theirs = tokenloom.load(folder), _reference(class_, folder)
    space = "" if "sentencepiece" in recipe.layout else " "
    named = filter(None, map(ours.named_tokens.get, ("mask_token", "sep_token")))
    special = "the" + "".join(space + token for token in named) + " old"
    rows = [(text, ours.encode(text)) for text in (*texts(recipe.layout), special)]
    found = [(text, ids, _their_ids(theirs, text)) for text, ids in rows]
    pair = ours.model_inputs(["the old"], ["nest"])["input_ids"][0]
    found.append(("a pair", list(map(int, pair)), _their_ids(theirs, "the old", "nest")))
    return [row for row in found if row[1] != row[2]]
