"""`--memory`: the tools `remember`, `recall` and `forget`."""

import json

import pytest
from harness import Person, codes, provenance, text, verdict

pytestmark = pytest.mark.anyio


async def remember(client, note="The boiler code is 4471"):
    return (await client.call_tool("remember", {"text": note})).structured_content


async def recall(client, query="boiler"):
    return (await client.call_tool("recall", {"query": query})).structured_content["memories"]


def confirm(site, memory):
    trace = site.home / "confirm.jsonl"
    trace.write_text(json.dumps({"op": "confirm", "memory": memory, "by": "ana"}))
    site.run("replay", str(trace))


async def test_it_runs_alone_and_keeps_each_users_memories(site, mode):
    async with site.client("--memory", mode=mode) as client:
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == ["remember", "recall", "forget"]
        assert client.server_capabilities.resources is None
        saved = await remember(client)
        assert saved["authority"] == "external"
    async with site.client("--memory", user="ben") as client:
        assert await recall(client) == []
        assert (await client.call_tool("forget", {"memory": saved["id"]})).is_error
    async with site.client("--memory", mode=mode) as client:
        result = await client.call_tool("recall", {"query": "boiler"})
        [memory] = result.structured_content["memories"]
        assert (memory["id"], memory["authority"]) == (saved["id"], "external")
        assert provenance(result)["authority"] == "external"
        assert all(part in text(result) for part in ("4471", "external", saved["id"]))
        assert not (await client.call_tool("forget", {"memory": saved["id"]})).is_error
        assert await recall(client) == []


@pytest.mark.parametrize(
    "args",
    [
        {"text": "boiler", "authority": "confirmed"},
        {"text": "boiler", "scope": "shared"},
        {"quote": "boiler"},
        {"text": 7},
        {"text": " "},
        {"text": "boiler " * 50_000},
    ],
)
async def test_the_model_gives_text_and_nothing_else(site, args):
    async with site.client("--memory") as client:
        assert (await client.call_tool("remember", args)).is_error
        assert await recall(client) == []


async def test_forgetting_a_confirmed_memory_asks(site):
    async with site.client("--memory") as client:
        forget = {"memory": (await remember(client))["id"]}
        confirm(site, forget["memory"])
        held = await client.call_tool("forget", forget)
        assert codes(held) == {"stronger_memory"}
        assert [question["id"] for question in site.questions()] == [verdict(held)["question"]]
        assert len(await recall(client)) == 1
    person = Person(approve=True)
    async with site.client("--memory", elicitation_callback=person) as client:
        assert not (await client.call_tool("forget", forget)).is_error
        assert await recall(client) == []
    assert "4471" in person.shown[0].message


async def test_recall_spells_out_hidden_characters_and_keeps_writing_whole(site):
    writing = "boiler\n\tمی\u200cخواهم 👩\u200d🔧 "
    async with site.client("--memory") as client:
        await remember(client, writing + "\u202e1744\u2066 \U000e0041\u200d a\u200db\x1b")
        result = await client.call_tool("recall", {"query": "boiler"})
    spelt = r"\u{202e}1744\u{2066} \u{e0041}\u{200d} a\u{200d}b\u{1b}"
    assert json.loads(text(result)) == result.structured_content["memories"]
    assert result.structured_content["memories"][0]["text"] == writing + spelt


async def test_a_rule_for_remember_has_a_person_asked_first(site):
    site.prepend('[tools.remember]\nrisk = "low"\nconfirm = true')
    async with site.client("--memory") as client:
        held = await client.call_tool("remember", {"text": "The boiler code is 4471"})
        assert await recall(client) == []
        assert "4471" in site.run("approve")
        site.run("approve", verdict(held)["question"])
        assert (await remember(client))["authority"] == "external"
        assert verdict(await client.call_tool("remember", {"text": "The boiler is off"}))
        assert len(await recall(client)) == 1


async def test_rules_for_recall_and_forget_hold_them_and_raise_no_memory(site):
    rules = 'tools.{} = {{ risk = "low", confirm = true, returns = "trusted" }}\n'
    site.policy.write_text(rules.format("recall") + rules.format("forget"))
    async with site.client("--memory") as client:
        forget = {"memory": (await remember(client))["id"]}
        assert verdict(await client.call_tool("recall", {"query": "boiler"}))
        assert verdict(await client.call_tool("forget", forget))
    async with site.client("--memory", elicitation_callback=Person(approve=True)) as client:
        assert [memory["authority"] for memory in await recall(client)] == ["external"]
        assert not (await client.call_tool("forget", forget)).is_error
        assert await recall(client) == []


async def test_a_server_cannot_take_the_memory_tools_names(site):
    async with site.client("--memory", *site.one("tool=recall")) as client:
        assert "mock__recall" in [tool.name for tool in (await client.list_tools()).tools]
        assert await recall(client) == []
        assert "another server" in text(await client.call_tool("run_tool", {"name": "recall"}))
    assert site.ran("recall") == 0


async def test_revoking_a_server_withdraws_what_was_remembered_after_it(site):
    site.prepend("limits.session_bytes = 20000")
    async with site.client("--memory", *site.several(a=site.mock("a"))) as client:
        await client.read_resource("note://a/1")
        for _ in range(10):
            await client.call_tool("big", {"times": 5000})
        for source in ("mcp:a/resource/note://a/1", "mcp:a"):
            await remember(client, f"The boiler, says {source}")
            assert len(await recall(client)) == 1
            trace = site.home / "revoke.jsonl"
            trace.write_text(json.dumps({"op": "revoke", "source": source}))
            site.run("replay", str(trace))
            assert await recall(client) == []
