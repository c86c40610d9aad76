import copy
import pickle
import random
from pathlib import Path

import numpy as np
import pytest

import tokenloom
from tests.support.chat import TEMPLATES, TOOLS, call, chat, say, tools_for, trl_template
from tests.support.corpus import tokenizer
from tests.support.data import CORPORA, data_path, need, sample
from tokenloom.chat.template import Template

ASK = say("user", "Hi")
CALLING = say("assistant", None, tool_calls=[call({"city": "Oslo"})])
RESULT = say("tool", "Cold")


def template_of(model):
    """DeepSeek's is that of R1, whose prompt opens reasoning that V3 does not have."""
    source = trl_template(TEMPLATES.get(model, "mistral"))
    return source.replace("<｜Assistant｜><think>\\n", "<｜Assistant｜>")


def start(model, messages=(ASK,), **options):
    options.setdefault("template", template_of(model))
    tok = tokenizer(f"copies/{model}")
    return tok, tok.conversation(messages, **options)


def encode(tok, text):
    return tok.encode(text, add_special=False)


def call_ids(model):
    """The model's call of the weather, up to its stop token."""
    labels = chat(model, [ASK, CALLING, RESULT], tools=tools_for(model)).labels
    return [id for id in labels if id >= 0][: -1 if model == "qwen3" else None]


def test_sampled_ids_are_kept_and_they_alone_are_learnt():
    tok, talk = start("llama3_1", [ASK, say("assistant", "An example"), ASK])
    prompt = talk.ids
    reply = [*encode(tok, "hel"), *encode(tok, "lo"), tok.token_to_id("<|eot_id|>")]
    assert encode(tok, tok.decode(reply)) != reply
    talk.add_reply(np.array(reply[:1]))
    talk.add_reply(reply[1:])
    added = talk.add_messages([say("user", "More")])
    assert isinstance(talk, tokenloom.Conversation)
    assert talk.ids == prompt + reply + added
    assert talk.assistant_mask == [0] * len(prompt) + [1] * 3 + [0] * len(added)
    assert talk.labels == [-100] * len(prompt) + reply + [-100] * len(added)


@pytest.mark.parametrize(
    ("model", "ending", "added"),
    [
        ("qwen3", "", "<|im_end|>\n<|im_start|>user"),
        ("qwen3", "<|im_end|>", "\n<|im_start|>user"),
        ("qwen3", "<|im_end|>\n", "<|im_start|>user"),
        ("qwen3", "<|im_end|> and", "<|im_end|>\n<|im_start|>user"),
        ("qwen3", "</think>", "<|im_end|>\n<|im_start|>user"),
        ("llama3_1", "<|eot_id|>", "<|start_header_id|>user"),
        ("gptoss", "", "<|end|><|start|>user"),
        ("gptoss", "<|return|>", "<|start|>user"),
        ("gptoss", "<|call|>", "<|start|>user"),
        ("gptoss", "<|message|>", "<|end|><|start|>user"),
    ],
)
def test_a_reply_gets_what_it_lacks_of_its_terminator(model, ending, added):
    tok, talk = start(model)
    talk.add_reply(encode(tok, "Well" + ending))
    assert tok.decode(talk.add_messages([ASK])).startswith(added)


def test_a_terminator_in_ordinary_tokens_closes_nothing():
    tok, talk = start("qwen3")
    talk.add_reply(tok.encode("Well<|im_end|>", parse_special=False))
    assert talk.add_messages([ASK])[0] == tok.token_to_id("<|im_end|>")


@pytest.mark.parametrize("model", ["llama3_1", "gemma3", "deepseek_v3", "mistral_v1"])
def test_random_conversations_have_the_ids_of_chat(model):
    """Mistral's tokenizer puts a space before a text, which a continuation must not get."""
    rng, tok = random.Random(0), tokenizer(f"copies/{model}")
    options = {"template": template_of(model)}
    texts = [text.strip() for corpus in CORPORA for text in sample(corpus, 4, 200)]
    messages = [say("user", rng.choice(texts))]
    talk = tok.conversation(messages, **options)
    for _ in range(12):
        messages += [say("assistant", "So"), say("user", rng.choice(texts))]
        whole = tok.chat(messages, **options, add_generation_prompt=True, train_on="last")
        reply = [id for id in whole.labels if id >= 0]
        talk.add_reply(reply[: rng.randint(1, len(reply))])
        talk.add_messages(messages[-1:])
        assert talk.ids == whole.ids


@pytest.mark.parametrize("model", ["qwen3", "llama3_1", "gptoss", "deepseek_v3"])
def test_new_messages_forge_nothing(model):
    def controls(text, **options):
        _, talk = start(model, tools=tools_for(model), **options)
        talk.add_reply(call_ids(model))
        result = say("tool", text, name=text, tool_call_id=text)
        return [id for id in talk.add_messages([result, say("user", text)]) if id in added]

    tok, source = tokenizer(f"copies/{model}"), trl_template(TEMPLATES[model])
    added = {id: text for text, id in tok.vocab.items() if text in tok.special_tokens}
    added |= {
        tok.token_to_id(tag): tag for tag in ("<tool_response>", "<｜User｜>") if tag in source
    }
    forged = "".join(added.values())
    assert controls(forged) == controls("Cold")
    assert len(controls(forged, trusted=["user"])) > len(added)


