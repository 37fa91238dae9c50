"""Today's code takes over a release's deployment: SQLite's, or PostgreSQL's if JURAT_TEST_POSTGRES is set."""

import re

import pytest

from tests.release import observations
from tests.release.snapshots import RELEASES, Snapshot, connect, read_json
from tests.support.experiments import Experiment, right
from tests.support.sampling import BACKFILLS, backfill_when

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)

# Only the type of these fields is compared: today's date, and sentences that Jurat is free to reword.
UNCOMPARED = {"day", "detail", "explanation_withheld", "note", "reason", "remedy"}
# In these answers a note or a reason is what a person wrote.
WRITTEN_BY_PEOPLE = re.compile(r"/evaluation/(approvals|labels|evaluators/[^/]+/memory)")
# Answers that a release got wrong. Each key is a pattern for the difference, and its value is the reason.
CORRECTED = {
    r"\.scopes was \[(?:'[a-z:]+'(?:, )?){7}\] and is \[(?=.*'feedback')(?:'[a-z:]+'(?:, )?){8}\]$": (
        "A key with every scope gains the new `feedback`, or no key could ever grant it."
    ),
}


def is_compared(name, place):
    return name not in UNCOMPARED or WRITTEN_BY_PEOPLE.match(place)


def differences(old, new, place):
    """Where an answer departs from the release's. A new field is no departure."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name, value in old.items():
            if name not in new:
                yield f"{place}.{name} has gone"
            elif is_compared(name, place) or type(value) is not type(new[name]):
                yield from differences(value, new[name], f"{place}.{name}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{place}[{index}]")
    elif new != (pytest.approx(old) if isinstance(old, float) else old):
        yield f"{place} was {old!r} and is {new!r}"


def test_a_lost_field_or_item_and_a_changed_value_are_found():
    old = {"items": [{"score": 0.9, "label": "pass"}]}
    assert list(differences(old, {"items": [{"score": 0.9, "label": "pass", "new": 1}]}, "")) == []
    assert len(list(differences(old, {"items": []}, ""))) == 1
    assert list(differences(old, {"items": [{"score": 0.8}]}, "")) == [
        ".items[0].score was 0.9 and is 0.8",
        ".items[0].label has gone",
    ]


@pytest.mark.slow
@each_release
async def test_a_released_deployment_opens_whole_and_finishes_its_work(release, tmp_path, model):
    """One test, since each part needs the one before and a server takes seconds to start."""
    snapshot = Snapshot(release)
    async with snapshot.restored(tmp_path, model) as client:
        assert_no_row_is_lost(snapshot)
        await assert_same_answers(snapshot, client)
        await assert_config_is_unchanged(snapshot, client)
        await assert_judge_resumes(snapshot, client, model)
        await assert_jobs_finish(client)


def assert_no_row_is_lost(snapshot):
    assert all(snapshot.rows_before.values()), snapshot.rows_before
    shrunk = {name for name, rows in snapshot.rows_after.items() if rows < snapshot.rows_before.get(name, 0)}
    assert shrunk == set()


async def assert_same_answers(snapshot, client):
    found = []
    for path, released in read_json(snapshot.folder / "answers.json").items():
        found += differences(released, await snapshot.answer(client, path), path)
    found = [each for each in found if not any(re.search(pattern, each) for pattern in CORRECTED)]
    assert not found, "\n".join(found)


async def assert_config_is_unchanged(snapshot, client):
    changes = (await client.cli("apply", snapshot.folder / "config", "--prune", "--json")).json["changes"]
    assert {change["action"] for change in changes} == {"unchanged"}, changes
    assert len(changes) == len(list(snapshot.folder.glob("config/**/*.yaml")))


async def assert_judge_resumes(snapshot, client, model):
    """Its first two turns and its charge are the release's. Only the approved call and one turn are left."""
    [waiting] = await client.items("/evaluation/evaluations", state="awaiting_approval")
    results = len(await client.items("/evaluation/results"))
    evaluation = await observations.resume_judge(client, model)

    assert (evaluation["state"], evaluation["workflow_id"]) == ("scored", waiting["workflow_id"])
    assert [call.body for call in model.requests] == [read_json(snapshot.folder / "resumed_request.json")]
    assert [(call["tool"], call["arguments"]) for call in client.server.tool_calls()] == [
        ("gated", {"query": "A-1042"})
    ]
    assert len(await client.items("/evaluation/results")) == results + 1
    budget = await client.budget()
    assert (budget["consumed_today"], budget["reserved_nanos"]) == (0, 0)
    with connect(client.server.database_url) as conn:
        query = f"SELECT units, settled_nanos FROM charges WHERE evaluation_id = '{waiting['evaluation_id']}'"
        assert conn.execute(query).fetchall() == [(1, evaluation["provenance"]["cost_nanos"])]
    assert (
        await client.request("GET", f"/evaluation/evaluations/{waiting['evaluation_id']}/history")
    ).is_success


async def assert_jobs_finish(client):
    experiment = Experiment(client, await client.get("/experiments/running"))
    await experiment.finish(right(2))
    assert sorted(each["result"]["score"] for each in await experiment.evaluations()) == [0, 1, 1]

    [backfill] = [each for each in await client.items(BACKFILLS) if each["state"] == "running"]
    await client.post("/evaluation/resume", {})
    assert (await backfill_when(client, backfill, state="completed"))["counts"] == {"scored": 1}
