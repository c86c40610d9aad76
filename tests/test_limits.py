"""Past each limit in docs/reliability.md comes a refusal, under caps on memory and CPU time."""

import struct
import subprocess
import sys

import pytest

from tests.support.cli import run
from tests.support.data import data_path
from tests.support.random_stages import precompiled, replace, split, stage
from tests.support.random_tokenizers import added_token
from tests.support.samples import small_json, write_folder
from tests.support.specs import load_spec
from tokenloom import Tokenizer, TokenloomError, load, pack
from tokenloom.spec import SentencePieceNormalizer, Spec

TOO_MANY = 2**21
LOAD_EACH = """
import resource, sys, tokenloom
tokenloom.load("bytes")
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for path in sys.argv[1:]:
    try:
        print(len(tokenloom.load(path).encode("a" * 1000)), "ids", flush=True)
    except tokenloom.TokenloomError as error:
        print(error, flush=True)
"""


def normalizers(*stages):
    return small_json(normalizer=stage("Sequence", normalizers=stages))


def nested(key, depth):
    node = stage("Sequence", **{key: []})
    for _ in range(depth):
        node = stage("Sequence", **{key: [node]})
    return node


def vocabulary(*tokens):
    vocab = {token: id for id, token in enumerate(tokens)}
    return {"model": stage("WordLevel", vocab=vocab, unk_token="a")}


def template(repeats):
    parts = [{"SpecialToken": {"id": "x", "type_id": 0}}] * repeats
    ids = {"x": {"ids": [1] * repeats}}
    processor = stage("TemplateProcessing", single=parts, pair=[], special_tokens=ids)
    return small_json(post_processor=processor)


def gguf(count, entries):
    return b"GGUF" + struct.pack("<IQQ", 3, 0, count) + entries


def gguf_array(contents):
    return gguf(1, struct.pack("<Q1sI", 1, b"k", 9) + contents)


def tekken(special):
    sizes = {"default_vocab_size": special + 1, "default_num_special_tokens": special}
    config = {"pattern": ".", "version": "v3"} | sizes
    return {"config": config, "vocab": [{"rank": 0, "token_bytes": "YQ=="}]}


def past_the_limits():
    unigram = b'{"model": {"type": "Unigram", "vocab": [%b["a", 0]]}}' % (b'["",0],' * TOO_MANY)
    keys = b"".join(struct.pack("<Q5sIB", 5, b"%05d" % key, 0, 0) for key in range(70_000))
    return [
        ("2,097,151 items", unigram),
        ("2,097,151 lines", b"[UNK]" + b"\n" * TOO_MANY),
        ("2,097,151 lines", b"YQ== 0" + b"\n" * TOO_MANY),
        ("2,097,151 pieces", b"\x0a\x03\x0a\x01a" * TOO_MANY + b"\x12\x00\x1a\x00"),
        ("2,097,151 strings", gguf_array(struct.pack("<IQ", 8, TOO_MANY) + bytes(8 * TOO_MANY))),
        ("from 0 to 2097150", {"model": stage("WordLevel", vocab={"a": 2**40}, unk_token="a")}),
        ("65,536 special tokens", tekken(2_000_000)),
        ("16,384 bytes", vocabulary("a" * 16_385)),
        ("16,384 bytes", small_json(added_tokens=[added_token("a" * 16_385)])),
        ("nested too deeply", b'{"a": %b}' % (b"[" * 1_000_000)),
        ("32 levels", small_json(normalizer=nested("normalizers", 32))),
        ("32 levels", small_json(post_processor=nested("processors", 32))),
        ("32 levels", gguf_array(struct.pack("<IQ", 9, 1) * 100_000)),
        ("65,536 arrays", gguf_array(struct.pack("<IQ", 9, 2**60) + bytes(12 * 70_000))),
        ("65,536 keys", gguf(2**60, keys)),
        ("256 normalizers", normalizers(*[replace("(a|b)*a(a|b){9}", "", "Regex")] * 257)),
        ("256 decoders", small_json(decoder=stage("Sequence", decoders=[stage("Fuse")] * 257))),
        ("1,024 parts", template(20_000)),
        ("100,000 times", normalizers(*[replace("a", "bb"), replace("b", "aa")] * 30)),
        ("100,000 times", normalizers(*[precompiled({"a": "aa"})] * 60)),
        ("100,000 times", normalizers(*[replace("ل", "ﷺ"), stage("NFKD")] * 20)),
        ("100,000 times", small_json(decoder=stage("Sequence", decoders=[replace("", "a")] * 60))),
        ("10000 characters", small_json(pre_tokenizer=split("a" * 10_001))),
        ("40 deep", small_json(pre_tokenizer=split("(" * 5000))),
        ("20000 steps", small_json(pre_tokenizer=split("((a{1000}){1000}){1000}"))),
        ("20000 steps", small_json(pre_tokenizer=split("(((%s)a){1000}){9}" % ("|" * 9000)))),
    ]


