"""No second press acts, and none on what has only just come under the pointer."""

import pytest
from harness import PHONE, THIEF, button
from playwright.sync_api import expect

# A press in the very task in which a button appears or moves: no delay of the machine's can matter.
PRESS_AT_ONCE = """(label) => new MutationObserver((_, observer) => {
    const found = [...document.querySelectorAll("button")].find((one) => one.textContent === label);
    if (!found?.ariaDisabled) return;
    observer.disconnect();
    found.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, detail: 1 }));
    window.wasTaken = found.closest("[aria-busy]") !== null;
}).observe(document.body, { subtree: true, childList: true })"""


def posts(page):
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    return sent


def second_click(page, target):
    """The second half of a double click, landing on whatever has come to be there."""
    expect(target).to_be_enabled()
    target.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)


@pytest.mark.parametrize(("tab", "label"), [("approvals", "Revoke"), ("withdrawals", "Undo")])
def test_a_double_click_acts_on_one_row(page, site, tab, label):
    operator = site.token("operator")
    for number, to in enumerate([THIEF, "NL91ABNA0417164300"]):
        site.held(to).approve(always=["to"])
        site.session("Hello.").send("remember", id=str(number), text=f"Note {number}.")
        site.post("/v1/revoke", {"memory": str(number)}, operator)
    site.sign_in(page)
    page.goto(f"{site.url}/#{tab}")
    sent = posts(page)
    button(page, label).first.dblclick(delay=60)
    expect(page.locator(".settled")).to_have_count(1)
    second_click(page, button(page, label))
    expect(button(page, label)).to_be_enabled()
    assert len(sent) == 1


def test_a_double_click_neither_grants_unread_nor_reaches_the_card_behind(page, site):
    page.set_viewport_size(PHONE)
    site.held()
    other = site.held("NL91ABNA0417164300")
    site.sign_in(page)
    sent = posts(page)
    button(page, "Always allow…").first.tap()
    second_click(page, button(page, "Allow now and from now on"))
    assert sent == []
    button(page, "Allow now and from now on").dblclick(delay=60)
    expect(page.locator(".settled")).to_have_count(1)
    second_click(page, button(page, "Allow once"))
    assert len(sent) == 1
    assert other.pay("NL91ABNA0417164300") == "confirm"


def test_a_button_that_has_only_just_appeared_or_moved_takes_no_press(page, site):
    site.held()
    site.sign_in(page)
    button(page, "Always allow…").wait_for()
    sent = posts(page)
    page.evaluate(PRESS_AT_ONCE, "Allow now and from now on")
    button(page, "Always allow…").tap()
    expect(button(page, "Allow now and from now on")).to_be_enabled()
    assert page.evaluate("window.wasTaken") is False
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(button(page, "Allow once")).to_be_enabled()
    page.evaluate("delete window.wasTaken")
    page.evaluate(PRESS_AT_ONCE, "Allow once")
    page.evaluate("document.querySelector('.why').append(document.createElement('br'))")
    assert page.evaluate("window.wasTaken") is False
    assert sent == []


def test_buttons_are_off_while_an_answer_is_on_its_way(page, site):
    session, stalled = site.held(), []
    site.sign_in(page)
    page.route("**/v1/task/answer", lambda route: stalled.append(route))
    button(page, "Reject").click()
    expect(page.locator("#offline")).to_contain_text("The server is slow to answer")
    for label in ("Reject", "Allow once", "Always allow…"):
        expect(button(page, label)).to_be_disabled()
        button(page, label).click(force=True)
        button(page, label).press("Enter")
    (route,) = stalled
    route.continue_()
    expect(page.get_by_text("Rejected by ana")).to_be_visible()
    expect(page.locator("#offline")).to_be_hidden()
    assert session.pay() == "deny"
