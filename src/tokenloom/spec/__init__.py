"""The `Spec`, which describes a tokenizer as data, and the ways to make, edit and store one."""

from tokenloom.spec.types import *  # noqa: F403
