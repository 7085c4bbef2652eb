"""A model behind any OpenAI-compatible endpoint."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import openai

from .errors import EvalError

Message = Mapping[str, Any]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    args: dict[str, Any] | None
    """None if the model wrote something other than a JSON object."""


@dataclass(frozen=True)
class Reply:
    text: str
    calls: tuple[ToolCall, ...]
    message: Message
    """The reply as a message, to append to the history."""


def function(name: str, description: str, **arguments: str) -> Message:
    """A tool's definition. Each argument is required, and given by its JSON Schema type."""
    properties = {argument: {"type": kind} for argument, kind in arguments.items()}
    schema = {"type": "object", "properties": properties, "required": list(arguments)}
    definition = {"name": name, "description": description, "parameters": schema}
    return {"type": "function", "function": definition}


def _call(call: Message) -> ToolCall:
    try:
        args = json.loads(call["function"]["arguments"])
    except ValueError:
        args = None
    return ToolCall(call["id"], call["function"]["name"], args if isinstance(args, dict) else None)


class Chat:
    """Asks at temperature 0, and asks each thing once.

    With `cache`, replies are kept in that folder, so a run that was stopped goes on where it was.
    """

    def __init__(
        self, url: str, model: str, *, key: str = "", seed: int = 0, cache: Path | None = None
    ) -> None:
        self.url, self.model, self._seed, self._cache = url, model, seed, cache
        # Given no key, the library would send OPENAI_API_KEY to whatever endpoint this is.
        self._client = openai.OpenAI(base_url=url, api_key=key or "none", timeout=600)
        self._replies: dict[str, Message] = {}

    def complete(
        self, messages: Sequence[Message], tools: Sequence[Message] = (), *, max_tokens: int = 200
    ) -> Reply:
        request: dict[str, Any] = {
            "model": self.model,
            "messages": list(messages),
            "temperature": 0,
            "seed": self._seed,
            "max_tokens": max_tokens,
            **({"tools": list(tools)} if tools else {}),
        }
        name = hashlib.sha256(json.dumps([self.url, request], sort_keys=True).encode()).hexdigest()
        if name not in self._replies:
            self._replies[name] = self._kept(name, request)
        message = self._replies[name]
        return Reply(message["content"], tuple(map(_call, message.get("tool_calls", ()))), message)

    def _kept(self, name: str, request: dict[str, Any]) -> Message:
        if self._cache is None:
            return self._ask(request)
        if not (path := self._cache / f"{name}.json").exists():
            exchange = {"request": request, "reply": self._ask(request)}
            self._cache.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".part").write_text(json.dumps(exchange, indent=1), encoding="utf-8")
            path.with_suffix(".part").replace(path)
        reply: Message = json.loads(path.read_bytes())["reply"]
        return reply

    def _ask(self, request: dict[str, Any]) -> Message:
        try:
            message = self._client.chat.completions.create(**request).choices[0].message
            calls = [call.model_dump(exclude_none=True) for call in message.tool_calls or ()]
        except openai.APIError as error:
            raise EvalError(f"{self.url} did not answer: {error}") from error
        except (AttributeError, IndexError, TypeError, ValueError) as error:
            raise EvalError(f"{self.url} answered with no chat completion") from error
        reply: dict[str, Any] = {"role": "assistant", "content": message.content or ""}
        return {**reply, "tool_calls": calls} if calls else reply
