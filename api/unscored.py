"""Maps an evaluation that ended with no score to its HTTP error."""

from dataclasses import asdict
from typing import assert_never

from engine.evaluations.outcomes import (
    BudgetLimit,
    Cancelled,
    ErrorType,
    Failed,
    OverBudget,
    Unmeasured,
    Unscored,
    Withheld,
)
from engine.evaluations.reasons import reason_for
from services.problems import Problem
from store.database import now

_DAY_SECONDS = 86_400
_RETRY_SOON = {"Retry-After": "5"}
_STATUS = {
    ErrorType.JUDGE_NOT_CONFIGURED: 400,
    ErrorType.PROVIDER_CHANGED: 400,
    ErrorType.CREDENTIALS_REFUSED: 400,
    ErrorType.SPEND_LIMIT: 400,
    ErrorType.NO_CREDIT: 400,
    ErrorType.CHECK_NOT_CONFIGURED: 400,
    ErrorType.CODE_CHANGED: 400,
    ErrorType.SUBJECT_NOT_FOUND: 404,
    ErrorType.INTERNAL: 500,
    ErrorType.UNUSABLE_REPLY: 502,
    ErrorType.PROVIDER_REJECTED: 502,
    ErrorType.CHECK_CRASHED: 502,
    ErrorType.PROVIDER_UNAVAILABLE: 503,
    ErrorType.CHECK_UNAVAILABLE: 503,
    ErrorType.STORE_UNAVAILABLE: 503,
    ErrorType.WORKFLOW_LOST: 503,
    ErrorType.TIMEOUT: 504,
    ErrorType.SUBJECT_TIMEOUT: 504,
    ErrorType.CHECK_TIMEOUT: 504,
}
"""The status for each error. Those not listed are the evaluator's own limits and refusals, which are 422."""


def problem_for(outcome: Unscored, evaluation_id: str) -> Problem:
    def problem(status: int, code: str, headers: dict[str, str] | None = None, **members: object) -> Problem:
        detail = reason_for(outcome)
        return Problem(
            status, code, detail, headers, evaluation_id=evaluation_id, state=outcome.state, **members
        )

    match outcome:
        case Unmeasured(missing):
            return problem(400, "unmeasured", missing=missing)
        case Withheld(refusal):
            return problem(403, "content_withheld", None, **asdict(refusal))
        case OverBudget(limit, owner):
            return problem(429, "over_budget", _retry_after(limit), limit=limit, budget_of=owner)
        case Failed(error_type):
            status = _STATUS.get(error_type, 422)
            return problem(status, error_type, _RETRY_SOON if status == 503 else None, error_type=error_type)
        case Cancelled():
            return problem(409, "evaluation_cancelled")
        case _:
            assert_never(outcome)


def _retry_after(limit: BudgetLimit) -> dict[str, str] | None:
    """Returns the Retry-After header, or None if there is no budget and so waiting cannot help."""
    if limit is BudgetLimit.NO_BUDGET:
        return None
    tomorrow = {"Retry-After": str(_DAY_SECONDS - int(now().timestamp()) % _DAY_SECONDS)}
    return _RETRY_SOON if limit is BudgetLimit.RESERVED else tomorrow
