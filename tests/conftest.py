import os

import pytest

pytest.register_assert_rewrite("tests.support")

# The reference library warns on standard error whenever a process that used its threads forks.
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
