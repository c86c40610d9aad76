import io
import pickle
import random

import pytest

import tokenloom
from tests.support.data import data_path, need, sample
from tests.support.samples import assert_same_ids, plain, texts
from tests.support.specs import load_spec
from tokenloom.errors import FormatError, UnsupportedError

USER_DEFINED = ["<x>", "ing", "▁the", "▁▁", "\n", "ﬁ", "e t"]
OPTIONS = [
    {},
    {"byte_fallback": True, "split_digits": True},
    {"add_dummy_prefix": False, "normalization_rule_name": "nfkc_cf"},
    {"remove_extra_whitespaces": False},
    {"treat_whitespace_as_suffix": True},
    {"split_by_whitespace": False, "unk_surface": "??"},
    {"user_defined_symbols": USER_DEFINED, "control_symbols": ["<c>"]},
    {"unk_id": 3, "bos_id": -1, "eos_id": 0, "pad_id": 1},
    {
        "normalization_rule_name": "identity",
        "remove_extra_whitespaces": False,
        "allow_whitespace_only_pieces": True,
        "byte_fallback": True,
        "user_defined_symbols": USER_DEFINED,
    },
]


def train(path, **options):
    lines = [line for text in sample("english", 15, 1500) for line in text.splitlines()]
    model = io.BytesIO()
    need("sentencepiece").SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        **{"vocab_size": 600, "hard_vocab_limit": False, "num_threads": 1, "minloglevel": 2}
        | options,
    )
    path.write_bytes(model.getvalue())
    return path


def assert_equals_sentencepiece(path, inputs):
    reference = need("sentencepiece").SentencePieceProcessor(model_file=str(path))
    tokenizer = tokenloom.load(path)
    assert_same_ids(plain(tokenizer), reference.encode, inputs)
    rows = [reference.encode(text) for text in inputs]
    whole = [id for id in range(min(len(reference), 1200)) if not reference.is_byte(id)]
    seeded = random.Random(0)
    some = [*whole[:4], reference.piece_to_id("▁"), *seeded.sample(whole, 8)]
    for ids in rows + [seeded.choices(some, k=4) for _ in range(100)]:
        assert tokenizer.decode(ids, skip_special=True) == reference.decode(ids), ids
    ours = (tokenizer.bos_id, tokenizer.eos_id, tokenizer.pad_id, tokenizer.unk_id)
    theirs = (reference.bos_id(), reference.eos_id(), reference.pad_id(), reference.unk_id())
    assert ours == tuple(None if id < 0 else id for id in theirs)


@pytest.mark.parametrize(
    "name",
    [
        "native/mistral-v1.model",
        "native/mistral-v3.model",
        "hub/t5/spiece.model",
        "hub/xlmr/sentencepiece.bpe.model",
    ],
)
def test_published_models(name):
    space_runs = ["a" + " " * length + "b" for length in range(70)]
    # Long enough for the running score to lose precision, and to be reset.
    long = " ------- ====== ".join(sample("english", 50, 2000))
    extra = ["a[REFERENCE_DOC_1] [REFERENCE_DOC_19]b", "[INST]<0x41><unk>", long]
    assert_equals_sentencepiece(data_path(name), [*texts(), *space_runs, *extra])


@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: "-".join(options))
@pytest.mark.parametrize("model_type", ["unigram", "bpe", "char", "word"])
def test_trained_models(model_type, options, tmp_path):
    path = train(tmp_path / "small.model", model_type=model_type, **options)
    extra = ["<x>", "a<x> the  thing<c>\n", "ﬁne the e t", "\x01", "▁", " ▁ a ▁ "]
    assert_equals_sentencepiece(path, [*texts()[::2], *extra])


def edited(path, change):
    proto = need("sentencepiece.sentencepiece_model_pb2").ModelProto.FromString(path.read_bytes())
    change(proto)
    path.write_bytes(proto.SerializeToString())
    return path


def test_merges_that_tie_go_leftmost_first(tmp_path):
    def coarsen(proto):
        for piece in proto.pieces:
            piece.score //= 100

    path = edited(train(tmp_path / "tied.model", model_type="bpe"), coarsen)
    assert load_spec(path).model.ranks is not None
    assert_equals_sentencepiece(path, texts())


def test_control_pieces_are_special_tokens():
    tokenizer = tokenloom.load(data_path("native/mistral-v3.model"), add_bos=True)
    assert tokenizer.encode("[INST]hi") == [1, 3, *plain(tokenizer)("hi")]


@pytest.mark.parametrize("options", [{}, {"byte_fallback": True, "add_dummy_prefix": False}])
def test_denormalization_rules(options, tmp_path):
    rules = {"t": "T", "th": "Þ", "the ": "", "é": "e'", "⁇": "?", "ing a": "!"}
    codes = (" ".join(f"{ord(char):X}" for char in text) for rule in rules.items() for text in rule)
    (tmp_path / "rules").write_text("".join(f"{one}\t{next(codes)}\n" for one in codes))
    path = train(tmp_path / "m", denormalization_rule_tsv=str(tmp_path / "rules"), **options)
    assert_equals_sentencepiece(path, texts()[::2])
    tokenizer = pickle.loads(pickle.dumps(tokenloom.load(path)))
    stream, ids = tokenizer.stream(), tokenizer.encode("so the thing at the")
    pieces = [stream.push(id) for id in ids]
    assert ("".join(pieces), stream.finish()) == ("so Þ!T ", "Þe")


def test_what_cannot_be_exact_is_refused(tmp_path):
    path = train(tmp_path / "unused.model", model_type="bpe")
    with pytest.raises(UnsupportedError, match="unused"):
        load_spec(edited(path, lambda proto: setattr(proto.pieces[10], "type", 5)))


def test_a_file_cut_anywhere_is_refused(tmp_path):
    data = train(tmp_path / "m", model_type="char", normalization_rule_name="identity").read_bytes()
    for size in range(0, len(data), 3):
        (tmp_path / "cut.model").write_bytes(data[:size])
        with pytest.raises(FormatError, match=r"cut\.model: "):
            load_spec(tmp_path / "cut.model")


@pytest.mark.parametrize(
    ("model_type", "more"),
    [
        ("unigram", b"\x12\x06\xf2\x02\x00\xfa\x02\x00"),  # Empty names of BOS and EOS.
        ("unigram", b"\x12\x02\x18\x09"),  # A model type that does not exist.
        ("unigram", b"\x0a\x06\x0a\x02\xd0\x96\x18\x09"),  # "Ж", of a type that does not exist.
        ("bpe", b"\x0a\x09\x0a\x02\xd0\x96\x15\x00\x00\x80\xff"),  # "Ж", scored minus infinity.
    ],
)
def test_fields_that_no_trainer_writes(model_type, more, tmp_path):
    """In Protocol Buffers, what is appended to a message is merged into it."""
    path = train(tmp_path / "odd.model", model_type=model_type)
    path.write_bytes(path.read_bytes() + more)
    assert_equals_sentencepiece(path, ["the Ж and ЖЖ"])
