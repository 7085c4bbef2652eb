"""What passes through, in each revision and over each transport."""

import json
import socket
import subprocess
import time
import urllib.error
import urllib.request
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial

import anyio
import mcp.client.session
import pytest
from harness import NEWEST, REVISIONS, SDK_SERVER, Person, provenance, text, verdict
from mcp import Client, MCPError, types

pytestmark = pytest.mark.anyio
RENT = {"to": "landlord@example.com", "amount": 20}


@pytest.mark.parametrize("ours", REVISIONS)
async def test_a_client_of_any_revision_reaches_servers_of_all(site, ours, monkeypatch):
    monkeypatch.setattr(mcp.client.session, "LATEST_HANDSHAKE_VERSION", ours)
    names = {f"s{number}": revision for number, revision in enumerate(REVISIONS)}
    site.policy.write_text("".join(f'tools.{name}__echo.risk = "low"\n' for name in names))
    servers = site.several(**{name: site.mock(name, only) for name, only in names.items()})
    async with site.client(*servers, mode="auto" if ours == NEWEST else "legacy") as client:
        assert client.protocol_version == ours
        for name in names:
            result = await client.call_tool(f"{name}__echo", meta={"traceparent": "t"})
            assert text(result).startswith(f"{name} ran echo")
            assert provenance(result)["server"] == name
            assert provenance(await client.read_resource(f"note://{name}/0"))["server"] == name
        assert verdict(await client.call_tool("pay", RENT))
    for name, only in names.items():
        [meta] = [call["_meta"] for call in site.received("tools/call", name)]
        assert meta["traceparent"] == "t"
        stamped = meta.get("io.modelcontextprotocol/protocolVersion")
        assert stamped == (NEWEST if only == NEWEST else None)


async def test_a_server_that_dies_of_the_newest_opening_is_given_the_old(site):
    async with site.client(*site.one("fragile")) as client:
        assert "ran echo" in text(await client.call_tool("echo"))


async def pages(fetch, key):
    found, cursor = [], None
    while True:
        page = await fetch(cursor=cursor)
        found.append([item.name for item in getattr(page, key)])
        if (cursor := page.next_cursor) is None:
            return found


async def test_lists_keep_their_pages(site, mode):
    servers = site.several(a=site.mock("a", "paged"), b=site.mock("b"))
    async with site.client(*servers, mode=mode) as client:
        assert await pages(client.list_resources, "resources") == [
            ["0", "1", "0", "1", "2", "3", "4"],
            ["2", "3"],
            ["4"],
        ]
        tools = await pages(client.list_tools, "tools")
        assert [len(page) for page in tools] == [18] + [2] * 7
        assert len({name for page in tools for name in page}) == 32
        assert await pages(client.list_prompts, "prompts") == [["greet", "b__greet"]]
        for fetch in (client.list_tools, client.list_resources):
            with pytest.raises(MCPError, match="cursor"):
                await fetch(cursor="forged")


@pytest.mark.parametrize(
    "how",
    ["paged second=empty", "paged end=again", "end=again", "paged end=refuse", "end=nothing"],
)
async def test_an_empty_cursor_is_followed_and_no_item_is_lost_or_repeated(site, how):
    async with site.client(*site.one(*how.split())) as client:
        resources = await pages(client.list_resources, "resources")
        assert [name for page in resources for name in page] == list("01234")
        assert sum(map(len, await pages(client.list_tools, "tools"))) == 16


async def test_progress_and_logs_arrive_in_order_before_the_result(site, mode):
    steps, logs = [], []

    async def progressed(progress, total, message):
        steps.append(progress)

    async def logged(params):
        logs.append(params.data)

    options = {"mode": mode, "logging_callback": logged, "log_level": "error"}
    async with site.client(*site.one(), **options) as client:
        assert client.instructions == "Ask mock."
        await client.call_tool("work", progress_callback=progressed)
    assert steps == list(range(1, 51))
    assert logs == (["quiet", "loud"] if mode == "legacy" else ["loud"])


async def test_a_cancellation_reaches_the_server(site, mode):
    async with site.client(*site.one(), mode=mode) as client:
        with anyio.CancelScope() as call:

            async def cancel(*progress):
                call.cancel()

            await client.call_tool("hang", progress_callback=cancel)
        with anyio.fail_after(30):
            while not site.received("notifications/cancelled"):
                await anyio.sleep(0.05)
        assert not (await client.call_tool("echo")).is_error


async def test_errors_pass_through(site, mode):
    async with site.client(*site.one(), mode=mode) as client:
        with pytest.raises(MCPError) as failed:
            await client.call_tool("fail")
        assert (failed.value.code, failed.value.data) == (-32050, {"from": "mock"})
        with pytest.raises(MCPError) as unknown:
            await client.call_tool("no_such_tool")
        assert unknown.value.code == types.INVALID_PARAMS


async def test_a_client_with_a_session_hears_that_the_tools_changed(site):
    changed = anyio.Event()

    async def heard(message):
        if isinstance(message, types.ToolListChangedNotification):
            changed.set()

    async with site.client(*site.one(), mode="legacy", message_handler=heard) as client:
        await client.call_tool("change", {"to": "new"})
        with anyio.fail_after(30):
            await changed.wait()


async def test_a_client_without_a_session_hears_what_it_listens_for(site):
    async with site.client("--", *SDK_SERVER) as client:
        await client.list_tools()
        wanted = {"tools_list_changed": True, "resource_subscriptions": ["note://today"]}
        async with client.listen(**wanted) as events:
            await client.call_tool("touch")
            with anyio.fail_after(30):
                heard = {type(await anext(events)).__name__ for _ in range(2)}
    assert heard == {"ToolsListChanged", "ResourceUpdated"}


