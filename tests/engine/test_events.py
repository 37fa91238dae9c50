from dataclasses import fields, replace
from datetime import UTC, datetime, timedelta

import pytest

from engine.access import Project
from engine.evaluations.evaluation import Evaluation
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import BudgetLimit, BudgetOwner, ErrorType, Failed, OverBudget
from engine.evaluations.subjects import SubjectKind
from engine.monitoring.events import outcome_event, retry_delay
from tests.support.scores import FAIL

NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)
PROJECT = Project("p1", "support", "o1", is_first=True)
BLANK = Evaluation(*[None] * len(fields(Evaluation)))
SAMPLED = replace(
    BLANK, evaluation_id="e1", subject_kind=SubjectKind.RUN, subject_ref="a" * 32, origin=Origin.SAMPLING
)
OUTAGE, SPENT = Failed(ErrorType.PROVIDER_UNAVAILABLE), OverBudget(BudgetLimit.MONEY)


def message_id(outcome, hours=0, project=PROJECT, **changes):
    event = outcome_event(replace(SAMPLED, **changes), outcome, NOON + timedelta(hours=hours))
    return event and event.message_id(project)


@pytest.mark.parametrize("origin", [Origin.BACKFILL, Origin.EXPERIMENT, Origin.TRIAL])
def test_work_on_the_past_tells_only_of_the_budget(origin):
    assert message_id(FAIL, origin=origin) is message_id(OUTAGE, origin=origin) is None
    assert message_id(SPENT, origin=origin)


def test_each_failing_result_is_its_own_message_unless_it_was_narrowed():
    assert message_id(FAIL) != message_id(FAIL, evaluation_id="e2")
    assert message_id(FAIL, narrowed=True) is None


def test_an_outage_is_one_message_an_hour():
    assert message_id(OUTAGE) == message_id(OUTAGE, 0.5, evaluation_id="e2") != message_id(OUTAGE, 1)
    assert message_id(OUTAGE) != message_id(Failed(ErrorType.CREDENTIALS_REFUSED))


def test_a_spent_budget_is_one_message_a_day_for_the_organisation():
    assert (
        message_id(SPENT) == message_id(SPENT, 11, replace(PROJECT, project_id="p2")) != message_id(SPENT, 12)
    )
    assert message_id(OverBudget(BudgetLimit.RESERVED)) is None


def test_a_projects_spent_budget_hides_neither_the_organisations_nor_another_projects():
    own = OverBudget(BudgetLimit.COUNT, BudgetOwner.PROJECT)
    other = replace(PROJECT, project_id="p2")
    assert len({message_id(SPENT), message_id(own), message_id(own, 11), message_id(own, 0, other)}) == 3


def test_the_pause_doubles_up_to_an_hour():
    assert [retry_delay(attempts, 1).total_seconds() for attempts in (1, 2, 3, 5000)] == [1, 2, 4, 3600]
