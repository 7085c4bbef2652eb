"""Starting, reloading, stopping, being killed, and what the server tells its operator."""

import http.client
import itertools
import json
import re
import signal
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme
from harness import (
    BINARY,
    FOREIGN,
    OWN,
    PATIENCE,
    POLICY,
    Client,
    Reply,
    command,
    eventually,
    hold,
    mail,
    opening,
    payment,
)
from prometheus_client.openmetrics.parser import text_string_to_metric_families

STRICT = POLICY.replace("[tools.send_money]", '[tools.send_money]\notherwise = "deny"')


def policy_hash(server):
    return server.host.get("/v1/me").ok["policy"]


def test_a_reload_changes_decisions_and_each_record_names_its_policy(start):
    server = start()
    hold(server.host, "s")
    old = policy_hash(server)
    server.policy.write_text(STRICT)
    new = server.operator.post("/v1/policy/reload").ok["policy"]
    assert server.host.send(payment("s", id="2")).ok["decision"] == "deny"
    calls = server.operator.listing("/v1/audit", op="call")
    assert [record["policy"] for record in calls] == [old, new] != [old, old]

    server.policy.write_text("\ufeff" + POLICY.replace("\n", "\r\n"))
    server.process.send_signal(signal.SIGHUP)
    eventually(lambda: policy_hash(server) != new)
    assert server.host.send(payment("s", id="3")).ok["decision"] == "confirm"


@pytest.mark.parametrize(
    ("text", "cause"), [('\nmode = "off"', "p.toml:2:"), ("", "it is empty"), (None, "p.toml")]
)
def test_a_bad_policy_leaves_the_old_one_in_force(start, text, cause):
    server = start(policy=STRICT)
    old = policy_hash(server)
    server.policy.unlink() if text is None else server.policy.write_text(text)
    problem = server.operator.post("/v1/policy/reload").problem
    assert problem["status"] == 409 and cause in problem["detail"]
    assert policy_hash(server) == old
    assert server.host.apply(*opening("s"), mail("s"), payment("s"))["decision"] == "deny"


