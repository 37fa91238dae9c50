import json
import secrets
import shlex
import threading

import pytest

from tests.support.client import GROUNDED, INTENT, SESSION, STEP
from tests.support.coding_agent import agent_of
from tests.support.console import Visitor
from tests.support.failure_kinds import ANALYSES, analysed, ended, failures_of
from tests.support.leaks import decoded_history, leaks
from tests.support.problems import refused
from tests.support.sampling import ingest_many
from tests.support.scripted_model import replies
from tests.support.scripted_model.judge import failures_shown, plausible_judge
from tests.support.spans import support_run, turn_run
from tests.support.tables import tables_holding
from tests.support.waiting import until

pytestmark = pytest.mark.slow


def sorter(word):
    """A model that fails wrong answers, and finds and recognises the two ways in which they are wrong."""
    names = {"INVENTED": f"invents a date {word}", "RUDE": "is rude"}

    def script(call):
        if failures := failures_shown(call):
            cited = {n: [f["number"] for f in failures if mark in f["excerpt"]] for mark, n in names.items()}
            return replies.proposed_kinds(*((name, [*numbers, 99]) for name, numbers in cited.items()))
        name = next((name for mark, name in names.items() if mark in call.first_message), None)
        if "Choices: " in call.system:
            return replies.classification(name or "no failure", explanation=f"It {name}.")
        return replies.verdict({"grounded": 0.1 if name else 1}, "The judge's words.")

    return script


async def test_kinds_are_found_counted_saved_watched_and_made_a_dataset(judging, model):
    word = secrets.token_hex(6)
    model.script, judge = sorter(word), await judging.evaluator(GROUNDED, "grounded")
    sent = [
        support_run(f"Question {n}?", "INVENTED" if n < 4 else "RUDE" if n < 8 else "Fine.") for n in range(9)
    ]
    for run in sent:
        await judging.result(judge, await judging.ingest(run))
    spent, calls = await judging.budget(), len(model.requests)

    plan = (await judging.cli("failures", "find", "grounded@1", "--dry-run", "--json")).json
    assert (plan["failures"], plan["to_read"], plan["to_count"], plan["paid_evaluations"]) == (8, 5, 3, 4)
    assert 0 < plan["estimated_cost_nanos"] < plan["worst_case_cost_nanos"]
    assert (len(model.requests), await judging.items(ANALYSES)) == (calls, [])

    model.enqueue(replies.text("Prose, which is asked for again."))
    job = (await judging.cli("failures", "find", "grounded@1", "--json")).json
    invents, rude, other, _ = job["kinds"]
    for kind, runs in ((invents, sent[:4]), (rude, sent[4:8])):
        assert sorted(kind["examples"] + kind["subjects"]) == sorted(run.run_id for run in runs)
        assert kind["share"]["estimate"] == pytest.approx(len(kind["subjects"]) / 3)
    assert (job["coverage"], other["subjects"]) == ({"drawn": 3, "measured": 3, "missing": {}}, [])
    assert {each["explanation"][:18] for each in failures_shown(model.requests[calls])} == {
        "The judge's words."
    }
    async with agent_of(judging) as coder:
        told = await coder.call("read_failure_kinds", evaluator_id="grounded")
    assert [kind["name"] for kind in told["kinds"]] == [kind["name"] for kind in job["kinds"]]
    after = await judging.budget()
    assert after["consumed_today"] - spent["consumed_today"] == 4
    assert after["cost_today_nanos"] - spent["cost_today_nanos"] == job["cost_nanos"]
    assert len(await judging.items("/evaluation/results")) == 9

    own, path = await judging.items("/evaluation/evaluations", origin="job"), f"{ANALYSES}/{job['job_id']}"
    reader, visitor = await judging.with_scopes("read"), Visitor(judging.server)
    await visitor.sign_in(judging.key)
    temporal = await judging.server.temporal()
    places = {
        each["workflow_id"]: await decoded_history(temporal, each["workflow_id"]) for each in (job, *own)
    }
    pages = ["/evaluations?origin=job", f"/runs/{own[0]['run_id']}", "/evaluators/grounded"]
    pages += [f"/evaluations/{each['evaluation_id']}" for each in (own[0], own[-1])]
    places |= {page: await visitor.read(page) for page in pages}
    places |= {"log": judging.server.processes[0].log.read_text(), "evaluations": json.dumps(own)}
    assert leaks(word, places | {"reader": json.dumps(await reader.get(path))}) == {}
    draft = f"/evaluation/evaluators/{own[0]['evaluator']['evaluator_id']}/versions/1"
    refused(await reader.request("GET", draft), 404, "evaluator_version_not_found")
    asked = {"evaluator_id": own[0]["evaluator"]["evaluator_id"]}  # Its refusal would list the choices.
    refused(await reader.request("GET", "/evaluation/why", params=asked), 404, "evaluator_not_found")
    await judging.set_policy(tool_arguments={"read": "deny"})
    assert "tool_arguments" in (await judging.get(path))["kinds_withheld"]
    refused(
        await judging.request("POST", f"{path}/classifier", json={"evaluator_id": "k"}),
        403,
        "content_withheld",
    )
    await judging.set_policy()

    added = (await judging.cli("failures", "add-runs", job["job_id"], "Is rude", "rudeness", "--json")).json
    assert {run["run_id"] for run in added["runs"]} == {run.run_id for run in sent[4:8]}
    assert added["version"]["item_count"] == 4

    saved = await judging.cli("failures", "save", job["job_id"], "kinds")
    assert "Any key with `read` sees them" in saved.err
    version = await judging.get("/evaluation/evaluators/kinds/versions/1")
    assert version["digest"] == own[0]["provenance"]["evaluator_digest"]
    assert (await judging.cli(*shlex.split(saved.out.splitlines()[1])[1:])).code == 0
    later = [await judging.ingest(support_run(answer=answer)) for answer in ("Fine.", "RUDE")]
    for run_id in later:
        await judging.result(judge, run_id)
    [watched] = await until(lambda: judging.items("/evaluation/results", evaluator_id="kinds"))
    assert (watched["subject_ref"], watched["choices"]) == (later[1], ["is rude"])


