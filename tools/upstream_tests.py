"""Runs another library's own tests on the original, and then on the stand-in.

    python -m tools.upstream_tests sentencepiece
    python -m tools.upstream_tests transformers [ARGUMENTS FOR PYTEST]

The tests come from the source distribution of the installed version, and stay in the data folder.
It lists each test that only the original passes, and fails if one is not among the known ones.
transformers' tests also need `pip install parameterized`.
"""

import os
import subprocess
import sys
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path
from xml.etree import ElementTree

from tools import get_data

CHECKOUT = Path(__file__).resolve().parents[1]
FILES = {
    "sentencepiece": ["test/sentencepiece_test.py", "test/numpy_test.py"],
    "transformers": ["tests/test_stand_in.py"],
}
CLASSES = {"hub/bert": "BertTokenizer", "hub/gpt2": "GPT2Tokenizer", "hub/t5": "T5Tokenizer"}
"""The distribution has only transformers' common tests, so classes that use them are added."""
KNOWN = {
    "test_decode_batch_with_unstable_len": "it calls the private C++ object",
    "test_numpy_memory_safety": "it looks for the private C++ buffer",
    "test_nbest_timeout": "the stand-in's search has no time limit",
    "test_unpickle_model_only_state": "it reads the pickle of an old sentencepiece",
}
"""From a test's name to why the stand-in fails it."""


def pytest_configure() -> None:
    """This module is also the plugin that puts the stand-in in place."""
    if os.environ["UPSTREAM"] == "transformers":
        import tokenloom

        tokenloom.patch_transformers()
    else:
        import sentencepiece

        from tokenloom.compat import sentencepiece as ours

        vars(sentencepiece).update({name: getattr(ours, name) for name in ours.__all__})


def unpacked(name: str) -> Path:
    folder = get_data.default_root() / "upstream" / f"{name}-{version(name)}"
    if not folder.exists():
        with tempfile.TemporaryDirectory() as scratch:
            download = ["pip", "download", "--no-deps", f"--no-binary={name}"]
            requirement = f"{name}=={version(name)}"
            get_data.run(sys.executable, "-m", *download, requirement, cwd=Path(scratch))
            with tarfile.open(next(Path(scratch).glob("*.tar.gz"))) as archive:
                archive.extractall(folder.parent, filter="data")
    return folder


def add_transformers_classes(folder: Path) -> None:
    lines = ["import unittest, transformers", "from . import test_tokenization_common as common"]
    for model, name in CLASSES.items():
        for source in get_data.sources_of(model):
            get_data.fetch(source, get_data.default_root())
        for mixin in ("TokenizerTesterMixin", "TokenizersBackendTesterMixin"):
            lines += [
                f"class {name}_{mixin}(common.{mixin}, unittest.TestCase):",
                f"    tokenizer_class = rust_tokenizer_class = transformers.{name}",
                f"    from_pretrained_id = {str(get_data.default_root() / model)!r}",
                "    from_pretrained_kwargs = {}",
            ]
    get_data.save(folder / FILES["transformers"][0], "\n".join(lines).encode())
    get_data.save(folder / "tests/__init__.py", b"")
    get_data.save(folder / "tests/fixtures/sample_text.txt", (CHECKOUT / "README.md").read_bytes())


def passed(name: str, folder: Path, arguments: list[str]) -> set[str]:
    report = folder / "report.xml"
    report.unlink(missing_ok=True)
    paths = os.pathsep.join(filter(None, [str(CHECKOUT), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"UPSTREAM": name, "HF_HUB_OFFLINE": "1", "PYTHONPATH": paths}
    options = ["-q", "--tb=line", "--show-capture=no", "-c", os.devnull, "--rootdir=."]
    command = [sys.executable, "-m", "pytest", *options, f"--junitxml={report}", *FILES[name]]
    subprocess.run([*command, *arguments], cwd=folder, env=environment)
    cases = list(ElementTree.parse(report).iter("testcase"))
    names = [f"{case.get('classname')}.{case.get('name')}" for case in cases]
    return set(names) - {name for name, case in zip(names, cases, strict=True) if len(case)}


def main() -> None:
    name, *arguments = sys.argv[1:] or [""]
    if name not in FILES:
        sys.exit(__doc__)
    folder = unpacked(name)
    if name == "transformers":
        add_transformers_classes(folder)
    original = passed(name, folder, arguments)
    lost = original - passed(name, folder, ["-p", "tools.upstream_tests", *arguments])
    print(f"The original passes {len(original)}, and the stand-in all of those but {len(lost)}.")
    reasons = {test: KNOWN.get(test.rpartition(".")[2]) for test in sorted(lost)}
    for test, reason in reasons.items():
        print(f"  {test}: {reason or 'UNEXPECTED'}")
    sys.exit(not (original and all(reasons.values())))


if __name__ == "__main__":
    main()
