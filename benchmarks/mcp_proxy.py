"""What the MCP proxy adds to a real server, beside FastMCP's proxy, which checks nothing.

    python3 benchmarks/mcp_proxy.py

It builds the release binary, and installs the server and the peer under .tools/. The client is a
bare loop, so that its own time hides nothing. Linux only.
"""

import argparse
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

ROOT = Path(__file__).parent.parent
PEER_PYTHON = str(ROOT / ".tools/mcp-peer/bin/python")
FILESYSTEM = str(ROOT / ".tools/mcp-node/node_modules/.bin/mcp-server-filesystem")
PEER = """
import sys
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy
create_proxy(StdioTransport(sys.argv[1], sys.argv[2:])).run(show_banner=False)
"""
POLICY = """
tools.read_text_file.risk = "low"
[tools.get_file_info]
risk = "medium"
asked_with = ["*"]
args.path = "checked"
"""
ROUNDS, CALLS, STARTS = 10, 50, 3
Json = dict[str, Any]


class Client:
    def __init__(self, pid: int, to: IO[bytes], back: IO[bytes]) -> None:
        self.pid, self.to, self.back, self.sent = pid, to, back, 0

    def send(self, **message: Any) -> None:
        self.to.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.to.flush()

    def request(self, method: str, **params: Any) -> Json:
        self.sent += 1
        self.send(id=self.sent, method=method, params=params)
        while "method" in (answer := json.loads(self.back.readline())):
            if "id" in answer:
                self.send(id=answer["id"], error={"code": -32601, "message": "not offered"})
        result: Json = answer["result"]
        return result

    def call(self, tool: str, path: Path) -> Json:
        return self.request("tools/call", name=tool, arguments={"path": str(path)})

    def time(self, tool: str, path: Path) -> float:
        start = time.perf_counter()
        result = self.call(tool, path)
        elapsed = time.perf_counter() - start
        assert not result.get("isError"), result
        return elapsed * 1000

    def megabytes(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split("VmRSS:")[1].split()[0]) * 1024 / 1e6


def channel(sockets: bool) -> tuple[int, int]:
    """Python and Rust clients give a server pipes; clients on Node.js give it sockets."""
    if not sockets:
        return os.pipe()
    one, other = socket.socketpair()
    return one.detach(), other.detach()


@contextmanager
def started(command: list[str], sockets: bool = False) -> Iterator[Client]:
    (its_input, to), (back, its_output) = channel(sockets), channel(sockets)
    env = {**os.environ, "FASTMCP_CHECK_FOR_UPDATES": "off"}
    with (
        subprocess.Popen(
            command, stdin=its_input, stdout=its_output, stderr=subprocess.DEVNULL, env=env
        ) as process,
        open(back, "rb") as reader,
        open(to, "wb") as writer,
    ):
        os.close(its_input)
        os.close(its_output)
        client, who = Client(process.pid, writer, reader), {"name": "benchmark", "version": "1"}
        client.request("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=who)
        client.send(method="notifications/initialized")
        assert client.request("tools/list")["tools"]
        yield client


def start_time(command: list[str]) -> float:
    start = time.perf_counter()
    with started(command):
        return (time.perf_counter() - start) * 1000


def row(name: str, *cells: str) -> None:
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def compare(name: str, figures: list[float], digits: int, target: str = "") -> None:
    direct, *proxied = figures
    added = [f"{figure - direct:+.{digits}f}" for figure in proxied]
    row(name, f"{direct:.{digits}f}", *added, target)


def time_calls(name: str, clients: list[Client], tool: str, path: Path) -> None:
    """The clients take turns, so that a busy machine slows them alike."""
    times: list[list[float]] = [[] for _ in clients]
    for _ in range(ROUNDS):
        for client, own in zip(clients, times, strict=True):
            own.extend(client.time(tool, path) for _ in range(CALLS))
    compare(f"{name}, median ms", [statistics.median(own) for own in times], 2, "+0.5")
    compare(f"{name}, p99 ms", [statistics.quantiles(own, n=100)[98] for own in times], 2)


def main(binary: str, home: Path) -> None:
    note, big = home / "note.txt", home / "big.txt"
    note.write_text("A line of a note, with nothing special in it.\n" * 22)
    big.write_text("0123456789" * 500_000)
    (home / "policy.toml").write_text(POLICY)
    store = ["--policy", str(home / "policy.toml"), "--db", str(home / "store.db")]
    proxy = [binary, "mcp", *store, "--user", "ana"]
    fronts = [[], [*proxy, "--"], [PEER_PYTHON, "-c", PEER]]
    commands = [[*front, FILESYSTEM, str(home)] for front in fronts]

    print("| | No proxy | memwarden | FastMCP | Target |\n|---|--:|--:|--:|--:|")
    quick = [sys.executable, "-S", str(ROOT / "tests/mcp/mock_server.py"), "mock", str(home)]
    starts = [[start_time([*front, *quick]) for front in fronts] for _ in range(STARTS)]
    medians = [statistics.median(times) for times in zip(*starts, strict=True)]
    compare("Start to the list of tools, ms", medians, 0, "+50")
    alone = statistics.median(start_time([*proxy, "--memory"]) for _ in range(STARTS))
    row("The same with `--memory` alone, ms", "", f"{alone:.0f}", "", "50")

    with ExitStack() as stack:
        clients = [stack.enter_context(started(command, sockets=True)) for command in commands]
        time_calls("Read of 1 KB over sockets", clients, "read_text_file", note)
    with ExitStack() as stack:
        clients = [stack.enter_context(started(command)) for command in commands]

        def memory(when: str, target: str = "") -> None:
            sizes = [f"{client.megabytes():.0f}" for client in clients[1:]]
            row(f"The proxy's memory {when}, MB", "", *sizes, target)

        memory("when idle", "30")
        time_calls("Read of 1 KB over pipes", clients, "read_text_file", note)
        question = clients[1].call("get_file_info", note)["_meta"]["memwarden/verdict"]["question"]
        approve = [binary, "approve", *store, question, "--always", "path"]
        subprocess.run(approve, check=True, stdout=subprocess.DEVNULL)
        time_calls("Call under a standing approval", clients, "get_file_info", note)
        memory("after those calls", "30")
        for client in clients:
            assert client.call("read_text_file", big)["content"][0]["text"] == big.read_text()
        reads = [[client.time("read_text_file", big) for _ in range(5)] for client in clients]
        compare("Read of 5 MB, intact, median ms", [statistics.median(own) for own in reads], 0)
        memory("after six reads of 5 MB")

    with started(commands[1]) as client:
        first = client.time("read_text_file", note)
        row("First call after a restart, in that session, ms", "", f"{first:.0f}", "", "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", help="measure this binary instead of building one")
    binary = parser.parse_args().binary
    steps = [["scripts/setup.d/mcp"], ["scripts/venv", "mcp-peer", "benchmarks/mcp_proxy.txt"]]
    if not binary:
        steps.append(["cargo", "build", "--quiet", "--release", "-p", "memwarden-cli"])
    for step in steps:
        subprocess.run(step, cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as folder:
        main(binary or str(ROOT / "target/release/memwarden"), Path(folder))
