"""For an agent with no framework: OpenAI's and Anthropic's message lists.

chat = Chat(warden.thread("ana"), tools=[read_inbox, send_money])
while True:
    reply = client.chat.completions.create(messages=chat.prepare(messages), ...).choices[0].message
    results = chat.run(reply)
    messages += [reply, *results]
    if not results:
        break
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ._host import memory, prompt
from ._host.prompt import Item, Opaque, Result, ToolCall
from ._host.thread import Thread
from ._host.waiting import off_loop, wait
from ._native import encode
from .errors import CallHeld, Error, Malformed, Refused

__all__ = ["Chat", "save_memory", "search_memory"]

save_memory, search_memory = memory.save_memory, memory.search_memory
_Tool = Callable[..., Any]


class Chat:
    """Reports a message list before the model reads it, and runs the calls in the model's reply.

    It reads OpenAI's Chat Completions and Responses and Anthropic's Messages, as dicts or as their
    SDKs' objects.
    """

    def __init__(self, thread: Thread, tools: Iterable[_Tool] | Mapping[str, _Tool] = ()) -> None:
        named = tools if isinstance(tools, Mapping) else {tool.__name__: tool for tool in tools}
        self._outer = thread
        self._tools = {name: _undecorated(tool) for name, tool in named.items()}
        self._prompted: tuple[Thread, str] | None = None

    def prepare(self, messages: Sequence[Any], *, system: Any = None) -> list[Any]:
        """The messages to send: these, and the memories recalled for this turn.

        If the last is the user's and the model has finished, it starts a turn.
        Pass Anthropic's `system`, or the `instructions` of Responses, as `system`.
        """
        self._prompted = None
        thread, plain = self._outer._here(), [_plain(message) for message in messages]
        read = [_items(message) for message in plain]
        turns = [
            place
            for place, message in enumerate(plain)
            if message.get("role") == "user" and not any(isinstance(i, Result) for i in read[place])
        ]
        if turns and turns[-1] == len(plain) - 1 and not thread._is_mid_turn():
            thread._begin(read[-1], [item for items in read[:-1] for item in items])
        items = [*prompt.message("system", system), *(item for items in read for item in items)]
        session, memories = thread._prepare(items)
        self._prompted = thread, session
        sent = list(messages)
        if memories:
            sent.insert(turns[-1] if turns else len(sent), {"role": "user", "content": memories})
        return sent

    def run(self, reply: Any) -> list[dict[str, Any]]:
        """Takes each of the model's replies, runs the allowed calls and gives the messages to add.

        A reply is a message, or the `output` list of Responses.
        The result of a held call tells the model how to go on. A tool's exception is its result.
        """
        if self._prompted is None:
            raise Malformed("each reply needs its prompt: call `prepare` before `run`")
        (thread, session), self._prompted = self._prompted, None
        listed = isinstance(reply, list | tuple)
        written = [*map(_plain, reply)] if listed else [{**_plain(reply), "role": "assistant"}]
        items = [item for message in written for item in _items(message)]
        thread._replied(session, items, tools=self._tools)
        results = [self._run(thread, call) for call in prompt.calls_of(items)]
        if listed:
            kind = "function_call_output"
            return [{"type": kind, "call_id": r.call, "output": r.text} for r in results]
        if written[0].get("tool_calls"):
            return [{"role": "tool", "tool_call_id": r.call, "content": r.text} for r in results]
        content = [
            {"type": "tool_result", "tool_use_id": r.call, "content": r.text, "is_error": r.error}
            for r in results
        ]
        return [{"role": "user", "content": content}] if content else []

    async def aprepare(self, messages: Sequence[Any], *, system: Any = None) -> list[Any]:
        """`prepare`, without blocking the event loop."""
        return await off_loop(self.prepare, messages, system=system)

    async def arun(self, reply: Any) -> list[dict[str, Any]]:
        """`run`, without blocking the event loop. Coroutine tools run on that loop."""
        return await off_loop(self.run, reply)

    def _run(self, thread: Thread, call: ToolCall) -> Result:
        tool = self._tools.get(call.tool)
        if tool is None:
            return Result(call.id, thread._gate.no_such_tool(), error=True)

        def invoke() -> Result:
            try:
                return Result(call.id, _shown(wait(tool(**(call.args or {})))))
            except Exception as error:
                if isinstance(error, Error) and not isinstance(error, Refused | CallHeld):
                    raise
                return Result(call.id, f"{type(error).__name__}: {error}", error=True)

        if tool in memory.TOOLS:
            with memory.serving(thread, call):
                return invoke()
        try:
            return thread._gate.run(call, invoke, lambda result: [result])
        except CallHeld as held:
            return Result(call.id, str(held), error=True)


def _undecorated(tool: _Tool) -> _Tool:
    """The function inside `Thread.tool`, so that a call is not gated twice."""
    wrapper, function = getattr(tool, "__memwarden_tool__", (None, None))
    inner: _Tool = function if wrapper is tool else tool  # type: ignore[assignment]
    return inner


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return value
    try:
        return json.dumps(json.loads(encode(value)), ensure_ascii=False)
    except Error:
        return str(value)


def _plain(message: Any) -> Mapping[str, Any]:
    if hasattr(message, "model_dump"):
        message = message.model_dump(exclude_none=True)
    if not isinstance(message, Mapping):
        raise Malformed(f"a message is a dict with a `role`, not {type(message).__name__}")
    if isinstance(content := message.get("content"), list | tuple):
        parts = [part if isinstance(part, str) else _plain(part) for part in content]
        return {**message, "content": parts}
    return message


def _items(message: Mapping[str, Any]) -> list[Item]:
    role, content = message.get("role"), message.get("content")
    if role is None and message.get("type", "message") != "message":
        return prompt.response_item(message)
    if not isinstance(role, str):
        raise Malformed("a message needs a `role`")
    if role == "tool":
        return prompt.result(message.get("tool_call_id", ""), content)
    parts = [p for p in content if isinstance(p, Mapping)] if isinstance(content, list) else []
    if role == "assistant":
        calls = [_call(_plain(call)) for call in message.get("tool_calls") or ()]
        uses = [part for part in parts if part.get("type") == "tool_use"]
        calls += [ToolCall.parse(use["id"], use["name"], use["input"]) for use in uses]
        # Citations mean that the provider searched the web for it.
        searched = [Opaque("prompt:web-search")] if message.get("annotations") else []
        return [*searched, *prompt.message(role, content, calls)]
    items: list[Item] = []
    if results := [part for part in parts if part.get("type") == "tool_result"]:
        for part in results:
            error = bool(part.get("is_error"))
            items += prompt.result(part["tool_use_id"], part.get("content"), error=error)
        content = [part for part in parts if part.get("type") != "tool_result"] + [
            part for part in message["content"] if isinstance(part, str)
        ]
    return items + prompt.message(role, content)


def _call(call: Mapping[str, Any]) -> ToolCall:
    function = call.get("function") or call.get("custom") or {}
    return ToolCall.parse(call.get("id", ""), function.get("name", ""), function.get("arguments"))
