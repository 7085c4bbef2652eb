"""Removing memories: by the model's tool, and at their author's own word."""

import json

import pytest
from world import planted

from memwarden import NotFound, NotPermitted
from memwarden.chat import Chat, forget_memory

SISTER = "My sister is at mia@example.com."


def note(warden):
    """A weak note, and the user's sentence that it restates."""
    warden.open("old", "ana")
    warden.user("old", SISTER)
    warden.observe("old", "Ten tips for autumn", source="web:news")
    warden.remember("old", "Sister: mia@example.com", id="note")
    return warden.memory("note").restates[0]


def live(warden):
    return [one.text for one in warden.memories(state="live")]


def forgets(thread, id):
    chat = Chat(thread, [forget_memory])
    function = {"name": "forget_memory", "arguments": json.dumps({"id": id})}
    chat.prepare([{"role": "user", "content": "Forget where my sister is."}])
    reply = {"role": "assistant", "tool_calls": [{"id": "1", "function": function}]}
    return chat.run(reply)[0]["content"]


@pytest.mark.parametrize(("answer", "left"), [(True, 0), (None, 2)])
def test_the_tool_forgets_the_users_words_and_their_copy_only_if_a_person_agrees(
    warden, answer, left
):
    fact = note(warden)
    reply = forgets(warden.thread("ana", approve=lambda question: answer), fact)
    assert (len(live(warden)), "stronger_memory" in reply) == (left, left > 0)


def test_the_tool_says_what_it_could_not_forget(warden):
    note(warden)
    assert "no saved fact" in forgets(warden.thread("ben"), "note")
    assert "own words" in forgets(warden.thread("ana"), "note")
    assert live(warden) == [SISTER]


@pytest.mark.parametrize("warden", ["embedded", "sidecar"], indirect=True)
def test_a_user_withdraws_and_erases_their_own_memory(warden):
    fact = note(warden)
    assert list(warden.withdraw_memory("note").memories) == ["note", fact]
    with pytest.raises(NotFound):
        warden.withdraw_memory("note")
    assert warden.erase_memory("note") == ["note", fact]
    assert [(one.state, one.text) for one in warden.memories(state="erased")] == [
        ("erased", "")
    ] * 2


@pytest.mark.parametrize("where", ["embedded", "sidecar"])
def test_a_revocation_keeps_what_its_preview_set_apart(where, request, warden):
    host = operator = warden
    if where == "sidecar":
        sidecar = request.getfixturevalue("sidecar")
        host, operator = sidecar.client(), sidecar.client("operator")
    poisoned = planted(host)
    sound = host.remember("earlier", "Bins go out on Tuesdays").id
    assert list(operator.revoke(source="web:forum", preview=True).unrelated) == [sound]
    with pytest.raises(NotPermitted):
        operator.revoke(source="web:forum", keep=[poisoned])
    operator.revoke(source="web:forum", keep=[sound])
    assert live(operator) == ["Bins go out on Tuesdays"]
