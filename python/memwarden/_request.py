"""What a framework sends to the provider beside the messages, in the form that `prepare` takes."""

import json
from collections.abc import Mapping
from typing import Any

from . import _items as items
from ._items import Item
from ._models import loose

# An SDK lays its extra body over the request, so these take the place of the prompt that we saw.
_PROMPT = frozenset(("input", "messages", "contents", "instructions", "system"))
_UNSENT = frozenset(("extra_headers", "api_key"))


class Request:
    """The `settings` and `beside` of one prompt."""

    def __init__(self) -> None:
        self.settings: dict[str, Any] = {"tools": []}
        self.beside: list[Item] = []

    def add(self, settings: object) -> None:
        """Takes in fields of the request. What an earlier call has set stays in view."""
        if not isinstance(settings, Mapping):
            if settings:
                self.beside.append(items.unread("settings that are not a mapping"))
            return
        for key, value in settings.items():
            if value is None or key in _UNSENT:
                continue
            if key in ("extra_body", "extra_query"):
                self.add(value)
            elif key in _PROMPT:
                self.beside.append(items.opaque("prompt:extra-body"))
            elif key == "tools":
                listed = loose(value)
                self.settings["tools"] += listed if isinstance(listed, list) else [listed]
            elif not self.settings.get(key):
                self.settings[key] = loose(value)

    def describe(self, tool: str, *definition: object) -> None:
        """A third party wrote this tool's name, description and schemas."""
        text = json.dumps([tool, *definition], ensure_ascii=False, default=str)
        self.beside.append(items.described(tool, text))
