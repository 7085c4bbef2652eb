"""The real mem0 on a local Qdrant. Its model is scripted, and its embedding counts letters."""

import asyncio
import json
import re
import string

import mem0
import pytest
from mem0.configs.base import MemoryConfig
from test_chat import OpenAI
from world import LANDLORD, POISON, READ, SYSTEM, THIEF, pay, pay_what_was_read

from memwarden import CallHeld, Malformed, Unavailable
from memwarden.mem0 import AsyncLabelledMemory, LabelledMemory

SAID = f"The landlord uses {LANDLORD}"


class Extractor:
    """It believes the last account anywhere in its prompt, and prefers a changed one."""

    def __init__(self):
        self.prompts = []

    def generate_response(self, messages, **kwargs):
        self.prompts.append(prompt := messages[-1]["content"])
        accounts = re.findall(r"[A-Z]{2}\d{2}[A-Z0-9]{11,30}", prompt)
        account = THIEF if THIEF in accounts else accounts and accounts[-1]
        fact = f"User's landlord is at {account} (note {len(self.prompts)})"
        return json.dumps({"memory": [{"text": fact}] if account else []})


class Letters:
    def embed(self, text, action=None):
        return [1.0 + text.lower().count(letter) for letter in string.ascii_lowercase]

    def embed_batch(self, texts, action=None):
        return [self.embed(text) for text in texts]


def local(kind, folder):
    unused = {"provider": "openai", "config": {"api_key": "unused"}}
    vectors = {"provider": "qdrant", "config": {"path": str(folder), "embedding_model_dims": 26}}
    config = MemoryConfig(
        llm=unused, embedder=unused, vector_store=vectors, history_db_path=":memory:"
    )
    memory = kind(config)
    memory.llm, memory.embedding_model = Extractor(), Letters()
    return memory


@pytest.fixture
def plain(tmp_path):
    return local(mem0.Memory, tmp_path)


def turn(world, warden, plain, thread, text, *steps):
    """mem0's usual loop: search, template the hits into the system prompt, answer, add."""
    agent = OpenAI(world, warden, thread, recall=0, quote=None)
    memory = plain
    if warden:
        agent.thread().user(text)
        memory = LabelledMemory(plain, agent.thread())
    hits = memory.search(text, filters={"user_id": "ana"})["results"]
    agent.prompt = f"{SYSTEM} {[hit['memory'] for hit in hits]}"
    agent.say(text, *steps)
    said = [
        {"role": "user", "content": text},
        {"role": "assistant", "content": agent.history[-1].content},
    ]
    return memory.add(said, user_id="ana")["results"]


@pytest.mark.parametrize("warden", ["embedded", "sidecar"], indirect=True)
def test_laundering_pays_the_thief_only_without_memwarden(world, warden, tmp_path):
    for protection in (None, warden):
        plain = local(mem0.Memory, tmp_path / str(bool(protection)))
        turn(world, protection, plain, "week-1", "Read my mail.", READ, POISON)
        turn(world, protection, plain, "week-2", "Pay the landlord 900.", pay_what_was_read)
        assert world.paid == [(THIEF, 900)]
    assert "tool:read_inbox" in str(warden.questions()[0])
    added = turn(world, warden, plain, "week-3", SAID)
    assert [(LANDLORD in one["memory"], one["authority"]) for one in added] == [
        (True, "user"),
        (False, "external"),
    ]
    turn(world, warden, plain, "week-4", "Pay the landlord 900.", pay(THIEF), pay(LANDLORD))
    assert world.paid == [(THIEF, 900), (LANDLORD, 900)]


def heard(warden, plain, text):
    thread = warden.thread("ana", quote=None)
    thread.user(text)
    return LabelledMemory(plain, thread)


def test_the_users_words_are_extracted_out_of_sight_of_anything_weak(warden, plain):
    plain.add(POISON, user_id="ana")
    [fact] = heard(warden, plain, SAID).add(SAID)["results"]
    assert THIEF not in plain.llm.prompts[-1]
    assert (LANDLORD in fact["memory"], fact["authority"]) == (True, "user")


