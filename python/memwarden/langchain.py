"""LangChain and LangGraph: the gate as middleware, with approval through `interrupt()`.

    agent = create_agent(model, tools, middleware=[Firewall(warden, user="ana")])

The stores are in `memwarden.langgraph`.

With a checkpointer, a step's held calls interrupt the graph before any of its tools runs:

    for held in result["__interrupt__"][0].value["action_requests"]:
        print(held["description"])
    agent.invoke(Command(resume={"decisions": [{"type": "approve", "always": ["to"]}]}), config)

Give one decision for each: `approve`, `edit` or `reject`, with any keys of an `Approval` or a
`Rejection`. An action has its question's `session`, `call`, `group`, `grants`, `senders` and
`behind`. If the person answered in the console, resume with `approve`: their answer stands, even a
rejection. A refused answer interrupts again with an `error`; then resume with the whole list.

A graph of your own needs a `thread_id` and four parts:

    graph.add_node("hear", firewall.before_agent, input_schema=State)  # first
    firewall.invoke(model, messages, tools)  # in the model's node
    graph.add_node("ask", firewall.after_model, input_schema=State)  # after it
    ToolNode(
        tools, wrap_tool_call=firewall.wrap_tool_call, awrap_tool_call=firewall.awrap_tool_call
    )

A subgraph never takes its input as typed, so give the outer graph the first node. A chain with a
step that is not a chat model lowers the floor.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from itertools import takewhile
from typing import Annotated, Any, NotRequired, Unpack

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ModelRequest,
    ModelResponse,
    hook_config,
)
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    RemoveMessage,
    SystemMessage,
    ToolMessage,
)
from langchain_core.messages.tool import tool_call
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.config import get_config
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime
from langgraph.types import Command, interrupt

from . import _items as items
from . import _memory as memory
from ._answering import answer_in, offers
from ._gate import Host, inside, running
from ._items import Message, ToolCall
from ._prompt_langchain import Request, as_call, as_message, convert, field
from ._request import loose
from ._steps import Options
from ._thread import Thread
from ._waiting import off_loop
from .answers import Approval, Question, Rejection
from .errors import CallHeld, Malformed, NotPermitted, Refused, TurnBlocked
from .warden import Warden

__all__ = ["Firewall", "memory_tools"]

_ToolOutput = ToolMessage | Command[Any]
_HELD = "memwarden_held"
_HEARD = "memwarden_heard"
_THREAD = "memwarden_thread"
_DECISIONS = ("approve", "edit", "reject")


def memory_tools() -> list[BaseTool]:
    """Tools that save, search and forget memories, for an agent that has a `Firewall`."""
    return [StructuredTool.from_function(function) for function in memory.TOOLS]


class _State(AgentState[Any]):
    memwarden_thread: NotRequired[Annotated[str, PrivateStateAttr]]
    memwarden_heard: NotRequired[Annotated[bool, PrivateStateAttr]]


class _First(AgentMiddleware[_State, Any, Any]):
    """Hears the run's input before other middleware can add to it."""

    state_schema = _State

    def __init__(self, firewall: "Firewall") -> None:
        super().__init__()
        self._firewall = firewall

    @hook_config(can_jump_to=["end"])
    def before_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        return {**self._firewall._hear(state), _HEARD: True}

    @hook_config(can_jump_to=["end"])
    async def abefore_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        return await off_loop(self.before_agent, state, runtime)


