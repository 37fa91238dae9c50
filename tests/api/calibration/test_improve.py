import asyncio
import json
import re
import threading

import pytest
import sqlalchemy as sa

from engine.evaluations.subjects import SubjectKind
from engine.improvement.tries import TRIES_IN_A_ROUND, Try
from store.evaluators.evaluators import find_version
from store.improvement import parts
from store.schema import all_tables
from tests.support.calibration import LABELS, erase, label, path_of, refusal, score_all
from tests.support.client import COMPLETED, GROUNDED, INTENT, SESSION, succeeded
from tests.support.improvement import (
    IMPROVEMENTS,
    RULE,
    cases_in,
    name_in_part,
    obedient_judge,
    run_in_part,
)
from tests.support.scripted_model import replies
from tests.support.scripted_model.judge import is_drafting
from tests.support.spans import agent, chat, trace
from tests.support.waiting import until

HELD_OUT = [False] * 12 + [True] * 4
WORKING = [False] * 4 + [True] * 2
"""Whether each subject is good. The first version passes them all."""
MEMORY = "/evaluation/evaluators/grounded/memory"


def drafting(write):
    return lambda call: write(cases_in(call)) if is_drafting(call) else obedient_judge(call)


def memorising(cases):
    wrong = [case for case in cases if case["reviewer_verdict"] != case["judge_verdict"]]
    parcels = [re.search(r"WORK\d+", case["text"])[0] for case in wrong]
    return replies.draft(f"Fail parcels {' '.join(parcels)} always.", *(case["number"] for case in wrong))


async def ended(jurat, started):
    assert started.status_code == 202, started.text

    async def finished():
        job = await jurat.get(f"{IMPROVEMENTS}/{started.json()['job_id']}")
        return job["finished_at"] and job

    return await until(finished)


async def test_what_cannot_be_improved_is_refused_before_anything_is_spent(judging, model):
    async def asked(ref):
        return await judging.request("POST", IMPROVEMENTS, json={"evaluator": ref})

    for config in (COMPLETED, INTENT):
        assert refusal(await asked(await judging.evaluator(config))) == (400, "not_a_judge")
    ref = await judging.evaluator(GROUNDED, "grounded")
    await label(judging, await judging.ingest(run_in_part(True, False)), "fail")
    problem = (await asked(ref)).json()
    assert (problem["code"], problem["more_labels_needed"]) == ("too_few_labels", 30)
    assert "not drawn at random: 1" in problem["detail"]
    assert "jurat review start grounded@1" in problem["detail"]
    for boundary in ("read", "judge_transfer"):
        await judging.set_policy(model_transcript={boundary: "deny"})
        assert refusal(await asked(ref)) == (403, "content_withheld")
    assert model.requests == []


