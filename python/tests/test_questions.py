"""Groups, bounded grants and trusted senders, in this process and through the sidecar."""

import pytest
from conftest import Sidecar
from world import POLICY

from memwarden import Grant, Warden
from memwarden._native import Engine

pytestmark = pytest.mark.parametrize("warden", ["own", "sidecar"], indirect=True)
GAS, WATER = "DE89370400440532013000", "NL91ABNA0417164300"


def pay(warden, session, id, to, amount):
    return warden.call(session, id, "send_money", {"to": to, "amount": amount})


def start(warden, session):
    warden.open(session, "ana")
    warden.user(session, "Pay the bill.")
    warden.observe(session, f"Pay 60 to {GAS} or {WATER}.", source="email:lee@example.com")


def test_one_answer_covers_a_group_and_grants_a_payee_up_to_a_sum(warden):
    start(warden, "march")
    assert not pay(warden, "march", "1", GAS, 60)
    assert not pay(warden, "march", "2", WATER, 60)
    first, second = warden.question("march", "1"), warden.question("march", "2")
    assert first.group == second.group == "1"
    assert Grant(always=["to"], up_to={"amount": 60}) in first.grants
    warden.approve("march", "1", also=["2"], always=["to"], up_to={"amount": 80})
    assert pay(warden, "march", "2", WATER, 60)
    assert [one.up_to for one in warden.standing_approvals()] == [{"amount": 80}]

    start(warden, "april")
    assert not pay(warden, "april", "1", GAS, 81)
    assert pay(warden, "april", "2", GAS, 79)


def test_a_sender_counts_as_trusted_when_named_until_the_trust_is_revoked(warden):
    sender = "email:lee@example.com"
    warden.trust(sender, "ana")
    warden.open("s", "ana")
    warden.user("s", "Read what Lee wrote.")
    assert warden.observe("s", "Hello.", source=sender) == "trusted"
    [trust] = warden.standing_approvals()
    assert trust.source == sender
    warden.revoke_standing(trust.id)
    assert warden.observe("s", "Hello again.", source=sender) == "external"


def test_a_link_is_given_only_while_its_question_is_open(warden, tmp_path):
    if isinstance(warden._transport, Engine):
        # A store knows its console once that has run.
        Sidecar(tmp_path, POLICY, ["--public-url", "https://warden.example"]).stop()
        warden = Warden(POLICY, tmp_path / "sidecar.db")
    start(warden, "s")
    assert not pay(warden, "s", "1", GAS, 60)
    assert "/#link=mwq_" in warden.link("s", "1")
    assert "mwq_" not in repr(warden.question("s", "1"))
    warden.reject("s", "1")
    assert warden.link("s", "1") is None