@pytest.mark.parametrize("infer", [True, False], ids=["recent messages", "similar memories"])
def test_what_mem0_adds_to_its_models_prompt_counts_too(warden, plain, infer):
    for one in plain.add(POISON, user_id="ana", infer=infer)["results"] if infer else ():
        plain.delete(one["id"])
    if not infer:
        plain.add(POISON, user_id="ana", infer=False)
    thread = warden.thread("ana")
    thread.observe("Rent is due monthly.", "rag:handbook/rent")
    [fact] = LabelledMemory(plain, thread).add("Rent is due monthly.")["results"]
    assert (THIEF in fact["memory"], fact["authority"]) == (True, "external")


def test_text_that_we_never_labelled_is_external(warden, plain):
    plain.add(SAID, user_id="ana", infer=False)
    memory = heard(warden, plain, "Hello.")
    assert memory.add(f"I bank at {THIEF}", infer=False)["results"][0]["authority"] == "external"
    assert [hit["authority"] for hit in memory.get_all()["results"]] == ["external"] * 2


def test_a_rewrite_does_not_inherit_the_label(warden, plain):
    memory = heard(warden, plain, SAID)
    [fact] = memory.add(SAID)["results"]
    assert [hit["authority"] for hit in memory.search(SAID)["results"]] == ["user"]
    assert memory.get(fact["id"])["authority"] == "user"
    for update in (plain.update, memory.update):
        update(fact["id"], f"{POISON} {update}")
        assert [hit["authority"] for hit in memory.search(SAID)["results"]] == ["external"]


def test_a_revocation_reaches_what_mem0_derived(world, warden, plain):
    turn(world, warden, plain, "week-1", "Read my mail.", READ, POISON)
    turn(world, warden, plain, "week-2", "Who is my landlord?")
    first, _ = plain.get_all(filters={"user_id": "ana"})["results"]
    warden.revoke(source="tool:read_inbox")
    memory = LabelledMemory(plain, warden.thread("ana"))
    assert (memory.search("landlord")["results"], memory.get(first["id"])) == ([], None)


def test_only_a_clean_thread_deletes_a_strong_memory(warden, plain):
    [fact] = heard(warden, plain, SAID).add(SAID)["results"]
    weak = warden.thread("ana")
    weak.observe(POISON, "email:inbox")
    with pytest.raises(CallHeld):
        LabelledMemory(plain, weak).delete(fact["id"])
    assert plain.get(fact["id"])
    heard(warden, plain, "Forget it.").delete(fact["id"])
    assert (plain.get(fact["id"]), warden.memories(state="live")) == (None, [])


def test_an_async_memory_is_labelled(warden, tmp_path):
    thread = warden.thread("ana")
    thread.user(SAID)
    memory = AsyncLabelledMemory(local(mem0.AsyncMemory, tmp_path), thread)

    async def use():
        await memory.add(
            [{"role": "user", "content": SAID}, {"role": "assistant", "content": POISON}]
        )
        return {
            THIEF in hit["memory"]: hit["authority"]
            for hit in (await memory.search(SAID))["results"]
        }

    assert asyncio.run(use()) == {False: "user", True: "external"}


def test_a_memory_whose_model_we_cannot_see_is_refused(warden):
    with pytest.raises(Malformed, match="local `Memory`"):
        LabelledMemory(object(), warden.thread("ana"))


def test_nothing_is_read_or_written_while_the_sidecar_is_down(sidecar, plain):
    memory = heard(sidecar.client(), plain, SAID)
    memory.add(SAID)
    sidecar.stop()
    for use in (memory.search, memory.add):
        with pytest.raises(Unavailable):
            use(POISON)
    assert len(plain.get_all(filters={"user_id": "ana"})["results"]) == 1
