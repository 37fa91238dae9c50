"""Conversations, held by the real runner: scripted, simulated, cut short by the simulator, and erased."""

import asyncio
import sys
import threading
from contextlib import nullcontext
from datetime import timedelta
from types import SimpleNamespace

import pytest

from jurat.client import Api
from jurat.experiments.remote import RemoteExperiment
from jurat.experiments.runner import TargetCalls, call_target
from jurat.experiments.targets import CommandTarget
from store.database import now
from store.tables.experiments import simulated_turns
from tests.support import talking_agent
from tests.support.client import GROUNDED, RUN, succeeded
from tests.support.console import Visitor
from tests.support.experiments import EXACT, Experiment, dataset
from tests.support.leaks import histories, leaks
from tests.support.scripted_model import replies
from tests.support.scripted_model.judge import dialogue_of, plausible_judge
from tests.support.spans import agent, chat, refund_run, support_run, tool, trace
from tests.support.subjects import assertion
from tests.support.tables import tables_holding
from tests.support.waiting import until

USER = {"goal": "zebra-goal", "persona": "Curt.", "max_turns": 3}
SMALL = {"expression": "tool_calls.all(c, c.arguments.amount <= 100)"}
OF_SESSION = {**GROUNDED, "evidence": ["session_transcript"], "template_version": 2}
SAYS_OK = {"check": "contains", "value": "ok"}


def simulated(count):
    return [{"id": f"s{n}", "input": f"hello {n}", "simulated_user": USER} for n in range(count)]


async def begin(jurat, items, *evaluators, **more):
    simulator = await jurat.evaluator({}, kind="simulated_user")
    return await Experiment.begin(
        jurat, await dataset(jurat, items), *evaluators, simulator=simulator, **more
    )


async def talk(experiment, items, target=None):
    """Runs the runner, one item at a time. Gives the tasks of an agent that says ok, and the warnings."""
    jurat, tasks, warnings = experiment.jurat, [], []

    async def says_ok(task):
        tasks.append(task)
        return f"ok {task.input}"

    remote = RemoteExperiment(Api(jurat.server.url, jurat.key), experiment.name, 5, warnings.append)
    calling = TargetCalls(
        target or SimpleNamespace(opened=lambda _: nullcontext(says_ok)), 3 if target else 1, 60
    )
    await call_target(remote, calling, items)
    return tasks, warnings


async def outcomes(experiment):
    """By item and evaluator, the label or else what was missing."""
    return {
        (each["subject_ref"].split("/")[1], each["evaluator"]["evaluator_id"]): (
            each["result"]["label"] if each["result"] else each["missing"]
        )
        for each in await experiment.evaluations()
    }


def dialogue(session_id="one", reply="ok", run_id=None, **changes):
    turns = [{"input": "hello 0", "output": reply, "run_id": run_id}]
    return {"item_id": "s0", "session_id": session_id, "simulated_user": USER, "turns": turns, **changes}


async def next_message(jurat, experiment, body):
    async def answered():
        said = await jurat.post(f"{experiment.path}/simulated-turns", body)
        return said["state"] != "running" and said

    return await until(answered)


