"""A link to one question, and the local console."""

from harness import PHONE, barriers, button, everywhere, go, running
from playwright.sync_api import expect


@everywhere
def test_a_link_opens_its_question_alone_and_later_says_what_became_of_it(page, site):
    page.set_viewport_size(PHONE)
    _, session = site.held(), site.held()
    link = session.link()
    page.goto(link)
    button(page, "Allow once").wait_for()
    expect(page.locator(".question")).to_have_count(1)
    expect(page.get_by_role("link")).to_have_count(0)
    assert "mwq_" not in page.url
    assert barriers(page) == []
    button(page, "Allow once").tap()
    expect(page.get_by_text("You can close this page.")).to_be_visible()
    assert session.pay() == "allow"
    page.goto(link)
    expect(page.locator(".question")).to_have_count(0)
    expect(page.locator(".banner")).to_have_text("Allowed by ana")


def test_a_link_that_is_cut_short_or_has_expired_says_so(page, start):
    session = start("[lifetimes]\nquestion = '2s'\n").held()
    link = session.link()
    page.goto(link[:-8])
    expect(page.locator(".empty")).to_contain_text("cut short")
    page.goto(link)
    expect(page.locator(".empty")).to_contain_text("have the agent try again")
    page.reload()
    expect(page.locator(".empty")).to_contain_text("expired")
    expect(page.get_by_role("button")).to_have_count(0)


def test_the_local_console_needs_no_token_and_says_when_it_has_stopped(page, start):
    site = start()
    session = site.held()
    with running("console", "--db", site.db) as link:
        page.goto(link)
        expect(page.locator(".question h2")).to_have_text("Your agent wants to call send_money")
        button(page, "Allow once").click()
        expect(page.get_by_text("Allowed by ana")).to_be_visible()
        assert session.pay() == "allow"
        go(page, "Audit")
        expect(page.locator(".records")).to_contain_text("A person approved a call")
    expect(page.locator("#offline")).to_contain_text("run it again and open its new link")
