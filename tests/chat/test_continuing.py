"""A conversation that grows from ids has the text of `chat`, on every template that allows it."""

import pytest

from tests.support.chat import (
    NAMED,
    TOOLS,
    byte_tokenizer,
    call,
    distinct_templates,
    parts,
    render,
    say,
    trl_template,
)
from tests.support.data import shared_path

ASK = say("user", "Q1")
PROMPT = "{% if add_generation_prompt %}<|assistant|>{% endif %}"
TURN = "<|{{ m.role }}|>{{ m.content }}<end>"


def calling(*ids):
    return say("assistant", None, tool_calls=[call({"city": "Oslo"}, id=id) for id in ids])


def result(id):
    return say("tool", f'R "{id}"', tool_call_id=id)


def answer(number):
    return say("assistant", f"A{number}"), [say("user", f"Q{number + 1}")]


def tool_round(*ids):
    return calling(*ids), list(map(result, ids))


SCRIPTS = {
    "plain": ([ASK], None, [answer(1), answer(2), answer(3)]),
    "system": ([say("system", "Be brief."), ASK], None, [answer(1), answer(2)]),
    "tools": (
        [ASK],
        TOOLS,
        [tool_round("call00001"), tool_round("call00002"), answer(1), tool_round("call00003")],
    ),
    "parallel": ([ASK], TOOLS, [tool_round("call00001", "call00002"), answer(1)]),
}


def start(source, messages, **options):
    return byte_tokenizer(source).conversation(
        messages, template=source, variables=NAMED, **options
    )


def sampled(before, after):
    """What the model writes between two prompts, up to its stop token."""
    learnt = [index for index, flag in enumerate(after.assistant_mask) if flag]
    is_prefix = after.ids[: len(before.ids)] == before.ids
    ids = after.ids[len(before.ids) if is_prefix else learnt[0] : learnt[-1] + 1]
    while ids[-1] == ord("\n") and max(ids) > 255:
        ids.pop()
    return ids


def play(source, script, cut_off):
    """How many turns were compared with the whole text, and the refusal, if one came."""
    messages, tools, rounds = script
    tok, compared = byte_tokenizer(source), 0

    def whole(messages):
        return render(source, messages, tools=tools, add_generation_prompt=True, train_on="last")

    try:
        steps = [whole(messages)]
        replies = []
        for reply, new in rounds:
            messages = [*messages, reply, *new]
            steps.append(whole(messages))
            replies.append(sampled(*steps[-2:]))
    except ValueError:  # The template cannot write this conversation at all.
        return 0, None
    talk = start(source, script[0], tools=tools)
    assert talk.ids == steps[0].ids
    for (_, new), reply, before, after in zip(rounds, replies, steps, steps[1:], strict=False):
        # Gemma 4 stops at the token after the end of a call, which these tokenizers do not know.
        is_stop = reply[-1] > 255 and tok.id_to_token(reply[-1]) != "<tool_call|>"
        stop = reply[-1:] if cut_off and is_stop else []
        talk.add_reply(reply[: len(reply) - len(stop)])
        try:
            added = talk.add_messages(new)
        except ValueError as error:
            return compared, str(error)
        # Whatever the template makes of earlier turns, this one and the next prompt are its own.
        ending = reply[: len(reply) - len(stop)] + added
        assert tok.decode(after.ids[-len(ending) :]) == tok.decode(ending)
        if talk.ids[: len(before.ids)] == before.ids == after.ids[: len(before.ids)]:
            assert talk.ids == after.ids
            compared += 1
    return compared, None


def play_all(sources):
    compared, refused = 0, {}
    for name, source in sources.items():
        for script in SCRIPTS:
            for cut_off in (False, True) if script in ("plain", "tools") else (False,):
                try:
                    count, refusal = play(source, SCRIPTS[script], cut_off)
                except AssertionError as error:
                    raise AssertionError(f"{name}, {script}, {cut_off=}") from error
                compared += count
                if refusal:
                    refused[name] = refusal
    return compared, refused


def test_the_templates_that_llama_cpp_has_collected():
    paths = sorted(shared_path("templates").glob("*.jinja"))
    compared, refused = play_all({path.stem: path.read_text("utf-8") for path in paths})
    assert compared > 500
    # Command R7B numbers its results, and the older Mistrals move the tools to the last question.
    assert [name.split("-")[0] for name in refused] == ["CohereForAI", "Mistral", "mistralai"]


