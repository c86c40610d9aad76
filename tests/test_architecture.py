"""Holds the imports to the layers in docs/architecture.md, late and type-only ones included."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src" / "tokenloom"


def name_of(path):
    parts = path.relative_to(SOURCE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


MODULES = {name_of(path): path for path in [*SOURCE.rglob("*.py"), SOURCE / "_kernel.pyi"]}
TREES = {name: ast.parse(path.read_bytes()) for name, path in MODULES.items()}


def imports_of(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


IMPORTS = {name: set(imports_of(tree)) & MODULES.keys() for name, tree in TREES.items()}


def documented_layers():
    """From each file or folder in the table to its layer's number."""
    text = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (\d+) \| (.*?) \|", text, re.MULTILINE)
    return {part: int(layer) for layer, cell in rows for part in re.findall("`(.*?)`", cell)}


LAYERS = documented_layers()


def part_of(module):
    path = MODULES[module].relative_to(SOURCE).as_posix()
    return max((part for part in LAYERS if path.startswith(part)), key=len, default=path)


def test_the_table_lists_each_file_and_folder():
    assert set(map(part_of, MODULES)) == LAYERS.keys()


def test_no_modules_import_each_other():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) == len(MODULES)


def test_a_part_imports_only_lower_layers():
    upwards = [
        f"{module} imports {imported}"
        for module, imports in IMPORTS.items()
        for imported in imports
        if part_of(imported) != part_of(module)
        if LAYERS[part_of(imported)] >= LAYERS[part_of(module)]
    ]
    assert upwards == []


def test_only_the_tokenizer_uses_its_private_attributes():
    """The rest of the package is handed the `Core`, or gets it from `core_of`."""
    private = {"_core", "_spec", "_collator", "_detokenizer", "_chat_renderer"}
    reaching = [
        f"{module}: {ast.unparse(node)}"
        for module, tree in TREES.items()
        if module != "tokenloom.tokenizer"
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and node.attr in private
        if ast.unparse(node.value) != "self"
    ]
    assert reaching == []


def test_a_folder_of_the_kernel_includes_only_those_listed_below_it():
    text = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    order = re.findall(r"^\| `(\w+)/` \|", text, re.MULTILINE)
    kernel = ROOT / "kernel"
    assert sorted(order) == sorted(path.name for path in kernel.iterdir())
    upwards = [
        f"{path.relative_to(kernel)} includes {included}/"
        for at, folder in enumerate(order)
        for path in (kernel / folder).rglob("*.*")
        for included in re.findall(r'#include "(\w+)/', path.read_text(encoding="utf-8"))
        if included in order[:at]
    ]
    assert upwards == []


def test_the_kernel_imports_nothing_of_the_package_but_its_errors():
    sources = [path.read_text(encoding="utf-8") for path in (ROOT / "kernel").rglob("*.cpp")]
    assert set(re.findall(r'import_\("(tokenloom.*?)"', "".join(sources))) == {"tokenloom.errors"}
