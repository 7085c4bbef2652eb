"""Fifteen files are sorted into folders on the reference filesystem server."""

import re

import pytest
from harness import NODE, Person, codes, verdict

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
