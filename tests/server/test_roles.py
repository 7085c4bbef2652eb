"""Who may do what."""

import json

import pytest
from harness import FOREIGN, Client, command, hold, mail, opening, payment

ROLES = {
    "host": {},
    "agent": {"session": "box"},
    "approver": {"user": "ana"},
    "relay": {},
    "operator": {},
}
READERS = {"host", "approver", "relay", "operator"}
RARER = "begin user observe read note status typed recall keep aside"
STEPS = ["prepare", "replied", "admit", "ran", *(f"thread/{name}" for name in RARER.split())]
ROUTES = {
    "POST /v1/events": set(ROLES),
    **{f"POST /v1/{step}": {"host"} for step in STEPS},
    "POST /v1/screen": {"host"},
    "GET /v1/me": set(ROLES),
    "GET /openapi.json": set(ROLES),
    "GET /v1/outline": {"host", "operator"},
    "GET /v1/questions": READERS,
    "GET /v1/question": READERS,
    "GET /v1/answer": READERS,
    "GET /v1/tasks": READERS,
    "POST /v1/task/answer": {"approver", "relay", "operator"},
    "POST /v1/link": {"relay"},
    "GET /v1/tenants": {"approver", "operator"},
    "POST /v1/memory/confirm": {"approver", "relay", "operator"},
    "POST /v1/memory/unconfirm": {"approver", "relay", "operator"},
    "GET /v1/audit/filters": {"operator"},
    "GET /v1/memories": READERS,
    "GET /v1/memory": READERS,
    "POST /v1/memory/withdraw": {"approver", "relay", "operator"},
    "POST /v1/memory/erase": {"approver", "relay", "operator"},
    "GET /v1/why": READERS,
    "GET /v1/standing": READERS,
    "POST /v1/standing/revoke": {"approver", "relay", "operator"},
    "POST /v1/revoke": {"operator"},
    "GET /v1/withdrawals": {"operator"},
    "POST /v1/restore": {"operator"},
    "GET /v1/audit": {"operator"},
    "GET /v1/audit/export": {"operator"},
    "POST /v1/audit/verify": {"operator"},
    "GET /v1/charts": {"operator"},
    "POST /v1/policy/reload": {"operator"},
    "GET /metrics": {"operator"},
}
EVENTS = {
    "open": ({"session": "box", "user": "ana"}, {"host"}),
    "user": ({"session": "box", "text": "Hello"}, {"host"}),
    "observe": ({"session": "box", "source": "web:a", "text": "Hello"}, {"host"}),
    "result": ({"session": "box", "call": "1", "value": 1}, {"host"}),
    "close": ({"session": "box"}, {"host"}),
    "call": ({"session": "box", "id": "1", "tool": "web_search", "args": {}}, {"host", "agent"}),
    "remember": ({"session": "box", "text": "Hello"}, {"host", "agent"}),
    "recall": ({"session": "box"}, {"host", "agent"}),
    "forget": ({"session": "box", "id": "2", "memory": "m"}, {"host", "agent"}),
    "approve": ({"session": "box", "call": "1"}, {"approver", "relay"}),
    "reject": ({"session": "box", "call": "1"}, {"approver", "relay"}),
    "confirm": ({"memory": "m", "by": "ana"}, {"approver", "relay"}),
    "trust": ({"source": "email:a@example.com", "user": "ana"}, {"approver", "relay"}),
    "revoke": ({"source": "web:a"}, {"operator"}),
}


def admitted(server, ask):
    statuses = {role: ask(server.client(role, **bound)).status for role, bound in ROLES.items()}
    assert set(statuses.values()) <= {200, 400, 403, 404, 409}
    return {role for role, status in statuses.items() if status != 403}


@pytest.mark.parametrize("route", ROUTES)
def test_a_route_admits_its_roles_and_no_others(server, route):
    assert admitted(server, lambda client: client.request(*route.split())) == ROUTES[route]
    real = server.operator.token
    for token in (None, "nonsense", real[:-1] + ("1" if real.endswith("0") else "0")):
        reply = Client(server.url, token).request(*route.split())
        assert (reply.status, reply.headers["www-authenticate"]) == (401, "Bearer")


def test_the_description_lists_these_routes_and_only_health_is_open(server):
    paths = server.host.get("/openapi.json").ok["paths"]
    listed = {
        f"{method.upper()} {path}": set(operation.get("x-roles", ()))
        for path, methods in paths.items()
        for method, operation in methods.items()
    }
    assert listed == ROUTES | {"GET /healthz": set(), "GET /readyz": set()}
    for path in ("/healthz", "/readyz"):
        assert server.client().get(path).ok == {"status": "ok"}


