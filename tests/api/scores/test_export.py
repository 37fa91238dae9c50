import asyncio
import csv
import io
import json
import random

import pytest

from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import ErrorType, Failed, Unmeasured
from tests.support.client import GROUNDED
from tests.support.scores import FAIL, PASS, scorer
from tests.support.spans import support_run

PATH = "/evaluation/results/export"


class Reader:
    def __init__(self, jurat, **params):
        self.jurat, self.params, self.cursor = jurat, params, ""

    async def new_rows(self):
        rows = []
        while True:
            page = await self.jurat.get(PATH, cursor=self.cursor, **self.params)
            rows, self.cursor = rows + page["items"], page["cursor"]
            if page["next_cursor"] is None:
                return rows


@pytest.fixture
async def scores(jurat):
    return await scorer(jurat.server.db, jurat.project)


async def test_a_writer_that_commits_after_a_later_one_is_not_skipped(jurat, scores):
    if jurat.server.database_url.startswith("sqlite"):
        pytest.skip("SQLite has one writer, so commits cannot come out of order.")
    slow_run, quick_run = await scores.runs(2)
    reader = Reader(jurat)
    async with scores.db.write() as slow:
        await scores.put(slow, {slow_run: PASS})
        async with scores.db.write() as quick:
            await scores.put(quick, {quick_run: PASS})
        assert [row["run_id"] for row in await reader.new_rows()] == [quick_run]
    assert [row["run_id"] for row in await reader.new_rows()] == [slow_run]
    assert await reader.new_rows() == []


async def test_two_readers_beside_many_writers_each_get_every_row_once_and_in_one_order(jurat, scores):
    rng, run_ids, room = random.Random(3), await scores.runs(40), asyncio.Semaphore(6)

    async def write(run_id):
        async with room, scores.db.write() as conn:
            await scores.put(conn, {run_id: PASS})
            await asyncio.sleep(rng.random() / 30)

    async def follow(limit):
        reader, rows = Reader(jurat, limit=limit), []
        while not writers.done():
            rows += await reader.new_rows()
        return [row["run_id"] for row in rows + await reader.new_rows()]

    writers = asyncio.gather(*map(write, run_ids))
    _, one, other = await asyncio.gather(writers, follow(3), follow(7))
    assert one == other
    assert sorted(one) == sorted(run_ids)


async def test_each_execution_keeps_its_own_row_after_the_evaluation_is_tried_again(jurat, scores):
    [run_id], reader = await scores.runs(1), Reader(jurat)
    await scores.execute(run_id, Failed(ErrorType.TIMEOUT))
    first = await reader.new_rows()
    await scores.execute(run_id, Unmeasured(("run.status",)))
    await scores.execute(run_id, PASS)
    rows = first + await reader.new_rows()
    assert [
        (row["execution"], row["state"], row["score"], row["error_type"], row["missing"]) for row in rows
    ] == [
        (1, "failed", None, "timeout", []),
        (2, "unmeasured", None, None, ["run.status"]),
        (3, "scored", 1, None, []),
    ]
    assert await Reader(jurat).new_rows() == rows


async def test_a_filter_pages_past_what_it_leaves_out(jurat, scores):
    await scores.stream([PASS] * 5)
    other = await scorer(scores.db, jurat.project, "other")
    wanted = await other.stream([PASS], origin=Origin.EXPERIMENT)
    await other.stream([PASS], origin=Origin.TRIAL)
    assert [row["run_id"] for row in await Reader(jurat, limit=2, evaluator_id="other").new_rows()] == wanted


async def test_another_projects_cursor_is_refused(jurat):
    foreign = (await (await jurat.server.project()).get(PATH))["cursor"]
    for cursor in (foreign, "nonsense"):
        assert (await jurat.request("GET", PATH, params={"cursor": cursor})).status_code == 400


async def test_an_explanation_leaves_only_when_asked_for_and_allowed(judging):
    result = await judging.result(GROUNDED, await judging.ingest(support_run()))

    async def explanation(client, **params):
        return (await client.get(PATH, **params))["items"][0]["explanation"]

    assert await explanation(judging, explanations=True) == result["explanation"]
    assert await explanation(judging) is None
    assert await explanation(await judging.with_scopes("read"), explanations=True) is None
    await judging.set_policy(model_transcript={"read": "deny"})
    assert await explanation(judging, explanations=True) is None


async def test_the_command_resumes_from_a_rows_cursor_in_either_format(jurat, scores):
    await scores.stream([PASS] * 1001)
    lines = (await jurat.cli("results", "export")).out.splitlines()
    [later] = await scores.stream([FAIL], release="1.1")
    ran = await jurat.cli("results", "export", "--format", "csv", "--after", json.loads(lines[-1])["cursor"])
    [row] = csv.DictReader(io.StringIO(ran.out.removeprefix("\ufeff")))
    assert len(set(lines)) == len(lines) == 1001
    assert (row["run_id"], row["label"], json.loads(row["metadata"])) == (later, "fail", {"release": "1.1"})
    assert ran.err.strip().endswith(f"--after {row['cursor']}")