async def test_erasing_a_run_that_was_read_stops_the_job_and_erases_all_that_the_model_wrote(judging, model):
    word, free = secrets.token_hex(6), await failures_of(judging, 7)
    model.enqueue(replies.proposed_kinds((word, [1])), replies.classification(word, explanation=word))
    model.enqueue(replies.hang())
    job = await judging.post(ANALYSES, {"evaluator": free})
    path = f"{ANALYSES}/{job['job_id']}"

    async def half_counted():
        found = await judging.get(path)
        return len(model.requests) == 3 and found["coverage"]["measured"] and found["kinds"][0]

    kind = await until(half_counted)
    assert kind["share"] is None and "evaluator_versions" in await tables_holding(judging, word)
    erased = (await judging.request("DELETE", f"/runs/{kind['examples'][0]}/content")).json()
    assert (erased["jobs"], erased["evaluations_stopped"]) == (1, 1)
    assert await tables_holding(judging, word) == set()
    job = await judging.get(path)
    assert (job["state"], job["erased"], job["kinds"]) == ("stopped", True, None)
    await until(lambda: model.requests[2].disconnected)
    for each in await judging.items("/evaluation/evaluations", origin="job"):
        await judging.ended(each["evaluation_id"])
    refused(
        await judging.request("POST", f"{path}/classifier", json={"evaluator_id": "k"}), 409, "content_erased"
    )
    plan = await judging.post(ANALYSES, {"evaluator": free, "dry_run": True})
    assert (plan["failures"], plan["erased_failures"]) == (6, 1)


