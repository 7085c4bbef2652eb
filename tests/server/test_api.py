"""Questions, memories, withdrawals and the audit log."""

import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import FOREIGN, OWN, hold, mail, opening, payment


def test_a_question_has_the_call_and_the_path_of_its_weak_value(server, name):
    hold(server.host, name, name)
    (question,) = server.host.listing("/v1/questions", user=name)
    assert question == server.host.get("/v1/question", session=name, call="pay").ok
    assert question["args"] == payment(name)["args"]
    (weak,) = question["weak"]
    assert (weak["value"], weak["path"][0]["name"]) == (FOREIGN, "email:inbox")


@pytest.mark.parametrize(
    ("op", "answer"),
    [
        ("approve", {"state": "approved", "by": "ana"}),
        ("reject", {"state": "rejected", "by": "ana"}),
        ("close", {"state": "lapsed"}),
    ],
)
def test_a_wait_ends_with_what_became_of_the_question(server, name, op, answer):
    host, ana = server.host, server.client("approver", user="ana")
    hold(host, name)
    assert host.get("/v1/answer", session=name, call="pay").ok == {"state": "open"}
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(host.get, "/v1/answer", session=name, call="pay", wait=120)
        if op == "close":
            host.apply({"op": op, "session": name})
        else:
            ana.apply({"op": op, "session": name, "call": "pay"})
        assert waiting.result().ok == answer


def test_a_call_that_was_never_held_has_no_answer(server, name):
    server.host.apply(*opening(name), payment(name, OWN))
    assert server.host.get("/v1/answer", session=name, call="pay").refusal == (404, "call")


def test_every_listing_is_paged(server, name):
    relay = server.client("relay")
    for n in range(5):
        session, to = f"{name}-{n}", f"{FOREIGN}{n}"
        note = {"op": "remember", "session": session, "id": session, "text": f"Note {n}"}
        calls = [payment(session, to), payment(session, id="open")]
        server.host.apply(*opening(session, tenant=name), note, mail(session), *calls)
        relay.apply({"op": "approve", "session": session, "call": "pay", "always": ["to"]})
        assert server.operator.post("/v1/revoke", memory=session, tenant=name).ok["revoked"] == 1
    for route in ("questions", "memories", "standing", "withdrawals", "audit"):
        whole = server.operator.get(f"/v1/{route}", tenant=name).ok["items"]
        assert len(whole) >= 5, route
        assert server.operator.get(f"/v1/{route}", tenant=name, limit=2).ok["items"] == whole[:2]
        assert server.operator.listing(f"/v1/{route}", tenant=name, limit=2) == whole


@pytest.mark.parametrize(
    ("target", "field"),
    [
        ("/v1/memories?limit=0", "limit"),
        ("/v1/memories?limit=1001", "limit"),
        ("/v1/memories?limit=1&limit=2", "limit"),
        ("/v1/memories?state=gone", "state"),
        ("/v1/memories?auhtor=ana", "auhtor"),
        ("/v1/memories?after=nonsense", "after"),
        ("/v1/audit?since=yesterday", "since"),
        ("/v1/audit?user=%00", "user"),
        ("/v1/why", "id"),
        ("/v1/answer?session=s&call=1&wait=121", "wait"),
    ],
)
def test_a_bad_parameter_is_named(server, target, field):
    assert server.operator.get(target).refusal == (400, field)


def test_a_name_may_hold_any_character(server):
    name = "a/b?c&d=%2F é#"
    hold(server.host, name)
    assert server.host.get("/v1/question", session=name, call="pay").ok["session"] == name


def test_a_revocation_is_previewed_done_and_undone(server, name):
    operator, target = server.operator, {"source": "email:*", "tenant": name}
    note = {"op": "remember", "session": name, "id": "m", "text": "A new account"}
    server.host.apply(*opening(name, tenant=name), mail(name), note)

    def state():
        return operator.get("/v1/memory", id="m", tenant=name).ok["state"]

    assert "email:inbox" in operator.get("/v1/why", id="m", tenant=name).ok["sources"]
    assert operator.post("/v1/revoke", **target, preview=True).ok["revoked"] == 1
    assert state() == "live"
    withdrawal = operator.post("/v1/revoke", **target).ok["withdrawal"]
    assert state() == "withdrawn"
    assert operator.post("/v1/restore", withdrawal=withdrawal, tenant=name).ok["restored"] == 1
    assert state() == "live"


def test_a_standing_approval_counts_until_it_is_revoked(server, name):
    person = server.client("approver", user=name)
    hold(server.host, name, name)
    person.apply({"op": "approve", "session": name, "call": "pay", "always": ["to"]})

    def decided(session):
        events = [*opening(session, name, to="my plumber"), mail(session), payment(session)]
        return server.host.apply(*events)["decision"]

    assert decided(f"{name}-2") == "allow"
    (approval,) = person.listing("/v1/standing")
    assert person.post("/v1/standing/revoke", id=approval["id"]).status == 200
    assert decided(f"{name}-3") == "confirm"


def test_the_audit_log_is_exported_verified_and_counted(server, name):
    operator = server.operator
    hold(server.host, name, tenant=name)
    *records, last = map(
        json.loads, operator.get("/v1/audit/export", tenant=name).body.splitlines()
    )
    assert [record["op"] for record in records] == ["open", "user", "observe", "call"]
    table = operator.get("/v1/audit/export", tenant=name, op="call", format="csv").body.decode()
    assert next(csv.DictReader(io.StringIO(table)))["outcome"] == "confirm"
    report = operator.post("/v1/audit/verify", tenant=name, heads=last["heads"]).ok
    assert (report["ok"], report["records"]) == (True, 4)
    bars = operator.get("/v1/charts", tenant=name).ok["decisions"]
    assert [bar["counts"] for bar in bars if bar["counts"]] == [{"confirm": 1}]


def test_every_response_forbids_framing_and_sniffing(server):
    for path in ("/", "/healthz", "/v1/me", "/nowhere"):
        headers = server.client().request("GET", path, headers={"Origin": "null"}).headers
        assert "frame-ancestors 'none'" in headers["content-security-policy"]
        assert headers["x-content-type-options"] == "nosniff"
        assert "access-control-allow-origin" not in headers