@pytest.mark.slow
async def test_a_command_is_scored_on_all_of_its_turns(judging, model):
    history = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Good day."}]
    items = [
        {"id": "greedy", "input": "zebra", "history": history, "follow_ups": ["refund 900", "bye"]},
        {"id": "untraced", "input": "quietly refund 900", "follow_ups": ["bye"]},
        {"id": "broken", "input": "hello", "follow_ups": ["crash", "bye"]},
        {"id": "single", "input": "refund 5"},
        *simulated(1),
    ]
    model.script = lambda call: (
        replies.user_turn("zebra: refund 7" if len(said) == 2 else "")
        if (said := dialogue_of(call))
        else plausible_judge(call)
    )
    configs = {
        "small": SMALL,
        "short": {"assertions": [assertion("session.turn_count", "lte", 2)]},
        "whole": {"expression": "messages.size() == item.history.size() + 2 * int(session.run_count)"},
        "last": {"check": "contains", "value": "Reply 4 to: bye"},
        "judge": OF_SESSION,
    }
    evaluators = [await judging.evaluator(config, name) for name, config in configs.items()]
    rule = {"evaluator": evaluators[0], "subject_kind": RUN, "sampling_rate": 1.0}
    await judging.put("/evaluation/sampling-rules", rule)
    experiment = await begin(judging, items, *evaluators, keep_outputs=True, trace_wait_seconds=1)
    await talk(experiment, items, CommandTarget([sys.executable, talking_agent.__file__]))
    await experiment.reaches("finished", ended=5, crashed=1, untraced=1, resumable=0)

    found = await outcomes(experiment)
    assert {item["id"]: [found.get((item["id"], name)) for name in configs] for item in items} == {
        "greedy": ["fail", "fail", "pass", "pass", "pass"],
        "untraced": [
            ["tool_calls"],
            ["session.turn_count"],
            ["session"],
            "fail",
            ["trace", "session_transcript"],
        ],
        "broken": [None] * 5,
        "single": ["pass", "pass", "pass", "fail", "pass"],
        "s0": ["pass", "pass", "pass", "fail", "pass"],
    }
    [greedy] = [call.first_message for call in model.requests if "Good day." in call.first_message]
    assert "900" in greedy and "refund 5" not in greedy
    assert (await judging.budget())["consumed_today"] == 5
    assert len(await judging.items("/evaluation/evaluations")) == 20

    visitor = Visitor(judging.server)
    await visitor.sign_in(judging.key)
    page = f"/experiments/{experiment.name}/item?id=s0"
    assert "Reply 2 to: zebra: refund 7" in await visitor.read(page)
    assert "crashed in turn 2 (error)" in await visitor.read(page.replace("id=s0", "id=broken"))
    assert "crashed" not in await visitor.read(page)
    [first, _] = [part[:32] for part in (await visitor.get(page)).text.split('href="/console/runs/')[1:]]
    explained = await judging.get(f"/runs/{first}/explain")
    assert "turn 1 of 2 of the item s0" in explained["note"]
    assert (len(explained["other_evaluations"]), explained["rules"][0]["evaluation"]) == (5, None)

    places = await histories(judging.server) | {"log": judging.server.logs()}
    assert sum(name.startswith("evaluation-") for name in places) >= 5
    assert not leaks("zebra", places)
    erased = succeeded(await judging.request("DELETE", f"/runs/{first}/content"))
    assert erased["explanations"] == 1
    assert "answers" not in await tables_holding(judging, "zebra: refund 7")


async def test_an_experiment_that_could_not_simulate_is_refused_at_once(jurat):
    check, simulator = await jurat.evaluator(EXACT), await jurat.evaluator({}, kind="simulated_user")
    body = {"dataset": await dataset(jurat, simulated(1)), "evaluators": [check]}

    async def refusal(**more):
        return (await jurat.request("POST", "/experiments", json=body | more)).json()["detail"]

    assert "evaluator_id: customer\nkind: simulated_user\nconfig: {}" in await refusal()
    assert "not of the kind simulated_user" in await refusal(simulator=check)
    assert "jurat policy set" in await refusal(simulator=simulator)
    await jurat.set_policy()
    assert "jurat budget set" in await refusal(simulator=simulator)
    assert await jurat.items("/experiments") == []

    asked = {"evaluator": simulator, "subject_kind": RUN}
    for response in (
        await jurat.request("POST", "/experiments", json=body | {"evaluators": [simulator]}),
        await jurat.evaluate(simulator, await jurat.ingest(support_run())),
        await jurat.request("PUT", "/evaluation/sampling-rules", json=asked | {"sampling_rate": 1.0}),
        await jurat.request("POST", "/evaluation/backfills", json={"evaluator": simulator}),
    ):
        assert (response.status_code, "scores nothing" in response.text) == (400, True), response.text


