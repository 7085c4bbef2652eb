"""Each failure says what is wrong and what to do, and pages recover from those that pass."""

from harness import Site, button, go
from playwright.sync_api import expect


def test_an_empty_store_says_so(page, start):
    start().sign_in(page, bound=False)
    expect(page.locator(".empty")).to_contain_text("No agent had used this store")
    for tab, says in [("Memories", "No memories yet"), ("Audit", "No records yet")]:
        go(page, tab)
        expect(page.locator(".empty")).to_contain_text(says)


def test_a_wrong_or_revoked_token_says_why_it_is_signed_out(page, site):
    page.goto(site.url)
    for token, says in [("nonsense", "not known"), (site.host, "role is host")]:
        page.get_by_label("Token").fill(token)
        button(page, "Sign in").click()
        expect(page.locator(".complaint")).to_contain_text(says)
    site.sign_in(page, "approver")
    expect(page.get_by_role("navigation")).not_to_contain_text("Audit")
    site.run("token", "revoke", page.evaluate("sessionStorage.token"))
    expect(page.locator(".sign-in .complaint")).to_contain_text("revoked")
    expect(page.locator(".sign-in .complaint")).to_contain_text("memwarden token create")


def test_a_mistyped_tenant_is_refused_with_the_nearest(page, start):
    site = Site(start().server, "acme")
    site.laundered()
    Site(site.server, "zeta").held()
    site.sign_in(page, bound=False)
    go(page, "Memories")
    expect(page.locator(".memory")).to_have_count(3)
    tenant = page.get_by_label("Tenant")
    tenant.fill("zetta")
    tenant.press("Enter")
    expect(page.locator("#notice")).to_contain_text("did you mean `zeta`?")
    expect(tenant).to_have_value("acme")
    tenant.fill("zeta")
    tenant.press("Enter")
    expect(page.get_by_text("No memories yet")).to_be_visible()


def test_pages_say_that_the_server_has_stopped_and_recover_when_it_returns(page, start):
    site = start()
    site.laundered()
    session = site.held()
    site.sign_in(page)
    button(page, "Allow once").wait_for()
    site.server.stop()
    expect(page.locator("#offline")).to_contain_text("that the server is running")
    button(page, "Allow once").click()
    expect(page.locator("#notice")).to_contain_text("The server does not answer")
    go(page, "Memories")
    expect(page.locator(".empty")).to_contain_text("This page keeps trying.")
    site.server.start()
    expect(page.locator(".memory")).to_have_count(3)
    expect(page.locator("#offline")).to_be_hidden()
    assert session.pay() == "confirm"
    page.go_back()
    button(page, "Allow once").click()
    expect(page.get_by_text("Allowed by ana")).to_be_visible()


def test_signing_in_waits_for_a_server_that_is_away(page, site):
    page.route("**/v1/me", lambda route: route.abort())
    page.goto(f"{site.url}/#token={site.token('approver', 'ana')}")
    expect(page.locator(".empty")).to_contain_text("This page keeps trying.")
    page.unroute("**/v1/me")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
