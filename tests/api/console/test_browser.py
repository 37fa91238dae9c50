import re
import threading

import pytest
from playwright.async_api import expect

from tests.support.client import GROUNDED
from tests.support.console import two_experiments, waiting_call
from tests.support.scripted_model import replies
from tests.support.server import ROOT
from tests.support.spans import agent, chat, support_run, tool, trace

pytestmark = pytest.mark.slow

PHONE = {"width": 375, "height": 700}


def planted(place):
    return (
        f"""</textarea></title>"'><img class=planted src=x onerror="document.title='{place}'">{{{{7*7}}}}"""
    )


async def sign_in(page, jurat, path="/console"):
    await page.goto(path)
    await page.get_by_label("API key").fill(jurat.key)
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("button", name="Sign out")).to_be_visible()


async def test_an_approver_follows_a_link_on_a_phone_approves_and_sees_the_verdict_arrive(
    page, judging, model
):
    approval, released = await waiting_call(judging, model), threading.Event()
    model.enqueue(replies.verdict({"grounded": 0.95}, "The order system confirms it.").when(released))
    await page.set_viewport_size(PHONE)
    await sign_in(page, judging, f"/console/approvals/{approval['approval_id']}")
    await expect(page.locator("#call")).to_contain_text('"query": "A-1042"')
    assert await page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    await page.get_by_label("Reason").fill("It only reads.")
    await page.get_by_role("button", name="Approve").click()
    await expect(page.locator("#verdict")).to_contain_text("It is being scored.")
    released.set()
    await expect(page.locator("#verdict")).to_contain_text("The order system confirms it.")
    assert len(judging.server.tool_calls()) == 1
    assert (await judging.items("/evaluation/approvals"))[0]["reason"] == "It only reads."


async def test_a_refresh_keeps_what_is_being_typed_and_a_revoked_key_ends_the_visit(page, judging, model):
    approval, approver = await waiting_call(judging, model), await judging.with_scopes("approve")
    await sign_in(page, approver, f"/console/approvals/{approval['approval_id']}")
    await page.get_by_label("Reason").fill("Half a thou")
    await waiting_call(judging, model)
    await expect(page.get_by_role("link", name="Next waiting call")).to_be_visible()
    await expect(page.get_by_label("Reason")).to_have_value("Half a thou")

    await judging.request("DELETE", f"/keys/{(await approver.get('/whoami'))['key_id']}")
    await expect(page.get_by_role("heading", name="Sign in to Jurat")).to_be_visible()
    await page.get_by_label("API key").fill(judging.key)
    await page.keyboard.press("Enter")
    await expect(page.get_by_label("Reason")).to_have_value("Half a thou")


async def test_a_run_is_evaluated_and_the_evidence_leads_to_the_step_that_it_cites(page, judging, model):
    await judging.evaluator(GROUNDED, "grounded")
    run_id = await judging.ingest(support_run())
    [lookup] = [step for step in (await judging.get(f"/runs/{run_id}"))["steps"] if step["tool_name"]]
    model.enqueue(replies.verdict({"grounded": 0.9}, evidence=[lookup["span_id"]]))
    await sign_in(page, judging, f"/console/runs/{run_id}")
    await page.get_by_role("button", name="Evaluate").click()
    await expect(page.locator("#history")).to_contain_text("Ended as scored")
    await page.locator("#verdict").get_by_role("link", name="lookup_order").click()
    await expect(page.locator("details[open]")).to_contain_text("shipped, arrives Friday")


async def test_runs_are_labelled_by_keyboard_and_a_verdict_shows_only_afterwards(page, judging, model):
    grounded = await judging.evaluator(GROUNDED, "grounded")
    for _ in range(3):
        model.enqueue(replies.verdict({"grounded": 0.9}, "The judge's reasons."))
        await judging.result(grounded, await judging.ingest(support_run()))
    await sign_in(page, judging, "/console/review")
    await page.get_by_role("button", name="Review grounded").click()
    await page.wait_for_url("**/draws/*")
    assert "reasons" not in await page.content()

    async def press(key):
        async with page.expect_navigation():
            await page.keyboard.press(key)

    await page.keyboard.type("It skips a fact.")
    await press("Alt+f")
    await expect(page.get_by_role("status")).to_contain_text(re.compile("disagrees.*judge's reasons", re.S))
    await press("Alt+s")
    await press("Alt+p")
    await expect(page.locator("main")).to_contain_text("Nothing is left to draw")
    labels = [
        (each["label"], each["note"], each["chosen"]) for each in await judging.items("/evaluation/labels")
    ]
    assert labels == [("pass", None, "random"), ("fail", "It skips a fact.", "random")]
    await page.get_by_role("link", name="Agreement").click()
    await expect(page.locator(".estimate", has_text="Accuracy")).to_contain_text("50.0%")
    await expect(page.locator(".disagreement")).to_contain_text("It skips a fact.")