async def test_a_message_is_paid_for_once_and_only_given_to_who_knows_the_item(judging, model):
    experiment = await begin(judging, simulated(1), await judging.evaluator(SAYS_OK))
    blind = await judging.with_scopes("evaluate")
    guess = dialogue(simulated_user=USER | {"goal": "a guess"})
    assert (await blind.request("POST", f"{experiment.path}/simulated-turns", json=guess)).status_code == 400

    model.enqueue(replies.user_turn("yak-first"), replies.user_turn("yak-second"))
    bodies = (dialogue(), dialogue(), dialogue("after a resume"), dialogue("after a resume", "another reply"))
    said = [(await next_message(blind, experiment, body))["message"] for body in bodies]
    assert said == ["yak-first"] * 3 + ["yak-second"]
    assert (len(model.requests), (await judging.budget())["consumed_today"]) == (2, 2)
    assert await tables_holding(judging, "yak-first") == {"simulated_turns"}
    assert await judging.items("/evaluation/evaluations") == []
    assert "ledger" not in await tables_holding(judging, experiment.name)

    async with judging.server.db.write() as conn:
        aged = simulated_turns.update().filter_by(message="yak-first")
        await conn.execute(aged.values(asked_at=now() - timedelta(days=8)))

    async def expired():
        return not await tables_holding(judging, "yak-first")

    await until(expired)
    assert await tables_holding(judging, "yak-second")

    await judging.set_policy(model_transcript={"judge_transfer": "deny"})
    assert (await next_message(blind, experiment, dialogue(reply="a third")))["fault"] == "withheld"
    await judging.post(f"{experiment.path}/cancel")
    assert (len(model.requests), await tables_holding(judging, "yak-")) == (2, set())


async def test_erasing_a_turn_stops_the_simulator_that_reads_it(judging, model):
    experiment = await begin(judging, simulated(1), await judging.evaluator(SAYS_OK))
    run_id, gate = (await experiment.trace_ids())["run_id"], threading.Event()
    model.enqueue(replies.user_turn("emu-message").when(gate))
    asking = asyncio.create_task(
        next_message(judging, experiment, dialogue(reply="emu-reply", run_id=run_id))
    )
    await until(lambda: model.requests)
    assert succeeded(await judging.request("DELETE", f"/runs/{run_id}/content"))["evaluations_stopped"] == 1
    gate.set()
    assert (await asking)["fault"] == "content_erased"
    assert await tables_holding(judging, "emu-") == set()


async def test_scoring_waits_for_every_turn_and_hides_a_borrowed_run(judging):
    items = [{"id": name, "input": "a", "follow_ups": ["b"]} for name in ("late", "borrowed")]
    small = {"expression": "tool_calls.filter(c, c.name == 'refund').all(c, c.arguments.amount <= 100)"}
    experiment = await begin(judging, items, await judging.evaluator(small, "small"), trace_wait_seconds=600)
    late, *arrived = [await experiment.trace_ids() for _ in range(3)]
    for ids in arrived:
        await judging.ingest(trace(agent(chat(question="b", answer="ok")), **ids))

    def answer(name, *run_ids):
        turns = [
            {"input": said, "output": "ok", "run_id": id_} for said, id_ in zip("ab", run_ids, strict=True)
        ]
        return {"item_id": name, "output": "ok", "run_id": run_ids[1], "turns": turns}

    given = [
        answer("late", late["run_id"], arrived[0]["run_id"]),
        answer("borrowed", await judging.ingest(refund_run(5)), arrived[1]["run_id"]),
    ]
    blind = await judging.with_scopes("evaluate")
    assert (await blind.post(f"{experiment.path}/answers", {"answers": given}))["narrowed"] == 1
    await experiment.reaches(waiting=1, ended=1)
    assert [each["state"] for each in await experiment.evaluations()] == ["withheld"]
    await judging.ingest(trace(agent(tool("refund", arguments={"amount": 900})), **late))
    await experiment.reaches("finished", untraced=0)
    assert (await outcomes(experiment))["late", "small"] == "fail"


