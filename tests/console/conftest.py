import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import Site, serving
from playwright.sync_api import Browser, Page, expect, sync_playwright

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def browser() -> Iterator[Browser]:
    chromium = shutil.which("chromium")
    assert chromium, "run scripts/setup.d/console"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[tuple[str, Path]]:
    db = tmp_path_factory.mktemp("store") / "store.db"
    with serving(db) as url:
        yield url, db


@pytest.fixture
def site(server: tuple[str, Path]) -> Site:
    return Site(*server)


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """Any test fails if its page throws, breaks the security policy, or asks a second origin."""
    faults: list[str] = []
    origins: set[str] = set()
    with browser.new_context(locale="en-GB") as context:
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
