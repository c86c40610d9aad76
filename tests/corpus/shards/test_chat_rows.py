"""`pack(chat=True)`, from a file of conversations to a trainer."""

import json
import math
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from itertools import accumulate, pairwise
from pathlib import Path

import pytest

import tokenloom
from tests.support.chat import (
    TOOLS,
    chat_model,
    conversations_of_text,
    json_lines,
    say,
    tool_use,
)
from tests.support.cli import run
from tests.support.corpus import contents, tokenizer, write
from tests.support.data import need
from tokenloom.corpus import conversations, packing
from tokenloom.documents import streams

RECORDS = [*conversations_of_text(400), {"messages": tool_use("qwen3"), "tools": TOOLS}]
GOOD = {"messages": [say("user", "Hi"), say("assistant", "No")]}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return chat_model(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def tok(model):
    return tokenloom.load(model)


@pytest.fixture
def corpus(tmp_path):
    return write(tmp_path / "sft.jsonl", json_lines(RECORDS))


def rows_in(out, split="train"):
    files = sorted(map(str, out.glob(f"{split}*.parquet")))
    return need("pyarrow.parquet").read_table(files).to_pylist()


def conversations_in(rows):
    bounds = ((row, pairwise([0, *accumulate(row["seq_lengths"])])) for row in rows)
    return [(row["input_ids"][a:b], row["labels"][a:b]) for row, ends in bounds for a, b in ends]


def expected(tok, records=RECORDS, **options):
    chats = (tok.chat(each["messages"], tools=each.get("tools"), **options) for each in records)
    return [(chat.ids, chat.labels) for chat in chats]


@pytest.mark.parametrize("train_on", ["all", "last"])
def test_each_conversation_is_a_row_of_what_chat_gives(tok, corpus, tmp_path, train_on):
    manifest = tokenloom.pack(tok, corpus, tmp_path / "out", chat=True, train_on=train_on)
    rows, right = rows_in(tmp_path / "out"), expected(tok, train_on=train_on)
    assert [(row["input_ids"], row["labels"]) for row in rows] == right
    assert conversations_in(rows) == right
    (shard,) = manifest.shards
    assert (shard.rows, shard.learnt) == (401, sum(id >= 0 for _, row in right for id in row))


def test_rows_are_full_of_whole_conversations(tok, corpus, tmp_path):
    manifest = tokenloom.pack(tok, corpus, tmp_path / "out", chat=True, seq_len=1024)
    rows = rows_in(tmp_path / "out")
    assert sorted(conversations_in(rows)) == sorted(expected(tok))
    assert all(len(row["input_ids"]) == sum(row["seq_lengths"]) <= 1024 for row in rows)
    assert manifest.tokens >= 0.98 * 1024 * len(rows)
    packed = tokenloom.open_packed(tmp_path / "out")
    assert [ids.tolist() for ids in packed] == [ids for ids, _ in conversations_in(rows)]


def test_the_bytes_are_the_same_for_any_workers(model, tok, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 1 << 14)
    options = {"seq_len": 1024, "shard_size": 20_000, "validation": 0.1, "shuffle": True}
    tokenloom.pack(tok, corpus, tmp_path / "one", chat=True, **options)
    with ThreadPoolExecutor(3) as pool:
        tokenloom.pack(tok, corpus, tmp_path / "pool", chat=True, executor=pool, **options)
    flags = "--chat --seq-len 1024 --shard-size 20k --validation 0.1 --shuffle --workers 2"
    outcome = run("pack", model, corpus, "--out", tmp_path / "processes", *flags.split())
    assert contents(tmp_path / "one") == contents(tmp_path / "pool")
    assert contents(tmp_path / "one") == contents(tmp_path / "processes")

    train, val = (conversations_in(rows_in(tmp_path / "one", split)) for split in ("train", "val"))
    assert 20 < len(val) < 60
    assert sorted(train + val) == sorted(expected(tok))
    share = sum(id >= 0 for _, labels in train for id in labels) / sum(len(ids) for ids, _ in train)
    assert f"{len(train)} conversations" in outcome.out
    assert f"{share:.1%} of the tokens learnt" in outcome.out


def test_a_stopped_run_resumes(tok, tmp_path, monkeypatch):
    files = [write(tmp_path / f"{n}.jsonl", json_lines(RECORDS[n::3])) for n in range(3)]
    tokenloom.pack(tok, files, tmp_path / "clean", chat=True, seq_len=1024)
    original, rendered = conversations._example, []

    def example(*arguments):
        rendered.append(1)
        if len(rendered) == 300:
            raise KeyboardInterrupt
        return original(*arguments)

    monkeypatch.setattr(conversations, "_example", example)
    with pytest.raises(KeyboardInterrupt):
        tokenloom.pack(tok, files, tmp_path / "out", chat=True, seq_len=1024)
    tokenloom.pack(tok, files, tmp_path / "out", chat=True, seq_len=1024)
    assert contents(tmp_path / "out") == contents(tmp_path / "clean")
    assert len(rendered) == 300 + len(RECORDS[2::3])


def test_verify(tok, corpus, tmp_path):
    tokenloom.pack(tok, corpus, tmp_path / "out", chat=True, seq_len=1024)
    assert "% full" in run("verify", tmp_path / "out").out
    shard = tmp_path / "out" / "train_000000.parquet"
    write(shard, b"X" + shard.read_bytes()[1:])
    assert run("verify", tmp_path / "out").status == 1


def test_a_stored_run_opens():
    out = Path(__file__).parents[1] / "packed-chat-v1"
    assert run("verify", out).status == 0
    assert [bytes(ids.tolist()) for ids in tokenloom.open_packed(out)] == [
        b"user:Hi;assistant:No;"
    ] * 2


def test_other_options_are_another_run(tok, tmp_path):
    corpus, out = write(tmp_path / "a.jsonl", json_lines([GOOD | {"text": "Hi"}])), tmp_path / "out"
    first = tokenloom.pack(tok, corpus, out, chat=True)
    assert tokenloom.pack(tok, corpus, out, chat=True) == first
    other = chat_model(tmp_path / "other")
    write(other / "chat_template.jinja", "Hello" + tok.chat_template)
    for given, options, words in [
        (tok, {"chat": True, "seq_len": 99}, "seq_len None, not 99"),
        (tok, {"chat": True, "train_on": "last"}, "train_on 'all', not 'last'"),
        (tok, {"format": "parquet"}, "chat True, not False"),
        (tokenloom.load(other), {"chat": True}, "another chat template"),
    ]:
        with pytest.raises(ValueError, match=words):
            tokenloom.pack(given, corpus, out, **options)


def test_a_template_writes_the_day_on_which_the_run_began(tmp_path, monkeypatch):
    tokenloom.load("bytes").save(tmp_path / "model")
    source = (
        "{{ strftime_now('%Y') }}{% for m in messages %}{{ m.role }}:{{ m.content }};{% endfor %}"
    )
    write(tmp_path / "model" / "chat_template.jinja", source)
    tok, corpus = (
        tokenloom.load(tmp_path / "model"),
        write(tmp_path / "a.jsonl", json_lines([GOOD])),
    )
    with monkeypatch.context() as patch:
        patch.setattr(packing, "date", type("Then", (), {"today": lambda: date(2001, 2, 3)}))
        first = tokenloom.pack(tok, corpus, tmp_path / "out", chat=True)
    assert tokenloom.pack(tok, corpus, tmp_path / "out", chat=True) == first
    assert bytes(tokenloom.open_packed(tmp_path / "out")[0].tolist()).startswith(b"2001user")


BAD = {
    r"has 2\d\d tokens, and --seq-len is 100": [
        say("user", "a " * 200),
        GOOD["messages"][1],
    ],
    "no message has the role 'assistant'": [say("user", "Hi")],
    "nothing to learn": [say("user", "Hi"), say("assistant", "No", weight=0)],
    r"leaves out messages\[0\]": [say("human", "Hi"), say("assistant", "No")],
    r"messages\[0\] must be a dict": ["Hi"],
    "has no messages": [],
}


@pytest.mark.parametrize("words", BAD)
def test_a_bad_row_stops_the_run(tok, tmp_path, words):
    corpus = write(tmp_path / "a.jsonl", json_lines([GOOD, {"messages": BAD[words]}, 3]))
    with pytest.raises(ValueError, match=rf"a\.jsonl, line 2: .*{words}"):
        tokenloom.pack(tok, corpus, tmp_path / "out", chat=True, seq_len=100)


def test_bad_rows_are_listed_by_their_lines(tok, tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 1 << 10)
    records = [each for messages in BAD.values() for each in [*[GOOD] * 19, {"messages": messages}]]
    corpus, out = write(tmp_path / "a.jsonl", json_lines(records)), tmp_path / "out"
    manifest = tokenloom.pack(tok, corpus, out, chat=True, seq_len=100, on_error="skip", workers=3)
    listed = map(json.loads, (out / "skipped.jsonl").read_text().splitlines())
    assert [row["line"] for row in listed] == [20, 40, 60, 80, 100, 120]
    assert manifest.documents == 114


def test_a_rows_own_variables(tok, tmp_path):
    variables = {"enable_thinking": False}
    corpus = write(tmp_path / "a.jsonl", json_lines([GOOD | {"chat_template_kwargs": variables}]))
    tokenloom.pack(tok, corpus, tmp_path / "out", chat=True)
    stored = conversations_in(rows_in(tmp_path / "out"))
    assert stored == expected(tok, [GOOD], variables=variables) != expected(tok, [GOOD])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"seq_len": 8}, "pass --chat too"),
        ({"train_on": "last"}, "pass --chat too"),
        ({"chat": True, "format": "megatron"}, "--chat writes Parquet"),
        ({"chat": True, "add_bos": True}, "leave out --format, --separator and --add-bos"),
        ({"chat": True, "seq_len": 0}, "seq_len must be at least 1"),
        ({"chat": True, "train_on": "first"}, "train_on must be one of"),
        ({"chat": True, "lines": True}, "not from lines or text"),
    ],
)
def test_bad_options(tok, corpus, tmp_path, options, words):
    with pytest.raises(ValueError, match=words):
        tokenloom.pack(tok, corpus, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_tokenizer_without_a_template_is_no_bad_row(corpus, tmp_path):
    with pytest.raises(ValueError, match="has no chat template"):
        tokenloom.pack(tokenizer(), corpus, tmp_path / "out", chat=True, on_error="skip")


def test_trl_trains_two_steps_on_it(model, tok, tmp_path):
    torch, transformers = need("torch"), need("transformers")
    datasets, trl = need("datasets"), need("trl")
    records = [
        {"messages": [say("user", f"Q{n}"), say("assistant", "A " * n)]} for n in range(1, 13)
    ]
    corpus, out = write(tmp_path / "a.jsonl", json_lines(records)), tmp_path / "data"
    tokenloom.pack(tok, corpus, out, chat=True, seq_len=64, validation=0.2)
    data = datasets.load_dataset(str(out), cache_dir=str(tmp_path / "cache"))
    assert [*data] == ["train", "validation"]

    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1, "head_dim": 8}
    config = transformers.Qwen3Config(num_hidden_layers=1, num_key_value_heads=1, **sizes)
    network = transformers.Qwen3ForCausalLM(config)
    before = network.lm_head.weight.detach().clone()
    settings = {"per_device_train_batch_size": 2, "max_length": None, "max_steps": 2}
    settings |= {"use_cpu": True, "bf16": False, "report_to": "none", "save_strategy": "no"}
    trainer = trl.SFTTrainer(
        network,
        trl.SFTConfig(str(tmp_path / "run"), **settings),
        train_dataset=data["train"],
        processing_class=transformers.AutoTokenizer.from_pretrained(model),
    )
    result = trainer.train()
    assert result.global_step == 2
    assert result.training_loss == pytest.approx(math.log(config.vocab_size), abs=0.5)
    assert not torch.equal(network.lm_head.weight, before)

    # The model sees the labels as they are, and positions that start anew in each conversation.
    row = max(trainer.train_dataset, key=lambda row: len(row["seq_lengths"]))
    batch = trainer.data_collator([row])
    assert len(row["seq_lengths"]) > 1
    assert batch["labels"][0].tolist() == row["labels"]
    assert batch["position_ids"][0].tolist() == [
        n for size in row["seq_lengths"] for n in range(size)
    ]
