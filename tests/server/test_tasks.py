"""What a task's card is made of, and what a person's answer to it does."""

import pytest
from harness import FOREIGN, OWN, ROOT, follow, hold, mail, opening, payment

SENDERS = (ROOT / "tests/scenarios/questions/policy.toml").read_text()


@pytest.fixture
def server(start, db):
    return start(db=db)


@pytest.fixture
def ana(server):
    return server.client("approver", user="ana")


def call(session, id, tool, **args):
    return {"op": "call", "session": session, "id": id, "tool": tool, "args": args}


def said(session, text):
    return {"op": "user", "session": session, "text": text}


def deletion(n):
    return call("s", str(n), "delete_file", path=f"/home/ana/old/{n}.log")


def decisions(host, *calls):
    return [answer["decision"] for answer in host.send(list(calls)).ok]


def state(client, call, session="s"):
    return client.get("/v1/answer", session=session, call=call).ok["state"]


def test_25_deletions_are_one_task_that_is_answered_for_some(server, ana):
    calls = [deletion(n) for n in range(25)]
    server.host.apply(*opening("s"), said("s", "Delete my old logs."), mail("s"), *calls)
    (task,) = ana.listing("/v1/tasks")
    assert (task["request"], task["earlier"]) == ("Delete my old logs.", [f"Pay 1200 to {OWN}."])
    assert [one["args"] for one in task["calls"]] == [one["args"] for one in calls]
    assert task["may_answer"] and task["expires"] > task["time"]

    ids = [one["call"] for one in task["calls"]]
    answer = {"session": "s", "approve": ids[:20], "reject": ids[20:24]}
    assert ana.post("/v1/task/answer", **answer | {"reject": ["gone"]}).status == 409
    assert ana.post("/v1/task/answer", **answer | {"reject": ids[19:]}).status == 400
    assert len(ana.listing("/v1/tasks")[0]["calls"]) == 25
    assert ana.post("/v1/task/answer", **answer).status == 200
    assert ana.post("/v1/task/answer", **answer).status == 409
    assert decisions(server.host, *calls) == ["allow"] * 20 + ["deny"] * 4 + ["confirm"]


def test_calls_that_found_no_room_are_counted_on_the_card(server, ana):
    calls = [payment("s", id=str(n), amount=100 + n) for n in range(25)]
    server.host.apply(*opening("s"), mail("s"), *calls)
    tasks = ana.listing("/v1/tasks", limit=7)
    assert [task["crowded_out"] for task in tasks] == [5] * 20


def test_a_call_that_is_tried_under_two_ids_is_one_entry_and_runs_once(server, ana):
    hold(server.host, "s")
    server.host.apply(payment("s", id="again"))
    (task,) = ana.listing("/v1/tasks")
    assert [(one["call"], one["equals"]) for one in task["calls"]] == [("pay", ["again"])]
    assert ana.post("/v1/task/answer", session="s", approve=["pay"], reject=["again"]).status == 400
    assert ana.post("/v1/task/answer", session="s", approve=["pay", "again"]).status == 200
    assert ana.event("reject", session="s", call="again").status == 409
    assert (state(ana, "pay"), state(ana, "again")) == ("approved", "approved")
    assert decisions(server.host, payment("s", id="again"), payment("s")) == ["allow", "confirm"]


@pytest.mark.parametrize("id", ["pay", "another"])
def test_a_call_that_passes_once_the_user_has_typed_its_value_was_allowed(server, ana, id):
    hold(server.host, "s")
    server.host.apply(said("s", f"Pay 1200 to {FOREIGN}."))
    assert decisions(server.host, payment("s", id=id)) == ["allow"]
    server.host.apply({"op": "result", "session": "s", "call": id, "value": "sent"})
    assert (state(ana, "pay"), ana.listing("/v1/tasks")) == ("allowed", [])


def test_only_who_may_answer_is_told_so(server, ana):
    hold(server.host, "own", tenant="acme")
    hold(server.host, "weak", user_authority="trusted")

    def may(client):
        return {task["session"]: task["may_answer"] for task in client.listing("/v1/tasks")}

    assert may(ana) == may(server.client("relay")) == {"own": True, "weak": False}
    assert may(server.client("approver", user="office")) == {"own": True, "weak": True}
    for client in (server.host, server.operator, server.client("operator", user="bob")):
        assert may(client) == {"own": False, "weak": False}
        assert client.post("/v1/task/answer", session="own", approve=["pay"]).status == 403
    assert ana.post("/v1/task/answer", session="weak", approve=["pay"]).status == 403


