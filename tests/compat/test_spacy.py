import copy
import pickle
from random import Random

import pytest

import tokenloom
from tests.support.data import CORPORA, data_path, need, sample
from tests.support.random_text import nasty_texts

spacy = need("spacy")
thinc = need("thinc.api")
curated = need("spacy_curated_transformers.tokenization")
ours = need("tokenloom.compat.spacy")

nlp = spacy.blank("en")


def resolve(**sections):
    return spacy.registry.resolve(thinc.Config(sections))


def loader_section(library):
    folder = data_path("hub/roberta")
    return {
        "@model_loaders": f"{library}.ByteBpeLoader.v1",
        "vocab_path": str(folder / "vocab.json"),
        "merges_path": str(folder / "merges.txt"),
    }


def from_config(library):
    built = resolve(
        model={"@architectures": f"{library}.ByteBpeEncoder.v1"}, loader=loader_section(library)
    )
    built["model"].init = built["loader"]
    return built["model"].initialize()


@pytest.fixture(scope="module")
def encoder():
    return from_config("tokenloom")


@pytest.fixture(scope="module")
def original():
    return from_config("spacy-curated-transformers")


@pytest.fixture(scope="module")
def docs():
    texts = [text for corpus in CORPORA for text in sample(corpus, 8, 1000)]
    return list(nlp.pipe([*texts, "", " ", "a <s> b</s>", *nasty_texts(Random(1), 100)]))


def rows(model, inputs):
    return [(row.dataXd.tolist(), row.lengths.tolist()) for row in model.predict(inputs)]


@pytest.mark.parametrize(
    ("text", "data", "lengths"),
    [
        (
            "Today we will eat poké bowl.",
            [0, 5625, 52, 40, 3529, 181, 48344, 5749, 4, 2],
            [1, 1, 1, 1, 1, 2, 1, 1, 1],
        ),
        ("Hello  world\n\nNew para", [0, 31414, 8331, 4030, 3840, 2], [1, 1, 0, 1, 0, 1, 1, 1]),
        ("I don't know", [0, 100, 109, 282, 75, 216, 2], [1, 1, 1, 2, 1, 1]),
    ],
)
def test_examples(encoder, text, data, lengths):
    [ragged], backprop = encoder([nlp(text)], is_train=True)
    assert (ragged.dataXd.tolist(), ragged.lengths.tolist()) == (data, lengths)
    assert ragged.data.dtype == ragged.lengths.dtype == "int32"
    assert backprop([ragged]) == []


def test_docs_spans_and_lists_equal_the_original(encoder, original, docs):
    for inputs in (docs, [doc[2:40] for doc in docs], [list(doc)[::2] for doc in docs], []):
        assert rows(encoder, inputs) == rows(original, inputs)
    assert encoder.name == original.name
    assert list(encoder.attrs) == list(original.attrs)


def test_the_processor_equals_the_original(encoder, original):
    mine, expected = (model.attrs["byte_bpe_processor"] for model in (encoder, original))
    ids, _ = expected.encode("poké <s> bowl")
    assert mine.encode("poké <s> bowl") == expected.encode("poké <s> bowl")
    assert mine.decode_from_ids(ids) == expected.decode_from_ids(ids)
    assert (mine.vocab, mine.merges) == (expected.vocab, expected.merges)


def test_state_loads_either_way(encoder, original, docs):
    expected = rows(original, docs[:3])
    for model in (
        ours.build_byte_bpe_encoder_v1().from_bytes(original.to_bytes()),
        curated.build_byte_bpe_encoder_v1().from_bytes(encoder.to_bytes()),
        pickle.loads(pickle.dumps(encoder)),
        copy.deepcopy(encoder),
    ):
        assert rows(model, docs[:3]) == expected


def test_the_originals_loader_can_fill_the_encoder(original, docs):
    model = original.init(ours.build_byte_bpe_encoder_v1())
    assert rows(model, docs[:3]) == rows(original, docs[:3])


