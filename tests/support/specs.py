from tokenloom.loading.reading import read_spec
from tokenloom.loading.sources import find


def load_spec(source, *, revision=None, subfolder=None, token=None, **options):
    """What `load` reads, without compiling it."""
    return read_spec(find(source, revision, subfolder, token), **options)
