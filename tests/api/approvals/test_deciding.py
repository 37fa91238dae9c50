import asyncio

import pytest

from tests.support.evaluations import assert_settled, awaiting_approval
from tests.support.judges import tool_results

PATH = "/evaluation/approvals"


def queries(client):
    return sorted(call["arguments"]["query"] for call in client.server.tool_calls())


async def shown(client, approval):
    return await client.get(f"{PATH}/{approval['approval_id']}")


async def test_a_decision_is_recorded_and_stands(judging, model):
    [approval] = await awaiting_approval(judging, model)
    assert (approval["tool_name"], approval["arguments"]) == ("test__gated", {"query": "A-1042"})
    approver = await judging.with_scopes("approve", "content:read", name="on-call")
    assert (await approver.decide(approval, reason="Ticket 12.")).status_code == 200
    await assert_settled(judging, await judging.ended(approval["evaluation_id"]))

    again, other = await judging.decide(approval, reason="Me too."), await judging.decide(approval, "reject")
    assert (again.status_code, other.status_code, other.json()["code"]) == (200, 409, "approval_closed")
    [record] = await judging.items(PATH, state="approved")
    assert (record["decided_by"], record["reason"]) == ("on-call", "Ticket 12.")
    assert record["decided_by_key_id"] and record["decided_at"] > record["created_at"]
    assert queries(judging) == ["A-1042"]


async def test_of_racing_deciders_one_wins_and_the_tool_follows_that_decision(judging, model):
    [approval] = await awaiting_approval(judging, model)
    sides = ["approve", "reject"] * 5
    answers = await asyncio.gather(
        *(judging.decide(approval, side, f"by {n}") for n, side in enumerate(sides))
    )
    await judging.ended(approval["evaluation_id"])
    record = await shown(judging, approval)
    winner = sides[int(record["reason"].removeprefix("by "))]
    assert [answer.status_code for answer in answers] == [200 if side == winner else 409 for side in sides]
    assert len(queries(judging)) == (winner == "approve") == (record["state"] == "approved")


async def test_deciding_takes_the_approve_scope_in_the_same_project(judging, model):
    [approval] = await awaiting_approval(judging, model)
    unscoped = await judging.with_scopes("read", "content:read", "evaluate", "configure")
    stranger = await judging.server.project()
    assert [(await who.decide(approval, "reject")).status_code for who in (unscoped, stranger)] == [403, 404]
    assert await stranger.items(PATH) == []
    assert (await shown(judging, approval))["state"] == "pending"
    await judging.request("POST", f"/evaluation/evaluations/{approval['evaluation_id']}/cancel")


@pytest.mark.parametrize("limit", ["policy", "key"])
async def test_a_call_whose_arguments_cannot_be_read_can_only_be_rejected(judging, model, limit):
    [approval] = await awaiting_approval(judging, model)
    if limit == "policy":
        await judging.set_policy(tool_arguments={"read": "deny"})
    approver = judging if limit == "policy" else await judging.with_scopes("approve")
    [listed] = await approver.items(PATH, state="pending")
    assert listed["arguments"] is None and listed["arguments_withheld"]
    refused = await approver.decide(approval)
    assert (refused.status_code, refused.json()["code"]) == (403, "arguments_withheld")
    assert (await approver.decide(approval, "reject", "It names A-1042.")).status_code == 200
    await judging.ended(approval["evaluation_id"])
    assert (await shown(await judging.with_scopes("read", name="reader"), approval))["reason"] is None
    assert queries(judging) == []


async def test_several_are_decided_at_once_and_one_refusal_stops_no_other(judging, model):
    first, second, third = await awaiting_approval(judging, model, "a", "b", "c")
    await judging.decide(second, "reject")
    ids = [first["approval_id"], second["approval_id"], "unknown", third["approval_id"]]
    answer = await judging.post(f"{PATH}/decisions", {"approval_ids": ids, "decision": "approve"})
    assert [outcome["status"] for outcome in answer["items"]] == [200, 409, 404, 200]
    await judging.ended(first["evaluation_id"])
    assert queries(judging) == ["a", "c"]


@pytest.mark.slow
async def test_the_command_shows_the_exact_calls_and_decides_them(judging, model):
    approvals = await awaiting_approval(judging, model, "[bold]a\x1b[2J", "b", "c")
    first, second, third = (approval["approval_id"] for approval in approvals)
    listed = (await judging.cli("approvals", "list")).out
    assert 'test__gated({"query": "[bold]a\\u001b[2J"})' in listed
    assert listed.count(approvals[0]["evaluation_id"]) == 3
    cut = await judging.cli("approvals", "list", "--limit", 2, "--json")
    assert (len(cut.json["items"]), "Raise --limit" in cut.err) == (2, True)

    approved = await judging.cli("approvals", "approve", first, second, "--reason", "Checked.")
    assert (approved.code, approved.out.count("Approved test__gated(")) == (0, 2)
    rejected = await judging.cli("approvals", "reject", second, third)
    assert rejected.code == 1 and f"{second}: This call is already approved." in rejected.err
    assert 'Rejected test__gated({"query": "c"})' in rejected.out

    await judging.ended(approvals[0]["evaluation_id"])
    assert [each.get("error") for each in tool_results(model.requests[1])] == [
        None,
        None,
        "tool_call_rejected",
    ]
    assert "Checked." in (await judging.cli("approvals", "show", first)).out