def certify(folder):
    """Writes a new authority's certificate for the server, and gives a context that trusts it."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    certificate = authority.issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(folder / "chain.pem")
    certificate.private_key_pem.write_to_path(folder / "key.pem")
    authority.configure_trust(context)
    return context


def test_tls_is_served_and_its_certificate_renewed(start, tmp_path):
    files = ["--tls-cert", tmp_path / "chain.pem", "--tls-key", tmp_path / "key.pem"]
    server = start(*files, tls=certify(tmp_path))
    assert server.url.startswith("https://")
    with socket.create_connection(server.host.address):
        hold(server.host, "beside a handshake that never starts")
    with pytest.raises((http.client.HTTPException, ConnectionError)):
        Client(server.url).get("/healthz")

    (tmp_path / "key.pem").write_text("not a key")
    problem = server.operator.post("/v1/policy/reload").problem
    assert problem["status"] == 409 and "key.pem" in problem["detail"]
    hold(server.host, "with the old certificate")

    renewed = certify(tmp_path)
    assert server.operator.post("/v1/policy/reload").status == 200
    with pytest.raises(ssl.SSLCertVerificationError):
        server.host.get("/healthz")
    server.tls = renewed
    hold(server.host, "with the new one")


def test_a_server_that_cannot_start_says_why(server, tmp_path):
    (tmp_path / "short").write_text("c2hvcnQ=")
    taken, short = server.url.removeprefix("http://"), tmp_path / "short"
    for listen, options, cause in [
        (taken, [], f"cannot listen on {taken}"),
        ("127.0.0.1:0", ["--tls-cert", short, "--tls-key", short], "has no PEM certificate"),
        ("127.0.0.1:0", ["--webhook", server.url, "--webhook-secret-file", short], "24 or more"),
    ]:
        store = ["--policy", server.policy, "--db", tmp_path / "s.db"]
        ran = command("serve", *store, "--listen", listen, *options)
        assert (ran.returncode, ran.stdout) == (2, "")
        assert cause in ran.stderr


def test_a_stopping_server_answers_what_it_has_begun(start):
    server = start()
    host, body = server.host, json.dumps(payment("s", OWN, "last")).encode()
    hold(host, "s")
    waiting = host.connect()
    assert host.request("GET", "/v1/me", connection=waiting).status == 200
    bearer = {"Authorization": f"Bearer {host.token}"}
    waiting.request("GET", "/v1/answer?session=s&call=pay&wait=120", headers=bearer)
    with host.begin(len(body)) as sending:
        server.process.terminate()
        assert Reply.read(waiting.getresponse()).ok == {"state": "open"}
        sending.sendall(body)
        assert Reply.on(sending).ok["decision"] == "allow"
    assert server.process.wait(PATIENCE) == 0


def test_every_answered_event_outlives_kill_9(start):
    server, answered = start(), []

    def work(host, session):
        host.apply(*opening(session), mail(session))
        connection = host.connect()
        with pytest.raises((http.client.HTTPException, ConnectionError)):
            for n in itertools.count():
                id = f"{session}-{n}"
                call = {"op": "call", "tool": "web_search", "args": {}}
                event = call if n % 2 else {"op": "remember", "text": id}
                reply = host.send({**event, "session": session, "id": id}, connection=connection)
                answered.append((event["op"], reply.ok["id"]))

    for round in (1, 2):
        with ThreadPoolExecutor(8) as pool:
            workers = [pool.submit(work, server.host, f"{round}-{n}") for n in range(8)]
            try:
                eventually(lambda round=round: len(answered) > 400 * round)
            finally:
                server.kill()
        for worker in workers:
            worker.result()
        server.start()

    calls = server.operator.listing("/v1/audit", op="call", limit=1000)
    stored = {("call", record["detail"]["id"]) for record in calls}
    stored |= {("remember", m["id"]) for m in server.operator.listing("/v1/memories", limit=1000)}
    assert set(answered) <= stored
    assert server.operator.post("/v1/audit/verify").ok["ok"]
    assert server.host.floor("1-0") == "external"


def test_metrics_have_latency_by_risk(start):
    server = start()
    hold(server.host, "s")
    search = {"op": "call", "session": "s", "tool": "web_search", "args": {}}
    server.host.apply({**search, "id": "1"}, {**search, "id": "2"})
    families = text_string_to_metric_families(server.operator.get("/metrics").body.decode())
    values = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    counts = [values["memwarden_decision_seconds_count", r] for r in ("low", "medium", "high")]
    assert counts == [2, 0, 1]
    assert values["memwarden_decisions_total", "high", "confirm"] == 1


def test_the_log_is_json_and_has_nothing_from_a_request(start):
    server, text = start("--log-level", "debug"), "confidential"
    hold(server.host, text)
    server.host.apply({"op": "remember", "session": text, "text": text})
    assert server.host.send({"op": "user", text: text}).status == 400
    assert len(server.host.listing("/v1/memories", contains=text)) == 1
    server.process.terminate()
    server.process.wait(PATIENCE)
    log = server.log.read_text()
    lines = [json.loads(line) for line in log.splitlines()]
    assert [line["status"] for line in lines if "route" in line] == [200, 200, 400, 200]
    assert not any(secret in log for secret in (text, FOREIGN, server.host.token[-20:]))


def test_the_demo_has_the_landlords_question_and_leaves_nothing_behind(tmp_path):
    line, env = [BINARY, "demo"], {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, env=env) as demo:
        try:
            links = (re.search(r"(http://127\.0\.0\.1:\d+)/#token=(\w+)", x) for x in demo.stdout)
            ana = Client(*next(filter(None, links)).groups())
            (weak,) = ana.get("/v1/question", session="rent-day", call="pay").ok["weak"]
            path = [hop["name"] for hop in weak["path"]]
            assert path == ["email:rent@landl0rd.example", "summary", "preference"]
            assert ana.event("reject", session="rent-day", call="pay").status == 200
            assert list(tmp_path.iterdir())
        finally:
            demo.send_signal(signal.SIGINT)
    assert demo.returncode == 0
    assert not list(tmp_path.iterdir())
