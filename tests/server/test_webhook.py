"""The notice that a question has opened, checked with the Standard Webhooks library."""

import base64
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import FOREIGN, OWN, PATIENCE, eventually, follow, hold, opening, payment
from standardwebhooks import Webhook, WebhookVerificationError

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        self.server.notices.put((body, dict(self.headers)))
        self.send_response(self.server.statuses.get(timeout=PATIENCE))
        self.end_headers()


class Receiver(ThreadingHTTPServer):
    """Answers a notice only when the test gives it a status."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.notices, self.statuses = queue.Queue(), queue.Queue()

    def take(self, status=204):
        self.statuses.put(status)
        return self.notices.get(timeout=PATIENCE)


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, args=[0.02]).start()
        yield receiver
        receiver.shutdown()


@pytest.fixture
def hooked(receiver, tmp_path):
    """The options of a server with the webhook."""
    (tmp_path / "secret").write_text(f"\ufeff{SECRET}\r\n")
    url = f"http://127.0.0.1:{receiver.server_port}/hook"
    return "--webhook", url, "--webhook-secret-file", tmp_path / "secret"


@pytest.fixture
def host(start, hooked):
    return start(*hooked).host


def data_of(notice):
    return Webhook(SECRET).verify(*notice)["data"]


def test_a_notice_is_signed_and_has_no_value_of_the_call(host, receiver):
    hold(host, "s")
    body, headers = receiver.take()
    data = Webhook(SECRET).verify(body, headers)["data"]
    assert (data["session"], data["call"], data["tool"]) == ("s", "pay", "send_money")
    assert FOREIGN not in body
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(body.replace("ana", "bob"), headers)


def test_only_a_new_question_sends_a_notice(host, receiver):
    hold(host, "s")
    receiver.take()
    host.apply(payment("s"), *opening("allowed"), payment("allowed", OWN))
    host.apply({**payment("s", id="2"), "tool": "Click here"})
    data = Webhook(SECRET).verify(*receiver.take())["data"]
    assert (data["call"], data["tool"]) == ("2", None)


def test_a_question_from_a_threads_step_sends_a_notice(host, receiver):
    call = {"tool": "send_money", "args": {"to": FOREIGN, "amount": 1200}}
    held = host.post("/v1/admit", thread={"user": "ana", "id": "t"}, call=call).ok
    data = Webhook(SECRET).verify(*receiver.take())["data"]
    assert {"session": data["session"], "call": data["call"]} == held["event"]


def test_a_failed_notice_is_sent_again_with_its_id(host, receiver):
    hold(host, "s")
    (_, failed), (body, again) = receiver.take(500), receiver.take()
    assert failed["webhook-id"] == again["webhook-id"]
    assert Webhook(SECRET).verify(body, again)["type"] == "question.opened"


def test_a_notices_link_answers_its_question(host, receiver):
    hold(host, "s")
    person = follow(data_of(receiver.take())["link"])
    assert person.post("/v1/task/answer", session="s", approve=["pay"]).status == 200
    assert host.send(payment("s")).ok["decision"] == "allow"


def test_replicas_send_one_notice_for_each_task_of_another_process(start, hooked, receiver, db):
    other = start(db=db)
    start(*hooked, db=db), start(*hooked, db=db)
    for n in range(6):
        hold(other.host, f"s{n}")
        other.host.apply(payment(f"s{n}", FOREIGN + "1", "also"))
    assert {data_of(receiver.take())["session"] for _ in range(6)} == {f"s{n}" for n in range(6)}
    # A double would come before the notice of a later question.
    for session in ("later", "last"):
        hold(other.host, session)
        assert data_of(receiver.take())["session"] == session


def test_a_restart_loses_no_notice_and_repeats_none_that_arrived(start, hooked, receiver, db):
    server = start(*hooked, db=db)

    def settled(attempts):
        return len(server.operator.listing("/v1/audit", op="notice")) >= 2 * attempts

    hold(server.host, "arrived")
    receiver.take()
    hold(server.host, "failed")
    receiver.take(500)
    eventually(lambda: settled(2))
    server.kill()
    while not receiver.notices.empty():
        receiver.take(500)
    server.start()
    assert data_of(receiver.take())["session"] == "failed"
    hold(server.host, "later")
    assert data_of(receiver.take())["session"] == "later"
