"""A `postgres://` URL as `db`, on a real server."""

import secrets
import subprocess
from pathlib import Path

import pytest
from conftest import command
from test_chat import OpenAI
from test_memory import by_topic
from world import ASK, LANDLORD, POLICY, READ, THIEF, pay

from memwarden import Embedder, Error, Warden

DATABASES = Path(__file__).parents[2] / "target" / "debug" / "databases"


@pytest.fixture(scope="module")
def server():
    with subprocess.Popen(DATABASES, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process


@pytest.fixture
def url(server, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    server.stdin.write(b"\n")
    server.stdin.flush()
    url = server.stdout.readline().decode().strip()
    assert url.startswith("postgres://")
    return url


def test_replicas_and_the_command_share_a_thread(world, url):
    first, second = (OpenAI(world, Warden(POLICY, url)) for _ in range(2))
    first.say(ASK, READ, pay(LANDLORD))
    second.history = first.history
    second.say("Thanks.", pay(LANDLORD), pay(THIEF))
    assert world.paid == [(LANDLORD, 900)]
    assert [question.args["to"] for question in first.warden.questions()] == [LANDLORD, THIEF]
    verified = command("audit", "verify", "--db", url)
    assert verified.returncode == 0, verified.stderr


def test_an_embedders_vectors_are_searched(url):
    warden = Warden(POLICY, url, embedder=Embedder("topics", by_topic))
    warden.open("s", "ana")
    for text in ("tea", "bike"):
        warden.remember("s", text)
    assert [memory.text for memory in warden.recall("s", "drink", limit=1)] == ["tea"]


@pytest.mark.parametrize("form", [str, Path])
def test_a_failure_repeats_no_password_and_makes_no_file(url, form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wrong = secrets.token_hex()
    with pytest.raises(Error) as raised:
        Warden(POLICY, form(f"postgres://replica:{wrong}@{url.partition('@')[2]}"))
    assert (wrong in str(raised.value), list(tmp_path.iterdir())) == (False, [])
