import re
from html import unescape

import pytest

from api.console import diffs
from tests.support.client import COMPLETED, GROUNDED, STEP
from tests.support.console import signed_in, text_of, two_experiments, waiting_call
from tests.support.scripted_model import replies
from tests.support.spans import ANSWER, agent, support_run, tool, trace
from tests.support.waiting import until


async def test_a_new_project_says_on_each_page_what_to_do_first(jurat):
    visitor = await signed_in(jurat)
    assert f"OTEL_EXPORTER_OTLP_ENDPOINT={jurat.server.url} " in await visitor.read("")
    for path, text in {
        "/approvals": "Nothing is waiting",
        "/runs": "No runs yet",
        "/evaluations": "No evaluations yet",
        "/evaluators": "No evaluators yet",
        "/monitors": "No monitor",
        "/review": "Nothing to review",
        "/experiments": "No experiments yet",
        "/settings": "No policy is set yet",
    }.items():
        assert text in await visitor.read(path)


async def test_the_overview_shows_scores_with_their_coverage_and_what_needs_a_person(judging, model):
    await waiting_call(judging, model)
    completed = await judging.evaluator(COMPLETED, "completed")
    for run in (support_run(), support_run(error="It broke.")):
        await judging.result(completed, await judging.ingest(run))
    took = await judging.evaluator({"measurement": "run.duration_ms"}, "took")
    await judging.result(took, run.run_id)
    await judging.put("/evaluation/monitors", {"monitor_id": "watch", "evaluator": completed, "floor": 0.9})
    visitor = await signed_in(judging)
    page = await visitor.read("")
    for text in ("1 tool call to decide", "50.0%pass, 1.3% to 98.7%", "2 of 2 runs scored", "1 of 1,000"):
        assert text in page
    slow = {"monitor_id": "slow", "evaluator": took, "statistic": "mean", "ceiling": 1500}
    await judging.put("/evaluation/monitors", slow)
    assert "Pass rate at least 90.0%" in await visitor.read("/monitors")
    assert "Mean at most 1.5 s" in await visitor.read("/evaluators/took")


async def test_the_overviews_link_to_what_failed_lists_only_the_subjects_that_it_counted(judging, model):
    model.script = lambda call: replies.verdict({"grounded": 0.1})
    grounded, run_id = await judging.evaluator(GROUNDED, "grounded"), await judging.ingest(support_run())
    step = (await judging.get(f"/runs/{run_id}"))["steps"][1]["span_id"]
    await judging.result(grounded, run_id)
    await judging.post(
        "/evaluation/evaluate",
        {"evaluator": grounded, "subject_kind": STEP, "subject_ref": f"{run_id}/{step}"},
    )
    visitor = await signed_in(judging)
    links = re.findall(r'href="/console([^"]+)">1 did not pass', (await visitor.get("")).text)
    assert [(await visitor.get(unescape(link))).text.count('class="row"') for link in links] == [1, 1]


async def test_runs_are_filtered_and_paged(jurat):
    for _ in range(51):
        await jurat.ingest(trace(agent(name="many")))
    await jurat.ingest(trace(agent(name="single")))
    visitor = await signed_in(jurat)
    first = await visitor.get("/runs?agent_name=many&status=&where=&since=")
    following = re.search(r'rel="next" href="([^"]+)"', first.text)[1].replace("&amp;", "&")
    second = await visitor.get(f"/runs{following}")
    assert [page.text.count('class="row"') for page in (first, second)] == [50, 1]
    assert "single" not in first.text
    assert "No run matches" in await visitor.read("/runs?service=none")


async def test_a_link_to_a_step_opens_the_page_of_the_waterfall_that_holds_it(jurat):
    run_id = await jurat.ingest(trace(agent(*(tool(f"tool-{n}") for n in range(250)))))
    last = (await jurat.get(f"/runs/{run_id}"))["steps"][-1]["span_id"]
    visitor = await signed_in(jurat)
    assert "tool-249" not in await visitor.read(f"/runs/{run_id}")
    assert f'id="step-{last}" open' in (await visitor.get(f"/runs/{run_id}?step={last}")).text


@pytest.mark.parametrize(
    ("scopes", "cells", "reason"),
    [
        (["read", "evaluate", "approve"], {}, "This key lacks the content:read scope."),
        (["read", "evaluate", "approve", "content:read"], {"read": "deny"}, "content policy denies it"),
    ],
)
async def test_withheld_content_is_on_no_page_and_says_what_withheld_it(
    judging, model, scopes, cells, reason
):
    run = support_run("SECRET question", "SECRET answer", "SECRET result")
    model.enqueue(replies.verdict({"grounded": 0.9}, "SECRET explanation"))
    result = await judging.result(await judging.evaluator(GROUNDED, "grounded"), await judging.ingest(run))
    approval = await waiting_call(judging, model, run, query="SECRET argument")
    owner = await signed_in(judging)
    draw = (await owner.post("/review/next", evaluator="grounded@1")).headers["location"]
    paths = [
        f"/runs/{run.run_id}",
        f"/evaluations/{result['evaluation_id']}",
        f"/approvals/{approval['approval_id']}",
        draw.removeprefix("/console"),
    ]
    assert all(["SECRET" in await owner.read(path) for path in (*paths, "/approvals")])

    await judging.set_policy(model_transcript=cells, tool_arguments=cells)
    visitor = await signed_in(await judging.with_scopes(*scopes))
    for path in paths:
        page = await visitor.get(path)
        assert "SECRET" not in page.text and reason in text_of(page), path
    assert "SECRET" not in (await visitor.get("/approvals")).text
    assert (await visitor.post(f"{paths[2]}/decision", decision="approve")).status_code == 403


