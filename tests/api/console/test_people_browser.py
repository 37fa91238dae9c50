"""Approving, labelling and the settings, in a real browser."""

import pytest
from playwright.async_api import expect

from tests.api.console.test_approving import ASKING, WHY
from tests.api.console.test_browser import sign_in
from tests.support.accessibility import page_faults
from tests.support.calibration import LABELS, runs_answering, score_all
from tests.support.client import GATED, GROUNDED

pytestmark = pytest.mark.slow


async def test_the_pages_work_by_keyboard_lose_no_typing_and_drop_content_once_it_is_denied(
    page, judging, model
):
    run_ids = await runs_answering(judging, "On Friday.", "On Monday.")
    await score_all(judging, await judging.evaluator(GROUNDED, "grounded"), run_ids)
    model.enqueue(ASKING)
    await judging.start(GATED, run_ids[0])
    [approval], main, faults = await judging.pending_approvals(), page.locator("main"), []
    await sign_in(page, judging, f"/console/approvals/{approval['approval_id']}")
    await expect(main).to_contain_text(WHY)
    await page.get_by_label("Reason").fill("Half a thou")
    faults += await page_faults(page)
    await judging.set_policy(model_transcript={"read": "deny"})
    for content in (WHY, '"query"', "On Friday."):
        await expect(main).not_to_contain_text(content)
    await judging.set_policy()
    await judging.decide(approval, "reject")
    await expect(main).to_contain_text("The tool did not run")
    await expect(page.get_by_role("textbox", name="Reason")).to_have_value("Half a thou")

    await page.goto("/console/review")
    async with page.expect_navigation():
        await page.get_by_role("button", name="Review grounded").click()
    await page.keyboard.type("skips a fact, pfs")
    assert await judging.items(LABELS) == []
    async with page.expect_navigation():
        await page.keyboard.press("Alt+p")
    faults += await page_faults(page)
    async with page.expect_navigation():
        await page.get_by_role("button", name="Undo").press("Enter")
    await expect(page.get_by_label("Note")).to_have_value("skips a fact, pfs")
    async with page.expect_navigation():
        await page.keyboard.press("Alt+f")
    assert [(each["label"], each["note"]) for each in await judging.items(LABELS)] == [
        ("fail", "skips a fact, pfs")
    ]

    await page.goto("/console/settings")
    await page.get_by_label("Name of a new key").fill("on call")
    await page.get_by_role("checkbox", name="approve").press("Space")
    await page.keyboard.press("Enter")
    await expect(page.locator(".secret")).to_be_visible()
    faults += await page_faults(page)
    assert (await page.reload()).request.method == "GET"
    await page.get_by_role("row", name="yours").get_by_role("button").press("Enter")
    await expect(main).to_contain_text("No working admin key will be left")
    faults += await page_faults(page)
    for path in (
        f"review/runs/{run_ids[0]}",
        "review/answered/grounded?version=1",
        "memory/grounded",
        "settings/people",
        "audit",
    ):
        assert (await page.goto(f"/console/{path}")).ok
        faults += await page_faults(page)
    assert faults == [], "\n".join(faults)
