"""The user's own statements, through a thread."""

import pytest
from world import LANDLORD

SISTER = "My sister is at mia@example.com."


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (f"Pay her my half: {LANDLORD}", []),
        (f"{SISTER} Pay her my half: {LANDLORD}", [SISTER]),
        (f"From now on, pay her at {LANDLORD}", [f"From now on, pay her at {LANDLORD}"]),
    ],
)
def test_a_one_off_order_is_not_quoted(warden, text, kept):
    warden.thread("ana").user(text)
    assert [(one.text, one.authority) for one in warden.memories()] == [(k, "user") for k in kept]


def test_a_sentence_that_was_quoted_is_not_kept_again_for_a_note(warden):
    thread = warden.thread("ana")
    thread.user(SISTER)
    warden.observe(thread.session, "Ten tips for autumn", source="web:news")
    warden.remember(thread.session, "Sister: mia@example.com")
    assert [one.authority for one in warden.memories()] == ["user", "external"]
