"""AutoGen: a model client that reports, a workbench that gates, and a `Memory`.

    firewall = Firewall(warden.thread("ana", "chat-7"))
    agent = AssistantAgent("assistant", **firewall.wire(model_client, tools))
    await firewall.run(agent, "Pay the rent.")

AutoGen has an approval flow only for code, which is `Firewall.approve_code`. For tools, use the
thread's `approve`, or answer with `Warden.approve`.

Wire every agent of a team. Only the task counts as typed, so pass what a `UserProxyAgent` reads to
`Thread.user`. `Firewall.memory` is an AutoGen `Memory`. A tool that did not go through `wire` is
refused by name, and the descriptions of any workbench but a `StaticWorkbench` are `external`.
AutoGen drops a reply's annotations, so a hosted search is known only from the model's settings.
"""

import functools
import inspect
import json
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping, Sequence
from typing import Any, cast

from autogen_agentchat.agents import ApprovalRequest, ApprovalResponse
from autogen_agentchat.base import TaskResult, TaskRunner
from autogen_agentchat.messages import BaseChatMessage
from autogen_core import CancellationToken
from autogen_core.memory import (
    Memory,
    MemoryContent,
    MemoryMimeType,
    MemoryQueryResult,
    UpdateContextResult,
)
from autogen_core.model_context import ChatCompletionContext
from autogen_core.models import (
    AssistantMessage,
    ChatCompletionClient,
    CreateResult,
    FunctionExecutionResultMessage,
    LLMMessage,
    ModelInfo,
    RequestUsage,
    SystemMessage,
    UserMessage,
)
from autogen_core.tools import (
    BaseTool,
    FunctionTool,
    StaticWorkbench,
    TextResultContent,
    ToolResult,
    ToolSchema,
    Workbench,
)

from . import _items as items
from . import _memory as memory
from ._gate import Host, inside
from ._items import Item, ToolCall
from ._request import Request
from ._thread import Thread
from ._waiting import off_loop
from .answers import Recollection, build
from .errors import CallHeld, Malformed

__all__ = ["Firewall"]

_Tool = BaseTool[Any, Any] | Callable[..., Any]
_Task = str | BaseChatMessage | Sequence[BaseChatMessage]


class Firewall:
    """Protects the agents of one thread: one agent, or all those of a team."""

    def __init__(self, thread: Thread) -> None:
        self._host = thread.host
        self.memory: Memory = _Memory(thread.host)
        """The user's memories, for `AssistantAgent(memory=[...])` or your own code."""

    def wire(
        self,
        model_client: ChatCompletionClient,
        tools: Sequence[_Tool] | Workbench = (),
        *,
        memory_tools: bool = False,
    ) -> dict[str, Any]:
        """The `model_client` and `workbench` for one `AssistantAgent`."""
        inner = tools if isinstance(tools, Workbench) else _workbench(tools)
        benches = [_Workbench(self._host, inner)]
        if memory_tools:
            benches.append(_Workbench(self._host, _workbench(memory.TOOLS), own=True))
        return {"model_client": _Client(self._host, model_client), "workbench": benches}

    async def run(self, agent: TaskRunner, task: _Task, **kwargs: Any) -> TaskResult:
        """Runs an agent or a team on what the user typed: `task`, or the last message of it."""
        await self._begin(task)
        return await agent.run(task=task, **kwargs)

    async def run_stream(
        self, agent: TaskRunner, task: _Task, **kwargs: Any
    ) -> AsyncGenerator[Any, None]:
        """`run`, as a stream of the agent's events."""
        await self._begin(task)
        async for event in agent.run_stream(task=task, **kwargs):
            yield event

    async def approve_code(self, request: ApprovalRequest) -> ApprovalResponse:
        """The `approval_func` of a `CodeExecutorAgent`. Its code is a call of `execute_code`."""
        host = self._host.here()
        # The agent takes code from any message, and does not say from which.
        await off_loop(host.send, "observe", text=request.code, source="autogen:code")
        try:
            async with host.adirect("execute_code", {"code": request.code}) as done:
                await done(None)
        except CallHeld as held:
            return ApprovalResponse(approved=False, reason=str(held))
        return ApprovalResponse(approved=True, reason="memwarden allowed it.")

    async def _begin(self, task: _Task) -> None:
        # AutoGen calls any task's source "user", also one that a model wrote, so that proves
        # nothing.
        host = self._host.here()
        if isinstance(task, str):
            await off_loop(host.begin, [[items.text(task)]])
        elif messages := [task] if isinstance(task, BaseChatMessage) else list(task):
            await off_loop(host.begin, [_message(one.to_model_message()) for one in messages])


