import json
import multiprocessing
import random
import struct
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
import xxhash

import tokenloom
from tests.support.corpus import contents, jsonl, parquet, plain_ids, reference, tokenizer, write
from tests.support.data import CORPORA, data_path, need, sample
from tokenloom import open_packed, pack
from tokenloom.corpus.shards.layouts import Megatron
from tokenloom.errors import AccessError, FormatError, InputError, InputTypeError

FORMATS = ("megatron", "llmc", "nanogpt", "parquet")
END_OF_TEXT = 50256

pytestmark = pytest.mark.filterwarnings("ignore:.*llm.c")


@pytest.fixture(scope="module")
def texts():
    return ["", *(text for corpus in CORPORA for text in sample(corpus, 10, 600)), "", " " * 3000]


@pytest.fixture
def corpus(tmp_path, texts):
    return write(tmp_path / "corpus.jsonl", jsonl(texts))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def documents(folder, split="train"):
    return [document.tolist() for document in open_packed(folder, split=split)]


@pytest.mark.parametrize(("model", "dtype"), [("hub/gpt2", np.uint16), ("copies/qwen3", np.int32)])
def test_megatron_core_reads_the_reference_ids(corpus, out, texts, model, dtype):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        megatron = need("megatron.core.datasets.indexed_dataset")
    manifest = pack(tokenizer(model), corpus, out, shard_size=5000)
    found = []
    for index in sorted(out.glob("*.idx")):
        dataset = megatron.IndexedDataset(str(index.with_suffix("")))
        assert dataset.index.dtype == dtype
        assert dataset.document_indices.tolist() == list(range(len(dataset) + 1))
        found += [dataset[row].tolist() for row in range(len(dataset))]
    separator = reference(model).token_to_id("<|endoftext|>")
    assert found == [[*row.ids, separator] for row in reference(model).encode_batch(texts)]
    assert len(manifest.shards) > 1
    assert (manifest.documents, manifest.tokens) == (len(found), sum(map(len, found)))