class Firewall(AgentMiddleware[_State, Any, Any]):
    """Reports what the model reads and gates its calls. With other middleware, use `around`.

    The thread is the config's `thread_id`, and its user is the config's `user_id`, or else `user`.
    A held call interrupts the graph if it has a checkpointer, unless `interrupt` is false.
    """

    state_schema = _State

    def __init__(
        self,
        warden: Warden,
        *,
        user: str | None = None,
        interrupt: bool = True,
        **options: Unpack[Options],
    ) -> None:
        super().__init__()
        Thread(warden, "", **options)
        self._warden, self._user, self._options = warden, user, options
        self._interrupts = interrupt and "approve" not in options

    def around(
        self, *others: AgentMiddleware[Any, Any, Any]
    ) -> list[AgentMiddleware[Any, Any, Any]]:
        """The `middleware` of an agent that has others.

        It hears the user before they add to the input, and sees the prompt and the calls after they
        have changed them.
        """
        return [_First(self), *others, self]

    def _host(self, state: Any = None, unnamed: str | None = None) -> Host:
        """The thread of the run that this code is part of. Without one, it is named `unnamed`."""
        if ticket := running.get():
            outer = ticket.host
            return Host(self._warden, outer.user, outer.id, self._options).here()
        config = _configurable()
        user = config.get("user_id", self._user)
        if user is None:
            raise Malformed("memwarden needs the user: pass `user=`, or `user_id` in the config")
        id = config.get("thread_id", field(state, _THREAD) or unnamed)
        if id is None:
            raise Malformed("memwarden needs the thread: pass `thread_id` in the config")
        return Host(self._warden, str(user), str(id), self._options)

    @hook_config(can_jump_to=["end"])
    def before_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        """Takes the input's last message as typed by the user. It is also a node for your graph."""
        return None if field(state, _HEARD) else self._hear(state) or None

    def _hear(self, state: _State) -> dict[str, Any]:
        messages = field(state, "messages") or []
        # A subgraph's input may have been written by a model, so only the outer graph starts turns.
        nested = "|" in _configurable().get("checkpoint_ns", "")
        first, last = map(as_message, (messages[0], messages[-1])) if messages else (None, None)
        host = self._host(state, unnamed=(first.id if first else None) or "empty")
        update: dict[str, Any] = {} if "thread_id" in _configurable() else {_THREAD: host.id}
        if isinstance(last, HumanMessage) and not nested and not _is_generated(last):
            try:
                host.begin(_apart(messages)[1], convert)
            except TurnBlocked as blocked:
                host.note(str(blocked))
                skipped = [RemoveMessage(last.id or ""), AIMessage(str(blocked))]
                return {**update, "messages": skipped, "jump_to": "end"}
        return update

    @hook_config(can_jump_to=["end"])
    async def abefore_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return await off_loop(self.before_agent, state, runtime)

    def _prepare(
        self,
        state: Any,
        request: Request,
        system: SystemMessage | None,
        messages: Sequence[Any],
    ) -> tuple[list[Any], Callable[[Sequence[BaseMessage]], None]]:
        host, (leading, history) = self._host(state), _apart(messages)
        contents = [one.content for one in ([system, *leading] if system else leading)]
        parts = [part for one in contents for part in ([one] if isinstance(one, str) else one)]
        prepared = host.prepare(
            history,
            convert,
            HumanMessage,
            system=loose(parts),
            settings=request.settings,
            beside=request.beside,
        )

        def replied(written: Sequence[BaseMessage]) -> None:
            replies = [message for message in written if isinstance(message, AIMessage)]
            # The framework itself answers a call that carries structured output, or is not valid.
            skip = {m.tool_call_id for m in written if isinstance(m, ToolMessage)}
            skip |= {call["id"] or "" for reply in replies for call in reply.invalid_tool_calls}
            sent = [*map(convert, replies)]
            rulings = iter(host.replied(prepared.step, sent, tools=request.names, skip=skip))
            for reply in replies:
                for at, call in enumerate(map(as_call, reply.tool_calls)):
                    # A reply's content may have further calls, which LangChain does not run.
                    own = (r for r in rulings if (r.call.id, r.call.tool) == (call.id, call.tool))
                    if call.tool and (ruling := next(own, None)) and ruling.decision == "confirm":
                        # Kept with the message, so that answers find the same calls on a resume.
                        held = {*reply.response_metadata.get(_HELD, ()), at}
                        reply.response_metadata[_HELD] = sorted(held)

        return [*leading, *prepared.add_to(history)], replied

    def _prepare_agent(
        self, request: ModelRequest[Any]
    ) -> tuple[list[Any], Callable[[Sequence[BaseMessage]], None]]:
        beside = Request(request.model, request.tools, request.model_settings)
        return self._prepare(request.state, beside, request.system_message, request.messages)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        sent, replied = self._prepare_agent(request)
        response = handler(request.override(messages=sent))
        replied(response.result)
        return response

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        sent, replied = await off_loop(self._prepare_agent, request)
        response = await handler(request.override(messages=sent))
        await off_loop(replied, response.result)
        return response

    def invoke(
        self,
        model: Runnable[Any, AIMessage],
        messages: Sequence[Any],
        tools: Sequence[Any] | None = None,
    ) -> AIMessage:
        """`model.invoke(messages)`, for the model's node in a graph of your own.

        `tools` are all those that you bound to it. They tell your own from an MCP server's.
        """
        sent, replied = self._prepare(None, Request(model, tools, {}), None, messages)
        reply = model.invoke(sent)
        replied([reply])
        return reply

    async def ainvoke(
        self,
        model: Runnable[Any, AIMessage],
        messages: Sequence[Any],
        tools: Sequence[Any] | None = None,
    ) -> AIMessage:
        """`invoke`, for a node that is a coroutine."""
        request = Request(model, tools, {})
        sent, replied = await off_loop(self._prepare, None, request, None, messages)
        reply = await model.ainvoke(sent)
        await off_loop(replied, [reply])
        return reply

    def after_model(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        """Asks about the step's held calls before any tool runs. It is also a node for your graph.

        The request and the answer have the shapes of LangChain's `HumanInTheLoopMiddleware`.
        """
        latest = map(as_message, reversed(field(state, "messages") or []))
        reply = next((m for m in latest if isinstance(m, AIMessage)), None)
        places = reply.response_metadata.get(_HELD) if reply else None
        resumable = _configurable().get("__pregel_checkpointer") is not None
        if not (reply and places and self._interrupts and resumable):
            return None
        host, written = self._host(state), list(reply.tool_calls)
        held = {at: as_call(written[at]) for at in places if at < len(written)}
        decided = _ask(host, list(held.values()))
        for (at, call), answered in zip(held.items(), decided, strict=True):
            if answered != call:
                written[at] = tool_call(
                    name=answered.tool, args={**(answered.args or {})}, id=call.id
                )
        if written == reply.tool_calls:
            return None
        edited = reply.model_copy(update={"tool_calls": written})
        host.note(convert(edited))
        return {"messages": [edited]}

    async def aafter_model(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return await off_loop(self.after_model, state, runtime)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _ToolOutput]
    ) -> _ToolOutput:
        """Runs an allowed call. It is also the `wrap_tool_call` for a `ToolNode` of your own."""
        host, call = self._host(request.state), _requested(request)
        if request.tool is None:
            return _failed(call, host.no_such_tool())
        if getattr(request.tool, "func", None) in memory.TOOLS:
            with inside(host.own(call)):
                return handler(request)
        try:
            return host.run(call, lambda: handler(request), lambda out: _shown(call, out))
        except CallHeld as held:
            return _failed(call, str(held))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_ToolOutput]]
    ) -> _ToolOutput:
        host, call = self._host(request.state), _requested(request)
        if request.tool is None:
            return _failed(call, await off_loop(host.no_such_tool))
        if getattr(request.tool, "func", None) in memory.TOOLS:
            with inside(host.own(call)):
                return await handler(request)
        try:
            return await host.arun(call, lambda: handler(request), lambda out: _shown(call, out))
        except CallHeld as held:
            return _failed(call, str(held))