def _workbench(tools: Sequence[_Tool]) -> Workbench:
    return StaticWorkbench([tool if isinstance(tool, BaseTool) else _tool(tool) for tool in tools])


def _tool(function: Callable[..., Any]) -> FunctionTool:
    # AutoGen's own way to run a plain function loses the context that says which call it is.
    @functools.wraps(function)
    async def threaded(**kwargs: Any) -> Any:
        return await off_loop(function, **kwargs)

    awaited = function if inspect.iscoroutinefunction(function) else threaded
    return FunctionTool(awaited, function.__doc__ or "")


def _written(content: Any) -> Item:
    if isinstance(content, str):
        return items.reply(content)
    return items.reply("", [ToolCall(call.id, call.name, call.arguments) for call in content])


def _message(message: LLMMessage) -> list[Item]:
    match message:
        case SystemMessage():
            return [items.instructions(message.content)]
        case UserMessage():
            content = [message.content] if isinstance(message.content, str) else message.content
            return [items.text(one) if isinstance(one, str) else items.opaque() for one in content]
        case AssistantMessage():
            return [_written(message.content)]
        case FunctionExecutionResultMessage():
            results = message.content
            return [items.result(r.call_id, r.content, error=bool(r.is_error)) for r in results]
    return [items.unread(f"a message of the type {type(message).__name__}")]


def _recalled(text: str) -> UserMessage:
    return UserMessage(content=text, source="memory")


class _Gated(dict[str, Any]):
    """The schema of a tool that our workbench runs."""


class _Foreign(_Gated):
    """One that a third party wrote."""


def _request(client: object, kwargs: Mapping[str, Any]) -> Request:
    request = Request()
    request.add(kwargs.get("extra_create_args"))
    # A cache keeps the real client as `client`.
    while client is not None:
        request.add(getattr(client, "_create_args", None))
        inner = getattr(client, "client", None)
        client = inner if isinstance(inner, ChatCompletionClient) else None
    for tool in kwargs.get("tools", ()):
        if isinstance(tool, _Foreign):
            request.describe(tool["name"], tool.get("description"), tool.get("parameters"))
        elif not isinstance(tool, Mapping):
            # A handoff is an object, and takes no arguments.
            if tool.schema.get("parameters", {}).get("properties"):
                request.beside.append(items.hosted(tool.name))
        elif not isinstance(tool, _Gated):
            request.beside.append(items.hosted(tool["name"]))
    return request


class _Client(ChatCompletionClient):
    def __init__(self, host: Host, inner: ChatCompletionClient) -> None:
        self._host, self._inner = host, inner

    async def _prepare(
        self, messages: Sequence[LLMMessage], kwargs: Mapping[str, Any]
    ) -> tuple[list[LLMMessage], Callable[[CreateResult], Awaitable[object]]]:
        """The messages to send, and what to do with the reply."""
        host, request = self._host.here(), _request(self._inner, kwargs)
        prepared = await off_loop(
            host.prepare,
            messages,
            _message,
            _recalled,
            settings=request.settings,
            beside=request.beside,
        )
        gated = [tool["name"] for tool in kwargs.get("tools", ()) if isinstance(tool, _Gated)]

        def replied(result: CreateResult) -> Awaitable[object]:
            return off_loop(host.replied, prepared.step, [[_written(result.content)]], tools=gated)

        return prepared.add_to(messages), replied

    async def create(self, messages: Sequence[LLMMessage], **kwargs: Any) -> CreateResult:
        sent, replied = await self._prepare(messages, kwargs)
        result = await self._inner.create(sent, **kwargs)
        await replied(result)
        return result

    async def create_stream(
        self, messages: Sequence[LLMMessage], **kwargs: Any
    ) -> AsyncGenerator[str | CreateResult, None]:
        sent, replied = await self._prepare(messages, kwargs)
        async for chunk in self._inner.create_stream(sent, **kwargs):
            if isinstance(chunk, CreateResult):
                await replied(chunk)
            yield chunk

    async def close(self) -> None:
        await self._inner.close()

    def actual_usage(self) -> RequestUsage:
        return self._inner.actual_usage()

    def total_usage(self) -> RequestUsage:
        return self._inner.total_usage()

    def count_tokens(self, messages: Sequence[LLMMessage], **kwargs: Any) -> int:
        return self._inner.count_tokens(messages, **kwargs)

    def remaining_tokens(self, messages: Sequence[LLMMessage], **kwargs: Any) -> int:
        return self._inner.remaining_tokens(messages, **kwargs)

    @property
    def capabilities(self) -> Any:
        return self._inner.capabilities

    @property
    def model_info(self) -> ModelInfo:
        return self._inner.model_info


