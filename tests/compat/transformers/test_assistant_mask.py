"""On a stock template, the mask is what transformers gives on trl's marked copy of it."""

import pytest

from tests.support.adapters import plain, shared_pair
from tests.support.chat import TOOLS, say, tool_use, trl_template

TALK = [say("system", "Be brief."), say("user", "Hi <|eot_id|> 中"), say("assistant", "No <b>")]
LONGER = [*TALK, say("user", "Why?"), say("assistant", "Because")]
MASK = {"return_assistant_tokens_mask": True}


@pytest.mark.parametrize(
    ("conversation", "options"),
    [
        (LONGER, {}),
        (LONGER[:-1], {"add_generation_prompt": True, "date_string": "Today"}),
        (LONGER, {"truncation": True, "max_length": 47, "return_tensors": "np"}),
        (tool_use("llama3_1"), {"tools": TOOLS}),
        ([TALK, LONGER, TALK[:2]], {}),
        ([TALK, LONGER], {"padding": True, "return_tensors": "np"}),
        ([TALK, LONGER], {"padding": True, "tokenizer_kwargs": {"padding_side": "left"}}),
    ],
)
def test_a_stock_template(conversation, options):
    ours, theirs = shared_pair("copies/llama3_1")
    stock, marked = trl_template("llama3_1"), trl_template("llama3_1_training")
    expected = theirs.apply_chat_template(conversation, chat_template=marked, **MASK, **options)
    assert "1" in str(expected["assistant_masks"])
    for source in (stock, marked):
        result = ours.apply_chat_template(conversation, chat_template=source, **MASK, **options)
        assert plain(result) == plain(expected)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"tokenize": False}, "requires `return_dict=True`"),
        (
            {"chat_template": "{{ messages | reverse | map(attribute='content') | join }}"},
            "cannot find the assistant mask",
        ),
    ],
)
def test_no_mask_is_an_error(options, words):
    with pytest.raises(ValueError, match=words):
        shared_pair("copies/llama3_1")[0].apply_chat_template(LONGER, **MASK, **options)
