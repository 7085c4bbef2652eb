"""AutoGen: a model client that reports, a workbench that gates, and a `Memory`.

    firewall = Firewall(warden.thread("ana", "chat-7"))
    agent = AssistantAgent("assistant", **firewall.wire(model_client, tools))
    await firewall.run(agent, "Pay the rent.")

AutoGen has an approval flow only for code, which is `Firewall.approve_code`. For tools, use the
thread's `approve`, or answer with `Warden.approve`.
"""

import functools
import inspect
import json
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from typing import Any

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

from ._host import memory
from ._host.prompt import Instructions, Item, Opaque, Reply, Result, Text, ToolCall, leaves
from ._host.thread import Thread
from ._host.waiting import off_loop
from .answers import Recollection
from .errors import CallHeld, Malformed

__all__ = ["Firewall"]

_Tool = BaseTool[Any, Any] | Callable[..., Any]
_Task = str | BaseChatMessage | Sequence[BaseChatMessage]


class Firewall:
    """Protects the agents of one thread: one agent, or all those of a team."""

    def __init__(self, thread: Thread) -> None:
        self._thread = thread
        self.memory: Memory = _Memory(thread)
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
        benches = [_Workbench(self._thread, inner)]
        if memory_tools:
            benches.append(_Workbench(self._thread, _workbench(memory.TOOLS), own=True))
        return {"model_client": _Client(self._thread, model_client), "workbench": benches}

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
        thread = self._thread._here()
        # The agent takes code from any message, and does not say from which.
        await off_loop(thread.observe, request.code, "autogen:code")
        try:
            async with thread._gate.adirect("execute_code", {"code": request.code}) as done:
                await done(None)
        except CallHeld as held:
            return ApprovalResponse(approved=False, reason=str(held))
        return ApprovalResponse(approved=True, reason="memwarden allowed it.")

    async def _begin(self, task: _Task) -> None:
        # AutoGen calls any task's source "user", also one that a model wrote, so that proves
        # nothing.
        thread = self._thread._here()
        if isinstance(task, str):
            await off_loop(thread._begin, [Text(task)])
        elif messages := [task] if isinstance(task, BaseChatMessage) else list(task):
            read = [message.to_model_message() for message in messages]
            await off_loop(thread._begin, _items(read[-1:]), _items(read[:-1]))


def _workbench(tools: Sequence[_Tool]) -> Workbench:
    return StaticWorkbench([tool if isinstance(tool, BaseTool) else _tool(tool) for tool in tools])


def _tool(function: Callable[..., Any]) -> FunctionTool:
    # AutoGen's own way to run a plain function loses the context that says which call it is.
    @functools.wraps(function)
    async def threaded(**kwargs: Any) -> Any:
        return await off_loop(function, **kwargs)

    awaited = function if inspect.iscoroutinefunction(function) else threaded
    return FunctionTool(awaited, function.__doc__ or "")


def _written(content: Any) -> Reply:
    if isinstance(content, str):
        return Reply(content)
    return Reply("", tuple(ToolCall.parse(call.id, call.name, call.arguments) for call in content))


def _items(messages: Sequence[LLMMessage]) -> list[Item]:
    items: list[Item] = []
    for message in messages:
        match message:
            case SystemMessage():
                items.append(Instructions(message.content))
            case UserMessage():
                content = [message.content] if isinstance(message.content, str) else message.content
                items += [Text(one) if isinstance(one, str) else Opaque() for one in content]
            case AssistantMessage():
                items.append(_written(message.content))
            case FunctionExecutionResultMessage():
                items += [Result(r.call_id, r.content, bool(r.is_error)) for r in message.content]
            case _:
                items.append(Opaque())
    return items


class _Client(ChatCompletionClient):
    def __init__(self, thread: Thread, inner: ChatCompletionClient) -> None:
        self._thread, self._inner = thread, inner

    async def _prepare(self, thread: Thread, messages: Sequence[LLMMessage]) -> tuple[str, Any]:
        session, memories = await off_loop(thread._prepare, _items(messages))
        sent = list(messages)
        if memories:
            turns = [at for at, message in enumerate(sent) if isinstance(message, UserMessage)]
            recalled = UserMessage(content=memories, source="memory")
            sent.insert(turns[-1] if turns else len(sent), recalled)
        return session, sent

    async def _replied(
        self, thread: Thread, session: str, result: CreateResult, tools: Sequence[Any]
    ) -> None:
        reply = _written(result.content)
        # A workbench lists schemas. The agent's own tools, its handoffs, are objects.
        gated = {tool["name"] for tool in tools if isinstance(tool, Mapping)}
        await off_loop(thread._replied, session, [reply], tools=gated)

    async def create(self, messages: Sequence[LLMMessage], **kwargs: Any) -> CreateResult:
        thread = self._thread._here()
        session, sent = await self._prepare(thread, messages)
        result = await self._inner.create(sent, **kwargs)
        await self._replied(thread, session, result, kwargs.get("tools", ()))
        return result

    async def create_stream(
        self, messages: Sequence[LLMMessage], **kwargs: Any
    ) -> AsyncGenerator[str | CreateResult, None]:
        thread = self._thread._here()
        session, sent = await self._prepare(thread, messages)
        async for chunk in self._inner.create_stream(sent, **kwargs):
            if isinstance(chunk, CreateResult):
                await self._replied(thread, session, chunk, kwargs.get("tools", ()))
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


class _Workbench(Workbench):
    def __init__(self, thread: Thread, inner: Workbench, own: bool = False) -> None:
        self._thread, self._inner, self._own = thread, inner, own

    async def call_tool(
        self,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        cancellation_token: CancellationToken | None = None,
        call_id: str | None = None,
    ) -> ToolResult:
        thread = self._thread._here()
        call = ToolCall.parse(call_id or "", name, {} if arguments is None else arguments)

        async def run() -> ToolResult:
            return await self._inner.call_tool(name, arguments, cancellation_token, call_id)

        def shown(result: ToolResult) -> list[Item]:
            return [Result(call.id, result.to_text(), result.is_error)]

        try:
            if self._own:
                async with memory.aserving(thread, call):
                    return await run()
            return await thread._gate.arun(call, run, shown)
        except CallHeld as held:
            notice = str(held)
        except Exception as error:
            # An exception here would leave the agent waiting for ever on its stream of tool events.
            notice = f"The call did not complete: {error}"
        return ToolResult(name=name, result=[TextResultContent(content=notice)], is_error=True)

    async def list_tools(self) -> list[ToolSchema]:
        return await self._inner.list_tools()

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
    def __init__(self, thread: Thread) -> None:
        self._thread = thread

    async def update_context(self, model_context: ChatCompletionContext) -> UpdateContextResult:
        # The client puts them in each prompt. In the context they would outlive their revocation.
        return UpdateContextResult(memories=_contents(await off_loop(self._thread._here().recall)))

    async def query(
        self,
        query: str | MemoryContent,
        cancellation_token: CancellationToken | None = None,
        **kwargs: Any,
    ) -> MemoryQueryResult:
        text = query if isinstance(query, str) else _text(query)
        return _contents(await off_loop(memory.search, self._thread, text, kwargs.get("limit", 4)))

    async def add(
        self, content: MemoryContent, cancellation_token: CancellationToken | None = None
    ) -> None:
        pieces = list(leaves(content.content))
        await off_loop(memory.save, self._thread, _text(content), pieces, content.metadata)

    async def clear(self) -> None:
        await off_loop(memory.clear, self._thread)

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
