"""Approval rules, and what Slack is told of them, on a server whose tools have one rule each."""

import asyncio
import json
import re
from contextlib import aclosing

import pytest

from store.database import now
from store.tables.audit import audit_entries
from store.tables.evaluations import approvals
from tests.api.scores.conftest import SECRET
from tests.support.client import GROUNDED
from tests.support.console import signed_in
from tests.support.databases import fresh_database
from tests.support.leaks import decoded_history, leaks
from tests.support.problems import refused
from tests.support.scripted_model import replies
from tests.support.server import Server
from tests.support.slack import PATH, Slack, live_parts, words
from tests.support.spans import support_run
from tests.support.waiting import until

pytestmark = pytest.mark.slow

APPROVALS, MARKER = "/evaluation/approvals", "zq7marker"
TWO, RULED, PEOPLE = "test__lookup", "test__flood", "test__flaky_hint"
CONFIG = """
[tool_servers.test.tools]
lookup = {{ requires_approval = true, approvers = 2 }}
flood = {{ requires_approval = true, approve_if = "arguments.size < 50" }}
flaky_hint = {{ requires_approval = true, people_only = true }}

[webhooks]
chat = {{ url = "{url}", format = "slack" }}
left_on_json = {{ url = "{url}", secret = "{secret}", events = [] }}
of_another = {{ url = "{url}/another", format = "slack", projects = ["another"] }}
"""


@pytest.fixture(scope="module")
def slack():
    with Slack() as listening:
        yield listening


@pytest.fixture(scope="module")
async def ruled_server(tmp_path_factory, temporal, scripted_model, slack):
    folder, config = tmp_path_factory.mktemp("ruled"), CONFIG.format(url=slack.url + PATH, secret=SECRET)
    settings = {"public_url": "https://jurat.example", "log_level": "debug", "check_seconds": 5}
    with fresh_database(folder) as url:
        async with aclosing(
            Server(folder, url, scripted_model.url, temporal.address, config, **settings)
        ) as server:
            await server.start()
            yield server


@pytest.fixture
async def ruled(ruled_server, model):
    return await (await ruled_server.project()).allow_judging()


async def ask(client, model, *calls, **changes):
    """A judge makes these calls. Once it waits or has ended, gives their approvals and its id."""
    model.enqueue(replies.tool_use(*calls))
    config = GROUNDED | {"allowed_tools": [TWO, RULED, PEOPLE]} | changes
    evaluation_id = await client.start(config, await client.ingest(support_run(MARKER)))

    async def stopped():
        return (await client.evaluation(evaluation_id))["state"] != "running"

    await until(stopped)
    return (await client.items(APPROVALS, evaluation_id=evaluation_id))[::-1], evaluation_id


async def told(client, slack, count):
    """The messages of the project, once it has so many and none is on its way."""

    async def sent():
        states = [each["state"] for each in await client.items("/webhook-deliveries")]
        return len(states) >= count and "pending" not in states

    await until(sent)
    return [message for message in slack.accepted if client.project.name in words(message)]


async def audited(client):
    own = audit_entries.select().filter_by(project_id=client.project.project_id).order_by("serial")
    async with client.server.db.read() as conn:
        return [row for row in await conn.execute(own) if row.action.startswith("approval.")]


async def approvers(client, *names):
    return [await client.with_scopes("approve", "content:read", name=name) for name in names]


