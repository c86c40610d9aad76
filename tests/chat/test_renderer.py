import pickle
from datetime import date
from functools import cache
from pathlib import Path

import pytest
from msgspec.structs import replace

import tokenloom
from tests.support.chat import (
    TEMPLATES,
    TOOLS,
    call,
    chat,
    learnt,
    parts,
    say,
    stock_templates,
    tool_use,
    tools_for,
    trl_template,
)
from tests.support.corpus import tokenizer
from tests.support.data import CORPORA, data_path, need, sample


@cache
def reference(model):
    """Not AutoTokenizer, which in transformers 5.20 drops the spaces of DeepSeek's text."""
    kind = need("transformers").PreTrainedTokenizerFast
    return kind.from_pretrained(data_path(f"copies/{model}"))


def conversations(model):
    texts = [text for corpus in CORPORA for text in sample(corpus, 2, 600)]
    turns = [say(("user", "assistant")[index % 2], text) for index, text in enumerate(texts)]
    yield turns, None
    yield [say("system", "Be brief."), *turns[:2]], None
    yield [say("user", " <table>\n\n\n<b>1 < 2</b> <|"), say("assistant", "\n\n<table> ")], None
    yield [say("user", ""), say("assistant", "")], None
    if model != "gemma3":
        yield tool_use(model), tools_for(model)
        yield tool_use(model, reasoning="I should look."), tools_for(model)
        yield tool_use(model, reasoning="I should look.")[:2], tools_for(model)
        yield [*tool_use(model, reasoning="I should look."), *turns[:2]], tools_for(model)


@pytest.mark.parametrize("model", TEMPLATES)
@pytest.mark.parametrize("prompt", [False, True])
def test_harmless_text_gives_what_transformers_gives(model, prompt):
    source = trl_template(TEMPLATES[model])
    for messages, tools in conversations(model):
        options = {"tools": tools, "add_generation_prompt": prompt}
        ours = chat(model, messages, **options)
        apply = reference(model).apply_chat_template
        assert ours.text == apply(messages, chat_template=source, tokenize=False, **options)
        assert ours.ids == apply(messages, chat_template=source, **options)["input_ids"]


@pytest.mark.parametrize("model", TEMPLATES)
def test_masks_equal_those_of_marked_templates(model):
    marked = trl_template(f"{TEMPLATES[model]}_training")
    compared = 0
    for messages, tools in conversations(model):
        theirs = reference(model).apply_chat_template(
            messages, tools=tools, chat_template=marked, return_assistant_tokens_mask=True
        )
        with_marks = chat(model, messages, tools=tools, template=marked, verbatim=True)
        assert with_marks.assistant_mask == theirs["assistant_masks"]
        # Some marked templates also change the text, such as by keeping earlier reasoning.
        ours = chat(model, messages, tools=tools)
        if ours.ids == theirs["input_ids"]:
            assert ours.assistant_mask == theirs["assistant_masks"]
            compared += 1
    assert compared >= 3


def test_the_result_outlives_changes_to_the_messages():
    messages = [say("user", "Hi"), say("assistant", "Hello")]
    result = chat("llama3_1", messages)
    messages.pop()["role"] = "user"
    assert learnt("llama3_1", pickle.loads(pickle.dumps(result))) == ["Hello<|eot_id|>"]


def test_a_stored_pickle_opens():
    result = pickle.loads(Path(__file__).with_name("chat_v1.bin").read_bytes())
    assert (result.text, result.ids) == ("a>b", [97, 62, 98])
    assert (result.assistant_mask, result.__rich__().plain) == ([0, 0, 1], "a>b")


@pytest.mark.parametrize(
    ("state", "words"), [((2,), "needs a newer tokenloom"), ((1, "a", [97], b"", [0]), "damaged")]
)
def test_a_pickle_that_cannot_be_read(state, words):
    with pytest.raises(tokenloom.TokenloomError, match=words):
        tokenloom.Chat.__new__(tokenloom.Chat).__setstate__(state)


def test_the_tokenizers_own_template_and_one_bos():
    tok = tokenizer("copies/gemma3")
    result = tok.chat([say("user", "Hi")], add_generation_prompt=True)
    assert isinstance(result, tokenloom.Chat)
    assert result.text == "<bos><start_of_turn>user\nHi<end_of_turn>\n<start_of_turn>model\n"
    assert result.ids.count(tok.bos_id) == 1


def test_the_date_can_be_fixed():
    fixed = {"strftime_now": date(2001, 2, 3).strftime}
    assert "date: 2001-02-03" in chat("gptoss", [say("user", "Hi")], variables=fixed).text


def test_it_shows_answers_in_colour_and_text_as_text():
    result = chat("qwen3", [say("user", "<script>\x1b[2J"), say("assistant", "Hello")])
    page = result._repr_html_()
    assert "<script" not in page
    assert page.count(", learnt") == sum(result.assistant_mask)
    assert page.count(", masked") == result.assistant_mask.count(0)
    assert "<script>\\x1b[2J" in result.__rich__().plain
    assert ", learnt" not in chat("qwen3", [say("user", "Hi")])._repr_html_()


