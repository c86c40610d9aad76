"""What a template would silently lose is an error that names it."""

import pytest

from tests.support.chat import TOOLS, call, chat, parts, render, say, trl_template

ASK, ANSWER = say("user", "Hi"), say("assistant", "No")
CALL = call({"city": "Oslo"})
IMAGE = {"type": "image_url", "image_url": {"url": "a.png"}}


@pytest.mark.parametrize(
    ("name", "messages", "tools", "words"),
    [
        ("qwen3", [say("human", "Hi"), ANSWER], None, r"out messages\[0\] \(role 'human'\)"),
        # The lost text also stands elsewhere, or is part of the template.
        ("qwen3", [ASK, say("gpt", "Hi")], None, r"out messages\[1\]"),
        ("qwen3", [ASK, say("gpt", "user")], None, r"out messages\[1\]"),
        ("gptoss", [ASK, say("system", "Late")], None, r"out messages\[1\] \(role 'system'\)"),
        ("gemma3", [ASK], TOOLS, r"out tools\[0\]"),
        ("gemma3", [ASK, say("assistant", "", tool_calls=[CALL])], None, r"\[1\].tool_calls\[0\]"),
        ("gemma3", [ASK, say("assistant", "", tool_calls=[call({})])], None, r"tool_calls\[0\]"),
        ("gptoss", [ASK, say("assistant", "", tool_calls=[CALL] * 2)], None, r"tool_calls\[1\]"),
        (
            "qwen3",
            [ASK, say("assistant", "", function_call=CALL["function"])],
            None,
            "function_call",
        ),
        (
            "gemma3",
            [say("user", [*parts("Hi"), {"type": "input_audio"}])],
            None,
            r"content\[1\], of type 'input_audio'",
        ),
        ("llama3_1", [say("user", [IMAGE])], None, r"write messages\[0\].content\[0\] as a dict"),
    ],
)
def test_a_loss_is_named(name, messages, tools, words):
    source = trl_template(name)
    for _ in range(2):  # A refusal is not remembered as a success.
        with pytest.raises(ValueError, match=words):
            render(source, messages, tools=tools)
    assert render(source, messages, tools=tools, verbatim=True).ids


def test_reasoning_and_text_beside_a_call_may_be_dropped():
    calling = say("assistant", "Wait", tool_calls=[CALL], reasoning="Hm.")
    text = chat("llama3_1", [ASK, calling]).text
    assert ("Oslo" in text, "Wait" in text, "Hm." in text) == (True, False, False)


def test_an_image_that_the_template_writes():
    assert (
        "<start_of_image>Hi"
        in chat("gemma3", [say("user", [{"type": "image"}, *parts("Hi")])]).text
    )


def test_a_loss_that_depends_on_more_than_the_roles():
    source = (
        "{% for m in messages if not (hide and m.role == 'user') %}"
        "{{ m.content if m.get('tool_call_id') != 'other' }}{{ m.tool_calls }}{% endfor %}"
    )
    messages = [
        ASK,
        say("assistant", "", tool_calls=[CALL]),
        say("tool", "Cold", tool_call_id=CALL["id"]),
    ]
    assert "Cold" in render(source, messages).text
    with pytest.raises(ValueError, match=r"out messages\[0\]"):
        render(source, messages, variables={"hide": True})
    with pytest.raises(ValueError, match=r"out messages\[2\]"):
        render(source, [*messages[:2], say("tool", "Cold", tool_call_id="other")])


def test_losses_in_a_long_conversation():
    talk = [ASK, ANSWER] * 40
    assert chat("qwen3", talk).text.count("Hi") == 40
    with pytest.raises(ValueError, match=r"out messages\[40\]"):
        chat("qwen3", [*talk[:40], say("human", "Hi"), *talk[41:]])
    with pytest.raises(ValueError, match=r"out messages\[41\].tool_calls\[1\]"):
        chat("gptoss", [*talk[:41], say("assistant", "", tool_calls=[CALL] * 2), *talk[42:]])
    with pytest.raises(ValueError, match=r"out messages\[0\]"):
        render("{% for m in messages[-50:] %}{{ m.content }}{% endfor %}", talk)
