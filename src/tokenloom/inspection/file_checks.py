"""Whether the files of one folder agree. Other programs may read any of them."""

from collections.abc import Iterator, Mapping

from tokenloom.errors import FormatError, UnsupportedError
from tokenloom.formats import huggingface, sentencepiece, vocab_files
from tokenloom.inspection.findings import Finding, Level, some_of
from tokenloom.inspection.token_checks import ordinary
from tokenloom.loading import tokenizer_config
from tokenloom.loading.detection import RankOptions, looks_like_sentencepiece, read_any
from tokenloom.loading.model_config import ModelConfig
from tokenloom.loading.model_folder import ModelFolder
from tokenloom.loading.tokenizer_config import CONFIG, TEMPLATE, TOKEN_MAP, TokenizerConfig
from tokenloom.loading.vocabulary_layouts import MODEL_FILES
from tokenloom.spec import BPE, Spec
from tokenloom.spec.vocabulary import Vocabulary
from tokenloom.tokenizer import Tokenizer, core_of
from tokenloom.training.reachability import reachable

_MAIN = "tokenizer.json"


def check(tok: Tokenizer, folder: ModelFolder) -> Iterator[Finding]:
    config = TokenizerConfig(folder)
    if _MAIN in folder.names:
        alone = huggingface.read(folder.read(_MAIN), _MAIN)
        yield from _named_tokens(alone, config)
        yield from _listed_tokens(alone, config)
        yield from _settings(core_of(tok).spec, alone)
        for name in ("vocab.json", "vocab.txt", "tekken.json", *MODEL_FILES):
            if name in folder.names:
                yield from _other_vocabulary(alone, folder, name)
    yield from _token_map(folder)
    yield from _templates(tok, config)
    yield from _model_ids(tok, ModelConfig(folder))


def _disagree(level: Level, message: str, fix: str) -> Finding:
    return Finding(level, "files", message, fix)


def _named_tokens(alone: Spec, config: TokenizerConfig) -> Iterator[Finding]:
    """Loading makes each named token special, and adds one that is missing, without a word."""
    vocabulary = Vocabulary(alone)
    added = {token.content: token for token in (*config.listed_tokens(), *alone.added_tokens)}
    for role, token in config.named_tokens().items():
        if token is None:
            continue
        text = token.content
        if text in added:
            if not added[text].special and role in tokenizer_config.STANDARD_ROLES:
                yield Finding(
                    "note",
                    "named-token",
                    f"{role} is {text!r}, which {_MAIN} does not mark as special.",
                    f'Set "special": true for it in {_MAIN}, for programs that read only that.',
                )
        elif text in vocabulary:
            in_text = bool(reachable(alone)[vocabulary[text]])
            yield ordinary(role, text, in_text=in_text and role != "unk_token")
        else:
            yield Finding(
                "error",
                "named-token",
                f"{role} is {text!r}, which is missing from {_MAIN}. Loading gives it a new id, "
                "which the model has not learned.",
                f"Set {role} in {CONFIG} to a token that the vocabulary has.",
            )


def _listed_tokens(alone: Spec, config: TokenizerConfig) -> Iterator[Finding]:
    vocabulary = Vocabulary(alone)
    name = CONFIG if config.options.added_tokens_decoder is not None else "added_tokens.json"
    listed = {token.content: token.id for token in config.listed_tokens()}
    absent = {t: id for t, id in listed.items() if t not in vocabulary and id >= vocabulary.size}
    if absent:
        yield _disagree(
            "note",
            f"{name} lists {some_of(absent)}, which {_MAIN} lacks.",
            "Save the tokenizer again, for programs that read only that file.",
        )
    yield from _other_ids(vocabulary, {t: id for t, id in listed.items() if t not in absent}, name)


def _other_ids(vocabulary: Vocabulary, stated: Mapping[str, int], name: str) -> Iterator[Finding]:
    differing = [text for text, id in stated.items() if vocabulary.text_of(id) != text]
    if differing:
        id = stated[differing[0]]
        yield _disagree(
            "error",
            f"{name} and {_MAIN} disagree on {len(differing):,} of the ids. Id {id} is "
            f"{differing[0]!r} in the first and {vocabulary.text_of(id)!r} in the second.",
            "Keep the file that the model was trained with, and remove or rewrite the other.",
        )


def _settings(loaded: Spec, alone: Spec) -> Iterator[Finding]:
    parts = {
        "normalizer": loaded.normalizers != alone.normalizers,
        "pre_tokenizer": loaded.pre_tokenizers != alone.pre_tokenizers,
        "post_processor": loaded.template.single != alone.template.single,
    }
    if changed := [part for part, differs in parts.items() if differs]:
        yield _disagree(
            "note",
            f"The other files overrule the {' and '.join(changed)} of {_MAIN}, so a program that "
            "reads only that file can give other ids.",
            "Make them agree: tokenloom convert writes the folder as it is loaded.",
        )


