from contextlib import aclosing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from pydantic import ValidationError

from clients.webhooks import WebhookConfig, Webhooks
from engine.access import Actor, ActorKind, Project
from engine.approvals import Approver
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import BudgetLimit, ErrorType, Failed, Label, OverBudget, Scored
from engine.evaluations.subjects import SubjectKind
from engine.monitoring import events
from engine.monitoring.events import EventType, WebhookEvent
from engine.monitoring.monitors import Monitor, MonitorConfig, MonitorState
from engine.monitoring.summaries import Tally
from engine.options import Options
from engine.why.findings import AlertFindings, BriefFinding
from services.monitoring import webhooks as outbox
from store.database import now
from store.monitoring import deliveries
from tests.clients.test_webhooks import KEY
from tests.support.slack import PATH, Slack, live_parts, words

AT = datetime(2027, 1, 4, 12, tzinfo=UTC)
ODD = "`<!channel> <@U1> @here <https://example.com|x> example.com &\n" + "&" * 4000
PROJECT = Project("p", ODD, "o", True)
TEST = WebhookEvent(EventType.TEST, "", {"webhook": "ops"}, "").body(PROJECT, None, AT)


@pytest.fixture
def slack():
    with Slack() as listening:
        yield listening


def one_of_each_event():
    """Made as Jurat makes them, with odd text wherever a user's could be."""
    evaluation = SimpleNamespace(evaluation_id="e1", evaluator_id=ODD, version=1, run_id="r", narrowed=False)
    vars(evaluation).update(
        subject_kind=SubjectKind.RUN, subject=SimpleNamespace(safe_ref=ODD), origin=Origin.SAMPLING
    )
    approval = SimpleNamespace(approval_id="a1", tool_name=ODD, expires_at=AT, approvers_required=2)
    vars(approval).update(people_only=True, approvers=[Approver("k", Actor(ActorKind.KEY, ODD), AT)])
    config = MonitorConfig(
        monitor_id="m",
        evaluator={"evaluator_id": "g", "version": 1},
        statistic="pass_rate",
        floor=0.8,
        criterion=ODD,
    )
    findings = AlertFindings(ODD, "explained", [BriefFinding("new", ODD, ODD, f"x{ODD}")], [], [ODD])
    monitors = [Monitor("p", config, AT, state, False, state, AT, findings) for state in MonitorState]
    return [
        *(
            events.approval_event(kind, evaluation, approval)
            for kind in EventType
            if kind.startswith("approval.")
        ),
        events.outcome_event(evaluation, Scored(0.25, Label.FAIL, "Why."), AT),
        events.outcome_event(evaluation, Failed(ErrorType.TIMEOUT), AT),
        events.budget_spent(OverBudget(BudgetLimit.COUNT), AT.date()),
        *(monitor.event(Tally()) for monitor in monitors),
        WebhookEvent(EventType.TEST, "", {"webhook": ODD}, ""),
    ]


async def deliver(url, body=TEST, **config):
    async with aclosing(Webhooks({"ops": WebhookConfig(url=url, **config)})) as webhooks:
        return await webhooks.deliver("ops", "msg_1", body)


async def test_slack_takes_every_event_and_only_the_link_to_the_console_is_live(slack):
    every = one_of_each_event()
    assert {event.type for event in every} == set(EventType), "Add the new event here, and to WORDINGS."
    for event in every:
        body = event.body(PROJECT, "https://jurat.example", AT)
        assert await deliver(slack.url + PATH, body, format="slack") is None
        assert live_parts(slack.accepted[-1]) == [f"https://jurat.example/console{event.page}"]
        assert "`'&lt;!channel&gt; &lt;@U1&gt;" in words(slack.accepted[-1])
    assert len({message["text"] for message in slack.accepted}) == len(EventType)
    assert await deliver(slack.url + PATH, every[0].body(PROJECT, None, AT), format="slack") is None
    assert "`jurat approvals show a1`" in words(slack.accepted[-1])


@pytest.mark.parametrize(
    ("form", "answer", "said", "is_final"),
    [
        ("slack", (410, {}, b"channel_is_archived"), "refused (410 channel_is_archived)", True),
        ("slack", (404, {}, f"No page {PATH}".encode()), "refused (404)", True),
        ("slack", (302, {"location": "/"}, b""), "refused (302)", True),
        ("slack", (500, {}, b"rollup_error"), "refused (500 rollup_error)", False),
        ("slack", (429, {}, b"rate_limited"), "refused (429)", False),
        ("json", (400, {}, b"bad_request"), "refused (400)", False),
        ("json", None, "refused (400 no_text)", True),
    ],
)
async def test_only_slacks_lasting_refusals_are_final(slack, form, answer, said, is_final):
    slack.refusals[PATH] = [answer] if answer else []
    fault = await deliver(slack.url + PATH, format=form, secret=KEY)
    assert (str(fault), fault.is_final) == (said, is_final)


def test_slacks_address_chooses_the_format():
    """These are only parsed, and given to nothing that sends."""
    address = f"https://hooks.slack.com{PATH}"
    assert WebhookConfig(url=address).is_slack and WebhookConfig(url=address, secret=KEY).is_slack
    assert not WebhookConfig(url="https://hooks.slack.com/triggers/T0/1/x", secret=KEY).is_slack
    with pytest.raises(ValidationError, match="Slack refuses") as refusal:
        WebhookConfig(url=address, format="json", secret=KEY)
    assert PATH not in str(refusal.value)
    with pytest.raises(ValidationError, match="secret: It is required"):
        WebhookConfig(url="http://127.0.0.1/hook")


async def test_a_429_holds_all_of_a_webhooks_messages_and_a_lasting_refusal_ends_one(db, slack, monkeypatch):
    slack.refusals[PATH] = [(403, {}, b"action_prohibited"), (429, {"retry-after": "30"}, b"")]
    async with db.write() as conn:
        for number in range(5):
            await deliveries.add(conn, "p", ["ops"], f"msg_{number}", EventType.TEST, TEST)
    posted = []
    async with aclosing(Webhooks({"ops": WebhookConfig(url=slack.url + PATH, format="slack")})) as webhooks:
        ctx = SimpleNamespace(db=db, webhooks=webhooks, options=Options(tick_seconds=3))
        for seconds in (0, 0, 25, 60, 60):
            monkeypatch.setattr(deliveries, "now", lambda later=seconds: now() + timedelta(seconds=later))
            await outbox.deliver_webhooks(ctx)
            posted.append(len(slack.posts))
    assert posted == [1, 2, 2, 5, 6]
    async with db.read() as conn:
        *others, first = await deliveries.newest(conn, "p", None, None, 10)
    assert (first.state, first.attempts, first.last_fault) == (
        "abandoned",
        1,
        "refused (403 action_prohibited)",
    )
    assert {each.state for each in others} == {"delivered"}