def test_the_templates_that_trl_ships():
    names = distinct_templates()
    compared, refused = play_all({name: trl_template(name) for name in names})
    assert compared > 500
    assert [*refused] == ["inkling"]
    assert "give each message of the role 'tool' a \"name\"" in refused["inkling"]


def each_message(body, before="", after=PROMPT):
    return before + "{% for m in messages %}" + body + "{% endfor %}" + after


def continued(source, *turns, messages=(ASK,), **options):
    """The text that the last of the turns adds, each after a reply that was cut off."""
    talk = start(source, messages, **options)
    for new in turns:
        talk.add_reply([*b"A1"])
        added = talk.add_messages(new)
    return byte_tokenizer(source).decode(added)


@pytest.mark.parametrize(
    ("source", "new", "words"),
    [
        (each_message("{{ loop.index }}" + TURN), [ASK], "how many messages came before"),
        (
            each_message(TURN, after="{{ messages[0].content }}" + PROMPT),
            [ASK],
            "moves an earlier user message",
        ),
        (
            each_message(
                "{% if m.role != 'system' %}" + TURN + "{% endif %}",
                "{% for m in messages if m.role == 'system' %}{{ m.content }}{% endfor %}",
            ),
            [ASK, say("system", "Late")],
            r"writes messages\[1\] \(role 'system'\) before the reply",
        ),
        ("qwen3", [ASK, say("human", "Hi")], r"leaves out messages\[1\]"),
        ("gemma3", [ASK, ASK], r"at messages\[1\]: .* must alternate"),
    ],
)
def test_what_cannot_be_continued(source, new, words):
    source = source if "{" in source else trl_template(source)
    with pytest.raises(ValueError, match=words):
        continued(source, new, new)


def test_a_switch_in_an_earlier_message_still_acts():
    source = each_message(
        "{% if '/no_think' in m.content %}{% set s.off = true %}"
        "{% elif '/think' in m.content %}{% set s.off = false %}{% endif %}" + TURN,
        "{% set s = namespace(off=false) %}",
        PROMPT + "{{ '<off>' if s.off }}",
    )
    off, on, shouted = (
        [say("user", f"Hi {word}")] for word in ("/no_think", "/think", "/NO_THINK")
    )
    assert continued(source, [ASK], [ASK], messages=off).endswith("<off>")
    assert continued(source, on, off, [ASK], [ASK]).endswith("<off>")
    assert continued(source, off, on, [ASK], [ASK]).endswith("<|assistant|>")
    assert continued(source, shouted, [ASK]).endswith("<|assistant|>")


def test_numbered_images_are_not_numbered_anew():
    source, picture = trl_template("qwen3_vl"), [say("user", [{"type": "image"}, *parts("Q")])]
    assert "<|image_pad|>" in continued(source, picture, picture)
    numbering = "{% set add_vision_id = true %}" + source
    assert "Picture 1: " in continued(numbering, picture)
    with pytest.raises(ValueError, match="how many messages came before"):
        continued(numbering, picture, picture)


def test_turns_that_no_token_closes():
    source = each_message("{{ m.role }}: {{ m.content }}\n\n", after="assistant:")
    for reply in ("A", "A\n", "A\n\n", "A\n\nuser:"):
        talk = start(source, [ASK], verbatim=True)
        talk.add_reply(list(f" {reply}".encode()))
        talk.add_messages([ASK])
        assert bytes(talk.ids) == b"user: Q1\n\nassistant: A\n\nuser: Q1\n\nassistant:"


def test_a_marker_that_opens_the_next_turn_is_written_after_any_stop():
    source = each_message("<|{{ m.role }}|>{{ m.content }}")
    tok = byte_tokenizer(source)
    for stop, expected in (("<|user|>", ""), ("<EOS>", "<|user|>"), ("", "<|user|>")):
        talk = start(source, [ASK])
        talk.add_reply(tok.encode("A" + stop, add_special=False))
        assert tok.decode(talk.add_messages([ASK])) == expected + "Q1<|assistant|>"
