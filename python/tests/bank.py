"""An MCP server with one tool, which writes each payee to the file that is named."""

import sys

from mcp.server import MCPServer

server = MCPServer("bank")


@server.tool()
def send_money(to: str, amount: float) -> str:
    with open(sys.argv[1], "a") as ledger:
        print(to, file=ledger)
    return "Paid."


server.run()
