from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import Site


@pytest.fixture
def anyio_backend() -> str:
    return "asyncio"


@pytest.fixture
def site(tmp_path: Path) -> Iterator[Site]:
    site = Site(tmp_path)
    yield site
    site.stderr.close()
    print((tmp_path / "stderr").read_text())


@pytest.fixture(params=["legacy", "auto"], ids=["with-session", "sessionless"])
def mode(request: pytest.FixtureRequest) -> str:
    """How the client opens: with `initialize`, or as the newest revision does."""
    return str(request.param)
