"""The files beside a vocabulary that name its special ids, its sides and its chat templates."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tokenloom.errors import FormatError
from tokenloom.formats.checks import decode_json, decode_text, located
from tokenloom.formats.files import read_file
from tokenloom.spec import Spec
from tokenloom.vocabulary import Vocabulary

Json = dict[str, Any]

# In order of authority.
_ID_FILES = (
    "generation_config.json",
    "config.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
)
COMPANION_FILES = (
    *_ID_FILES,
    "chat_template.jinja",
    "chat_template.json",
    "additional_chat_templates/*.jinja",
)
_UNLIMITED = 10**18  # transformers writes a still larger number for "no limit".
_TAKE_NO_TYPE_IDS = ("Llama", "Gemma", "GPT", "Qwen", "DistilBert")


class _NamedTemplate(Struct):
    name: str
    template: str


class _Options(Struct):
    tokenizer_class: str | None = None
    padding_side: Literal["left", "right"] | None = None
    truncation_side: Literal["left", "right"] | None = None
    model_max_length: int | float | None = None
    model_input_names: tuple[str, ...] | None = None
    chat_template: str | list[_NamedTemplate] | None = None


def read_config(path: Path) -> Json:
    """A JSON object, which is empty if there is no such file."""
    if not path.exists():
        return {}
    data = read_file(path)
    with located(path):
        try:
            return decode_json(data, Json)
        except FormatError as error:
            import json

            # Python writes Infinity and NaN, which are not JSON, into some models' configs.
            try:
                return msgspec.convert(json.loads(data), Json)
            except ValueError:
                raise error from None


class Companions:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files = {name: read_config(folder / name) for name in _ID_FILES}
        self.config = self.files["config.json"]
        self.tokenizer_config = self.files["tokenizer_config.json"]
        with located(folder / "tokenizer_config.json"):
            self.options = msgspec.convert(self.tokenizer_config, _Options)

    def mentions(self, key: str) -> Iterator[int | str]:
        """Every id or token that the files give for a key such as "eos_token", in order."""
        for name, file in self.files.items():
            nested = file.get("text_config")
            for section in (file, nested if isinstance(nested, dict) else {}):
                for field in (f"{key}_id", key):
                    with located(f"{self.folder / name}: {field}"):
                        found = _ids_and_tokens(section.get(field))
                    yield from found

    def applied_to(self, spec: Spec) -> Spec:
        """What the files say overrides the Spec's own settings, but for the model's unknown id."""
        vocabulary, own, options = Vocabulary(spec), spec.settings, self.options

        def ids(role: str) -> list[int]:
            mentions = self.mentions(f"{role}_token")
            found = (vocabulary.get(one) if isinstance(one, str) else one for one in mentions)
            return [id for id in found if id is not None and vocabulary.text_of(id) is not None]

        limit = options.model_max_length
        unk_id = next(iter(ids("unk")), None)
        settings = replace(
            own,
            bos_id=next(iter(ids("bos")), own.bos_id),
            eos_ids=tuple(dict.fromkeys(ids("eos"))) or own.eos_ids,
            pad_id=next(iter(ids("pad")), own.pad_id),
            unk_id=unk_id if own.unk_id is None else own.unk_id,
            padding_side=options.padding_side or own.padding_side,
            truncation_side=options.truncation_side or own.truncation_side,
            model_max_length=int(limit) if limit and 0 < limit < _UNLIMITED else None,
            model_input_names=options.model_input_names or self._implied_input_names(),
            chat_templates=tuple(self._chat_templates().items()) or own.chat_templates,
        )
        return replace(spec, settings=settings)

    def _implied_input_names(self) -> tuple[str, ...] | None:
        """A model that has no embedding for a second type id must not be given any."""
        ruled_out = (self.options.tokenizer_class or "").startswith(_TAKE_NO_TYPE_IDS)
        if self.config.get("model_type") not in (None, "xlnet", "funnel"):
            ruled_out |= self.config.get("type_vocab_size") in (None, 0, 1)
        return ("input_ids", "attention_mask") if ruled_out else None

    def _chat_templates(self) -> dict[str, str]:
        """Of templates with one name, one in its own file wins."""
        templates = self._templates_in_json()
        paths = {"default": self.folder / "chat_template.jinja"}
        paths |= {p.stem: p for p in sorted(self.folder.glob("additional_chat_templates/*.jinja"))}
        for name, path in paths.items():
            if path.exists():
                data = read_file(path)
                with located(path):
                    templates[name] = decode_text(data).replace("\r\n", "\n")
        return templates

    def _templates_in_json(self) -> dict[str, str]:
        stated = self.options.chat_template
        if stated is None:
            config = read_config(path := self.folder / "chat_template.json")
            with located(path):
                stated = msgspec.convert(config, _Options).chat_template
        if isinstance(stated, str):
            return {"default": stated}
        return {named.name: named.template for named in stated or ()}


def _ids_and_tokens(value: object) -> list[int | str]:
    match value:
        case None:
            return []
        case int() | str() if not isinstance(value, bool):
            return [value]
        case {"content": str(content)}:
            return [content]
        case list():
            return [found for item in value for found in _ids_and_tokens(item)]
    raise FormatError(f"{value!r:.60} is not an id, a token or a list of them")


def write_companions(spec: Spec, folder: Path) -> dict[Path, bytes]:
    """The files that keep a Spec's settings, for transformers too."""
    settings, vocabulary = spec.settings, Vocabulary(spec)
    eos_id = next(iter(settings.eos_ids), None)
    ids = {"bos": settings.bos_id, "eos": eos_id, "pad": settings.pad_id, "unk": settings.unk_id}
    templates = dict(settings.chat_templates)
    named = [{"name": name, "template": source} for name, source in templates.items()]
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        **{f"{role}_token": vocabulary.text_of(id) for role, id in ids.items() if id is not None},
        "clean_up_tokenization_spaces": False,
        "padding_side": settings.padding_side,
        "truncation_side": settings.truncation_side,
        "model_max_length": settings.model_max_length,
        "model_input_names": settings.model_input_names or _input_names(spec),
        "chat_template": templates["default"] if [*templates] == ["default"] else named or None,
    }
    stated = {key: value for key, value in config.items() if value is not None}
    files = {folder / "tokenizer_config.json": _json(stated)}
    # Only this file can list several EOS ids. It is the model's too, so the rest of it is kept.
    generation = folder / "generation_config.json"
    if len(settings.eos_ids) > 1:
        files[generation] = _json(read_config(generation) | {"eos_token_id": settings.eos_ids})
    # A template file that is already there would hide the one in the config.
    if "default" in templates and (folder / "chat_template.jinja").exists():
        files[folder / "chat_template.jinja"] = templates["default"].encode()
    return files


def _input_names(spec: Spec) -> tuple[str, ...] | None:
    """transformers gives type ids only if told to, and a template with a separator wants them."""
    single, pair = spec.template.single, spec.template.pair
    separated = bool(single) and all(isinstance(single[end].content, int) for end in (0, -1))
    typed = separated and any(slot.type_id for slot in pair)
    return ("input_ids", "token_type_ids", "attention_mask") if typed else None


def _json(value: Json) -> bytes:
    import json

    return (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode()
