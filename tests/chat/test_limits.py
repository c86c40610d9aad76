import subprocess
import sys
import time

import pytest

import tokenloom
from tests.support.chat import say
from tokenloom.chat import limits


def render(template, messages=None):
    return tokenloom.load("bytes").chat(messages or [say("user", "Hi")], template=template).text


def repeated(first, step):
    """A template that replaces `s.a` by `step`, again and again."""
    loop = "{% for n in range(99999) %}{% set s.a = " + step + " %}{% endfor %}"
    return "{% set s = namespace(a=" + first + ") %}" + loop


@pytest.mark.parametrize(
    "template",
    [
        repeated("'\\\\'", "s.a | tojson"),
        repeated("[1]", "s.a + s.a"),
        "{{ 'a' * 2000 }}",
        "{{ 9 ** (9 ** 9) }}",
        "{{ 'a' | center(2000) | length }}",
        "{{ 'a'.ljust(2000) | length }}",
        "{{ ('%2000s' % 'a') | length }}",
        "{{ '{:>2000}'.format('a') | length }}",
        "{{ ('a' * 100).replace('a', 'b' * 100) | length }}",
        "{{ (['a' * 100] * 100) | join | length }}",
        "{% for n in range(2000) %}a{% endfor %}",
        "{% set text %}{% for n in range(2000) %}a{% endfor %}{% endset %}",
        "{% set s = namespace(a=1) %}{% for n in range(20) %}{% set s.a = s.a ~ s.a %}{% endfor %}",
        "{% macro grow(text) %}{{ grow(text + text) }}{% endmacro %}{{ grow('a') }}",
    ],
)
def test_the_limit_on_size(template, monkeypatch):
    monkeypatch.setattr(limits, "CHARACTERS", 1000)
    with pytest.raises(ValueError, match="it makes a"):
        render(template)


@pytest.mark.parametrize(
    "template",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{% macro f(n) %}{{ f(n - 1) ~ f(n - 1) if n }}{% endmacro %}{{ f(50) }}",
    ],
)
def test_the_limit_on_time(template, monkeypatch):
    monkeypatch.setattr(limits, "SECONDS", 0.05)
    with pytest.raises(ValueError, match="ran for more than"):
        render(template)


def test_waiting_is_not_running(monkeypatch):
    monkeypatch.setattr(limits, "SECONDS", 0.05)
    options = {"template": "{{ wait(0.1) or 'done' }}", "variables": {"wait": time.sleep}}
    options["verbatim"] = True
    assert tokenloom.load("bytes").chat([say("user", "Hi")], **options).text == "done"


def test_the_limit_on_all_that_is_made(monkeypatch):
    monkeypatch.setattr(limits, "ALL_CHARACTERS", 1000)
    with pytest.raises(ValueError, match="more than 1,000 characters in all"):
        render("{% set a %}{% for n in range(99) %}{{ messages }}{% endfor %}{% endset %}")


def test_messages_that_hold_themselves():
    message = say("user", [])
    message["content"].append(message)
    with pytest.raises(ValueError, match=r"messages\[0\] nests more than 100 levels"):
        render("{{ 1 }}", [message])


LARGE = "{% set large = 'a' * 10_000_000 %}"
RUNAWAYS = {
    "larger than 67,108,864 characters": [
        repeated("1", "[s.a, s.a]"),
        repeated("1", "dict(a=s.a, b=s.a)"),
        LARGE + "{{ " + " ~ ".join(["large"] * 99) + " }}",
        LARGE + "{{ " + " + ".join(["large"] * 99) + " }}",
        LARGE + "{{ [large] * 999 }}",
        LARGE + "{% for n in range(999) %}{{ large }}{% endfor %}",
        LARGE + "{{ range(999) | map('string') | join(large) }}",
        LARGE + "{{ large.join(range(999) | map('string')) }}",
        LARGE + "{{ ('{0}' * 999).format(large) }}",
        LARGE + "{{ ('a' * 999).translate({97: large}) }}",
        LARGE + "{{ ('\\n' * 999) | indent(large) }}",
        LARGE + "{{ range(999) | list | tojson(indent=large) }}",
        LARGE + "{{ large | wordwrap(1) }}",
        "{{ 'a' | center(10 ** 10) }}",
        "{{ 'a'.encode().ljust(10 ** 10) }}",
        "{{ [1] | batch(10 ** 10, 0) | list }}",
        "{{ ([[1]] * 99999) | sum(start=[]) }}",
        "{{ strftime_now('%999999999d') }}",
    ],
    "more than 16,384 bits": [repeated("2", "s.a * s.a"), "{{ 1 | round(-(10 ** 9)) }}"],
    "more than 100 levels": [
        repeated("1", "(s.a,)"),
        "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}",
        "{% for a in [1] recursive %}{{ loop([1]) }}{% endfor %}",
    ],
    "too deeply to be compiled": ["{{ " + "(" * 999 + "1" + ")" * 999 + " }}"],
    "too many statically nested": ["{% for a in [1] %}" * 30 + "{% endfor %}" * 30],
    "the limit is 262,144": ["{{ a }}" * 40_000],
}
UNDER_CAPS = """
import ast, resource, sys
import tokenloom.chat.renderer

tok, templates = tokenloom.load("bytes"), ast.literal_eval(sys.stdin.read())
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (256 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
for template in templates:
    try:
        print(len(tok.chat([{"role": "user"}], template=template).ids))
    except tokenloom.TokenloomError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_the_real_limits_refuse_under_caps_on_memory_and_time():
    cases = [(words, source) for words, sources in RUNAWAYS.items() for source in sources]
    given = repr([source for _, source in cases])
    done = subprocess.run(
        [sys.executable, "-c", UNDER_CAPS], input=given, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for (words, source), refusal in zip(cases, done.stdout.splitlines(), strict=True):
        assert words in refusal, source[:200]
