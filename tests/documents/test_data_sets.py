import json
import random

import pytest

from tests.support.corpus import TEXTS, documents, folder, jsonl, listed, parquet, table, write
from tests.support.data import need
from tokenloom.errors import FormatError, InputError, NotFoundError

CARDS = {
    "README.md": "# A data set\n" * 99,
    "LICENSE": "MIT",
    "licence.txt": "MIT",
    "README_zh.md": "卡",
    "SHA256SUMS": "00",
    "data/part.md5": "00",
    "dataset_infos.json": "{}",
}


def hub_splits(root):
    """Each split's files, as `datasets` finds them."""
    found = need("datasets.data_files")
    patterns = found.get_data_patterns(str(root))
    return {
        str(split): sorted(set(files))
        for split, files in found.DataFilesDict.from_patterns(patterns, str(root)).items()
    }


def check_against_the_hub(root, names):
    expected = hub_splits(folder(root, {name: jsonl([name]) for name in names}))
    for split, files in expected.items():
        assert sorted(source.name for source in listed(root, split=split).sources) == files, names
    if len(expected) > 1:
        with pytest.raises(InputError, match="choose with --split") as refusal:
            listed(root)
        assert all(split in str(refusal.value) for split in expected)


@pytest.mark.parametrize(
    "names",
    [
        "data.jsonl more/data.jsonl",
        "train.jsonl test.jsonl dev.jsonl",
        "train_0.jsonl train1.jsonl my-eval.jsonl contest.jsonl latest.jsonl",
        "en/c4-train.00000-of-01024.json en/c4-validation.00000-of-00008.json",
        "train.jsonl-00000-of-00002 train.jsonl-00001-of-00002 valid.jsonl-00000-of-00001",
        "data/train/0.jsonl data/train/test_1.jsonl data/testing_set/0.jsonl",
        "data/train-00000-of-00001.jsonl data/random-00000-of-00001-ab12.jsonl raw/train.jsonl",
        "data/train_sft-00000-of-00001.jsonl data/train_gen-00000-of-00001.jsonl",
        "de/train-00000-of-00001.jsonl en/train-00000-of-00001.jsonl en/test-00000-of-00001.jsonl",
        "train_val.jsonl test.jsonl",
        "wiki.train.txt wiki.valid.txt wiki.test.txt",
    ],
)
def test_splits_are_those_that_the_hub_finds(tmp_path, names):
    check_against_the_hub(tmp_path, names.split())


@pytest.mark.parametrize("seed", range(20))
def test_random_names_give_the_splits_that_the_hub_finds(tmp_path, seed):
    rng = random.Random(seed)
    words = ["training", "validation", "valid", "dev", "val", "test", "testing", "eval", "tests"]

    def name(word):
        return (
            rng.choice(["", "a", "a-", "a_", "7", "a."]) + word + rng.choice(["", "s", "2", " b"])
        )

    stems = ["train", *map(name, rng.sample([*words, "evaluation", "trains"], 5))]
    layout = rng.choice(["{}.jsonl", "data/{}.jsonl", "{}/a.jsonl", "x/{}/y/a.jsonl"])
    check_against_the_hub(tmp_path, [*map(layout.format, stems)])


def test_what_datasets_writes(tmp_path):
    datasets = need("datasets")
    texts = {"train": TEXTS, "held_out": ["x", "y"]}
    both = datasets.DatasetDict(
        {s: datasets.Dataset.from_dict({"text": t}) for s, t in texts.items()}
    )
    both.save_to_disk(tmp_path / "saved", num_shards={"train": 3})
    # A later `map` leaves its cache among the saved files.
    datasets.load_from_disk(tmp_path / "saved").map(lambda row: {"text": "changed"})
    assert list(tmp_path.glob("saved/train/cache-*.arrow"))
    with pytest.raises(InputError, match="has the splits train, held_out"):
        listed(tmp_path / "saved")
    for split, expected in texts.items():
        assert documents(tmp_path / "saved", split=split) == expected
        assert documents(tmp_path / "saved" / split) == expected
    both["train"].to_parquet(tmp_path / "a.parquet")
    both["train"].to_json(tmp_path / "b.json")
    both["train"].to_json(tmp_path / "c.json", lines=False, indent=2)
    both["train"].to_csv(tmp_path / "d.csv")
    assert documents(f"{tmp_path}/?.*", exclude="*.csv") == TEXTS * 3
    assert documents(tmp_path / "d.csv")[:3] == TEXTS[:3]


