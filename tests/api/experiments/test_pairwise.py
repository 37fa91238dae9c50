"""A pairwise judge, through the API and the command line."""

import json
import os
from pathlib import Path

import pytest

from tests.support.console import Visitor
from tests.support.experiments import EXACT, Experiment, crashed, dataset, item, json_lines, right, wrong
from tests.support.judges import unsealed
from tests.support.scripted_model.replies import text
from tests.support.spans import agent, chat, trace

LLMBAR = os.environ.get("JURAT_TEST_LLMBAR")
"""A JSON Lines file of LLMBar's pairs: `input`, `output_1`, `output_2`, and each judge's two `winners`."""


def llmbar_pairs():
    return [json.loads(line) for line in Path(LLMBAR).read_bytes().splitlines()]


def pick(better):
    return text(json.dumps({"explanation": "It is clearer.", "better": better, "status": "scored"}))


def prefers_right_answers(call):
    """Between two right answers or two wrong ones, it picks the first."""
    first, second = (each["text"] != "no idea" for each in unsealed(call.first_message)["the_answers"])
    return pick("B" if second and not first else "A")


async def baseline(jurat, cases, *answers, name="main", keep_outputs=True):
    evaluator = await jurat.evaluator(EXACT)
    experiment = await Experiment.begin(
        jurat, cases, evaluator, experiment_id=name, keep_outputs=keep_outputs
    )
    await experiment.finish(*answers)
    return experiment


def better(jurat):
    return jurat.evaluator({"instructions": "Prefer the right answer."}, "better", "pairwise")


def gate(**limit):
    return {"requirements": [{"evaluator": "better", "statistic": "win_rate", **limit}]}


async def test_shared_items_are_judged_in_both_orders_for_one_charge_each(judging, model):
    model.script = prefers_right_answers
    numbered = [item(number, id=str(number)) for number in range(5)]
    old = [{**answer, "item_id": str(n)} for n, answer in enumerate(map(right, range(5)))]
    old[0]["output"] = old[1]["output"] = "no idea"
    await baseline(judging, await dataset(judging, numbered), *old)
    cases = await dataset(judging, [item(9), *map(item, range(5))])
    experiment = await Experiment.begin(
        judging, cases, await better(judging), baseline="main", gate=gate(floor=0.5)
    )
    report = await experiment.finish(right(9), right(0), right(1), wrong(2), right(3), crashed(4))

    [summary] = report["summaries"]
    counts = {"wins": 2, "losses": 1, "ties": 0, "order_dependent": 1, "crashes": 1}
    assert counts.items() <= summary["pairwise"].items()
    assert summary["pairwise"]["win_rate"]["estimate"] == 0.5
    [finding] = report["decision"]["findings"]
    assert (finding["verdict"], finding["interval"]["estimate"]) == ("inconclusive", 0.5)
    assert (len(model.requests), (await judging.budget())["consumed_today"]) == (8, 4)
    scored = next(each for each in await experiment.evaluations() if each["result"])
    history = await judging.get(f"/evaluation/evaluations/{scored['evaluation_id']}/history")
    details = [entry["detail"] for entry in history["executions"][0]["entries"]]
    assert details.index("judged the first order") < details.index("gave its verdict")


async def test_a_kind_that_works_only_in_experiments_is_offered_nothing_that_refuses_it(judging):
    await better(judging)
    await judging.evaluator({}, "customer", "simulated_user")
    visitor = Visitor(judging.server)
    await visitor.sign_in(judging.key)
    for name, option in (("better", "--evaluator"), ("customer", "--simulator")):
        page = await visitor.read(f"/evaluators/{name}")
        assert "only in experiments" in page and option in page
        assert not any(word in page for word in ("jurat rules", "jurat monitors", "Agreement"))
        ran = await judging.cli("review", "next", f"{name}@1")
        assert "only in experiments" in ran.out + ran.err and "backfill" not in ran.out + ran.err


async def test_it_is_refused_before_the_run_unless_a_baseline_has_outputs(judging):
    cases, judge = await dataset(judging, 1), await better(judging)
    forgetful = await baseline(judging, cases, right(0), keep_outputs=False)
    scores = await judging.get(f"{forgetful.path}/scorecard")
    for named in ({}, {"baseline": "main"}, {"baseline_scores": scores}):
        body = {"dataset": cases, "evaluators": [judge], **named}
        refused = await judging.request("POST", "/experiments", json=body)
        assert (refused.status_code, refused.json()["code"]) == (409, "outputs_not_kept")
        assert "--keep-outputs and without that judge" in refused.json()["detail"]
    await baseline(judging, cases, right(0), name="kept")
    body = {"dataset": cases, "evaluators": [judge], "baseline": "kept"}
    blind = await judging.with_scopes("read", "evaluate", "configure")
    assert (await blind.request("POST", "/experiments", json=body)).status_code == 403


