"""What one caller does must not cost another."""

from harness import mail, opening


def test_two_tenants_each_have_their_own_session_of_one_name(server, name):
    first, second = (server.client("host", tenant=f"{name}-{side}") for side in "ab")
    for host, user in ((first, "ana"), (second, "bob")):
        assert host.event("open", session=name, user=user).ok["session"] == name
    second.apply(mail(name))
    notes = [host.event("remember", session=name, text="note").ok for host in (first, second)]
    assert [note["authority"] for note in notes] == ["user", "external"]


def test_an_array_of_recalls_has_a_bounded_answer(server, name):
    note = {"op": "remember", "session": name, "text": "doc " + "word " * 50_000}
    server.host.apply(*opening(name, tenant=name), note)
    recall = {"op": "recall", "session": name, "id": "r", "query": "doc"}
    answer = server.host.send([recall] * 1000)
    assert len(answer.body) < 9 << 20
    assert answer.ok[0]["memories"] and "event_bytes" in str(answer.ok[-1]["error"])
    assert server.host.floor(name) == "user"
