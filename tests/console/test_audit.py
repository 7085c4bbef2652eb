import json
import sqlite3
from contextlib import closing
from datetime import date, timedelta

from harness import Site, button, go, serving, tab_to
from playwright.sync_api import expect


def test_records_are_charted_filtered_opened_and_exported(page, site):
    site.laundered()
    site.held()
    site.held(user="ben")
    assert site.session("Pay 1200 to Bob.").pay("Bob") == "allow"
    site.sign_in(page)
    go(page, "Audit")
    decisions, trust = page.locator(".chart").first, page.locator(".chart").last
    expect(decisions.locator(".key")).to_have_text(["1 allow", "2 confirm", "0 deny"])
    expect(trust.locator(".key")).to_have_text(["3 live", "0 quarantined"])

    records = page.locator(".records summary")
    page.get_by_label("To", exact=True).fill(str(date.today() - timedelta(days=2)))
    expect(page.get_by_text("No records match")).to_be_visible()
    page.get_by_label("To", exact=True).fill(str(date.today() + timedelta(days=1)))
    page.get_by_label("Outcome").select_option("confirm")
    expect(records).to_have_count(2)
    page.get_by_label("User", exact=True).fill("ben")
    expect(records).to_have_count(1)
    tab_to(page, records)
    page.keyboard.press("Enter")
    expect(page.locator(".records .facts")).to_contain_text("unsupported_value")

    with page.expect_download() as download:
        button(page, "Export JSON Lines").click()
    record, heads = map(json.loads, download.value.path().read_text().splitlines())
    assert (record["user"], record["outcome"], "heads" in heads) == ("ben", "confirm", True)
    with page.expect_download() as download:
        button(page, "Export CSV").click()
    assert download.value.suggested_filename == "audit.csv"
    assert '"send_money"' in download.value.path().read_text()


def test_verifying_finds_a_changed_record(page, tmp_path):
    with serving(tmp_path / "store.db") as url:
        site = Site(url, tmp_path / "store.db")
        site.held()
        site.sign_in(page)
        go(page, "Audit")
        button(page, "Verify").click()
        expect(page.locator(".banner")).to_contain_text("Intact:")
        with closing(sqlite3.connect(site.db)) as db, db:
            db.execute("UPDATE audit SET outcome = 'allow' WHERE outcome = 'confirm'")
        button(page, "Verify").click()
        expect(page.locator(".banner")).to_contain_text("1 problem in")
