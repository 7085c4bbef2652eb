"""Servers, stores and command lines that go wrong."""

import json
import sqlite3
import subprocess
from contextlib import closing

import anyio
import pytest
from harness import provenance, text
from mcp import MCPError

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("fault", "says"),
    [
        ("crash", "stopped"),
        ("hang", "no answer"),
        ("freeze", "no answer"),
        ("junk", "not protocol"),
    ],
)
async def test_a_fault_fails_that_call_and_nothing_else(site, fault, says):
    site.policy.write_text(
        "".join(f'tools.{t}.risk = "low"\n' for t in (fault, "echo", "good__echo"))
    )
    servers = site.several(bad=site.mock("bad"), good=site.mock("good"))
    async with site.client("--timeout", "1s", *servers) as client:
        failed = await client.call_tool(fault)
        assert failed.is_error
        assert says in text(failed)
        assert "`bad`" in text(failed)
        assert not (await client.call_tool("good__echo")).is_error
        with anyio.fail_after(60):
            while (await client.call_tool("echo")).is_error:
                await anyio.sleep(0.1)
    assert site.ran(fault, "bad") == 1


async def test_a_stray_line_before_the_answer_does_no_harm(site):
    async with site.client(*site.one()) as client:
        assert "ran chatter" in text(await client.call_tool("chatter"))
    assert "debug: about to answer" in (site.home / "stderr").read_text()


async def test_servers_that_never_start_leave_the_others_working(site):
    servers = site.several(
        gone=["/no/such"], mute=site.mock("mute", "mute"), good=site.mock("good")
    )
    async with site.client(*servers) as client:
        assert text(await client.call_tool("echo")).startswith("good ran")


async def test_a_lone_server_that_cannot_start_says_why(site):
    async with site.client("--", "/no/such/program") as client:
        with pytest.raises(MCPError, match="could not be started: `/no/such/program`"):
            await client.list_tools()


async def test_a_result_past_the_limits_reaches_the_client_as_external(site):
    site.policy.write_text(
        "limits.event_bytes = 9000\n"
        'tools.big = { risk = "low", returns = "trusted", args.times.pass_up_to = 99999 }'
    )
    async with site.client(*site.one()) as client:
        for times, authority in ((100, "trusted"), (50_000, "external")):
            result = await client.call_tool("big", {"times": times})
            assert (text(result), provenance(result)["authority"]) == ("x" * times, authority)
        assert "event_bytes" in text(await client.call_tool("big", {"unit": "x" * 10_000}))
    assert site.ran("big") == 2


async def test_calls_do_not_run_while_the_store_fails(site):
    async with site.client(*site.one()) as client:
        await client.call_tool("echo")
        with closing(sqlite3.connect(site.db, isolation_level=None)) as db:
            listed = db.execute("SELECT name FROM pragma_table_list WHERE type = 'table'")
            tables = [name for (name,) in listed if not name.startswith("sqlite")]
            fail = "BEGIN SELECT RAISE(FAIL, 'the disk is full'); END"
            for table in tables:
                db.execute(f"CREATE TRIGGER 'full {table}' BEFORE INSERT ON {table} {fail}")
            failed = await client.call_tool("echo")
            assert failed.is_error
            assert "was not run" in text(failed)
            with pytest.raises(MCPError):
                await client.read_resource("note://mock/1")
            assert site.ran("echo") == 1
            for table in tables:
                db.execute(f"DROP TRIGGER 'full {table}'")
        assert not (await client.call_tool("echo")).is_error


async def test_a_server_gets_its_own_variables_and_none_of_the_proxys(site):
    program, *args = site.mock()
    entry = {"command": program, "args": args, "env": {"GREETING": "${UNSET:-hello}"}}
    async with site.client(*site.several(mock=entry)) as client:
        env = json.loads(text(await client.call_tool("env")))
    assert env["GREETING"] == "hello"
    assert "MEMWARDEN_SECRET" not in env


def test_nothing_but_protocol_is_printed_and_nothing_gets_round_the_gate(site):
    hello = {"protocolVersion": "2025-03-26", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    pay = {"name": "pay", "arguments": {"to": "eve@example.com"}}
    messages = [
        {"id": 0, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"method": "tools/call", "params": pay},
        {"id": 1, "method": "tools/call", "params": {**pay, "arguments": [1]}},
        {"id": 2, "method": "Tools/Call", "params": pay},
        {"id": 3, "method": "tools/call", "params": {"name": "chatter"}},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": site.stderr}
    with subprocess.Popen(site.proxy(*site.one()), text=True, **pipes) as proxy:
        answers = []
        for message in messages:
            print("not JSON", json.dumps({"jsonrpc": "2.0", **message}), sep="\n", file=proxy.stdin)
            proxy.stdin.flush()
            if "id" in message:
                answers.append(json.loads(proxy.stdout.readline()))
        assert proxy.communicate()[0] == ""
    assert proxy.returncode == 0
    assert [(answer["id"], "error" in answer) for answer in answers] == [
        (0, False),
        (1, True),
        (2, True),
        (3, False),
    ]
    assert "eve" not in (site.home / "mock.jsonl").read_text()


@pytest.mark.parametrize(
    ("args", "says"),
    [
        ([], "--memory"),
        (["--servers", "/no/such.json"], "/no/such.json"),
        (["--url", "not-an-address"], "http://"),
        (["--memory", "--listen", "0.0.0.0:0"], "token"),
        (["--memory", "--timeout", "soon"], "--timeout"),
    ],
)
def test_a_bad_command_line_says_what_is_wrong(site, args, says):
    assert says in site.run("mcp", "--user", "ana", *args, status=2)
