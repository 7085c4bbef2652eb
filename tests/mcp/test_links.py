"""The link to a question reaches a terminal, and nothing that a client or a model reads."""

import json
import os
import pty
import re
import subprocess
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from harness import NEWEST, Person, text, verdict

pytestmark = pytest.mark.anyio
RENT = {"to": "landlord@example.com", "amount": 20}


@pytest.fixture
def console(site):
    """The address of a real console on the proxy's store."""
    argv = site.argv("serve", "--listen", "127.0.0.1:0", "--public-url", "https://warden.example")
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=site.stderr, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def answer(console, link, question, **calls):
    """What the console's page sends for the holder of a link."""
    body = json.dumps({"session": question["session"], **calls}).encode()
    secret = link.partition("#link=")[2]
    headers = {"Authorization": f"Bearer {secret}", "Content-Type": "application/json"}
    build_opener(ProxyHandler({})).open(Request(f"{console}/v1/task/answer", body, headers)).close()


async def test_a_client_that_has_forms_is_sent_no_link(site, console, mode):
    person = Person(approve=True)
    async with site.client(*site.one(), mode=mode, elicitation_callback=person) as client:
        assert not (await client.call_tool("pay", RENT)).is_error
    assert [shown.mode for shown in person.shown] == ["form"]


def test_a_client_that_only_opens_links_is_sent_one_that_answers_nothing(site, console):
    meta = {
        "io.modelcontextprotocol/protocolVersion": NEWEST,
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"url": {}}},
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": site.stderr}
    with subprocess.Popen(site.proxy(*site.one()), text=True, **pipes) as proxy:

        def call(id, **more):
            params = {"name": "pay", "arguments": RENT, "_meta": meta, **more}
            request = {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}
            print(json.dumps(request), file=proxy.stdin, flush=True)
            line = proxy.stdout.readline()
            assert "mwq_" not in line
            return json.loads(line)["result"]

        result = call(1)
        assert result["inputRequests"]["0"]["params"]["url"] == "https://warden.example/"
        site.run("approve", site.questions()[0]["id"])
        opened = {"0": {"action": "accept"}}
        call(2, requestState=result["requestState"], inputResponses=opened)
    assert site.ran("pay") == 1


async def test_a_log_is_given_the_command_and_the_model_nothing(site, console):
    async with site.client(*site.one()) as client:
        held = await client.call_tool("pay", RENT)
    log = (site.home / "stderr").read_text()
    assert re.search(rf"`memwarden approve .* {verdict(held)['question']}`", log)
    assert "mwq_" not in log + held.model_dump_json()
    assert "memwarden approve" not in text(held)


async def test_a_terminal_is_given_the_link(site, console):
    screen, terminal = pty.openpty()
    site.stderr.close()
    site.stderr = os.fdopen(terminal, "w")
    async with site.client(*site.one()) as client:
        held = await client.call_tool("pay", RENT)
        link = re.search(r"https://\S+", os.read(screen, 4096).decode())[0]
        [question] = site.questions()
        answer(console, link, question, approve=[question["id"]])
        assert not (await client.call_tool("pay", RENT)).is_error
    os.close(screen)
    assert "mwq_" not in held.model_dump_json()
