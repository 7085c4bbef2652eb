"""One walk through the console in Firefox. It runs if GECKODRIVER names that program."""

import json
import os
import subprocess
from urllib.request import Request, urlopen

import pytest
from harness import LANDLORD

pytestmark = pytest.mark.skipif("GECKODRIVER" not in os.environ, reason="GECKODRIVER is not set")


class Firefox:
    """The little of WebDriver that is needed. Playwright drives only its own build of Firefox."""

    def __init__(self, url):
        self.url = url
        wanted = {"moz:firefoxOptions": {"args": ["-headless"]}, "timeouts": {"implicit": 30_000}}
        self.url += "/" + self.send("", capabilities={"alwaysMatch": wanted})["sessionId"]

    def send(self, path, method="POST", **body):
        data = json.dumps(body).encode() if method == "POST" else None
        request = Request(self.url + path, data, {"Content-Type": "application/json"})
        request.method = method
        with urlopen(request, timeout=120) as response:
            return json.load(response)["value"]

    def find(self, tag, text):
        path = f"//{tag}[contains(., '{text}') and not(@aria-disabled)]"
        return self.send("/element", using="xpath", value=path)

    def click(self, tag, text, times=1):
        element = self.find(tag, text)
        self.send("/execute/sync", script="arguments[0].scrollIntoView(false)", args=[element])
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        steps = [{"type": "pointerMove", "origin": element, "x": 0, "y": 0}, *press * times]
        self.send("/actions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])


@pytest.fixture
def firefox():
    line = [os.environ["GECKODRIVER"], "--port", "0", "--websocket-port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as driver:
        try:
            firefox = Firefox(f"http://{driver.stdout.readline().split()[-1]}/session")
            yield firefox
            firefox.send("", "DELETE")
        finally:
            driver.terminate()


def test_a_link_a_list_and_every_page_work_in_firefox(firefox, site):
    site.laundered()
    paying = site.session(f"Pay 1200 to {LANDLORD}.")
    paying.send("recall", ids=["rewrite"])
    assert paying.pay(amount=2**63 - 1) == "confirm"
    firefox.send("/url", url=paying.link())
    firefox.find("dd", str(2**63 - 1))
    firefox.click("button", "Reject", times=2)
    firefox.click("button", "Reject and withdraw", times=2)
    firefox.find("p", "Rejected by ana. Withdrew 2 memories.")

    paths = ["/home/ana/old/a.log", "/home/ana/old/b.log", "/home/ana/t\u0430xes.pdf"]
    tidying = site.session("Delete my old logs.")
    tidying.send("observe", source="tool:list_files", text="\n".join(paths))
    tidying.delete(paths)
    firefox.send("/url", url=f"{site.url}/#token={site.token('operator', 'ana')}")
    firefox.click("label//mark", "\u0430")
    firefox.click("button", "Allow 2, reject 1", times=2)
    firefox.find("p", "2 allowed, 1 rejected by ana")
    assert tidying.delete(paths) == ["allow", "allow", "deny"]

    firefox.click("a", "Memories")
    firefox.click("a", "Rent goes")
    firefox.find("h2", "Where it came from")
    firefox.send("/back")
    firefox.click("a", "Withdrawals")
    firefox.click("button", "Undo", times=2)
    firefox.find("p", "Restored")
    firefox.click("a", "Audit")
    firefox.click("button", "Verify")
    firefox.find("span", "Intact:")
