import gzip
import io
import pickle
import tarfile
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.cli import run
from tests.support.corpus import documents, folder, jsonl, listed, parquet, write
from tokenloom.documents.reader import ReadOptions, iter_documents
from tokenloom.errors import AccessError, FormatError, InputError


def archive(files, kind):
    out = io.BytesIO()
    files = {name: d.encode() if isinstance(d, str) else d for name, d in files.items()}
    if kind == "zip":
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as zipped:
            for name, data in files.items():
                zipped.writestr(name, data)
    else:
        with tarfile.open(fileobj=out, mode="w:" + kind.partition(".")[2]) as tarred:
            for name, data in files.items():
                header = tarfile.TarInfo(name)
                header.size = len(data)
                tarred.addfile(header, io.BytesIO(data))
    return out.getvalue()


KINDS = ["zip", "tar", "tar.gz", "tar.xz"]
TREE = {
    "pkg/z.py": "z = 1\n" * 50,
    "pkg/a/b.txt.gz": gzip.compress(b"b"),
    "pkg/.gitignore": "*.log",
    "pkg/out.log": "ignored",
    "pkg/logo.png": b"\x89PNG\0",
    "pkg/package.json": "{}",
    "__MACOSX/pkg/z.py": "resource fork",
}


@pytest.mark.parametrize("kind", KINDS)
def test_an_archive_reads_as_its_folder_does(tmp_path, kind):
    unpacked = folder(tmp_path / "unpacked", TREE)
    for name in (f"a.{kind}", "no-ending"):
        packed = write(tmp_path / name, archive(TREE, kind))
        assert documents(packed) == documents(unpacked) == ["b", "{}", TREE["pkg/z.py"]]
        assert listed(packed).left_out.counts == listed(unpacked).left_out.counts
    assert listed(packed).sources[0].name == f"{packed}/pkg/a/b.txt.gz"
    assert documents(packed, exclude="*.py") == ["b", "{}"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_data_set_in_an_archive(tmp_path, kind):
    files = {
        f"./set/data/{split}-00000-of-00001.parquet": parquet({"text": [split]})
        for split in ("train", "extra")
    }
    path = write(tmp_path / f"a.{kind}", archive(files | {"./set/README.md": "card"}, kind))
    with pytest.raises(InputError, match="has the splits train, extra"):
        listed(path)
    assert documents(path, split="extra") == ["extra"]


def test_archives_are_opened_where_they_hold_the_data_but_not_in_a_repository(tmp_path):
    inner = archive({"1.txt": "one", "2.txt": "two"}, "tar.xz")
    files = {"train.tar": archive({"part.xz": inner}, "tar"), "README.md": "card"}
    data = folder(tmp_path / "data", files | {"test.zip": archive({"3.txt": "three"}, "zip")})
    assert documents(data, split="train") == ["one", "two"]
    assert documents(data, split="test") == ["three"]
    code = "x = 1\n" * 100
    files = {"main.py": code, "fixture.zip": archive({"a.txt": "a"}, "zip")}
    repository = folder(tmp_path / "repository", files)
    assert documents(repository) == [code]
    assert listed(repository).left_out.counts == {"archive": 1}
    assert documents(f"{repository}/*.zip") == ["a"]


def test_archives_nest_only_so_deep(tmp_path):
    data = archive({"deepest.txt": "x"}, "zip")
    for level in range(6):
        data = archive({"inner.zip": data, "own.txt": str(level)}, "zip")
    path = write(tmp_path / "a.zip", data)
    assert documents(path) == ["2", "3", "4", "5"]
    assert listed(path).left_out.counts == {"archive": 1}


def test_members_are_plans_that_any_thread_or_process_can_read(tmp_path):
    for number in range(4):
        files = {f"{part}.jsonl": jsonl([f"{number}{part}" * 50_000]) for part in "abc"}
        write(tmp_path / f"{number}.bin", archive(files, KINDS[number]))
    sources = listed(sorted(tmp_path.iterdir())).sources

    def first(source):
        return next(iter_documents([source], ReadOptions())).text

    expected = [f"{number}{part}" * 50_000 for number in range(4) for part in "abc"]
    assert [first(pickle.loads(pickle.dumps(source))) for source in sources] == expected
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(first, sources * 3)) == expected * 3


def test_links_lead_only_to_members(tmp_path):
    outside = write(tmp_path / "secret.txt", "outside")
    with tarfile.open(tmp_path / "a.tar", "w") as tarred:
        tarred.add(write(tmp_path / "a.txt", "inside"), "../a.txt")
        for name, target in [("b", "../a.txt"), ("c", str(outside)), ("d", "d")]:
            header = tarfile.TarInfo(name)
            header.type, header.linkname = tarfile.SYMTYPE, target
            tarred.addfile(header)
    assert documents(tmp_path / "a.tar") == ["inside", "inside"]
    assert listed(tmp_path / "a.tar").left_out.counts == {"special": 2}


def test_damage_is_never_skipped(read):
    files = {"a.txt": "a" * 512, "b.txt": "b" * 600}
    tarred, zipped = archive(files, "tar"), archive(files, "zip")
    for name, data in [
        ("a.tar", tarred[:1024]),
        ("a.tar", tarred[:1700]),
        ("a.tar", tarred[:1030] + b"x" * 200 + tarred[1230:]),
        ("a.tar", tarred + tarred),
        ("a.tar.gz", gzip.compress(tarred)[:-12]),
        ("a.zip", zipped[:-30]),
        ("a.zip", zipped[:36] + b"\xff\xff" + zipped[38:]),
    ]:
        with pytest.raises(FormatError, match=r"archive cannot be read|data is cut off"):
            read(name, data, on_error="skip")


def test_no_room_for_the_copy_is_explained(read, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    with tempfile.NamedTemporaryFile() as copy:
        copy.writelines = full
        monkeypatch.setattr(tempfile, "TemporaryFile", lambda: copy)
        with pytest.raises(AccessError, match=r"cannot copy .* to .*No space left.*TMPDIR"):
            read("a.tar.gz", archive(TREE, "tar.gz"))


def test_an_archive_from_a_pipe_is_refused_by_name():
    outcome = run("count", "bytes", stdin=archive(TREE, "tar"))
    assert (outcome.status, "this is a tar archive" in outcome.err) == (1, True)