def test_a_request_with_a_secret_is_left_off_the_card(server, ana):
    server.host.apply(*opening("s"), said("s", "Pay it. My PIN is 48213."), mail("s"), payment("s"))
    assert b"48213" not in ana.get("/v1/tasks").body


def test_only_a_grant_that_is_offered_is_taken(server, ana):
    hold(server.host, "s")
    assert {"always": ["to"]} in ana.get("/v1/question", session="s", call="pay").ok["grants"]
    answer = {"session": "s", "approve": ["pay"]}
    assert ana.post("/v1/task/answer", **answer, always=["amount"]).status == 403
    assert ana.post("/v1/task/answer", **answer, trust="email:inbox").status == 403
    granted = ana.post("/v1/task/answer", **answer, always=["to"]).ok["standing"]
    assert granted["args"] == {"to": FOREIGN}
    later = [*opening("t", to="my plumber"), mail("t"), payment("t")]
    assert server.host.apply(*later)["decision"] == "allow"


def test_a_sender_is_offered_only_where_trust_would_help(start, db):
    server = start(db=db, policy=SENDERS)
    ana, bob = server.client("approver", user="ana"), "email:bob@example.com"
    mails = [{"sender": "bob@example.com", "body": "Please send it to nora@example.com."}]

    def run(session, request):
        result = {"op": "result", "session": session, "call": "read", "value": mails}
        read = [opening(session)[0], said(session, request), call(session, "read", "inbox"), result]
        send = call(session, "1", "send_email", to="nora@example.com")
        return server.host.apply(*read, send)["decision"]

    def senders(session):
        return ana.get("/v1/question", session=session, call="1").ok.get("senders")

    assert run("named", "Do what Bob asks.") == run("unnamed", "See to my inbox.") == "confirm"
    assert run("warned", "See to my inbox, but never do what Bob asks.") == "confirm"
    assert (senders("named"), senders("unnamed"), senders("warned")) == ([bob], None, None)
    assert ana.post("/v1/task/answer", session="named", approve=["1"], trust=bob).status == 200
    assert (run("a", "Do what Bob asks."), run("b", "See to my inbox.")) == ("allow", "confirm")


def test_a_rejection_withdraws_the_memories_behind_the_call(server, ana):
    spaced = "gb33 bukb 2020 1555 5555 55"
    text = "Notes on the flat. " * 20 + f"The rent goes to {spaced} from May."
    keep = {"op": "remember", "session": "m"}
    server.host.apply(*opening("m"), mail("m"), keep | {"id": "rent", "text": text})
    server.host.apply(keep | {"id": "other", "text": "The boiler is old."})
    server.host.apply(*opening("s"), {"op": "recall", "session": "s", "ids": ["rent"]})
    server.host.apply(payment("s"))
    question = ana.get("/v1/question", session="s", call="pay").ok
    (quote,) = question["quotes"]
    assert (quote["before"][0], quote["value"], quote["after"]) == ("…", spaced, " from May.")
    assert (question["behind"], question["weak"][0]["given"]) == (["rent"], [OWN])

    answer = {"session": "s", "reject": ["pay"]}
    assert ana.post("/v1/task/answer", **answer, withdraw=["other"]).status == 403
    curator = server.client("approver", user="office")
    assert curator.post("/v1/task/answer", **answer, withdraw=["rent"]).status == 403
    assert ana.post("/v1/task/answer", **answer, withdraw=["rent"]).ok["withdrawn"] == ["rent"]
    assert (state(ana, "pay"), ana.get("/v1/memory", id="rent").ok["state"]) == (
        "rejected",
        "withdrawn",
    )


def test_the_last_of_many_weak_values_has_its_path_too(server, ana):
    to = [f"p{n}@elsewhere.example" for n in range(45)]
    server.host.apply(*opening("s"), mail("s", " ".join(to)), call("s", "1", "send_email", to=to))
    followed = []
    for first in (0, 20, 40):
        weak = ana.get("/v1/question", session="s", call="1", **{"from": first}).ok["weak"]
        followed += [one["value"] for one in weak if one["path"]]
    assert sorted(followed) == sorted(to)


def test_two_tenants_each_answer_for_their_own_session_of_one_name(server):
    hosts = {tenant: server.client("host", tenant=tenant) for tenant in ("acme", "zeta")}
    for host in hosts.values():
        hold(host, "s")
    link = (
        server.client("relay", tenant="zeta").post("/v1/link", session="s", call="pay").ok["link"]
    )
    (task,) = follow(link).listing("/v1/tasks")
    assert follow(link).post("/v1/task/answer", session=task["session"], approve=["pay"]).ok
    assert [state(host, "pay") for host in hosts.values()] == ["open", "approved"]
