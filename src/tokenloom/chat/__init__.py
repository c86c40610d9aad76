"""Conversations to ids, through a model's own chat template. `renderer` is the way in.

Importing the package does not import Jinja, since `suppression` can usually do without it.
"""

from tokenloom.chat.result import Chat

__all__ = ["Chat"]
