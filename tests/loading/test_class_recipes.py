"""Folders with no tokenizer.json, for every class."""

import pickle

import pytest

import tokenloom
from tests.support.agreement import engine
from tests.support.data import data_path, need, sample
from tests.support.samples import (
    as_windows_saves,
    assert_same_ids,
    plain,
    rank_file,
    without_tokenizer_json,
    write_folder,
)
from tokenloom.errors import FormatError, UnsupportedError
from tokenloom.loading.class_recipes import LEFT_OUT, find_recipe
from tokenloom.loading.transformers_classes import _table
from tools import class_samples
from tools.format_references import tiktoken_encoding

SUPPORTED = [name for name in _table().classes if name not in LEFT_OUT]


def folder_of(name, path):
    class_ = getattr(need("transformers"), f"{name}Tokenizer")
    return class_samples.write_sample(class_, path), class_


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", SUPPORTED)
def test_a_small_folder_gives_the_ids_of_its_class(name, tmp_path):
    class_ = getattr(need("transformers"), f"{name}Tokenizer")
    assert class_samples.differences(class_, tmp_path) == []


@pytest.mark.parametrize("name", LEFT_OUT)
def test_the_others_are_refused_by_name(name, tmp_path):
    config = {"tokenizer_class": f"{name}Tokenizer"}
    write_folder(tmp_path, {"vocab.txt": b"[UNK]\n", "tokenizer_config.json": config})
    with pytest.raises(UnsupportedError, match=f"'{name}Tokenizer' {LEFT_OUT[name][:12]}"):
        tokenloom.load(tmp_path)


@pytest.mark.parametrize(
    ("model_type", "name"),
    [("deberta-v2", "DebertaV2"), ("gemma3_text", "Gemma"), ("qwen3", "Qwen2"), ("mt5", "T5")],
)
def test_a_model_type_implies_its_class(model_type, name):
    assert find_recipe(model_type).name == name


@pytest.mark.parametrize("model", ["albert", "esm", "t5"])
def test_published_folders(model, tmp_path):
    folder = without_tokenizer_json(f"hub/{model}", tmp_path)
    reference = need("transformers").AutoTokenizer.from_pretrained(folder)
    inputs = [*class_samples.texts("sentencepiece"), "MKTA yI<mask> [MASK]", "!? Two\n\ncats. "]
    assert_same_ids(tokenloom.load(folder).encode, reference.encode, inputs)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["Marian", "M2M100", "Phobert"])
def test_ids_from_another_file(name, tmp_path):
    folder, class_ = folder_of(name, tmp_path)
    reference = class_.from_pretrained(folder)
    with engine(window=40):
        tokenizer = pickle.loads(pickle.dumps(tokenloom.load(folder)))
    inputs = [*sample("english", 30, 3000), *sample("multilingual", 5, 500), ">>fra<< the old"]
    assert_same_ids(tokenizer.encode, reference.encode, inputs * 2)
    # The folder lacks some pieces, and the unknown token decodes as in sentencepiece.
    ids = tokenizer.encode("the old nest of the cat", add_special=False)
    ids = [id for id in ids if id != reference.unk_token_id]
    assert len(ids) > 2
    assert tokenizer.decode(ids) == reference.decode(ids)
    assert tokenizer.eos_id not in plain(tokenizer)("a </s>")
    with pytest.raises(UnsupportedError, match="no such model"):
        tokenizer.to_json()


@pytest.mark.parametrize("name", ["Phobert", "CTRL", "Bartpho", "Esm"])
def test_files_as_windows_saves_them(name, tmp_path):
    folder, _ = folder_of(name, tmp_path)
    expected = tokenloom.load(folder)
    for path in (*folder.glob("*.txt"), *folder.glob("*.codes")):
        path.write_bytes(as_windows_saves(path.read_bytes()))
    assert_same_ids(tokenloom.load(folder).encode, expected.encode, class_samples.texts(""))


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("vocab.txt", b"a 1\nb\n", "vocab.txt: line 2, 'b', is not a token and its count"),
        ("vocab.txt", b"a 1\na 2\n", "vocab.txt: the token 'a' is listed twice"),
        ("bpe.codes", b"a b 1\na b\n", "bpe.codes: line 2, 'a b', is not a merge"),
    ],
)
def test_a_bad_line_is_named(file, content, message, tmp_path):
    folder, _ = folder_of("Phobert", tmp_path)
    with pytest.raises(FormatError, match=message):
        tokenloom.load(write_folder(folder, {file: content}))


