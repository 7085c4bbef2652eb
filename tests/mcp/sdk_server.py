"""A server on the official SDK, which speaks every revision. With a port, it listens there."""

import sys
from typing import Annotated

from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from pydantic import BaseModel

server = MCPServer("sdk", log_level="ERROR")


class Colour(BaseModel):
    colour: str


def ask_colour() -> Elicit[Colour]:
    return Elicit("Which colour?", Colour)


@server.tool()
async def paint(choice: Annotated[Colour, Resolve(ask_colour)], ctx: Context) -> str:
    await ctx.report_progress(1, 1)
    return f"painted {choice.colour}"


@server.tool()
def pay(to: str, amount: int) -> str:
    return f"paid {amount} to {to}"


@server.tool()
def big(times: int) -> str:
    return "x" * times


@server.tool()
async def touch(ctx: Context) -> str:
    await ctx.notify_resource_updated("note://today")
    await ctx.notify_tools_changed()
    return "touched"


@server.resource("note://today")
def today() -> str:
    return "Nothing yet."


if len(sys.argv) > 1:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