@pytest.mark.parametrize(
    ("ending", "content"),
    [
        ("jsonl", jsonl),
        ("csv", table),
        ("txt", "".join),
        ("parquet", lambda t: parquet({"text": [*t]})),
    ],
)
def test_only_the_data_of_the_chosen_split_is_read(tmp_path, ending, content):
    data = {f"data/Train.{ending}": content("a"), f"data/test.{ending}": content("b")}
    folder(tmp_path, CARDS | data | {"figure.png": b"\0" * 9999})
    for split, expected in [("train", "a"), ("test", "b"), ("eval", "b"), ("train+test", "ab")]:
        assert documents(tmp_path, split=split) == list(expected)
    assert documents(tmp_path, exclude="test.*") == ["a"]
    counts = listed(tmp_path, split="train").left_out.counts
    assert counts == {"metadata": len(CARDS), "other_split": 1, "binary": 1}
    with pytest.raises(InputError, match="has no split 'dev', only the splits train, test"):
        listed(tmp_path, split="dev")


def test_other_text_beside_tables_is_data(tmp_path):
    others = {"load.py": "x", "stats.json": '{"rows": 9}', "a.meta.json": "{}", "book.md": "book"}
    files = {"authors.csv": table("c"), "part-0.jsonl": jsonl(["a" * 9999])}
    folder(tmp_path, CARDS | others | files)
    assert documents(tmp_path) == documents(tmp_path, split="train") == ["c", "book", "a" * 9999]


@pytest.mark.parametrize(
    ("names", "message", "train"),
    [
        ("data.jsonl test.jsonl", "the splits train, test", "data.jsonl"),
        ("test.jsonl train/a.jsonl", "the splits train, test", "train/a.jsonl"),
        (
            "training_data/test.jsonl training_data/train.jsonl",
            "train, test",
            "training_data/train.jsonl",
        ),
        (
            "train-set/test/a.jsonl train-set/train/a.jsonl",
            "train, test",
            "train-set/train/a.jsonl",
        ),
        ("c4-train.jsonl wiki.jsonl", r"files in no split \('wiki.jsonl'\)", "c4-train.jsonl"),
    ],
)
def test_where_the_hub_would_lose_or_leak_data_the_user_is_asked(tmp_path, names, message, train):
    folder(tmp_path, {name: jsonl([name]) for name in names.split()})
    with pytest.raises(InputError, match=message):
        listed(tmp_path)
    assert documents(tmp_path, split="train") == [train]
    assert documents(tmp_path, split="all") == names.split()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.csv": "id,body\n1,a\n"}, "no field 'text'"),
        ({"a.json": json.dumps([{"body": "a"}] * 2)}, "no field 'text'"),
        ({"a.json": jsonl("ab", "body")}, "no field 'text'"),
        ({"train.json": '{"data": []}'}, "no field 'text'"),
        ({"1.json": '{"body": "a"}', "2.json": '{"body": "b"}'}, "no field 'text'"),
        ({"1.json": jsonl("ab"), "2.json": '{"body": "b"}'}, "no field 'text'"),
        ({"train-1.txt": "a", "train-2.txt": "b".encode("utf-16-le")}, "--encoding"),
    ],
)
def test_data_that_cannot_be_read_is_an_error(tmp_path, files, message):
    with pytest.raises(FormatError, match=message):
        documents(folder(tmp_path, CARDS | files))


def test_a_missing_shard_is_an_error(tmp_path):
    write(tmp_path / "0.jsonl", jsonl("a"))
    (tmp_path / "1.jsonl").symlink_to("absent")
    with pytest.raises(NotFoundError, match=r"1\.jsonl is not a file"):
        listed(tmp_path)


def test_the_shards_of_a_large_data_set_are_not_all_opened_to_list_them(tmp_path, monkeypatch):
    from tokenloom.documents import folders

    for number in range(100):
        folder(tmp_path, {f"{number}.json": jsonl("ab"), f"{number}.jsonl": jsonl("ab")})
    opened, real = [], folders.open_local
    monkeypatch.setattr(folders, "open_local", lambda name: opened.append(name) or real(name))
    assert len(listed(tmp_path).sources) == 200
    assert len(opened) == 32