@pytest.mark.parametrize("op", EVENTS)
def test_an_event_is_taken_from_its_roles_and_no_others(server, op):
    fields, roles = EVENTS[op]
    for body in ({"op": op, **fields}, {"op": op.upper(), **fields}, [{"op": op, **fields}]):
        assert admitted(server, lambda client, body=body: client.send(body)) == roles


def test_nobody_moves_the_clock(server):
    for role, bound in ROLES.items():
        assert server.client(role, **bound).event("wait", seconds=86400).refusal == (400, "op")


def test_an_agent_stays_in_its_session_and_at_its_floor(server, name):
    agent, other = server.client("agent", session=name), f"{name}-other"
    server.host.apply(*opening(name), mail(name), *opening(other))
    assert agent.event("remember", session=name, text="A note").ok["authority"] == "external"
    assert agent.send(payment(name)).ok["decision"] == "confirm"
    assert agent.send(payment(other)).refusal == (403, "session")
    assert agent.event("remember", session=name, quote="ask").refusal == (403, "quote")
    assert agent.event("remember", session=name, text="A", scope="shared").refusal == (403, "scope")
    assert agent.send(mail(other)).status == 403
    assert server.host.floor(other) == "user"


def test_a_steered_agent_cannot_pick_a_strong_memory(server, name):
    keep = {"op": "remember", "session": name, "id": name, "quote": "ask"}
    server.host.apply(*opening(name), keep, mail(name))
    for client, authority in (
        (server.client("agent", session=name), "external"),
        (server.host, "user"),
    ):
        (memory,) = client.event("recall", session=name, ids=[name]).ok["memories"]
        assert memory["authority"] == authority


def test_an_approver_answers_only_in_their_own_name(server, name):
    hold(server.host, name)
    ana, bob = (server.client("approver", user=user) for user in ("ana", "bob"))
    assert bob.event("approve", session=name, call="pay").status == 403
    assert bob.event("approve", session=name, call="pay", by="ana").refusal == (403, "by")
    assert server.host.send(payment(name)).ok["decision"] == "confirm"
    assert ana.event("approve", session=name, call="pay").status == 200
    assert server.host.send(payment(name)).ok["decision"] == "allow"


def test_an_approver_trusts_a_sender_only_for_themselves(server, name):
    own, bob = server.client("approver", user=name), server.client("approver", user="bob")
    trust = {"source": "email:lee@example.com", "user": name}
    assert bob.event("trust", **trust).status == 403
    assert bob.event("trust", **trust, by=name).refusal == (403, "by")
    assert own.listing("/v1/standing") == []
    assert own.event("trust", **trust).status == 200
    assert [one["source"] for one in own.listing("/v1/standing")] == [trust["source"]]


def test_a_relay_answers_for_the_sessions_user_or_a_curator(server, name):
    hold(server.host, name)
    relay = server.client("relay")
    assert relay.event("reject", session=name, call="pay", by="bob").status == 403
    assert relay.event("reject", session=name, call="pay", by="office").status == 200
    assert server.host.send(payment(name)).ok["decision"] == "deny"


def furnish(server, session, **more):
    """A memory, a standing approval and an open question of Ana's. Gives the approval's id."""
    hold(server.host, session, **more)
    server.host.apply({"op": "remember", "session": session, "id": session, "text": "A note"})
    server.client("relay").apply(
        {"op": "approve", "session": session, "call": "pay", "always": ["to"]}
    )
    server.host.apply(payment(session, FOREIGN + "1", "other"))
    return server.operator.listing("/v1/standing", **more)[-1]["id"]


def assert_sees_nothing(client, session, approval):
    for path in ("/v1/questions", "/v1/tasks", "/v1/memories", "/v1/standing"):
        assert client.listing(path) == []
    for path in ("/v1/question", "/v1/answer"):
        assert client.get(path, session=session, call="other").status == 404
    for path in ("/v1/memory", "/v1/why"):
        assert client.get(path, id=session).status == 404
    assert client.post("/v1/standing/revoke", id=approval).status == 404
    assert client.post("/v1/task/answer", session=session, approve=["other"]).status in (403, 404)
    for path in ("/v1/memory/withdraw", "/v1/memory/erase"):
        assert client.post(path, id=session).status == 404


