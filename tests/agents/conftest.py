import pytest
from machine import Machine


@pytest.fixture
def bare(tmp_path_factory):
    """A machine without memwarden's hooks."""
    machine = Machine(tmp_path_factory.mktemp("home"))
    yield machine
    for socket in machine.store.glob("*.sock"):
        socket.unlink()


@pytest.fixture
def machine(bare):
    bare.memwarden("install", "claude-code", "--yes")
    return bare
