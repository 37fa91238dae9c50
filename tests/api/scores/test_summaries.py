from datetime import timedelta

import pytest

from engine.evaluations.outcomes import Unmeasured
from store.database import now
from tests.support.client import COMPLETED, GROUNDED, SESSION
from tests.support.scores import FAIL, PASS, scorer
from tests.support.spans import support_run

PATH = "/evaluation/summaries"


async def summaries(jurat, **params):
    return (await jurat.get(PATH, **params))["items"]


async def test_each_version_has_its_interval_beside_the_subjects_with_no_score(jurat):
    run_id = await jurat.ingest(support_run())
    await jurat.result(await jurat.evaluator(COMPLETED, "completed"), run_id)
    await jurat.result(await jurat.evaluator({"measurement": "run.duration_ms"}, "duration"), run_id)
    assert (await jurat.evaluate(await jurat.evaluator(GROUNDED, "grounded"), run_id)).status_code == 403
    completed, duration, grounded = await summaries(jurat, since="1h")
    assert completed["pass_rate"] == {"estimate": 1, "low": pytest.approx(0.025), "high": 1}
    assert (duration["pass_rate"], duration["mean"]["high"], duration["scored"]) == (None, None, 1)
    assert duration["unit"] and not completed["unit"]
    assert [grounded[name] for name in ("subjects", "scored", "withheld", "mean")] == [1, 0, 1, None]
    assert await summaries(await jurat.server.project()) == []


async def test_a_narrowed_result_is_left_out_until_a_full_one_supersedes_it(judging):
    run_id, judge = await judging.ingest(support_run()), await judging.evaluator(GROUNDED)
    assert (await (await judging.with_scopes("evaluate")).result(judge, run_id))["narrowed"]
    assert await summaries(judging) == []
    await judging.result(judge, run_id)
    assert [summary["subjects"] for summary in await summaries(judging)] == [1]


async def test_a_session_is_summed_apart_and_sliced_by_its_last_run(jurat):
    for release in ("1.0", "1.1"):
        await jurat.ingest(support_run(**{"session.id": "chat-1", "app.release": release}))
    await jurat.result({"measurement": "session.run_count"}, "chat-1", kind=SESSION)
    [summary] = await summaries(jurat, group_by="release")
    assert (summary["subject_kind"], [group["value"] for group in summary["groups"]]) == (SESSION, ["1.1"])


async def test_a_score_belongs_to_the_time_of_its_run_and_empty_periods_are_shown(jurat):
    scores, hour = (
        await scorer(jurat.server.db, jurat.project),
        now().replace(minute=0, second=0, microsecond=0),
    )
    await scores.stream([PASS, FAIL], hour - timedelta(hours=3))
    await scores.stream([PASS], hour - timedelta(hours=1))
    [summary] = await summaries(jurat, every="1h", until=hour.isoformat())
    assert [(period["scored"], period["passed"]) for period in summary["periods"]] == [(2, 1), (0, 0), (1, 1)]
    [recent] = await summaries(jurat, since=(hour - timedelta(hours=2)).isoformat())
    assert recent["scored"] == 1


@pytest.mark.parametrize(
    ("params", "field"),
    [
        ({"every": "0m"}, "every"),
        ({"every": "90s"}, "every"),
        ({"every": "1m", "since": "30d"}, "every"),
        ({"group_by": "colour"}, "group_by"),
        ({"where": "release"}, "where"),
        ({"since": "1h", "until": "2h"}, "until"),
    ],
)
async def test_a_bad_question_names_its_field(jurat, params, field):
    await (await scorer(jurat.server.db, jurat.project)).stream([PASS])
    response = await jurat.request("GET", PATH, params=params)
    assert (response.status_code, response.json()["errors"][0]["field"]) == (400, field)


async def test_the_command_slices_and_says_how_many_subjects_each_rate_covers(jurat):
    scores = await scorer(jurat.server.db, jurat.project)
    await scores.stream([PASS] * 3 + [FAIL, Unmeasured(("run.status",))], release="1.0", intent="refund")
    await scores.stream([FAIL], release="1.1", intent="greeting")
    ran = await jurat.cli(
        "results", "list", "--group-by", "release", "--where", "intent=refund", "--since", "1d"
    )
    assert " ".join(ran.out.splitlines()[-1].split()).startswith("1.0 4 of 5 75.0% (19.4% to 99.4%)"), ran
    assert "1 unmeasured" in ran.out
