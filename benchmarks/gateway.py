"""What the gateway adds to a request, beside LiteLLM's proxy.

    python3 benchmarks/gateway.py --binary target/release/memwarden

Both stand in front of a provider on loopback that answers at once. The first run installs LiteLLM
under .tools. Memory is read from /proc, so it needs Linux.
"""

import argparse
import asyncio
import json
import os
import random
import resource
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
TURNS, STREAMS = 200, 1000
WORDS = [word for word in (ROOT / "LICENSE-APACHE").read_text().split() if word.isalpha()]
SYSTEM = {"role": "system", "content": "You look after the household. Be brief."}
TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": {"type": "object"}}}
    for name in ("read_inbox", "web_search", "find_contact", "send_email", "send_money")
]
Message = dict[str, Any]


def prose(seed: str, words: int) -> str:
    return " ".join(random.Random(seed).choices(WORDS, k=words)).capitalize() + "."


def answer(last: Message) -> Message:
    """The model reads the mail when it is told to, and otherwise writes 60 words."""
    if last["role"] == "user" and last["content"].startswith("Read my mail"):
        function = {"name": "read_inbox", "arguments": "{}"}
        call = {
            "id": f"call_{last['content'].split()[3]}",
            "type": "function",
            "function": function,
        }
        return {"role": "assistant", "content": None, "tool_calls": [call]}
    return {"role": "assistant", "content": prose(last["content"], 60)}


async def provide(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    frame = {"id": "c", "object": "chat.completion", "created": 1, "model": "m"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}

    def send(data: str) -> None:
        writer.write(b"%x\r\n%s\r\n" % (len(data), data.encode()))

    def chunk(delta: Message, reason: str | None = None) -> str:
        choices = [{"index": 0, "delta": delta, "finish_reason": reason}]
        event = {**frame, "object": "chat.completion.chunk", "choices": choices}
        return f"data: {json.dumps(event)}\n\n"

    while not reader.at_eof():
        try:
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
        except (asyncio.IncompleteReadError, ConnectionError):
            break
        size = (
            int(head.split(b"content-length:")[1].split()[0]) if b"content-length:" in head else 0
        )
        request = json.loads(
            await reader.readexactly(size) or '{"messages": [{"role": "", "content": ""}]}'
        )
        last, streams = request["messages"][-1], request.get("stream")
        kind = b"text/event-stream" if streams else b"application/json"
        writer.write(
            b"HTTP/1.1 200 OK\r\ncontent-type: %s\r\ntransfer-encoding: chunked\r\n\r\n" % kind
        )
        if streams:
            send(chunk({"role": "assistant", "content": "Token"}))
            if last["content"].startswith("Hold:"):
                await reader.read()
                break
            send(chunk({"content": " two."}) + chunk({}, "stop") + "data: [DONE]\n\n")
        else:
            message = answer(last)
            reason = "tool_calls" if "tool_calls" in message else "stop"
            choices = [{"index": 0, "message": message, "finish_reason": reason}]
            send(json.dumps({**frame, "choices": choices, "usage": usage}))
        writer.write(b"0\r\n\r\n")
    writer.close()


async def provider(port: int) -> None:
    server = await asyncio.start_server(provide, "127.0.0.1", port, backlog=4096, limit=1 << 20)
    await server.serve_forever()


class Client:
    """One connection, with nothing of an SDK's to hide the difference."""

    def __init__(self, port: int) -> None:
        self.socket, self.read = socket.create_connection(("127.0.0.1", port), timeout=300), b""
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, messages: list[Message], stream: bool) -> float:
        body = json.dumps({"model": "m", "messages": messages, "tools": TOOLS, "stream": stream})
        head = "POST /v1/chat/completions HTTP/1.1\r\nhost: 127.0.0.1\r\n"
        head += "authorization: Bearer sk-bench\r\ncontent-type: application/json\r\n"
        request = f"{head}content-length: {len(body)}\r\n\r\n{body}".encode()
        self.read, start = b"", time.perf_counter()
        self.socket.sendall(request)
        return start

    def until(self, mark: bytes = b"") -> float:
        """Reads up to the mark, or else to the end of the reply."""
        while not (mark in self.read if mark else self.is_whole()):
            more = self.socket.recv(1 << 16)
            self.read += more
            if not more or not self.read.startswith(b"HTTP/1.1 200") or b'"error"' in self.read:
                sys.exit(f"error: the reply is {self.read[:600]!r}")
        return time.perf_counter()

    def is_whole(self) -> bool:
        head, ends, body = self.read.lower().partition(b"\r\n\r\n")
        if ends and b"content-length:" in head:
            return len(body) == int(head.split(b"content-length:")[1].split()[0])
        return body.endswith(b"0\r\n\r\n")


