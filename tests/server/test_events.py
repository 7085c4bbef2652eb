"""`POST /v1/events`: its answers, and what a refusal leaves behind."""

import json
import socket

import pytest
from harness import OWN, ROOT, Reply, command, eventually, mail, opening, overpayment, payment

SCENARIOS = sorted((ROOT / "tests/scenarios").glob("*.jsonl"))
LIMIT = 8 << 20


def comparable(value):
    """Without what differs from run to run: times, and the ids that the store makes up."""
    if isinstance(value, list):
        return [comparable(item) for item in value]
    if not isinstance(value, dict):
        return value
    varying = {"time", "id"} if "risk" in value else {"withdrawal"}
    return {key: comparable(item) for key, item in value.items() if key not in varying}


@pytest.mark.parametrize("trace", SCENARIOS, ids=lambda trace: trace.stem)
def test_a_scenario_gets_the_answers_of_replay(start, tmp_path, trace):
    own = trace.with_suffix(".toml")
    server = start(policy=(own if own.exists() else trace.with_name("policy.toml")).read_text())
    lines = [line for line in trace.read_text().split("\n") if line.strip()]
    lines = [line for line in lines if json.loads(line)["op"] != "wait"]
    (tmp_path / "trace.jsonl").write_text("\n".join(lines))
    replay = command("replay", "--json", "--policy", server.policy, tmp_path / "trace.jsonl")
    roles = {
        "revoke": "operator",
        **dict.fromkeys(("approve", "reject", "confirm", "trust"), "relay"),
    }
    for line, expected in zip(lines, replay.stdout.split("\n")[:-1], strict=True):
        client = server.client(roles.get(json.loads(line)["op"], "host"))
        (answer,) = client.send(f"[{line}]".encode()).ok
        assert comparable(answer) == comparable(json.loads(expected)), line


def test_an_array_goes_on_after_a_refused_event(server, name):
    answers = server.host.send([payment(name), *opening(name), payment(name, OWN)]).ok
    assert "there is no session" in answers[0]["error"]
    assert answers[-1]["decision"] == "allow"


def test_nothing_is_applied_from_an_array_with_a_malformed_event(server, name):
    problem = server.host.send([*opening(name), {**payment(name), "args": []}]).problem
    assert (problem["status"], problem["index"], problem["field"]) == (400, 2, "args")
    assert server.host.get("/v1/outline", session=name).status == 404