async def test_another_projects_run_and_approval_are_not_found(judging, model):
    approval, visitor = await waiting_call(judging, model), await signed_in(await judging.server.project())
    own = f"/approvals/{approval['approval_id']}"
    for path in (own, f"/runs/{approval['subject_ref']}", f"/evaluations/{approval['evaluation_id']}"):
        assert (await visitor.get(path)).status_code == 404
    assert (await visitor.post(f"{own}/decision", decision="approve")).status_code == 404


async def test_a_run_says_why_each_score_is_missing(jurat):
    await jurat.set_policy(model_transcript={"judge_transfer": "deny"})
    run_id = await jurat.ingest(support_run())
    await jurat.evaluate(GROUNDED, run_id)
    rule = {"evaluator": await jurat.evaluator(COMPLETED), "sampling_rate": 1.0, "enabled": False}
    await jurat.put("/evaluation/sampling-rules", rule)
    page = await (await signed_in(jurat)).read(f"/runs/{run_id}")
    [explained] = (await jurat.get(f"/runs/{run_id}/explain"))["rules"]
    cause, _, command = explained["reason"].partition("`")
    assert f"{cause}a backfill" in page and command.startswith("jurat backfill")
    assert "withheld at the judge_transfer boundary" in page
    assert ANSWER in page


async def test_a_decision_that_comes_second_is_refused_and_the_first_is_shown(judging, model):
    approval, visitor = await waiting_call(judging, model), await signed_in(judging)
    path = f"/approvals/{approval['approval_id']}/decision"
    await visitor.post(path, decision="reject", reason="Not this order.")
    second = await visitor.post(path, decision="approve")
    assert second.status_code == 409
    assert "already rejected" in second.text and "Not this order." in second.text
    assert judging.server.tool_calls() == []


async def test_an_evaluation_shows_its_history_and_is_cancelled(judging, model):
    path = f"/evaluations/{(await waiting_call(judging, model))['evaluation_id']}"
    visitor = await signed_in(judging)
    page = await visitor.get(path)
    assert "Judge, turn 1" in page.text and 'href="http://temporal.invalid/namespaces/' in page.text
    await visitor.post(f"{path}/cancel")

    async def cancelled():
        return "Why there is no score" in await visitor.read(path)

    await until(cancelled)


async def test_an_experiment_is_promoted_and_a_baseline_that_is_missing_is_named(jurat):
    await two_experiments(jurat, items=2)
    visitor = await signed_in(jurat)
    await visitor.post("/experiments/before/promote")
    assert (await jurat.get("/experiments/before"))["is_baseline"]
    assert "no experiment gone" in text_of(await visitor.get("/experiments/after?baseline=gone"))


async def test_the_list_of_runs_names_what_each_failed_by_the_newest_version(jurat):
    never = {"assertions": [{"field": "run.tool_calls", "op": "gte", "number": 5}]}
    run_id, visitor = await jurat.ingest(support_run()), await signed_in(jurat)
    await jurat.result(await jurat.evaluator(COMPLETED, "completed"), run_id)
    await jurat.result(await jurat.evaluator(never, "busy"), run_id)
    assert "1 fail 1 pass busy" in await visitor.read("/runs")
    await jurat.post("/evaluation/evaluators/busy/versions", {"config": COMPLETED})
    await jurat.result({"evaluator_id": "busy", "version": 2}, run_id)
    assert "completed 2 pass" in await visitor.read("/runs")
    assert "Transcript" in await visitor.read(f"/runs?id=+{run_id}+")


async def test_an_item_shows_its_text_only_where_the_policy_allows_and_its_scores_always(judging):
    await two_experiments(judging, items=2)
    visitor, path = await signed_in(judging), "/experiments/after/item?id=item-01&baseline=before"
    assert re.search("Expectedyes .*Outputyes .*Outputno .*exact@1fail", await visitor.read(path))
    assert "/experiments/after/item?id=item-01" in (await visitor.get("/evaluations")).text
    await judging.set_policy(model_transcript={"read": "deny"})
    page = await visitor.read(path)
    assert "content policy denies it" in page and "exact@1fail" in page
    assert not re.search("Input|Expectedyes|Output(yes|no)", page)
    assert (await visitor.get("/experiments/after/item?id=none")).status_code == 404
    assert (await (await signed_in(await judging.server.project())).get(path)).status_code == 404


async def test_only_a_version_with_verdicts_is_offered_for_review(jurat):
    await jurat.result(await jurat.evaluator(COMPLETED, "works"), await jurat.ingest(support_run()))
    await jurat.post("/evaluation/evaluators/works/versions", {"config": COMPLETED | {"pass_threshold": 0.5}})
    visitor = await signed_in(jurat)
    page = await visitor.read("/review")
    assert "works@1 0 of 1 labelled" in page and "works@2" not in page
    asked = await visitor.follow(await visitor.post("/review/next", evaluator="works@2"))
    assert "has scored nothing" in text_of(asked)


def test_a_diff_shows_no_change_for_a_field_that_moved_or_a_number_spelled_anew():
    old, new = {"seconds": 300, "gone": 1, "model": "a"}, {"model": "a", "seconds": 300.0, "added": None}
    changed = [(line.change, line.parts[0][1]) for line in diffs.diff(old, new) if line.change != "same"]
    assert changed == [("added", "added: null"), ("removed", "gone: 1")]
