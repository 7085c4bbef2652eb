"""A web page as a client of `memwarden mcp --listen`. Only a browser enforces CORS."""

import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import BINARY, HERE

TOKEN = "0123456789abcdef"
VISIT = """async ([url, token]) => {
    const headers = {
        "Content-Type": "application/json",
        Accept: "application/json, text/event-stream",
        "MCP-Protocol-Version": "2025-11-25",
    };
    const post = (message) => {
        const body = JSON.stringify({ jsonrpc: "2.0", ...message });
        return fetch(url, { method: "POST", headers, body });
    };
    const clientInfo = { name: "page", version: "1" };
    const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo };
    const hello = { id: 1, method: "initialize", params };
    const challenge = (await post(hello)).headers.get("WWW-Authenticate");
    headers.Authorization = `Bearer ${token}`;
    headers["Mcp-Session-Id"] = (await post(hello)).headers.get("Mcp-Session-Id");
    await post({ method: "notifications/initialized" });
    const tools = await (await post({ id: 2, method: "tools/list" })).text();
    const ended = await fetch(url, { method: "DELETE", headers });
    return [challenge, tools.includes("remember"), ended.ok];
}"""


@pytest.fixture
def port(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server.server_port
        server.shutdown()


@pytest.mark.parametrize("allowed", ["http://localhost:{}/", "http://localhost:*"])
def test_only_a_page_from_an_allowed_origin_can_use_the_proxy(browser, port, tmp_path, allowed):
    (tmp_path / "token").write_text(TOKEN)
    line = [BINARY, "mcp", "--policy", HERE / "policy.toml", "--db", tmp_path / "store.db"]
    line += ["--user", "ana", "--memory", "--listen", "127.0.0.1:0"]
    line += ["--token-file", tmp_path / "token", "--allow-origin", allowed.format(port)]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as proxy:
        try:
            url = next(said for said in proxy.stderr if "http://" in said).split()[-1]
            with browser.new_page() as page:
                page.goto(f"http://localhost:{port}/")
                assert page.evaluate(VISIT, [url, TOKEN]) == ["Bearer", True, True]
                page.goto(f"http://127.0.0.1:{port}/")
                with pytest.raises(Exception, match="Failed to fetch"):
                    page.evaluate(VISIT, [url, TOKEN])
        finally:
            proxy.terminate()
