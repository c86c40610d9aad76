"""The files beside a vocabulary that say how to use it: `tokenizer_config.json` and its kin."""

from typing import Literal, TypeVar

import msgspec
from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from tokenloom._util.file_checks import decode_text, located
from tokenloom.errors import FormatError
from tokenloom.loading.model_folder import TEMPLATE_FOLDER, Json, ModelFolder
from tokenloom.spec import AddedToken, Unsigned
from tokenloom.spec.vocabulary import checked_id

T = TypeVar("T")

CONFIG = "tokenizer_config.json"
TOKEN_MAP = "special_tokens_map.json"
ADDED_TOKENS = "added_tokens.json"
TEMPLATE = "chat_template.jinja"
PROCESSOR_TEMPLATE = "chat_template.json"
STANDARD_ROLES = tuple(
    f"{role}_token" for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask")
)
TOKEN_LISTS = ("additional_special_tokens", "extra_special_tokens")
SAVED_VERSION = 2

_NO_ROLES = ("use_auth_token", "word_delimiter_token", "phone_delimiter_token")
_UNLIMITED = 10**18  # transformers writes a still larger number for "no limit".


class Token(Struct):
    """A token with its flags, as transformers stores one."""

    content: str
    special: bool = False
    normalized: bool | None = None
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False

    def with_id(self, id: int) -> AddedToken:
        normalized = not self.special if self.normalized is None else self.normalized
        return AddedToken(
            id, self.content, self.special, normalized, self.single_word, self.lstrip, self.rstrip
        )


class SavedByUs(Struct, omit_defaults=True):
    """What `save` keeps under the key "tokenloom", since transformers has no place for it."""

    version: int
    ordinary_named_tokens: dict[str, str] = {}
    """Named tokens that are not added tokens. Named outright, transformers would add them."""
    unnamed_ids: dict[str, list[Unsigned]] = {}
    """By role, the ids that no named token gives, such as further EOS ids."""
    stale_ids: dict[str, list[int]] = {}
    """By role, the ids in the model's config.json that were meant for an earlier tokenizer."""


class _NamedTemplate(Struct):
    name: str
    template: str


class Options(Struct):
    """The keys of `tokenizer_config.json` that tokenloom reads, but for the named tokens."""

    tokenizer_class: str | None = None
    tokenloom: SavedByUs | None = None
    added_tokens_decoder: dict[str, Token] | None = None
    chat_template: str | list[_NamedTemplate] | None = None
    padding_side: Literal["left", "right"] | None = None
    truncation_side: Literal["left", "right"] | None = None
    model_max_length: int | float | None = None
    model_input_names: tuple[str, ...] | None = None
    add_bos_token: bool | None = None
    add_eos_token: bool | None = None
    add_prefix_space: bool | None = None
    legacy: bool | None = None
    do_lower_case: bool | None = None
    keep_accents: bool | None = None
    strip_accents: bool | UnsetType | None = UNSET
    tokenize_chinese_chars: bool | None = None
    fix_mistral_regex: bool | None = None
    word_delimiter_token: str | Token | None = "|"
    extra_ids: int = 100


# `save` writes these anew, or they point at files and code that a saved folder does not have.
_NOT_CARRIED = {
    *("tokenizer_class", "tokenloom", "added_tokens_decoder", "chat_template", "padding_side"),
    *("truncation_side", "model_max_length", "model_input_names", "model_specific_special_tokens"),
    *("auto_map", "name_or_path", "is_local", "local_files_only", "backend", "fix_mistral_regex"),
    *("fast_tokenizer_files", "init_inputs", "token", "use_auth_token"),
}
# Version 1 of a saved folder has no mark. It is known by having these keys, and few others.
_ALWAYS_IN_VERSION_1 = {
    *("tokenizer_class", "clean_up_tokenization_spaces", "padding_side", "truncation_side"),
}
_ALSO_IN_VERSION_1 = {
    *("bos_token", "eos_token", "pad_token", "unk_token"),
    *("model_max_length", "model_input_names", "chat_template"),
}


