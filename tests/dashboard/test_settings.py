import re
from urllib.parse import urlencode

from playwright.sync_api import expect

from spanloom_core.control.keys import find_key
from spanloom_core.control.projects import get_project
from tests.support.browser import choose, screenshot, settle, sign_in
from tests.support.dashboard import table
from tests.support.warehouse import eventually


def open_section(page, name, button):
    page.get_by_role("radio", name=name).click()
    expect(page.get_by_role("button", name=button, exact=True)).to_be_visible()
    settle(page)


def test_an_admin_sets_up_a_project(platform, page):
    control = platform.stores.control
    sign_in(page, platform.admin.key, "/settings")
    page.get_by_role("textbox", name="New project").fill("billing")
    page.get_by_role("button", name="Create project").click()
    expect(page.get_by_text("The project is ready")).to_be_visible()
    screenshot(page, "settings-projects")
    choose(page, "Project", "billing")
    expect(page).to_have_url(re.compile("project=billing"))

    open_section(page, "Keys", "Create key")
    page.get_by_role("textbox", name="Name").fill("checkout")
    page.get_by_role("button", name="Create key").click()
    secret = page.get_by_text(re.compile("^slk_")).inner_text()
    assert find_key(control, secret).project == "billing"
    screenshot(page, "settings-keys")
    settle(page)
    choose(page, "Key", "checkout")
    page.get_by_role("button", name="Revoke now").click()
    expect(page.get_by_text("The key is revoked")).to_be_visible()
    assert find_key(control, secret) is None

    open_section(page, "Members", "Give role")
    page.get_by_role("textbox", name="Email").fill("grace@example.com")
    page.get_by_role("button", name="Give role").click()
    expect(page.get_by_role("button", name="Remove")).to_be_visible()
    screenshot(page, "settings-members")

    open_section(page, "Privacy", "Save")
    page.get_by_label("Days of text").fill("7")
    page.get_by_label("Days of totals").fill("900")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    settings = get_project(control, "billing").settings
    assert (settings.text_retention_days, settings.gold_retention_days) == (7, 900)
    screenshot(page, "settings-privacy")
    settle(page)
    page.get_by_label("Days of text").fill("9")
    page.get_by_role("button", name="Save").click()
    eventually(lambda: get_project(control, "billing").settings.text_retention_days == 9, seconds=20)

    open_section(page, "Audit log", "Older")
    expect(table(page, "Audit log")).to_contain_text("revokeKey")
    screenshot(page, "settings-audit")


def test_markup_in_a_message_stays_text(tenant, page):
    markup = "![a](http://127.0.0.1:1/a) **b** www.example.com a@example.com :red[c] :material/home: $d$"
    sign_in(page, tenant.key, f"/settings?{urlencode({'project': markup})}")
    alert = page.get_by_test_id("stAlert")
    assert markup in alert.inner_text().replace("\u2060", "")
    expect(alert.locator("a, img, strong")).to_have_count(0)