def near_the_limits():
    """Each of these would take minutes if the time grew with the square of its size."""
    letters = [replace(chr(0x400 + number), "ss") for number in range(200)]
    return [
        ("1000 ids", normalizers(*letters)),
        ("1000 ids", small_json(normalizer=nested("normalizers", 31))),
        ("1 ids", vocabulary("a", "a" * 16_384)),
        ("3 ids", b"[UNK]\n[CLS]\n[SEP]\n" + (b" " * 16_000 + b"a\n") * 200),
        ("is not a token in base64", b"YQ== 0\n" + b" " * 500_000 + b"!"),
    ]


def outcomes(paths):
    command = [sys.executable, "-c", LOAD_EACH, *paths]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout, done.stderr)
    return done.stdout.splitlines()


pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")


@pytest.mark.parametrize("make", [past_the_limits, near_the_limits])
def test_files(make, tmp_path):
    expected, contents = zip(*make(), strict=True)
    files = {f"file-{number}": content for number, content in enumerate(contents)}
    write_folder(tmp_path, files)
    paths = [tmp_path / name for name in files]
    for wanted, outcome in zip(expected, outcomes(paths), strict=True):
        assert wanted in outcome


def test_a_huge_file_is_not_read(tmp_path):
    heads = {
        "alone": b"{",
        "folder/tokenizer.json": b"{",
        "configured/config.json": b"{",
        "model.gguf": gguf_array(struct.pack("<IQ", 0, 2**31)),
    }
    write_folder(tmp_path, heads | {"configured/tokenizer.json": small_json()})
    for name in heads:
        with (tmp_path / name).open("r+b") as file:
            file.truncate(2**32)
    paths = [tmp_path / name.partition("/")[0] for name in heads]
    messages = outcomes([*paths, "/dev/zero"])
    assert len(messages) == 5
    for message in messages:
        assert "256 MiB" in message


def test_a_character_map_with_a_loop():
    units = [0] * 512
    units[0] = 256 << 10
    units[256 ^ ord("a")] = ord("a") << 10 | ord("a")  # Back to the node that it comes from.
    charsmap = struct.pack("<513I", 4 * len(units), *units)
    spec = Spec(load_spec("byt5").model, normalizers=(SentencePieceNormalizer(charsmap),))
    with pytest.raises(TokenloomError, match="a key of more than 256 characters"):
        Tokenizer(spec).encode("a" * 1000)


def test_a_stretch_with_no_safe_cut(tmp_path):
    model, text = data_path("hub/gpt2"), "a" * ((100 << 20) + 1)
    with pytest.raises(TokenloomError, match=r"texts\[1\]: .* over 100 MiB .* the limit"):
        load(model).encode_batch(["fine", text])
    (tmp_path / "letters.txt").write_text(text + text[: 20 << 20])
    with pytest.raises(TokenloomError, match=r"letters.txt: .* over 100 MiB"):
        pack(load(model), [tmp_path / "letters.txt"], tmp_path / "out")
    assert (
        "letters.txt: the text has a stretch" in run("count", model, tmp_path / "letters.txt").err
    )
