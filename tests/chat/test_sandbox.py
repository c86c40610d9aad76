import pytest

from tests.support.chat import say
from tests.support.corpus import tokenizer


def render(template):
    return tokenizer().chat([say("user", "Hi")], template=template, verbatim=True).text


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
        ("{{ [1] + [2] + [] }}{{ 1 + 2.5 + 1 }}{{ 'a' + 'b' ~ 1 ~ absent }}", "[1, 2]4.5ab1"),
        ("{% autoescape true %}{{ '<' ~ '<' | safe }}{% endautoescape %}", "&lt;<"),
        ("{% set a, b = 1, 2 %}{% macro m(x=[a]) %}{{ x }}{% endmacro %}{{ m() }}", "[1]"),
        ("{{ [[1]] | tojson(indent=1) }}", "[\n [\n  1\n ]\n]"),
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