@pytest.mark.slow
async def test_erasing_the_baselines_run_erases_what_the_judge_said_of_its_answer(judging, model):
    model.script = prefers_right_answers
    cases, judge = await dataset(judging, 2), await better(judging)
    run_id = await judging.ingest(trace(agent(chat())))
    await baseline(judging, cases, wrong(0, run_id=run_id), wrong(1))
    first = await Experiment.begin(judging, cases, judge, baseline="main")
    await first.finish(right(0), right(1))
    await judging.request("DELETE", f"/runs/{run_id}/content")
    erased = {
        each["subject_ref"]: each["result"]["explanation"] is None for each in await first.evaluations()
    }
    assert erased == {f"{first.name}/item-0/1": True, f"{first.name}/item-1/1": False}

    later = await Experiment.begin(judging, cases, judge, baseline="main", gate=gate(floor=0.01))
    report = await later.finish(right(0), right(1))
    assert report["summaries"][0]["coverage"]["gaps"] == {"unmeasured": 1}
    assert report["decision"]["verdict"] == "inconclusive"


async def judge_two_files(jurat, folder, items, old, new, floor):
    """Stores two sets of answers as experiments, and judges one against the other with the command."""
    cases = await dataset(jurat, items)
    await baseline(jurat, cases, *old)
    await baseline(jurat, cases, *new, name="change")
    (folder / "better.json").write_text(
        json_lines([{"evaluator_id": "better", "kind": "pairwise", "config": {}}])
    )
    (folder / "gate.json").write_text(json.dumps(gate(floor=floor)))
    words = ["experiments", "judge", "main", "change", "--evaluator", "better.json", "--gate", "gate.json"]
    return await jurat.cli(*words, "--name", "judged", cwd=folder, COLUMNS="200")


@pytest.mark.slow
async def test_two_finished_experiments_are_judged_without_calling_a_target(judging, model, tmp_path):
    model.script = prefers_right_answers
    ran = await judge_two_files(judging, tmp_path, 6, map(right, range(6)), map(wrong, range(6)), 0.5)
    assert ran.code == 1, ran.err
    assert "The win rate is 0.0%" in ran.out
    page = await judging.get("/experiments/judged/report")
    assert page["summaries"][0]["pairwise"]["losses"] == 6
    [other] = (await judging.get("/experiments/judged/report", baseline="change"))["decision"]["findings"]
    assert (other["verdict"], "judged against another baseline" in other["reason"]) == ("inconclusive", True)


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.skipif(not LLMBAR, reason="JURAT_TEST_LLMBAR names no copy of the data")
async def test_replaying_gpt_4s_picks_on_llmbar_gives_its_counts(judging, model, tmp_path):
    pairs, recorded = llmbar_pairs(), {}
    for pair in pairs:
        given, swapped = pair["winners"]["GPT-4"]
        recorded[pair["input"], pair["output_1"], pair["output_2"]] = "A" if given == "1" else "B"
        recorded[pair["input"], pair["output_2"], pair["output_1"]] = "B" if swapped == "1" else "A"

    def replay(call):
        shown = unsealed(call.first_message)
        return pick(recorded[tuple(each["text"] for each in (*shown["case"], *shown["the_answers"]))])

    model.script = replay
    items = [{"id": pair["id"], "input": pair["input"]} for pair in pairs]
    new, old = ([{"item_id": p["id"], "output": p[name]} for p in pairs] for name in ("output_1", "output_2"))
    ran = await judge_two_files(judging, tmp_path, items, old, new, 0.45)
    assert ran.code == 0, ran.err
    found = (await judging.get("/experiments/judged/report"))["summaries"][0]["pairwise"]
    assert [found[name] for name in ("wins", "losses", "ties", "order_dependent")] == [196, 193, 0, 30]


async def test_conversations_are_compared_whole_and_erasing_an_early_turn_reaches_the_copy(judging, model):
    model.script = lambda call: pick("tie")
    cases = await dataset(judging, [item(0, follow_ups=["And then?"])])
    run_ids = [await judging.ingest(trace(agent(chat()))) for _ in range(2)]
    for name, run_id in zip(("main", "change"), run_ids, strict=True):
        turns = [
            {"input": "question-0", "output": f"first of {name}", "run_id": run_id},
            {"input": "And then?", "output": "answer-0"},
        ]
        await baseline(judging, cases, right(0, turns=turns), name=name)
    judge = await better(judging)
    judged = []
    for old, new in (("main", "change"), ("change", "main")):
        judged.append(await Experiment.begin(judging, cases, judge, baseline=old, answers_of=new))
        await judged[-1].reaches("finished")
    shown = unsealed(model.requests[0].first_message)["the_answers"]
    assert [json.loads(each["text"])[0]["agent"] for each in shown] == ["first of main", "first of change"]
    await judging.request("DELETE", f"/runs/{run_ids[0]}/content")
    results = [each["result"] for experiment in judged for each in await experiment.evaluations()]
    assert [(each["choices"], each["explanation"]) for each in results] == [(["tie"], None)] * 2


async def test_a_conversation_that_a_simulator_cut_short_stays_unmeasured_in_its_copy(judging):
    cases = await dataset(judging, [item(0, simulated_user={"goal": "A refund."})])
    user, exact = await judging.evaluator({}, kind="simulated_user"), await judging.evaluator(EXACT)
    source = await Experiment.begin(judging, cases, exact, simulator=user, keep_outputs=True)
    await source.finish({"item_id": "item-0", "simulator_fault": "provider_unavailable"})
    await source.reaches("finished", resumable=1)
    named = {"baseline": source.name, "answers_of": source.name}
    judged = await Experiment.begin(judging, cases, await better(judging), **named)
    await judged.reaches("finished", resumable=0)
    assert [each["state"] for each in await judged.evaluations()] == ["unmeasured"]
