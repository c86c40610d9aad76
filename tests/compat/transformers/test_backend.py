import copy
import json
import pickle

import pytest

from tests.support.adapters import (
    GPT2,
    agreed,
    folder_of,
    load_pair,
    own_pair,
    shared_pair,
    transformers,
)
from tests.support.data import need, sample

tokenizers = need("tokenizers")

NAMES = ["hub/gpt2", "hub/bert", "hub/roberta", "hub/t5", "copies/mistral_v1"]
TEXT = "Héllo, World of tokenizers"


@pytest.mark.parametrize("name", NAMES)
def test_the_vocabulary_and_the_stages(name):
    pair = shared_pair(name)
    assert isinstance(pair[0], type(pair[1]))
    agreed(pair, lambda tok: (repr(tok), len(tok), tok.get_vocab(), tok.all_special_ids))
    agreed(pair, lambda tok: [tok.num_special_tokens_to_add(both) for both in (False, True)])
    agreed(pair, lambda tok: tok._encode_without_added_tokens(f"{TEXT} {tok.pad_token}"))
    backends = [tok.backend_tokenizer for tok in pair]
    agreed(backends, lambda backend: backend.get_vocab(with_added_tokens=False))
    agreed(backends, lambda backend: type(backend.model).__name__)
    agreed(backends, lambda backend: [t.as_tuple() for t in backend.model.tokenize("tokenizeré")])
    agreed(backends, lambda b: getattr(b.model, "continuing_subword_prefix", None) or None)
    agreed(backends, lambda backend: backend.decoder.__getstate__())


def test_the_backend_truncates_and_pads_its_own_calls():
    def encode(tok):
        backend = tok.backend_tokenizer
        backend.enable_truncation(7, stride=1)
        backend.enable_padding(length=9, pad_id=1, pad_token="[X]", pad_type_id=2)
        rows = [*backend.encode_batch([TEXT, "a"]), backend.encode(["a", "bc"], ["d"], True)]
        return [(row.tokens, row.type_ids, [o.ids for o in row.overflowing]) for row in rows]

    agreed(own_pair("hub/bert"), encode)


@pytest.mark.parametrize("name", ["hub/gpt2", "hub/bert", "copies/mistral_v1"])
def test_added_tokens(name):
    def add(tok):
        spaced = tokenizers.AddedToken("<tool>", lstrip=True, single_word=True)
        counts = [
            tok.add_tokens(["Newword", "the", "", "Newword", spaced]),
            tok.add_tokens("Newword"),
            tok.add_special_tokens({"pad_token": "<p>", "extra_special_tokens": ["<a>", "the"]}),
            tok.add_tokens([tokenizers.AddedToken("<b>")], special_tokens=True),
        ]
        ids = tok(["a Newword newword <tool> other<a><b>", "a"], padding=True)["input_ids"]
        # tokenizers decodes an added token as its normalizer spells it, and tokenloom as written.
        decoded = [text.lower() for text in tok.decode(ids, skip_special_tokens=True)]
        return counts, len(tok), repr(tok.added_tokens_decoder), ids, decoded

    agreed(own_pair(name), add)
    assert "Newword" not in shared_pair(name)[0].get_vocab()


def test_stages_can_be_replaced_and_edited():
    def edit(tok):
        backend, seen = tok.backend_tokenizer, []
        backend.normalizer.lowercase = False
        seen.append(tok.encode(TEXT))
        backend.normalizer = tokenizers.normalizers.Lowercase()
        backend.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
        seen.append(tok.encode(TEXT))
        backend.post_processor = backend.decoder = None
        seen.append(pickle.loads(pickle.dumps(tok)).encode(TEXT))
        return seen, tok.decode(seen[0]), tok.num_special_tokens_to_add()

    agreed(own_pair("hub/bert"), edit)


