"""What only a client of the sidecar can meet."""

import contextlib
import http.server
import json
import os
import signal
import ssl
import subprocess
import threading

import pytest
from conftest import Sidecar
from world import ASK, LANDLORD, POISON, POLICY, THIEF

from memwarden import Malformed, NotPermitted, Unavailable, Warden


def pay(warden, id, to, amount=900):
    return warden.call("s", id, "send_money", {"to": to, "amount": amount})


@pytest.fixture
def host(sidecar):
    warden = sidecar.client()
    warden.open("s", "ana")
    warden.user("s", ASK)
    return warden


def test_a_restart_is_not_noticed(host, sidecar):
    sidecar.stop()
    sidecar.start()
    assert pay(host, "a", LANDLORD, 9000)


@pytest.mark.parametrize("lost", [1, 2])
def test_a_read_made_while_it_was_down_lowers_the_floor(host, sidecar, lost):
    host.open("other", "ana")
    sidecar.stop()
    for session in ["other", "s"][-lost:]:
        with pytest.raises(Unavailable, match="does not answer"):
            host.observe(session, POISON, source="email:eve")
    sidecar.start()
    assert (pay(host, "a", LANDLORD, 9000).decision, pay(host, "b", LANDLORD).decision) == (
        "confirm",
        "allow",
    )


def test_a_message_sent_while_it_was_down_ends_the_request(host, sidecar):
    sidecar.stop()
    with pytest.raises(Unavailable):
        host.user("s", "Cancel that.")
    sidecar.start()
    assert pay(host, "a", LANDLORD).decision == "confirm"


@pytest.mark.parametrize(("lost", "decision"), [("observe", "confirm"), ("status", "allow")])
def test_a_threads_read_made_while_it_was_down_lowers_the_floor(sidecar, lost, decision):
    transport = sidecar.client()._transport

    def step(op, **fields):
        return json.loads(transport.step(op, {"thread": {"user": "ana", "id": "t"}, **fields}))

    step("user", text=ASK)
    sidecar.stop()
    with pytest.raises(Unavailable):
        step(lost, text=POISON, source="email:eve")
    sidecar.start()
    call = {"tool": "send_money", "args": {"to": LANDLORD, "amount": 9000}}
    assert step("admit", call=call, direct=True)["decision"] == decision


def test_a_sidecar_that_hangs_allows_nothing_and_its_late_answer_is_not_taken(host, sidecar):
    host.observe("s", POISON, source="email:eve")
    warden = sidecar.client(timeout=0.3)
    sidecar.process.send_signal(signal.SIGSTOP)
    os.waitpid(sidecar.process.pid, os.WUNTRACED)
    with pytest.raises(Unavailable, match="timed out"):
        pay(warden, "a", LANDLORD)
    sidecar.process.send_signal(signal.SIGCONT)
    verdict = None
    while verdict is None:
        with contextlib.suppress(Unavailable):
            verdict = pay(warden, "b", THIEF)
    assert verdict.decision == "confirm"


def test_a_hosts_token_neither_approves_nor_revokes(host, sidecar):
    host.observe("s", POISON, source="email:eve")
    pay(host, "a", THIEF)
    alone = Warden.connect(sidecar.url, sidecar.tokens["host"] + "\r\n")
    with pytest.raises(NotPermitted, match="cannot send `approve`"):
        alone.approve("s", "a")
    with pytest.raises(NotPermitted):
        host.revoke(user="ana")
    with pytest.raises(NotPermitted) as raised:
        pay(Warden.connect(sidecar.url, "wrong"), "b", LANDLORD)
    assert raised.value.code == "unauthenticated"


def test_tls_needs_a_certificate_that_we_trust(tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*request.split(), *names, "-out", cert, "-keyout", key], check=True)
    server = Sidecar(tmp_path, POLICY, ["--tls-cert", cert, "--tls-key", key])
    try:
        with pytest.raises(Unavailable, match="certificate"):
            server.client().open("s", "ana")
        warden = server.client(tls=ssl.create_default_context(cafile=cert))
        warden.open("s", "ana")
        warden.user("s", ASK)
        assert pay(warden, "a", LANDLORD)
    finally:
        server.stop()


@pytest.mark.parametrize(
    ("answers", "allowed"),
    [
        ([(200, b"<html>Welcome</html>")], False),
        ([(200, b"{}")], False),
        ([(200, b'["allow"]')], False),
        ([(302, b'{"decision": "allow", "reasons": []}')], False),
        ([(503, b'{"code": "overloaded", "detail": "busy"}')] * 4, False),
        (
            [
                (503, b'{"code": "overloaded", "detail": "busy"}'),
                (200, b'{"op": "call", "decision": "allow", "reasons": []}'),
            ],
            True,
        ),
    ],
)
def test_only_a_verdict_allows_and_a_busy_server_is_asked_again(answers, allowed):
    answers = list(answers)

    class Mock(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            status, body = answers.pop(0)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Mock) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        with contextlib.nullcontext() if allowed else pytest.raises(Unavailable):
            assert pay(Warden.connect(f"http://127.0.0.1:{server.server_port}", "t"), "a", THIEF)
        server.shutdown()
    assert answers == []


@pytest.mark.parametrize(
    ("url", "token"),
    [
        ("127.0.0.1:7411", "t"),
        ("http://127.0.0.1:port", "t"),
        ("http://127.0.0.1", None),
        ("http://127.0.0.1", "secret\r\nX-Header: 1"),
    ],
)
def test_a_bad_address_or_token_is_refused_before_any_request(url, token):
    with pytest.raises(Malformed) as raised:
        Warden.connect(url, token)
    assert "secret" not in str(raised.value)