async def test_two_approvers_are_needed_and_no_content_leaves_on_the_way(ruled, model, slack):
    calls = (RULED, {"size": 1, "note": MARKER}), (TWO, {"query": MARKER}), (RULED, {"size": MARKER})
    [_, approval, unclear], evaluation_id = await ask(ruled, model, *calls)
    first, second = await approvers(ruled, "first", "second")
    said = await first.cli("approvals", "approve", approval["approval_id"], "--reason", f"One {MARKER}")
    assert "It needs 1 more approver, of 2." in said.out
    again = (await first.decide(approval, reason="Again.")).json()
    assert (again["state"], again["decided_by"], again["approved_by_caller"]) == ("pending", None, True)
    assert [(each["name"], each["reason"]) for each in again["approvers"]] == [("first", f"One {MARKER}")]
    assert re.search("Approver 1 +first", (await ruled.cli("approvals", "show", approval["approval_id"])).out)
    page = await (await signed_in(first)).read(f"/approvals/{approval['approval_id']}")
    assert "first approved it" in page and "It needs 1 more approver. You have approved it" in page
    partly = (await told(ruled, slack, 3))[-1]
    assert "Approved so far by `first`. It needs 1 more." in words(partly)
    assert live_parts(partly) == [f"https://jurat.example/console/approvals/{approval['approval_id']}"]
    stranger = await ruled.server.project(ruled.project.name)
    refused(await stranger.decide(approval), 404, "approval_not_found")
    assert {"query": MARKER} not in [call["arguments"] for call in ruled.server.tool_calls()]

    done = (await second.decide(approval, reason=f"Two {MARKER}")).json()
    assert (done["state"], done["decided_by"], done["decided_by_kind"]) == ("approved", "second", "key")
    assert done["decided_by_id"] == done["decided_by_key_id"] == done["approvers"][1]["actor_id"]
    await second.decide(unclear, "reject", MARKER)
    evaluation = await ruled.ended(evaluation_id)
    assert evaluation["provenance"]["tool_outcomes"] == {"ran": 2, "failed": 0, "refused": 0, "rejected": 1}
    entries = await audited(ruled)
    assert [(each.action, each.actor, each.after["state"]) for each in entries] == [
        ("approval.approved_by_rule", f"the rule for {RULED}", "approved"),
        ("approval.approved", "first", "pending"),
        ("approval.approved", "second", "approved"),
        ("approval.rejected", "second", "rejected"),
    ]
    places = {
        "slack": b"".join(post.body for post in slack.posts).decode(),
        "audit": repr(entries),
        "logs": ruled.server.logs(),
        "history": await decoded_history(await ruled.server.temporal(), evaluation["workflow_id"]),
        "without content:read": json.dumps(await (await ruled.with_scopes("read")).items(APPROVALS)),
    }
    assert "approval rule has no answer" in places["logs"]
    assert (await ruled.request("DELETE", f"/runs/{evaluation['subject_ref']}/content")).is_success
    async with ruled.server.db.read() as conn:
        places["erased"] = repr(
            (await conn.execute(approvals.select().filter_by(evaluation_id=evaluation_id))).all()
        )
    assert leaks(MARKER, places) == {}


async def test_racing_approvers_count_once_each_and_one_rejection_rejects(ruled, model):
    [alone, raced], evaluation_id = await ask(
        ruled, model, (TWO, {"query": "alone"}), (TWO, {"query": "raced"})
    )
    keys = await approvers(ruled, "a", "b", "c")
    await asyncio.gather(*(keys[0].decide(alone) for _ in range(8)))
    answers = await asyncio.gather(*(key.decide(raced) for key in keys * 3))
    assert {answer.status_code for answer in answers} == {200}
    rejected = (await keys[1].decide(alone, "reject")).json()
    assert (rejected["state"], len(rejected["approvers"])) == ("rejected", 1)
    refused(await keys[2].decide(alone), 409, "approval_closed")
    await ruled.ended(evaluation_id)
    [approved] = await ruled.items(APPROVALS, state="approved")
    assert len({each["name"] for each in approved["approvers"]}) == len(approved["approvers"]) == 2
    queries = [call["arguments"].get("query") for call in ruled.server.tool_calls()]
    assert (queries.count("raced"), queries.count("alone"), len(await audited(ruled))) == (1, 0, 4)


async def test_a_call_that_meets_the_rule_asks_nobody_even_if_the_judge_may_not_wait(ruled, model):
    [passed], evaluation_id = await ask(ruled, model, (RULED, {"size": 49}), hitl_mode="fail")
    assert (await ruled.ended(evaluation_id))["provenance"]["tool_outcomes"]["ran"] == 1
    assert (passed["state"], passed["decided_by_kind"], passed["decided_by_key_id"]) == (
        "approved",
        "rule",
        None,
    )
    history = json.dumps(await ruled.get(f"/evaluation/evaluations/{evaluation_id}/history"))
    assert f"asked for {RULED} (approved by its rule)" in history
    page = await (await signed_in(ruled)).read(f"/approvals/{passed['approval_id']}")
    assert f"by the rule for {RULED}" in page and "arguments.size < 50" in page
    assert await ruled.items("/webhook-deliveries") == []

    none, failed = await ask(ruled, model, (RULED, {"size": 1}), (RULED, {"size": 50}), hitl_mode="fail")
    assert (none, (await ruled.ended(failed))["error_type"]) == ([], "approval_required")
    listed = (await ruled.cli("tools", "list", COLUMNS="200")).out
    assert all(each in listed for each in ("yes, 2 approvers", "yes, people only", "if: arguments.size < 50"))


async def test_a_key_may_only_reject_a_call_that_needs_a_person(ruled, model):
    [approval], evaluation_id = await ask(ruled, model, (PEOPLE, {}))
    refused(await ruled.decide(approval), 403, "person_required")
    assert "Only a signed-in person" in await (await signed_in(ruled)).read(
        f"/approvals/{approval['approval_id']}"
    )
    assert (await ruled.decide(approval, "reject")).is_success
    assert (await ruled.ended(evaluation_id))["state"] == "scored"