@pytest.mark.parametrize(
    ("messages", "options", "error", "words"),
    [
        ("Hi", {}, TypeError, "messages must be a list of dicts, not str"),
        ([], {}, ValueError, "messages is empty"),
        ([[say("user", "Hi")]], {}, TypeError, r"messages\[0\] must be a dict, not list"),
        ([{"from": "human"}], {}, ValueError, r"messages\[0\] needs a 'role'.*'from'"),
        ([say("user", b"Hi")], {}, TypeError, r"messages\[0\] holds a value of type bytes"),
        ([say("user", "a")] * 2, {}, ValueError, r"line \d+, at messages\[1\]: .* must alternate"),
        ([say("user", "a")], {"tools": [len]}, TypeError, r"tools\[0\] must be a dict"),
        ([say("user", "a")], {"template": "rag"}, ValueError, r"'rag' is neither .*\('default'\)"),
        ([say("user", "a")], {"template": "\n{% if %}"}, ValueError, "chat template, line 2"),
        ([say("user", "a")], {"variables": {"tools": []}}, ValueError, "pass tools as an argument"),
        (
            [say("user", "a")],
            {"variables": {"a": {1}}},
            TypeError,
            r"variables\['a'\] holds .* set",
        ),
        ([say("user", "a")], {"trusted": "user"}, TypeError, "trusted must be a list of roles"),
        ([say("user", "a")], {"verbatim": "no"}, TypeError, "verbatim must be True or False"),
    ],
)
def test_bad_input(messages, options, error, words):
    with pytest.raises(error, match=words) as caught:
        tokenizer("copies/gemma3").chat(messages, **options)
    assert isinstance(caught.value, tokenloom.TokenloomError)


def test_a_tokenizer_without_a_template():
    with pytest.raises(ValueError, match="has no chat template"):
        tokenizer().chat([say("user", "Hi")])


@pytest.mark.parametrize(
    "written", ["{{ bos_token }}", "{{ bos_token or '' }}", "{{ bos_token | default('') }}"]
)
def test_a_bos_that_a_lone_file_does_not_name(written):
    tok = tokenloom.load(data_path("copies/qwen3/tokenizer.json"))
    options = {"messages": [say("user", "Hi")], "template": written + "{{ messages[0].content }}"}
    with pytest.raises(ValueError, match="load the model's folder, or pass bos_token in variables"):
        tok.chat(**options)
    assert tok.chat(**options, variables={"bos_token": "<|endoftext|>"}).ids[0] == 151643


@pytest.mark.parametrize("written", ["boi_token", "boi_token + 'a'", "'a' ~ boi_token | trim"])
def test_a_template_file_does_not_make_up_for_a_missing_config(tmp_path, written):
    tokenloom.load("bytes").save(tmp_path / "tokenizer.json")
    (tmp_path / "chat_template.jinja").write_text("{{" + written + "}}{{ messages[0].content }}")
    with pytest.raises(ValueError, match="boi_token is not known"):
        tokenloom.load(tmp_path).chat([say("user", "Hi")])


def test_where_an_unnamed_token_is_written_as_nothing():
    lone, messages = tokenloom.load("bytes"), [say("user", "Hi")]
    template = "{{ boi_token }}{{ messages[0].content }}"
    assert lone.chat(messages, template=template, verbatim=True).text == "Hi"
    assert tokenizer("copies/qwen3").chat(messages, template=template).text == "Hi"
    optional = "{% set own_token = '>' %}{{ own_token }}{{ boi_token | default('-') }}"
    assert lone.chat(messages, template=optional + "{{ messages[0].content }}").text == ">-Hi"


def test_a_template_gets_every_named_token():
    spec = tokenizer("hub/bert")._spec
    settings = replace(spec.settings, named_tokens=(("mask_token", "[MASK]"),))
    tok = tokenloom.Tokenizer(replace(spec, settings=settings))
    result = tok.chat([say("user", "a")], template="{{ mask_token }}{{ messages[0].content }}")
    assert result.ids == tok.encode("[MASK]a", add_special=False)


@pytest.mark.parametrize("name", stock_templates())
def test_verbatim_gives_transformers_text_whatever_it_loses(name):
    source, apply = trl_template(name), reference("qwen3").apply_chat_template
    calling = say("assistant", None, tool_calls=[call('{"city":"Oslo"}')], reasoning="Hm.")
    conversations = [
        [say("user", "Hi"), say("assistant", "No", reasoning="Hm.", tool_calls=None)],
        [say("user", parts("Hi", "there")), say("assistant", parts("No"))],
        [say("user", "Hi"), calling, say("tool", "Cold", tool_call_id="call12345")],
    ]
    compared = 0
    for messages in conversations:
        bos = {"bos_token": "<|endoftext|>"}  # Qwen has none, and some templates need one.
        options = {"tools": TOOLS, "template": source, "verbatim": True, "variables": bos}
        try:
            expected = apply(messages, tools=TOOLS, chat_template=source, tokenize=False, **bos)
        except Exception:
            with pytest.raises(ValueError, match="chat template"):
                chat("qwen3", messages, **options)
        else:
            assert chat("qwen3", messages, **options).text == expected
            compared += 1
    assert compared
