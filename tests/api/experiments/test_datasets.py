from tests.support.client import succeeded
from tests.support.experiments import dataset, item
from tests.support.spans import ANSWER, QUESTION, agent, support_run, trace


async def upload(jurat, text, file_format="csv"):
    return await jurat.request(
        "POST", "/datasets/cases/versions", params={"format": file_format}, content=text
    )


async def test_the_same_items_in_another_order_and_format_are_the_same_version(jurat):
    await dataset(jurat, 2)
    saved = "\ufeffID;Input;Expected\r\nitem-1;question-1;answer-1\r\nitem-0;question-0;answer-0\r\n"
    again = succeeded(await upload(jurat, saved))
    assert (again["created"], again["version"]["version"], again["ignored"]) == (False, 1, [])


async def test_a_new_version_leaves_the_old_one_as_it_was(jurat):
    await jurat.set_policy()
    await dataset(jurat, 3)
    await dataset(jurat, [item(0, tags=["new"])])
    first, second = await jurat.items("/datasets/cases/versions")
    path = f"/datasets/cases/versions/{first['digest']}/items"
    page = await jurat.get(path, limit=2)
    rest = await jurat.get(path, cursor=page["next_cursor"])
    assert [each["id"] for each in page["items"] + rest["items"]] == ["item-0", "item-1", "item-2"]
    assert rest["next_cursor"] is None
    assert await jurat.items("/datasets") == [{"dataset_id": "cases", "newest": second, "baseline": None}]
    assert (await jurat.request("GET", "/datasets/cases/versions/latest")).status_code == 400


async def test_a_bad_file_names_its_fault_and_stores_nothing(jurat):
    response = await upload(jurat, "id,input\na,one\na,two\n")
    assert (response.status_code, response.json()["code"]) == (400, "unreadable_file")
    assert "already used" in response.json()["detail"]
    assert await jurat.items("/datasets") == []


async def test_reading_items_takes_the_scope_the_policy_and_the_project(jurat):
    await dataset(jurat, 1)
    path = "/datasets/cases/versions/1/items"
    assert (await jurat.request("GET", path)).json()["decided_by"] == "no_policy"
    await jurat.set_policy()
    assert (await (await jurat.with_scopes("read")).request("GET", path)).status_code == 403
    assert (await (await jurat.server.project()).request("GET", path)).status_code == 404
    assert (await jurat.items(path))[0]["input"] == "question-0"


async def test_recorded_runs_become_items_as_the_policy_allows(jurat):
    await dataset(jurat, 1)
    good, bad = await jurat.ingest(support_run()), await jurat.ingest(support_run())
    await jurat.set_policy(model_transcript={"read": "deny"})
    assert (await jurat.request("POST", "/datasets/cases/runs", json={"run_ids": [good]})).status_code == 403
    await jurat.set_policy()
    await jurat.post("/datasets/cases/runs", {"run_ids": [good], "expect_recorded": True})
    await jurat.post("/datasets/cases/runs", {"run_ids": [good, bad], "tags": ["complaint"]})
    assert not (await jurat.post("/datasets/cases/runs", {"run_ids": [bad]}))["created"]
    _, expecting, asking = await jurat.items("/datasets/cases/versions/3/items")
    assert (expecting["expected_output"], expecting["expected_tools"]) == (ANSWER, ["lookup_order"])
    assert (asking["input"], asking["expected_output"], asking["tags"]) == (QUESTION, None, ["complaint"])


async def test_a_run_with_no_question_is_refused_by_name(jurat):
    await jurat.set_policy()
    silent = await jurat.ingest(trace(agent()))
    response = await jurat.request("POST", "/datasets/cases/runs", json={"run_ids": [silent]})
    assert response.status_code == 400
    assert silent in response.json()["detail"]
