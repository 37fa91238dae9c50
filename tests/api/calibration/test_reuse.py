import pytest

from store.tables.calibration import review_draws
from tests.api.calibration.test_review import answer, draw, scored_runs
from tests.support.calibration import LABELS, add_version, label, path_of, refusal, score_all
from tests.support.client import COMPLETED, GROUNDED, succeeded
from tests.support.console import signed_in
from tests.support.sampling import backfill_when, ingest_many, start_backfill


async def backfill(jurat, ref, **terms):
    await backfill_when(jurat, await start_backfill(jurat, ref, **terms), state="completed")


async def review(jurat, ref, count):
    drawn = await draw(jurat, ref, count)
    for each in drawn:
        succeeded(await answer(jurat, each, "pass"))
    return [each["subject_ref"] for each in drawn]


async def rate_of(jurat, ref):
    return await jurat.get(f"{path_of(ref)}/corrected-rate")


def counts(report):
    return {name: count for name, count in report["reuse"].items() if count and name != "notes"}


@pytest.mark.slow
async def test_labels_count_for_a_new_version_once_it_has_scored_what_they_were_drawn_from(jurat):
    one = await jurat.evaluator(COMPLETED, "grounded")
    body = {"config": COMPLETED | {"pass_threshold": 0.5}}
    await jurat.post("/evaluation/evaluators/grounded/versions", body)
    two = one | {"version": 2}
    await ingest_many(jurat, 80)
    await backfill(jurat, one)
    labelled = await review(jurat, one, 32)
    [skipped] = await draw(jurat, one)
    await jurat.post(f"/evaluation/draws/{skipped['draw_id']}/skip")
    first = await rate_of(jurat, one)

    out = (await jurat.cli("evaluators", "corrected-rate", "grounded@2")).out
    assert "has not scored: 32. `jurat labels score grounded@2`" in out and "Too few" not in out
    await score_all(jurat, two, labelled[:3])
    await backfill(jurat, two)
    second = await rate_of(jurat, two)
    assert second["figures"] == first["figures"] and second["figures"]["corrected"]
    assert (counts(second), second["passed_over"], second["scored_since_review"]) == ({"reused": 32}, 1, 0)
    assert "reused from other versions" in await (await signed_in(jurat)).read("/review/agreement/grounded")
    assert "0 labelled, 32 reused, 0 skipped.\n" in (await jurat.cli("review", "next", "grounded@2")).out

    more = await review(jurat, two, 2)
    assert not {*labelled, skipped["subject_ref"]} & set(more)
    assert counts(await rate_of(jurat, one)) == {"reused": 2}

    new = await ingest_many(jurat, 400)
    await backfill(jurat, two)
    outgrown = await rate_of(jurat, two)
    assert outgrown["figures"]["corrected"] is None and outgrown["reuse"]["uneven"] > 0
    assert set(await review(jurat, two, outgrown["figures"]["more_labels_needed"])) <= set(new)
    caught_up = await rate_of(jurat, two)
    assert caught_up["figures"]["corrected"] and caught_up["figures"]["labels"] >= 30


async def test_a_review_replaces_no_label_unnoticed(judging):
    one = await judging.evaluator(GROUNDED, "grounded")
    two, [run_id] = await add_version(judging, instructions="Be strict."), await ingest_many(judging, 1)
    for ref in (one, two):
        await score_all(judging, ref, [run_id])
    await label(judging, run_id, "fail", note="No tool gave that date.")
    [old], [new] = await draw(judging, one), await draw(judging, two)
    out = (await judging.cli("review", "label", old["draw_id"], "pass")).out
    assert "already had the label fail (hand-picked, by synthetic)" in out and "No tool gave that" in out
    assert refusal(await answer(judging, new, "fail")) == (409, "already_labelled")
    assert await draw(judging, two) == []
    assert counts(await rate_of(judging, two)) == {"reused": 1}

    [given] = await judging.items(LABELS)
    assert (given["label"], given["earlier"]["note"]) == ("pass", "No tool gave that date.")
    assert "No tool gave" in await (await signed_in(judging)).read(f"/review/draws/{old['draw_id']}")
    [hidden] = await (await judging.with_scopes("read")).items(LABELS)
    assert hidden["earlier"]["note"] is None and hidden["earlier"]["note_withheld"]

    succeeded(await judging.request("DELETE", f"{LABELS}/{given['label_id']}"))
    assert await draw(judging, two) == [new]


async def test_a_subject_that_two_queues_labelled_counts_once(jurat):
    one, [run_id] = await scored_runs(jurat, 1)
    others = []
    for name in ("second", "third"):
        body = {"kind": "EVALUATOR_KIND_DETERMINISTIC", "config": COMPLETED, "metric_name": "grounded"}
        await jurat.post("/evaluation/evaluators", body | {"evaluator_id": name})
        others.append({"evaluator_id": name, "version": 1})
        await jurat.result(others[-1], run_id)
    [twin] = await draw(jurat, others[0])
    await review(jurat, one, 1)
    again = await label(jurat, run_id, "fail")
    async with jurat.server.db.write() as conn:
        update = review_draws.update().filter_by(draw_id=twin["draw_id"])
        await conn.execute(update.values(label_id=again["label_id"]))
    found = [(await rate_of(jurat, ref))["figures"] for ref in (one, *others)]
    assert [(each["labels"], each["labels_alone"]["estimate"]) for each in found] == [(1, 1), (1, 0), (1, 0)]
