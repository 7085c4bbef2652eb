import csv
import json
import sqlite3
from contextlib import closing
from datetime import date, timedelta

import pytest
from harness import button, everywhere, go, tab_to
from playwright.sync_api import expect


@everywhere
def test_records_are_charted_filtered_opened_and_exported(page, site):
    site.laundered()
    site.held()
    site.held(user="ben")
    assert site.session("Pay 1200 to Bob.").pay("Bob") == "allow"
    site.sign_in(page)
    go(page, "Audit")
    decisions, trust = page.locator(".chart").first, page.locator(".chart").last
    expect(decisions.locator(".key")).to_have_text(["1 allowed", "2 held", "0 denied"])
    expect(trust.locator(".key")).to_have_text(["3 live", "0 quarantined"])

    records = page.locator(".records summary")
    page.get_by_label("To", exact=True).fill(str(date.today() - timedelta(days=2)))
    expect(page.get_by_text("No records match")).to_be_visible()
    page.get_by_label("To", exact=True).fill(str(date.today() + timedelta(days=1)))
    page.get_by_label("Outcome").select_option(label="Held for a person")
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


@pytest.mark.parametrize(
    "tampering",
    [
        "UPDATE audit SET outcome = 'allow' WHERE outcome = 'confirm'",
        "UPDATE audit SET detail = '{}' WHERE op = 'token_create'",
        "DELETE FROM audit WHERE root = 'gone'; DELETE FROM journal WHERE root = 'gone';"
        "DELETE FROM sessions WHERE root = 'gone'; DELETE FROM families WHERE root = 'gone'",
    ],
    ids=["a call", "a token", "a session"],
)
def test_verifying_finds_what_was_changed_or_deleted(page, start, tampering):
    site = start()
    site.send("open", session="gone", user="ana")
    site.held()
    site.sign_in(page, bound=False)
    go(page, "Audit")
    button(page, "Verify").click()
    expect(page.locator(".banner")).to_contain_text("Intact:")
    with closing(sqlite3.connect(site.db)) as db:
        db.executescript(tampering)
    button(page, "Verify").click()
    expect(page.locator(".banner")).to_contain_text("problem")
    expect(page.locator(".banner")).to_contain_text("of the whole store")


def test_records_of_no_tenant_are_found_in_the_whole_store(page, start):
    start().sign_in(page, bound=False)
    go(page, "Audit")
    page.get_by_label("Event").select_option(label="A token was made")
    page.get_by_role("combobox", name="Records of", exact=True).select_option(
        label="The whole store"
    )
    expect(page.locator(".records strong")).to_have_text(["A token was made"] * 2)


def test_every_cell_of_a_large_csv_export_fits_a_spreadsheet(page, start):
    site = start()
    for first in (0, 650):
        opens = [{"op": "open", "session": str(first + n), "user": "ana"} for n in range(650)]
        site.post("/v1/events", opens)
    site.sign_in(page)
    go(page, "Audit")
    with page.expect_download() as download:
        button(page, "Export CSV").click()
    with download.value.path().open(newline="") as file:
        rows = list(csv.reader(file))
    assert len(rows) > 1300
    assert max(len(cell) for row in rows for cell in row) <= 32_767
