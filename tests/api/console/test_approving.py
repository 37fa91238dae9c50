"""What an approver with only `approve` and `content:read` sees, before and after deciding."""

import pytest

from tests.support.calibration import erase
from tests.support.client import GATED, SESSION
from tests.support.console import signed_in, text_of
from tests.support.scripted_model import replies
from tests.support.spans import support_run
from tests.support.waiting import until

pytestmark = pytest.mark.slow

WHY = "I must check the delivery date."
ASKING = replies.tool_use(("test__gated", {"query": "A-1042"}), text=WHY)


async def shows(visitor, path, words):
    async def found():
        page = await visitor.read(path)
        return words in page and page

    return await until(found)


async def test_an_approver_sees_why_a_call_is_asked_for_and_how_it_ended_within_the_policy(judging, model):
    run_ids = [await judging.ingest(support_run(f"Question {n}?", session__id="talk")) for n in (1, 2)]
    model.enqueue(ASKING)
    await judging.start(GATED | {"evidence": ["session_transcript"]}, "talk", SESSION)
    [approval], approver = (
        await judging.pending_approvals(),
        await judging.with_scopes("approve", "content:read"),
    )
    visitor, path = await signed_in(approver), f"/approvals/{approval['approval_id']}"
    page = await visitor.read(path)
    for words in ("Look up something sensitive.", "Every claim traces", WHY, "Question 1?", "Question 2?"):
        assert words in page
    detail = await approver.get(f"/evaluation{path}")
    assert (detail["judge_said"], detail["call_outcome"], detail["tool"]["read_only"]) == (WHY, None, True)
    assert (set(detail["run_ids"]), detail["rubric"]["criteria"][0]["name"]) == (set(run_ids), "grounded")

    await judging.set_budget(nanos=1)
    model.enqueue(replies.verdict({"grounded": 0.95}, "The order system confirms it."))
    await visitor.post(f"{path}/decision", decision="approve")
    assert "It is being scored" not in await shows(visitor, path, "waits for budget")
    await judging.set_budget()
    assert "The tool ran" in await shows(visitor, path, "The order system confirms it.")
    detail = await approver.get(f"/evaluation{path}")
    assert (detail["call_outcome"], detail["evaluation"]["result"]["label"]) == ("ran", "pass")
    out = (await approver.cli("approvals", "show", approval["approval_id"])).out
    assert WHY in out and "pass. The order system confirms it." in out

    await judging.set_policy(model_transcript={"read": "deny"})
    for text in (await visitor.read(path), str(await approver.get(f"/evaluation{path}"))):
        assert [each for each in (WHY, "Question 1?", "confirms it") if each in text] == []
    await judging.set_policy()
    await erase(judging, run_ids[0])
    page = await visitor.read(path)
    assert "erased" in page and WHY not in page and "Question 1?" not in page
    assert (await judging.get(f"/evaluation{path}"))["judge_said"] is None


async def test_a_late_decision_keeps_its_reason_and_a_failure_is_explained(judging, model):
    model.enqueue(ASKING, replies.error(400))
    await judging.start(GATED, await judging.ingest(support_run()))
    [approval] = await judging.pending_approvals()
    visitor = await signed_in(await judging.with_scopes("approve", "content:read"))
    await judging.decide(approval, "reject")
    reason = (await judging.ended(approval["evaluation_id"]))["reason"]
    path = f"/approvals/{approval['approval_id']}/decision"
    page = text_of(await visitor.post(path, decision="approve", reason="Ticket 12"))
    assert "Ticket 12" in page and "The tool did not run" in page and reason.replace("`", "") in page
