"""What must hold after a chaos run. Each check yields a line for each breach."""

from collections import Counter
from dataclasses import dataclass

import sqlalchemy as sa

from store.chunks import chunks
from store.tables import conversations, evaluations, tenancy, traces
from store.traces.spans import get_records
from tests.chaos.model import PLANTED
from tests.chaos.traffic import MAX_COST_NANOS, MAX_TOOL_ROUNDS, Witnessed


@dataclass
class Aftermath:
    witnessed: Witnessed
    caps: dict
    cases_sent_to_the_model: set
    gated_cases_run: set
    histories: dict
    logs: str
    spans: dict
    evaluations: list
    charges: list
    days: list
    conversations: list


async def stored(db):
    """The fields of `Aftermath` that come from the database."""
    tables = {
        "evaluations": evaluations.evaluations,
        "charges": tenancy.charges,
        "days": tenancy.budget_days,
        "conversations": conversations.conversations,
    }
    async with db.read() as conn:
        rows = {name: (await conn.execute(table.select())).all() for name, table in tables.items()}
        run_ids = dict((await conn.execute(sa.select(*traces.runs.c["id", "run_id"]))).all())
        counts = {}
        for keys in chunks(run_ids):
            records = await get_records(conn, {key: run_ids[key] for key in keys})
            counts |= {run_ids[key]: len(each) for key, each in records.items() if each}
        return {**rows, "spans": counts}


def every_acknowledged_span_is_stored(after):
    for run_id, count in after.witnessed.spans.items():
        if after.spans.get(run_id) != count:
            yield f"run {run_id} has {after.spans.get(run_id, 0)} of its {count} spans"


def every_evaluation_ended(after):
    ended = {row.evaluation_id for row in after.evaluations if row.finished_at}
    for evaluation_id in after.witnessed.evaluation_ids - ended:
        yield f"evaluation {evaluation_id} has not ended"
    for row in after.conversations:
        yield f"the conversation of {row.workflow_id} is still stored"


def one_result_and_one_charge(after):
    results = Counter(row.subject_ref for row in after.evaluations if row.state == "scored")
    yield from (f"run {run_id} has {count} results" for run_id, count in results.items() if count > 1)
    units = Counter()
    for charge in after.charges:
        units[charge.evaluation_id, charge.day] += charge.units
    yield from (f"evaluation {key[0]} was charged {count} times" for key, count in units.items() if count > 1)
    charged = {evaluation_id for evaluation_id, _ in units}
    for row in after.evaluations:
        if row.provenance and row.provenance.attempts and row.evaluation_id not in charged:
            yield f"evaluation {row.evaluation_id} called the model with no charge"
    if (consumed := sum(day.consumed for day in after.days)) != units.total():
        yield f"the budget counts {consumed} evaluations, and the charges {units.total()}"


def no_cap_was_passed(after):
    count, money = after.caps["daily_paid_evaluation_cap"], after.caps["daily_cost_cap_nanos"]
    if len(after.cases_sent_to_the_model) > count * len(after.days):
        yield f"{len(after.cases_sent_to_the_model)} subjects reached the model, over a cap of {count}"
    yield from (f"{day.spent_nanos} was spent, over {money}" for day in after.days if day.spent_nanos > money)
    for row in after.evaluations:
        if row.provenance and (
            (row.cost_nanos or 0) > MAX_COST_NANOS or row.provenance.tool_rounds > MAX_TOOL_ROUNDS
        ):
            yield f"evaluation {row.evaluation_id} passed a cap of its own"


def no_reservation_is_left(after):
    yield from (f"{day.reserved_nanos} is reserved on {day.day}" for day in after.days if day.reserved_nanos)
    settled = {charge.workflow_id: charge.settled_nanos for charge in after.charges}
    for row in after.evaluations:
        if row.finished_at and settled.get(row.workflow_id, 0) != (row.cost_nanos or 0):
            yield f"evaluation {row.evaluation_id} was not settled at its cost"
    if (spent := sum(day.spent_nanos for day in after.days)) != sum(settled.values()):
        yield f"the budget shows {spent} spent, and the charges {sum(settled.values())}"


def no_gated_tool_ran_unapproved(after):
    for case in after.gated_cases_run - after.witnessed.approved:
        yield f"the gated tool ran for {case} without approval"


def no_content_is_in_a_history(after):
    yield from (f"{name} holds content" for name, text in after.histories.items() if PLANTED in text)
    for row in after.evaluations:
        if row.workflow_id not in after.histories:
            yield f"the history of {row.workflow_id} could not be checked"


def no_content_is_in_a_log(after):
    yield from (line for line in after.logs.splitlines() if PLANTED in line)


def no_fault_was_unforeseen(after):
    if 500 in after.witnessed.statuses:
        yield "a request was answered with 500"
    for row in after.evaluations:
        if row.error_type in ("internal_error", "workflow_lost"):
            yield f"evaluation {row.evaluation_id} failed as {row.error_type}"


CHECKS = (
    every_acknowledged_span_is_stored,
    every_evaluation_ended,
    one_result_and_one_charge,
    no_cap_was_passed,
    no_reservation_is_left,
    no_gated_tool_ran_unapproved,
    no_content_is_in_a_history,
    no_content_is_in_a_log,
    no_fault_was_unforeseen,
)


def breaches(after):
    return {check.__name__: list(check(after)) for check in CHECKS}
