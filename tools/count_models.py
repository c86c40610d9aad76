"""Counts what tokenloom supports of the installed transformers and of llama.cpp.

    python -m tools.count_models

A class, type or name counts only if a small vocabulary of its kind gives the reference's ids. It
exits with 1 if one loads and gives other ids.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import transformers

import tokenloom
from tests.support.data import data_path
from tokenloom.formats.gguf.families import FAMILIES
from tokenloom.formats.gguf.pipelines import PIPELINES
from tokenloom.loading.class_recipes import LEFT_OUT, find_recipe
from tools import class_samples, gguf_samples, llama_cpp
from tools.format_references import write_gguf
from tools.transformers_classes import short_name, tokenizer_classes

DIFFERS = "gives other ids"
# These are no tokenizers. "test" only hashes bytes, for llama.cpp's own tests.
NO_TOKENIZERS = {"none", "no_vocab", "test"}


def class_fault(class_):
    if not find_recipe(class_.__name__):
        return LEFT_OUT.get(short_name(class_.__name__), "is not known")
    with tempfile.TemporaryDirectory() as folder:
        return DIFFERS if class_samples.differences(class_, Path(folder)) else None


def gguf_fault(values, texts):
    with tempfile.TemporaryDirectory() as folder:
        path = write_gguf(Path(folder, "model.gguf"), values)
        ours = tokenloom.load(path)
        with llama_cpp.LlamaCpp(data_path("llama.cpp"), path) as theirs:
            same = all(ours.encode(text) == theirs.encode(text, special=True) for text in texts)
    return None if same else DIFFERS


def type_fault(name):
    if name not in PIPELINES:
        return "is refused"
    return gguf_fault(gguf_samples.type_values(name), gguf_samples.texts_for(name))


def name_fault(name):
    if name not in FAMILIES:
        return "is refused"
    return gguf_fault(gguf_samples.family_values(name), gguf_samples.texts())


def report(what, faults):
    """Returns whether any gives other ids."""
    left = {name: fault for name, fault in faults.items() if fault}
    print(f"{what}: {len(faults) - len(left)} of {len(faults)}", flush=True)
    for name, fault in sorted(left.items()):
        print(f"  {name} {fault}")
    return DIFFERS in left.values()


def main():
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    source = data_path("llama.cpp")
    types = llama_cpp.names(source, "tokenizer_model") - NO_TOKENIZERS
    names = llama_cpp.names(source, "tokenizer_pre")
    differs = report(
        f"Classes of transformers {transformers.__version__}, with no tokenizer.json",
        {class_.__name__: class_fault(class_) for class_ in tokenizer_classes()},
    )
    differs |= report("GGUF types", {name: type_fault(name) for name in types})
    differs |= report("GGUF pre-tokenizers", {name: name_fault(name) for name in names})
    return int(differs)


if __name__ == "__main__":
    sys.exit(main())
