"""A pipeline that can be edited as transformers expects, over tokenizers that never change."""

import copy
from collections.abc import Iterable
from typing import Any, cast

import msgspec
import tokenizers
from msgspec.structs import replace

from tokenloom._kernel import Call
from tokenloom._util.lazy import cached_property
from tokenloom.compat.tokenizers._tokens import Tokens
from tokenloom.decoding import Detokenizer
from tokenloom.errors import FormatError, check_version
from tokenloom.formats.huggingface.dialect import translate
from tokenloom.formats.huggingface.stages import DECODERS, NORMALIZERS, PRE_TOKENIZERS, read_stages
from tokenloom.formats.huggingface.template import read_template
from tokenloom.formats.huggingface.writer import write_pipeline
from tokenloom.spec import AddedToken, Spec, serialization
from tokenloom.tokenizer import Tokenizer, core_of, detokenizer_of

STAGES = ("normalizer", "pre_tokenizer", "post_processor", "decoder")
SHELL_FIELDS = (*STAGES, "truncation", "padding")
_STATE_VERSION = 1
_UNREAD = object()
_MOST_TOKENIZERS = 4
"""Translation models switch between two templates, and Code Llama between two normalizers."""


class Pipeline:
    """`shell` is a `tokenizers.Tokenizer` with no vocabulary, which never encodes.

    It holds the objects that transformers reads and assigns: the stages, truncation and padding.
    A stage that has been handed out may be edited at any later time, so each use looks at it.
    """

    def __init__(self, spec: Spec, shell: Any, tokenizer: Tokenizer | None = None) -> None:
        self.shell = shell
        self.spec = spec
        """With the added tokens as they are now, but the stages as they were at first."""
        self.tokens = Tokens(spec)
        self._first = {name: _json_of(shell, name) for name in STAGES}
        self._edited: dict[str, bytes] = {}
        self._lent: dict[str, object] = {}
        """For each stage that was handed out, its `_editable_state` when it was last read."""
        self._current = tokenizer
        self._compiled = {_stages_of(spec): tokenizer} if tokenizer else {}

    @property
    def tokenizer(self) -> Tokenizer:
        if self._lent:
            self._notice_edits()
        return self._current or self.compile()

    @property
    def detokenizer(self) -> Detokenizer:
        """Servers decode for each token, so this looks at no other stage than the decoder."""
        if "decoder" in self._lent:
            self._notice_edit("decoder")
        return detokenizer_of(self._current or self.compile())

    @cached_property
    def real_decoder(self) -> Any:
        """It shares the shell's stages, so it follows edits within them."""
        return self.tokens.real_decoder(self.shell)

    def encode_without_added_tokens(self, text: str) -> list[int]:
        """What the stages and the model alone make of a text."""
        added = [token.id for token in self.spec.added_tokens if not token.special]
        engine = core_of(self.tokenizer).engine()
        return Call(engine, add_special=False, specials=[], markup=added).encode(text)

    def stage(self, name: str) -> Any:
        self._lent.setdefault(name, _UNREAD)
        return getattr(self.shell, name)

    def set_stage(self, name: str, stage: Any) -> None:
        setattr(self.shell, name, stage)
        self._lent[name] = _UNREAD
        if name in ("normalizer", "decoder"):
            self._current = None
            vars(self).pop("real_decoder", None)

    def set_added_tokens(self, tokens: tuple[AddedToken, ...]) -> None:
        self.spec = replace(self.spec, added_tokens=tokens)
        self.tokens = Tokens(self.spec)
        self._current, self._compiled = None, {}
        vars(self).pop("real_decoder", None)

    def edited_spec(self) -> Spec:
        """Stages that nobody changed stay as they were, since JSON cannot hold every dialect."""
        self._notice_edits()
        spec = self.spec
        for name, json in self._edited.items():
            spec = _with_stage(spec, name, msgspec.json.decode(json))
        return spec

    def _notice_edits(self) -> None:
        for name in tuple(self._lent):
            self._notice_edit(name)

    def _notice_edit(self, name: str) -> None:
        state = _editable_state(getattr(self.shell, name))
        if state == self._lent[name]:
            return
        json = _json_of(self.shell, name)
        if json != self._edited.get(name, self._first[name]):
            edited = self._edited | {name: json}
            self._edited = {key: new for key, new in edited.items() if new != self._first[key]}
            self._current = None
        self._lent[name] = state

    def compile(self) -> Tokenizer:
        spec = self.edited_spec()
        stages = _stages_of(spec)
        tokenizer = self._compiled.get(stages) or Tokenizer(spec)
        others = [item for item in self._compiled.items() if item[0] != stages]
        self._compiled = dict([*others, (stages, tokenizer)][-_MOST_TOKENIZERS:])
        self._current = tokenizer
        return tokenizer

    def __deepcopy__(self, memo: object) -> "Pipeline":
        tokenizer = self.tokenizer
        other = Pipeline(core_of(tokenizer).spec, copy.deepcopy(self.shell), tokenizer)
        other.tokens = self.tokens
        return other

    def __getstate__(self) -> tuple[int, bytes, str]:
        """Nothing in it depends on past calls, since `datasets` makes fingerprints of it."""
        return _STATE_VERSION, serialization.dumps(self.edited_spec()), self.shell.to_str()

    def __setstate__(self, state: tuple[int, bytes, str]) -> None:
        check_version(state, _STATE_VERSION, "a pickled tokenizer")
        match state:
            case (1, bytes(spec), str(shell)):
                Pipeline.__init__(self, serialization.loads(spec), _read_shell(shell))
            case _:
                raise FormatError("pickled tokenizer: it is damaged")