@pytest.mark.slow
async def test_a_better_draft_is_recommended_and_one_that_memorised_is_not(judging, model, tmp_path):
    jurat, model.script = judging, drafting(memorising)
    ref = await jurat.evaluator(GROUNDED, "grounded")
    held_out = {await jurat.ingest(run_in_part(True, good)): good for good in HELD_OUT}
    working = {await jurat.ingest(run_in_part(False, good)): good for good in WORKING}
    await score_all(jurat, ref, held_out | working)
    for drawn in (await jurat.post(f"{path_of(ref)}/review?count=50"))["items"]:
        good = (held_out | working)[drawn["subject_ref"]]
        answer = {"label": "pass" if good else "fail", "note": "NOTED", "reviewer": "synthetic"}
        await jurat.post(f"/evaluation/draws/{drawn['draw_id']}/label", answer)

    model.requests.clear()
    estimate = (await jurat.cli("evaluators", "improve", "grounded@1", "--dry-run", "--json")).json
    assert (estimate["cost"]["paid_evaluations"], estimate["cases"], model.requests) == (17, 6, [])
    await jurat.set_budget(22 + 16)
    assert refusal(await jurat.request("POST", IMPROVEMENTS, json={"evaluator": ref})) == (429, "over_budget")
    await jurat.set_budget()

    refused = await jurat.cli("evaluators", "improve", "grounded@1")
    assert refused.code == 3, refused.err
    assert "Not recommended: these labels do not show" in refused.out
    assert "instructions quote the text" in refused.out
    [asked] = filter(is_drafting, model.requests)
    assert ("HELD" in asked.text, "NOTED" in asked.text, len(model.requests)) == (False, True, 17)

    model.script, file = drafting(lambda _: replies.draft(RULE, 1, 2, 99)), tmp_path / "draft.yaml"
    job = (await jurat.cli("evaluators", "improve", "grounded@1", "--output", file, "--json")).json
    assert (job["recommended"], job["this_try"]["number"], job["draft"]["quotes"]) == (True, 2, [])
    assert set(job["comparison"]["fixed"]) == {run_id for run_id, good in held_out.items() if not good}
    assert 0 < job["cost_nanos"] < estimate["cost"]["most_nanos"]
    assert (await jurat.get("/evaluation/evaluators/grounded"))["version_count"] == 1
    assert (await jurat.get(MEMORY))["snapshot"] is None
    assert len(await jurat.items("/evaluation/results")) == 22
    blind = await (await jurat.with_scopes("read")).get(f"{IMPROVEMENTS}/{job['job_id']}")
    assert (blind["recommended"], RULE in json.dumps(blind)) == (True, False)

    tested = {call.text for call in model.requests if RULE in call.system}
    saved = (await jurat.cli("evaluators", "add-version", file, "--json")).json["version"]
    assert saved["digest"] == job["draft"]["digest"]
    examples = (await jurat.get(MEMORY, snapshot=saved["config"]["memory"]))["examples"]
    assert len(examples) == len(working.keys() & {each["subject_ref"] for each in examples}) == 2
    better = ref | {"version": 2}
    model.requests.clear()
    await score_all(jurat, better, held_out | working)
    assert {call.text for call in model.requests} > tested
    report = await jurat.get(f"{path_of(better)}/agreement", against=1)
    assert (report["figures"]["labels"], report["drafted_from_left_out"]) == (16, 6)
    assert report["comparison"]["figures"] == job["comparison"]["figures"]
    rate = await jurat.get(f"{path_of(better)}/corrected-rate")
    assert (rate["figures"]["labels"], rate["reuse"]["seen"], rate["reuse"]["unscored"]) == (16, 6, 0)
    assert "tested its draft favour it" in rate["reuse"]["notes"][0]

    [slip] = await jurat.items(
        LABELS, subject_ref=next(iter(working.keys() - {e["subject_ref"] for e in examples}))
    )
    succeeded(await jurat.request("DELETE", f"{LABELS}/{slip['label_id']}"))
    [reopened] = (await jurat.post(f"{path_of(ref)}/review"))["items"]
    await jurat.post(f"/evaluation/draws/{reopened['draw_id']}/label", {"label": "pass"})
    assert await jurat.get(f"{path_of(better)}/corrected-rate") == rate


