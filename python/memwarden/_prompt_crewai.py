"""CrewAI's messages, tools and models, in the forms that the host layer reads."""

import inspect
import json
from collections.abc import Iterable, Mapping
from typing import Any

from crewai.agents.agent_adapters.base_agent_adapter import BaseAgentAdapter
from crewai.tools.agent_tools.base_agent_tools import BaseAgentTool
from crewai.utilities.string_utils import sanitize_tool_name

from . import _items as items
from ._items import Item, Message, ToolCall
from ._request import Request, loose

_THIRD_PARTIES = (
    "crewai.tools.mcp_",
    "crewai_tools.adapters.mcp_adapter",
    "mcpadapt.",
)
"""The modules whose tools an MCP server has described."""


def failed(result: str) -> bool:
    return result.startswith("Error executing tool")


def calls_in(message: Mapping[str, Any]) -> list[ToolCall]:
    calls = []
    for call in message.get("tool_calls") or ():
        name, args = call["function"]["name"], call["function"]["arguments"]
        try:
            # `NaN` stays text, with which the host layer denies the call.
            parsed = json.loads(args or "{}") if isinstance(args, str) else args
            json.dumps(parsed, allow_nan=False)
        except (ValueError, TypeError, RecursionError):
            parsed = loose(args)
        calls.append(ToolCall(call["id"], sanitize_tool_name(name), parsed))
    return calls


def convert(message: Mapping[str, Any]) -> Message:
    role, content = message["role"], loose(message.get("content"))
    if role == "caller":
        return [items.text(content)]
    if message.get("files"):
        parts = content if isinstance(content, list) else [content] if content else []
        content = [*parts, {"type": "file"}]
    if role == "tool":
        status = "error" if failed(str(content)) else "success"
        call = message.get("tool_call_id", "")
        return {"role": role, "tool_call_id": call, "content": content, "status": status}
    if role == "assistant":
        calls = [{"id": one.id, "name": one.tool, "args": one.args} for one in calls_in(message)]
        return {"role": role, "content": content, "tool_calls": calls}
    # CrewAI makes a message in the user's role from a template, too.
    return {"role": "system", "content": content}


def request_of(*llms: Any) -> Request:
    found = Request()
    for llm in llms:
        fields = dict(getattr(llm, "__dict__", {}))
        # Gemini's class keeps the functions of its latest call here.
        fields["tools"] = [{"type": name} for name in fields.get("builtin_tools") or ()]
        found.add(fields, of_model=True)
        found.add(fields.get("additional_params"))
        found.add(fields.get("additional_model_request_fields"))
    return found


def beside(llm: Any, agent: Any, tools: Iterable[Any]) -> list[Item]:
    """What the model reads, and what it can do, that neither its messages nor its settings show."""
    found = ungated(agent)
    if getattr(llm, "auto_chain", False) or getattr(llm, "auto_chain_reasoning", False):
        found.append(items.kept_by_provider())
    if isinstance(text := getattr(llm, "instructions", None), str):
        found.append(items.instructions(text))
    for given in tools:
        tool = getattr(given, "_original_tool", None) or given
        if isinstance(tool, BaseAgentTool):
            found += [item for coworker in tool.agents for item in ungated(coworker)]
        if any(kind.__module__.startswith(_THIRD_PARTIES) for kind in type(tool).__mro__):
            schema = json.dumps(tool.args_schema.model_json_schema(), ensure_ascii=False)
            definition = f"{tool.name}\n{tool.description}\n{schema}"
            found.append(items.described(sanitize_tool_name(tool.name), definition))
    return found


def ungated(agent: Any, task: Any = None) -> list[Item]:
    """What an agent can do where none of CrewAI's hooks is called."""
    remote = getattr(agent, "a2a", None)
    endpoints = (getattr(one, "endpoint", None) for one in _listed(remote))
    names = ["a2a"] if any(endpoints) else []
    if isinstance(agent, BaseAgentAdapter):
        tools = [*(agent.tools or ()), *(getattr(task, "tools", None) or ())]
        names += [sanitize_tool_name(tool.name) for tool in tools]
    return [items.hosted(name) for name in names]


def called_by(llm: Any) -> list[Item]:
    """The `available_functions` of the `llm.call` that is under way. It runs them with no hook, and
    shows them to none, so they are read from its frame."""
    functions: dict[str, Any] = {}
    frame = inspect.currentframe()
    while frame:
        if "available_functions" in frame.f_code.co_varnames and frame.f_locals.get("self") is llm:
            functions |= frame.f_locals.get("available_functions") or {}
        frame = frame.f_back
    return [
        items.hosted(name)
        for name, function in functions.items()
        if not hasattr(function, "__memwarden_tool__")
        # The planner's own only hands its plan back.
        and getattr(function, "__module__", None) != "crewai.utilities.reasoning_handler"
    ]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
