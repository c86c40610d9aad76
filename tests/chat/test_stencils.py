"""A conversation that is filled into a stencil is what `chat` gives, on any template."""

import random
from datetime import date

import pytest

from tests.support.chat import NAMED, TAG, byte_tokenizer, distinct_templates, say, trl_template
from tokenloom.chat import stencils
from tokenloom.tokenizer import renderer_of

VARIABLES = NAMED | {"strftime_now": date(2025, 1, 1).strftime}
WORDS = ["Hello", "a", "x y", "é中", "<b>", "1 < 2 > 0", "'\"\\", "A\n\nB", "A\r\nB", "assistant"]
WORDS += [
    "user",
    "/no_think",
    "Here",
    "{",
    "<",
    "|>",
    "think>",
    "None",
    "0",
    "B&B",
    "word " * 20 + ".",
]
FORMS = [
    [("user", "{}"), ("assistant", "{}")],
    [
        ("system", "{}"),
        ("user", " {}\n"),
        ("assistant", "\n{} "),
        ("user", "{}"),
        ("assistant", "{}"),
    ],
    [("user", "{}TAG{}"), ("assistant", "<think>\n{}\n</think>\n\n{}")],
]


@pytest.fixture
def filled(monkeypatch):
    """Gains an item for each conversation that goes through a stencil."""
    calls, original = [], stencils.Stencils._filled
    monkeypatch.setattr(stencils, "_SIGHTINGS", 1)
    monkeypatch.setattr(
        stencils.Stencils, "_filled", lambda *all: calls.append(1) or original(*all)
    )
    return calls


def outcome(make):
    try:
        chat = make()
        return chat.text, chat.ids, chat.assistant_mask
    except ValueError as error:
        return str(error)


def compare(source, conversations, train_on="all"):
    tok, options = byte_tokenizer(source), {"template": source, "variables": VARIABLES}
    ours = stencils.Stencils(*renderer_of(tok).prepare(**options), train_on)
    for messages in conversations:
        expected = outcome(lambda: tok.chat(messages, train_on=train_on, **options))  # noqa: B023
        assert outcome(lambda: ours.chat(messages)) == expected, messages  # noqa: B023


def random_conversations(source, rng, count):
    tag = rng.choice(TAG.findall(source) or ["<EOS>"])
    for form in FORMS:
        for _ in range(count):
            words = lambda: rng.choices(WORDS, k=2)  # noqa: E731
            yield [say(role, text.replace("TAG", tag).format(*words())) for role, text in form]


def test_every_stock_template(filled):
    rng, used = random.Random(0), 0
    for source in map(trl_template, distinct_templates()):
        filled.clear()
        compare(source, random_conversations(source, rng, 3), rng.choice(["all", "last"]))
        used += bool(filled)
    assert used > 0.7 * len(distinct_templates())


@pytest.mark.parametrize(
    ("expression", "is_filled"),
    [
        ("c | trim", True),
        ("c.lstrip('\\n') if c and c is string and c | length > 0", True),
        ("c.replace('\\r\\n', '\\n').split('x')[-1] ~ c", True),
        ("c ~ ('!' if 'Hel' in c or c == 'a' or c.endswith('.'))", True),
        ("c[:30]", False),
        ("c[0] ~ c", False),
        ("c ~ (c | length > 30)", False),
        ("c ~ (c in 'a b')", False),
        ("c ~ (c in ['a'])", False),
        ("c ~ (c < 'B')", False),
        ("c ~ (c is lower)", False),
        ("c ~ ('>H' in '>' ~ c)", False),
        ("c ~ (c == messages[0].content)", False),
        ("c ~ ('a' in [c])", False),
        ("c ~ {'a': 1}.get(c)", False),
        ("c ~ (messages | selectattr('content', 'eq', 'a') | list | length)", False),
        ("c | upper", False),
        ("c | tojson", False),
        ("'' | safe + c", False),
        ("[c]", False),
        ("c | list | join", False),
        ("c.strip('a')", False),
        ("c.split() | join(' ')", False),
        ("c | replace('\\\\', '/')", False),
        ("c['upper']()", False),
        ("'' }}{% set f = c.upper %}{{ f()", False),
        ("'' }}{% filter upper %}{{ c }}{% endfilter %}{{ ''", False),
        ("'' }}{% set s | upper %}{{ c }}{% endset %}{{ s", False),
        ("'' }}{% for x in c %}{{ x if x != 'a' }}{% endfor %}{{ ''", False),
        ("'' }}{% with s = c %}{{ s | upper }}{% endwith %}{{ ''", False),
    ],
)
def test_what_a_template_may_do_with_a_text(filled, expression, is_filled):
    turn = "{% set c = m.content %}<|{{ m.role }}|>{{ " + expression + " }}<end>"
    source = "{% for m in messages %}" + turn + "{% endfor %}"
    compare(source, ([say("user", "a"), say("assistant", word)] for word in WORDS))
    compare(source, ([say("user", "Hi"), say("assistant", word)] for word in WORDS))
    assert bool(filled) == is_filled


def test_an_answer_that_starts_like_the_generation_prompt(filled):
    source = (
        "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}<end>{% endfor %}"
        "{{ '<|assistant|>Sure:' if add_generation_prompt }}"
    )
    compare(source, ([say("user", "Hi"), say("assistant", text)] for text in ("No", "Sure: no")))
    assert len(filled) == 1


def test_weights_reasoning_and_other_fields_are_part_of_the_shape(filled):
    conversations = [
        [
            say("user", "Hi"),
            say("assistant", "No", **first),
            say("user", "So"),
            say("assistant", "Yes", **last),
        ]
        for first in ({}, {"weight": 0}, {"weight": 2}, {"name": "A"}, {"tool_calls": None})
        for last in ({}, {"reasoning": "Hm."}, {"reasoning": ""})
    ]
    compare(trl_template("qwen3"), conversations)
    assert len(filled) == 12
