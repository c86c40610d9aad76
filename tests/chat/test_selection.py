import pytest

from tests.support.chat import TEMPLATES, chat, learnt, say, trl_template


def talk(*weights):
    answers = (say("assistant", f"A{n}", weight=weight) for n, weight in enumerate(weights))
    return [message for answer in answers for message in (say("user", "Q"), answer)]


@pytest.mark.parametrize("model", TEMPLATES)
@pytest.mark.parametrize("suffix", ["", "_training"], ids=["stock", "with generation tags"])
def test_train_on_and_weight_choose_among_the_answers(model, suffix):
    def runs(*weights, **options):
        source = trl_template(TEMPLATES[model] + suffix)
        return learnt(model, chat(model, talk(*weights), template=source, **options))

    first, second, third = runs(None, 1, 1.0)
    assert runs(1, 0, True) == [first, third]
    assert runs(0.0, 1, False) == [second]
    assert runs(1, 1, 1, train_on="last") == [third]


def test_labels():
    result = chat("llama3_1", talk(0, 1))
    assert result.labels == [-100] * (len(result.ids) - 3) + result.ids[-3:]


@pytest.mark.parametrize(
    ("weights", "train_on", "words"),
    [
        ((0, 0), "all", "every answer has the weight 0"),
        ((1, 0), "last", "the last answer has the weight 0"),
        ((1, 0.5), "all", r"messages\[3\] has the weight 0.5; it must be 0 or 1"),
        (("0",), "all", "has the weight '0'"),
        ((1,), "first", "train_on must be one of 'all', 'last'"),
    ],
)
def test_nothing_or_something_unclear_to_learn(weights, train_on, words):
    with pytest.raises(ValueError, match=words):
        chat("qwen3", talk(*weights), train_on=train_on).labels  # noqa: B018
