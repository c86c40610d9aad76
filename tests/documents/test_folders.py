"""Trees of text, such as repositories."""

import json
import os
import random
import shutil
import subprocess

import pytest

from tests.support.corpus import documents, folder, jsonl, listed, parquet, write
from tests.support.data import missing
from tokenloom.errors import FormatError, InputError

CODE = "print('heron')\n" * 100


def names(root, **options):
    return [os.path.relpath(source.name, root) for source in listed(root, **options).sources]


def test_a_repository(tmp_path):
    text = {
        "README.md": "# Heron",
        "main.py": CODE,
        "package.json": '{\n  "name": "x"\n}\n',
        "sizes.csv": "a,b\n1,2\n",
        "test/cases.json": '[{"a": 1}, {"a": 2}]',
        "test/test_main.py": "assert True",
        "tsconfig.json": "// a comment\n{}",
    }
    others = {
        ".gitignore": "build/\n*.log\n",
        "build/a/out.js": "x",
        "test/run.log": "x",
        "logo.png": b"\x89PNG\r\n\x1a\n\0",
        "paper.pdf": "%PDF-1.4\n",
        "small.bin": b"\x80\x02}q\x01.",
        "zz/examples.jsonl": jsonl("ab"),
    }
    folder(tmp_path, text | others)
    (tmp_path / "compile_commands.json").symlink_to("absent")
    assert documents(tmp_path) == [*text.values(), "a", "b"]
    listing = listed(tmp_path)
    assert listing.left_out.counts == {"hidden": 1, "ignored": 2, "binary": 3, "special": 1}
    assert len(listing.read_as_text) == 4
    assert documents(tmp_path.as_uri(), exclude="compile*") == documents(tmp_path)
    assert documents(tmp_path, encoding="latin-1", exclude="*.bin") == documents(tmp_path)
    with pytest.raises(InputError, match="not a data set, so it has no split 'test'"):
        listed(tmp_path, split="test")


@pytest.mark.parametrize(
    "files",
    [
        {"package-lock.json": json.dumps({"packages": dict.fromkeys(range(999))}, indent=1)},
        {".gitignore": "data/", "data/train.jsonl": jsonl(["x"] * 999)},
        {"train.py": CODE * 9, "test.py": CODE, "eval.py": CODE},
        {"test/expected.txt": CODE * 9, "requirements-dev.txt": "x"},
        {"tests/fixtures/cities.csv": "city\n" + "Oslo\n" * 999},
    ],
)
def test_what_does_not_make_a_repository_a_data_set(tmp_path, files):
    files = {"README.md": "# Heron", "main.py": CODE} | files
    visible = [name for name in sorted(files) if not name.startswith((".", "data/"))]
    assert documents(folder(tmp_path, files)) == [files[name] for name in visible]


def test_tables_without_the_field_are_errors_and_other_encodings_are_not_binaries(tmp_path):
    write(tmp_path / "main.py", CODE)
    for name, content, cause in [
        ("a.jsonl", jsonl("a", "body"), "no field 'text'"),
        ("a.log", jsonl("ab", "body"), "no field 'text'"),
        ("a.parquet", parquet({"body": ["a"]}), "no field 'text'"),
        ("a.json", '{"text": "a", oops}\n', "not valid JSON"),
        ("a.wet", "WARC/1.0\r\n", "web archive"),
        ("a.txt", "café au lait".encode("cp1252"), "--encoding"),
    ]:
        path = write(tmp_path / name, content)
        with pytest.raises(FormatError, match=f"{cause}.*use --exclude"):
            listed(tmp_path)
        assert documents(tmp_path, exclude="a.*") == [CODE]
        path.unlink()


def test_a_gitignore_that_hides_everything_hides_nothing(tmp_path):
    folder(tmp_path / "books", {".gitignore": "*", "a.txt": "a", "b/c.txt": "c"})
    assert documents(tmp_path / "books") == ["a", "c"]
    files = {".gitignore": "*.jsonl", "README.md": "card", "a.jsonl": jsonl("a")}
    assert documents(folder(tmp_path / "set", files)) == ["a"]
    write(tmp_path / "main.py", CODE)
    assert documents(tmp_path) == [CODE, "card"]


def test_exclude(tmp_path, monkeypatch):
    folder(tmp_path / "docs", dict.fromkeys(["a.md", "b.py", "docs/c.md", "src/docs/d.py"], "x"))
    monkeypatch.chdir(tmp_path)
    for exclude, left in [
        ("*.md", ["b.py", "src/docs/d.py"]),
        (["*.md", "!c.md"], ["b.py", "docs/c.md", "src/docs/d.py"]),
        ("docs", ["a.md", "b.py"]),
        ("./docs/", ["a.md", "b.py", "src/docs/d.py"]),
        ("src/**/*.py", ["a.md", "b.py", "docs/c.md"]),
        ("docs/src", ["a.md", "b.py", "docs/c.md"]),
    ]:
        assert names("docs", exclude=exclude) == left, exclude
    with pytest.raises(InputError, match="not a valid pattern"):
        listed("docs", exclude="a\\")


@pytest.mark.parametrize("seed", range(40))
def test_the_files_are_those_that_git_does_not_ignore(tmp_path, seed):
    git = shutil.which("git") or missing("git is not installed")
    rng = random.Random(seed)
    folders = ["", "a/", "b/", "a/b/", "a/a/", "b/c d/"]
    files = {place + name: "x" for place in folders for name in ("x.py", "y.log", "#z")}
    parts = ["a", "b", "*", "**", "*.py", "*.log", "x.py", "?", "[ab]", "c d", "\\#z", "y*"]

    def pattern():
        path = "/".join(rng.choices(parts, k=rng.choice([1, 1, 2, 3])))
        return rng.choice(["", "", "!", "/", "!/"]) + path + rng.choice(["", "", "/", " "])

    for place in ("", "a/", "a/b/"):
        files[place + ".gitignore"] = (
            "".join(pattern() + "\n" for _ in range(4)) + "[\n#z\n!/kept\n"
        )
    folder(tmp_path, files | {"kept": "x"})
    subprocess.run([git, "init", "-q"], cwd=tmp_path, check=True)
    command = [git, "ls-files", "-z", "--others", "--exclude-per-directory=.gitignore"]
    shown = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    expected = {name for name in shown.split("\0")[:-1] if not name.endswith(".gitignore")}
    assert {name.replace(os.sep, "/") for name in names(tmp_path)} == expected
