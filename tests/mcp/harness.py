"""Runs the proxy as a client's configuration would. The tests' calls stand in for a model's."""

import asyncio
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters, stdio_client, types

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
BINARY = os.environ.get("MEMWARDEN_BIN", str(ROOT / "target/debug/memwarden"))
NODE = ROOT / ".tools/mcp-node/node_modules/.bin"
SDK_SERVER = [sys.executable, str(HERE / "sdk_server.py")]
NEWEST = "2026-07-28"
REVISIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", NEWEST]
Json = dict[str, Any]


class Site:
    """One user's store, policy and servers."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.db = home / "store.db"
        self.policy = home / "policy.toml"
        self.policy.write_text((HERE / "policy.toml").read_text())
        self.stderr = (home / "stderr").open("a")

    def ready_policies(self, *names: str) -> None:
        texts = [(ROOT / f"policies/{name}.toml").read_text() for name in names]
        self.policy.write_text("".join(texts))

    def prepend(self, toml: str) -> None:
        self.policy.write_text(f"{toml}\n{self.policy.read_text()}")

    def mock(self, name: str = "mock", *options: str) -> list[str]:
        return [sys.executable, "-S", str(HERE / "mock_server.py"), name, str(self.home), *options]

    def one(self, *options: str) -> list[str]:
        return ["--name", "mock", "--", *self.mock("mock", *options)]

    def several(self, **servers: list[str] | Json) -> list[str]:
        entries = {
            name: {"command": how[0], "args": how[1:]} if isinstance(how, list) else how
            for name, how in servers.items()
        }
        (self.home / "servers.json").write_text(json.dumps({"mcpServers": entries}))
        return ["--servers", str(self.home / "servers.json")]

    def argv(self, command: str, *args: str) -> list[str]:
        return [BINARY, command, "--policy", str(self.policy), "--db", str(self.db), *args]

    def proxy(self, *args: str, user: str = "ana") -> list[str]:
        return self.argv("mcp", "--user", user, *args)

    def client(self, *args: str, user: str = "ana", **options: Any) -> Client:
        program, *rest = self.proxy(*args, user=user)
        server = StdioServerParameters(command=program, args=rest, env={"MEMWARDEN_SECRET": "s"})
        transport = stdio_client(server, errlog=self.stderr)
        return Client(transport, read_timeout_seconds=90, cache=None, **options)

    @contextmanager
    def listening(self, *args: str) -> Iterator[str]:
        argv = self.proxy("--listen", "127.0.0.1:0", *args)
        with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as proxy:
            try:
                assert proxy.stderr
                yield next(line for line in proxy.stderr if "http://" in line).split()[-1]
            finally:
                proxy.terminate()

    def run(self, command: str, *args: str, status: int = 0) -> str:
        done = subprocess.run(
            self.argv(command, *args), capture_output=True, text=True, stdin=subprocess.DEVNULL
        )
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    def questions(self) -> list[Json]:
        return [json.loads(line) for line in self.run("approve", "--json").splitlines()]

    def received(self, method: str, server: str = "mock") -> list[Json]:
        lines = (self.home / f"{server}.jsonl").read_text().splitlines()
        return [m.get("params", {}) for m in map(json.loads, lines) if m.get("method") == method]

    def ran(self, tool: str, server: str = "mock") -> int:
        return sum(call["name"] == tool for call in self.received("tools/call", server))

    def reply(self, result: Json) -> None:
        (self.home / "reply.json").write_text(json.dumps(result))


class Person:
    """Answers each form in the same way, and keeps what they were shown."""

    def __init__(self, action: Any = "accept", **content: Any) -> None:
        self.result = types.ElicitResult(action=action, content=content or None)
        self.shown: list[Any] = []

    async def __call__(self, context: Any, params: Any) -> types.ElicitResult:
        self.shown.append(params)
        return self.result


async def together(client: Client, tool: str, calls: list[Json]) -> list[types.CallToolResult]:
    """Sends the calls side by side, as a model's parallel calls are."""
    await client.list_tools()
    return await asyncio.gather(*(client.call_tool(tool, args) for args in calls))


def text(result: types.CallToolResult) -> str:
    return "".join(block.text for block in result.content if block.type == "text")


def provenance(result: Any) -> Json:
    label: Json = result.meta["memwarden/provenance"]
    return label


def verdict(result: types.CallToolResult) -> Json:
    assert result.is_error, text(result)
    assert result.meta, text(result)
    held: Json = result.meta["memwarden/verdict"]
    return held


def codes(result: types.CallToolResult) -> set[str]:
    return {reason["code"] for reason in verdict(result)["reasons"]}
