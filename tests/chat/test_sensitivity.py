"""One rendering is enough, unless the template could notice that its input was escaped."""

import pytest

from tests.support.chat import (
    TEMPLATES,
    TOOLS,
    call,
    chat,
    distinct_templates,
    render,
    say,
    trl_template,
)
from tokenloom.chat.template import Template

CODE = "if a < b[0] > c: print('<td>', \"|\")"


@pytest.mark.parametrize("model", TEMPLATES)
def test_ids_and_mask_take_one_rendering(model, monkeypatch):
    def labels(text):
        return chat(model, [say("user", text), say("assistant", text)] * 2).labels

    labels("Hello there")
    original, renderings = Template.render, []
    monkeypatch.setattr(Template, "render", lambda *all: renderings.append(1) or original(*all))
    labels(CODE)
    assert len(renderings) == 1


@pytest.mark.parametrize(
    "expression",
    [
        "c | e",
        "'' | safe + c",
        "c | title",
        "c | urlencode",
        "[c] | map('e') | join",
        "[c, 'z'] | sort | join",
        "[c, 'z'] | map('trim') | max",
        "{c: 1, 'z': 2} | tojson(sort_keys=true)",
        "c.split('<') | length",
        "c.strip('<>')",
        "c | trim('><')",
        "c | replace('<b', 'x')",
        "c.encode() | length",
        "c[0] == '<'",
        "'<B' in c | upper",
        "c.isascii()",
        "shout(c)",
        "'' }}{% autoescape true %}{{ c }}{% endautoescape %}{{ ''",
        "'' }}{% set tag %}<b{% endset %}{{ tag in c",
    ],
)
def test_a_step_that_would_notice(expression):
    source = "{% set c = messages[0].content %}{{ c }}{{ " + expression + " }}"
    options = {"template": source, "variables": {"shout": lambda text: text.replace("<", "!")}}
    messages = [say("user", "<b a>")]
    expected = chat("qwen3", messages, **options, verbatim=True).text
    assert chat("qwen3", messages, **options).text == expected


def test_every_stock_template_writes_what_it_would_without_escaping():
    calling = say("assistant", "", tool_calls=[call({"<b": CODE, "a": [CODE]})])
    result = say("tool", CODE, tool_call_id="call12345")
    plain = [say("user", CODE), say("assistant", f"<think>{CODE}</think>{CODE}")] * 2
    compared = 0
    for source in map(trl_template, distinct_templates()):
        for messages, tools in ((plain, None), ([plain[0], calling, result], TOOLS)):
            try:
                ours = render(source, messages, tools=tools)
            except ValueError:
                continue
            trusted = ["user", "assistant", "tool"]
            assert ours.text == render(source, messages, tools=tools, trusted=trusted).text
            compared += 1
    assert compared > 80
