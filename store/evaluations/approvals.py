"""Queries for approvals. Lock the evaluation before changing one. Each decision writes its audit entry."""

from collections.abc import Mapping
from datetime import datetime, timedelta

import sqlalchemy as sa
from pydantic import JsonValue

from engine.access import SYSTEM, Actor, ActorKind, Caller
from engine.approvals import (
    Approval,
    ApprovalRule,
    ApprovalState,
    Approver,
    approval_id_of,
    reminder_time,
    rule_actor,
)
from engine.audit import Action, Change
from engine.evaluations.evaluation import Evaluation
from engine.judge.conversation import Conversation
from engine.judge.messages import ToolCall
from engine.judge.tools import CallOutcome
from engine.masking.masker import Masker
from store.bulk import among
from store.database import Connection, now, upsert
from store.tables.evaluations import HAS_REMINDER, IS_UNFINISHED, approvals, evaluations
from store.tenancy import audit

_col = approvals.c
_ALL = sa.select(
    *(_col[name] if name in _col else evaluations.c[name] for name in Approval.__dataclass_fields__)
).join_from(approvals, evaluations)
_PENDING = _col.state == ApprovalState.PENDING


async def open_for(
    conn: Connection,
    evaluation: Evaluation,
    turn: int,
    calls: Mapping[int, tuple[ToolCall, ApprovalRule]],
    conversation: Conversation,
    lifetime: timedelta,
    masker: Masker,
) -> list[str]:
    """Inserts a pending approval for each call, by its place in the turn. Returns the new ones' ids."""
    at = now()
    common = {name: getattr(evaluation, name) for name in ("project_id", "evaluation_id", "workflow_id")}
    common |= {"turn": turn, "kinds": tuple(sorted(conversation.kinds)), "state": ApprovalState.PENDING}
    common["judge_said"] = masker.text(conversation.said_in(turn)) or None
    rows = [
        {
            **common,
            "approval_id": approval_id_of(evaluation.workflow_id, turn, place),
            "place": place,
            "tool_name": call.name,
            "arguments": call.arguments,
            "arguments_digest": call.digest,
            "created_at": at,
            "expires_at": at + lifetime,
            "remind_at": reminder_time(at, lifetime),
            "approvers_required": rule.approvers,
            "people_only": rule.people_only,
        }
        for place, (call, rule) in calls.items()
    ]
    insert = upsert(conn, approvals).values(rows).on_conflict_do_nothing()
    return list(await conn.scalars(insert.returning(_col.approval_id)))


async def get(conn: Connection, project_id: str, approval_id: str) -> Approval | None:
    row = (
        await conn.execute(_ALL.where(_col.project_id == project_id, _col.approval_id == approval_id))
    ).first()
    return Approval(*row).as_of(now()) if row else None


async def of_turn(conn: Connection, evaluation: Evaluation, turn: int) -> list[Approval]:
    return [
        Approval(*row)
        for row in await conn.execute(_ALL.where(*_in_execution(evaluation), _col.turn == turn))
    ]


async def page(
    conn: Connection,
    project_id: str,
    state: ApprovalState | None,
    evaluation_id: str | None,
    after: int | None,
    limit: int,
) -> list[Approval]:
    """Lists approvals. Pending ones come oldest first, as a queue, and any other list newest first."""
    query = _ALL.where(_col.project_id == project_id).limit(limit)
    if state is ApprovalState.EXPIRED:
        query = query.where((_col.state == state) | (_PENDING & (_col.expires_at <= now())))
    elif state:
        query = query.where(_col.state == state)
    if evaluation_id:
        query = query.where(_col.evaluation_id == evaluation_id)
    if state is ApprovalState.PENDING:
        query = query.where(_col.serial > (after or 0), _col.expires_at > now()).order_by(_col.serial)
    else:
        query = (query.where(_col.serial < after) if after else query).order_by(_col.serial.desc())
    return [Approval(*row).as_of(now()) for row in await conn.execute(query)]


async def approve(conn: Connection, pending: Approval, by: Caller, reason: str | None) -> None:
    """Adds an approver, and decides the approval if that makes enough. Read `pending` under the lock."""
    at, identity = now(), by.accountable_id
    approvers = (*pending.approvers, Approver(identity, by.actor, at))
    values: dict[str, object] = {"approvers": approvers}
    if reason:
        values["approver_reasons"] = {**(pending.approver_reasons or {}), identity: reason}
    if len(approvers) >= pending.approvers_required:
        values |= _decision(ApprovalState.APPROVED, by.actor, at, reason)
    await _change(conn, pending, by.actor, Action.APPROVAL_APPROVED, values)


