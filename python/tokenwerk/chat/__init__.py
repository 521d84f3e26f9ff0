"""Chats: their formats, and how they fit a context window."""

from .._errors import ContextOverflow, TemplateError
from .results import ChatParts, FittedChat, Shortened

__all__ = ["ChatParts", "ContextOverflow", "FittedChat", "Shortened", "TemplateError"]
