import pytest

from tests.support.chat import say
from tests.support.corpus import tokenizer
from tokenloom.chat import limits


def render(template):
    return tokenizer().chat([say("user", "Hi")], template=template).text


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("  {% if true %}\na\n  {% endif %}\nb", "a\nb"),
        ("{% for n in range(9) %}{% if n > 1 %}{% break %}{% endif %}{{ n }}{% endfor %}", "01"),
        ("{% for a, b in [(1, 2), (3, 4)] if a > 1 %}{{ b }}{{ loop.last }}{% endfor %}", "4True"),
        ("{{ {'b': '<é>', 'a': 1} | tojson }}", '{"b": "<é>", "a": 1}'),
        ("{{ 2 ** 3 * 2 % 5 }}{{ '-' * 2 }}{{ '%s!' % 'a' }}{{ '{:>2}'.format(1) }}", "1--a! 1"),
        ("{{ 'ab' | replace('a', 'c') | list | join('-') | center(5) }}", " c-b "),
        ("{{ messages[0].items() | list | length }}{{ messages[0].absent is defined }}", "2False"),
        ("{{ eos_token }}{{ tools }}", "<|endoftext|>None"),
    ],
)
def test_the_dialect(template, text):
    assert render(template) == text


def test_a_message_is_not_a_template():
    messages = [say("user", "{{ 1 + 1 }}")]
    assert tokenizer().chat(messages, template="{{ messages[0].content }}").text == "{{ 1 + 1 }}"


@pytest.mark.parametrize(
    "template",
    [
        "{{ messages.__class__.__name__ }}",
        "{{ messages[0].__class__.__name__ }}",
        "{{ namespace().__class__.__name__ }}",
        "{{ messages.append(1) }}",
        "{{ messages[0].clear() }}",
    ],
)
def test_a_template_reaches_and_changes_nothing(template):
    with pytest.raises(ValueError, match="unsafe"):
        render(template)


@pytest.mark.parametrize(
    "template",
    [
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
