import pytest

from tests.support.client import COMPLETED, INTENT
from tests.support.console import signed_in
from tests.support.experiments import Experiment, dataset, right
from tests.support.judges import unsealed
from tests.support.problems import refused
from tests.support.scripted_model import replies
from tests.support.spans import agent, chat, long_run, support_run, trace

E = "/evaluation"


async def classified(jurat, model, evaluator, *choices, run=None):
    model.enqueue(replies.classification(*choices))
    run_id = await jurat.ingest(run or support_run())
    await jurat.result(evaluator, run_id)
    return run_id


async def test_a_result_has_choices_and_no_score_and_is_charged_once(judging, model):
    model.enqueue(replies.classification("Delivery ", explanation="It asks where."))
    intent, run_id = await judging.evaluator(INTENT), await judging.ingest(support_run())
    result = await judging.result(intent, run_id)
    assert (result["choices"], result["score"], result["label"]) == (["delivery"], None, "classified")
    assert await judging.result(intent, run_id) == result
    [call] = model.requests
    assert "Money back." in call.system and (await judging.budget())["consumed_today"] == 1
    [row] = await judging.items(f"{E}/results/export", explanations=True)
    assert (row["choices"], row["explanation"]) == (["delivery"], "It asks where.")
    as_csv = ("results", "export", "--format", "csv")
    assert "--choices" in (await judging.cli(*as_csv)).err
    assert (await judging.cli(*as_csv, "--choices")).out.rstrip().endswith('"[""delivery""]"')
    await judging.request("DELETE", f"/runs/{run_id}/content")
    assert [(r["choices"], r["explanation"]) for r in await judging.items(f"{E}/results")] == [
        (["delivery"], None)
    ]


@pytest.mark.parametrize("choices", [("made up",), ("refund", "delivery"), ()])
async def test_a_reply_outside_the_choices_is_unusable(judging, model, choices):
    model.enqueue(replies.classification(*choices))
    response = await judging.evaluate(INTENT | {"max_attempts": 1}, await judging.ingest(support_run()))
    refused(response, 502, "unusable_reply")


@pytest.mark.parametrize("change", [{"pass_threshold": 0.5}, {"choices": ["a", "A"]}, {"choices": ["a"]}])
async def test_a_config_that_cannot_classify_is_refused(jurat, change):
    body = {"evaluator_id": "a", "kind": "classifier", "config": INTENT | change}
    refused(await jurat.request("POST", f"{E}/evaluators", json=body), 400, "invalid_request", *change)


async def test_none_of_several_choices_may_apply(judging, model):
    model.enqueue(replies.classification())
    config = INTENT | {"multiple": True, "choices": ["classified", "public"]}
    result = await judging.result(
        await judging.evaluator(config, "kind"), await judging.ingest(support_run())
    )
    assert (result["choices"], await judging.run_ids("result:kind=classified")) == ([], set())


async def test_a_long_run_is_classified_from_what_each_part_had(judging, model):
    model.enqueue(replies.classification("refund"), replies.classification(status="cannot_judge"))
    config = INTENT | {"max_evidence_chars": 10_000, "multiple": True}
    result = await judging.result(config, await judging.ingest(long_run(20_000)))
    [picked] = unsealed(model.requests[-1].first_message, "notes")["choices"]
    assert result["provenance"]["evidence_parts"] > 2 and picked["picked_in_parts"][:2] == [1, 3]


async def test_choices_have_shares_and_filter_and_group_other_scores(judging, model):
    intent = await judging.evaluator(INTENT | {"multiple": True}, "intent")
    both = await classified(judging, model, intent, "refund", "delivery")
    failed = await classified(
        judging, model, intent, "refund", run=trace(agent(chat(answer="No."), error="Down."))
    )
    reliable, unclassified = await judging.evaluator(COMPLETED), await judging.ingest(support_run())
    for run_id in (both, failed, unclassified):
        await judging.result(reliable, run_id)

    [shares] = (await judging.get(f"{E}/summaries", **intent))["items"]
    assert (shares["scored"], shares["mean"], shares["pass_rate"]) == (2, None, None)
    assert [(c["name"], c["share"]["estimate"]) for c in shares["choices"]] == [
        ("refund", 1),
        ("delivery", 0.5),
        ("other", 0),
    ]
    assert 0 < shares["choices"][1]["share"]["low"] < 0.5 < shares["choices"][1]["share"]["high"]
    [grouped] = (await judging.get(f"{E}/summaries", **reliable, group_by="result:intent"))["items"]
    assert {g["value"]: (g["passed"], g["scored"]) for g in grouped["groups"]} == {
        "refund": (1, 2),
        "delivery": (1, 1),
        None: (1, 1),
    }
    [split] = (await judging.get(f"{E}/summaries", **intent, group_by="status", every="1w"))["items"]
    delivery = [
        c["count"]
        for row in split["groups"] + split["periods"][-1:]
        for c in row["choices"]
        if c["name"] == "delivery"
    ]
    assert delivery == [1, 0, 1]
    assert (
        "refund 100.0%"
        in (await judging.cli("results", "summary", "--evaluator", "intent", "--group-by", "status")).out
    )
    assert await judging.run_ids("result:intent@1=delivery") == {both}
    typo = await judging.request("GET", "/runs", params={"where": "result:intent=refnud"})
    refused(typo, 400, "invalid_request", "refund, delivery, other")
    watch = {"monitor_id": "m", "evaluator": intent, "ceiling": 0.2}
    refused(await judging.request("PUT", f"{E}/monitors", json=watch), 400, "invalid_request", "choice")
    assert (await judging.put(f"{E}/monitors", watch | {"choice": "delivery"}))["value"]["estimate"] == 0.5
    visitor = await signed_in(judging)
    for page in ("", "/evaluators/intent", f"/runs/{both}", "/evaluations", "/monitors"):
        assert "delivery" in await visitor.read(page)