async def test_a_job_says_what_stopped_it_and_keeps_what_it_measured(judging, model):
    free = await failures_of(judging, 8)
    asked = {"evaluator": free, "dry_run": True}
    # The estimate fits under this cap, but what the first call must reserve does not.
    await judging.set_budget(nanos=(await judging.post(ANALYSES, asked))["estimated_cost_nanos"] * 3 // 2)
    assert (await judging.post(ANALYSES, asked))["affordable_today"] == 0
    assert "money cap" in (await analysed(judging, free))["reason"] and model.requests == []

    await judging.set_budget(2, nanos=10**9)
    assert (await judging.post(ANALYSES, asked))["affordable_today"] == 2
    job = await analysed(judging, free)
    assert job["state"] == "stopped" and "budget of paid evaluations is spent" in job["reason"]
    assert job["coverage"] == {"drawn": 3, "measured": 1, "missing": {"not_started": 2}}
    assert job["kinds"][0]["share"]["estimate"] == 1 and "not measure 2 of 3" in job["notes"][0]

    await judging.set_budget()
    reply = threading.Event()
    model.reset()
    model.script = lambda call: plausible_judge(call).when(reply)
    job = await judging.post(ANALYSES, {"evaluator": free})
    await until(lambda: model.requests)
    await judging.set_policy(tool_arguments={"judge_transfer": "deny"})
    reply.set()
    job = await ended(judging, job)
    # The kinds derive from tool results, so they may no longer be sent to a model either.
    assert ("tool_arguments content is withheld" in job["reason"], len(model.requests)) == (True, 1)

    await judging.post("/evaluation/pause")
    job = await judging.post(ANALYSES, {"evaluator": free})
    assert (await judging.get(f"{ANALYSES}/{job['job_id']}"))["waiting_for"] == "paused"
    handle = (await judging.server.temporal()).get_workflow_handle(job["workflow_id"])
    first = (await handle.describe()).run_id
    await handle.terminate()

    async def revived():
        return (await handle.describe()).run_id != first

    await until(revived)
    assert (await judging.post(f"{ANALYSES}/{job['job_id']}/cancel"))["state"] == "cancelled"
    await judging.post("/evaluation/resume")

    model.script = lambda call: replies.error(401)
    job = await analysed(judging, free)
    assert (job["state"], job["kinds"], len(model.requests)) == ("stopped", None, 2)
    assert "refused Jurat's credentials" in job["reason"]


async def test_a_coding_agent_is_told_all_the_kinds_of_the_last_job_that_found_any(judging, model):
    free = await failures_of(judging, 6)
    most = ((f"kind {n} ".ljust(60, "x"), range(1, 6)) for n in range(8))
    model.enqueue(replies.proposed_kinds(*most, description="d" * 400))
    job = await analysed(judging, free)
    await judging.set_budget(0)
    assert (await analysed(judging, free))["kinds"] is None
    async with agent_of(judging) as coder:
        told = await coder.call("read_failure_kinds", evaluator_id=f"{free['evaluator_id']}@1")
        assert told["job_id"] == job["job_id"]
        assert [kind["count"] for kind in told["kinds"]] == [1] + [0] * 9
        await judging.set_budget()
        await analysed(judging, free, count=0)
        told = await coder.call("read_failure_kinds", evaluator_id=free["evaluator_id"])
        assert [set(kind) & {"count", "share"} for kind in told["kinds"]] == [set()] * 3


async def test_failed_sessions_have_kinds_too(judging, model):
    model.script = lambda call: (
        replies.verdict({"grounded": 0}) if "Criteria: " in call.system else plausible_judge(call)
    )
    judge = await judging.evaluator(GROUNDED, evidence=["session_transcript"])
    for n in range(6):
        await judging.ingest(turn_run(1, f"Question {n}?", "No.", session=f"s-{n}"))
        await judging.result(judge, f"s-{n}", SESSION)
    job = await analysed(judging, judge)
    assert (job["subject_kind"], job["coverage"]["measured"]) == (SESSION, 1)
    added = await judging.post(f"{ANALYSES}/{job['job_id']}/dataset", {"kind": 1, "dataset_id": "talks"})
    assert added["version"]["item_count"] == 6
    [run] = await judging.items("/runs", session_key=job["kinds"][0]["examples"][0])
    assert (await judging.request("DELETE", f"/runs/{run['run_id']}/content")).json()["jobs"] == 1


async def test_failed_steps_have_kinds_too(judging):
    refunds = {"assertions": [{"field": "steps.tool_names", "op": "contains", "value": "refund"}]}
    free = await judging.evaluator(refunds)
    for run_id in await ingest_many(judging, 6):
        [step] = [each for each in (await judging.get(f"/runs/{run_id}"))["steps"] if each["tool_name"]]
        await judging.result(free, f"{run_id}/{step['span_id']}", STEP)
    job = await analysed(judging, free)
    assert (job["subject_kind"], job["coverage"]["measured"]) == (STEP, 1)
    path = f"{ANALYSES}/{job['job_id']}"
    assert len((await judging.post(f"{path}/dataset", {"kind": 1, "dataset_id": "steps"}))["runs"]) == 6
    none = await judging.request("POST", f"{path}/dataset", json={"kind": 0, "dataset_id": "steps"})
    refused(none, 400, "invalid_request", "a number from 1 to 1")
    assert (await judging.post(f"{path}/classifier", {"evaluator_id": "kinds"}))["where"] == {}


async def test_a_request_that_could_give_nothing_is_refused_before_any_charge(judging, model):
    async def find(evaluator, **terms):
        return await judging.request("POST", ANALYSES, json={"evaluator": evaluator, **terms})

    free = await failures_of(judging, 4)
    refused(await find(free), 409, "too_few_failures", "has 4")
    refused(await find(await judging.evaluator(INTENT)), 400, "invalid_request", "no pass or fail")
    refused(await find(free, model="unheard-of"), 400, "invalid_request", "no known price")
    internal = {"evaluator_id": "a", "kind": "model_task", "config": {"task": "failure_kinds_v1"}}
    created = await judging.request("POST", "/evaluation/evaluators", json=internal)
    refused(created, 400, "invalid_request", "Jurat's own")
    assert "MODEL_TASK" not in json.dumps(await judging.get("/openapi.json"))
    await judging.set_policy(model_transcript={"read": "deny"})
    refused(await find(free), 403, "content_withheld", "model_transcript.read")
    assert model.requests == []
