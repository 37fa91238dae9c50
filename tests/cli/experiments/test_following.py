import asyncio

import pytest

from cli.client import Api
from cli.experiments import following
from cli.experiments.remote import Remote
from cli.stand_in import replies
from tests.support.client import GATED
from tests.support.experiments import EXACT, Experiment, dataset, right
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
    return Remote(Api(experiment.jurat.server.url, experiment.jurat.key), experiment.name)


async def test_a_log_is_told_of_progress_since_it_shows_no_bar(jurat, printed, monkeypatch):
    monkeypatch.setattr(following, "_LOG_LINE_SECONDS", 0)
    experiment = await Experiment.begin(jurat, await dataset(jurat, 2), await jurat.evaluator(EXACT))
    watching = asyncio.create_task(
        following.follow(remote_of(experiment), experiment.answer(right(0)), False)
    )
    await printed("Answered 1 and scored 1 of 2.")
    await experiment.answer(right(1))
    assert (await watching)["state"] == "finished"


async def test_a_second_approval_is_shown_although_the_count_never_moved(judging, model, capsys, monkeypatch):
    monkeypatch.setattr(following, "_RELIST_SECONDS", 0)
    model.enqueue(*(replies.tool_use(("test__gated", {"query": query})) for query in "ab"))
    experiment = await Experiment.begin(judging, await dataset(judging, 1), await judging.evaluator(GATED))
    await experiment.answer(right(0))
    approvals = following._Approvals(remote_of(experiment))
    for _ in "ab":
        [approval] = await judging.pending_approvals()
        await experiment.reaches(awaiting_approval=1)
        await approvals.show_new(1)
        assert approval["approval_id"] in capsys.readouterr().err
        await judging.decide(approval)
