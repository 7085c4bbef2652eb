import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest
from harness import BINARY, Server, Site
from playwright.sync_api import Browser, Page, expect, sync_playwright

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def browser() -> Iterator[Browser]:
    chromium = shutil.which("chromium")
    assert chromium, "run scripts/setup.d/0-system"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def sqlite(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    with Server(tmp_path_factory.mktemp("sqlite")) as server:
        yield server


@pytest.fixture(scope="session")
def postgres_over_tls(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    pipe = subprocess.PIPE
    with subprocess.Popen(Path(BINARY).with_name("databases"), stdin=pipe, stdout=pipe) as maker:
        assert maker.stdin and maker.stdout
        maker.stdin.write(b"\n")
        maker.stdin.flush()
        db = maker.stdout.readline().decode().strip()
        with Server(tmp_path_factory.mktemp("postgres"), db=db, tls=True) as server:
            yield server


@pytest.fixture
def site(request: pytest.FixtureRequest) -> Site:
    return Site(request.getfixturevalue(getattr(request, "param", "sqlite")))


@pytest.fixture
def start(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable[..., Site]]:
    """Starts a server of the test's own, with more lines for its policy."""
    with ExitStack() as stack:
        folder = tmp_path_factory.mktemp
        yield lambda more="": Site(stack.enter_context(Server(folder("own"), more)))


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """Any test fails if its page throws, breaks the security policy, or asks a second origin."""
    faults: list[str] = []
    origins: set[str] = set()
    with browser.new_context(locale="en-GB", has_touch=True, ignore_https_errors=True) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on("request", lambda request: origins.add(request.url.split("/")[2]))
        page.expose_function("violated", lambda directive: faults.append(directive))
        page.add_init_script(
            "addEventListener('securitypolicyviolation', (e) => violated(e.violatedDirective))"
        )
        yield page
    assert faults == []
    assert len(origins) == 1
