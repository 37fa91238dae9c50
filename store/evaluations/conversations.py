"""Stores a running judge's subject, prompt, turns and tool results, by workflow id. The first write wins."""

from dataclasses import dataclass

import sqlalchemy as sa

from engine.evaluations.subjects import Subject
from engine.evaluators.judge import ResolvedJudge
from engine.judge.conversation import Conversation, ToolResult, Turn
from engine.judge.messages import ModelFault, ModelReply
from engine.judge.prompt import JudgePrompt
from store.database import Connection, prepared
from store.tables.conversations import conversations, judge_turns, tool_results

_WORKFLOW_ID = sa.bindparam("workflow", type_=sa.Text)
_THIS_CONVERSATION = conversations.c.workflow_id == _WORKFLOW_ID
_FREEZE = prepared(conversations, lambda insert: insert.on_conflict_do_nothing())
_SUBJECT = sa.select(conversations.c.subject).where(_THIS_CONVERSATION)
_CONVERSATION = sa.select(*conversations.c["subject_digest", "subject_revision", "prompt"]).where(
    _THIS_CONVERSATION
)
_SET_PROMPT = conversations.update().where(_THIS_CONVERSATION, conversations.c.prompt.is_(None))
_DELETE = conversations.delete().where(_THIS_CONVERSATION)
_TURNS = (
    sa.select(*judge_turns.c["number", "answer", "cost_nanos", "calls"])
    .where(judge_turns.c.workflow_id == _WORKFLOW_ID)
    .order_by(judge_turns.c.number)
)
_RESULTS = (
    sa.select(*tool_results.c["turn", "place", "result"])
    .where(tool_results.c.workflow_id == _WORKFLOW_ID)
    .order_by(tool_results.c.turn, tool_results.c.place)
)
_ADD_RESULT = prepared(tool_results, lambda insert: insert.on_conflict_do_nothing())
_BEGIN_CALL = prepared(
    judge_turns,
    lambda insert: insert.on_conflict_do_update(
        index_elements=list(judge_turns.primary_key),
        set_={name: judge_turns.c[name] + insert.excluded[name] for name in ("cost_nanos", "calls")},
    ),
)
_THIS_TURN = (judge_turns.c.workflow_id == _WORKFLOW_ID, judge_turns.c.number == sa.bindparam("turn"))
_STORED_ANSWER = sa.select(judge_turns.c.answer).where(*_THIS_TURN)
_SET_ANSWER = (
    judge_turns.update()
    .where(*_THIS_TURN, judge_turns.c.answer.is_(None))
    .values(cost_nanos=judge_turns.c.cost_nanos + sa.bindparam("correction"))
)


@dataclass(frozen=True)
class StoredConversation:
    subject_digest: str
    subject_revision: int | None
    conversation: Conversation | None
    """None until the policy check has stored the prompt."""


async def freeze(
    conn: Connection, workflow_id: str, subject: Subject, digest: str, revision: int | None
) -> None:
    values = {
        "workflow_id": workflow_id,
        "subject": subject,
        "subject_digest": digest,
        "subject_revision": revision,
    }
    await conn.execute(_FREEZE(conn), values)


async def subject_of(conn: Connection, workflow_id: str) -> Subject:
    subject: Subject = (await conn.execute(_SUBJECT, {"workflow": workflow_id})).scalar_one()
    return subject


async def set_prompt(conn: Connection, workflow_id: str, prompt: JudgePrompt) -> None:
    await conn.execute(_SET_PROMPT, {"workflow": workflow_id, "prompt": prompt})


async def replace_prompt(conn: Connection, workflow_id: str, prompt: JudgePrompt) -> None:
    await conn.execute(
        conversations.update().where(_THIS_CONVERSATION), {"workflow": workflow_id, "prompt": prompt}
    )


async def exists(conn: Connection, workflow_id: str) -> bool:
    return bool(
        await conn.scalar(sa.select(sa.exists().where(_THIS_CONVERSATION)), {"workflow": workflow_id})
    )


async def get(conn: Connection, workflow_id: str, judge: ResolvedJudge) -> StoredConversation | None:
    key = {"workflow": workflow_id}
    found = (await conn.execute(_CONVERSATION, key)).first()
    if found is None:
        return None
    digest, revision, prompt = found
    if prompt is None:
        return StoredConversation(digest, revision, None)
    turns = tuple(Turn(*row) for row in await conn.execute(_TURNS, key))
    has_calls = any(isinstance(turn.answer, ModelReply) and turn.answer.tool_calls for turn in turns)
    rows = await conn.execute(_RESULTS, key) if has_calls else ()
    results = {(row.turn, row.place): row.result for row in rows}
    return StoredConversation(digest, revision, Conversation(judge, prompt, turns, results))


async def spent(conn: Connection, workflow_id: str) -> tuple[int, int]:
    """Counts the model calls and their cost. It reads no content, so it works where `get` fails."""
    query = sa.select(judge_turns.c.calls, judge_turns.c.cost_nanos).filter_by(workflow_id=workflow_id)
    turns = (await conn.execute(query)).all()
    return sum(turn.calls for turn in turns), sum(turn.cost_nanos for turn in turns)


async def begin_call(
    conn: Connection, workflow_id: str, turn: int, worst_case_nanos: int, calls: int = 1
) -> None:
    """Records a call at its worst-case cost before it is sent, so that it counts if its answer is lost.

    With `calls` of 0, it adds to the cost of the call that has begun.
    """
    values = {"workflow_id": workflow_id, "number": turn, "cost_nanos": worst_case_nanos, "calls": calls}
    await conn.execute(_BEGIN_CALL(conn), values)


async def end_call(
    conn: Connection, workflow_id: str, turn: int, answer: ModelReply | ModelFault, correction_nanos: int
) -> ModelReply | ModelFault | None:
    """Stores the answer and returns it, or returns the one that a worker thought dead has stored first.

    `correction_nanos` is the call's real cost less its worst case. None means that the evaluation has ended.
    """
    key = {"workflow": workflow_id, "turn": turn}
    if (await conn.execute(_SET_ANSWER, {**key, "answer": answer, "correction": correction_nanos})).rowcount:
        return answer
    stored: ModelReply | ModelFault | None = await conn.scalar(_STORED_ANSWER, key)
    return stored


async def forget_call(conn: Connection, workflow_id: str, turn: int) -> bool:
    """Removes a call that was withdrawn before the model saw it. False if the evaluation has ended."""
    key = {"workflow": workflow_id, "turn": turn}
    return bool((await conn.execute(judge_turns.delete().where(*_THIS_TURN), key)).rowcount)


async def add_result(conn: Connection, workflow_id: str, turn: int, place: int, result: ToolResult) -> None:
    values = {"workflow_id": workflow_id, "turn": turn, "place": place, "result": result}
    await conn.execute(_ADD_RESULT(conn), values)


async def delete(conn: Connection, workflow_id: str) -> None:
    await conn.execute(_DELETE, {"workflow": workflow_id})
