"""The review queue with several reviewers, labels on picked runs, and the memory's page."""

import asyncio
import re

from store.database import now
from store.tables.calibration import review_draws
from tests.api.calibration.test_review import draw, scored_runs
from tests.support.calibration import LABELS, erase, label, path_of, refusal, score_all
from tests.support.client import GROUNDED
from tests.support.console import hidden_fields, signed_in, text_of
from tests.support.spans import support_run


async def next_draw(visitor, evaluator="grounded@1"):
    return (
        (await visitor.post("/review/next", evaluator=evaluator)).headers["location"].removeprefix("/console")
    )


async def given(jurat):
    found = await jurat.items(LABELS, with_replaced=True)
    return [(each["label"], each["note"], each["chosen"]) for each in found]


async def test_reviewers_get_the_front_of_one_order_between_them_and_an_abandoned_draw_comes_back(jurat):
    ref, _ = await scored_runs(jurat, 5)
    reviewers = [await jurat.with_scopes("evaluate") for _ in range(3)]
    held = [each for [each] in await asyncio.gather(*(draw(reviewer, ref) for reviewer in reviewers))]
    order = sorted(await jurat.items("/evaluation/evaluations"), key=lambda each: each["evaluation_id"])
    assert {each["subject_ref"] for each in held} == {each["subject_ref"] for each in order[:3]}
    assert await draw(reviewers[1], ref) == [held[1]]

    one, two, third = [await signed_in(jurat) for _ in range(3)]
    assert await next_draw(one) != await next_draw(two, " grounded ")
    assert "other reviewers have the last draws" in await third.read(await next_draw(third))
    async with jurat.server.db.write() as conn:
        await conn.execute(
            review_draws.update().filter_by(draw_id=held[0]["draw_id"]).values(held_until=now())
        )
    assert (await next_draw(third)).endswith(held[0]["draw_id"])
    mistyped = await third.post("/review/next", evaluator="grounded@one")
    assert "such as grounded@1" in mistyped.text and "0 of 5 labelled" in mistyped.text


async def test_who_comes_second_keeps_the_note_and_a_slip_is_undone(judging):
    await scored_runs(judging, 1)
    first = await signed_in(await judging.with_scopes("evaluate", "content:read", name="first"))
    second, path = await signed_in(judging), await next_draw(first)
    for _ in range(2):
        assert (await first.post(f"{path}/label", label="pass", note="A slip.")).status_code == 303
    late = await second.post(f"{path}/label", label="fail", note="No tool gave that date.")
    assert "already has the label pass, by first. Your answer, fail, was not saved." in text_of(late)
    assert "No tool gave that date.</textarea>" in late.text and "You said" not in late.text
    for _ in range(2):
        await second.post(f"{path}/second-label", label="fail", note="No tool gave that date.")
    kept = ("fail", "No tool gave that date.", "hand_picked")
    assert await given(judging) == [kept, ("pass", "A slip.", "random")]
    page = await second.read(path)
    assert "first said pass" in page and "Undo" not in page
    assert "You said" not in await first.read(path), (
        "two people who share a key may have given the two labels"
    )

    slip = re.search(r'name="label_id" value="(\w+)"', (await first.get(path)).text)[1]
    assert "A slip.</textarea>" in (await first.post(f"{path}/undo", label_id=slip)).text
    await first.post(f"{path}/label", label="fail")
    await first.post(f"{path}/undo", label_id=slip)
    assert await given(judging) == [("fail", None, "random"), kept]


async def test_a_skip_keeps_its_note_as_content_and_an_expression_is_its_own_rubric(judging):
    ref, run_id = (
        await judging.evaluator({"expression": "size(answer) > 3"}, "long"),
        await judging.ingest(support_run()),
    )
    await score_all(judging, ref, [run_id])
    visitor = await signed_in(judging)
    path, listed = await next_draw(visitor, "long@1"), "/review/answered/long?version=1&skipped=1"
    assert "size(answer) > 3" in await visitor.read(path)
    skipped = await visitor.follow(await visitor.post(f"{path}/skip", note="Ask billing."))
    assert "its note is kept" in text_of(skipped)
    assert all(["Ask billing." in await visitor.read(each) for each in (path, listed)])

    await judging.set_policy(model_transcript={"read": "deny"})
    assert not any(["Ask billing." in await visitor.read(each) for each in (path, listed)])
    await judging.set_policy()
    await erase(judging, run_id)
    assert [each["note"] for each in await judging.items(f"{path_of(ref)}/draws", skipped=True)] == [None]
    again = await judging.request(
        "POST", f"/evaluation{path.removeprefix('/review')}/skip", json={"note": "x"}
    )
    assert refusal(again) == (409, "content_erased")


async def test_a_picked_run_is_labelled_and_becomes_an_example_of_a_new_version(judging):
    ref = await judging.evaluator(GROUNDED, "grounded")
    await judging.evaluator({"measurement": "run.duration_ms"}, "latency")
    run_id, other = [await judging.ingest(support_run()) for _ in range(2)]
    await score_all(judging, ref, [run_id])
    visitor, path = await signed_in(judging), f"/review/runs/{run_id}"
    page = await visitor.read(path)
    assert "Does it pass grounded?" in page and "arrives on Friday" in page and "latency" not in page
    refused = await visitor.post(f"{path}/label", evaluator="latency", label="fail", note="Too sure.")
    assert refused.status_code == 400 and "Too sure.</textarea>" in refused.text
    for _ in range(2):
        await visitor.post(f"{path}/label", evaluator="grounded@1", label="fail", note="Too sure.")
    assert await given(judging) == [("fail", "Too sure.", "hand_picked")]
    assert (await (await signed_in(await judging.server.project())).get(path)).status_code == 404
    assert (
        "/console/evaluators/grounded/improve?version=1"
        in (await visitor.get("/review/agreement/grounded")).text
    )

    assert "said fail, and the judge pass" in await visitor.read("/memory/grounded")
    unlabelled = await visitor.post("/memory/grounded/examples", subjects=other[:8])
    assert "Label it first" in unlabelled.text and f"{other[:8]}</textarea>" in unlabelled.text
    await visitor.post("/memory/grounded/examples", ticked=run_id)
    older = hidden_fields(await visitor.get("/memory/grounded"), "/memory/grounded/pin")
    spare = await label(judging, other, "pass")
    await visitor.post("/memory/grounded/examples", subjects=f" {other[:8]} ")
    stale = await visitor.post("/memory/grounded/pin", **older)
    assert stale.status_code == 412
    for _ in range(2):
        await visitor.post("/memory/grounded/pin", **hidden_fields(stale, "/memory/grounded/pin"))
    memory = await judging.get("/evaluation/evaluators/grounded/memory")
    one, two = await judging.items("/evaluation/evaluators/grounded/versions")
    assert two["config"] == one["config"] | {"memory": memory["snapshot"]}

    await visitor.post(f"/memory/grounded/examples/{memory['examples'][0]['example_id']}/remove")
    assert "1 of at most 20" in await visitor.read("/memory/grounded")
    assert "2 of at most 20" in await visitor.read("/memory/grounded?version=2")
    await visitor.post(f"/review/runs/{other}/undo", label_id=spare["label_id"])
    assert len(await given(judging)) == 1
