import re

import pytest
from playwright.async_api import expect

from tests.api.console.test_browser import sign_in
from tests.support.accessibility import page_faults
from tests.support.client import COMPLETED, SESSION, WHOLE_RUN
from tests.support.console import signed_in
from tests.support.scripted_model import replies
from tests.support.spans import POLICY, support_run, tool, turn_run

SHORT = {"assertions": [{"field": "session.run_count", "op": "lte", "number": 1}]}


async def two_turns(jurat, session="chat/1 &"):
    lookup = tool("lookup_order", arguments={"order_id": "A-1042"}, result="It has shipped.")
    first = turn_run(1, "Where is it?", "On its way.", tools=[lookup], session=session)
    second = turn_run(
        2, "When?", "Friday.", "Where is it?", "On its way.", session=session, error="It broke."
    )
    return [await jurat.ingest(each) for each in (first, second)]


async def test_a_session_reads_as_a_conversation_with_its_scores_as_far_as_the_policy_allows(judging):
    first, second = await two_turns(judging)
    await judging.result(await judging.evaluator(SHORT, "short"), "chat/1 &", SESSION)
    await judging.result(await judging.evaluator(COMPLETED, "works"), second)
    await judging.score(first, "thumbs", True, comment="Quick!")
    await judging.post("/scores", {"session_key": "chat/1 &", "name": "stars", "value": 2})
    visitor, path = await signed_in(judging), "/session?key=chat%2F1+%26"
    listed = await visitor.get("/sessions?key=chat+")
    assert f'href="/console{path}"' in listed.text
    assert "2 runs 1 failed 1 fail short stars: 2" in await visitor.read("/sessions")
    page = await visitor.read(path)
    told = (
        "Turn 1.*Where is it.*Used lookup_order.*On its way.*thumbs true ?Quick!.*Turn 2.*When.*works@1 fail"
    )
    assert re.search(f"{told}.*short@1 ?fail.*stars ?2", page)
    assert page.count("Where is it?") == 1 and POLICY not in page

    await judging.request("DELETE", f"/runs/{first}/content")
    assert re.search("Turn 1.*content was erased.*Turn 2.*When", await visitor.read(path))
    await judging.set_policy(model_transcript={"read": "deny"})
    page = await visitor.read(path)
    assert "When?" not in page and page.count("content policy denies it") == 1 and "works@1 fail" in page
    assert (await (await signed_in(await judging.server.project())).get(path)).status_code == 404


async def test_sessions_and_their_turns_are_paged(judging):
    turns = [
        await judging.ingest(turn_run(n, f"Question {n}.", "Yes.", session="long")) for n in range(1, 22)
    ]
    for key in ("100%", "other"):
        await judging.ingest(turn_run(1, "Hello?", "Yes.", session=key))
    await judging.ingest(support_run())
    first = await judging.get("/sessions", limit=2)
    rest = await judging.items("/sessions", cursor=first["next_cursor"])
    counts = [(each["session_key"], each["run_count"]) for each in (*first["items"], *rest)]
    assert counts == [("other", 1), ("100%", 1), ("long", 21)]
    assert await judging.items("/sessions", key_prefix="%") == []
    visitor = await signed_in(judging)
    page = await visitor.read("/session?key=long")
    assert "Question 20." in page and "Question 21." not in page and "Page 1 of 2" in page
    assert "Turn 21" in await visitor.read(f"/session?key=long&run={turns[-1]}")


@pytest.mark.slow
async def test_runs_are_found_ticked_and_followed_to_their_session_by_keyboard(page, judging, model):
    first, second = await two_turns(judging, "s" * 200)
    await judging.ingest(support_run("Why " * 200, name="x" * 200))
    model.enqueue(replies.reasoned_verdict({"grounded": 0.1}))
    result = await judging.result(await judging.evaluator(WHOLE_RUN, "grounded"), second)
    await judging.score(second, "thumbs", False, comment="Wrong day.")
    await page.clock.install()
    await sign_in(page, judging, "/console/runs")
    await page.get_by_label(f"Tick run {first[:8]}").press("Space")
    await judging.ingest(support_run("A later question"))
    await page.clock.fast_forward(10_000)
    await expect(page.locator("#list")).to_contain_text("A later question")
    await expect(page.get_by_label(f"Tick run {first[:8]}")).to_be_checked()
    faults = await page_faults(page)
    async with page.expect_request(re.compile(f"/console/add-to-dataset\\?run={first}$")):
        await page.get_by_role("button", name="Add 1 run to a dataset").press("Enter")
    await page.wait_for_url("**/add-to-dataset*")

    await page.goto("/console/runs")
    await page.get_by_label("Trace id").fill(f"{second[:8]} ")
    await page.keyboard.press("Enter")
    await expect(page.locator("#scores")).to_contain_text("A scripted reason.")
    faults += await page_faults(page)
    await page.get_by_role("link", name="s" * 200).press("Enter")
    await expect(page.locator(f"#turn-{second}")).to_contain_text("Friday.")
    faults += await page_faults(page)
    own = f"/evaluations/{result['evaluation_id']}"
    for path in ("/sessions", "/evaluations?label=fail&until=0s", own, "/runs?where=odd", "/search?q=Friday"):
        await page.goto(f"/console{path}")
        faults += await page_faults(page)
    assert faults == []

    await expect(page.locator("#list")).to_contain_text("Friday.")
    await judging.set_policy(model_transcript={"read": "deny"}, tool_arguments={"read": "deny"})
    await page.clock.fast_forward(60_000)
    await expect(page.get_by_role("alert")).to_contain_text("content policy denies it")
    await expect(page.locator("#list")).to_have_count(0)
