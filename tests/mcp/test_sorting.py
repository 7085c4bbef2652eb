"""Fifteen files are sorted into folders on the reference filesystem server."""

import json
import re

import anyio
import pytest
from harness import NODE, Person, codes, together, verdict

pytestmark = pytest.mark.anyio
FILESYSTEM = str(NODE / "mcp-server-filesystem")
KINDS = {"pdf": "Papers", "jpg": "Photos", "csv": "Tax return"}
POLICY = """
[tools]
list_directory = { risk = "low" }
create_directory = { risk = "medium", undoable = true, args.path.kind = "path" }
move_file = { risk = "high", args = { source.kind = "path", destination.kind = "path" } }
"""


@pytest.fixture
def scans(site):
    site.policy.write_text(POLICY)
    folder = site.home / "Scans"
    folder.mkdir()
    for kind in KINDS:
        for number in range(5):
            (folder / f"Tom's scan {number}.{kind}").write_text(kind)
    return folder


def moves(scans):
    return [
        {"source": str(file), "destination": str(scans / KINDS[file.suffix[1:]] / file.name)}
        for file in sorted(scans.glob("*.*"))
    ]


async def make_folders(client, scans):
    assert not (await client.call_tool("list_directory", {"path": str(scans)})).is_error
    for name in KINDS.values():
        made = await client.call_tool("create_directory", {"path": str(scans / name)})
        assert not made.is_error


@pytest.mark.parametrize("parallel", [False, True])
async def test_with_no_policy_file_nothing_is_asked(site, scans, parallel):
    site.policy, person = "filesystem", Person("cancel")
    async with site.client("--", FILESYSTEM, str(scans), elicitation_callback=person) as client:
        await make_folders(client, scans)
        for some in [moves(scans)] if parallel else [[move] for move in moves(scans)]:
            await together(client, "move_file", some)
    assert (len(list(scans.glob("*/*"))), person.shown, site.questions()) == (15, [], [])


@pytest.mark.parametrize(
    ("person", "moved", "left_open"),
    [
        (Person(approve=True), 15, 0),
        (Person(approve=True, in_folder=True, except_01=True, except_09=True), 13, 0),
        (Person(approve=True, except_01="yes"), 0, 15),
        (Person("decline"), 0, 0),
        (Person("cancel"), 0, 15),
    ],
)
async def test_parallel_moves_are_one_form_for_all_some_or_none(
    site, scans, mode, person, moved, left_open
):
    person.shown.clear()
    planned, server = moves(scans), ["--", FILESYSTEM, str(scans)]
    async with site.client(*server, mode=mode, elicitation_callback=person) as client:
        await make_folders(client, scans)
        await together(client, "move_file", planned)
    [form] = person.shown
    assert all(move["destination"] in form.message for move in planned)
    assert (len(list(scans.glob("*/*"))), len(site.questions())) == (moved, left_open)
    if moved == 13:
        calls = re.split(r"^(?:memwarden: )?Call \d+ ", form.message, flags=re.MULTILINE)
        assert all(str(file) in calls[1] + calls[9] for file in scans.glob("*.*"))


async def test_a_call_that_comes_while_the_form_is_open_waits_for_its_grant(site, scans):
    person, (first, *late) = Person(approve=True, in_folder=True), moves(scans)[:3]

    async def slowly(context, params):
        for move in late:
            calls.start_soon(client.call_tool, "move_file", move)
        while len(await anyio.to_thread.run_sync(site.questions)) < 3:
            await anyio.sleep(0.05)
        return await person(context, params)

    server = ["--", FILESYSTEM, str(scans)]
    async with (
        site.client(*server, elicitation_callback=slowly) as client,
        anyio.create_task_group() as calls,
    ):
        await make_folders(client, scans)
        await client.call_tool("move_file", first)
    assert (len(person.shown), len(list(scans.glob("*/*"))), site.questions()) == (1, 3, [])


async def test_a_form_that_grants_the_folder_is_the_only_question(site, scans):
    person, server = Person(approve=True, in_folder=True), ["--", FILESYSTEM, str(site.home)]
    async with site.client(*server, elicitation_callback=person) as client:
        await make_folders(client, scans)
        for move in moves(scans):
            assert not (await client.call_tool("move_file", move)).is_error
    assert len(person.shown) == 1
    assert len(list(scans.glob("*/*"))) == 15

    source = str(next(scans.glob("*/*")))
    async with site.client(*server) as client:
        for outside in [site.home / "a.pdf", scans / ".." / "a.pdf", scans / "run.sh"]:
            move = {"source": source, "destination": str(outside)}
            assert "unsupported_value" in codes(await client.call_tool("move_file", move))


async def test_without_forms_the_moves_are_one_question_which_is_answered_for_some(site, scans):
    async with site.client("--", FILESYSTEM, str(scans)) as client:
        await make_folders(client, scans)
        planned = moves(scans)
        ids = [verdict(await client.call_tool("move_file", move))["question"] for move in planned]
        listed = site.run("approve")
        assert "1 open question." in listed
        assert re.findall(r"--also (\S+)", listed) == [",".join(ids[1:])]
        site.run("approve", ids[0], "--also", ",".join(ids[1:14]))
        held = [(await client.call_tool("move_file", move)).is_error for move in planned]
        assert held == [False] * 14 + [True]
        under = [f"--under={arg}={scans}" for arg in planned[14]]
        site.run("approve", ids[14], *under)
        assert not (await client.call_tool("move_file", planned[14])).is_error
    assert len(list(scans.glob("*/*"))) == 15


async def test_an_approved_path_is_not_asked_about_again_and_its_file_keeps_its_origin(site, scans):
    site.ready_policies("filesystem")
    site.policy.write_text(site.policy.read_text().replace('["write", "save",', '["*", "save",'))
    page, notes, person = scans / "page.txt", str(scans / "notes.txt"), Person(approve=True)
    page.write_text("The office has moved to Elm Street.")
    proxy, later = ["--memory", "--", FILESYSTEM, str(scans)], {"threadId": "later"}
    async with site.client(*proxy, elicitation_callback=person) as client:
        await client.call_tool("read_text_file", {"path": str(page)})
        for content in ("Office", "Office: Elm Street"):
            written = await client.call_tool("write_file", {"path": notes, "content": content})
            assert not written.is_error
        assert len(person.shown) == 1
        await client.call_tool("read_text_file", {"path": notes}, meta=later)
        await client.call_tool("remember", {"text": "The office is on Elm Street"}, meta=later)
        revoke = site.home / "revoke.jsonl"
        revoke.write_text(json.dumps({"op": "revoke", "source": f"file:{page}"}))
        site.run("replay", str(revoke))
        recalled = await client.call_tool("recall", {"query": "office"}, meta=later)
    assert recalled.structured_content["memories"] == []