def test_megatron_core_writes_the_same_bytes(corpus, out, texts, tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        megatron = need("megatron.core.datasets.indexed_dataset")
    for size in (65_499, 65_500):
        assert Megatron(size).dtype == megatron.DType.optimal_dtype(size)
    pack(tokenizer(), corpus, out)
    builder = megatron.IndexedDatasetBuilder(str(tmp_path / "theirs.bin"), np.uint16)
    for ids in plain_ids(texts):
        builder.add_document([*ids, END_OF_TEXT], [len(ids) + 1])
    builder.finalize(str(tmp_path / "theirs.idx"))
    for ending in (".bin", ".idx"):
        theirs = (tmp_path / f"theirs{ending}").read_bytes()
        assert (out / f"train_000000{ending}").read_bytes() == theirs


def test_parquet_input_gives_the_same_shards(corpus, texts, tmp_path, block_bytes):
    block_bytes(1000)
    table = need("pyarrow").table({"text": texts})
    need("pyarrow.parquet").write_table(table, tmp_path / "a.parquet", row_group_size=7)
    from_parquet = pack(tokenizer(), tmp_path / "a.parquet", tmp_path / "one")
    assert from_parquet.shards == pack(tokenizer(), corpus, tmp_path / "other").shards


def test_an_executor_that_fails_is_blamed(corpus, out):
    executor = ThreadPoolExecutor(1)
    executor.shutdown()
    with pytest.raises(AccessError, match=r"the workers failed \(cannot schedule"):
        pack(tokenizer(), corpus, out, executor=executor)


@pytest.mark.parametrize(
    ("model", "magic", "dtype"),
    [("hub/gpt2", (20240520, 1), "<u2"), ("copies/qwen3", (20240801, 7), "<u4")],
)
def test_llmc_shards_are_exactly_full(corpus, out, texts, model, magic, dtype):
    separator = pack(tokenizer(model), corpus, out, format="llmc", shard_size=999).recipe.separator
    shards = []
    for path in sorted(out.glob("*.bin")):
        data = path.read_bytes()
        shards.append(np.frombuffer(data[1024:], dtype))
        assert struct.unpack("<256i", data[:1024]) == (*magic, len(shards[-1]), *[0] * 253)
    assert {len(shard) for shard in shards[:-1]} == {999}
    expected = [id for row in plain_ids(texts, model) for id in (separator, *row)]
    assert np.concatenate(shards).tolist() == expected


def test_nanogpt_gets_the_two_files_that_it_looks_for(corpus, out):
    pack(tokenizer(), corpus, out, format="nanogpt", validation=0.2)
    for split in ("train", "val"):
        expected = [id for row in documents(out, split) for id in (*row, END_OF_TEXT)]
        assert np.fromfile(out / f"{split}.bin", "<u2").tolist() == expected != []


def test_parquet_has_a_row_for_each_document(corpus, out, texts):
    pack(tokenizer(), corpus, out, format="parquet", shard_size=5000)
    table = need("pyarrow.parquet").read_table(sorted(out.glob("*.parquet")))
    assert table["input_ids"].to_pylist() == [[*row, END_OF_TEXT] for row in plain_ids(texts)]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("seed", range(4))
def test_the_bytes_depend_on_no_block_size_or_worker_count(tmp_path, block_bytes, format, seed):
    rng = random.Random(seed)
    pool = [text for corpus in CORPORA for text in sample(corpus, 10, 600)]
    rows = [rng.choice(pool)[: rng.choice([0, 9, 600])] for _ in range(20)]
    books = [rng.choice(pool), "", rng.choice(pool)]
    inputs = [write(tmp_path / f"{number}.txt", book) for number, book in enumerate(books)]
    inputs.insert(1, write(tmp_path / "rows.jsonl", jsonl(rows)))
    options = {"format": format, "shard_size": rng.randrange(50, 900), "validation": seed % 2 / 3}
    pack(tokenizer(), inputs, tmp_path / "one", workers=1, **options)
    block_bytes(rng.randrange(8, 200))
    pack(tokenizer(), inputs, tmp_path / "many", workers=3, **options)
    assert contents(tmp_path / "many") == contents(tmp_path / "one")
    expected = plain_ids([books[0], *rows, *books[1:]])
    train, val = documents(tmp_path / "one"), documents(tmp_path / "one", "val")
    assert sorted(train + val) == sorted(expected)
    assert val or train == expected


@pytest.mark.parametrize("format", ["llmc", "nanogpt"])
@pytest.mark.parametrize("shard_size", [1, 2, 3, 6])
def test_documents_that_end_where_a_shard_does(tmp_path, out, format, shard_size):
    rows = ["a b", "", "c", "d e f g h", ""]
    path = write(tmp_path / "a.jsonl", jsonl(rows))
    pack(tokenizer(), path, out, format=format, shard_size=shard_size)
    assert documents(out) == plain_ids(rows)


@pytest.mark.parametrize("format", ["megatron", "llmc"])
@pytest.mark.parametrize("characters", [20, 9000])
def test_short_and_long_documents_with_bos(tmp_path, out, format, characters):
    rows = ["", *sample("english", 5, characters), ""]
    pack(tokenizer(), write(tmp_path / "a.jsonl", jsonl(rows)), out, format=format, add_bos=True)
    assert documents(out) == [[END_OF_TEXT, *row] for row in plain_ids(rows)]


def test_any_executor_gives_the_same_bytes(corpus, tmp_path, block_bytes):
    block_bytes(1000)
    pack(tokenizer(), corpus, tmp_path / "plain")
    processes = ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))
    for name, executor in (("threads", ThreadPoolExecutor(2)), ("processes", processes)):
        with executor:
            pack(tokenizer(), corpus, tmp_path / name, executor=executor)
        assert contents(tmp_path / name) == contents(tmp_path / "plain")


def test_the_validation_split_goes_by_a_hash_of_the_text(tmp_path):
    def held_out(name, numbers):
        corpus = write(tmp_path / f"{name}.jsonl", jsonl(map(str, numbers)))
        pack(tokenizer(), corpus, tmp_path / name, validation=0.1)
        return [int(tokenizer().decode(row)) for row in documents(tmp_path / name, "val")]

    expected = [n for n in range(2000) if xxhash.xxh3_64_intdigest(b"%d" % n) < 0.1 * 2**64]
    assert 160 < len(expected) < 240
    assert held_out("plain", range(2000)) == expected
    assert held_out("doubled", [*range(1, 2000), *range(2000)]) == [
        *filter(None, expected),
        *expected,
    ]


