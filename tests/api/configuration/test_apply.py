import asyncio

import pytest

from cli.config_folder import read_folder, write_folder
from tests.support.client import ALLOWED, COMPLETED, GROUNDED, KINDS

APPLY, RULES = "/configuration/apply", "/evaluation/sampling-rules"
JUDGE = {"evaluator_id": "grounded", "kind": KINDS["criteria"], "config": GROUNDED}
STRICTER = JUDGE | {"config": GROUNDED | {"pass_threshold": 0.95}}
FOLDER = {
    "evaluators/grounded.yaml": JUDGE,
    "evaluators/done.yaml": {
        "evaluator_id": "done",
        "kind": "EVALUATOR_KIND_DETERMINISTIC",
        "config": COMPLETED,
    },
    "rules/grounded.yaml": {"evaluator": "grounded", "sampling_rate": 0.1, "where": {"environment": "prod"}},
    "monitors/quality.yaml": {"monitor_id": "quality", "evaluator": "grounded", "floor": 0.8},
    "policy.yaml": {"model_transcript": ALLOWED},
    "budget.yaml": {"daily_paid_evaluation_cap": 500},
}


async def apply(jurat, files, **options):
    """What changed, or was left over."""
    changes = (await jurat.post(APPLY, {"files": files, **options}))["changes"]
    return [f"{c['action']} {c['part']} {c['name']}" for c in changes if c["action"] != "unchanged"]


async def exported(jurat):
    return (await jurat.get("/configuration"))["files"]


async def test_one_folder_gives_two_servers_the_same_rules_on_the_same_rubrics(jurat, deploy, tmp_path):
    production = await (await deploy("serve", evaluation_timeout_seconds=120)).project()
    await production.post("/evaluation/evaluators", STRICTER)
    write_folder(tmp_path, FOLDER, force=False)
    for ran in await asyncio.gather(*(client.cli("apply", tmp_path) for client in (jurat, production))):
        assert (ran.code, ran.out.splitlines()[-1:]) == (0, ["6 created."]), ran.err
    [here], [there] = await jurat.items(RULES), await production.items(RULES)
    assert (here["evaluator"]["version"], there["evaluator"]["version"]) == (1, 2)
    assert here["evaluator"]["digest"] == there["evaluator"]["digest"]
    assert await exported(jurat) == await exported(production)


async def test_a_dry_run_foretells_the_changes_and_a_second_apply_makes_none(jurat):
    foretold = await apply(jurat, FOLDER, dry_run=True)
    assert await exported(jurat) == {}
    assert await apply(jurat, FOLDER) == foretold
    assert len(foretold) == 6
    [before] = await jurat.items(RULES)
    assert await apply(jurat, FOLDER) == []
    assert [rule["updated_at"] for rule in await jurat.items(RULES)] == [before["updated_at"]]


async def test_applies_that_race_make_one_version(jurat):
    outcomes = await asyncio.gather(*(apply(jurat, FOLDER) for _ in range(3)))
    assert sorted(map(len, outcomes)) == [0, 0, 6]


async def test_a_changed_rubric_is_a_new_version_that_its_rule_and_monitor_follow(jurat):
    await apply(jurat, FOLDER)
    assert await apply(jurat, FOLDER | {"evaluators/grounded.yaml": STRICTER}) == [
        "created evaluator grounded@2",
        "created rule grounded@2 on each run",
        "updated monitor quality",
        "deleted rule grounded@1 on each run",
    ]
    assert "created rule grounded@1 on each run" in await apply(jurat, FOLDER)
    assert (await jurat.get("/evaluation/evaluators/grounded"))["version_count"] == 2


async def test_what_the_folder_lacks_is_named_and_deleted_only_by_prune(jurat):
    await apply(jurat, FOLDER)
    less, others = {"grounded.yaml": JUDGE}, ["rule grounded@1 on each run", "monitor quality"]
    assert await apply(jurat, less) == [f"not_in_folder {other}" for other in others]
    assert await apply(jurat, less, prune=True) == [f"deleted {other}" for other in others]
    assert await apply(jurat, less) == []


