"""Queries for evaluations. Each change of state is one conditional write."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

import sqlalchemy as sa

from engine.evaluations.evaluation import Evaluation, ExecutionResult, Request
from engine.evaluations.identity import workflow_id_of
from engine.evaluations.outcomes import UNFINISHED, Failed, Scored, State
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.versions import Version
from store.bulk import among, upsert_many
from store.database import Connection, now, prepared
from store.monitoring import ledger
from store.tables.evaluations import IS_UNFINISHED, evaluations, result_parts

Condition = sa.ColumnElement[bool]

COLUMNS = [evaluations.c[name] for name in Evaluation.__dataclass_fields__]
"""`Evaluation(*row)` reads a row of these."""

STARTER_GRACE = timedelta(seconds=3)
"""How long the reconciler leaves a new row to whoever claimed it."""

_col = evaluations.c
_BY_ID = sa.select(*COLUMNS).where(_col.evaluation_id == sa.bindparam("id"))
_LOCK = _BY_ID.with_for_update(key_share=True)
_UPDATE = evaluations.update().where(_col.evaluation_id == sa.bindparam("id"))
_INSERT = prepared(evaluations, lambda insert: insert.on_conflict_do_nothing().returning(*COLUMNS))
_ADD_PARTS = result_parts.insert()
_SUBJECT_KEY = ("project_id", "subject_ref", "subject_kind", "evaluator_id", "version")
_OF_SUBJECT = [_col[name] == sa.bindparam(f"its_{name}") for name in _SUBJECT_KEY]
_GENERATIONS = sa.select(*COLUMNS).where(*_OF_SUBJECT).order_by(_col.generation.desc())
_NO_RESULT = dict.fromkeys(
    ("outcome", "provenance", "subject_revision", "finished_at", "error_type", "score", "label", "cost_nanos")
)


async def get(conn: Connection, evaluation_id: str) -> Evaluation | None:
    """Returns an evaluation of any project. A service must check that it is the caller's."""
    row = (await conn.execute(_BY_ID, {"id": evaluation_id})).first()
    return Evaluation(*row) if row else None


async def get_many(conn: Connection, evaluation_ids: Collection[str]) -> list[Evaluation]:
    return [
        Evaluation(*row) for row in await conn.execute(sa.select(*COLUMNS).where(with_id(*evaluation_ids)))
    ]


async def lock(conn: Connection, evaluation_id: str) -> Evaluation | None:
    """Locks an evaluation. Do this first in any write to its money, approvals or conversation."""
    row = (await conn.execute(_LOCK, {"id": evaluation_id})).first()
    return Evaluation(*row) if row else None


async def lock_many(conn: Connection, evaluation_ids: Collection[str]) -> list[Evaluation]:
    query = sa.select(*COLUMNS).where(with_id(*evaluation_ids)).order_by(_col.serial)
    return [Evaluation(*row) for row in await conn.execute(query.with_for_update(key_share=True))]


async def generations(conn: Connection, request: Request) -> list[Evaluation]:
    """Returns the evaluations of the request's subject by its version, newest first."""
    return [Evaluation(*row) for row in await conn.execute(_GENERATIONS, _subject_key(_new_row(request, 1)))]


async def generations_of(
    conn: Connection, version: Version, kind: SubjectKind, refs: Collection[str]
) -> defaultdict[str, list[Evaluation]]:
    """Returns each subject's evaluations by this version, newest first."""
    found: defaultdict[str, list[Evaluation]] = defaultdict(list)
    query = sa.select(*COLUMNS).where(*by_version(version, kind), _col.subject_ref.in_(refs))
    for row in sorted(await conn.execute(query), key=lambda row: -row.generation):
        found[row.subject_ref].append(Evaluation(*row))
    return found


async def add(conn: Connection, request: Request, generation: int) -> Evaluation | None:
    """Inserts a running evaluation. Returns None if this generation already exists."""
    values = _new_row(request, generation)
    values |= _running(request, str(values["evaluation_id"]), 1)
    row = (await conn.execute(_INSERT(conn), {**values, "created_at": values["started_at"]})).first()
    return Evaluation(*row) if row else None


