import pickle

import pytest
from msgspec.structs import replace

import tokenloom
from tests.support.chat import (
    NAMED,
    TOOLS,
    byte_tokenizer,
    call,
    chat,
    learnt,
    render,
    say,
    stock_templates,
    tool_use,
    trl_template,
)
from tokenloom.chat import turns

TALK = [say("user", "Q1"), say("assistant", "A1"), say("user", "Q2"), say("assistant", "A2")]
CALLING = say("assistant", None, tool_calls=[call({"city": "Oslo"})])
WITH_TOOL = [TALK[0], CALLING, say("tool", "Cold", tool_call_id="call12345"), *TALK[1:]]
PROMPT = "{% if add_generation_prompt %}<|assistant|>{% endif %}"


def answers(source, messages, **options):
    return learnt(byte_tokenizer(source), render(source, messages, **options))


def each_message(body, after=PROMPT):
    return "{% for m in messages %}" + body + "{% endfor %}" + after


def stopping_at(token, source):
    tok = byte_tokenizer(source)
    settings = replace(tok._spec.settings, eos_ids=(tok.token_to_id(token),))
    return tokenloom.Tokenizer(replace(tok._spec, settings=settings))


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


@pytest.mark.parametrize("name", stock_templates())
def test_every_stock_template(name):
    source = trl_template(name)
    has_own_marks = "endgeneration" in source
    for messages, tools in ((TALK, None), (WITH_TOOL, TOOLS), (WITH_TOOL, None)):
        try:
            result = render(source, messages, tools=tools)
        except ValueError:
            assert messages is WITH_TOOL
            continue
        runs = learnt(byte_tokenizer(source), result)
        wanted = ["Oslo", "A1", "A2"] if messages is WITH_TOOL else ["A1", "A2"]
        assert all(text in "".join(runs) for text in wanted)
        assert not any(text in "".join(runs) for text in ("Q1", "Q2", "Cold", "The weather"))
        if not has_own_marks:
            assert all(text in run for text, run in zip(wanted, runs, strict=True))
            assert not any("assistant" in run.lower() for run in runs)
            assert runs[-2].rstrip().endswith(">"), "a token must end the answer"


@pytest.mark.parametrize("name", ["glm4_7", "glm5_3", "gemma4", "deepseekv4_1_flash", "phi3_5"])
def test_templates_whose_turns_are_irregular_agree_with_their_marked_copies(name):
    source, marked = trl_template(name), trl_template(f"{name}_training")
    messages = TALK if name == "phi3_5" else WITH_TOOL
    # Gemma 4 stops at the token that opens a tool's result.
    tok = stopping_at("<|tool_response>" if name == "gemma4" else "<EOS>", source)
    ours, theirs = (tok.chat(messages, template=each, variables=NAMED) for each in (source, marked))
    # GLM writes no stop token after the last answer, and its marked copy adds one.
    added = "<|user|>" if name.startswith("glm") else ""
    assert ours.text + added == theirs.text
    *earlier, last = learnt(tok, ours)
    assert [*earlier, last + added] == learnt(tok, theirs)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        pytest.param(
            each_message("<|{{ m.role }}|>{{ m.content }}"),
            ["A1<|user|>", "A2"],
            id="the next header stops the model",
        ),
        pytest.param(
            each_message(
                "{{ '<end>' if not loop.first }}<|{{ m.role }}|>{{ m.content }}",
                "{{ '<end><|assistant|>' if add_generation_prompt }}",
            ),
            ["A1<end>", "A2"],
            id="the next turn writes the terminator",
        ),
        pytest.param(
            "<|user|>"
            + each_message(
                "{{ m.content }}{{ '<|assistant|>' if m.role == 'user' else '<EOS><|user|>' }}", ""
            ),
            ["A1<EOS>", "A2<EOS>"],
            id="each turn ends with the next header",
        ),
        pytest.param(
            each_message("{{ m.role }}: {{ m.content }}\n", ""),
            ["A1\n", "A2\n"],
            id="no generation prompt",
        ),
        pytest.param(
            each_message(
                "<t><|{{ m.role }}|>{{ m.content }}<end>",
                "<t><|system|>Go on.<end>{{ '<t><|assistant|>' if add_generation_prompt }}",
            ),
            ["A1<end>", "A2<end>"],
            id="a turn of its own before the prompt",
        ),
        pytest.param(
            "{% for i in range(messages | length) %}<|{{ messages[i].role }}|>"
            "{{ messages[i].content }}<end>{% endfor %}" + PROMPT,
            ["A1<end>", "A2<end>"],
            id="a loop over indices",
        ),
        pytest.param(
            "{% set s = namespace(a='') %}"
            + each_message(
                "{% set s.a = s.a ~ '<|' ~ m.role ~ '|>' ~ m.content ~ '<end>' %}",
                "{{ s.a }}" + PROMPT,
            ),
            ["A1<end>", "A2<end>"],
            id="output collected in a variable",
        ),
        pytest.param(
            "{% macro turn(m) %}<|{{ m.role }}|>{{ m.content }}<end>{% endmacro %}"
            "{% for m in messages[:-1] %}{{ turn(m) }}{% endfor %}{{ turn(messages[-1]) }}"
            + PROMPT,
            ["A1<end>", "A2<end>"],
            id="the last message after the loop",
        ),
        pytest.param(
            "{% macro text(m) %}{% generation %}{{ m.content }}{% endgeneration %}{% endmacro %}"
            + each_message(
                "<|{{ m.role }}|>{% if m.role == 'user' %}{{ m.content }}<end>"
                "{% else %}{{ text(m) }}{% generation %}<end>{% endgeneration %}{% endif %}"
            ),
            ["A1<end>", "A2<end>"],
            id="generation tags in a macro",
        ),
    ],
)
def test_layouts_of_turns(source, expected):
    assert answers(source, TALK) == expected


