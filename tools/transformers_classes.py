"""Records how the tokenizer classes of the installed transformers read a model's folder.

    python -m tools.transformers_classes

It rewrites `transformers_classes.json`. Which settings a class obeys is found by trying them.
"""

import importlib
import inspect
import json
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import transformers
from transformers.models.auto import tokenization_auto as auto

TABLE = Path(__file__).parents[1] / "src/tokenloom/loading/transformers_classes.json"
PIPELINE_SETTINGS = (
    "add_prefix_space",
    "do_lower_case",
    "keep_accents",
    "strip_accents",
    "tokenize_chinese_chars",
)
END_SETTINGS = ("add_bos_token", "add_eos_token")
# These follow the tokenizer.json, whatever it holds.
GENERIC = {None, "TokenizersBackend", "PreTrainedTokenizerFast", "MistralCommonBackend"}


def short_name(name: str) -> str:
    return name.removesuffix("Fast").removesuffix("Tokenizer")


def tokenizer_classes() -> Iterator[type]:
    for path in sorted(Path(transformers.__file__).parent.glob("models/*/tokenization_*.py")):
        try:
            module = importlib.import_module(f"transformers.models.{path.parent.name}.{path.stem}")
        except (ImportError, NameError):  # It needs a package that is not installed.
            continue
        for name, value in list(vars(module).items()):
            is_own = inspect.isclass(value) and value.__module__ == module.__name__
            is_listed = is_own and name.endswith("Tokenizer") and name == value.__name__
            if is_listed and issubclass(value, transformers.PreTrainedTokenizerBase):
                yield value


def default_tokens(class_: type) -> dict[str, str]:
    defaults: dict[str, Any] = {}
    for base in reversed(class_.__mro__):
        parameters = inspect.signature(base.__init__).parameters.values()
        defaults |= {one.name: one.default for one in parameters}
    roles = transformers.PreTrainedTokenizerBase.SPECIAL_TOKENS_ATTRIBUTES
    return {role: defaults[role] for role in roles if isinstance(defaults.get(role), str)}


def pipeline(tokenizer: Any) -> dict[str, Any]:
    file = json.loads(tokenizer.backend_tokenizer.to_str())
    return {part: file[part] for part in ("normalizer", "pre_tokenizer")}


def obeyed_settings(class_: Any) -> dict[str, list[bool]]:
    """The values that take effect if the config states them beside a `tokenizer.json`."""
    obeyed = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tokenizer_config.json")

        def loaded(setting: str, value: bool, **saved: bool) -> Any:
            class_(**saved).save_pretrained(folder)
            path.write_text(json.dumps(json.loads(path.read_text()) | {setting: value}))
            return class_.from_pretrained(folder)

        for setting in PIPELINE_SETTINGS:
            if pipeline(loaded(setting, False)) != pipeline(loaded(setting, True)):
                obeyed[setting] = [False, True]
        for setting in END_SETTINGS:
            ids = {value: class_(**{setting: value}).encode("") for value in (False, True)}
            values = [
                value
                for value in ids
                if loaded(setting, value, **{setting: not value}).encode("") == ids[value]
            ]
            if ids[False] != ids[True] and values and _builds_template_from_settings(class_):
                obeyed[setting] = values
    return obeyed


def _builds_template_from_settings(class_: Any) -> bool:
    """Other classes keep the file's template, or always build the same one."""
    return "update_post_processor()" in inspect.getsource(class_.__init__) or any(
        setting in inspect.signature(class_.__init__).parameters for setting in END_SETTINGS
    )


def table() -> dict[str, Any]:
    model_types = {
        model_type: "" if name in GENERIC else short_name(name)
        for model_type, name in sorted(auto.TOKENIZER_MAPPING_NAMES.items())
    }
    overruling = sorted(auto.MODELS_WITH_INCORRECT_HUB_TOKENIZER_CLASS)
    imposed = {model_types[model_type] for model_type in overruling}
    classes = {}
    for class_ in tokenizer_classes():
        name = short_name(class_.__name__)
        row = classes[name] = {"named_tokens": default_tokens(class_)}
        if codes := getattr(inspect.getmodule(class_), "FAIRSEQ_LANGUAGE_CODES", None):
            row["languages"] = codes if isinstance(codes, dict) else {"": codes}
        if issubclass(class_, transformers.TokenizersBackend):
            # A few classes cannot be made without files.
            with suppress(ImportError, TypeError, ValueError):
                row["obeys"] = obeyed_settings(class_)
            if name in imposed:
                row["pipeline"] = pipeline(class_())
    by_class: dict[str, list[str]] = {}
    for model_type, name in model_types.items():
        by_class.setdefault(name, []).append(model_type)
    return {"classes": classes, "model_types": by_class, "overruling_model_types": overruling}


def main() -> None:
    transformers.logging.set_verbosity_error()
    sections = [f'"transformers": "{transformers.__version__}"']
    for key, value in table().items():
        if isinstance(value, dict):
            rows = ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in value.items())
            sections.append(f'"{key}": {{\n{rows}\n}}')
        else:
            sections.append(f'"{key}": {json.dumps(value)}')
    TABLE.write_text("{\n" + ",\n".join(sections) + "\n}\n")


if __name__ == "__main__":
    main()
