import uuid

import pytest
from harness import Server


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