async def add_execution(conn: Connection, request: Request, ended: Evaluation) -> Evaluation | None:
    """Sets an evaluation that has no score running again. Returns None if its row has changed since."""
    values = _requester(request) | _running(request, ended.evaluation_id, ended.executions + 1) | _NO_RESULT
    unchanged = _UPDATE.where(_col.executions == ended.executions, ~IS_UNFINISHED, _col.state != State.SCORED)
    row = (await conn.execute(unchanged.returning(*COLUMNS), {"id": ended.evaluation_id, **values})).first()
    return Evaluation(*row) if row else None


async def update(conn: Connection, locked: Evaluation, **values: object) -> None:
    await conn.execute(_UPDATE, {"id": locked.evaluation_id, **values})


async def set_outcomes(conn: Connection, locked: Sequence[tuple[Evaluation, Scored]]) -> None:
    if changes := [{"id": evaluation.evaluation_id, "outcome": outcome} for evaluation, outcome in locked]:
        await conn.execute(_UPDATE, changes)


async def finish(conn: Connection, evaluation: Evaluation, result: ExecutionResult) -> None:
    """Stores a locked, unfinished row's outcome in it and in the ledger. A result supersedes older ones."""
    values = _result_columns(result) | _finished(now())
    await update(conn, evaluation, **values)
    await _add_parts(conn, [(evaluation.serial, result)])
    if evaluation.generation > 1 and isinstance(result.outcome, Scored) and not values["narrowed"]:
        earlier = evaluations.update().where(*_OF_SUBJECT, _col.generation < evaluation.generation)
        key = _subject_key({name: getattr(evaluation, name) for name in _SUBJECT_KEY})
        superseded = await conn.scalars(earlier.values(superseded=True).returning(_col.serial), key)
        await ledger.discount_superseded(conn, list(superseded))
    await ledger.add_entry(conn, evaluation)


async def put_results(
    conn: Connection, results: Sequence[tuple[Request, ExecutionResult]], workflow_id: str, final: bool = True
) -> list[str]:
    """Stores a page of results, and returns their evaluations' ids. It skips scored and unfinished rows.

    Those that are not `final` may be deleted again, and so stay out of the ledger, which only grows.
    """
    if not results:
        return []
    rows = [_new_row(request, 1) | _result_columns(result) for request, result in results]
    at = now()
    same = _finished(at) | {"workflow_id": workflow_id, "started_at": at}
    insert = upsert_many(conn, evaluations, rows, same | {"created_at": at})
    replaced = {name: insert.excluded[name] for name in (*rows[0], *same)}
    # A repeat of the same page changes nothing.
    again = _col.state.not_in([sa.literal_column(f"'{state}'") for state in (State.SCORED, *UNFINISHED)])
    put = insert.on_conflict_do_update(
        index_elements=[_col.evaluation_id],
        set_={**replaced, "executions": _col.executions + 1},
        where=again & (_col.workflow_id != insert.excluded.workflow_id),
    )
    by_id = {str(row["evaluation_id"]): result for row, (_, result) in zip(rows, results, strict=True)}
    await conn.execute(put)
    stored = await _stored_at(conn, by_id, workflow_id, at)
    await _add_parts(conn, [(serial, by_id[evaluation_id]) for evaluation_id, serial in stored.items()])
    if final:
        await ledger.add_entries(conn, by_id)
    return list(stored)


async def _stored_at(
    conn: Connection, evaluation_ids: Collection[str], workflow_id: str, at: datetime
) -> dict[str, int]:
    """Returns the serials of those that a page has just stored, by id.

    They come as one text. With RETURNING, SQLite would wait for Python's lock at each row, and so for the
    thread that scores the next page.
    """
    pair = _col.evaluation_id + " " + sa.cast(_col.serial, sa.Text)
    query = sa.select(sa.func.aggregate_strings(pair, " ")).filter_by(workflow_id=workflow_id, started_at=at)
    words = (await conn.scalar(query.where(among(conn, _col.evaluation_id, evaluation_ids))) or "").split()
    return dict(zip(words[::2], map(int, words[1::2]), strict=True))


async def request_wake(conn: Connection, *conditions: Condition) -> None:
    """Flags unfinished evaluations for the reconciler to signal, in case the caller's own signal is lost."""
    unfinished = evaluations.update().where(IS_UNFINISHED, *conditions)
    await conn.execute(unfinished.values(wake_wanted=True, check_at=now()))


async def request_cancel(conn: Connection, *conditions: Condition) -> int:
    """Flags unfinished evaluations as cancelled, and returns how many."""
    unfinished = evaluations.update().where(IS_UNFINISHED, *conditions)
    return (await conn.execute(unfinished.values(cancel_requested=True, check_at=now()))).rowcount


