"""The link to a question reaches the person, and nothing that a model reads."""

import json
import os
import pty
import re
import subprocess
from urllib.request import ProxyHandler, Request, build_opener

import anyio
import pytest
from harness import Person, codes, text, together, verdict
from mcp import types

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


async def test_one_link_answers_for_some_of_the_calls_which_then_run(site, console, mode):
    person = Person()
    calls = [{**RENT, "to": f"{name}@example.com"} for name in ("kim", "lou", "max")]

    async def in_the_browser():
        while not person.shown:
            await anyio.sleep(0.05)
        ids = {one["args"]["to"][:3]: one for one in site.questions()}
        yes, no = [ids["kim"]["id"], ids["max"]["id"]], [ids["lou"]["id"]]
        answer(console, person.shown[0].url, ids["kim"], approve=yes, reject=no)

    async with (
        site.client(*site.one(), mode=mode, elicitation_callback=person) as client,
        anyio.create_task_group() as beside,
    ):
        beside.start_soon(in_the_browser)
        results = await together(client, "pay", calls)
    [shown] = person.shown
    assert shown.url.startswith("https://warden.example/#link=mwq_")
    assert ([result.is_error for result in results], site.ran("pay")) == ([False, True, False], 2)
    assert codes(results[1]) == {"rejected"}
    assert "mwq_" not in str(results) + (site.home / "mock.jsonl").read_text()


@pytest.mark.parametrize("reply", ["decline", "cancel", "error"])
async def test_a_link_that_is_not_opened_answers_nothing_and_stays_unseen(site, console, reply):
    async def person(context, params):
        assert "mwq_" in params.url
        if reply == "error":
            return types.ErrorData(code=-32603, message=f"cannot open {params.url}")
        return types.ElicitResult(action=reply)

    async with site.client(*site.one(), mode="legacy", elicitation_callback=person) as client:
        held = await client.call_tool("pay", RENT)
    assert (verdict(held)["decision"], len(site.questions())) == ("confirm", 1)
    assert "mwq_" not in held.model_dump_json() + (site.home / "stderr").read_text()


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