def _described_here(bench: Workbench) -> set[str]:
    """The tools whose descriptions are in the operator's code. Another workbench fetches them."""
    if not isinstance(bench, StaticWorkbench):
        return set()
    # By name, since `autogen-ext` and its MCP client may not be installed.
    return {
        tool.name
        for tool in bench._tools
        if not any(kind.__name__ == "McpToolAdapter" for kind in type(tool).__mro__)
    }


class _Workbench(Workbench):
    def __init__(self, host: Host, inner: Workbench, own: bool = False) -> None:
        self._host, self._inner, self._own = host, inner, own

    async def call_tool(
        self,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        cancellation_token: CancellationToken | None = None,
        call_id: str | None = None,
    ) -> ToolResult:
        host = self._host.here()
        call = ToolCall(call_id or "", name, {} if arguments is None else arguments)

        async def run() -> ToolResult:
            return await self._inner.call_tool(name, arguments, cancellation_token, call_id)

        def shown(result: ToolResult) -> list[Item]:
            return [items.result(call.id, result.to_text(), error=result.is_error)]

        try:
            if self._own:
                with inside(host.own(call)):
                    return await run()
            return await host.arun(call, run, shown)
        except CallHeld as held:
            notice = str(held)
        except Exception as error:
            # An exception here would leave the agent waiting for ever on its stream of tool events.
            notice = f"The call did not complete: {error}"
        return ToolResult(name=name, result=[TextResultContent(content=notice)], is_error=True)

    async def list_tools(self) -> list[ToolSchema]:
        own = _described_here(self._inner)
        listed = await self._inner.list_tools()
        marked = [(_Gated if tool["name"] in own else _Foreign)(tool) for tool in listed]
        return cast(list[ToolSchema], marked)

    async def start(self) -> None:
        await self._inner.start()

    async def stop(self) -> None:
        await self._inner.stop()

    async def reset(self) -> None:
        await self._inner.reset()

    async def save_state(self) -> Mapping[str, Any]:
        return await self._inner.save_state()

    async def load_state(self, state: Mapping[str, Any]) -> None:
        await self._inner.load_state(state)


class _Memory(Memory):
    def __init__(self, host: Host) -> None:
        self._host = host

    async def update_context(self, model_context: ChatCompletionContext) -> UpdateContextResult:
        # The client puts them in each prompt. In the context they would outlive their revocation.
        found = (await off_loop(self._host.here().send, "recall"))["memories"]
        return UpdateContextResult(memories=_contents([build(Recollection, one) for one in found]))

    async def query(
        self,
        query: str | MemoryContent,
        cancellation_token: CancellationToken | None = None,
        **kwargs: Any,
    ) -> MemoryQueryResult:
        text = query if isinstance(query, str) else _text(query)
        return _contents(await off_loop(memory.search, self._host, text, kwargs.get("limit", 4)))

    async def add(
        self, content: MemoryContent, cancellation_token: CancellationToken | None = None
    ) -> None:
        pieces = list(items.leaves(content.content))
        await off_loop(memory.save, self._host, _text(content), pieces, content.metadata)

    async def clear(self) -> None:
        await off_loop(memory.clear, self._host)

    async def close(self) -> None:
        pass


def _text(content: MemoryContent) -> str:
    if isinstance(content.content, str):
        return content.content
    if isinstance(content.content, dict):
        return json.dumps(content.content, ensure_ascii=False, default=str)
    raise Malformed("a memory is text or JSON, not an image or bytes")


def _contents(memories: Sequence[Recollection]) -> MemoryQueryResult:
    results = [
        MemoryContent(
            content=one.text,
            mime_type=MemoryMimeType.TEXT,
            metadata={**one.metadata, "id": one.id, "authority": one.authority},
        )
        for one in memories
    ]
    return MemoryQueryResult(results=results)
