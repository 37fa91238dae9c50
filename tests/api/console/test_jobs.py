"""Finding kinds of failure, and improving a judge, in the console."""

import re

import pytest
from playwright.async_api import expect

from tests.support.accessibility import page_faults
from tests.support.calibration import erase, path_of, score_all
from tests.support.client import GROUNDED
from tests.support.console import signed_in, text_of
from tests.support.failure_kinds import ANALYSES, ended, failures_of
from tests.support.improvement import IMPROVEMENTS, RULE, obedient_judge, run_in_part
from tests.support.page_forms import boxes, press, visit
from tests.support.scripted_model import replies
from tests.support.scripted_model.judge import failures_shown, is_drafting

pytestmark = pytest.mark.slow

KIND = "promises a date"


def scripted(call):
    if is_drafting(call):
        return replies.draft(f"Be exact.\n{RULE}", 1, 2)
    if failures_shown(call):
        return replies.proposed_kinds((KIND, [1, 2]))
    return replies.classification(KIND) if "Choices: " in call.system else obedient_judge(call)


async def test_kinds_are_costed_found_once_put_to_use_and_hidden_as_content(judging, model):
    model.script, ref, visitor = scripted, await failures_of(judging, 7), await signed_in(judging)
    path = f"/evaluators/{ref['evaluator_id']}/failures"
    plan = await visit(visitor, path)
    assert ("for 3 paid evaluations" in text_of(plan), model.requests) == (True, [])
    for typed, said in (({"count": "many"}, "Give a whole number"), ({"until": "9d"}, "Score past runs")):
        refused = await press(visitor, plan, "Estimate again", **typed)
        assert said in text_of(refused) and "jurat backfill" not in text_of(refused)
        assert all(boxes(refused, "Estimate again")[name] == [value] for name, value in typed.items())

    await press(visitor, plan, "Find the kinds")
    assert "no other was started" in text_of(await press(visitor, plan, "Find the kinds"))
    [job] = await judging.items(ANALYSES)
    [kind, *_] = (await ended(judging, job))["kinds"]
    assert f"{path}/{job['job_id']}" in (await visit(visitor, path)).text
    page = await visit(visitor, path := f"{path}/{job['job_id']}")
    assert set(re.findall(r'/console/runs/(\w+)"', page.text)) == {*kind["examples"], *kind["subjects"]}
    assert KIND in text_of(page) and "100.0% 15.8% to 100.0%" in text_of(page)

    refused = await press(visitor, page, "Add its runs", dataset="no spaces")
    assert (refused.status_code, boxes(refused, "Add its runs")["dataset"]) == (400, ["no spaces"])
    assert "of 4 runs to dates@1" in text_of(await press(visitor, page, "Add its runs", dataset=" dates "))
    assert "Added 0 of 4 runs to dates@1" in text_of(
        await press(visitor, page, "Add its runs", dataset="dates")
    )
    saved = await press(visitor, page, "Save as a classifier", name="kinds")
    assert KIND in text_of(saved) and f"result:{ref['evaluator_id']}=fail" in text_of(saved)

    blind = await (await signed_in(await judging.with_scopes("read"))).read(path)
    await erase(judging, kind["examples"][0])
    for text in (blind, await visitor.read(path)):
        assert "The kinds are not shown" in text and KIND not in text

    await judging.post("/evaluation/pause")
    waiting = await press(visitor, await visit(visitor, path.rpartition("/")[0]), "Find the kinds")
    assert "fails waiting" in text_of(waiting)
    assert "was cancelled before it had finished" in text_of(await press(visitor, waiting, "Cancel"))


async def test_by_keyboard_a_judge_is_improved_saved_edited_and_its_failures_sorted(page, judging, model):
    async def activate(role, name):
        await page.get_by_role(role, name=name).first.press("Enter")

    async def check(text):
        await expect(page.locator("main")).to_contain_text(text)
        assert await page_faults(page) == []

    model.script, ref = scripted, await judging.evaluator(GROUNDED, "grounded")
    parts = [(True, False)] * 12 + [(True, True)] * 4 + [(False, False)] * 4 + [(False, True)] * 2
    is_good = {await judging.ingest(run_in_part(*each)): each[1] for each in parts}
    await score_all(judging, ref, is_good)
    await page.goto("/console/evaluators/grounded")
    await page.get_by_label("API key").fill(judging.key)
    await page.keyboard.press("Enter")
    await activate("link", "Improve")
    await check("Give at least 30 more under Review: half are held out.")
    await expect(page.get_by_role("button", name="Label more runs")).to_be_visible()
    for drawn in (await judging.post(f"{path_of(ref)}/review?count=50"))["items"]:
        answer = {"label": "pass" if is_good[drawn["subject_ref"]] else "fail", "reviewer": "synthetic"}
        await judging.post(f"/evaluation/draws/{drawn['draw_id']}/label", answer)
    await page.reload()
    await expect(page.locator("main")).to_contain_text("for 17 paid evaluations")
    await activate("button", "Draft and test")
    await check("Recommended: the draft agrees")
    [job] = await judging.items(IMPROVEMENTS)
    blind = await signed_in(await judging.with_scopes("read", "configure"))
    hidden = await blind.read(f"/evaluators/grounded/draft?improvement={job['job_id']}")
    assert "The draft is not shown" in hidden and RULE not in hidden
    assert "completedgrounded@1recommended" in await blind.read("/evaluators/grounded/improve")

    await activate("link", "Open in the editor")
    await expect(page.locator("body")).to_have_attribute("data-refresh", "15")
    await activate("button", "Save as version 2")
    await check("The draft is saved as version 2")
    better = ref | {"version": 2}
    assert (await judging.get(path_of(better)))["digest"] == job["draft"]["digest"]
    await score_all(judging, better, is_good)
    assert (await judging.get(f"{path_of(better)}/agreement"))["drafted_from_left_out"] == 6

    await activate("link", "Kinds of failure")
    await check("What it would cost")
    await activate("button", "Find the kinds")
    await check("Save as a classifier")
    await page.get_by_label("Name of the classifier").fill("not a name")
    await activate("button", "Save as a classifier")
    await expect(page.get_by_role("alert")).to_be_visible()
    await page.evaluate("refresh()")
    await expect(page.get_by_label("Name of the classifier")).to_have_value("not a name")
    await judging.set_policy(model_transcript={"read": "deny"})
    await page.evaluate("refresh()")
    await expect(page.get_by_label("Name of the classifier")).to_have_count(0)
    await judging.set_policy()

    await page.goto("/console/evaluators/grounded/draft")
    await activate("button", "Add a criterion")
    await expect(page.get_by_role("textbox", name="Criterion 2")).to_be_focused()
    await page.keyboard.type("kind")
    for key in ("Enter", "Tab", "Tab"):
        await page.keyboard.press(key)
    await page.keyboard.type("Rule #1 is kindness.")
    await page.get_by_role("group", name="Runs that it failed").get_by_role("checkbox").first.press(" ")
    await activate("button", "Try it")
    await check("0 verdicts changed, of 1")
    await activate("button", "Save as version 3")
    await expect(page.locator(".diff")).to_contain_text("Rule #1 is kindness.")
    await page.go_back()
    await activate("button", "Save as version")
    await expect(page.locator("main")).to_contain_text("No version was added")
    await page.goto("/console/new-evaluator")
    await check("From a ready judge")
