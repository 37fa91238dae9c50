"""A form that is sent after its sign-in has ended loses nothing, and only the console's own are kept."""

import pytest
from playwright.async_api import expect

from tests.support.accessibility import page_faults
from tests.support.client import COMPLETED
from tests.support.console import Visitor, signed_in
from tests.support.spans import support_run

NAME = 'a "key" <b>for</b> the café'
FIELDS = {"name": NAME, "scope": "read"}


async def key_names(jurat):
    return [key["name"] for key in await jurat.items("/keys")]


@pytest.mark.slow
async def test_what_was_typed_outlasts_the_sign_in_and_a_wrong_key(page, jurat):
    await page.goto("/console/settings")
    await page.get_by_label("API key").fill(jurat.key)
    await page.keyboard.press("Enter")
    await page.locator("form[action$='/keys'] [name=name]").fill(NAME)
    await page.locator("[name=scope][value=read]").check()
    await page.context.clear_cookies()
    await page.keyboard.press("Enter")

    await page.get_by_label("API key").fill("jurat_wrong")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
    assert await page_faults(page) == []
    await page.get_by_label("API key").fill(jurat.key)
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("button", name="Send it now")).to_be_focused()
    assert await page_faults(page) == []
    assert jurat.key not in await page.content() and NAME not in await key_names(jurat)

    await page.keyboard.press("Enter")
    await expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    assert (await key_names(jurat)).count(NAME) == 1


@pytest.mark.slow
async def test_a_note_outlasts_an_undo_and_a_draft_outlasts_a_refresh_that_finds_no_sign_in(page, jurat):
    done = await jurat.evaluator(COMPLETED, "done")
    for _ in range(2):
        await jurat.result(done, await jurat.ingest(support_run()))
    await page.goto("/console/review")
    await page.get_by_label("API key").fill(jurat.key)
    await page.keyboard.press("Enter")

    async def press(name):
        async with page.expect_navigation():
            await page.get_by_role("button", name=name).click()

    await press("Review done")
    await press("Pass")
    await page.get_by_label("Note").fill("Half a thou")
    await press("Undo")
    await expect(page.get_by_label("Note")).to_have_value("")
    await press("Fail")
    await expect(page.get_by_label("Note")).to_have_value("Half a thou")

    await page.goto("/console/evaluators/done/draft")
    await page.locator("[name=run_id]").first.check()
    await press("Try it")
    await page.get_by_label("YAML or JSON").fill(
        "assertions: [{field: run.tool_calls, op: gte, number: 731}]"
    )
    await page.context.clear_cookies()
    await page.evaluate("refresh()")
    await expect(page.get_by_text("What you typed is still here")).to_be_visible()
    await expect(page.locator("#trial")).to_be_empty()
    await press("Save as version 2")
    await page.get_by_label("API key").fill(jurat.key)
    await press("Sign in")
    await press("Send it now")
    await expect(page.locator(".diff")).to_contain_text("731")


async def test_a_form_from_before_a_new_sign_in_is_offered_again_but_acts_only_in_its_project(jurat):
    stranger = await jurat.server.project()
    visitor, own = await signed_in(jurat), {"Origin": jurat.server.url}
    fields = {"csrf": visitor.csrf, "project": jurat.project.name, **FIELDS}
    await visitor.sign_in(stranger.key)
    kept = await visitor.request("POST", "/settings/keys", own, data=fields)
    assert kept.status_code == 307
    offer = await visitor.request("POST", kept.headers["location"].removeprefix("/console"), own, data=fields)
    assert "Send it now" in offer.text
    sent = await visitor.request("POST", "/settings/keys", own, data=fields | {"csrf": visitor.csrf})
    assert (sent.status_code, "another project" in sent.text) == (404, True)
    assert NAME not in await key_names(jurat) + await key_names(stranger)


async def test_no_form_of_another_site_is_kept_and_none_is_sent_to_one(jurat):
    own, foreign = {"Origin": jurat.server.url}, {"Origin": "https://other.invalid"}
    for visitor, status in ((Visitor(jurat.server), 303), (await signed_in(jurat), 403)):
        assert (await visitor.request("POST", "/settings/keys", foreign, data=FIELDS)).status_code == status
        for to, headers in (
            ("/console/settings/keys", foreign),
            ("/console/x", {}),
            ("//other.invalid", own),
        ):
            page = await visitor.request("POST", f"/unsent?to={to}", headers, data=FIELDS)
            assert (page.status_code, "café" in page.text) == (403, False)
