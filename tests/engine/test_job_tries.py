from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from engine.budget import Account, Allowance, Budget, Spending
from engine.evaluations.evaluation import Evaluation
from engine.evaluations.outcomes import BudgetLimit, ErrorType, Failed, OverBudget, State, Withheld
from engine.evaluators.choices import classified
from engine.jobs.tries import next_subjects
from engine.policy import Boundary, ContentKind, DecidedBy, Refusal
from engine.sampling.flow import FlowStatus, Hold, Pause

NOW, REFS = datetime(2026, 1, 1, tzinfo=UTC), list("abcde")
HUNDRED = Budget(daily_paid_evaluation_cap=100)
OPEN = FlowStatus(NOW, is_paid=True, allowance=Allowance(Account(HUNDRED)))
DOWN = Failed(ErrorType.PROVIDER_UNAVAILABLE)
DENIED = Withheld(Refusal(ContentKind.TOOL_ARGUMENTS, Boundary.JUDGE_TRANSFER, DecidedBy.POLICY))


def evaluation(outcome=None, executions=1):
    state = State(outcome.state) if outcome else State.RUNNING
    known = {"state": state, "outcome": outcome, "executions": executions}
    return Evaluation(**dict.fromkeys(Evaluation.__dataclass_fields__) | known)


SCORED, RUNNING = evaluation(classified(("a",), "")), evaluation()


def used(count):
    return Allowance(Account(HUNDRED, Spending(count)))


def step(status=OPEN, **found):
    return next_subjects(REFS, found, status, max_running=3)


def test_subjects_start_in_order_a_few_at_a_time_and_within_the_budget():
    assert step() == ["a", "b", "c"]
    assert step(a=SCORED, b=RUNNING) == ["c", "d"]
    assert step(replace(OPEN, allowance=used(99))) == ["a"]
    done = step(replace(OPEN, allowance=used(100)), **dict.fromkeys(REFS, SCORED))
    assert (len(done.results), done.stopped) == (5, None)


def test_a_pause_waits_and_a_hold_tries_one_at_a_time():
    assert step(replace(OPEN, pause=Pause(NOW, "key"), allowance=used(100))) == []
    hold = Hold(ErrorType.PROVIDER_UNAVAILABLE, NOW, NOW)
    assert step(replace(OPEN, hold=hold), a=evaluation(DOWN, 2)) == ["a"]
    assert step(replace(OPEN, hold=replace(hold, probe_at=NOW + timedelta(seconds=1)))) == []


@pytest.mark.parametrize(
    ("status", "ended", "words"),
    [
        (replace(OPEN, allowance=used(100)), SCORED, "budget of paid evaluations is spent"),
        (replace(OPEN, allowance=Allowance()), SCORED, "no budget"),
        (replace(OPEN, allowance=Allowance(Account(HUNDRED), used(100).organisation)), SCORED, "--project"),
        (OPEN, evaluation(OverBudget(BudgetLimit.MONEY)), "money cap"),
        (OPEN, evaluation(DOWN, 3), "throttling, down or unreachable"),
        (OPEN, evaluation(Failed(ErrorType.CREDENTIALS_REFUSED)), "refused Jurat's credentials"),
        (replace(OPEN, hold=Hold(ErrorType.PROVIDER_REJECTED, NOW, NOW, True)), SCORED, "rejected"),
    ],
)
def test_it_stops_with_the_reason_once_what_is_running_has_ended(status, ended, words):
    assert step(status, a=ended, b=RUNNING) == []
    assert words in step(status, a=ended, b=SCORED).stopped


def test_one_subjects_fault_stops_no_other():
    unusable = evaluation(Failed(ErrorType.UNUSABLE_REPLY), 3)
    assert step(a=unusable, b=evaluation(DENIED)) == ["c", "d", "e"]
    assert "policy" in step(**dict.fromkeys(REFS, evaluation(DENIED))).stopped


def test_a_model_that_gives_only_unusable_replies_is_not_paid_for_the_rest():
    nonsense = evaluation(Failed(ErrorType.UNUSABLE_REPLY, unusable_replies=3))
    refs, unusable = list("abcdefgh"), dict.fromkeys("abcde", nonsense)
    assert "only unusable replies, in 5" in next_subjects(refs, unusable, OPEN, 3).stopped
    assert next_subjects(refs, unusable | {"f": RUNNING}, OPEN, 3) == []
    assert next_subjects(refs, unusable | {"f": SCORED}, OPEN, 3) == ["a", "b", "c"]
