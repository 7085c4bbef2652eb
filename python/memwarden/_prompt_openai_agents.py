"""The OpenAI Agents SDK's items and requests, in the forms that the host layer takes."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from agents import (
    Agent,
    CodeInterpreterTool,
    CustomTool,
    FileSearchTool,
    FunctionTool,
    HostedMCPTool,
    ImageGenerationTool,
    ProgrammaticToolCallingTool,
    RunContextWrapper,
    Tool,
    ToolOriginType,
    ToolSearchTool,
    WebSearchTool,
)

from . import _items as items
from ._items import ToolCall
from ._request import Request

KEPT = ("previous_response_id", "conversation_id", "auto_previous_response_id")
"""With these arguments of a run the provider keeps the history, and hooks see only what is new."""
# The provider knows each of these by its name, and the host layer says what it can do.
_NAMED = (
    WebSearchTool,
    FileSearchTool,
    ImageGenerationTool,
    ToolSearchTool,
    ProgrammaticToolCallingTool,
)


def item(item: Any) -> Any:
    return item.model_dump(exclude_none=True) if hasattr(item, "model_dump") else item


def recalled(text: str) -> dict[str, str]:
    return {"role": "user", "content": text}


def name(tool: Tool) -> str:
    return tool.qualified_name if isinstance(tool, FunctionTool) else tool.name


def call(written: Any) -> ToolCall:
    space, tool = written.get("namespace"), written.get("name")
    tool = f"{space}.{tool}" if space and space != tool else tool
    args = written.get("arguments", {"input": written.get("input")})
    return ToolCall(written.get("call_id") or "", tool or "", args)


def rejected(messages: Sequence[Any], context: RunContextWrapper[Any]) -> Iterator[ToolCall]:
    """The calls of the latest reply to which a person has said no."""
    in_reply = False
    for one in map(item, reversed(messages)):
        kind = one.get("type") or ""
        if in_reply and (kind.endswith("_output") or one.get("role") == "user"):
            return
        if kind in ("function_call", "custom_tool_call"):
            in_reply = True
            written = call(one)
            if context.is_tool_approved(written.tool, written.id) is False:
                yield written
        in_reply |= one.get("role") == "assistant"


def options_of(tool: FunctionTool, context: Any) -> Mapping[str, Any] | None:
    """The arguments with which an agent tool runs its agent. `as_tool` keeps them in a closure."""
    body = getattr(tool.on_invoke_tool, "_invoke_tool_impl", None)
    if not (tool._is_agent_tool and inspect.isfunction(body)):
        return None
    given = inspect.getclosurevars(inspect.unwrap(body)).nonlocals
    if not given.keys() >= {
        "previous_response_id",
        "conversation_id",
        "hooks",
        "resolve_run_config",
    }:
        return None
    return {**given, "run_config": given["resolve_run_config"](context.run_config)}


def _field(settings: Any, key: str) -> Any:
    return settings.get(key) if isinstance(settings, Mapping) else getattr(settings, key, None)


def request(
    agent: Agent[Any], tools: Sequence[Tool], system: str | None, options: Mapping[str, Any] | None
) -> Request:
    request, config = Request(), _field(options, "run_config")
    if system:
        request.beside.append(items.instructions(system))
    if options is None or agent.prompt or any(map(options.get, KEPT)):
        request.beside.append(items.kept_by_provider())
    model = _field(config, "model") or agent.model
    request.add({"model": model if isinstance(model, str) else getattr(model, "model", None)})
    for settings in (_field(config, "model_settings"), agent.model_settings):
        for key in ("extra_args", "extra_body", "extra_query"):
            request.add(_field(settings, key))
    for tool in tools:
        _offer(request, tool)
    # After the run, it has agents of its own read the transcript and work in the sandbox.
    if any(c.type == "memory" and c.generate for c in getattr(agent, "capabilities", ())):
        request.beside.append(items.hosted("sandbox_memory"))
    return request


def _offer(request: Request, tool: Tool) -> None:
    if isinstance(tool, FunctionTool):
        if tool._tool_origin and tool._tool_origin.type == ToolOriginType.MCP:
            schemas = tool.params_json_schema, tool.output_json_schema
            request.describe(name(tool), tool.description, *schemas)
    elif isinstance(tool, _NAMED):
        request.add({"tools": [{"type": tool.name}]})
    elif isinstance(tool, CodeInterpreterTool):
        request.add({"tools": [tool.tool_config]})
    elif isinstance(tool, HostedMCPTool):
        request.beside.append(items.hosted(tool.tool_config.get("server_label") or tool.name))
    elif not isinstance(tool, CustomTool):
        request.beside.append(items.hosted(tool.name))
