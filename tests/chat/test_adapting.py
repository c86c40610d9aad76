"""Ordinary OpenAI messages come out as they do in the form that the template was written for."""

import dataclasses
import enum
import json

import numpy as np
import pytest

from tests.support.chat import (
    TOOLS,
    byte_tokenizer,
    call,
    chat,
    parts,
    render,
    say,
    stock_templates,
    tools_for,
    trl_template,
)
from tests.support.data import need

ASK = say("user", "Hi")
ARGUMENTS = {"city": "Köln", "days": None}
EMPTY = {"tool_calls": None, "function_call": None, "refusal": None, "name": None}


def tool_use(arguments, text=None, result="Cold"):
    calling = say("assistant", text, tool_calls=[call(arguments)])
    return [ASK, calling, say("tool", result, tool_call_id="call12345"), say("assistant", "No")]


def text_or_none(source, messages):
    try:
        return render(source, messages).text
    except ValueError:
        return None


@pytest.mark.parametrize("name", stock_templates())
def test_every_form_gives_the_same_text(name):
    source = trl_template(name)
    plain = render(source, [ASK, say("assistant", "No")]).text
    assert "Hi" in plain
    assert "No" in plain
    for answer in (say("assistant", "No", **EMPTY), say("assistant", "No", tool_calls=[])):
        assert render(source, [ASK | EMPTY, answer]).text == plain
    in_parts = render(source, [say("user", parts("Hi")), say("assistant", parts("No"))]).text
    assert in_parts.split() == plain.split()
    several = render(source, [say("user", parts("One", "Two"))]).text
    assert "One" in several
    assert "Two" in several
    assert "'text'" not in several

    names = ("reasoning_content", "reasoning", "thinking")
    reasoned = {render(source, [ASK, say("assistant", "No", **{key: "Hm."})]).text for key in names}
    assert len(reasoned) == 1
    assert reasoned.pop().count("Hm.") <= 1

    expected = text_or_none(source, tool_use({"city": "Oslo"}))
    assert text_or_none(source, tool_use('{"city": "Oslo"}')) == expected
    if expected:
        assert expected.count("None") == plain.count("None")
        assert not any(wrong in expected for wrong in ('\\"city', "'city':"))
        in_parts = render(
            source,
            tool_use({"city": "Oslo"}, parts("Wait"), parts("Cold"))
            if "deepseek" not in name
            else tool_use({"city": "Oslo"}, None, parts("Cold")),
        ).text
        assert "Cold" in in_parts
        assert "'text'" not in in_parts
        assert '"text"' not in in_parts


@pytest.mark.parametrize("model", ["qwen3", "llama3_1", "gptoss", "deepseek_v3"])
@pytest.mark.parametrize("arguments", [ARGUMENTS, json.dumps(ARGUMENTS, ensure_ascii=False)])
def test_arguments_are_written_as_json_once(model, arguments):
    text = chat(model, tool_use(arguments), tools=tools_for(model)).text
    assert '{"city": "Köln", "days": null}' in text


@pytest.mark.parametrize("text", [None, "", []])
def test_a_template_that_writes_calls_only_if_content_is_none(text):
    assert "Oslo" in render(trl_template("deepseekv3_v3"), tool_use({"city": "Oslo"}, text)).text


@pytest.mark.parametrize(("arguments", "reason"), [('{"city": ', "Expecting"), ("[1]", "a list")])
def test_arguments_that_are_no_json_object(arguments, reason):
    assert f'"arguments": {arguments}' in chat("qwen3", tool_use(arguments)).text
    with pytest.raises(ValueError, match=rf"messages\[1\].tool_calls\[0\]: .*{reason}"):
        chat("llama3_1", tool_use(arguments))


def test_no_arguments():
    assert '"parameters": {}' in chat("llama3_1", tool_use("")).text


def test_parts_are_joined_unless_the_template_takes_them():
    assert "One\nTwo" in chat("llama3_1", [say("user", parts("One", "Two"))]).text
    assert "OneTwo" in chat("gemma3", [say("user", parts("One", "Two"))]).text
    # Of a system prompt, Gemma 3 reads only the first part.
    assert "One\nTwo" in chat("gemma3", [say("system", parts("One", "Two")), ASK]).text