def test_the_assistants_next_header_is_no_terminator():
    source = each_message("<|{{ m.role }}|>{{ m.content }}")
    assert answers(source, [*TALK[:2], TALK[3]], add_generation_prompt=True) == ["A1", "A2"]


def test_a_second_header_is_learnt_only_if_the_model_goes_on_to_write_it():
    source = each_message(
        "{% if m.FIELD %}<|assistant|>{{ m.FIELD }}<end>{% endif %}"
        "<|{{ m.role }}|>{{ m.content }}<end>"
    )
    messages = [TALK[0], say("assistant", "A1", thinking="Hm", aside="Hm")]
    assert answers(source.replace("FIELD", "thinking"), messages) == ["Hm<end><|assistant|>A1<end>"]
    assert answers(source.replace("FIELD", "aside"), messages) == ["Hm<end>", "A1<end>"]


def test_results_that_a_call_carries_itself():
    results = [{"name": "weather", "response": "Cold"}]
    messages = [TALK[0], {**CALLING, "content": "A1", "tool_responses": results}]
    first, second = answers(trl_template("gemma4"), messages)
    assert (first.endswith("<tool_call|>"), second) == (True, "A1<turn|>\n")


def test_an_argument_that_looks_like_a_message():
    arguments = {"first": {"role": "user"}, "city": "Oslo"}
    messages = [TALK[0], say("assistant", "", tool_calls=[call(arguments)])]
    (run,) = answers(trl_template("qwen3_coder"), messages)
    assert '{"role": "user"}' in run
    assert "Oslo" in run


def test_a_header_that_swallows_white_space_is_not_learnt():
    source = each_message("<|{{ m.role }}|> {{ m.content }}<end>\n")
    spec = byte_tokenizer(source)._spec
    added = tuple(replace(t, lstrip=True, rstrip="|" in t.content) for t in spec.added_tokens)
    tok = tokenloom.Tokenizer(replace(spec, added_tokens=added))
    assert learnt(tok, tok.chat(TALK[:3], template=source)) == ["A1<end>"]


def test_a_long_conversation():
    messages = [*WITH_TOOL[:4] * 30, *TALK[2:]]
    assert len(answers(trl_template("gemma4"), messages, tools=TOOLS)) == 61


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("{{ messages | reverse | map(attribute='content') | join }}", r"messages\[1\] as a turn"),
        (
            "{% for m in messages if m.role == 'assistant' %}"
            "{{ messages[loop.index0 * 2].content }}{{ m.content }}{% endfor %}",
            r"writes messages\[2\] .* within the assistant's turn",
        ),
        (
            each_message(
                "{{ m.role }} {{ loop.index }}: {{ m.content }}",
                "{{ '>' if add_generation_prompt }}",
            ),
            r"the header of messages\[3\] .* differs from the generation prompt",
        ),
    ],
)
def test_a_mask_that_cannot_be_found_is_an_error(source, reason):
    result = render(source, TALK)
    assert "A1" in result.text
    for either in (result, pickle.loads(pickle.dumps(result))):
        with pytest.raises(ValueError, match=reason):
            either.assistant_mask  # noqa: B018


def test_the_limit_on_answers_outside_a_loop(monkeypatch):
    monkeypatch.setattr(turns, "_MOST_UNTRACED", 1)
    with pytest.raises(ValueError, match="more than 1 answers outside"):
        answers("{{ messages | map(attribute='content') | join }}", TALK)


def test_no_answer_gives_no_mask():
    with pytest.raises(ValueError, match="no message has the role 'assistant'"):
        chat("qwen3", [say("user", "Hi")]).assistant_mask  # noqa: B018
