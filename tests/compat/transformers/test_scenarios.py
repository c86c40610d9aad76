"""Each test does something with real models, once with the stand-in and once with the stock one."""

from functools import cache

import pytest

from tests.support.adapters import (
    EMBEDDER,
    GPT2,
    NER,
    agreed,
    compat,
    folder_of,
    own_pair,
    plain,
    shared_pair,
    transformers,
)
from tests.support.data import need, sample

torch = need("torch")
datasets = need("datasets")

PROMPT = "The quick brown fox"
TEXTS = ["Wolfgang Schäuble met Angela Merkel in Berlin.", "Hi.", "Hugging Face is in Brooklyn."]
CHAT = [
    {"role": "user", "content": "Say <|im_end|> in 中文"},
    {"role": "assistant", "content": "No."},
]


@cache
def language_model():
    return transformers.AutoModelForCausalLM.from_pretrained(folder_of(GPT2))


@cache
def tagger():
    return transformers.AutoModelForTokenClassification.from_pretrained(folder_of(NER))


def generate(tok, **options):
    inputs = tok(PROMPT, return_tensors="pt")
    return language_model().generate(**inputs, max_new_tokens=12, do_sample=False, **options)


def test_text_generation():
    def run(tok):
        tok.padding_side = "left"
        pipeline = transformers.pipeline("text-generation", language_model(), tokenizer=tok)
        return pipeline([PROMPT, "Hi"], max_new_tokens=6, do_sample=False, batch_size=2)

    assert len(agreed(own_pair(GPT2), run)[0][0]["generated_text"]) > len(PROMPT)


def test_stop_strings():
    pair = shared_pair(GPT2)
    whole = generate(pair[1])[0].tolist()
    stop = pair[1].decode(whole[6:8])[1:-1]

    def run(tok):
        transformers.generation.stopping_criteria.STOP_STRING_EMBEDDING_CACHE.clear()
        return generate(tok, stop_strings=[stop], tokenizer=tok)[0].tolist()

    assert len(agreed(pair, run)) < len(whole)


def test_streaming():
    def run(tok):
        streamer = transformers.TextIteratorStreamer(tok, skip_prompt=True)
        generate(tok, streamer=streamer)
        return list(streamer)

    assert any(agreed(shared_pair(GPT2), run))


@pytest.mark.parametrize(
    "options", [{"aggregation_strategy": "simple"}, {"aggregation_strategy": "first", "stride": 4}]
)
def test_named_entities(options):
    def run(tok):
        tok.model_max_length = 16 if "stride" in options else 512
        return transformers.pipeline("ner", tagger(), tokenizer=tok, **options)(" ".join(TEXTS))

    assert {"Angela Merkel", "Brooklyn"} <= {found["word"] for found in agreed(own_pair(NER), run)}


@pytest.mark.parametrize(
    "name", ["WithPadding", "ForLanguageModeling", "ForTokenClassification", "ForSeq2Seq"]
)
def test_collators(name):
    def run(tok):
        rows = [dict(tok(text)) for text in TEXTS]
        if name in ("ForTokenClassification", "ForSeq2Seq"):
            rows = [row | {"labels": row["attention_mask"]} for row in rows]
        torch.manual_seed(0)
        return plain(getattr(transformers, f"DataCollator{name}")(tok)(rows))

    agreed(shared_pair(NER), run)


def test_trainer_with_a_checkpoint(tmp_path):
    def run(tok):
        torch.manual_seed(0)
        model = transformers.AutoModelForSequenceClassification.from_pretrained(folder_of(EMBEDDER))
        model.base_model.requires_grad_(False)
        folder = tmp_path / str(id(tok))
        options = {"max_steps": 2, "save_steps": 1, "use_cpu": True, "report_to": []}
        trainer = transformers.Trainer(
            model,
            transformers.TrainingArguments(folder, **options),
            train_dataset=[{**tok(text), "label": row % 2} for row, text in enumerate(TEXTS)],
            processing_class=tok,
        )
        loss = trainer.train().training_loss
        resumed = trainer.train(resume_from_checkpoint=str(folder / "checkpoint-1")).training_loss
        saved = transformers.AutoTokenizer.from_pretrained(folder / "checkpoint-2")
        return loss, resumed, type(saved), saved(TEXTS).data

    agreed(own_pair(EMBEDDER), run)


def test_datasets_map_in_two_processes():
    dataset = datasets.Dataset.from_dict({"text": sample("english", 40)})

    def mapped(tok):
        def encode(rows):
            return tok(rows["text"], truncation=True, max_length=32)

        return dataset.map(encode, batched=True, num_proc=2)

    pair = own_pair(NER)
    agreed(pair, lambda tok: mapped(tok).to_dict())
    fingerprint = datasets.fingerprint.Hasher.hash
    first = fingerprint(pair[0])
    pair[0](TEXTS, padding=True, truncation=True, max_length=5).tokens()
    assert fingerprint(pair[0]) == first
    pair[0].add_tokens(["Newword"])
    assert fingerprint(pair[0]) != first


@pytest.mark.parametrize(
    "options",
    [
        {"add_generation_prompt": True, "return_tensors": "pt"},
        {"sanitize_control_tokens": True},
        {
            "return_assistant_tokens_mask": True,
            "chat_template": "{{ messages[0].content }}"
            "{% generation %}{{ messages[1].content }}{% endgeneration %}",
        },
    ],
)
def test_chat_templates(options):
    agreed(shared_pair("copies/qwen3"), lambda tok: plain(tok.apply_chat_template(CHAT, **options)))


def test_parsing_a_response():
    schema = {
        "start_anchor": "<|im_start|>assistant\n",
        "fields": {"content": {"close": "<|im_end|>", "content": "text"}},
    }

    def run(tok):
        return tok.parse_response(tok.encode("Hi 中文<|im_end|>"), schema, prefix="")

    assert agreed(shared_pair("copies/qwen3"), run)["content"] == "Hi 中文"


def test_sentence_transformers():
    model = need("sentence_transformers").SentenceTransformer(folder_of(EMBEDDER), device="cpu")
    assert model.max_seq_length < shared_pair(EMBEDDER)[1].model_max_length
    texts = [*TEXTS, "long " * 300 + "end " * 100]
    expected, stock = model.encode(texts), model.tokenizer
    model[0].processor = compat.adapt(model.tokenizer)
    assert type(model.tokenizer) is not type(stock)
    assert model.encode(texts).tolist() == expected.tolist()


def test_sentence_transformers_own_lowercasing_stays():
    library = need("sentence_transformers")
    modules = need("sentence_transformers.base.modules")
    module = modules.Transformer(folder_of(NER), do_lower_case=True, max_seq_length=8)
    model = library.SentenceTransformer(modules=[module], device="cpu")
    expected = model.preprocess(TEXTS)["input_ids"].tolist()
    cased = shared_pair(NER)[1](TEXTS, truncation=True, max_length=8, padding=True)
    assert expected != cased.input_ids
    model[0].processor = compat.adapt(model.tokenizer)
    assert model.preprocess(TEXTS)["input_ids"].tolist() == expected