def test_a_text_is_on_one_side_however_it_is_stored(tmp_path, out, block_bytes):
    block_bytes(64)
    texts = sample("multilingual", 12, 300)
    files = [write(tmp_path / f"{number}.txt", text) for number, text in enumerate(texts)]
    files.append(write(tmp_path / "a.jsonl", jsonl(texts)))
    files.append(write(tmp_path / "a.parquet", parquet({"text": texts})))
    pack(tokenizer(), files, out, validation=0.5)
    for rows in (documents(out), documents(out, "val")):
        assert rows == rows[: len(rows) // 3] * 3 != []


def test_special_tokens_and_lone_surrogates_stay_text(tmp_path, out):
    pack(tokenizer(), write(tmp_path / "a.jsonl", '{"text": "a<|endoftext|>\\udc00"}'), out)
    [ids] = documents(out)
    assert END_OF_TEXT not in ids
    assert tokenizer().decode(ids) == "a<|endoftext|>\ufffd"


@pytest.mark.parametrize(
    ("model", "token"),
    [
        ("copies/llama3_1", "<|end_of_text|>"),
        ("copies/gemma3", "<eos>"),
        ("copies/deepseek_v3", "<｜end▁of▁sentence｜>"),
        ("hub/t5", "</s>"),
    ],
)
def test_the_defaults_are_end_of_text_and_the_models_own_bos(tmp_path, out, model, token):
    tok = tokenizer(model)
    manifest = pack(tok, write(tmp_path / "a.txt", "Hello"), out)
    assert manifest.recipe.separator == tok.token_to_id(token)
    assert documents(out) == [[tok.bos_id] * tok.add_bos + plain_ids(["Hello"], model)[0]]


@pytest.mark.parametrize(
    ("model", "count"), [("hub/bert", 1), ("hub/whisper", 2), ("copies/llama3_1", 1), ("hub/t5", 0)]
)
@pytest.mark.parametrize("lone", [False, True])
def test_a_document_starts_with_what_the_reference_puts_first(tmp_path, out, model, count, lone):
    tok = tokenloom.load(data_path(model) / "tokenizer.json") if lone else tokenizer(model)
    expected = reference(model).encode("Hello").ids[: count + len(plain_ids(["Hello"], model)[0])]
    path = write(tmp_path / "a.jsonl", jsonl(["Hello", ""]))
    pack(tok, path, out, separator=0)
    assert documents(out) == [expected, expected[:count]]
    pack(tok, path, out, separator=0, add_bos=False, overwrite=True)
    assert documents(out) == [expected[count:], []]


def test_separator_and_bos_can_be_chosen(tmp_path, out):
    path = write(tmp_path / "a.txt", "Hello\nworld")
    pack(tokenizer(), path, out, format="nanogpt", separator="Ċ", add_bos=True)
    assert np.fromfile(out / "train.bin", "<u2").tolist() == [END_OF_TEXT, 15496, 198, 6894, 198]
    assert documents(out) == [[END_OF_TEXT, 15496, 198, 6894]]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("copies/qwen3", {"format": "nanogpt"}, "does not fit in nanoGPT's uint16"),
        ("hub/gpt2", {"format": "npy"}, "'megatron', 'llmc', 'nanogpt', 'parquet'"),
        ("hub/gpt2", {"separator": "<none>"}, "'<none>' is not a token"),
        ("hub/gpt2", {"separator": 70000}, "separator must be from 0 to 50,256"),
        ("hub/gpt2", {"shard_size": 0}, "shard_size"),
        ("hub/gpt2", {"shard_size": 2**31, "format": "llmc"}, "shard_size"),
        ("hub/gpt2", {"validation": 1}, "validation"),
        ("hub/gpt2", {"workers": 0}, "workers"),
        ("hub/gpt2", {"seed": 1}, "--shuffle"),
        ("hub/gpt2", {"shuffle": True, "seed": -1}, "seed"),
        ("hub/gpt2", {"on_error": "ignore"}, "on_error"),
        ("hub/bert", {}, "--separator"),
        ("hub/t5", {"add_bos": True}, "no BOS"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(corpus, out, model, options, message):
    with pytest.raises(InputError, match=message):
        pack(tokenizer(model), corpus, out, **options)
    assert not out.exists()


def test_bad_arguments(corpus, out):
    with pytest.raises(InputTypeError, match="load"):
        pack("gpt2", corpus, out)
    with pytest.raises(InputError, match="standard input"):
        pack(tokenizer(), "-", out)
    with pytest.raises(InputError, match="is a file"):
        pack(tokenizer(), corpus, corpus)


def test_a_document_too_long_for_the_format_is_refused(corpus, out, monkeypatch):
    monkeypatch.setattr("tokenloom.corpus.shards.layouts.Megatron.longest_document", 2000)
    with pytest.raises(InputError, match="over 2,000 tokens"):
        pack(tokenizer(), corpus, out)


@pytest.mark.parametrize("workers", [1, 3])
def test_the_first_bad_line_is_reported_or_all_are_recorded(tmp_path, out, block_bytes, workers):
    block_bytes(16)
    first = write(tmp_path / "a.jsonl", jsonl("ab") + "broken\n" + jsonl("c"))
    second = write(tmp_path / "b.csv", "id,text\n1\n2,d\n")
    with pytest.raises(FormatError, match=r"a\.jsonl, line 3"):
        pack(tokenizer(), [first, second], out, workers=workers)
    assert contents(out) == {}
    assert pack(tokenizer(), [first, second], out, workers=workers, on_error="skip").skipped == 2
    records = map(json.loads, (out / "skipped.jsonl").read_text().splitlines())
    assert [(row["file"], row["line"]) for row in records] == [(str(first), 3), (str(second), 2)]
    assert documents(out) == plain_ids(list("abcd"))


def test_skipping_everything_is_an_error(corpus, out):
    with pytest.raises(InputError, match=r"no documents.*no field 'body'"):
        pack(tokenizer(), corpus, out, field="body", on_error="skip")
    assert pack(tokenizer(), corpus, out).documents > 0
