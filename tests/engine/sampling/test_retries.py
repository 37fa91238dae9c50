from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from engine.budget import Account, Allowance, Budget, Spending
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import CANNOT_JUDGE, Cancelled, ErrorType, Failed, Unmeasured
from engine.evaluations.provenance import Provenance
from engine.sampling.backlog import MAX_OUTAGES, BacklogEntry, EntryState, plan_retry
from engine.sampling.flow import FlowStatus, Hold, judge_fault, renewed_hold
from engine.usage import Usage

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
OUTAGE = ErrorType.PROVIDER_UNAVAILABLE
NO_COST = Unmeasured(("run.cost_nanos",))


def pauses(outcome, origin=Origin.SAMPLING, hold=None, grown=False):
    """The seconds before each retry of a subject that always ends so, up to 50."""
    ended = SimpleNamespace(outcome=outcome, provenance=None, started_at=NOON, finished_at=NOON)
    entry, found = BacklogEntry("rule", "run", EntryState.STARTED, NOON), []
    while len(found) < 50 and (entry := plan_retry(entry, ended, origin, hold, grown, timedelta(seconds=5))):
        found.append((entry.due_at - NOON).total_seconds())
    return found


@pytest.mark.parametrize("outcome", [NO_COST, Failed(ErrorType.UNUSABLE_REPLY)])
def test_retries_back_off_and_end(outcome):
    assert pauses(outcome) == [60, 240]


@pytest.mark.parametrize("outcome", [Unmeasured((CANNOT_JUDGE,)), Cancelled()])
def test_some_outcomes_are_never_retried(outcome):
    assert pauses(outcome, grown=True) == []


def test_a_backfill_does_not_wait_for_a_past_run_to_become_measurable():
    assert pauses(NO_COST, Origin.BACKFILL) == []


def test_probes_and_refused_credentials_use_no_attempt():
    assert len(pauses(Failed(OUTAGE), hold=Hold(OUTAGE, NOON - timedelta(minutes=1), NOON))) == 50
    assert len(pauses(Failed(ErrorType.CREDENTIALS_REFUSED))) == 50


def test_a_subject_that_starts_every_outage_is_given_up():
    assert len(pauses(Failed(OUTAGE), hold=Hold(OUTAGE, NOON, NOON))) == MAX_OUTAGES - 1


@pytest.mark.parametrize(("age", "pause"), [(0, 0), (60, 15), (86_400, 300)])
def test_probes_thin_out_as_a_hold_ages(age, pause):
    at = NOON + timedelta(seconds=age)
    assert renewed_hold(Hold(OUTAGE, NOON, NOON), OUTAGE, at, 0).probe_at == at + timedelta(seconds=pause)


def test_a_timeout_is_an_outage_only_if_the_model_never_answered():
    hung = Provenance("digest", attempts=1, lost_calls=1, usage=Usage())
    assert judge_fault(Failed(ErrorType.TIMEOUT), hung) is OUTAGE
    assert judge_fault(Failed(ErrorType.TIMEOUT), replace(hung, usage=Usage(100, 20))) is None


def test_yesterdays_refusals_get_only_what_the_hours_so_far_left_unused():
    flow = FlowStatus(
        NOON, True, allowance=Allowance(Account(Budget(daily_paid_evaluation_cap=100), Spending(consumed=30)))
    )
    assert (flow.affordable(), flow.spare(), replace(flow, at=flow.midnight).spare()) == (70, 20, 0)


def test_the_money_cap_counts_each_evaluation_at_its_worst_case():
    budget = Budget(daily_paid_evaluation_cap=100, daily_cost_cap_nanos=1000)
    account, roomy = Account(budget, Spending(spent_nanos=200)), Account(Budget(daily_paid_evaluation_cap=99))
    for allowance in (Allowance(account), Allowance(account, roomy), Allowance(roomy, account)):
        flow = FlowStatus(NOON, True, 300, allowance=allowance)
        assert (flow.affordable(), flow.spare()) == (2, 1)