async def test_two_experiments_are_compared_with_the_regression_first(page, judging):
    await two_experiments(judging)
    await sign_in(page, judging, "/console/experiments")
    await page.get_by_label("Baseline").select_option("before")
    await page.get_by_label("Candidate").select_option("after")
    await page.get_by_role("button", name="Compare").click()
    await expect(page.locator("#report h2")).to_have_text(
        ["Gate fail", "exact worse", "answers_at_all no clear change", "Scores by group"]
    )
    rows = page.locator(".side-by-side").first.locator(".estimate")
    await expect(rows).to_contain_text(["100.0%", "50.0%", "-50.0%"])
    before, after = [await rows.nth(place).locator(".reach").bounding_box() for place in (0, 1)]
    assert after["width"] > before["width"] > 0 and after["x"] + after["width"] < before["x"]
    await page.locator("#failing-items").get_by_role("link", name="item-29").click()
    await expect(page.locator("main .grid .card")).to_contain_text(
        [re.compile(each, re.S) for each in ("before.*Output.yes", "after.*Output.no")], use_inner_text=True
    )


async def test_planted_markup_stays_text(page, judging, model):
    run = trace(
        agent(
            chat(question=planted("prompt"), answer="Fine."),
            tool(planted("span"), result=planted("result")),
            name=planted("agent"),
            gen_ai__conversation__id=planted("session"),
        )
    )
    approval = await waiting_call(judging, model, run, query="<img class=planted src=x>\u202e")
    model.enqueue(replies.verdict({"grounded": 0.9}, planted("explanation")))
    own = f"/console/approvals/{approval['approval_id']}"
    await sign_in(page, judging, own)
    await expect(page.locator("#call")).to_contain_text("<img class=planted src=x>\\u202e")
    await judging.decide(approval, reason=planted("reason"))
    # These two arrive by a refresh, and the rest by loading a page.
    await expect(page.locator("#verdict")).to_contain_text(planted("explanation"))
    await expect(page.locator("#call")).to_contain_text(planted("reason"))
    assert await page.locator(".planted").count() == 0

    for path, places in {
        own: ("prompt", "explanation"),
        "/console/runs": ("agent",),
        f"/console/runs/{run.run_id}": ("span", "prompt", "result", "agent", "session", "explanation"),
        f"/console/evaluations/{approval['evaluation_id']}": ("explanation",),
    }.items():
        await page.goto(path)
        for place in places:
            await expect(page.locator("main")).to_contain_text(planted(place))
        assert await page.locator(".planted").count() == 0
        assert (await page.title()).endswith("Jurat")


async def test_a_refused_filter_can_be_mended_and_every_section_fits_a_phone(page, judging, model):
    await waiting_call(judging, model)
    await page.set_viewport_size(PHONE)
    await sign_in(page, judging, "/console/runs")
    await page.get_by_text("More filters").click()
    await page.get_by_label("Attribute").fill("relaese=1")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("alert")).to_contain_text("relaese")
    await expect(page.get_by_label("Attribute")).to_be_visible()
    await expect(page.get_by_label("Attribute")).to_have_value("relaese=1")

    for link in await page.get_by_role("navigation", name="Sections").get_by_role("link").all():
        await expect(link).to_be_in_viewport(ratio=1)
        async with page.expect_navigation():
            await link.click()
        cut_off = "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth).length"
        assert await page.locator("html, .card").evaluate_all(cut_off) == 0, page.url


async def test_the_example_page_posts_a_thumb_from_another_origin(jurat, page):
    url = (await jurat.cli("scores", "link", "ab" * 16, "thumbs")).out.strip()
    await page.goto(f"{(ROOT / 'examples/own_checks/thumbs.html').as_uri()}#{url}")
    await page.get_by_role("button", name="No").click()
    await expect(page.get_by_role("status")).to_have_text("Thank you.")
    assert [each["value"] for each in await jurat.items("/scores")] == [False]