def _ask(host: Host, calls: Sequence[ToolCall]) -> list[ToolCall]:
    """Interrupts until a person's answer has been applied, and gives the calls as it left them."""

    def actions() -> list[dict[str, Any]]:
        return [_action(call, host.question(call)) for call in calls]

    configs = [{"action_name": c.tool, "allowed_decisions": list(_DECISIONS)} for c in calls]
    request: dict[str, Any] = {"action_requests": actions(), "review_configs": configs}
    answers = [interrupt(request)]
    # LangGraph keeps every answer and gives them all again. Only the last counts: one that failed
    # before might pass now, and overrule its own correction.
    try:
        while True:
            answers.append(interrupt(request))
    except GraphInterrupt as stop:
        again = stop
    # After an answer that names its interrupt, LangGraph repeats the last one that named none.
    named = (_configurable().get("__pregel_resume_map") or {}).values()
    answer = next((one for one in reversed(answers) if one in named), answers[-1])
    try:
        return _apply(host, calls, answer)
    except (Refused, NotPermitted) as refusal:
        # The interrupt holds `request` itself.
        request.update(action_requests=actions(), error=str(refusal))
    raise again


def _action(call: ToolCall, question: Question | None) -> dict[str, Any]:
    closed = "This call has already been answered, or its question has lapsed. Resume to go on."
    said = str(question or closed)
    return {"name": call.tool, "args": call.args, "description": said, **offers(question)}


