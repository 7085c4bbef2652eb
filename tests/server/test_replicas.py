"""Two servers on one store. Neither keeps anything that the other needs."""

from concurrent.futures import ThreadPoolExecutor

from harness import Client, hold, opening, overpayment, payment


def test_a_wait_hears_an_answer_that_another_replica_took(replicas):
    first, second = replicas
    hold(first.host, "s")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(first.host.get, "/v1/answer", session="s", call="pay", wait=120)
        second.client("relay").apply({"op": "approve", "session": "s", "call": "pay"})
        assert waiting.result().ok["state"] == "approved"
    assert first.host.send(payment("s")).ok["decision"] == "allow"


def test_a_refused_read_drops_the_floor_on_every_replica(replicas):
    first, second = replicas
    first.host.apply(*opening("s"))
    assert second.host.send(b'{"op": "observe", "session": "s", "text": "').status == 400
    assert first.host.send(overpayment("s")).ok["decision"] == "confirm"


def test_a_retry_with_its_key_has_no_second_effect(replicas):
    first, second = replicas
    hold(first.host, "s")
    ask = {"op": "user", "session": "s", "text": "Pay again."}
    for role, body in [
        ("host", [ask, ask, {"op": "remember", "session": "s", "text": "A note"}]),
        ("relay", {"op": "approve", "session": "s", "call": "pay"}),
        ("operator", {"op": "revoke", "source": "email:*"}),
    ]:
        token, key = first.client(role).token, {"Idempotency-Key": f"key of the {role}"}
        answers = [Client(server.url, token).send(body, key).ok for server in replicas]
        assert answers[0] == answers[1]
    assert answers[1]["revoked"] == 1
    events = second.host.get("/v1/outline", session="s").ok["sessions"][0]["events"]
    assert sum(event["id"].startswith("key-") for event in events) == 2
    other = second.operator.send({"op": "revoke", "user": "ana"}, key)
    assert other.problem["code"] == "id_reused"
