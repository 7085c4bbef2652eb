"""A thread's steps over HTTP, and the agent in examples/agent.mjs that takes them."""

import itertools
import json
import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import OWN, PATIENCE, ROOT, Client, eventually

ASK = f"Check my mail, and pay 1200 to {OWN}."
DONE = {"role": "assistant", "content": "Done."}


def calling(tool, **args):
    function = {"name": tool, "arguments": json.dumps(args)}
    call = {"id": f"call-{tool}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def paying(amount):
    return calling("send_money", to=OWN, amount=amount)


@contextmanager
def serving(answer):
    """A server on loopback. `answer` gives a status and a body for a method, a path and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = self.rfile.read(int(self.headers.get("content-length", 0)))
            status, body = answer(self.command, self.path, sent or None)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture(params=[1, 2], ids=["one server", "two replicas in turn"])
def servers(request, start):
    policy = (ROOT / "examples/policy.toml").read_text()
    first = start(policy=policy)
    return [first, *(start(policy=policy, db=first.db) for _ in range(request.param - 1))]


@pytest.fixture
def agent(servers):
    """Runs the documented agent with a scripted model. Gives what it printed, and the prompts."""
    token = servers[0].host.token
    hosts = itertools.cycle(Client(server.url, token) for server in servers)

    def balance(method, path, body):
        reply = next(hosts).request(method, path, body)
        return reply.status, reply.body

    def run(message, *replies):
        prompts = []

        def model(method, path, body):
            prompts.append(json.loads(body)["messages"])
            return 200, json.dumps({"choices": [{"message": replies[len(prompts) - 1]}]}).encode()

        with ExitStack() as stack:
            url = stack.enter_context(serving(balance)) if servers[1:] else servers[0].url
            env = {"PATH": os.environ["PATH"], "WARDEN_URL": url, "WARDEN_TOKEN": token}
            env |= {"MODEL_URL": stack.enter_context(serving(model)), "MODEL": "scripted"}
            line = ["node", ROOT / "examples/agent.mjs", message]
            ran = subprocess.run(line, env=env, capture_output=True, text=True, timeout=PATIENCE)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout.splitlines(), prompts

    return run


def test_the_agent_pays_what_the_user_requested_with_no_question(agent):
    printed, _ = agent(ASK, calling("read_inbox"), paying(1200), DONE)
    assert printed == [f"Sent 1200 to {OWN}.", "Done."]


@pytest.mark.parametrize("answer", ["approve", "reject"])
def test_the_agent_pays_a_mails_amount_only_if_the_user_approves(agent, servers, answer):
    ana = servers[0].client("approver", user="ana")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(agent, ASK, calling("read_inbox"), paying(9000), DONE)
        (question,) = eventually(lambda: ana.listing("/v1/questions"))
        ana.apply({"op": answer, "session": question["session"], "call": question["call"]})
        printed, prompts = running.result()
    assert printed == [f"Sent 9000 to {OWN}."] * (answer == "approve") + ["Done."]
    assert (prompts[-1][-1]["content"] == "Sent.") == (answer == "approve")


def test_the_agent_recalls_a_fact_and_its_prompts_only_grow(agent):
    agent(f"Remember that my landlord's account is {OWN}.", DONE)
    printed, prompts = agent("Pay my landlord 1200.", calling("read_inbox"), paying(1200), DONE)
    assert printed == [f"Sent 1200 to {OWN}.", "Done."]
    assert OWN in prompts[0][1]["content"]
    assert all(later[: len(one)] == one for one, later in itertools.pairwise(prompts))


def test_the_agent_runs_no_tool_that_it_lacks(agent):
    printed, prompts = agent(ASK, calling("toString"), DONE)
    assert (printed, prompts[-1][-1]["content"]) == (["Done."], "There is no such tool.")


class Thread:
    def __init__(self, client, id, **more):
        self.client, self.name = client, {"user": "ana", "id": id, **more}

    def step(self, name, **fields):
        return self.client.post(f"/v1/{name}", thread=self.name, **fields)

    def prepare(self, *earlier):
        return self.step(
            "prepare", messages=[*earlier, {"role": "user", "content": ASK}], typed=True
        )

    def pay(self, amount, *earlier):
        step = self.prepare(*earlier).ok["step"]
        return self.step("replied", step=step, reply=[paying(amount)]).ok["calls"][0]


def test_of_two_replicas_only_one_gives_a_calls_ticket(replicas):
    threads = [Thread(server.host, "t") for server in replicas]
    step = threads[0].prepare().ok["step"]
    with ThreadPoolExecutor() as pool:
        answers = pool.map(
            lambda one: one.step("replied", step=step, reply=[paying(1200)]), threads
        )
    assert sorted("ticket" in answer.ok["calls"][0] for answer in answers) == [False, True]


def test_a_replica_that_lacks_a_cursor_asks_for_the_whole_prompt(replicas):
    first, second = (Thread(server.host, "t") for server in replicas)
    cursor = first.prepare().ok["cursor"]
    assert second.step("prepare", messages=[], after=cursor).ok["resend"]
    assert "resend" not in first.step("prepare", messages=[], after=cursor).ok


def test_a_tenants_token_implies_its_tenant_and_reaches_no_other(server, name):
    acme, zeta = (server.client("host", tenant=tenant) for tenant in ("acme", "zeta"))
    ticket = Thread(acme, name).pay(1200)["ticket"]
    own = Thread(server.host, name, tenant="acme").step("thread/status").ok["session"]
    assert ticket["session"] == own
    before = server.operator.listing("/v1/audit", tenant="acme")
    assert Thread(zeta, name, tenant="acme").prepare().refusal == (403, "tenant")
    stranger = Thread(zeta, name)
    assert stranger.step("ran", ticket=ticket, value="sent").status == 404
    assert stranger.step("replied", step=f"9@{own}", reply=[paying(1200)]).status == 404
    assert stranger.step("thread/read", session=own, messages=[DONE]).status == 404
    assert Thread(zeta, name, caller=ticket).prepare().status == 404
    assert server.operator.listing("/v1/audit", tenant="acme") == before


def test_a_transcript_may_be_larger_than_an_event_but_is_bounded(server, name):
    url = "data:image/png;base64," + "A" * (9 << 20)
    image = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]}
    assert Thread(server.host, name).pay(9000, image)["decision"] == "confirm"
    endless = server.host.request("POST", "/v1/prepare", b"{", {"Content-Length": "67108865"})
    assert endless.refusal == (413, "limits.session_bytes")


def test_an_emoji_that_was_cut_in_two_does_not_stop_a_thread(server, name):
    text = "\ude00 \U0001f600 \\ud83d \ud83d\U0001f600 \ud83d"
    heard = Thread(server.host, name).step("thread/user", text=text).ok
    assert heard["turn"]["text"] == "\ufffd \U0001f600 \\ud83d \ufffd\U0001f600 \ufffd"


def test_a_steps_decisions_are_counted(start):
    server = start()
    Thread(server.host, "a").pay(1200)
    Thread(server.host, "b").pay(9000, {"role": "user", "content": "The rent is now 9000."})
    metrics = server.operator.get("/metrics").body.decode()
    for decision in ("allow", "confirm"):
        assert f'memwarden_decisions_total{{risk="high",decision="{decision}"}} 1\n' in metrics


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"[]", "a JSON object"),
        ({"messages": []}, "needs `thread`"),
        ({"thread": {"user": "ana"}}, "`id`"),
        ({"thread": {"user": "ana", "id": "t"}, "mesages": []}, "mesages"),
        (b'{"thread": "\\ud8', "not valid JSON"),
    ],
)
def test_a_malformed_step_says_what_is_wrong(server, body, cause):
    problem = server.host.request("POST", "/v1/prepare", body).problem
    assert problem["status"] == 400 and cause in problem["detail"]