def with_id(*evaluation_ids: str) -> Condition:
    return _col.evaluation_id.in_(evaluation_ids)


def by_version(version: Version, kind: SubjectKind) -> list[Condition]:
    """Matches a version, in a query that also names subjects. The no-ops keep it on the subjects' index."""
    return [
        _col.project_id == version.project_id,
        _col.evaluator_id.concat("") == version.evaluator_id,
        _col.version + 0 == version.version,
        _col.subject_kind == kind,
    ]


async def due_for_check(conn: Connection, limit: int) -> list[Evaluation]:
    query = (
        sa.select(*COLUMNS).where(IS_UNFINISHED, _col.check_at <= now()).order_by(_col.check_at).limit(limit)
    )
    return [Evaluation(*row) for row in await conn.execute(query)]


async def postpone_checks(conn: Connection, seen: Sequence[tuple[Evaluation, datetime]]) -> None:
    """Sets when each row is next checked. It skips one that is locked, or has changed since it was seen.

    To wait for one row while holding others could deadlock with a bulk cancellation.
    """
    free = sa.select(_col.serial).where(_col.evaluation_id == sa.bindparam("id"))
    free = free.where(_col.check_at == sa.bindparam("seen")).with_for_update(key_share=True, skip_locked=True)
    unchanged = evaluations.update().where(_col.serial == free.correlate(None).scalar_subquery())
    rows = [{"id": each.evaluation_id, "seen": each.check_at, "check_at": until} for each, until in seen]
    await conn.execute(unchanged.values(wake_wanted=False), rows)


def _parts(result: ExecutionResult) -> dict[str, float]:
    return result.outcome.parts if isinstance(result.outcome, Scored) else {}


async def _add_parts(conn: Connection, results: Sequence[tuple[int, ExecutionResult]]) -> None:
    rows = [
        {"evaluation": serial, "name": name, "score": score}
        for serial, result in results
        for name, score in _parts(result).items()
    ]
    if len(results) > 1 and rows:
        await conn.execute(upsert_many(conn, result_parts, rows, {}))
    elif rows:  # Building that statement takes longer than binding a few rows.
        await conn.execute(_ADD_PARTS, rows)


def _new_row(request: Request, generation: int) -> dict[str, object]:
    return {
        "evaluation_id": request.evaluation_id(generation),
        "project_id": request.version.project_id,
        "evaluator_id": request.version.evaluator_id,
        "version": request.version.version,
        "subject_kind": request.subject.kind,
        "subject_ref": request.subject.ref,
        "generation": generation,
        **_requester(request),
    }


def _requester(request: Request) -> dict[str, object]:
    return {
        "origin": request.origin,
        "job_id": request.job_id,
        "narrowed": request.narrowed,
        "batched": request.batched,
        "run_id": request.subject.run_id or request.item_run_id,
    }


def _subject_key(values: dict[str, object]) -> dict[str, object]:
    return {f"its_{name}": values[name] for name in _SUBJECT_KEY}


def _running(request: Request, evaluation_id: str, number: int) -> dict[str, object]:
    at = now()
    execution = {"executions": number, "workflow_id": workflow_id_of(evaluation_id, number)}
    times = {"started_at": at, "check_at": at + STARTER_GRACE}
    state = State.SCHEDULED if request.due_at else State.RUNNING
    return {"state": state, "due_at": request.due_at, "cancel_requested": False, **execution, **times}


def _finished(at: datetime) -> dict[str, object]:
    return {"finished_at": at, "check_at": None, "wake_wanted": False}


def _result_columns(result: ExecutionResult) -> dict[str, object]:
    outcome, provenance = result.outcome, result.provenance
    scored = outcome if isinstance(outcome, Scored) else None
    return {
        "state": outcome.state,
        "outcome": outcome,
        "provenance": provenance,
        "subject_revision": result.subject_revision,
        "narrowed": bool(provenance.policy and provenance.policy.narrowed),
        "error_type": outcome.error_type.value if isinstance(outcome, Failed) else None,
        "score": scored and scored.score,
        "label": scored and scored.label.value,
        "cost_nanos": provenance.cost_nanos,
        "evidence_cut": bool(scored and provenance.evidence_cut),
        "awaiting_index": bool(scored and provenance.policy),
    }
