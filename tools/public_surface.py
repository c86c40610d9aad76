"""Lists all that users may rely on: names, signatures, commands and flags.

    python -m tools.public_surface

That rewrites tests/public_surface.txt, to which the tests hold the code. It needs every extra.
A line there may be added, or gain an optional argument. Any other change breaks someone's program.
"""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

RECORD = Path(__file__).resolve().parents[1] / "tests/public_surface.txt"
RESULTS = (
    "tokenloom.corpus.packed.Packed",
    "tokenloom.corpus.shards.manifest.Manifest",
    "tokenloom.decoding.stream.Stream",
    "tokenloom.tokens.Tokens",
)
"""Classes that users are given, but cannot import. Only their members are public."""
PROTOCOLS = {"__arrow_c_array__", "__arrow_c_stream__", "__getitem__", "__iter__", "__len__"}


def signature(function: Any) -> str:
    """Without annotations, which may be refined."""
    parameters = inspect.signature(function).parameters.values()
    plain = [one.replace(annotation=one.empty) for one in parameters if one.name != "self"]
    return str(inspect.Signature(plain))


def assigned(class_: type) -> set[str]:
    """The attributes that a class's body declares, or that its methods set."""
    tree = ast.parse(textwrap.dedent(inspect.getsource(class_)))
    names = set(inspect.get_annotations(class_))
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(ast.Name("self"), name, ast.Store()):
                names.add(name)
    return names


def members(name: str, class_: type) -> Iterator[str]:
    own = [base for base in class_.__mro__ if base.__module__.startswith("tokenloom")]
    for member in sorted({member for base in own for member in (*vars(base), *assigned(base))}):
        if not member.startswith("_") or member in PROTOCOLS:
            value = getattr(class_, member, None)
            is_method = inspect.isfunction(inspect.unwrap(value)) or inspect.ismethod(value)
            # What stands in for another library's method has that library's signature.
            is_ours = is_method and value.__module__.startswith("tokenloom")
            yield f"{name}.{member}{signature(value) if is_ours else ''}"


def module_lines(module_name: str) -> Iterator[str]:
    module = import_module(module_name)
    for name in sorted(module.__all__):
        value = getattr(module, name)
        if inspect.isfunction(value):
            yield name + signature(value)
        elif inspect.isclass(value):
            # Users make the stand-ins themselves, but get tokenloom's own objects from functions.
            is_made = "compat" in module_name and "__init__" in vars(value)
            yield name + (signature(value.__init__) if is_made else "")
            yield from members(name, value)
        else:
            yield name


def result_lines() -> Iterator[str]:
    for path in RESULTS:
        module, _, name = path.rpartition(".")
        yield from members(name, getattr(import_module(module), name))


def parameter_line(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        words = [parameter.name.upper() + ("..." if parameter.nargs < 0 else "")]
    else:
        words = [*parameter.opts, *parameter.secondary_opts]
        if not parameter.is_flag:
            choices = getattr(parameter.type, "choices", None) or ["VALUE"]
            words.append("|".join(choices) + ("..." if parameter.multiple else ""))
    if parameter.required:
        words.append("(required)")
    elif (default := parameter.to_info_dict()["default"]) is not None:
        words.append(f"= {default}")
    return " ".join(words)


def command_lines() -> Iterator[str]:
    from tokenloom.cli import _application

    group: Any = _application([])
    for name, command in [("tokenloom", group), *sorted(group.commands.items())]:
        lines = [parameter_line(parameter) for parameter in command.params]
        # Only the order of the arguments counts, so the options are sorted.
        lines.sort(key=lambda line: line if line.startswith("-") else "")
        yield from (f"{name} {line}" for line in lines)


MODULES = (
    "",
    ".compat",
    ".compat.sentencepiece",
    ".compat.spacy",
    ".compat.tiktoken",
    ".compat.tokenizers",
    ".compat.transformers",
)
SECTIONS = {
    **{f"tokenloom{name}": partial(module_lines, f"tokenloom{name}") for name in MODULES},
    "results": result_lines,
    "commands": command_lines,
}


def recorded() -> dict[str, list[str]]:
    sections = [part.splitlines() for part in RECORD.read_text(encoding="utf-8").split("\n\n")]
    return {heading.removeprefix("# "): lines for heading, *lines in sections}


if __name__ == "__main__":
    parts = ("\n".join([f"# {name}", *lines()]) for name, lines in SECTIONS.items())
    RECORD.write_text("\n\n".join(parts) + "\n", encoding="utf-8")
