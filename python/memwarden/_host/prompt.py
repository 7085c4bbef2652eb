"""What a model reads, in terms that no framework owns."""

import ast
import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

# Python's parser takes about a hundred times its input in memory.
_LONGEST_LITERAL = 256 * 1024


def digest(*parts: object) -> str:
    """A short name for some content, the same in every process."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


@dataclass(frozen=True)
class ToolCall:
    """A call as the model wrote it. Models reuse ids, so the id alone names nothing."""

    id: str
    tool: str
    args: Mapping[str, Any] | None
    """`None` if the arguments are not a JSON object."""

    @classmethod
    def parse(cls, id: str, tool: str, args: object) -> "ToolCall":
        if isinstance(args, str):
            try:
                args = json.loads(args or "{}")
            except (ValueError, RecursionError):
                args = None
        return cls(id, tool, args if isinstance(args, Mapping) else None)

    @property
    def digest(self) -> str:
        return digest("call", self.id, self.tool, self.args)


@dataclass(frozen=True)
class Text:
    """Text in the user's role or in none. It is `external` unless the thread has it already."""

    text: str
    source: str = "prompt:unlabelled"


@dataclass(frozen=True)
class Instructions:
    """A system prompt or another template. What the operator did not declare is `external`."""

    text: str


@dataclass(frozen=True)
class Opaque:
    """Something with no text that we can see, such as an image."""

    source: str = "prompt:attachment"


@dataclass(frozen=True)
class Reply:
    """A message in the model's role. It is `external` unless we saw it written."""

    text: str
    calls: tuple[ToolCall, ...] = ()

    @property
    def digest(self) -> str:
        return digest(self.text, *(call.digest for call in self.calls))


@dataclass(frozen=True)
class Result:
    """What stands in the history as the answer to a call."""

    call: str
    text: str
    error: bool = False
    denied: bool = False
    """A person said no, in the framework's own approval flow."""


Item = Text | Instructions | Opaque | Reply | Result

_TEXT_BLOCKS = {"text", "input_text", "output_text"}
_OWN_BLOCKS = {
    "tool_use",
    "tool_call",
    "function_call",
    "thinking",
    "redacted_thinking",
    "reasoning",
    "refusal",
}


def blocks(content: Any) -> list[Item]:
    """The items of a message's content, as OpenAI, Anthropic and LangChain shape it."""
    if content is None or isinstance(content, str):
        return [Text(content)] if content else []
    items: list[Item] = []
    for block in [content] if isinstance(content, Mapping) else content:
        if isinstance(block, str):
            items.append(Text(block))
        elif block.get("type") in _TEXT_BLOCKS:
            items.append(Text(block.get("text", "")))
        elif block.get("type") not in _OWN_BLOCKS:
            items.append(Opaque())
    return items


def text_of(items: Iterable[Item]) -> str:
    return "\n".join(item.text for item in items if isinstance(item, Text))


def rest_of(items: Iterable[Item]) -> list[Item]:
    return [item for item in items if not isinstance(item, Text)]


def message(role: str, content: Any, calls: Iterable[ToolCall] = ()) -> list[Item]:
    """The items of a message that is not a tool's result."""
    items = blocks(content)
    if role == "assistant":
        # What the provider's own tools fetched was read before the reply was written.
        return [*rest_of(items), Reply(text_of(items), tuple(calls))]
    if role in ("system", "developer"):
        return [Instructions(item.text) if isinstance(item, Text) else item for item in items]
    return items


def result(call: str, content: Any, *, error: bool = False) -> list[Item]:
    items = blocks(content)
    return [Result(call, text_of(items), error), *rest_of(items)]


def response_item(item: Mapping[str, Any]) -> list[Item]:
    """An item of OpenAI's Responses API."""
    match item.get("type", "message"):
        case "message":
            return message(item.get("role", "user"), item.get("content"))
        case "function_call":
            name = ".".join(filter(None, dict.fromkeys([item.get("namespace"), item["name"]])))
            return [Reply("", (ToolCall.parse(item["call_id"], name, item["arguments"]),))]
        case "function_call_output":
            return result(item["call_id"], item["output"])
        case "reasoning":
            return []
        case kind:
            return [Opaque(f"prompt:{kind}")]


def calls_of(items: Iterable[Item]) -> list[ToolCall]:
    return [call for item in items if isinstance(item, Reply) for call in item.calls]


def shown_value(text: str) -> Any:
    """The structure in a result as the model sees it, so that `trusted_fields` can select from it.

    Frameworks show a list or a dict as JSON or as Python prints it. Anything else stays text.
    """
    if not text.lstrip().startswith(("[", "{")):
        return text
    try:
        try:
            value = json.loads(text)
        except ValueError:
            value = ast.literal_eval(text) if len(text) <= _LONGEST_LITERAL else text
        json.dumps(value, allow_nan=False)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return text
    return value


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
