import random
import tracemalloc

import numpy as np
import pytest

import tokenloom
from tests.support.corpus import contents, jsonl, write
from tokenloom import open_packed, pack
from tokenloom.corpus.shards import parts, shuffling


@pytest.fixture(scope="module")
def tok():
    return tokenloom.load("bytes")


def texts_in(tok, folder, split="train"):
    return [tok.decode(ids, skip_special=True) for ids in open_packed(folder, split=split)]


@pytest.mark.parametrize("seed", range(6))
def test_the_order_depends_on_no_task_chunk_or_worker(
    tok, tmp_path, monkeypatch, block_bytes, seed
):
    rng = random.Random(seed)
    texts = [f"{n}" * rng.choice([0, 1, 1, 5, 5, 400]) for n in range(120)]
    options = {"shuffle": True, "seed": seed, "shard_size": 5000, "validation": seed % 2 / 4}
    pack(tok, write(tmp_path / "all.jsonl", jsonl(texts)), tmp_path / "one", workers=1, **options)
    block_bytes(rng.randrange(100, 900))
    monkeypatch.setattr(shuffling, "_CHUNK_BYTES", rng.randrange(700, 4000))
    monkeypatch.setattr(shuffling, "_FAN_OUT", rng.choice([3, 8, 64]))
    monkeypatch.setattr(parts, "_ENDS_SEARCHED_AT_ONCE", rng.choice([1, 4]))
    files = [write(tmp_path / f"{n}.jsonl", jsonl(texts[n : n + 40])) for n in (0, 40, 80)]
    many = pack(tok, files, tmp_path / "many", workers=3, **options)
    assert many.shards == open_packed(tmp_path / "one").manifest.shards
    assert set(contents(tmp_path / "many")) == set(contents(tmp_path / "one"))
    found = texts_in(tok, tmp_path / "many") + texts_in(tok, tmp_path / "many", "val")
    assert sorted(found) == sorted(texts)


def test_it_mixes_the_whole_corpus_and_each_seed_differs(tok, tmp_path):
    corpus = write(tmp_path / "a.jsonl", jsonl(map(str, range(4000))))
    orders = [np.arange(4000)]
    for seed in (0, 1):
        pack(tok, corpus, tmp_path / str(seed), shuffle=True, seed=seed, shard_size=2000)
        orders.append(np.array(texts_in(tok, tmp_path / str(seed)), int))
    with_neighbours = [*orders, np.roll(orders[1], 1)]
    assert np.abs(np.corrcoef(with_neighbours) - np.eye(4)).max() < 0.06
    # A seed must go on giving the same order, or a rerun would not be the same run.
    assert orders[1][:4].tolist() == [455, 2395, 1713, 73]


def test_memory_does_not_grow_with_the_corpus_or_a_document(tok, tmp_path, monkeypatch):
    monkeypatch.setattr(shuffling, "_CHUNK_BYTES", 1 << 20)
    peaks, shuffle = [], shuffling.shuffle

    def measured(*arguments):
        tracemalloc.start()
        try:
            return shuffle(*arguments)
        finally:
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()

    monkeypatch.setattr("tokenloom.corpus.shards.run.shuffle", measured)
    corpus = write(tmp_path / "a.jsonl", jsonl(["a" * 4000] * 1500 + ["b" * 5_000_000]))
    manifest = pack(tok, corpus, tmp_path / "out", shuffle=True, workers=1)
    assert peaks[0] < 6 << 20 < manifest.shards[0].files[0].size / 3
