import asyncio
import json
import signal
import sys
from xml.etree import ElementTree

import pytest

from tests.support.client import GATED
from tests.support.experiments import EXACT, Experiment, dataset, item, json_lines, right
from tests.support.scripted_model import replies
from tests.support.waiting import until

ECHO = r"""read -r item; n=$(echo "$item" | sed 's/.*question-\([0-9]*\).*/\1/'); echo $n >> calls"""


def files(folder, items, script="", **more):
    """The options for a run whose target logs its calls, runs `script`, and answers correctly."""
    evaluator = {"evaluator_id": "exact", "kind": "EVALUATOR_KIND_OUTPUT_CHECK", "config": EXACT}
    (folder / "cases.jsonl").write_text(json_lines(map(item, range(items))))
    (folder / "agent.sh").write_text(f"{ECHO}\n{script}\necho answer-$n\n")
    for name, document in {"exact": evaluator, **more}.items():
        (folder / f"{name}.json").write_text(json.dumps(document))
    return ["experiments", "run", "--dataset", "cases.jsonl", "--evaluator", "exact.json"]


def floor(limit):
    return {"requirements": [{"evaluator": "exact", "statistic": "pass_rate", "floor": limit}]}


@pytest.mark.slow
async def test_crashes_and_timeouts_fail_a_gate_in_every_format(jurat, tmp_path):
    run = files(tmp_path, 3, "env > env-$n; [ $n = 1 ] && exit 7", gate=floor(1))
    reports = [
        "--json",
        "--junit",
        "out/gate.xml",
        "--markdown",
        "out/gate.md",
        "--export",
        "out/scores.json",
    ]
    ran = await jurat.cli(*run, "--command", "sh agent.sh", "--gate", "gate.json", *reports, cwd=tmp_path)
    assert ran.code == 1, ran.err
    assert "item-1: it exited with code 7" in ran.err
    assert json.loads(ran.out)["summaries"][0]["coverage"]["gaps"] == {"crashed": 1}
    assert ElementTree.parse(tmp_path / "out/gate.xml").getroot().get("failures") == "1"
    assert "Gate: fail" in (tmp_path / "out/gate.md").read_text()
    assert "answer-" not in (tmp_path / "out/scores.json").read_text()
    assert jurat.key not in (tmp_path / "env-0").read_text()

    slow = await jurat.cli(
        *run, "--command", "sleep 600", "--timeout", "0.05", "--name", "slow", cwd=tmp_path
    )
    assert (slow.code, "crashed on every item" in slow.err) == (1, True)
    assert {each["crash"] for each in await jurat.items("/experiments/slow/answers")} == {"timeout"}
    assert (await jurat.get("/evaluation/evaluators/exact"))["version_count"] == 1


@pytest.mark.slow
async def test_an_interrupted_experiment_resumes_without_repeating_an_item(jurat, tmp_path):
    await jurat.set_policy()
    run = files(tmp_path, 4, "[ $n = 2 ] && [ ! -e resumed ] && sleep 600")
    target = ["--command", "sh agent.sh", "--concurrency", "1"]
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "cli.main", *run, *target, "--name", "long"),
        cwd=tmp_path,
        env={**jurat.server.env, "JURAT_URL": jurat.server.url, "JURAT_API_KEY": jurat.key},
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        await until(lambda: (tmp_path / "calls").exists() and "2" in (tmp_path / "calls").read_text(), 120)
    finally:
        process.send_signal(signal.SIGINT)
    assert b"jurat experiments resume long" in (await process.communicate())[1]
    assert process.returncode == 130

    (tmp_path / "resumed").touch()
    report = (await jurat.cli("experiments", "resume", "long", *target, "--json", cwd=tmp_path)).json
    assert report["summaries"][0]["coverage"]["gaps"] == {}
    assert (tmp_path / "calls").read_text().split() == ["0", "1", "2", "2", "3"]


@pytest.mark.slow
async def test_a_runner_lists_the_calls_that_await_approval_and_can_detach(judging, model, tmp_path):
    model.enqueue(replies.tool_use(("test__gated", {"query": "A-1042"})))
    await judging.evaluator(GATED, "judge")
    (tmp_path / "outputs.csv").write_text("id,output\nitem-0,answer-0\nitem-1,answer-1\n")
    options = ["--evaluator", "judge@1", "--outputs", "outputs.csv", "--name", "gated", "--detach"]
    ran = await judging.cli(*files(tmp_path, 3), *options, cwd=tmp_path)
    [approval] = await judging.pending_approvals()
    assert ran.code == 0, ran.err
    assert f"jurat approvals approve {approval['approval_id']}" in ran.err
    await judging.decide(approval)
    report = (await judging.cli("experiments", "resume", "gated", "--json")).json
    assert [each["coverage"]["gaps"] for each in report["summaries"]] == [{"not_run": 1}] * 2


