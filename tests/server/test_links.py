"""A link to one question, and the local console."""

import os
import re
import subprocess
from contextlib import contextmanager

import pytest
from harness import BINARY, FOREIGN, PATIENCE, POLICY, Client, eventually, follow, hold, payment
from test_roles import ROUTES

LINKED = {
    "GET /v1/me",
    "GET /v1/tasks",
    "POST /v1/task/answer",
    "GET /v1/question",
    "GET /v1/answer",
}


def link(server, session="s", call="pay"):
    return server.client("relay").post("/v1/link", session=session, call=call).ok["link"]


def test_a_link_sees_and_answers_its_question_and_no_other(start, db):
    server = start("--log-level", "debug", db=db)
    hold(server.host, "s")
    hold(server.host, "other")
    person = follow(link(server))
    server.host.apply(payment("s", FOREIGN + "1", "alike"), payment("s", id="unlike", amount=7000))

    before = server.operator.listing("/v1/audit")
    (task,) = person.listing("/v1/tasks")
    assert [one["call"] for one in task["calls"]] == ["pay", "alike"] and task["may_answer"]
    assert person.get("/v1/me").ok["call"] == "pay"
    for path in ("/v1/question", "/v1/answer"):
        assert person.get(path, session="s", call="alike").status == 200
        assert person.get(path, session="s", call="unlike").status == 404
        assert person.get(path, session="other", call="pay").status == 404
    assert person.get("/v1/task/answer", session="s", approve="pay").status == 405
    assert server.operator.listing("/v1/audit") == before

    assert person.post("/v1/task/answer", session="other", approve=["pay"]).status == 404
    assert person.post("/v1/task/answer", session="s", approve=["unlike"]).status == 409
    assert person.post("/v1/task/answer", session="s", approve=["pay"], by="office").status == 403
    assert person.post("/v1/task/answer", session="s", approve=["pay"], reject=["alike"]).ok
    outcomes = [person.get("/v1/answer", session="s", call=call).ok for call in ("pay", "alike")]
    assert outcomes == [{"state": "approved", "by": "ana"}, {"state": "rejected", "by": "ana"}]

    server.host.apply(payment("s", FOREIGN + "2", "later"))
    assert person.listing("/v1/tasks") == []
    assert person.post("/v1/task/answer", session="s", approve=["later"]).status == 409
    audit = server.operator.get("/v1/audit/export").body.decode()
    server.process.terminate()
    server.process.wait(PATIENCE)
    assert '"token":"link"' in server.log.read_text()
    assert person.token[:24] not in audit + server.log.read_text()


def test_a_link_uses_only_the_routes_that_are_described_for_it(server, name):
    hold(server.host, name, "office")
    person = follow(link(server, name))
    assert {route for route in ROUTES if person.request(*route.split()).status != 403} == LINKED
    paths = server.host.get("/openapi.json").ok["paths"]
    described = {f"{m.upper()} {p}" for p in paths for m in paths[p] if paths[p][m].get("x-link")}
    assert described == LINKED


def test_a_link_that_is_cut_short_foreign_or_expired_says_so(start):
    server, other = start(policy=POLICY + "[lifetimes]\nquestion = '3s'\n"), start()
    hold(server.host, "s")
    person = follow(link(server))
    for url, secret in ((server.url, person.token[:-8]), (other.url, person.token)):
        assert Client(url, secret).get("/v1/tasks").problem["reason"] == "unknown"
    eventually(lambda: person.get("/v1/tasks").status == 401)
    assert person.get("/v1/tasks").problem["reason"] == "expired"


def test_one_servers_public_url_is_every_processs(start, db):
    start("--public-url", "https://warden.example.com/desk/", db=db).kill()
    server = start(db=db)
    hold(server.host, "s")
    assert link(server).startswith("https://warden.example.com/desk/#link=mwq_")


@contextmanager
def console(db, *options):
    line = [BINARY, "console", "--db", db, *options]
    env = os.environ | {"NO_COLOR": "1"}
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            process.stdout.readline()
            yield follow(process.stdout.readline().strip())
        finally:
            process.terminate()
    assert process.returncode == 0


def test_the_local_console_needs_no_token_and_no_policy(start, db):
    server = start(db=db)
    with console(db) as person:
        hold(server.host, "s")
        server.host.apply({"op": "remember", "session": "s", "id": "m", "text": "A note"})
        eventually(lambda: person.get("/v1/question", session="s", call="pay").ok["weak"])
        assert person.listing("/v1/tasks")[0]["may_answer"]
        linked = follow(link(server))
        assert linked.url == person.url and len(linked.listing("/v1/tasks")) == 1
        assert person.post("/v1/task/answer", session="s", approve=["pay"]).status == 200
        assert person.post("/v1/memory/confirm", id="m").ok["confirmed_by"] == ["ana"]
    assert server.host.send(payment("s")).ok["decision"] == "allow"
    assert Client(server.url, linked.token).get("/v1/me").status == 401


@pytest.mark.parametrize("path", ["/", "/v1/tasks"])
def test_the_local_console_answers_only_its_own_pages(start, path):
    server = start()
    with console(server.db, "--policy", server.policy) as person:
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+", person.url)
        port = person.address[1]
        for headers, status in [
            ({"Origin": person.url}, 200),
            ({"Host": f"localhost:{port}"}, 200),
            ({"Host": f"rebound.example:{port}"}, 403),
            ({"Host": f"127.0.0.1.rebound.example:{port}"}, 403),
            ({"Origin": "https://page.example"}, 403),
            ({"Origin": server.url}, 403),
            ({"Origin": "null"}, 403),
        ]:
            assert person.request("GET", path, headers=headers).status == status, headers
        for secret in (None, server.operator.token, person.token[:-1]):
            assert Client(person.url, secret).get("/v1/tasks").status == 401
        assert Client(server.url, person.token).get("/v1/tasks").status == 401