@pytest.mark.slow
async def test_choices_are_labelled_and_checked_for_agreement(judging, model):
    intent = await judging.evaluator(INTENT, "intent")
    runs = [
        await classified(judging, model, intent, choice)
        for choice in ("refund", "refund", "delivery", "other")
    ]
    label = {"metric_name": "intent", "subject_ref": runs[0]}
    refused(
        await judging.request("POST", f"{E}/labels", json=label | {"label": "pass"}),
        400,
        "invalid_request",
        "refund",
    )
    assert (await judging.post(f"{E}/labels", label | {"label": "Refund"}))["choices"] == ["refund"]
    rows = "".join(
        f"{run},intent,{said}\n"
        for run, said in zip(runs[1:], ("delivery", "delivery", "other"), strict=True)
    )
    assert (
        await judging.request("POST", f"{E}/labels/import", content=f"subject,metric,label\n{rows}")
    ).is_success

    path = f"{E}/evaluators/intent/versions/1"
    report = await judging.get(f"{path}/choice-agreement")
    refund = report["figures"]["choices"][0]
    assert (report["figures"]["accuracy"]["estimate"], report["figures"]["kappa"]) == (
        0.75,
        pytest.approx(7 / 11),
    )
    assert (refund["precision"]["estimate"], refund["figures"]["true_positive_rate"]["estimate"]) == (0.5, 1)
    assert [each["label"]["subject_ref"] for each in report["disagreements"]] == [runs[1]]
    refused(await judging.request("GET", f"{path}/corrected-rate"), 400, "not_pass_or_fail")
    assert "75.0%" in (await judging.cli("evaluators", "agreement", "intent@1")).out

    visitor, [draw] = await signed_in(judging), (await judging.post(f"{path}/review"))["items"]
    assert "Money back." in await visitor.read(f"/review/draws/{draw['draw_id']}")
    await visitor.post(f"/review/draws/{draw['draw_id']}/label", choice="other")
    assert "You said other" in await visitor.read(f"/review/draws/{draw['draw_id']}")
    assert "1 were drawn at random" in await visitor.read("/review/agreement/intent")

    await judging.post(
        f"{E}/evaluators/intent/versions", {"config": INTENT | {"choices": ["delivery", "money"]}}
    )
    await judging.result(
        {"evaluator_id": "intent", "version": 2}, unsure := await judging.ingest(support_run())
    )
    await judging.post(f"{E}/labels", label | {"subject_ref": unsure, "label": "refund"})
    assert (await judging.get(f"{E}/evaluators/intent/versions/2/choice-agreement"))["foreign_labels"] == 1


async def test_an_experiment_reports_and_gates_a_choices_share(judging):
    short = await judging.evaluator(
        {"expression": "output == 'answer-0' ? 'first' : 'later'", "choices": ["first", "later"]}, "which"
    )
    cases, whole = await dataset(judging, 40), {"requirements": [{"evaluator": "which", "floor": 0.5}]}
    body = {"dataset": cases, "evaluators": [short], "gate": whole}
    refused(
        await judging.request("POST", "/experiments", json=body), 400, "invalid_request", "Name the choice"
    )
    for limit in ({"max_regression": 0.1}, {"statistic": "p10", "ceiling": 0.1}):
        body["gate"] = {"requirements": [{"evaluator": "which", "choice": "later", **limit}]}
        refused(
            await judging.request("POST", "/experiments", json=body), 400, "invalid_request", "only a floor"
        )
    gate = {
        "requirements": [{"evaluator": "which", "choice": name, "floor": 0.5} for name in ("later", "first")]
    }
    experiment = await Experiment.begin(judging, cases, short, gate=gate)
    report = await experiment.finish(*map(right, range(40)))
    assert [(f["evaluator"], f["verdict"]) for f in report["decision"]["findings"]] == [
        ("which/later", "pass"),
        ("which/first", "fail"),
    ]
    [summary] = report["summaries"]
    assert (summary["mean"], summary["coverage"]["measured"], summary["choices"][0]["mean"]["estimate"]) == (
        None,
        40,
        1 / 40,
    )
    assert "Share of each choice" in await (await signed_in(judging)).read(f"/experiments/{experiment.name}")

    later = await Experiment.begin(judging, cases, short, baseline=experiment.name)
    parts = (await later.finish(*(right(n) | {"output": "answer-0"} for n in range(40))))["comparison"][
        "parts"
    ]
    assert [(each["name"], each["mean"]["estimate"]) for each in parts] == [
        ("which/first", 0.975),
        ("which/later", -0.975),
    ]
    assert "against the baseline" in await (await signed_in(judging)).read(f"/experiments/{later.name}")
