import json

import pytest

from tests.support.calibration import LABELS, erase, label, refusal, runs_answering
from tests.support.client import COMPLETED, GROUNDED, RUN, SESSION, STEP, succeeded
from tests.support.spans import support_run


async def upload(jurat, text):
    return await jurat.request("POST", f"{LABELS}/import?reviewer=synthetic", content=text.encode())


async def test_a_label_records_who_and_how_and_changes_no_result(jurat):
    [run_id] = await runs_answering(jurat, "Friday.")
    result = await jurat.result(await jurat.evaluator(COMPLETED, "grounded"), run_id)
    key = await jurat.with_scopes("evaluate", name="synthetic-reviewer")
    given = await label(key, run_id, "fail", reviewer=None)
    assert (given["reviewer"], given["chosen"]) == ("synthetic-reviewer", "hand_picked")
    assert given["key_id"] == (await key.get("/whoami"))["key_id"]
    assert await jurat.items("/evaluation/results") == [result]
    claimed = {"metric_name": "grounded", "subject_ref": run_id, "label": "pass", "chosen": "random"}
    assert (await jurat.request("POST", LABELS, json=claimed)).status_code == 400


async def test_the_newest_label_stands_until_it_is_deleted(jurat):
    [run_id] = await runs_answering(jurat, "Friday.")
    first, second = await label(jurat, run_id, "pass"), await label(jurat, run_id, "fail")
    assert await jurat.items(LABELS) == [second]
    assert await jurat.items(LABELS, with_replaced=True) == [second, first | {"replaced": True}]
    stranger = await jurat.server.project()
    assert await stranger.items(LABELS) == []
    assert (await stranger.request("DELETE", f"{LABELS}/{second['label_id']}")).status_code == 404
    succeeded(await jurat.request("DELETE", f"{LABELS}/{second['label_id']}"))
    assert await jurat.items(LABELS) == [first]


async def test_a_note_is_transcript_content(judging):
    [run_id] = await runs_answering(judging, "Friday.")
    assert (await label(judging, run_id, "fail", note="Wrong day."))["note"] == "Wrong day."
    [seen] = await (await judging.with_scopes("read")).items(LABELS)
    assert (seen["note"], "content:read" in seen["note_withheld"]) == (None, True)
    await judging.set_policy(model_transcript={"read": "deny"})
    assert (await judging.items(LABELS))[0]["note"] is None


async def test_notes_go_with_their_run_or_any_run_of_their_session(judging):
    in_session = support_run(gen_ai__conversation__id="chat-1")
    erased, kept = await judging.ingest(in_session), await judging.ingest(support_run())
    await label(judging, kept, "pass", note="Kept.")
    await label(judging, erased, "fail", note="Of the run.")
    await label(judging, "chat-1", "fail", note="Of the session.", subject_kind=SESSION)
    assert (await erase(judging, erased))["notes"] == 2
    left = [(each["label"], each["note"]) for each in await judging.items(LABELS)]
    assert left == [("fail", None), ("fail", None), ("pass", "Kept.")]
    late = await upload(judging, f"subject,metric,label,note\n{erased},other,fail,Quotes it\n")
    assert refusal(late) == (409, "content_erased")


async def test_a_file_labels_runs_steps_and_sessions_once(judging, tmp_path):
    run_id = await judging.ingest(support_run(gen_ai__conversation__id="chat-1"))
    await judging.evaluator(COMPLETED, "grounded")
    file = tmp_path / "synthetic.csv"
    rows = [
        f"{run_id.upper()},grounded,PASS,,1",
        f'{run_id}/{3:016x},grounded,no,"a, b",2',
        "chat-1,tone,fail,,3",
    ]
    file.write_text("\r\n".join(["Run ID,Metric,Label,Note,Ticket", *rows]), encoding="utf-8-sig")
    ran = await judging.cli("labels", "import", file, "--reviewer", "synthetic")
    assert ran.out.splitlines() == [
        "Labels added: 3 (0 replace another). Unchanged: 0.",
        "These columns were not imported: Ticket.",
        "No evaluator has these metrics yet: tone.",
    ]
    stored = [(each["subject_kind"], each["label"], each["note"]) for each in await judging.items(LABELS)]
    assert stored == [(SESSION, "fail", None), (STEP, "fail", "a, b"), (RUN, "pass", None)]
    again = succeeded(await upload(judging, file.read_text().replace("PASS", "fail")))
    assert (again["added"], again["replaced"], again["unchanged"]) == (1, 1, 2)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("nowhere,grounded,pass", "no run, step or session 'nowhere'"),
        ("{run}/ffffffffffffffff,grounded,pass", "no run, step or session"),
        ("{run},is it good,pass", "the metric is 'is it good'"),
        ("{upper},grounded,fail", "already has a label"),
        ("{run},tone,maybe", "Write pass or fail"),
    ],
)
async def test_one_bad_row_refuses_the_file_and_names_its_line(jurat, row, cause):
    [run] = await runs_answering(jurat, "Friday.")
    text = f"subject,metric,label\n{run},grounded,pass\n{row.format(run=run, upper=run.upper())}\n"
    detail = (await upload(jurat, text)).json()["detail"]
    assert (detail.partition(":")[0], cause in detail) == ("Line 3", True)
    assert await jurat.items(LABELS) == []


async def test_a_label_for_a_mistyped_metric_is_kept_with_a_warning(jurat):
    [run_id] = await runs_answering(jurat, "Friday.")
    await jurat.evaluator(COMPLETED, "grounded")
    ran = await jurat.cli("labels", "add", "groundde", run_id, "pass", "--reviewer", "synthetic")
    assert "No evaluator has the metric groundde" in ran.out
    body = {"metric_name": "grounded", "subject_ref": run_id, "label": "pass", "reviewer": "synthetic"}
    assert (await jurat.post(LABELS, body))["unknown_metric"] is False
    assert len(await jurat.items(LABELS)) == 2


async def test_a_version_scores_the_labelled_subjects_once_and_stops_with_the_budget(judging, model):
    ref = await judging.evaluator(GROUNDED | {"evidence": ["model_transcript"]}, "grounded")
    scored, new, erased, other = await runs_answering(judging, "Friday.", "Monday.", "Soon.", "Never.")
    await judging.result(ref, scored)
    for run_id, metric in ((scored, "grounded"), (new, "grounded"), (erased, "grounded"), (other, "tone")):
        await label(judging, run_id, "pass", metric)
    await erase(judging, erased)
    await judging.set_budget(1)
    stopped = await judging.cli("labels", "score", "grounded@1")
    assert (stopped.code, "429" in stopped.err) == (1, True)
    await judging.set_budget(10)
    ran = await judging.cli("labels", "score", "grounded@1", "--json")
    assert json.loads(ran.out) == {"scored": 1, "already_scored": 1, "unmeasured": 1}
    assert len(model.requests) == 2
