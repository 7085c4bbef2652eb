"""What a framework sends to the provider beside the messages, in the form that `prepare` takes."""

import enum
import json
import math
from collections.abc import Mapping
from typing import Any

from . import _items as items
from ._items import Item
from ._native import setting

_DEEPEST = 32


class Request:
    """The `settings` and `beside` of one prompt."""

    def __init__(self) -> None:
        self.beside: list[Item] = []
        self.offered: list[Any] = []
        """The request's `tools`."""
        self._others: list[tuple[str, Any]] = []

    def add(self, fields: object, *, of_model: bool = False) -> None:
        """Takes in those fields that the host layer reads: the rest may hold keys and clients.

        The attributes `of_model` are not sent as they are, so none of them replaces the prompt.
        """
        if not isinstance(fields, Mapping):
            if fields:
                self.beside.append(items.unread("settings that are not a mapping"))
            return
        for key, value in fields.items():
            kind = None if value is None else setting(str(key))
            if key == "tools" and kind:
                listed = loose(value)
                self.offered += listed if isinstance(listed, list) else [listed]
            elif kind == "inner":
                # A model's `config` may be an object of its client's.
                if not of_model or isinstance(value, Mapping):
                    self.add(value if isinstance(value, Mapping) else loose(value))
            elif kind == "other" or (kind and not of_model):
                self._others.append((key, loose(value)))

    @property
    def settings(self) -> dict[str, Any]:
        """No value of a field overrides another, since any of them may be the one that is sent."""
        settings: dict[str, Any] = {"tools": self.offered}
        for key, value in self._others:
            if key in settings and settings[key] != value:
                settings = {"config": settings}
            settings[key] = value
        return settings

    def may_act(self) -> bool:
        """Whether the model is given anything that could be a tool of its provider's."""
        return bool(self.offered) or any(key == "mcp_servers" for key, _ in self._others)

    def describe(self, tool: str, *definition: object) -> None:
        """A third party wrote this tool's name, description and schemas."""
        text = json.dumps([tool, *definition], ensure_ascii=False, default=str)
        self.beside.append(items.described(tool, text))


def loose(value: Any, depth: int = 0) -> Any:
    """JSON of the same shape. Providers' SDKs leave bytes and objects of their own in messages."""
    if isinstance(value, enum.Enum):
        return loose(value.value, depth)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if depth < _DEEPEST and not isinstance(value, type):
        if isinstance(value, Mapping):
            return {str(key): loose(inner, depth + 1) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return [loose(inner, depth + 1) for inner in value]
        if hasattr(value, "model_dump"):
            return loose(value.model_dump(exclude_none=True), depth + 1)
    return f"<{type(value).__name__}>"