async def test_an_export_changes_nothing_here_and_makes_the_same_elsewhere(jurat, tmp_path):
    await apply(jurat, FOLDER)
    for written in (STRICTER, STRICTER):
        await jurat.post("/evaluation/evaluators/grounded/versions", written)
    await jurat.put(RULES, {"evaluator": {"evaluator_id": "grounded", "version": 3}, "sampling_rate": 1})
    ran = await jurat.cli("export", tmp_path / "jurat")
    assert ran.code == 0, ran.err
    files, elsewhere = read_folder(tmp_path / "jurat"), await jurat.server.project()
    assert await apply(jurat, files, prune=True) == []
    await apply(elsewhere, files)
    assert await exported(elsewhere) == files
    assert len(await elsewhere.items(RULES)) == 2


async def test_an_export_leaves_alone_a_handwritten_folder_that_means_the_same(jurat):
    written = FOLDER | {"notes.json": {"owner": "support"}}
    await apply(jurat, FOLDER)
    reader = await jurat.with_scopes("read")
    assert (await reader.post("/configuration/export", {"files": written}))["files"] == FOLDER


async def test_an_export_updates_each_thing_in_the_file_that_already_defines_it(jurat, tmp_path):
    names = {"evaluators/grounded.yaml": "judges/main.json", "monitors/quality.yaml": "alarm.yml"}
    written = {names.get(name, name): document for name, document in FOLDER.items()}
    write_folder(tmp_path, written, force=False)
    await apply(jurat, written)
    await jurat.post("/evaluation/evaluators/grounded/versions", STRICTER)
    await jurat.put(RULES, {"evaluator": {"evaluator_id": "grounded", "version": 1}, "sampling_rate": 0.5})
    ran = await jurat.cli("export", tmp_path, "--force")
    assert ran.code == 0, ran.err
    files = read_folder(tmp_path)
    [earlier] = files.keys() - written.keys()
    assert files[earlier]["evaluator_id"] == "grounded"
    assert files["judges/main.json"]["config"]["pass_threshold"] == 0.95
    assert files["rules/grounded.yaml"]["sampling_rate"] == 0.5
    assert files["evaluators/done.yaml"] == FOLDER["evaluators/done.yaml"]
    assert await apply(jurat, files, prune=True) == []


@pytest.mark.parametrize(
    ("document", "words"),
    [
        ({"services": {}}, "no part of a configuration"),
        (JUDGE | {"evaluator_id": "other", "config": {"criteria": []}}, "config.criteria"),
        (JUDGE, "defines grounded@1 too"),
        ({"evaluator": "absent", "sampling_rate": 1}, "No file of this folder defines absent"),
        ({"evaluator": "done@1", "sampling_rate": 1}, "another rubric on another server"),
        ({"evaluator": f"done@sha256:{'0' * 64}", "sampling_rate": 1}, "Neither this folder"),
        ({"evaluator": "grounded", "sampling_rate": 1}, "rules/grounded.yaml defines"),
        ({"monitor_id": "loud", "evaluator": "done", "floor": 80}, "Write 90% as 0.9"),
        ({"daily_paid_evaluation_cap": 1}, "budget.yaml defines the budget too"),
    ],
)
async def test_one_bad_file_changes_nothing_and_is_named(jurat, document, words):
    response = await jurat.request("POST", APPLY, json={"files": FOLDER | {"z/bad.yaml": document}})
    assert response.status_code == 400
    assert response.json()["detail"].startswith("z/bad.yaml: ")
    assert words in response.json()["detail"]
    assert await exported(jurat) == {}


async def test_only_an_admin_changes_the_policy_or_the_budget(jurat):
    pipeline = await jurat.with_scopes("configure")
    response = await pipeline.request("POST", APPLY, json={"files": FOLDER})
    assert (response.status_code, response.json()["detail"][:12]) == (403, "policy.yaml:")
    assert await exported(jurat) == {}
    await apply(jurat, FOLDER)
    assert await apply(pipeline, FOLDER | {"evaluators/grounded.yaml": STRICTER})
    sibling = await jurat.server.project(jurat.project.name)
    response = await sibling.request(
        "POST", APPLY, json={"files": {"b.yaml": {"daily_paid_evaluation_cap": 9}}}
    )
    assert response.json()["code"] == "not_first_project"