def _read_shell(json: str) -> Any:
    try:
        return tokenizers.Tokenizer.from_str(json)
    except Exception as error:  # tokenizers raises no narrower class.
        raise FormatError(f"pickled tokenizer: it is damaged: {error}") from None


def shell_for(spec: Spec) -> Any:
    """With the nearest stages that tokenizers has."""
    return shell_from_json(write_pipeline(translate(spec)[0]))


def shell_from_json(file: dict[str, Any]) -> Any:
    """With the stages and settings of a `tokenizer.json`."""
    kept = {name: file[name] for name in SHELL_FIELDS if name in file}
    model = {"type": "WordLevel", "vocab": {}, "unk_token": ""}
    try:
        return tokenizers.Tokenizer.from_buffer(msgspec.json.encode(kept | {"model": model}))
    except Exception as error:  # tokenizers raises no narrower class.
        raise FormatError(f"tokenizers cannot read these stages or settings: {error}") from None


def shell_like(original: Any) -> Any:
    """With the stages and settings of a `tokenizers.Tokenizer`."""
    shell = tokenizers.Tokenizer(tokenizers.models.WordLevel())
    for name in STAGES:
        setattr(shell, name, getattr(original, name))
    if original.truncation:
        shell.enable_truncation(**original.truncation)
    if original.padding:
        shell.enable_padding(**original.padding)
    return shell


def _json_of(shell: Any, name: str) -> bytes:
    stage = getattr(shell, name)
    return b"null" if stage is None else bytes(stage.__getstate__())


def _editable_state(stage: Any) -> object:
    """Changes with any edit. A character map cannot be edited, and takes long to write out."""
    if isinstance(stage, tokenizers.normalizers.Sequence):
        return [_editable_state(part) for part in cast(Iterable[Any], stage)]
    is_fixed = stage is None or isinstance(stage, tokenizers.normalizers.Precompiled)
    return None if is_fixed else stage.__getstate__()


def _stages_of(spec: Spec) -> tuple[object, ...]:
    return spec.normalizers, spec.pre_tokenizers, spec.template, spec.decoders


def _with_stage(spec: Spec, name: str, json: Any) -> Spec:
    match name:
        case "normalizer":
            return replace(spec, normalizers=read_stages(json, NORMALIZERS))
        case "pre_tokenizer":
            return replace(spec, pre_tokenizers=read_stages(json, PRE_TOKENIZERS))
        case "post_processor":
            return replace(spec, template=read_template(json))
    return replace(spec, decoders=json and read_stages(json, DECODERS))
