"""For an agent with no framework: OpenAI's and Anthropic's message lists.

chat = Chat(warden.thread("ana"), tools=[read_inbox, send_money])
while True:
    reply = client.chat.completions.create(messages=chat.prepare(messages), ...).choices[0].message
    results = chat.run(reply)
    messages += [reply, *results]
    if not results:
        break

Give `run` every reply, also the last, and a streamed one once it is whole. With Responses, a floor
rises after a trim only if you pass `store=False`. Shell calls, patches and hosted MCP approvals are
declined by name, and a `computer_call` raises `Malformed`. `save_memory`, `search_memory` and
`forget_memory` are tools to give it.
"""

import copy
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from . import _items as items
from . import _memory as memory
from ._gate import Host, inside
from ._items import ToolCall
from ._native import encode
from ._thread import Thread
from ._waiting import off_loop, wait
from .errors import CallHeld, Error, Malformed, Refused

__all__ = ["Chat", "forget_memory", "save_memory", "search_memory"]

save_memory, search_memory = memory.save_memory, memory.search_memory
forget_memory = memory.forget_memory
_Tool = Callable[..., Any]
_FUNCTIONS = (
    "function",
    "custom",
    "legacy_function",
    "tool_use",
    "function_call",
    "custom_tool_call",
)
"""The kinds of call whose result is text."""


class _Outcome(NamedTuple):
    text: str
    error: bool = False


class Chat:
    """Reports a message list before the model reads it, and runs the calls in the model's reply.

    It reads OpenAI's Chat Completions and Responses and Anthropic's Messages, as dicts or as their
    SDKs' objects.
    """

    def __init__(self, thread: Thread, tools: Iterable[_Tool] | Mapping[str, _Tool] = ()) -> None:
        named = tools if isinstance(tools, Mapping) else {tool.__name__: tool for tool in tools}
        self._host = thread.host
        self._tools = {name: _undecorated(tool) for name, tool in named.items()}
        self._prompted: tuple[Host, str] | None = None

    def prepare(self, messages: Sequence[Any], *, system: Any = None, **request: Any) -> list[Any]:
        """The messages to send: these, and the memories recalled for each turn.

        If the last is the user's and the model has finished, it starts a turn. Pass Anthropic's
        `system`, or the `instructions` of Responses, as `system`, and the rest of the request, such
        as `tools` and `previous_response_id`, as it is.
        """
        self._prompted, host = None, self._host.here()
        if isinstance(messages, str):
            messages = [{"role": "user", "content": messages}]
        prepared = host.prepare(
            messages,
            _plain,
            lambda text: {"role": "user", "content": text},
            # The SDKs' marks for a field that is left out are false.
            system=system or None,
            settings={name: value for name, value in request.items() if value},
            whole=request.get("store") is False,
            typed=True,
        )
        self._prompted = host, prepared.step
        return prepared.add_to(messages)

    def run(self, reply: Any) -> list[dict[str, Any]]:
        """Takes each of the model's replies, runs the allowed calls and gives the messages to add.

        A reply is a message, or the `output` list of Responses.
        The result of a held call tells the model how to go on. A tool's exception is its result.
        """
        if self._prompted is None:
            raise Malformed("each reply needs its prompt: call `prepare` before `run`")
        (host, step), self._prompted = self._prompted, None
        written = [*map(_plain, reply)] if isinstance(reply, list | tuple) else [_written(reply)]
        calls = [ruling.call for ruling in host.replied(step, written, tools=self._tools)]
        results = [_answer(call, self._run(host, call)) for call in _as_written(calls, written)]
        blocks = [result for result in results if result.get("type") == "tool_result"]
        return [{"role": "user", "content": blocks}] if blocks else results

    async def aprepare(
        self, messages: Sequence[Any], *, system: Any = None, **request: Any
    ) -> list[Any]:
        """`prepare`, without blocking the event loop."""
        return await off_loop(self.prepare, messages, system=system, **request)

    async def arun(self, reply: Any) -> list[dict[str, Any]]:
        """`run`, without blocking the event loop. Coroutine tools run on that loop."""
        return await off_loop(self.run, reply)

    def _run(self, host: Host, call: ToolCall) -> _Outcome:
        if call.form not in _FUNCTIONS:
            host.note(notice := f"The call was not run: this agent cannot run a `{call.form}`.")
            return _Outcome(notice, error=True)
        tool = self._tools.get(call.tool)
        if tool is None:
            return _Outcome(host.no_such_tool(), error=True)

        def invoke() -> _Outcome:
            try:
                args = (
                    json.loads(call.args.strip() or "{}")
                    if isinstance(call.args, str)
                    else call.args
                )
                return _Outcome(_shown(wait(tool(**(args or {})))))
            except Exception as error:
                if isinstance(error, Error) and not isinstance(error, Refused | CallHeld):
                    raise
                return _Outcome(f"{type(error).__name__}: {error}", error=True)

        if tool in memory.TOOLS:
            with inside(host.own(call)):
                return invoke()
        try:
            return host.run(
                call, invoke, lambda it: [items.result(call.id, it.text, error=it.error)]
            )
        except CallHeld as held:
            return _Outcome(str(held), error=True)


def _as_written(calls: list[ToolCall], written: list[Any]) -> list[ToolCall]:
    """With Anthropic's own `input`, since the host layer makes text of an integer past 64 bits."""
    contents = [one.get("content") if isinstance(one, Mapping) else None for one in written]
    blocks = [_plain(block) for one in contents if isinstance(one, list) for block in one]
    uses = [one for one in blocks if isinstance(one, Mapping) and one.get("type") == "tool_use"]
    if [one.get("id") for one in uses] != [call.id for call in calls]:
        return calls
    inputs = [copy.deepcopy(one.get("input")) for one in uses]
    return [replace(call, args=args) for call, args in zip(calls, inputs, strict=True)]


def _answer(call: ToolCall, outcome: _Outcome) -> dict[str, Any]:
    """The result, in the form that the provider takes for this kind of call."""
    id, (text, error) = call.id, outcome
    match call.form:
        case "function" | "custom":
            return {"role": "tool", "tool_call_id": id, "content": text}
        case "legacy_function":
            return {"role": "function", "name": id, "content": text}
        case "tool_use":
            return {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": error}
        case "shell_call":
            output = {"stdout": "", "stderr": text, "outcome": {"type": "exit", "exit_code": 1}}
            return {"type": "shell_call_output", "call_id": id, "output": [output]}
        case "local_shell_call":
            return {"type": "local_shell_call_output", "id": id, "output": text}
        case "apply_patch_call":
            kind = "apply_patch_call_output"
            return {"type": kind, "call_id": id, "status": "failed", "output": text}
        case "mcp_approval_request":
            kind = "mcp_approval_response"
            return {"type": kind, "approval_request_id": id, "approve": False, "reason": text}
        case "function_call" | "custom_tool_call":
            return {"type": f"{call.form}_output", "call_id": id, "output": text}
    # Such as a `computer_call`, whose only answer is a screenshot.
    raise Malformed(f"`Chat` cannot run or decline a `{call.form}`; give the model function tools")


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


def _plain(message: Any) -> Any:
    if isinstance(message, list | tuple):
        return [items.unread("a message that is a list")]
    return message.model_dump(exclude_none=True) if hasattr(message, "model_dump") else message


def _written(reply: Any) -> Any:
    plain = _plain(reply)
    return {**plain, "role": "assistant"} if isinstance(plain, Mapping) else plain