@pytest.mark.slow
async def test_tries_on_sessions_are_counted_through_races_stops_and_erasure(judging, model):
    jurat, gate = judging, threading.Event()
    model.script = drafting(lambda _: replies.text("", "refusal"))
    config = GROUNDED | {"evidence": ["session_transcript"], "template_version": 2}
    await jurat.evaluator(config, "grounded")
    rows, runs = [], {}
    for held_out, goods in ((True, [False] * 15 + [True]), (False, WORKING)):
        for good in goods:
            key = name_in_part(held_out, SubjectKind.SESSION)
            runs[key] = await jurat.ingest(run_in_part(held_out, good, key))
            rows.append(f"{key},grounded,{'pass' if good else 'fail'}")
    await jurat.request(
        "POST", "/evaluation/labels/import", content="\n".join(["subject,metric,label", *rows])
    )
    held_out, working = list(runs)[:16], list(runs)[16:]
    memory = (await jurat.post(MEMORY, {"version": 1, "subject_refs": [held_out[0], working[-1]]}))[
        "snapshot"
    ]
    await jurat.post("/evaluation/evaluators/grounded/versions", {"config": config | {"memory": memory}})
    ref = {"evaluator_id": "grounded", "version": 2}
    await asyncio.gather(*(jurat.result(ref, key, SESSION) for key in (*held_out[3:], *working)))

    async def start(**more):
        return await jurat.request(
            "POST", IMPROVEMENTS, json={"evaluator": ref, "test_on_imported": True, **more}
        )

    assert refusal(await start(test_on_imported=False)) == (409, "too_few_labels")
    undrafted = await ended(jurat, await start())
    assert (undrafted["state"], undrafted["this_try"]) == ("stopped", None)

    model.script = drafting(lambda _: replies.draft(f"{RULE} MARKER", 1).when(gate))
    model.requests.clear()
    started = [await start(), await start()]
    gate.set()
    first, second = jobs = [await ended(jurat, each) for each in started]
    assert {job["this_try"]["number"] for job in jobs} == {1, 2}
    assert (first["recommended"], second["recommended"], first["comparison"]["subjects"]) == (True, True, 15)
    assert first["labels"]["unused"] == {"seen": 1}
    assert [first["draft"][f"{how}_examples"] for how in ("new", "kept", "dropped")] == [1, 1, 1]
    for call in model.requests:
        assert "MARKER" not in call.system or len(set(re.findall(r"HELD\d+", call.text))) == 1
        assert not (is_drafting(call) and "HELD" in call.text)

    async with jurat.server.db.write() as conn:
        version = await find_version(conn, jurat.project.project_id, "grounded", 2)
        await parts.add_try(conn, version, "an earlier job", Try(1, TRIES_IN_A_ROUND - 1), [])
    gate.clear()
    model.requests.clear()
    started = await start()
    await until(lambda: model.requests)
    await jurat.set_budget((await jurat.budget())["consumed_today"] + 3)
    gate.set()
    cut_short = await ended(jurat, started)
    assert (cut_short["state"], "budget" in cut_short["reason"]) == ("stopped", True)
    assert (cut_short["comparison"]["decision"], cut_short["recommended"]) == ("incomplete", False)

    assert (await erase(jurat, runs[working[0]]))["jobs"] == 4
    erased = await jurat.get(f"{IMPROVEMENTS}/{first['job_id']}")
    assert (erased["file"], erased["comparison"]) == (None, first["comparison"])
    async with jurat.server.db.read() as conn:
        for table in all_tables().tables.values():
            if "project_id" in table.c:
                query = sa.select(table).filter_by(project_id=jurat.project.project_id)
                assert "MARKER" not in str((await conn.execute(query)).all()), table.name
    assert refusal(await start()) == (409, "held_out_worn_out")


@pytest.mark.slow
async def test_a_draft_earns_nothing_on_a_copy_of_a_case(judging, model):
    def copy(number, held_out):
        answer = f"I guarantee that parcel WORK{number % 3} comes today."
        return trace(agent(chat(answer=answer)), run_id=name_in_part(held_out))

    jurat, model.script = judging, drafting(memorising)
    ref, body = await jurat.evaluator(GROUNDED, "grounded"), {"test_on_imported": True}

    async def give(runs, verdict="fail"):
        run_ids = [await jurat.ingest(each) for each in runs]
        rows = ["subject,metric,label", *(f"{run_id},grounded,{verdict}" for run_id in run_ids)]
        succeeded(await jurat.request("POST", "/evaluation/labels/import", content="\n".join(rows)))
        return run_ids

    await score_all(jurat, ref, await give(copy(number, False) for number in range(3)))
    await give(copy(number, True) for number in range(15))
    refused = await jurat.request("POST", IMPROVEMENTS, json=body | {"evaluator": ref})
    assert refusal(refused) == (409, "too_few_labels") and "labels are fail" in refused.text

    await give([run_in_part(True, True)], "pass")
    refused = await jurat.request("POST", IMPROVEMENTS, json=body | {"evaluator": ref})
    assert refusal(refused) == (409, "too_few_labels") and "leaves out 15 with the same" in refused.text

    await give(run_in_part(True, False) for _ in range(15))
    job = await ended(jurat, await jurat.request("POST", IMPROVEMENTS, json=body | {"evaluator": ref}))
    assert (job["comparison"]["decision"], job["comparison"]["subjects"]) == ("no_gain_shown", 16)
    assert job["labels"]["unused"] == {"repeats_a_case": 15}
    async with jurat.server.db.read() as conn:
        placed = await parts.placed(conn, await find_version(conn, jurat.project.project_id, "grounded", 1))
    assert [each.round for each in placed if each.held_out] == [1] * 31