def test_a_stage_can_be_edited_through_a_reference_that_was_kept():
    def edit(tok):
        backend = tok.backend_tokenizer
        whole = backend.normalizer
        seen = [tok.encode(TEXT)]
        whole.lowercase = False
        seen.append(tok.encode(TEXT))
        backend.normalizer = tokenizers.normalizers.Sequence([whole])
        part = backend.normalizer[0]
        seen.append(tok.encode(TEXT))
        part.lowercase = True
        return [*seen, tok.encode(TEXT)]

    first, second, third, fourth = agreed(own_pair("hub/bert"), edit)
    assert first == fourth != second == third


def test_switching_the_template():
    def switch(tok):
        seen = []
        for tok.add_eos_token in (True, False, True):
            seen.append(tok.encode("a", "b"))
        return seen

    agreed(own_pair("hub/gpt2"), switch)


def test_the_model_cannot_be_edited():
    with pytest.raises(TypeError, match="dropout"):
        shared_pair("hub/gpt2")[0].backend_tokenizer.model.dropout = 0.1


@pytest.mark.parametrize("name", ["hub/roberta", "hub/bert", "hub/t5"])
def test_what_is_saved_loads_in_stock_transformers(name, tmp_path):
    def saved(tok):
        tok.add_tokens(["Newword"])
        tok.save_pretrained(tmp_path)
        loaded = transformers.AutoTokenizer.from_pretrained(tmp_path)
        files = {path.name: json.loads(path.read_bytes()) for path in tmp_path.glob("*.json")}
        model = files["tokenizer.json"].pop("model")
        texts = ["a Newword", *sample("english", 10)]
        return type(loaded), files, model["vocab"], model.get("merges"), loaded(texts).data

    pair = load_pair(folder_of(name))
    agreed(pair, saved)
    assert type(type(pair[0]).from_pretrained(tmp_path)) is type(pair[0])


def test_pickles_and_copies():
    tok = own_pair("hub/bert")[0]
    tok.add_tokens(["Newword"])
    stored = pickle.dumps(tok)
    expected = tok("Newword", TEXT, padding="max_length", max_length=20)
    assert tok.backend_tokenizer.model.tokenize("a")
    assert pickle.dumps(tok) == stored
    for other in (pickle.loads(stored), copy.deepcopy(tok), copy.copy(tok)):
        assert type(other) is type(tok)
        assert other("Newword", TEXT, padding="max_length", max_length=20) == expected
    engines = [one.backend_tokenizer._pipeline.tokenizer for one in (tok, copy.deepcopy(tok))]
    assert engines[0] is engines[1]


def test_the_real_class():
    tok = shared_pair(GPT2)[0]
    real = tok.backend_tokenizer.to_tokenizers()
    assert type(real) is tokenizers.Tokenizer
    assert real.encode(TEXT).ids == tok.encode(TEXT)


def test_the_constructor_of_a_stand_ins_class_makes_a_working_tokenizer():
    vocab = {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "a": 3}
    agreed(shared_pair("hub/bert"), lambda tok: type(tok)(vocab)("a b").data)


def test_training_a_new_one():
    texts = sample("english", 10)
    pair = [tok.train_new_from_iterator(texts, 400, show_progress=False) for tok in own_pair(GPT2)]
    assert type(pair[0]) is type(shared_pair(GPT2)[0])
    agreed(pair, lambda tok: (len(tok), tok(texts).data))


def test_a_class_with_its_own_methods():
    def prompted(tok):
        tok.set_prefix_tokens(language="french", task="translate")
        ids = tok("Bonjour")["input_ids"]
        return ids, tok.decode(ids, skip_special_tokens=True), tok.get_prompt_ids("a").tolist()

    agreed(own_pair("hub/whisper"), prompted)


def test_a_class_that_switches_templates_for_targets(tmp_path):
    vocab = [(piece, -1.0) for piece in ("<s>", "<pad>", "</s>", "<unk>", "▁", "a", "▁b")]
    transformers.MBartTokenizer(vocab=vocab, tgt_lang="ro_RO").save_pretrained(tmp_path)
    pair = load_pair(tmp_path)
    result = agreed(pair, lambda tok: [tok("a b", text_target="b").data, tok("b").data])
    assert result[0]["labels"] != result[1]["input_ids"]
