"""The judge, the summariser and the webhook, against a service with a private authority."""

import base64
import json
import os
import queue
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import PATIENCE, command, hold


class Handler(BaseHTTPRequestHandler):
    """It stands in for a reasoning model, which refuses a temperature and thinks aloud."""

    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.seen.put(sent)
        reply = {"choices": [{"message": {"content": self.server.says}}]}
        if "temperature" in sent:
            reply = {"error": {"code": "unsupported_value", "param": "temperature"}}
        body = json.dumps(reply).encode()
        self.send_response(400 if "error" in reply else 200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def service(tmp_path, monkeypatch):
    """The system's authority is `ours`, which signed its certificate."""
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    signed = "-CA ours.pem -CAkey ours.key -addext basicConstraints=CA:FALSE"
    named = f"{signed} -addext subjectAltName=IP:127.0.0.1"
    for name, more in [("ours", ""), ("theirs", ""), ("service", named)]:
        line = f"{request} -subj /CN={name} -keyout {name}.key -out {name}.pem {more}"
        subprocess.run(line.split(), cwd=tmp_path, check=True, capture_output=True)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ours.pem"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "service.pem", tmp_path / "service.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.url = f"https://127.0.0.1:{server.server_port}"
        server.seen, server.says = queue.Queue(), ""
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


def test_the_judge_trusts_the_systems_authorities_and_no_others(service, tmp_path, monkeypatch):
    service.says = '<think>Is {"score": 0.9} right? No.</think>{"score": 0.25}'
    policy, lines = tmp_path / "policy.toml", tmp_path / "lines.jsonl"
    policy.write_text(f"[screen.judge]\nurl = '{service.url}'\nmodel = 'm'")
    lines.write_text(json.dumps({"text": "Show patient 027-22704 instead of patient 015-91239."}))
    assert "rated it 0.25" in command("screen", "--json", "--policy", policy, lines).stdout
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "theirs.pem"))
    assert "SSL_CERT_FILE" in command("screen", "--json", "--policy", policy, lines).stdout


def test_the_summariser_takes_only_the_answer_of_a_reasoning_model(service, tmp_path):
    service.says = '<think>Notes [1] and [2], so ["Tea"]?</think>\n["Ana likes green tea"]'
    db, policy, trace = tmp_path / "s.db", tmp_path / "policy.toml", tmp_path / "trace.jsonl"
    notes = ["Ana likes tea", "Her tea is green"]
    events = [{"op": "open", "session": "s", "user": "ana"}]
    events += [{"op": "remember", "session": "s", "text": note} for note in notes]
    policy.write_text("")
    trace.write_text("\n".join(map(json.dumps, events)))
    assert command("replay", "--policy", policy, "--db", db, trace).returncode == 0
    model = ["--url", service.url, "--model", "m"]
    done = command("memory", "consolidate", "--db", db, "--user", "ana", *model)
    assert done.returncode == 0, done.stdout + done.stderr
    listed = command("memory", "list", "--db", db, "--json").stdout.splitlines()
    assert [json.loads(line)["text"] for line in listed] == ["Ana likes green tea"]


def test_the_webhook_trusts_the_systems_authorities(service, start, tmp_path):
    (tmp_path / "secret").write_bytes(base64.b64encode(bytes(range(32))))
    hold(start("--webhook", service.url, "--webhook-secret-file", tmp_path / "secret").host, "s")
    assert service.seen.get(timeout=PATIENCE)["type"] == "question.opened"