async def approve_by_rule(conn: Connection, pending: Approval, expression: str) -> None:
    """The expression tells something of the arguments, so it is kept as the reason, which is guarded."""
    rule, reason = rule_actor(pending.tool_name, expression), f"The arguments meet: {expression}"
    values = _decision(ApprovalState.APPROVED, rule, now(), reason) | {"remind_at": None}
    await _change(conn, pending, rule, Action.APPROVAL_APPROVED_BY_RULE, values)


async def reject(conn: Connection, pending: Approval, by: Caller, reason: str | None) -> None:
    values = _decision(ApprovalState.REJECTED, by.actor, now(), reason)
    await _change(conn, pending, by.actor, Action.APPROVAL_REJECTED, values)


async def record_outcome(conn: Connection, approval_id: str, outcome: CallOutcome) -> None:
    """Notes what became of the call, which must outlast the judge's conversation."""
    await conn.execute(approvals.update().filter_by(approval_id=approval_id).values(call_outcome=outcome))


async def expire_overdue(conn: Connection, evaluation: Evaluation) -> None:
    overdue = _ALL.where(*_in_execution(evaluation), _PENDING, _col.expires_at <= now())
    for row in (await conn.execute(overdue)).all():
        values = {"state": ApprovalState.EXPIRED, "decided_at": now()}
        await _change(conn, Approval(*row), SYSTEM, Action.APPROVAL_EXPIRED, values)


async def cancel_pending(conn: Connection, *conditions: sa.ColumnElement[bool], by: Actor = SYSTEM) -> None:
    """Cancels the pending approvals of the unfinished evaluations that meet these conditions."""
    matching = sa.select(evaluations.c.evaluation_id).where(IS_UNFINISHED, *conditions)
    waiting = _ALL.where(_col.evaluation_id.in_(matching), _PENDING).order_by(_col.serial)
    for row in (await conn.execute(waiting)).all():
        values = {"state": ApprovalState.CANCELLED, "decided_at": now()}
        await _change(conn, Approval(*row), by, Action.APPROVAL_CANCELLED, values)


async def erase(conn: Connection, evaluation_ids: list[str]) -> int:
    """Erases the content of these evaluations' approvals, and returns how many had any."""
    content = ("arguments", "judge_said", "reason", "approver_reasons")
    has_content = sa.or_(*(_col[name].is_not(None) for name in content))
    update = approvals.update().where(among(conn, _col.evaluation_id, evaluation_ids), has_content)
    return (await conn.execute(update.values(dict.fromkeys(content)))).rowcount


async def count_pending(conn: Connection, project_id: str) -> int:
    query = sa.select(sa.func.count()).where(_col.project_id == project_id, _PENDING, _col.expires_at > now())
    return await conn.scalar(query) or 0


async def has_reminders_due(conn: Connection) -> bool:
    return await conn.scalar(_reminders_due().limit(1)) is not None


async def take_reminders(conn: Connection, limit: int) -> list[Approval]:
    """Clears reminders whose time has come, and returns those of their approvals that still wait."""
    taken = (await conn.scalars(_reminders_due().limit(limit).with_for_update(skip_locked=True))).all()
    await conn.execute(approvals.update().where(_col.serial.in_(taken)).values(remind_at=None))
    waiting = _ALL.where(_col.serial.in_(taken), _PENDING, _col.expires_at > now())
    return [Approval(*row) for row in await conn.execute(waiting)]


def _reminders_due() -> sa.Select[int]:
    return sa.select(_col.serial).where(HAS_REMINDER, _col.remind_at <= now()).order_by(_col.remind_at)


def _decision(state: ApprovalState, by: Actor, at: datetime, reason: str | None) -> dict[str, object]:
    return {
        "state": state,
        "decided_at": at,
        "decided_by": by.name,
        "decided_by_kind": by.kind,
        "decided_by_id": by.actor_id,
        "decided_by_key_id": by.actor_id if by.kind is ActorKind.KEY else None,
        "reason": reason,
    }


async def _change(
    conn: Connection, pending: Approval, by: Actor, action: Action, values: Mapping[str, object]
) -> None:
    """Changes a pending approval, and adds the audit entry. That holds neither arguments nor a reason."""
    update = approvals.update().where(_col.serial == pending.serial, _PENDING).values(**values)
    if changed := (await conn.execute(update.returning(_col.state, _col.approvers))).first():
        names = ("tool_name", "approvers_required", "evaluation_id", "arguments_digest")
        call = {name: getattr(pending, name) for name in names}
        before: JsonValue = {"state": pending.state, "approvers": len(pending.approvers)}
        after = {"state": changed.state, "approvers": len(changed.approvers), **call}
        await audit.record(conn, pending.project_id, by, Change(action, pending.approval_id, before, after))


def _in_execution(evaluation: Evaluation) -> list[sa.ColumnElement[bool]]:
    return [_col.evaluation_id == evaluation.evaluation_id, _col.workflow_id == evaluation.workflow_id]
