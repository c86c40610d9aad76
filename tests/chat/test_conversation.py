import pickle
from datetime import date
from functools import cache
from pathlib import Path

import pytest

import tokenloom
from tests.support.chat import TEMPLATES, TOOLS, chat, learnt, say, tool_use, trl_template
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
        yield tool_use(model), TOOLS
        yield tool_use(model, reasoning="I should look."), TOOLS
        yield tool_use(model, reasoning="I should look.")[:2], TOOLS
        yield [*tool_use(model, reasoning="I should look."), *turns[:2]], TOOLS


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
        with_marks = chat(model, messages, tools=tools, template=marked)
        assert with_marks.assistant_mask == theirs["assistant_masks"]
        # Some marked templates also change the text, such as by keeping earlier reasoning.
        ours = chat(model, messages, tools=tools)
        if ours.ids == theirs["input_ids"]:
            assert ours.assistant_mask == theirs["assistant_masks"]
            compared += 1
    assert compared >= 3


def test_turns_that_the_template_rewrites():
    messages = [*tool_use("qwen3", reasoning="Hm."), say("user", "Sure?"), say("assistant", "Yes")]
    assert learnt("qwen3", chat("qwen3", messages, tools=TOOLS, add_generation_prompt=True)) == [
        '<tool_call>\n{"name": "weather", "arguments": {"city": "Oslo"}}\n</tool_call><|im_end|>\n',
        "Yes.<|im_end|>\n",
        "<think>\n\n</think>\n\nYes<|im_end|>\n",
    ]


def test_what_the_prompt_supplies_is_not_learnt():
    messages = [say("user", "Hi"), say("assistant", "Hello")]
    result = chat("qwen3", messages, variables={"enable_thinking": False})
    assert learnt("qwen3", result) == ["Hello<|im_end|>\n"]
    first, second = learnt("deepseek_v3", chat("deepseek_v3", tool_use("deepseek_v3")))
    assert first.startswith("<｜tool▁calls▁begin｜>")
    assert second == "Yes.<｜end▁of▁sentence｜>"


@pytest.mark.parametrize(
    ("template", "reason"),
    [
        ("{{ messages | map(attribute='content') | join }}", "wrote 0 turns for 2"),
        ("{% for m in messages %}{{ m.role }}: {{ m.content }}{% endfor %}", "does not start with"),
        ("{% for m in messages if m.role != 'tool' %}-{{ m.content }}{% endfor %}", "of its own"),
    ],
)
def test_a_mask_that_cannot_be_found_is_an_error(template, reason):
    result = chat("qwen3", tool_use("qwen3"), template=template)
    assert "Oslo" in result.text
    for either in (result, pickle.loads(pickle.dumps(result))):
        with pytest.raises(ValueError, match=reason):
            either.assistant_mask  # noqa: B018


def test_no_answer_gives_no_mask():
    with pytest.raises(ValueError, match="no message has the role 'assistant'"):
        chat("qwen3", [say("human", "Hi"), say("gpt", "Hello")]).assistant_mask  # noqa: B018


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
    ],
)
def test_bad_input(messages, options, error, words):
    with pytest.raises(error, match=words) as caught:
        tokenizer("copies/gemma3").chat(messages, **options)
    assert isinstance(caught.value, tokenloom.TokenloomError)


def test_a_tokenizer_without_a_template():
    with pytest.raises(ValueError, match="has no chat template"):
        tokenizer().chat([say("user", "Hi")])