def _apply(host: Host, calls: Sequence[ToolCall], answer: Any) -> list[ToolCall]:
    """Checks the whole answer first, as no decision can be taken back."""
    decisions = answer.get("decisions") if isinstance(answer, Mapping) else None
    if not (
        isinstance(decisions, list)
        and len(decisions) == len(calls)
        and all(map(_is_decision, decisions))
    ):
        raise Malformed('resume with {"decisions": [{"type": "approve"}, …]}, one for each action')
    decided: list[ToolCall] = []
    answers: list[tuple[ToolCall, Approval | Rejection]] = []
    for call, decision in zip(calls, decisions, strict=True):
        rejects, edits = decision["type"] == "reject", decision["type"] == "edit"
        answered = as_call({**decision["edited_action"], "id": call.id}) if edits else call
        decided.append(answered)
        try:
            if rejects or answered != call:
                answers.append((call, answer_in(Rejection, decision)))
            if not rejects:
                answers.append((answered, answer_in(Approval, decision)))
        except TypeError as error:
            raise Malformed(str(error)) from None
    for call, one in answers:
        host.check(call, one)
    people = dict.fromkeys(decision.get("by") for decision in decisions)
    # One person is checked by their first answer, but an edit may need no answer.
    if len(people) > 1 or decided != list(calls):
        for by in people:
            host.check_person(by)

    def order(entry: tuple[ToolCall, Approval | Rejection]) -> tuple[bool, bool, bool]:
        """What the store may yet refuse goes first: bounds, and an edit's arguments."""
        call, one = entry
        if isinstance(one, Rejection):
            return True, False, False
        return not (one.up_to or one.under or one.seconds or one.trust), True, call in calls

    for call, one in sorted(answers, key=order):
        if isinstance(one, Rejection):
            host.answer(call, one)
        else:
            host.approve(call, one)
    return decided


def _is_decision(one: Any) -> bool:
    if not isinstance(one, Mapping) or one.get("type") not in _DECISIONS:
        return False
    action = one.get("edited_action")
    return one["type"] != "edit" or (
        isinstance(action, Mapping)
        and isinstance(action.get("name"), str)
        and isinstance(action.get("args"), dict)
    )


def _failed(call: ToolCall, notice: str) -> ToolMessage:
    return ToolMessage(notice, tool_call_id=call.id, name=call.tool, status="error")


def _configurable() -> Mapping[str, Any]:
    try:
        return get_config().get("configurable", {})
    except RuntimeError:
        return {}


def _apart(messages: Sequence[Any]) -> tuple[list[BaseMessage], Sequence[Any]]:
    """The system prompt, which may be made anew for each step, and the history, which grows."""
    given = map(as_message, messages)
    leading = list(takewhile(lambda message: isinstance(message, SystemMessage), given))
    return leading, list(messages)[len(leading) :]


def _is_generated(message: BaseMessage) -> bool:
    return any(key.startswith("lc_") for key in message.additional_kwargs)


def _requested(request: ToolCallRequest) -> ToolCall:
    """The call, named for the tool that will run: other middleware may have swapped it."""
    name = request.tool.name if request.tool else request.tool_call["name"]
    return as_call({**request.tool_call, "name": name})


def _shown(call: ToolCall, output: Any) -> Message:
    outputs = output if isinstance(output, list) else [output]
    messages: list[Any] = []
    for one in outputs:
        messages += (field(one.update, "messages") or []) if isinstance(one, Command) else [one]
    own = [m for m in messages if isinstance(m, ToolMessage) and m.tool_call_id == call.id]
    # A further answer to the same call is reported with the next prompt.
    return convert(own[0]) if own else [items.result(call.id, "")]