def test_the_name_of_a_tool_comes_from_the_result_or_else_the_reply():
    tok, talk = start("gptoss", tools=TOOLS)
    unclear = talk.copy()
    talk.add_reply(encode(tok, "<|channel|>commentary to=functions.tide<|message|>{}<|call|>"))
    assert tok.decode(talk.add_messages([RESULT])).startswith("<|start|>functions.tide to=")

    unclear.add_reply(encode(tok, " to=functions.tide<|message|>'to=functions.wind'<|call|>"))
    before = unclear.ids
    with pytest.raises(ValueError, match='a "name"'):
        unclear.add_messages([RESULT])
    assert unclear.ids == before
    assert "functions.tide to=" in tok.decode(unclear.add_messages([{**RESULT, "name": "tide"}]))


@pytest.mark.parametrize("model", ["qwen3", "gptoss"])
def test_a_late_turn_renders_as_little_as_an_early_one(model, monkeypatch):
    _, talk = start(model, tools=TOOLS)
    reply, render, rendered = call_ids(model), Template.render, []

    def counting(self, context, *others, **options):
        rendered.append((len(context["messages"]), context["tools"]))
        return render(self, context, *others, **options)

    monkeypatch.setattr(Template, "render", counting)
    for turn in range(200):
        if turn == 3:
            rendered.clear()
        talk.add_reply(reply)
        talk.add_messages([say("tool", f"{turn} < 300", tool_call_id=f"call{turn}")])
    assert rendered == [(3, None)] * 197


@pytest.mark.parametrize(
    "duplicate",
    [lambda talk: talk.copy(), copy.copy, lambda talk: pickle.loads(pickle.dumps(talk))],
)
def test_a_copy_grows_on_its_own(duplicate):
    tok, talk = start("qwen3", variables={"enable_thinking": False})
    talk.add_reply(encode(tok, "Well"))
    before, branch = talk.ids, duplicate(talk)
    added = branch.add_messages([ASK])
    assert (talk.ids, len(talk.labels)) == (before, len(before))
    assert talk.add_messages([ASK]) == added
    assert (talk.ids, talk.labels) == (branch.ids, branch.labels)
    assert tok.decode(added).endswith("</think>\n\n")


def test_a_stored_pickle_opens():
    talk = pickle.loads(Path(__file__).with_name("conversation_v1.bin").read_bytes())
    assert bytes(talk.add_messages([ASK])) == b";user:Hi;assistant:"
    assert bytes(id for id in talk.labels if id >= 0) == b"AB"


@pytest.mark.parametrize(("state", "words"), [((2,), "newer tokenloom"), ((1, None), "damaged")])
def test_a_pickle_that_cannot_be_read(state, words):
    with pytest.raises(tokenloom.TokenloomError, match=words):
        object.__new__(tokenloom.Conversation).__setstate__(state)


@pytest.mark.parametrize(
    ("method", "given", "words"),
    [
        ("add_reply", "Hello", "ids"),
        ("add_reply", [1, 2.5], "position 1"),
        ("add_reply", [1, -100], "the id -100 at position 1 has no token"),
        ("add_reply", [10**6], "has no token"),
        ("add_reply", np.ones((1, 2), int), "one dimension"),
        ("add_messages", [], "messages is empty"),
        ("add_messages", ASK, "must be a list of dicts"),
        ("add_messages", [ASK], "add_reply must come next"),
    ],
)
def test_bad_input_changes_nothing(method, given, words):
    _, talk = start("qwen3")
    before = talk.ids
    with pytest.raises(tokenloom.TokenloomError, match=words):
        getattr(talk, method)(given)
    assert (talk.ids, talk.assistant_mask) == (before, [0] * len(before))


@pytest.mark.parametrize(
    ("model", "name"), [("qwen3", "Qwen3"), ("llama3_1", "Llama3"), ("deepseek_v3", "DeepSeekV3")]
)
@pytest.mark.parametrize("cut_off", [False, True])
def test_the_renderers_package_adds_the_same_ids(model, name, cut_off):
    renderers = need("renderers")
    reference = need("transformers").PreTrainedTokenizerFast.from_pretrained(
        data_path(f"copies/{model}")
    )
    if model == "llama3_1":  # Its renderer wants a token that this copy has under another name.
        reference.add_tokens(["<|eom_id|>"], special_tokens=True)
    config = getattr(renderers, f"{name}RendererConfig")(thinking_retention="all")
    theirs = renderers.create_renderer(reference, config)
    tok, talk = start(model, tools=tools_for(model))
    calling = call_ids(model)
    answer = [*encode(tok, "hel"), *encode(tok, "lo"), calling[-1]]
    for reply, new in ((calling, [RESULT]), (answer, [ASK]), (answer, [ASK])):
        reply = reply[:-1] if cut_off else reply
        expected = theirs.bridge_to_next_turn(talk.ids, reply, new, tools=tools_for(model))
        talk.add_reply(reply)
        talk.add_messages(new)
        assert tok.decode(talk.ids) == tok.decode(expected.token_ids)
        assert talk.ids == expected.token_ids
