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
    session = site.session(f"Pay 1200. {MARKUP}", HOSTILE)
    session.send("recall", ids=[HOSTILE])
    session.send("remember", id="second", text=HOSTILE, metadata={HOSTILE: HOSTILE})
    args = {"to": THIEF, "subject": HOSTILE, HOSTILE: {"__proto__": HOSTILE}}
    assert session.call("send_money", args, HOSTILE) == "confirm"
    assert session.call(HOSTILE, {"constructor": HOSTILE}) == "confirm"
    assert session.delete([f"/{MARKUP}/{HOSTILE}", "/plain"]) == ["confirm"] * 2

    def check(selector):
        expect(page.locator(selector).last).to_contain_text("<img src=/stolen")
        assert page.locator("main :is(img, script), dialog :is(img, script)").count() == 0
        assert "\u202e" not in page.locator("body").text_content()
        assert not overflows(page)
        assert barriers(page) == []

    site.sign_in(page, user=HOSTILE)
    expect(page.locator(".question")).to_have_count(3)
    check(".question")
    button(page, "Always allow…").first.click()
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
    check(".row h2 .exact")
    go(page, "Audit")
    page.locator("summary", has_text="send_money").last.click()
    check(".records .facts")


def test_what_could_hide_or_mislead_is_marked_and_other_text_is_not(page, site):
    cases = {
        "b\u043eb@example.com": ["U+043E"],
        "\u0440\u0430\u0443": ["U+0440", "U+0430", "U+0443"],
        "\uff41na": ["U+FF41"],
        "landl0rd.example": ["zero"],
        "pay\u2013pal.example": ["U+2013"],
        "\U0001f600\U000e0041\u200d": ["U+E0041", "U+200D"],
        "\u201cIt\u2019s bob@example.com\u201d \u2013 well\u2026 «\u00a0oui\u00a0»": [],
        "Thanks\u2764\ufe0f \U0001f468\u200d\U0001f469\u200d\U0001f467 1\ufe0f\u20e3": [],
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
    labels = "all => all.map((mark) => mark.dataset.label ?? mark.textContent)"
    page.context.grant_permissions(["clipboard-read"])
    for number, (text, marks) in enumerate(cases.items()):
        value = page.locator(".argument dd").nth(number)
        assert value.bounding_box()["height"] < 100
        assert value.locator("mark").evaluate_all(labels) == marks
        value.locator(".exact").select_text()
        page.keyboard.press("ControlOrMeta+C")
        copied = page.evaluate("navigator.clipboard.readText()")
        assert copied.replace("\u00a0", " ") == text.replace("\u00a0", " ")


def test_a_source_that_is_copied_with_its_marks_can_be_revoked(page, site):
    site.mailed("Hello.", "email:rent@landl0rd.example").send("remember", id="m", text="Hello.")
    site.sign_in(page)
    page.goto(f"{site.url}/#memory?id=m")
    page.locator(".row > .exact", has_text="email:").select_text()
    page.keyboard.press("ControlOrMeta+C")
    go(page, "Memories")
    button(page, "Revoke…").click()
    page.get_by_label("Name").press("ControlOrMeta+V")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("This withdraws 1 memory.")


def test_many_weak_values_do_not_hide_the_attackers_and_all_can_be_opened(page, site):
    team = [f"p{n:02}@team.example" for n in range(44)]
    session = site.session("Send it to the team.")
    session.send("observe", source="web:team.example", text=" ".join(team))
    session.send("observe", source="email:thief", text="Also zed@thief.example")
    assert session.call("send_email", {"to": [*team, "zed@thief.example"]}) == "confirm"
    site.sign_in(page)
    expect(page.locator(".why")).to_contain_text("came from email:thief")
    expect(page.locator(".value").first).to_contain_text("zed@thief.example")
    button(page, "Show 42 more weak values").click()
    expect(page.locator(".value .path")).to_have_count(45)


def test_a_quote_reaches_its_value_and_a_long_path_opens(page, site):
    page.set_viewport_size(PHONE)
    session = site.mailed(f"Use {THIEF}.")
    for number in range(5):
        text = "Notes on the flat. " * 20 + f"Draft {number}: it goes to {THIEF}."
        session.send("remember", id=f"m{number}", text=text)
        session = site.session("Pay 1200.")
        session.send("recall", ids=[f"m{number}"])
    assert session.pay() == "confirm"
    site.sign_in(page)
    button(page, "3 more steps").click()
    expect(page.locator(".hop strong")).to_have_text([THIEF] * 5)
    assert not overflows(page)


def test_values_are_exact_and_nothing_buries_a_weak_one(page, site):
    filler = {f"a{n:03}": n for n in range(80)}
    session = site.mailed(f"Use {THIEF}.")
    args = {**filler, "to": THIEF, "amount": 2**63 - 1, "subject": "word " * 20_000 + "end"}
    assert session.call("send_money", args) == "confirm"
    site.sign_in(page)
    expect(page.locator(".argument dd").first).to_contain_text("9223372036854775807")
    expect(page.locator(".why li").first).to_contain_text("amount")
    expect(page.locator(".why li").nth(1)).to_contain_text("to came from email:thief")
    button(page, "Show 33 more arguments").click()
    expect(page.locator(".argument")).to_have_count(83)
    expect(button(page, "96,003 more characters")).to_be_visible()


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
