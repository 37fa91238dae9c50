import asyncio
import json

import pytest

from tests.support.client import COMPLETED, GROUNDED
from tests.support.problems import refused
from tests.support.spans import support_run

PATH = "/evaluation/evaluators"
DETERMINISTIC, JUDGE = "EVALUATOR_KIND_DETERMINISTIC", "EVALUATOR_KIND_LLM_JUDGE"
NEW = {"evaluator_id": "gate", "kind": DETERMINISTIC, "config": COMPLETED}
NO_TOOLS = {"assertions": [{"field": "run.tool_calls", "op": "lte", "number": 0}]}


async def test_a_new_version_leaves_the_old_one_and_its_results_as_they_were(jurat):
    first, run_id = (await jurat.post(PATH, NEW))["version"], await jurat.ingest(support_run())
    result = await jurat.result({"evaluator_id": "gate", "version": 1}, run_id)
    second = await jurat.post(f"{PATH}/gate/versions", {"config_json": json.dumps(NO_TOOLS)})
    assert (second["version"]["version"], second["evaluator"]["version_count"]) == (2, 2)
    assert await jurat.items(f"{PATH}/gate/versions") == [first, second["version"]]
    assert (await jurat.result({"evaluator_id": "gate", "version": 2}, run_id))["score"] == 0
    assert await jurat.result({"evaluator_id": "gate", "version": 1}, run_id) == result


async def test_nothing_updates_or_deletes_an_evaluator(jurat):
    written = await jurat.post(PATH, NEW)
    for method in ("PUT", "PATCH", "DELETE"):
        for path in (f"{PATH}/gate", f"{PATH}/gate/versions/1"):
            refused(await jurat.request(method, path, json={"config": NO_TOOLS}), 405, "method_not_allowed")
    refused(await jurat.request("POST", PATH, json=NEW | {"config": NO_TOOLS}), 409, "evaluator_exists")
    for change in ({"kind": JUDGE}, {"metric_name": "other"}, {"evaluator_id": "other"}):
        response = await jurat.request("POST", f"{PATH}/gate/versions", json=NEW | change)
        refused(response, 400, "invalid_request", *change, "no version changes it")
    assert await jurat.items(f"{PATH}/gate/versions") == [written["version"]]


async def test_there_is_no_latest(jurat):
    await jurat.post(PATH, NEW)
    run_id = await jurat.ingest(support_run())
    for response in (
        await jurat.evaluate({"evaluator_id": "gate", "version": "latest"}, run_id),
        await jurat.evaluate({"evaluator_id": "gate"}, run_id),
        await jurat.request("GET", f"{PATH}/gate/versions/latest"),
        await jurat.request("GET", "/evaluation/results?evaluator_id=gate&version=latest"),
    ):
        refused(response, 400, "invalid_request", "version")


async def test_a_digest_names_the_earliest_version_that_has_it(jurat):
    digest = (await jurat.post(PATH, NEW))["version"]["digest"]
    assert (await jurat.post(f"{PATH}/gate/versions", NEW))["version"]["digest"] == digest
    assert (await jurat.get(f"{PATH}/gate/versions/{digest}"))["version"] == 1
    run_id = await jurat.ingest(support_run())
    result = await jurat.result({"evaluator_id": "gate", "version": digest}, run_id)
    assert (result["evaluator"]["version"], result["provenance"]["evaluator_digest"]) == (1, digest)
    assert await jurat.items("/evaluation/results", evaluator_id="gate", version=digest) == [result]


async def test_versions_written_at_once_each_get_a_number_and_page_in_order(jurat):
    created = await asyncio.gather(*(jurat.request("POST", PATH, json=NEW) for _ in range(4)))
    assert sorted(response.status_code for response in created) == [200, 409, 409, 409]
    await asyncio.gather(*(jurat.post(f"{PATH}/gate/versions", NEW) for _ in range(10)))
    first = await jurat.get(f"{PATH}/gate/versions", limit=6)
    rest = await jurat.get(f"{PATH}/gate/versions", cursor=first["next_cursor"])
    assert [each["version"] for each in first["items"] + rest["items"]] == list(range(1, 12))


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"evaluator_id": "a/b"}, "evaluator_id"),
        ({"kind": "EVALUATOR_KIND_UNSPECIFIED"}, "kind"),
        ({"owner": "me"}, "owner"),
        ({"config": None}, "config"),
        ({"config_json": "{}"}, "config"),
        ({"config": None, "config_json": "{"}, "config_json"),
        (
            {
                "config": {
                    "assertions": [{"field": "steps.outcomes", "op": "contains", "value": "OUTCOME_UNKNOWN"}]
                }
            },
            "config.assertions[0].value",
        ),
        ({"kind": JUDGE, "config": GROUNDED | {"model": "house-model"}}, "config.model"),
    ],
)
async def test_a_refused_evaluator_names_the_field_and_stores_nothing(jurat, changes, field):
    problem = refused(await jurat.request("POST", PATH, json=NEW | changes), 400, "invalid_request")
    assert [error["field"] for error in problem["errors"]] == [field]
    assert await jurat.items(PATH) == []
