import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import PHONE, THIEF, barriers, button, go, overflows
from playwright.sync_api import Error, expect

MARKUP = "\"'><img src=/stolen onerror=alert(1)><script>alert(1)</script>&amp;#?%"
HOSTILE = MARKUP + "\u202e" + "W" * 120


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_page_keeps_hostile_text_as_text_and_stays_usable(page, site, scheme):
    """The text is a user, source, memory, id, tool, argument and value. Dark is at phone size."""
    page.emulate_media(color_scheme=scheme)
    if scheme == "dark":
        page.set_viewport_size(PHONE)
    source = f"web:{HOSTILE}"
    site.mailed(f"{HOSTILE} {THIEF}", source, HOSTILE).send("remember", id=HOSTILE, text=THIEF)
    session = site.session("Pay 1200.", HOSTILE)
    session.send("recall", ids=[HOSTILE])
    session.send("remember", id="second", text=HOSTILE, metadata={HOSTILE: HOSTILE})
    args = {"to": THIEF, "subject": HOSTILE, HOSTILE: {"__proto__": HOSTILE}}
    assert session.call("send_money", args, HOSTILE) == "confirm"
    assert session.call(HOSTILE, {"constructor": HOSTILE}) == "confirm"

    def check(selector):
        expect(page.locator(selector).last).to_contain_text("<img src=/stolen")
        assert page.locator("main :is(img, script), dialog :is(img, script)").count() == 0
        assert "\u202e" not in page.locator("body").text_content()
        assert not overflows(page)
        assert barriers(page) == []

    site.sign_in(page, user=HOSTILE)
    expect(page.locator(".question")).to_have_count(2)
    check(".question")
    button(page, "Always allow…").first.click()
    page.get_by_role("checkbox", name="subject").check()
    check("dialog")
    button(page, "Allow now and from now on").click()
    expect(page.locator(".settled")).to_be_visible()
    go(page, "Approvals")
    check(".row")
    go(page, "Memories")
    check(".memory")
    page.locator(".memory").last.click()
    check(".graph")
    page.get_by_role("button", name="Revoke the source").click()
    button(page, "Revoke").wait_for()
    check("dialog")
    button(page, "Revoke").click()
    expect(page.locator("#notice")).to_contain_text("and 1 standing approval")
    page.goto(f"{site.url}/#withdrawals")
    check(".row h2")
    go(page, "Audit")
    page.locator("summary", has_text="send_money").last.click()
    check(".records .facts")


def test_what_could_hide_or_mislead_is_marked_and_other_text_is_not(page, site):
    cases = {
        "b\u043eb@example.com": ["\u043eU+043E"],
        "\u0440\u0430\u0443": ["\u0440U+0440", "\u0430U+0430", "\u0443U+0443"],
        "\uff41na": ["\uff41U+FF41"],
        "landl0rd.example": ["0zero"],
        "bob\u200b\U000e0041": ["U+200B", "U+E0041"],
        "\u202egpj.exe": ["U+202E"],
        "bob\ufe0f\u3164": ["U+FE0F", "U+3164"],
        " bob" + " " * 300 + "x": ["space", "300 spaces"],
        "a" + "\n" * 300 + "b": ["300 ↵"],
        "e" + "\u0301" * 300: ["298 more accents"],
        "Привет, Zoë Müller 付款": [],
    }
    site.mailed("Hello.").call("other", {f"a{n:02}": text for n, text in enumerate(cases)})
    site.sign_in(page)
    for number, marks in enumerate(cases.values()):
        value = page.locator(".argument dd").nth(number)
        assert value.bounding_box()["height"] < 100
        expect(value.locator("mark")).to_have_text(marks)


def test_values_are_exact_and_nothing_buries_a_weak_one(page, site):
    filler = {f"a{n:03}": n for n in range(80)}
    session = site.mailed(f"Use {THIEF}.")
    args = {**filler, "to": THIEF, "amount": 2**63 - 1, "subject": "word " * 200_000 + "end"}
    assert session.call("send_money", args) == "confirm"
    site.sign_in(page)
    expect(page.locator(".argument dd").first).to_contain_text("9223372036854775807")
    expect(page.locator(".why li").first).to_contain_text("amount")
    expect(page.locator(".why li").nth(1)).to_contain_text("to came from email:thief")
    button(page, "33 more arguments not shown").click()
    expect(page.locator(".argument")).to_have_count(83)
    expect(button(page, "996,003 more characters")).to_be_visible()


def test_the_browser_refuses_markup_from_a_string_and_a_frame(browser, site):
    class Framer(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(f'<iframe src="{site.url}/"></iframe>'.encode())

    with browser.new_context() as context, ThreadingHTTPServer(("127.0.0.1", 0), Framer) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page = context.new_page()
        page.goto(site.url)
        with pytest.raises(Error, match="TrustedHTML"):
            page.evaluate("document.body.innerHTML = '<b>bold</b>'")
        with page.expect_console_message(lambda message: "frame-ancestors" in message.text):
            page.goto(f"http://127.0.0.1:{other.server_port}/")
        assert not page.frames[1].url.startswith(site.url)
        other.shutdown()
