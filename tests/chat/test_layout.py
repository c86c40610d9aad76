"""Which tokens of real templates are turn markers, and which are markup."""

import pytest

from tests.support.chat import NAMED, byte_tokenizer, trl_template
from tokenloom.chat.layout import Layout
from tokenloom.chat.probing import Prober
from tokenloom.chat.template import compile_template


def turn_markers(source):
    tokens = byte_tokenizer(source)._spec.added_tokens
    return Layout(Prober(compile_template(source), NAMED), tokens).turn_markers - {*NAMED.values()}


@pytest.mark.parametrize(
    ("name", "markers"),
    [
        ("qwen3", "<|im_start|> <|im_end|> <tool_response> </tool_response>"),
        ("llama3_1", "<|start_header_id|> <|end_header_id|> <|eot_id|> <|eom_id|>"),
        ("gptoss", "<|start|> <|channel|> <|message|> <|end|> <|call|> <|return|>"),
        ("gemma4", "<|turn> <turn|> <|tool_response> <tool_response|>"),
        ("phi4_mini", "<|system|> <|user|> <|assistant|> <|tool|> <|end|>"),
        ("olmo3_instruct", "<|im_start|> <|im_end|>"),
        ("lfm2", "<|im_start|> <|im_end|> <|tool_response_start|> <|tool_response_end|>"),
        (
            "glm4moe",
            "<sop> <|system|> <|user|> <|assistant|> <|observation|> "
            "<tool_response> </tool_response>",
        ),
        (
            "deepseekv3_v3",
            "<｜User｜> <｜Assistant｜> <｜end▁of▁sentence｜> <｜tool▁outputs▁begin｜> "
            "<｜tool▁output▁begin｜> <｜tool▁output▁end｜> <｜tool▁outputs▁end｜>",
        ),
    ],
)
def test_real_templates(name, markers):
    assert turn_markers(trl_template(name)) == set(markers.split())


def test_a_role_that_only_this_template_has():
    source = (
        "{% for m in messages %}{{ '<aside>' if m.role == 'narrator' else '<turn>' }}"
        "{{ m.content }}{% endfor %}"
    )
    assert turn_markers(source) == {"<aside>", "<turn>"}


def test_a_default_system_prompt_may_mention_markup():
    source = (
        "<open>You always put the answer in <final> tags.<close>"
        "{% for m in messages %}<turn>{{ m.content }}{% endfor %}"
    )
    assert turn_markers(source) == {"<open>", "<close>", "<turn>"}


def test_a_template_that_needs_a_variable():
    source = "{{ 'a' + today }}{% for m in messages %}<turn>{{ m.content }}{% endfor %}"
    source += "{{ '<b>' if false }}"
    assert turn_markers(source) == {"<turn>"}


def test_any_tag_may_be_one_if_the_template_cannot_be_probed():
    assert turn_markers("<turn><b><think>{{ raise_exception('No') }}") == {"<turn>", "<b>"}
