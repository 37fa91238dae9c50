"""Each contract, with the function that fulfils it."""

import functools
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from temporalio import activity

from activities import (
    admission,
    approvals,
    backfilling,
    checkup,
    experimenting,
    judging,
    loading,
    recording,
    ticking,
    tool_calls,
)
from activities.contracts import backfill, evaluation, experiment, tick
from activities.contracts.checkup import examine_worker
from activities.resources import Resources

Payload = TypeVar("Payload")
Answer = TypeVar("Answer")
Activity = Callable[..., Awaitable[Any]]


def ordinary_activities(res: Resources) -> list[Activity]:
    return [
        _bind(res, evaluation.load_and_score, loading.load_and_score),
        _bind(res, evaluation.load_subject, loading.load_subject),
        _bind(res, evaluation.check_policy, admission.check_policy),
        _bind(res, evaluation.charge_budget, admission.charge_budget),
        _bind(res, evaluation.run_tool, tool_calls.run_tool),
        _bind(res, evaluation.open_approvals, approvals.open_approvals),
        _bind(res, evaluation.read_approvals, approvals.read_approvals),
        _bind(res, evaluation.record_outcome, recording.record_outcome),
        _bind(res, experiment.advance_experiment, experimenting.advance_experiment),
        _bind(res, experiment.cancel_experiment, experimenting.cancel_experiment),
        _bind(res, examine_worker, checkup.examine_worker),
        _bind(res, backfill.advance_backfill, backfilling.advance_backfill),
        _bind(res, backfill.cancel_backfill, backfilling.cancel_backfill),
        _bind(res, tick.keep_ticking, ticking.keep_ticking),
    ]


def model_activities(res: Resources) -> list[Activity]:
    return [_bind(res, evaluation.judge_turn, judging.judge_turn)]


def _bind(
    res: Resources,
    contract: Callable[[Payload], Awaitable[Answer]],
    function: Callable[[Resources, Payload], Awaitable[Answer]],
) -> Activity:
    # It takes the contract's name and types, but not the definition that Temporal keeps in its attributes.
    @activity.defn
    @functools.wraps(contract, updated=())
    async def bound(payload: Payload) -> Answer:
        return await function(res, payload)

    return bound