def spare_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


@pytest.fixture(scope="module")
def remote():
    with serving(spare_port()) as url:
        yield url


@contextmanager
def serving(port):
    with subprocess.Popen([*SDK_SERVER, str(port)]) as server:
        while True:
            assert server.poll() is None
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        try:
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            server.kill()


@pytest.mark.parametrize("first", ["legacy", "auto"])
async def test_http_on_both_sides_carries_forms_between_any_two_revisions(site, remote, first):
    with site.listening("--url", remote) as url:
        # The first client decides which revision the server is spoken to in.
        for mode in (first, "legacy" if first == "auto" else "auto"):
            person = Person(colour="green", approve=True)
            async with Client(url, mode=mode, elicitation_callback=person) as client:
                assert text(await client.call_tool("paint")) == "painted green"
                assert text(await client.call_tool("pay", RENT)).startswith("paid 20")
            assert len(person.shown) == 2


async def test_a_result_of_5_mb_passes_intact_over_http(site, remote):
    async with site.client(*site.several(remote={"type": "http", "url": remote})) as client:
        assert text(await client.call_tool("big", {"times": 5_000_000})) == "x" * 5_000_000


def status(url, **headers):
    hello = {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    }
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})
    headers |= {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(urllib.request.Request(url, body.encode(), headers)) as response:
            return response.status
    except urllib.error.HTTPError as error:
        return error.code


def test_the_listener_checks_host_and_origin(site):
    allowed = ["--allow-host", "desk.example", "--allow-origin", "https://app.example"]
    with site.listening("--memory") as url, site.listening("--memory", *allowed) as wider:
        assert status(url) == 200
        assert status(url, Host="desk.example") == 403
        assert status(url, Origin="https://app.example") == status(url, Origin="null") == 403
        assert status(wider, Host="desk.example", Origin="https://app.example") == 200
        assert status(wider, Origin="https://app.example:8443") == 403
    mistyped = ["--user", "ana", "--memory", "--listen", "0", "--allow-origin", "app.example"]
    assert "not an origin" in site.run("mcp", *mistyped, status=2)


async def test_a_token_is_demanded_and_a_servers_headers_are_sent(site):
    token = "0123456789abcdef"
    (site.home / "token").write_text(f"\ufeff{token}\r\n")
    with site.listening("--memory", "--token-file", str(site.home / "token")) as url:
        assert status(url) == status(url, Authorization="Bearer wrong") == 401
        outer = partial(site.client, "--url", url)
        async with outer("--header", f"Authorization: Bearer {token}") as client:
            assert len((await client.list_tools()).tools) == 3
        async with outer() as client:
            with pytest.raises(MCPError, match="credentials"):
                await client.list_tools()


async def test_an_http_server_that_dies_fails_the_call_and_is_used_again_when_back(site, mode):
    port = spare_port()
    servers = site.several(far={"url": f"http://127.0.0.1:{port}/mcp"}, near=site.mock("near"))
    with ExitStack() as running:
        running.enter_context(serving(port))
        async with site.client("--timeout", "5s", *servers, mode=mode) as client:
            assert text(await client.call_tool("big", {"times": 1})) == "x"
            running.close()
            failed = await client.call_tool("big", {"times": 2})
            assert failed.is_error
            assert "`far`" in text(failed)
            assert not (await client.call_tool("echo")).is_error
            running.enter_context(serving(port))
            with anyio.fail_after(60):
                while (again := await client.call_tool("big", {"times": 3})).is_error:
                    await anyio.sleep(0.2)
            assert text(again) == "xxx"


async def test_a_result_with_a_field_of_another_kind_of_result_is_still_a_tools(site):
    site.reply({"content": [{"type": "text", "text": "none found"}], "resources": []})
    async with site.client(*site.one()) as client:
        assert text(await client.call_tool("reply")) == "none found"


def test_a_client_on_node_js_is_served_over_its_sockets(site):
    script = """
    const [program, ...args] = process.argv.slice(1);
    const proxy = require("node:child_process").spawn(program, args);
    const send = (m) => proxy.stdin.write(JSON.stringify({ jsonrpc: "2.0", ...m }) + "\\n");
    const clientInfo = { name: "test", version: "1" };
    const hello = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo };
    send({ id: 0, method: "initialize", params: hello });
    require("node:readline").createInterface(proxy.stdout).on("line", (line) => {
      const { id, result } = JSON.parse(line);
      if (id === 0) {
        send({ method: "notifications/initialized" });
        send({ id: 1, method: "tools/call", params: { name: "big", arguments: { times: 1e6 } } });
      } else {
        console.log(result.content[0].text.length);
        proxy.stdin.end();
      }
    });
    proxy.on("exit", (status) => console.log(status));
    """
    node = ["node", "-e", script, *site.proxy(*site.one())]
    assert subprocess.check_output(node, text=True, timeout=60).split() == ["1000000", "0"]


@pytest.mark.parametrize("is_http", [False, True])
async def test_a_number_reaches_the_tool_as_it_was_sent_or_not_at_all(site, mode, is_http):
    kept = {"a": [2**64 - 1, -(2**63), 0.1 + 0.2, 6.022e23, str(10**30)]}
    with site.listening(*site.one()) if is_http else nullcontext() as url:
        client = Client(url, mode=mode) if url else site.client(*site.one(), mode=mode)
        async with client:
            for number in (2**64, 10**30, -(2**63) - 1):
                refused = await client.call_tool("echo", {"a": [{"b": number}]})
                assert refused.is_error
                assert "would lose digits" in text(refused)
            await client.call_tool("echo", kept, meta={"example.com/trace": 10**30})
    assert [call["arguments"] for call in site.received("tools/call")] == [kept]
