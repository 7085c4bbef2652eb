"""What a model reads and writes, in the form that the host layer takes.

A message is a list of items, or a dict in a provider's own format. An item's role proves nothing:
the host layer labels it by what the thread has seen.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Item = dict[str, Any]
Message = Sequence[Item] | Mapping[str, Any]


@dataclass(frozen=True)
class ToolCall:
    """A call as the model wrote it. Models reuse ids, so the id alone names nothing."""

    id: str
    tool: str
    args: Any
    """A mapping, or the JSON text of one. A call with anything else is never allowed."""
    form: str | None = None
    """The provider's name for this kind of call."""


def parsed(args: Any) -> Any:
    """A call's arguments, which may have been JSON text. What cannot be read stays as it is."""
    try:
        return json.loads(args or "{}") if isinstance(args, str) else args
    except (ValueError, RecursionError):
        return args


def text(text: str, source: str | None = None) -> Item:
    """Text in the user's role. With a `source` it is never taken as typed."""
    return {"item": "text", "text": text, "source": source}


def instructions(text: str) -> Item:
    """A system prompt or another template. What the operator did not declare is `external`."""
    return {"item": "instructions", "text": text}


def opaque(source: str = "attachment:file") -> Item:
    """Something whose text we cannot see, such as an image or a hosted search."""
    return {"item": "opaque", "source": source}


def kept_by_provider() -> Item:
    """History or a prompt that the provider keeps."""
    return opaque("prompt:held-by-provider")


def unread(what: str) -> Item:
    """A part that we cannot make sense of."""
    return {"item": "unread", "what": what}


def hosted(tool: str) -> Item:
    """A tool that the provider runs and that can act. A prompt with one is refused, by its name,
    unless the policy makes it low risk."""
    return {"item": "hosted", "tool": tool}


def described(tool: str, definition: str) -> Item:
    """What a third party, such as an MCP server, says of its tool."""
    return text(definition, f"description:{tool}")


def reply(text: str, calls: Iterable[ToolCall] = ()) -> Item:
    """A message in the model's role."""
    return {"item": "reply", "text": text, "calls": [vars(call) for call in calls]}


def result(call: str, text: str, *, error: bool = False, denied: bool = False) -> Item:
    """The answer to a call. It is `denied` if a person said no in the framework's own flow."""
    return {"item": "result", "call": call, "text": text, "error": error, "denied": denied}


def leaves(value: Any) -> Iterator[str]:
    """Each piece of a value that could carry a stranger's words. A plain field name cannot."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            name = str(key)
            if not (len(name) <= 32 and name.isascii() and name.replace("_", "").isalpha()):
                yield name
            yield from leaves(inner)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from leaves(inner)
    elif value is not None and not isinstance(value, bool):
        yield str(value)
