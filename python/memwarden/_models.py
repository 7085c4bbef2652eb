"""What a framework's model object will send beside the messages, for the host layer to read."""

import enum
import math
from collections.abc import Iterable, Mapping
from typing import Any

from . import _items as items
from ._items import Item

_SETTINGS = (
    "tools",
    "mcp_servers",
    "previous_response_id",
    "previous_interaction_id",
    "conversation",
    "conversation_id",
    "prompt",
    "cached_content",
    "container",
    "web_search_options",
    "search_parameters",
    "data_sources",
    "plugins",
    "enable_search",
    "extra_body",
    "documents",
    "model",
)
"""By name, because a model's other fields hold its keys and its clients."""
_PROMPT = ("instructions", "system", "system_instruction", "input", "messages", "contents")
_DEEPEST = 32


def settings_in(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a model's fields or arguments by which a provider may add to the prompt, or act."""
    return {name: loose(fields[name]) for name in _SETTINGS if fields.get(name) is not None}


def prompt_in(arguments: object) -> list[Item]:
    """An SDK lays a model's extra arguments over the request, where they may replace the prompt."""
    if not isinstance(arguments, Mapping):
        return []
    return [
        items.instructions(value) if isinstance(value, str) else items.opaque("prompt:extra-body")
        for name in _PROMPT
        if (value := arguments.get(name))
    ] + prompt_in(arguments.get("extra_body"))


def together(requests: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Several sets of settings as one, in which none overrides another: any of them may be sent."""
    settings: dict[str, Any] = {}
    for request in filter(None, requests):
        settings = {"extra_body": request, "config": settings}
    return settings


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