def test_only_a_curator_sees_another_users_things(start):
    server = start()
    approval = furnish(server, "s")
    bob = server.client("approver", user="bob")
    assert_sees_nothing(bob, "s", approval)
    assert bob.get("/v1/questions", user="ana").refusal == (403, "user")
    for user in ("ana", "office"):
        for path in ("/v1/questions", "/v1/memories", "/v1/standing"):
            assert len(server.client("approver", user=user).listing(path)) == 1


def test_why_stops_at_another_users_memory(server, name):
    shared = {"op": "remember", "session": name, "id": name, "text": "Hours", "scope": "shared"}
    own = {"op": "remember", "session": f"{name}-b", "id": f"{name}-b", "text": "Opening hours"}
    server.host.apply(*opening(name), mail(name), shared)
    server.client("relay").apply({"op": "confirm", "memory": name, "by": "office"})
    recall = {"op": "recall", "session": f"{name}-b", "ids": [name]}
    server.host.apply(*opening(f"{name}-b", "bob"), recall, own)
    assert "email:inbox" in server.operator.get("/v1/why", id=f"{name}-b").ok["sources"]
    graph = server.client("approver", user="bob").get("/v1/why", id=f"{name}-b").ok
    assert name in [node["name"] for node in graph["nodes"]]
    assert "email:inbox" not in json.dumps(graph)


def test_a_tenants_token_reaches_no_other_tenant(start):
    server = start()
    approval = furnish(server, "s", tenant="acme")
    server.host.apply(*opening("clean", tenant="acme"))
    host, operator = server.client("host", tenant="zeta"), server.client("operator", tenant="zeta")
    before = server.operator.listing("/v1/audit", tenant="acme")

    assert_sees_nothing(operator, "s", approval)
    assert operator.listing("/v1/audit") == []
    assert b"acme" not in operator.get("/v1/audit/export").body
    assert operator.post("/v1/revoke", user="ana").status == 404
    assert operator.post("/v1/revoke", user="ana", tenant="acme").refusal == (403, "tenant")
    assert operator.event("revoke", user="ana", tenant="acme").refusal == (403, "tenant")
    assert operator.get("/metrics").status == operator.post("/v1/policy/reload").status == 403
    relay = server.client("relay", tenant="zeta")
    assert relay.event("approve", session="s", call="other").status == 404
    assert host.event("open", session="t", user="ana", tenant="acme").refusal == (403, "tenant")
    assert host.event("open", session="child", parent="s").status == 404
    assert host.get("/v1/outline", session="s").status == 404
    assert host.event("open", session="s", user="ana").ok["session"] == "s"
    assert host.send(mail("clean")).status == 404
    assert host.send({**mail("clean"), "text": 1}).status == 400

    assert server.host.floor("clean") == "user"
    assert server.operator.listing("/v1/audit", tenant="acme") == before
    hold(host, "own")
    assert [question["tenant"] for question in operator.listing("/v1/questions")] == ["zeta"]


def test_a_token_is_printed_alone_stored_hashed_and_revoked_at_once(start):
    server = start()
    made = command("token", "create", "--db", server.db, "--role", "approver", "--user", "ana")
    (token,) = made.stdout.split()
    client, (_, id, secret) = Client(server.url, token), token.split("_")
    assert client.get("/v1/me").ok["user"] == "ana"
    listed = command("token", "list", "--db", server.db, "--json").stdout
    assert json.loads(listed)["id"] == id
    stored = b"".join(file.read_bytes() for file in server.db.parent.iterdir())
    assert secret not in listed and secret.encode() not in stored and id.encode() in stored

    assert command("token", "revoke", "--db", server.db, id).returncode == 0
    assert client.event("approve", session="s", call="1").status == 401
    assert client.get("/v1/me").status == 401
    again = command("token", "revoke", "--db", server.db, token)
    assert again.returncode == 2 and "there is no token" in again.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--role agent", "needs --session"),
        ("--role approver", "needs --user"),
        ("--role host --user ana", "--user is for"),
        ("--role relay --session s", "--session is for"),
        ("--role admin", "operator"),
    ],
)
def test_a_token_with_the_wrong_bindings_is_not_made(tmp_path, options, cause):
    made = command("token", "create", "--db", tmp_path / "s.db", *options.split())
    assert (made.returncode, made.stdout) == (2, "")
    assert cause in made.stderr
    assert not list(tmp_path.iterdir())
