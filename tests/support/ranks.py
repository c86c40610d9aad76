"""OpenAI's rank files, where tiktoken and tokenloom look for them before they download."""

import hashlib
import shutil

from tests.support.data import data_path
from tokenloom.formats.tiktoken.registry import known_encodings
from tools.get_data import RANKS


def cache_ranks(folder):
    """Fills a folder for TIKTOKEN_CACHE_DIR."""
    for name in RANKS:
        key = hashlib.sha1(known_encodings()[name].address.encode()).hexdigest()
        shutil.copyfile(data_path(f"native/{name}.tiktoken"), folder / key)
