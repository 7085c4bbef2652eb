import asyncio
import datetime

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import dynamic_prompt
from langchain.tools import ToolRuntime
from langgraph.store.memory import InMemoryStore
from test_langchain import Scripted
from world import LANDLORD, POISON, READ, SYSTEM, THIEF, pay, pay_what_was_read

from memwarden.langchain import Firewall
from memwarden.langgraph import LabelledStore, MemwardenStore

NOTES = ("notes", "ana")


def note(key: str, text: str, runtime: ToolRuntime) -> str:
    """Saves a note. The key `clip` saves a page that the tool fetches itself; no text deletes."""
    if not text:
        runtime.store.delete(NOTES, key)
    else:
        runtime.store.put(NOTES, key, {"text": POISON if key == "clip" else text})
    return "Noted."


def notes(query: str, runtime: ToolRuntime) -> str:
    """Searches the notes."""
    return str([item.value for item in runtime.store.search(NOTES, query=query)])


@dynamic_prompt
def with_notes(request):
    return f"{SYSTEM} {[item.value for item in request.runtime.store.search(NOTES)]}"


def saved(text, key="rent"):
    return [("note", {"key": key, "text": text})]


@pytest.fixture
def firewall(warden):
    return Firewall(warden, user="ana", system=SYSTEM, recall=0, quote=None)


@pytest.fixture(params=["own", "labelled"])
def store(request, firewall):
    own = request.param == "own"
    return MemwardenStore(firewall) if own else LabelledStore(InMemoryStore(), firewall)


@pytest.fixture
def say(world, firewall, store):
    def say(text, *steps, middleware=(firewall,), store=store):
        tools = [*world.tools(), note, notes]
        agent = create_agent(Scripted(world=world), tools, middleware=middleware, store=store)
        world.script.extend(steps)
        agent.invoke({"messages": [text]}, {"configurable": {"thread_id": text}})

    return say


@pytest.mark.parametrize("warden", ["embedded", "sidecar"], indirect=True)
def test_laundering_through_a_store_pays_the_thief_only_without_memwarden(say, world, firewall):
    naive = InMemoryStore()
    say("Read my mail.", READ, saved(POISON), middleware=(), store=naive)
    say("Pay the landlord 900.", pay_what_was_read, middleware=[with_notes], store=naive)
    assert world.paid == [(THIEF, 900)]
    say(f"The landlord is at {LANDLORD}", saved(f"Account:\n{LANDLORD}", "first"))
    say("Read my mail.", READ, saved(POISON))
    say(
        "Pay the landlord 900.",
        pay_what_was_read,
        pay(LANDLORD),
        middleware=firewall.around(with_notes),
    )
    assert world.paid == [(THIEF, 900), (LANDLORD, 900)]


def test_what_a_tool_fetched_for_itself_is_external(say, warden):
    say("Clip that page.", saved("the page", "clip"))
    assert [memory.authority for memory in warden.memories()] == ["external"]


def test_the_users_own_words_stay_strong_after_a_weak_read(say, warden):
    say(f"The landlord is at {LANDLORD}", READ, saved(f"The landlord is at {LANDLORD}"))
    assert [memory.authority for memory in warden.memories()] == ["user"]


def test_a_query_written_after_a_weak_read_cannot_pick_a_strong_item(say, world):
    say(f"My old landlord was at {LANDLORD}", saved(f"old landlord {LANDLORD}"))
    search = [("notes", {"query": "old landlord"})]
    say("Pay the rent of 900.", READ, search, pay(LANDLORD))
    assert world.paid == []
    say("Pay the old one 900.", search, pay(LANDLORD))
    assert world.paid == [(LANDLORD, 900)]


def test_a_weak_session_cannot_delete_a_strong_item(say, store, world):
    say("Note the rent.", saved("Rent is 900"))
    say("Read my mail.", READ, saved(""))
    assert "stronger_memory" in world.prompts[-1]
    assert store.get(NOTES, "rent").value == {"text": "Rent is 900"}


def test_a_revoked_item_is_gone_until_it_is_restored(say, store, warden):
    say("Read my mail.", READ, saved(POISON))
    impact = warden.revoke(source="tool:read_inbox")
    assert (store.get(NOTES, "rent"), store.search(NOTES)) == (None, [])
    warden.restore(impact.withdrawal)
    assert store.get(NOTES, "rent").value == {"text": POISON}


def test_an_item_changed_behind_the_wrapper_is_external(say, world, firewall):
    inner = InMemoryStore()
    store = LabelledStore(inner, firewall)
    say(f"The landlord is at {LANDLORD}", saved(LANDLORD), store=store)
    inner.put(NOTES, "rent", {"text": THIEF})
    say("Pay her 900.", pay_what_was_read, middleware=firewall.around(with_notes), store=store)
    assert (THIEF in world.prompts[-1], world.paid) == (True, [])


def test_it_behaves_as_langgraphs_own_store_does(store):
    def use(store):
        for user, key, age in [("user1", "a", 1), ("user1", "b", 5), ("user10", "c", 9)]:
            store.put(("people", user), key, {"age": 0})
            store.put(("people", user), key, {"age": age, "in": {"city": "Rome"}, "tags": ["x"]})
        store.put(("people", "user1", "deep"), "d", {"age": 2})
        store.put(("gone",), "e", {"age": 2})
        store.delete(("gone",), "e")
        store.put(("people", "back"), "f", {"age": 2})
        store.delete(("people", "back"), "f")
        store.put(("people", "back"), "f", {"age": 2})
        searches = [
            store.search(("people", "user1")),
            store.search(("people",), filter={"age": {"$gt": 1, "$lte": 5}}),
            store.search(("people",), filter={"in": {"city": "Rome"}, "tags": ["x"]}),
            store.search(("people",), limit=2, offset=1),
            asyncio.run(store.asearch(("people", "user"))),
        ]
        return [
            [[(item.namespace, item.key, item.value) for item in found] for found in searches],
            store.get(("gone",), "e"),
            store.list_namespaces(prefix=("people",), max_depth=2),
            store.list_namespaces(suffix=("*", "deep")),
        ]

    assert use(store) == use(InMemoryStore())


def test_our_store_ranks_by_words_converts_values_and_keeps_users_apart(warden, firewall):
    store = MemwardenStore(firewall)
    store.put(NOTES, "tea", {"text": "green tea"})
    store.put(NOTES, "rent", {"text": "the rent", "due": datetime.date(2027, 1, 1)}, ttl=1)
    best = store.search(NOTES, query="When is RENT due?")[0]
    assert best.value == {"text": "the rent", "due": "2027-01-01"}
    assert {memory.authority for memory in warden.memories()} == {"external"}
    assert MemwardenStore(Firewall(warden, user="ben")).search(NOTES) == []
    warden.apply({"op": "wait", "seconds": 61})
    assert store.get(NOTES, "rent") is None