async def test_too_few_items_have_an_exit_code_of_their_own_and_a_grown_dataset_still_compares(
    jurat, tmp_path
):
    files(tmp_path, 0, gate=floor(0.9))
    exact = await jurat.evaluator(EXACT, "exact")
    for name, count in (("few", 3), ("more", 4)):
        experiment = await Experiment.begin(jurat, await dataset(jurat, count), exact, experiment_id=name)
        await experiment.finish(*map(right, range(count)))
    few, changed = await asyncio.gather(
        jurat.cli("gates", "check", "gate.json", "few", cwd=tmp_path),
        jurat.cli("experiments", "compare", "few", "more"),
    )
    assert (few.code, "more items would decide" in few.out) == (3, True)
    assert (changed.code, "3 items shared, 1 added" in changed.out) == (0, True)


async def test_a_dataset_survives_export_and_import_with_no_cell_a_formula(jurat, tmp_path):
    await jurat.set_policy()
    await dataset(jurat, [item(0, input="=1+1", expected_tools=[]), item(1, input={"a": [1]})])
    assert (await jurat.cli("datasets", "export", "cases@1", "cases.csv", cwd=tmp_path)).code == 0
    assert "'=1+1" in (tmp_path / "cases.csv").read_text()
    assert (
        "cases@1 already has 2 items" in (await jurat.cli("datasets", "import", tmp_path / "cases.csv")).out
    )


async def test_an_embedded_judge_needs_a_policy_a_budget_and_a_key(jurat, tmp_path):
    judge = {"evaluator_id": "judge", "kind": "EVALUATOR_KIND_LLM_JUDGE", "config": GATED}
    options = ["--embedded", "--evaluator", "judge.json", "--command", "sh agent.sh"]
    ran = await jurat.cli(*files(tmp_path, 1, judge=judge), *options, cwd=tmp_path)
    assert (ran.code, "--allow judge_transfer and --evaluations" in ran.err) == (2, True)
    options += ["--allow", "judge_transfer", "--evaluations", "1"]
    ran = await jurat.cli(*files(tmp_path, 1), *options, cwd=tmp_path, ANTHROPIC_API_KEY="")
    assert (ran.code, "Set ANTHROPIC_API_KEY" in ran.err) == (2, True)
    assert not (tmp_path / "calls").exists()


async def test_the_target_is_not_sent_what_the_item_expects(jurat, tmp_path):
    run = files(tmp_path, 1, 'echo "$item" > sent')
    ran = await jurat.cli(*run, "--command", "sh agent.sh", cwd=tmp_path)
    assert ran.code == 0, ran.err
    sent = json.loads((tmp_path / "sent").read_text())
    assert sent == {"id": "item-0", "input": "question-0", "repetition": 1}


async def test_stopping_early_is_asked_of_the_server_and_a_simulator_needs_permission(jurat, tmp_path):
    user = {"evaluator_id": "user", "kind": "simulated_user", "config": {}}
    run = [*files(tmp_path, 1, gate=floor(1), user=user), "--command", "sh agent.sh"]
    stopping, simulating = await asyncio.gather(
        jurat.cli(*run, "--gate", "gate.json", "--stop-early", "--name", "early", cwd=tmp_path),
        jurat.cli(*run, "--simulator", "user.json", "--embedded", cwd=tmp_path),
    )
    assert stopping.code == 0, stopping.err
    assert (await jurat.get("/experiments/early"))["shuffle_seed"]
    assert (simulating.code, "user.json sends content to a model" in simulating.err) == (2, True)


@pytest.mark.slow
async def test_a_failed_gate_is_not_turned_green_by_a_retry_or_by_checking_the_promoted_run(jurat, tmp_path):
    exact, cases = await jurat.evaluator(EXACT, "exact"), await dataset(jurat, 2)
    main = await Experiment.begin(jurat, cases, exact, experiment_id="main")
    await main.finish(right(0), right(1))
    await jurat.post(f"{main.path}/promote")
    gate = {"requirements": [{"evaluator": "exact", "max_new_failures": 0}]}
    (tmp_path / "gate.json").write_text(json.dumps(gate))
    (tmp_path / "base.json").write_text(before := json.dumps(await jurat.get(f"{main.path}/scorecard")))
    (tmp_path / "outputs.csv").write_text("id,output\nitem-0,answer-0\nitem-1,no idea\n")
    flags = [
        "--dataset",
        "cases@1",
        "--evaluator",
        "exact@1",
        "--outputs",
        "outputs.csv",
        "--gate",
        "gate.json",
    ]
    files = ["--baseline", "base.json", "--export", "./base.json"]
    ran = await jurat.cli("experiments", "run", "--name", "broken", *flags, *files, cwd=tmp_path)
    assert (ran.code, (tmp_path / "base.json").read_text()) == (1, before)

    assert "exact fails 1 of its items" in (await jurat.cli("experiments", "promote", "broken")).err
    assert (await jurat.cli("gates", "check", "gate.json", "broken", cwd=tmp_path)).code == 1