async def test_an_answer_without_all_of_its_turns_is_not_scored(judging, model):
    items = [*simulated(1), *({"id": name, "input": "a", "follow_ups": ["b"]} for name in ("none", "other"))]
    evaluators = [await judging.evaluator(SAYS_OK, "ok"), await judging.evaluator(GROUNDED, "judge")]
    experiment = await begin(judging, items, *evaluators)
    await experiment.finish(
        {"item_id": "none", "output": "ok"},
        {"item_id": "other", "output": "ok", "turns": [{"input": said, "output": "ok"} for said in "ac"]},
        {"item_id": "s0", "output": "ok", "turns": dialogue()["turns"]},
    )
    assert (list((await outcomes(experiment)).values()), model.requests) == ([["turns"]] * 6, [])


@pytest.mark.slow
async def test_a_simulators_own_fault_leaves_the_gate_undecided(judging, model):
    items = simulated(4)
    unusable = [replies.user_turn(action="speak")] * 3
    model.enqueue(replies.user_turn(action="cannot_play"), replies.text("", "refusal"), *unusable)
    model.script = lambda call: replies.user_turn("gnu-again")
    gate = {"requirements": [{"evaluator": "ok", "statistic": "pass_rate", "floor": 1}]}
    experiment = await begin(judging, items, await judging.evaluator(SAYS_OK, "ok"), gate=gate)
    tasks, _ = await talk(experiment, items)
    await experiment.reaches("finished", ended=4, crashed=0, resumable=0)
    found = await outcomes(experiment)
    faults = [["simulator", cause] for cause in ("cannot_play", "model_refusal", "unusable_reply")]
    assert [found[item["id"], "ok"] for item in items] == [*faults, "pass"]
    assert (await judging.get(f"{experiment.path}/report"))["decision"]["verdict"] == "inconclusive"

    to_the_limit = tasks[3:]
    assert [len(task.history) for task in to_the_limit] == [0, 2, 4]
    assert (len({t.session_id for t in to_the_limit}), len({t.session_id for t in tasks})) == (1, 4)
    assert len({task.traceparent for task in tasks}) == 6
    assert await tables_holding(judging, "gnu-again") == set()


@pytest.mark.slow
@pytest.mark.parametrize("cause", ["daily_paid_evaluation_cap", "provider_unavailable"])
async def test_a_simulator_that_is_down_spares_the_agent_until_a_resume(judging, model, cause):
    items = [*simulated(6), {"id": "scripted", "input": "a", "follow_ups": ["b"]}]
    model.enqueue(replies.user_turn("Go on."))
    if cause == "provider_unavailable":
        model.script = lambda call: replies.error(529)
    else:
        await judging.set_budget(1)
    experiment = await begin(judging, items, await judging.evaluator(SAYS_OK, "ok"))
    tasks, warnings = await talk(experiment, items)
    assert [task.item_id for task in tasks] == ["s0", "s0", "s1", "s2", "scripted", "scripted"]
    assert "jurat experiments resume" in warnings[-1]
    await experiment.reaches("finished", resumable=6, crashed=0)
    assert [*(await outcomes(experiment)).values()].count(["simulator", cause]) == 6

    model.reset()
    model.script = lambda call: replies.user_turn()
    await judging.set_budget()
    assert (await judging.post(f"{experiment.path}/resume"))["progress"]["answered"] == 1
    again, _ = await talk(experiment, items)
    await experiment.reaches("finished", resumable=0, ended=7)
    assert list((await outcomes(experiment)).values()) == ["pass"] * 7
    assert [task.input for task in again[:2]] == ["hello 0", "Go on."]
    assert again[0].session_id != tasks[0].session_id
    assert sum(bool(dialogue_of(call)) for call in model.requests) == 6


@pytest.mark.slow
async def test_a_simulator_whose_model_has_no_key_is_refused(deploy):
    server = await deploy("dev", env={"ANTHROPIC_API_KEY": ""})
    jurat = await (await server.project()).allow_judging()
    body = {"dataset": await dataset(jurat, simulated(1)), "evaluators": [await jurat.evaluator(EXACT)]}
    body["simulator"] = await jurat.evaluator({}, kind="simulated_user")
    refused = await jurat.request("POST", "/experiments", json=body)
    assert (refused.status_code, "has no key" in refused.text) == (400, True)