async def test_a_waiting_call_is_reminded_of_once_and_its_expiry_is_audited(ruled, model, slack):
    [waiting, decided], evaluation_id = await ask(ruled, model, (TWO, {}), (PEOPLE, {}))
    await told(ruled, slack, 2)
    await ruled.decide(decided, "reject")
    own = approvals.update().filter_by(evaluation_id=evaluation_id)
    async with ruled.server.db.write() as conn:
        await conn.execute(own.where(approvals.c.remind_at.is_not(None)).values(remind_at=now()))
    [reminder] = (await told(ruled, slack, 3))[2:]
    assert reminder["text"] == "An approval expires soon" and waiting["approval_id"] in words(reminder)
    await ruled.decide(waiting)
    async with ruled.server.db.write() as conn:
        assert set(await conn.scalars(own.values(expires_at=now()).returning(approvals.c.remind_at))) == {
            None
        }
    await (await ruled.server.temporal()).get_workflow_handle(f"evaluation-{evaluation_id}").signal("wake")
    assert (await ruled.ended(evaluation_id))["error_type"] == "approval_expired"
    assert "Too few approved it" in await (await signed_in(ruled)).read(
        f"/approvals/{waiting['approval_id']}"
    )
    last = (await audited(ruled))[-1]
    assert (last.action, last.actor_kind, last.target) == (
        "approval.expired",
        "system",
        waiting["approval_id"],
    )


async def test_slack_is_not_asked_to_decide_a_call_that_closed_while_it_was_down(ruled, model, slack):
    slack.refusals[PATH] = [(429, {"retry-after": "1"}, b"")] * 100
    [closed, waiting], evaluation_id = await ask(ruled, model, (TWO, {}), (PEOPLE, {}))
    await ruled.decide(closed, "reject")
    slack.refusals.clear()
    [message] = await told(ruled, slack, 2)
    assert waiting["approval_id"] in words(message)
    [dropped] = await ruled.items("/webhook-deliveries", state="abandoned")
    assert "no longer waits" in dropped["last_fault"]

    await ruled.request("DELETE", f"/runs/{waiting['subject_ref']}/content")
    await ruled.ended(evaluation_id)
    page = await (await signed_in(ruled)).read(f"/approvals/{waiting['approval_id']}")
    assert "The arguments are withheld" in page and "You can reject" not in page


async def test_a_call_approved_with_no_money_left_says_what_it_waits_for(ruled, model, slack):
    [approval], evaluation_id = await ask(ruled, model, (RULED, {"size": 50}))
    await told(ruled, slack, 1)
    own = f"/evaluation/budget/projects/{ruled.project.name}"
    spent = (await ruled.budget())["cost_today_nanos"]
    await ruled.put(own, {"daily_paid_evaluation_cap": 9, "daily_cost_cap_nanos": spent + 1})
    await ruled.decide(approval)
    said = words((await told(ruled, slack, 2))[-1])
    assert "the project's money cap had no room" in said and "Cheaper ones may still run" in said
    assert "--project NAME --dollars" in (await ruled.evaluation(evaluation_id))["waits_for_budget"]
    assert "Waits for budget" in (await ruled.cli("evaluations", "show", evaluation_id)).out
    page = await (await signed_in(ruled)).read(f"/approvals/{approval['approval_id']}")
    assert "It waits for room in the budget" in page and "It is being scored" not in page
    await ruled.request("DELETE", own)
    ended = await ruled.ended(evaluation_id)
    assert (ended["state"], ended["waits_for_budget"]) == ("scored", None)

    await ruled.put(own, {"daily_paid_evaluation_cap": 2})
    await ruled.result(GROUNDED, await ruled.ingest(support_run()))
    assert "the project used all of its judged evaluations" in words((await told(ruled, slack, 3))[-1])


async def test_a_test_message_says_what_each_receiver_answered_and_never_its_address(ruled, slack):
    ran = await ruled.cli("webhooks", "test")
    assert (ran.code, ran.out.splitlines()) == (
        1,
        [
            "chat (slack): The receiver accepted the message.",
            "left_on_json (json): The receiver answered 400 no_text. That is how Slack answers. "
            'Set format = "slack".',
        ],
    )
    assert "The webhook `chat` works" in words((await told(ruled, slack, 0))[0])
    refused(
        await ruled.request("POST", "/webhook-tests", json={"webhook": "of_another"}),
        404,
        "webhook_not_found",
    )
    assert not any(post.path.endswith("/another") for post in slack.posts)
    answer = json.dumps(await ruled.post("/webhook-tests", {"webhook": "left_on_json"}))
    assert leaks(PATH.rpartition("/")[2], {"answer": answer, "logs": ruled.server.logs()}) == {}
