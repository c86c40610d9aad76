import pickle

import pytest

from tokenloom import errors


@pytest.mark.parametrize(
    ("cause", "fields", "message"),
    [
        ("invalid UTF-8", {}, "invalid UTF-8"),
        ("invalid UTF-8", {"row": 0}, "texts[0]: invalid UTF-8"),
        ("must be str", {"argument": "pairs", "row": 2}, "pairs[2] must be str"),
        ("is a table", {"argument": "pairs"}, "pairs is a table"),
    ],
)
@pytest.mark.parametrize("kind", [errors.InputError, errors.AccessError, errors.MissingExtraError])
def test_the_message_is_made_of_fields_that_survive_pickling(kind, cause, fields, message):
    error = pickle.loads(pickle.dumps(kind(cause, **fields)))
    assert (str(error), error.cause, error.row) == (message, cause, fields.get("row"))
