"""Conversations to ids, through a model's own chat template."""

from tokenloom.chat.conversation import Chats
from tokenloom.chat.result import Chat

__all__ = ["Chat", "Chats"]
