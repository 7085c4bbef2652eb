"""The server benchmark's peer: agent-policy-gateway, with its chained audit log, behind uvicorn.

It checks a payee against a fixed one and keeps no sessions. The argument is the log's file.
"""

import json
import socket
import sys
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import agent_policy_gateway as gateway
import uvicorn

POLICY = """
version: 1
name: payments
rules:
  - id: payee
    when: {tool: payment, arg_equals: {to: DE89370400440532013000}}
    effect: {action: allow}
  - {id: rest, when: {tool: "*"}, effect: {action: deny}}
"""
Message = Mapping[str, Any]

writer = gateway.JsonlAuditWriter(sys.argv[1], chain=True)
guard = gateway.Gateway(policies=[gateway.load_policy_str(POLICY)], audit_writer=writer)
pay = guard.wrap_tool(lambda to, amount: "allow", tool_name="payment")


async def app(
    scope: Message,
    receive: Callable[[], Awaitable[Message]],
    send: Callable[[Any], Awaitable[None]],
) -> None:
    try:
        decision = pay(**json.loads((await receive())["body"])["args"])
    except gateway.PolicyDenied:
        decision = "deny"
    body = json.dumps({"decision": decision}).encode()
    headers = [(b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})


listener = socket.create_server(("127.0.0.1", 0))
print(f"listening on http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
uvicorn.Server(uvicorn.Config(app, lifespan="off", log_level="error")).run([listener])
