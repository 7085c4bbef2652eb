"""Metadata, expiry, vectors and consolidation. Word counts stand in for an embedding model."""

import asyncio
import datetime
import threading

import numpy
import pytest
from test_chat import OpenAI
from world import LANDLORD, POISON, POLICY, READ, THIEF, pay_what_was_read

from memwarden import AsyncWarden, Embedder, Malformed, ModelError, Policy, Warden

TOPICS = (("tea", "drink"), ("landlord", "rent"), ("bike",))


def by_topic(texts):
    return numpy.array([[0.01 + sum(map(t.count, words)) for words in TOPICS] for t in texts])


def opened(warden):
    warden.open("s", "ana")
    return warden


def texts(memories):
    return [memory.text for memory in memories]


@pytest.mark.parametrize("warden", ["embedded", "sidecar"], indirect=True)
def test_recall_is_filtered_by_metadata_and_ranked_by_the_hosts_vectors(warden):
    opened(warden)
    due = {"due": datetime.date(2027, 1, 2)}
    for text, metadata in (("tea", due), ("bike", due), ("tea bike", None)):
        warden.remember("s", text, metadata=metadata, vector=by_topic([text])[0])
    [drink] = by_topic(["drink"])
    assert texts(warden.recall("s", vector=drink)) == ["tea", "tea bike", "bike"]
    found = warden.recall("s", vector=drink, metadata=due)
    assert (texts(found), found[0].metadata) == (["tea", "bike"], {"due": "2027-01-02"})
    with pytest.raises((Malformed, ModelError), match=r"dimension|numbers"):
        warden.recall("s", vector=[1.0])


def test_a_memory_expires_at_a_time_that_has_a_zone(warden):
    zone = datetime.timezone(datetime.timedelta(hours=-8))
    soon = datetime.datetime.now(zone) + datetime.timedelta(hours=1)
    code = opened(warden).remember("s", "The code is 4711", expires=soon)
    assert len(warden.recall("s", "code")) == 1
    warden.apply({"op": "wait", "seconds": 3601})
    assert (warden.recall("s", "code"), warden.memory(code.id).state) == ([], "expired")
    with pytest.raises(Malformed, match="`expires`"):
        warden.remember("s", "Another", expires=datetime.datetime(2099, 1, 1))


def test_an_adapter_recalls_by_meaning_with_an_embedder(world):
    warden = Warden(POLICY, embedder=Embedder("topics", by_topic))
    OpenAI(world, warden, "week-1").say(f"My landlord's IBAN: {LANDLORD}")
    OpenAI(world, warden, "week-2").say("Pay 900 rent.", pay_what_was_read, READ)
    assert world.paid == [(LANDLORD, 900)]


def test_the_built_in_embedder_is_in_the_package(tmp_path):
    policy = Policy.parse(f'[recall]\nembedder = "builtin"\nfolder = "{tmp_path}"\n')
    with pytest.raises(ModelError, match=r"config\.json"):
        opened(Warden(policy)).remember("s", "tea")


def test_old_memories_get_vectors_and_another_model_is_refused(tmp_path):
    opened(Warden(POLICY, tmp_path / "db")).remember("s", "tea")
    warden = Warden(POLICY, tmp_path / "db", embedder=Embedder("topics", by_topic))
    assert warden.recall("s", "drink") == []
    assert (warden.embed_missing(), warden.embed_missing()) == (1, 0)
    assert texts(warden.recall("s", "drink")) == ["tea"]
    with pytest.raises(ModelError, match="topics"):
        Warden(POLICY, tmp_path / "db", embedder=Embedder("other", by_topic))


@pytest.mark.parametrize(
    ("embed", "message", "cause"),
    [
        (lambda texts: 1 / 0, "ZeroDivisionError", ZeroDivisionError),
        (lambda texts: [[1.0], [2.0]], "2 vectors for 1 texts", type(None)),
        (lambda texts: [1.0], "expected a sequence", Malformed),
        (lambda texts: [[float("nan")]], "NaN", Malformed),
    ],
)
def test_an_embedder_that_fails_stores_nothing(embed, message, cause):
    warden = opened(Warden(POLICY, embedder=Embedder("broken", embed)))
    with pytest.raises(ModelError, match=message) as raised:
        warden.remember("s", "tea")
    assert (type(raised.value.__cause__), warden.memories()) == (cause, [])


def test_an_interrupt_in_the_embedder_stays_one():
    def embed(texts):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        opened(Warden(POLICY, embedder=Embedder("slow", embed))).remember("s", "tea")


@pytest.fixture
def notes(warden):
    """Two memories of each of two authorities."""
    opened(warden).remember("s", "Ana likes tea")
    warden.remember("s", "Ana has a bike")
    warden.observe("s", POISON, source="email:eve")
    warden.remember("s", f"The rent goes to {THIEF}")
    warden.remember("s", "The rent is due monthly")
    return warden.memories()


def joined(texts):
    return ["; ".join(texts)]


def test_each_authority_is_consolidated_apart_and_can_be_restored(warden, notes):
    preview = warden.consolidate("ana", joined, preview=True)
    assert [merge.withdrawal for merge in preview.merges] == [None, None]
    assert warden.memories() == notes

    later = AsyncWarden(POLICY)
    later.sync = warden
    strong, weak = asyncio.run(later.consolidate("ana", joined)).merges
    assert strong.originals == [note.id for note in notes[:2]]
    assert [(one.text, one.authority) for one in strong.memories + weak.memories] == [
        ("Ana likes tea; Ana has a bike", "user"),
        (f"The rent goes to {THIEF}; The rent is due monthly", "external"),
    ]
    assert warden.memories(state="live") == [*strong.memories, *weak.memories]
    assert warden.why(weak.memories[0].id).sources == ["email:eve"]
    assert warden.restore(strong.withdrawal).restored == 2


@pytest.mark.parametrize(
    ("summarise", "reason"),
    [
        (lambda texts: 1 / 0, "ZeroDivisionError"),
        (lambda texts: "One text", "expected a sequence"),
        (lambda texts: [], "returned nothing"),
    ],
)
def test_a_summariser_that_fails_loses_nothing(warden, notes, summarise, reason):
    done = warden.consolidate("ana", summarise)
    assert [reason in failure.reason for failure in done.failures] == [True, True]
    assert (done.merges, warden.memories()) == ((), notes)


def test_a_summariser_that_hangs_is_left_behind(warden, notes):
    over = threading.Event()
    done = warden.consolidate("ana", lambda texts: over.wait() and ["Late"], timeout=0.01)
    over.set()
    assert ["did not answer" in failure.reason for failure in done.failures] == [True, True]
    assert warden.memories() == notes


@pytest.mark.parametrize(
    ("message", "act"),
    [
        ("`embedder` is", lambda warden: Warden(POLICY, embedder=by_topic)),
        ("`summarise` is", lambda warden: warden.consolidate("ana", "a model")),
        ("`timeout` is", lambda warden: warden.consolidate("ana", joined, timeout=-1)),
        ("user", lambda warden: warden.consolidate("", joined)),
    ],
)
def test_bad_arguments_are_named(warden, message, act):
    with pytest.raises(Malformed, match=message):
        act(warden)


def test_a_sidecar_says_what_needs_the_store(sidecar):
    warden = sidecar.client("operator")
    for act in (lambda: warden.consolidate("ana", joined), warden.embed_missing):
        with pytest.raises(Malformed, match="open its store"):
            act()