class TokenizerConfig:
    def __init__(self, folder: ModelFolder) -> None:
        self._folder = folder
        self._json = folder.read_json(CONFIG)
        with located(folder.path / CONFIG):
            self.options = msgspec.convert(self._json, Options)
            self.saved = self.options.tokenloom or self._saved_as_version_1()
            if self.saved and self.saved.version > SAVED_VERSION:
                raise FormatError(f"version {self.saved.version} needs a newer tokenloom")
        # A config that lists its added tokens is complete, and transformers reads no older file.
        self._is_complete = self.options.added_tokens_decoder is not None or bool(self.saved)
        self._map = {} if self.saved else folder.read_json(TOKEN_MAP, optional=self._is_complete)

    def _saved_as_version_1(self) -> SavedByUs | None:
        if self._json.keys() - _ALSO_IN_VERSION_1 != _ALWAYS_IN_VERSION_1:
            return None
        if self.options.tokenizer_class != "PreTrainedTokenizerFast":
            return None
        named = {role: self._json[role] for role in STANDARD_ROLES if role in self._json}
        saved = msgspec.convert({"version": 1, "ordinary_named_tokens": named}, SavedByUs)
        self._json = {key: value for key, value in self._json.items() if key not in named}
        return saved

    @property
    def exists(self) -> bool:
        return bool(self._json or self._map)

    @property
    def model_max_length(self) -> int | None:
        limit = self.options.model_max_length
        return int(limit) if limit and 0 < limit < _UNLIMITED else None

    def stated(self, key: str, type_: type[T]) -> T | None:
        """A setting that only some classes have."""
        value = self._json.get(key)
        with located(f"{CONFIG}: {key}"):
            return None if value is None else msgspec.convert(value, type_)

    def named_tokens(self) -> dict[str, Token | None]:
        """By role. `None` says outright that the role has no token."""
        with located(self._folder.path / CONFIG):
            in_config = named_in(self._json)
        with located(self._folder.path / TOKEN_MAP):
            in_map = named_in(self._map)
        return in_map | in_config if self._is_complete else in_config | in_map

    def unnamed_special_tokens(self) -> list[Token]:
        files = {CONFIG: self._json} | ({} if self._is_complete else {TOKEN_MAP: self._map})
        tokens: list[Token | None] = []
        for name, file in files.items():
            for key in TOKEN_LISTS:
                with located(f"{self._folder.path / name}: {key}"):
                    if isinstance(values := file.get(key), list):
                        tokens += map(_special_token, values)
        return [token for token in tokens if token]

    def listed_tokens(self) -> list[AddedToken]:
        """The added tokens that the files list, in the order of the ids that they state."""
        tokens = []
        if self._is_complete:
            with located(self._folder.path / CONFIG):
                for key, token in (self.options.added_tokens_decoder or {}).items():
                    if not (key.isdecimal() and len(key) < 19):
                        raise FormatError(f"added_tokens_decoder has {key!r} in place of an id")
                    tokens.append(token.with_id(checked_id(int(key), repr(token.content))))
        elif listed := self._folder.read_json(ADDED_TOKENS):
            named = (*self.named_tokens().values(), *self.unnamed_special_tokens())
            special = {token.content for token in named if token}
            with located(self._folder.path / ADDED_TOKENS):
                for text, id in msgspec.convert(listed, dict[str, int]).items():
                    tokens.append(Token(text, text in special).with_id(checked_id(id, repr(text))))
        return sorted((token for token in tokens if token.content), key=lambda token: token.id)

    def chat_templates(self) -> dict[str, str]:
        """By name. If any template has a file of its own, those in the config do not count."""
        folder, stated = self._folder, self.options.chat_template
        templates = {}
        for name, file in template_files(folder).items():
            # With no template to fall back on, a missing file can give no wrong result.
            if path := folder.file(file, optional=stated is None and name == "default"):
                with located(path):
                    templates[name] = decode_text(folder.read(file)).replace("\r\n", "\n")
        if templates:
            return templates
        if stated is None and TEMPLATE not in folder.names:
            processor = folder.read_json(PROCESSOR_TEMPLATE, optional=True)
            with located(folder.path / PROCESSOR_TEMPLATE):
                stated = msgspec.convert(processor, Options).chat_template
        if isinstance(stated, str):
            return {"default": stated}
        return {named.name: named.template for named in stated or ()}

    def carried_keys(self) -> Json:
        """What `save` writes back as it is, since other programs may need it."""
        carried = {
            key: value
            for key, value in self._json.items()
            if key not in _NOT_CARRIED and not key.endswith("_file") and key not in TOKEN_LISTS
            if not _is_role(key, value)
        }
        if unnamed := [token.content for token in self.unnamed_special_tokens()]:
            carried["additional_special_tokens"] = list(dict.fromkeys(unnamed))
        return carried


def template_files(folder: ModelFolder) -> dict[str, str]:
    """From the name of each chat template that has a file to that file."""
    files = {"default": TEMPLATE} if TEMPLATE in folder.names else {}
    for file in sorted(folder.names):
        parent, _, name = file.partition("/")
        if parent == TEMPLATE_FOLDER and name.endswith(".jinja"):
            files[name.removesuffix(".jinja")] = file
    return files


def _is_role(key: str, value: object) -> bool:
    is_token = isinstance(value, str) or (isinstance(value, dict) and "content" in value)
    return key in STANDARD_ROLES or (key.endswith("_token") and is_token and key not in _NO_ROLES)


def named_in(file: Json) -> dict[str, Token | None]:
    stated = {key: value for key, value in file.items() if _is_role(key, value)}
    for key in ("extra_special_tokens", "model_specific_special_tokens"):
        if isinstance(file.get(key), dict):
            stated |= file[key]
    tokens = {}
    for role, value in stated.items():
        with located(role):
            tokens[role] = _special_token(value)
    return tokens


def _special_token(value: object) -> Token | None:
    token = msgspec.convert(value, str | Token | None)
    token = Token(token) if isinstance(token, str) else token
    return replace(token, special=True) if token and token.content else None
