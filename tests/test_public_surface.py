import pytest

from tests.support.data import need
from tools.public_surface import SECTIONS, recorded

EXTRAS = {
    "tokenloom.compat": ("torch", "spacy", "transformers"),
    "tokenloom.compat.spacy": ("spacy",),
    "tokenloom.compat.transformers": ("transformers",),
}


@pytest.mark.parametrize("section", SECTIONS)
def test_the_public_surface_is_as_recorded(section):
    """After an addition, run `python -m tools.public_surface`. Nothing may be taken away."""
    for module in EXTRAS.get(section, ()):
        need(module)
    assert list(SECTIONS[section]()) == recorded()[section]
