import json
import re

import pytest

from tests.support.client import COMPLETED, Jurat
from tests.support.console import signed_in, text_of
from tests.support.spans import support_run
from tests.support.waiting import until

STRICTER = "assertions:\r\n- {field: run.tool_calls, op: gte, number: 5}\r\n"


async def test_a_draft_is_tried_and_then_saved_as_a_version_with_a_diff(jurat):
    await jurat.evaluator(COMPLETED, "works")
    run_id, visitor = await jurat.ingest(support_run()), await signed_in(jurat)
    assert "field: run.status" in await visitor.read("/evaluators/works/draft")
    tried = await visitor.post("/evaluators/works/draft/try", config=STRICTER, run_id=run_id, against="1")

    async def flipped():
        return "1 verdict changed" in (page := text_of(await visitor.follow(tried))) and page

    assert "field: run.tool_calls" in await until(flipped)
    assert (await jurat.get("/evaluation/evaluators/works"))["version_count"] == 1
    saved = await visitor.follow(await visitor.post("/evaluators/works/draft/save", config=STRICTER))
    assert "- field: <del>run.status</del><ins>run.tool_calls</ins>" in saved.text


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ("assertions: [", "Cannot read it as YAML"),
        ("a: &a [*a]", "Circular"),
        ("assertions: []\nassertions: []", "line 2, column 1: the field 'assertions' is there twice"),
        pytest.param(
            # A long leaf reaches the size limit well within the tests' one second of processor time.
            f"a0: &a0 [{'x' * 200}]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)),
            "expands to more than",
            id="aliases",
        ),
        ("- a list", "one mapping"),
        ("asertions: []", "config.asertions: Unknown field"),
        pytest.param("a" * 100_001, "limit of 100,000", id="long"),
        pytest.param("[" * 5000, "Cannot read it as YAML", id="deep"),
    ],
)
async def test_a_bad_draft_is_refused_and_stays_in_the_form(jurat, config, reason):
    await jurat.evaluator(COMPLETED, "works")
    response = await (await signed_in(jurat)).post("/evaluators/works/draft/save", config=config)
    assert response.status_code == 400
    assert reason in text_of(response) and " ".join(config.split()) in text_of(response)


async def test_a_draft_may_be_json_that_is_indented_with_tabs(jurat):
    await jurat.evaluator(COMPLETED, "works")
    visitor = await signed_in(jurat)
    config = json.dumps(COMPLETED | {"pass_threshold": 0.5}, indent="\t")
    await visitor.post("/evaluators/works/draft/save", config=config)
    assert (await jurat.get("/evaluation/evaluators/works"))["version_count"] == 2


async def test_the_policy_is_what_was_ticked(jurat):
    ticked = ["model_transcript.read", "tool_arguments.judge_transfer"]
    await (await signed_in(jurat)).post("/settings/policy", allow=ticked)
    assert await jurat.get("/content-policy") == {
        "model_transcript": {"read": "allow", "judge_transfer": "deny"},
        "tool_arguments": {"read": "deny", "judge_transfer": "allow"},
    }


async def test_the_money_cap_is_typed_in_dollars_and_a_bad_one_changes_nothing(jurat):
    visitor = await signed_in(jurat)
    page = await visitor.follow(await visitor.post("/settings/budget", evaluations="40", dollars="$10.07"))
    assert 'value="10.07"' in page.text
    refused = await visitor.post("/settings/budget", evaluations="50", dollars="1,5")
    assert refused.status_code == 400 and 'value="1,5"' in refused.text
    budget = await jurat.budget()
    assert (budget["daily_paid_evaluation_cap"], budget["daily_cost_cap_nanos"]) == (40, 10_070_000_000)


async def test_a_key_is_shown_once_and_can_be_revoked(jurat):
    visitor = await signed_in(jurat)
    page = await visitor.post("/settings/keys", name="on call", scope=["read", "approve"])
    made = Jurat(jurat.server, re.search("jurat_[0-9a-f]{48}", page.text)[0])
    identity = await made.get("/whoami")
    assert (identity["key_name"], identity["scopes"]) == ("on call", ["approve", "read"])
    assert made.key not in await visitor.read("/settings")
    await visitor.post(f"/settings/keys/{identity['key_id']}/revoke")
    assert (await made.request("GET", "/whoami")).status_code == 401


async def test_only_an_admin_sees_the_keys(jurat):
    key_id = (await jurat.get("/whoami"))["key_id"]
    assert key_id in await (await signed_in(jurat)).read("/settings")
    assert key_id not in await (await signed_in(await jurat.with_scopes("read"))).read("/settings")