@pytest.mark.parametrize(("piece", "role"), [("<s>", "BOS"), ("</s>", "EOS"), ("<unk>", "UNK")])
def test_a_missing_piece_is_named(piece, role):
    model = ours.build_byte_bpe_encoder_v1()
    vocab = {text: id for id, text in enumerate(["<s>", "</s>", "<unk>", "a"]) if text != piece}
    model.attrs["byte_bpe_processor"] = type(model.attrs["byte_bpe_processor"])(vocab, [])
    with pytest.raises(ValueError, match=role):
        model.predict([nlp("a")])


def test_bad_files_and_state_are_named(tmp_path):
    vocab, merges = tmp_path / "vocab.json", tmp_path / "merges.txt"
    load = ours.build_byte_bpe_encoder_loader_v1(vocab_path=vocab, merges_path=merges)
    model = ours.build_byte_bpe_encoder_v1()
    with pytest.raises(FileNotFoundError, match=r"vocab\.json"):
        load(model)
    vocab.write_text('{"<s>": 0, "</s>": 1, "<unk>": 2, "a": 3, "aa": 4}')
    merges.write_text("#version: 0.2\na a a\n")
    with pytest.raises(ValueError, match=r"merges\.txt"):
        load(model)
    merges.write_text("#version: 0.2\na a\n")
    assert rows(load(model), [nlp("aaa")]) == [([0, 4, 3, 1], [1, 2, 1])]
    with pytest.raises(ValueError, match="b"):
        model.predict([nlp("ab")])
    state = model.to_dict()
    state["attrs"][0]["byte_bpe_processor"] = b"\x82"
    with pytest.raises(ValueError, match="saved byte_bpe_processor"):
        model.from_dict(state)


@pytest.mark.parametrize("architecture", ["ByteBpeEncoder", "PieceEncoder"])
def test_a_pipeline_runs_and_is_saved(architecture, tmp_path):
    piece_encoder = {"@architectures": f"tokenloom.{architecture}.v1"}
    model = {
        "@architectures": "spacy-curated-transformers.RobertaTransformer.v1",
        "vocab_size": 50265,
        "hidden_width": 8,
        "intermediate_width": 8,
        "num_attention_heads": 1,
        "num_hidden_layers": 1,
        "piece_encoder": piece_encoder,
        "with_spans": {"@architectures": "spacy-curated-transformers.WithStridedSpans.v1"},
    }
    pipeline = spacy.blank("en")
    if architecture == "PieceEncoder":
        piece_encoder["tokenizer"] = str(data_path("hub/roberta"))
    else:
        loaders = {"piecer_loader": loader_section("tokenloom")}
        pipeline.config["initialize"]["components"]["curated_transformer"] = loaders
    pipeline.add_pipe("curated_transformer", config={"model": model})
    pipeline.initialize()
    pipeline.to_disk(tmp_path)
    output = spacy.load(tmp_path)("We eat poké.")._.trf_data.last_hidden_layer_state
    assert output.lengths.tolist() == [1, 1, 2, 1]


def test_the_general_encoder_aligns_pieces_to_tokens():
    section = {"@architectures": "tokenloom.PieceEncoder.v1"}
    model = resolve(model={**section, "tokenizer": str(data_path("hub/roberta"))})["model"]
    assert rows(model, [nlp("I don't know")]) == [([0, 100, 218, 75, 216, 2], [1] * 6)]
    untrimmed = ours.build_piece_encoder_v1(data_path("hub/gpt2"))
    doc = nlp("Hello  world\npoké")
    assert rows(model, [doc])[0][1] == [1, 1, 1, 1, 1, 2, 1]
    assert rows(untrimmed, [doc])[0][1] == [0, 1, 1, 1, 1, 2, 0]


@pytest.mark.parametrize("name", ["roberta", "bert", "t5"])
def test_the_general_encoder_gives_the_models_own_ids(name, docs):
    tok = tokenloom.load(data_path(f"hub/{name}"))
    saved = ours.build_piece_encoder_v1(tok).to_bytes()
    model = ours.build_piece_encoder_v1("no/such-model").from_bytes(saved)
    for doc, (data, lengths) in zip(docs, rows(model, docs), strict=True):
        assert data == tok.encode(doc.text, parse_special=False)
        assert (len(lengths), sum(lengths)) == (len(doc) + 2, len(data))
    assert rows(model, []) == []
