"""What the runner does while Jurat cannot store its answers."""

import asyncio
import socket
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from jurat.client import Api
from jurat.errors import JuratError, Refused, Unreachable
from jurat.experiments.in_process import _remote, _Settings
from jurat.experiments.remote import RemoteExperiment
from jurat.experiments.runner import TargetCalls, call_target
from jurat.sync_client import Client
from tests.support.experiments import EXACT, Experiment, dataset, item
from tests.support.waiting import until


class FullDisk(Api):
    """Reads reach the real server. Answers are refused, as on a full disk, while `full` is set."""

    full, refusals = True, 0

    def post(self, path, *rest):
        if self.full and path.endswith("/answers"):
            self.refusals += 1
            raise Refused(503, {"code": "store_unavailable", "detail": "The disk is full."})
        return super().post(path, *rest)


async def run_items(jurat, count, wait_seconds):
    """Gives the API, the experiment, the items that the agent was called for, and the runner's task."""
    experiment = await Experiment.begin(jurat, await dataset(jurat, count), await jurat.evaluator(EXACT))
    api, called = FullDisk(jurat.server.url, jurat.key), []
    remote = RemoteExperiment(api, experiment.name, wait_seconds, print)

    async def agent(task):
        called.append(task.item_id)
        await until(lambda: len(called) == 1 or api.refusals > 1)
        return "an answer"

    target = SimpleNamespace(opened=lambda remote: nullcontext(agent))
    running = call_target(remote, TargetCalls(target, 1, 60), [item(number) for number in range(count)])
    return api, experiment, called, asyncio.create_task(running)


@pytest.mark.slow
async def test_the_agent_is_not_called_while_its_answers_cannot_be_delivered(jurat):
    api, experiment, called, running = await run_items(jurat, 6, wait_seconds=600)
    await until(lambda: api.refusals > 2)
    assert len(called) == 2
    api.full = False
    await running
    await experiment.reaches("finished", answered=6)
    assert len(called) == 6


async def test_a_server_that_has_gone_is_unreachable_and_python_is_told_its_own_option(capsys):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        client = Client(f"http://127.0.0.1:{unused.getsockname()[1]}", "k")
        with client, pytest.raises(Unreachable, match="resume_experiment"):
            await _remote(_Settings(client, server_wait=0.5), "begun").view()
    assert "(server_wait)" in capsys.readouterr().err


async def test_giving_up_says_how_many_answers_were_lost_and_how_to_resume(jurat, capsys):
    _, experiment, _, running = await run_items(jurat, 1, wait_seconds=0)
    with pytest.raises(JuratError, match=f"disk is full.*jurat experiments resume {experiment.name}"):
        await running
    assert "Answers lost because they could not be delivered: 1." in capsys.readouterr().out
