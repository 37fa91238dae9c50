import asyncio

import pytest

from cli.experiments import progress
from jurat.client import Api
from jurat.experiments import following
from jurat.experiments.remote import RemoteExperiment
from jurat.text import print_note
from tests.support.client import GATED, GROUNDED
from tests.support.experiments import EXACT, Experiment, dataset, json_lines, right
from tests.support.scripted_model import replies
from tests.support.waiting import until


@pytest.fixture
def printed(capsys):
    text = ""

    def holds(words):
        nonlocal text
        text += capsys.readouterr().err
        return words in text

    return lambda words: until(lambda: holds(words))


def remote_of(experiment):
    return RemoteExperiment(
        Api(experiment.jurat.server.url, experiment.jurat.key), experiment.name, 60, print
    )


async def test_a_log_is_told_of_progress_since_it_shows_no_bar(jurat, printed, monkeypatch):
    monkeypatch.setattr(progress, "_LOG_LINE_SECONDS", 0)
    experiment = await Experiment.begin(jurat, await dataset(jurat, 2), await jurat.evaluator(EXACT))
    watching = asyncio.create_task(
        progress.follow(remote_of(experiment), experiment.answer(right(0)), progress.WaitLimits())
    )
    await printed("Answered 1 and scored 1 of 2.")
    await experiment.answer(right(1))
    assert (await watching)["state"] == "finished"


async def test_a_second_approval_is_shown_although_the_count_never_moved(judging, model, capsys, monkeypatch):
    monkeypatch.setattr(following, "_RELIST_SECONDS", 0)
    model.enqueue(*(replies.tool_use(("test__gated", {"query": query})) for query in "ab"))
    experiment = await Experiment.begin(judging, await dataset(judging, 1), await judging.evaluator(GATED))
    await experiment.answer(right(0))
    approvals = following._Approvals(remote_of(experiment), print_note)
    for _ in "ab":
        [approval] = await judging.pending_approvals()
        await experiment.reaches(awaiting_approval=1)
        await approvals.show_new(1)
        assert approval["approval_id"] in capsys.readouterr().err
        await judging.decide(approval)


@pytest.mark.slow
async def test_the_command_stops_waiting_for_a_held_judge_and_a_resume_gets_the_scores(
    judging, model, tmp_path
):
    model.script = lambda call: replies.error(401)
    await dataset(judging, 2)
    await judging.evaluator(GROUNDED, "judge")
    (tmp_path / "outputs.jsonl").write_text(
        json_lines({"id": f"item-{n}", "output": "yes"} for n in range(2))
    )
    (tmp_path / "gate.yaml").write_text("requirements: [{evaluator: judge, floor: 0.01}]")
    ran = await judging.cli(
        *("experiments", "run", "--name", "held", "--dataset", "cases@1", "--evaluator", "judge@1"),
        *("--outputs", "outputs.jsonl", "--gate", "gate.yaml", "--judge-wait", 0),
        cwd=tmp_path,
    )
    assert (ran.code, "ANTHROPIC_API_KEY" in ran.err) == (3, True)
    assert "jurat experiments resume held" in " ".join(ran.err.split())
    model.script = lambda call: replies.verdict({"grounded": 1})
    assert "2 of 2 measured" in " ".join((await judging.cli("experiments", "resume", "held")).out.split())