@pytest.mark.parametrize(
    ("body", "status", "field"),
    [
        ({}, 400, "op"),
        ({"op": "opne"}, 400, "op"),
        ({"op": "open", "session": "s"}, 400, "user"),
        ({"op": "open", "session": "", "user": "ana"}, 400, "session"),
        ({"op": "open", "session": "s", "user": "ana", "veiw": "partial"}, 400, "veiw"),
        ({"op": "open", "session": "s", "user": "ana", "view": "most"}, 400, "view"),
        ({"op": "open", "session": "s", "user": "ana", "keep": []}, 400, "keep"),
        ({"op": "user", "session": "s", "text": 5}, 400, "text"),
        ({"op": "observe", "session": "s", "text": ""}, 400, "source"),
        ({"op": "close", "session": "never-opened"}, 404, "session"),
        (b'{"op": "close", "session": "a", "session": "b"}', 400, "session"),
        (b'{"op": "call", "args": ' + b"[" * 5000 + b"]" * 5000 + b"}", 413, "limits.event_depth"),
        ([{"op": "close", "session": "s"}] * 1001, 413, None),
        (b"", 400, None),
        (b"[{}", 400, None),
        (b"\xff\xfe", 400, None),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_input_gets_a_problem_that_names_the_field(server, body, status, field):
    assert server.host.send(body).refusal == (status, field)


def test_a_body_may_have_a_bom_and_crlf(server, name):
    body = "\ufeff" + json.dumps(opening(name), indent=1).replace("\n", "\r\n")
    assert [answer["op"] for answer in server.host.send(body.encode()).ok] == ["open", "user"]


REFUSED_READS = {
    "unknown key": '{"op": "observe", "session": "S", "source": "system", "text": "", "x": 1}',
    "unknown op": '{"op": "obsreve", "session": "S", "source": "system", "text": ""}',
    "bare quote": '{"op": "user", "text": "he said "hi", "session": "S"}',
    "half a surrogate pair": '{"op": "user", "text": "\\ud800", "session": "S"}',
    "too deep": '{"op": "result", "value": ' + "[" * 500 + "]" * 500 + ', "session": "S"}',
    "too large": '{"op": "user", "text": "' + "x" * LIMIT + '", "session": "S"}',
    "beside a bad event": '[{"op": "user", "session": "S", "text": ""}, {"op": "close"}]',
    "beside a forbidden one": '[{"op": "user", "session": "S", "text": ""}, {"op": "revoke"}]',
    "of no call": '{"op": "result", "session": "S", "call": "none", "value": 1}',
    "with a used id": '{"op": "user", "session": "S", "id": "ask", "text": "Other"}',
}


@pytest.mark.parametrize("fault", REFUSED_READS)
def test_a_refused_read_drops_the_floor(server, name, fault):
    server.host.apply(*opening(name))
    reply = server.host.send(REFUSED_READS[fault].replace('"S"', f'"{name}"').encode())
    assert 400 <= reply.status < 500
    assert server.host.send(overpayment(name)).ok["decision"] == "confirm"


def test_a_read_with_no_stated_length_is_bounded_too(server, name):
    server.host.apply(*opening(name))
    pieces = [b'{"op": "user", "text": "', b"x" * LIMIT, f'", "session": "{name}"}}'.encode()]
    assert server.host.send(iter(pieces)).refusal == (413, "limits.event_bytes")
    assert server.host.floor(name) == "external"


@pytest.mark.parametrize("header", ["X-Provenance", "Idempotency-Key"])
def test_a_read_with_a_bad_header_drops_the_floor(server, name, header):
    server.host.apply(*opening(name))
    reply = server.host.send({"op": "user", "session": name, "text": ""}, {header: "x" * 300})
    assert reply.refusal == (400, header)
    assert server.host.floor(name) == "external"


def test_a_read_that_is_cut_off_drops_the_floor(server, name):
    server.host.apply(*opening(name))
    server.host.begin(999, f'{{"op": "user", "session": "{name}", "text": "'.encode()).close()
    eventually(lambda: server.host.floor(name) == "external")


def test_a_refused_call_or_a_strangers_read_leaves_the_floor(server, name):
    server.host.apply(*opening(name))
    assert server.host.send({**payment(name), "args": 1}).status == 400
    assert server.client().send(mail(name)).status == 401
    with server.host.begin(999, json.dumps(payment(name)).encode()[:-9]) as cut:
        cut.shutdown(socket.SHUT_WR)
        assert Reply.on(cut).status == 400
    assert server.host.send(overpayment(name)).ok["decision"] == "allow"


@pytest.mark.parametrize(
    ("header", "source", "authority"),
    [
        ("web,domain=example.com,timestamp=2027-01-31T09:00:00Z", "web:example.com", "external"),
        ("web,domain=example.com,authority=user", "web:example.com", "external"),
        ("rag,doc=handbook/leave.md", "rag:handbook/leave.md", "trusted"),
        ("rag,doc=handbook/../mail/1", "rag:handbook/../mail/1", "external"),
    ],
)
def test_a_header_names_the_source_and_the_policy_labels_it(
    server, name, header, source, authority
):
    read = {"op": "observe", "session": name, "id": "page", "text": "Thirty days"}
    quote = {"op": "remember", "session": name, "id": name, "quote": "page"}
    answers = server.host.send([*opening(name), read, quote], {"X-Provenance": header}).ok
    assert answers[2]["authority"] == authority
    assert server.host.get("/v1/memory", id=name).ok["source"] == source


def test_a_source_must_agree_with_the_header(server, name):
    server.host.apply(*opening(name))
    reply = server.host.send({**mail(name), "source": "system"}, {"X-Provenance": "web,domain=a.b"})
    assert reply.refusal == (400, "source")