def test_other_names_for_text():
    expected = chat("qwen3", [ASK, say("assistant", "No")]).text
    asking = say("user", [{"type": "input_text", "text": "Hi"}])
    for answer in (
        say("assistant", None, refusal="No"),
        say("assistant", [{"type": "refusal", "refusal": "No"}]),
        say("assistant", ["No"]),
    ):
        assert chat("qwen3", [asking, answer]).text == expected


@pytest.mark.parametrize("result", [{"degrees": None}, [{"type": "rain"}], 3])
def test_a_result_that_is_data(result):
    assert (
        f"\n{json.dumps(result)}\n</tool_response>"
        in chat("qwen3", tool_use({}, None, result)).text
    )


def test_a_developer_message_is_a_system_prompt_where_that_role_is_unknown():
    as_system = chat("qwen3", [say("system", "Be brief."), ASK]).text
    assert chat("qwen3", [say("developer", "Be brief."), ASK]).text == as_system


def test_parts_from_a_table_have_every_field():
    content = [{"type": "text", "text": "Hi", "image": None}]
    source = trl_template("qwen2_5_vl")
    messages = np.array([say("user", np.array(content))])
    assert render(source, messages).text == render(source, [ASK]).text


def test_objects_in_place_of_dicts():
    model = need("pydantic").BaseModel

    class Function(model):
        name: str
        arguments: str

    class Call(model):
        id: str = "call12345"
        type: str = "function"
        function: Function

    class Answer(model):
        role: str = "assistant"
        content: str | None = None
        tool_calls: list[Call] | None = None

    class Role(str, enum.Enum):
        USER = "user"

    @dataclasses.dataclass
    class Question:
        role: Role
        content: str

    calls = [Call(function=Function(name="weather", arguments='{"city": "Oslo"}'))]
    expected = tool_use({"city": "Oslo"})
    for calling in (Answer(tool_calls=calls), say("assistant", None, tool_calls=calls)):
        messages = [Question(Role.USER, "Hi"), calling, expected[2], Answer(content="No")]
        assert chat("llama3_1", messages).text == chat("llama3_1", expected).text


def test_a_tool_with_unset_fields():
    tool = {**TOOLS[0], "function": {**TOOLS[0]["function"], "strict": None}}
    assert chat("qwen3", [ASK], tools=[tool]).text == chat("qwen3", [ASK], tools=TOOLS).text


def test_the_callers_messages_are_not_changed():
    messages = tool_use('{"city": "Oslo"}', result=parts("Cold"))
    chat("qwen3", messages)
    assert messages == tool_use('{"city": "Oslo"}', result=parts("Cold"))


@pytest.mark.parametrize(
    ("name", "part", "placeholder"),
    [
        ("gemma3", {"type": "image_url", "image_url": {"url": "a.png"}}, "<start_of_image>"),
        ("gemma3", {"type": "input_image", "image_url": "a.png"}, "<start_of_image>"),
        ("gemma3", {"type": "image", "image": object()}, "<start_of_image>"),
        ("qwen3_vl", {"type": "image", "image": b"PNG"}, "<|image_pad|>"),
        ("qwen3_vl", {"type": "video_url", "video_url": {"url": "a.mp4"}}, "<|video_pad|>"),
        ("gemma4", {"type": "input_audio", "input_audio": {"data": "AAAA"}}, "<|audio|>"),
        ("gemma4", {"type": "audio", "audio": {"array": np.zeros(9), "rate": 8}}, "<|audio|>"),
    ],
)
def test_the_template_writes_the_placeholder_of_a_medium(name, part, placeholder):
    source = trl_template(name)
    messages = [say("user", [part, *parts(f"What is {placeholder}?")]), say("assistant", "A cat")]
    result, id = render(source, messages), byte_tokenizer(source).token_to_id(placeholder)
    assert (result.text.count(placeholder), result.ids.count(id)) == (2, 1)
    assert id not in result.labels
