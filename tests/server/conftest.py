import subprocess
import uuid
from pathlib import Path

import pytest
from harness import BINARY, Server


@pytest.fixture
def start(tmp_path):
    """Starts servers of the test's own."""
    servers = []

    def start(*options, **settings):
        servers.append(Server(tmp_path / str(len(servers)), *options, **settings))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()
        print(server.log.read_text()[-4000:])


@pytest.fixture(scope="session")
def postgres():
    pipe = subprocess.PIPE
    with subprocess.Popen(Path(BINARY).with_name("databases"), stdin=pipe, stdout=pipe) as process:
        yield process


@pytest.fixture(params=["sqlite", "postgres"])
def db(request, tmp_path, monkeypatch):
    """A new store of each kind."""
    if request.param == "sqlite":
        return tmp_path / "store.db"
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    postgres = request.getfixturevalue("postgres")
    postgres.stdin.write(b"\n")
    postgres.stdin.flush()
    return postgres.stdout.readline().decode().strip()


@pytest.fixture
def replicas(start):
    first = start()
    second = start(db=first.db)
    second.tokens = first.tokens
    return first, second


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """One server for the tests of a file, which keep apart by their `name`."""
    server = Server(tmp_path_factory.mktemp("shared") / "server")
    yield server
    server.kill()


@pytest.fixture
def name():
    return uuid.uuid4().hex