def _other_vocabulary(alone: Spec, folder: ModelFolder, name: str) -> Iterator[Finding]:
    try:
        other = _read_vocabulary(folder, name)
    except UnsupportedError:
        return
    except FormatError as error:
        yield _disagree("error", str(error), f"Replace {name}, or remove it.")
        return
    vocabulary, own = Vocabulary(alone), {token.id for token in alone.added_tokens}
    # Added tokens often take the places of reserved ones, under other names.
    stated = {text: id for text, id in Vocabulary(other).items() if id not in own}
    for token in other.added_tokens:
        stated.pop(token.content, None)
    if name.endswith(".model"):
        # Models from fairseq and others move all of SentencePiece's ids by a few places.
        text, id = [*stated.items(), ("", 0)][len(stated) // 2]
        shift = vocabulary.get(text, id) - id
        stated = {text: id + shift for text, id in stated.items() if text != "<unk>"}
    if found := list(_other_ids(vocabulary, stated, name)):
        yield from found
        return
    lacking = [t for id, t in enumerate(alone.model.pieces.texts()) if t and id not in own]
    theirs = Vocabulary(other)
    if lacking := [text for text in lacking if text not in theirs]:
        yield _disagree(
            "error" if reachable(alone)[[vocabulary[t] for t in lacking]].any() else "note",
            f"{name} lacks {some_of(lacking)}, which {_MAIN} has.",
            f"Remove {name}, or write it anew with tokenloom convert.",
        )
    elif name == "vocab.json" and "merges.txt" in folder.names and _merges(alone) != _merges(other):
        yield _disagree(
            "error",
            f"merges.txt and {_MAIN} have different merges.",
            "Keep the file that the model was trained with, and remove or rewrite the other.",
        )


def _read_vocabulary(folder: ModelFolder, name: str) -> Spec:
    data = folder.read(name)
    if name == "vocab.txt":
        return vocab_files.read_vocab_txt(data, name)
    if name == "vocab.json":
        pieces = vocab_files.read_vocab_json(data, name)
        if "merges.txt" in folder.names:
            return vocab_files.read_byte_bpe(pieces, folder.read("merges.txt"), "merges.txt")
        return vocab_files.read_characters(pieces, name)
    if looks_like_sentencepiece(data):
        return sentencepiece.read(data, name)
    # A rank file's ids are the same whatever the pattern.
    options = RankOptions() if name == "tekken.json" else RankOptions(r"\s+|\S+")
    return read_any(folder.file(name) or folder.path / name, options)


def _merges(spec: Spec) -> bytes:
    return spec.model.merges.tobytes() if isinstance(spec.model, BPE) else b""


def _token_map(folder: ModelFolder) -> Iterator[Finding]:
    in_config, in_map = (
        tokenizer_config.named_in(folder.read_json(name, optional=True))
        for name in (CONFIG, TOKEN_MAP)
    )
    for role, token in in_config.items():
        if token and (other := in_map.get(role)) and token.content != other.content:
            yield _disagree(
                "note" if role == "pad_token" else "error",
                f"{role} is {token.content!r} in {CONFIG}, but {other.content!r} in {TOKEN_MAP}.",
                "Give both the token that the model was trained with.",
            )


def _templates(tok: Tokenizer, config: TokenizerConfig) -> Iterator[Finding]:
    stated, used = config.options.chat_template, tok.chat_template
    if isinstance(stated, str) and used and stated.split() != used.split():
        yield _disagree(
            "note",
            f"{TEMPLATE} and {CONFIG} have different chat templates. The first is used, but older "
            "programs read the second.",
            f"Remove chat_template from {CONFIG}.",
        )


def _model_ids(tok: Tokenizer, model: ModelConfig) -> Iterator[Finding]:
    """Configs often keep a default such as `eos_token_id: 2`, which an encoder never uses."""
    for role, id in (("bos", tok.bos_id), ("eos", tok.eos_id), ("pad", tok.pad_id)):
        stated = model.stop_ids if role == "eos" else model.ids(f"{role}_token")[:1]
        if id is None or not stated or id in stated or stated[0] < 0:
            continue
        token = tok.id_to_token(stated[0])
        never_stops = role == "eos" and model.generation and not any(map(tok.is_eos, stated))
        yield _disagree(
            "error" if never_stops else "note",
            f"The model's config has {role}_token_id {stated[0]}, which is "
            f"{'no token' if token is None else repr(token)}, but {role}_token is "
            f"{tok.id_to_token(id)!r} ({id}).",
            f"Set {role}_token_id to {id} in config.json and generation_config.json.",
        )