def test_nllb_has_its_languages_before_its_mask(tmp_path):
    folder, _ = folder_of("Nllb", tmp_path)
    write_folder(folder, {"tokenizer_config.json": {"tokenizer_class": "NllbTokenizer"}})
    tokenizer = tokenloom.load(folder)
    assert tokenizer.encode("ace_Arab<mask>") == [601 + 46, 601, 601 + 202, 2]


def test_an_unknown_language_is_an_error(tmp_path):
    folder, _ = folder_of("MBart", tmp_path)
    config = {"tokenizer_class": "MBartTokenizer", "src_lang": "xx_XX"}
    with pytest.raises(FormatError, match="needs the token 'xx_XX'"):
        tokenloom.load(write_folder(folder, {"tokenizer_config.json": config}))


def test_qwen_1(tmp_path):
    ranks = data_path("native/qwen.tiktoken")
    files = {"qwen.tiktoken": ranks.read_bytes(), "config.json": {"model_type": "qwen"}}
    tokenizer = tokenloom.load(write_folder(tmp_path, files))
    # Qwen 3 has the same vocabulary, split and normalizer.
    later = need("tokenizers").Tokenizer.from_file(str(data_path("copies/qwen3/tokenizer.json")))
    assert_same_ids(tokenizer.encode, lambda text: later.encode(text).ids)
    assert tokenizer.encode("<|im_end|><|extra_204|>") == [151645, 151850]
    write_folder(tmp_path, {"config.json": {"model_type": "qwen", "visual": {}}})
    with pytest.raises(UnsupportedError, match="Qwen-VL"):
        tokenloom.load(tmp_path)


def test_kimi(tmp_path):
    lead, others = r"[^\r\n\p{L}\p{N}]?", r"\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]"
    upper, lower = rf"[\p{{Lu}}\p{{Lt}}{others}]", rf"[\p{{Ll}}{others}]"
    ending = "(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    pattern = rf"[\p{{Han}}]+|{lead}{upper}*{lower}+{ending}|{lead}{upper}+{lower}*{ending}"
    pattern += r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    ranks = data_path("native/r50k_base.tiktoken")
    listed = {"50257": {"content": "[EOS]", "special": True}, "50259": {"content": "<think>"}}
    config = {"tokenizer_class": "TikTokenTokenizer", "added_tokens_decoder": listed}
    write_folder(tmp_path, {"tiktoken.model": ranks.read_bytes(), "tokenizer_config.json": config})
    tokenizer = tokenloom.load(tmp_path)
    assert_same_ids(tokenizer.encode, tiktoken_encoding(ranks, pattern).encode_ordinary)
    assert tokenizer.encode("[EOS]<|reserved_token_50258|><think>") == [50257, 50258, 50259]
    assert (tokenizer.eos_id, tokenizer.vocab_size) == (50257, 50256 + 256)


def test_glm_4(tmp_path):
    listed = {str(id): {"content": text} for id, text in ((258, "[gMASK]"), (259, "<sop>"))}
    config = {"tokenizer_class": "ChatGLM4Tokenizer", "added_tokens_decoder": listed}
    files = {"tokenizer.model": rank_file(b"11", b"111"), "tokenizer_config.json": config}
    assert tokenloom.load(write_folder(tmp_path, files)).encode("11111") == [258, 259, 257, 256]


@pytest.mark.parametrize("name", ["InternLM2", "Baichuan", "Yi"])
def test_classes_like_llamas(name, tmp_path):
    proto = need("sentencepiece.sentencepiece_model_pb2").ModelProto()
    proto.ParseFromString(data_path("native/mistral-v1.model").read_bytes())
    proto.pieces.add(piece="[UNUSED_TOKEN_0]")
    listed = {"32000": {"content": "<|im_end|>", "special": True}}
    config = {"tokenizer_class": f"{name}Tokenizer", "added_tokens_decoder": listed}
    write_folder(tmp_path, {"tokenizer.model": proto.SerializeToString()})
    for stated, first in (({}, [1]), ({"add_bos_token": False}, [])):
        write_folder(tmp_path, {"tokenizer_config.json": config | stated})
        assert tokenloom.load(tmp_path).encode("Hi there<|im_end|>") == [*first, 15359, 736, 32000]


def test_rwkv_world(tmp_path):
    config = {"tokenizer_class": "Rwkv6Tokenizer", "bos_token": "<s>", "eos_token": "<s>"}
    config |= {"added_tokens_decoder": {"0": {"content": "<s>", "special": True}}}
    files = {"rwkv_vocab_v20230424.txt": b"1 'a' 1\n2 'aa' 2\n", "tokenizer_config.json": config}
    tokenizer = tokenloom.load(write_folder(tmp_path, files))
    assert (tokenizer.encode("aaa<s>"), tokenizer.eos_ids) == ([2, 1, 0], (0,))