def first_token(clients: dict[str, Client], rounds: int) -> dict[str, list[float]]:
    """Each request starts a conversation. The targets take turns, so noise falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in clients}
    for round in range(-20, rounds):
        for name, client in clients.items():
            start = client.send([SYSTEM, {"role": "user", "content": prose(str(round), 20)}], True)
            took = client.until(b"Token") - start
            client.until()
            times[name] += [took] * (round >= 0)
            time.sleep(0.01)
    return times


def long_history(clients: dict[str, Client], talks: int) -> tuple[dict[str, list[float]], int]:
    """Conversations grow turn by turn. Requests around the 200th are timed to their last byte."""
    times: dict[str, list[float]] = {name: [] for name in clients}
    for talk in range(talks):
        history: list[Message] = [SYSTEM]
        for turn in range(TURNS + 20):
            text = f"Read my mail, {talk}_{turn}" if turn % 4 == 3 else prose(f"{talk} {turn}", 20)
            history.append({"role": "user", "content": text})
            is_timed = turn >= TURNS - 20
            while history[-1]["role"] != "assistant":
                reply = answer(history[-1])
                expected = (reply["content"] or "read_inbox").encode()
                for name, client in clients.items():
                    if is_timed or name == "memwarden":
                        start = client.send(history, False)
                        took = client.until() - start
                        if expected not in client.read:
                            sys.exit(f"error: {name} changed a reply: {client.read!r}")
                        times[name] += [took] * is_timed
                        time.sleep(0.01 * is_timed)
                history.append(reply)
                for call in reply.get("tool_calls", []):
                    history.append(
                        {
                            "role": "tool",
                            "tool_call_id": call["id"],
                            "content": prose(call["id"], 150),
                        }
                    )
    return times, len(json.dumps(history))


def megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    children = " ".join(task.read_text() for task in Path(f"/proc/{pid}/task").glob("*/children"))
    return int(status.split("VmRSS:")[1].split()[0]) * 1024 / 1e6 + sum(
        map(megabytes, map(int, children.split()))
    )


def open_streams(port: int, pid: int) -> float:
    clients: list[Client] = []
    while len(clients) < STREAMS:
        batch = [Client(port) for _ in range(50)]
        for client in batch:
            clients.append(client)
            client.send(
                [SYSTEM, {"role": "user", "content": f"Hold: {prose(str(len(clients)), 20)}"}], True
            )
        for client in batch:
            client.until(b"Token")
    time.sleep(3)
    used = megabytes(pid)
    for client in clients:
        client.socket.close()
    return used


@contextmanager
def started(line: list[Any], log: Path, **env: str) -> Iterator[tuple[int, int]]:
    """Gives the port and the process id. `PORT` in the command line stands for a free one."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    line = [str(word).replace("PORT", str(port)) for word in line]
    env |= {
        name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")
    }
    with log.open("w") as out, subprocess.Popen(line, stdout=out, stderr=out, env=env) as process:
        try:
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                if process.poll() is not None:
                    sys.exit(f"error: {line[0]} has ended:\n{log.read_text()[-2000:]}")
                time.sleep(0.1)
            yield port, process.pid
        finally:
            process.kill()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/memwarden")
    parser.add_argument("--rounds", type=int, default=300, help="requests for the first token")
    parser.add_argument("--talks", type=int, default=3, help="long conversations")
    parser.add_argument("--alone", action="store_true", help="leave out LiteLLM")
    parser.add_argument("--provide", type=int, help=argparse.SUPPRESS)
    args = parser.parse_args()
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    if args.provide:
        return asyncio.run(provider(args.provide))

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        targets = {
            "direct": stack.enter_context(
                started([sys.executable, __file__, "--provide", "PORT"], folder / "p")
            )
        }
        upstream = f"http://127.0.0.1:{targets['direct'][0]}/v1"
        line = [
            args.binary,
            "gateway",
            "--policy",
            ROOT / "examples/policy.toml",
            "--db",
            folder / "s.db",
        ]
        line += [
            "--user",
            "ana",
            "--user-messages",
            "typed",
            "--upstream",
            upstream,
            "--listen",
            "127.0.0.1:PORT",
        ]
        targets["memwarden"] = stack.enter_context(started(line, folder / "m"))
        if not args.alone:
            subprocess.run(
                [ROOT / "scripts/venv", "gateway-peer", ROOT / "benchmarks/gateway.txt"], check=True
            )
            model = {"model": "openai/m", "api_base": upstream, "api_key": "sk-bench"}
            (folder / "c.yaml").write_text(
                json.dumps({"model_list": [{"model_name": "m", "litellm_params": model}]})
            )
            line = [ROOT / ".tools/gateway-peer/bin/litellm", "--config", folder / "c.yaml"]
            line += ["--host", "127.0.0.1", "--port", "PORT"]
            env = {
                "LITELLM_LOCAL_MODEL_COST_MAP": "True",
                "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
                "LITELLM_LOG": "ERROR",
                "LITELLM_MASTER_KEY": "sk-bench",
                "AIOHTTP_CONNECTOR_LIMIT": str(2 * STREAMS),
                "AIOHTTP_CONNECTOR_LIMIT_PER_HOST": str(2 * STREAMS),
            }
            targets["LiteLLM"] = stack.enter_context(
                started([*line, "--keepalive_timeout", "600"], folder / "l", **env)
            )

        def clients() -> dict[str, Client]:
            return {name: Client(port) for name, (port, _) in targets.items()}

        memory = {
            name: open_streams(*target) for name, target in targets.items() if name != "direct"
        }
        time.sleep(3)
        first = first_token(clients(), args.rounds)
        long, size = long_history(clients(), args.talks)

    def added(times: dict[str, list[float]], name: str) -> str:
        own, direct = (statistics.quantiles(times[one], n=10) for one in (name, "direct"))
        return f"{(own[4] - direct[4]) * 1e3:.2f} ms (p90 {(own[8] - direct[8]) * 1e3:.2f})"

    row = "{:<10} {:>26} {:>28} {:>20}".format
    print(
        row(
            "",
            "added to the first token",
            f"added to {TURNS} turns ({size // 1000} kB)",
            f"{STREAMS} open streams",
        )
    )
    for name, used in memory.items():
        print(row(name, added(first, name), added(long, name), f"{used:.0f} MB"))
    print(
        row(
            "direct",
            *(
                f"takes {statistics.median(times['direct']) * 1e3:.2f} ms"
                for times in (first, long)
            ),
            "",
        )
    )


if __name__ == "__main__":
    main()
