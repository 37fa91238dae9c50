"""Which labelled subjects a draft was written from. They are no fair test of a version made from it.

That is the whole working part, and not only the subjects that the model was shown. Those were picked for the
judge's mistakes, so leaving out only them would leave the easy ones, and flatter the version.
"""

import sqlalchemy as sa

from engine.evaluators.versions import Version
from engine.text import digest
from store.database import Connection
from store.improvement.parts import metric_key
from store.tables.evaluations import evaluations
from store.tables.improvement import drafted_from, label_parts

_draft, _part, _eval = drafted_from.c, label_parts.c, evaluations.c


async def add(conn: Connection, job_id: str, version: Version, draft: Version) -> None:
    """Records that a draft of this version was written from the working part as it is now."""
    key, old, new = metric_key(version), version.judge, draft.judge
    values = {
        "job_id": job_id,
        "digest": draft.digest,
        # What the draft kept from the version says nothing of where another version came from.
        "instructions_digest": _fingerprint(draft) if _fingerprint(draft) != _fingerprint(version) else None,
        "memory": new.memory if new.memory != old.memory else None,
        "last_part": await conn.scalar(sa.select(sa.func.max(_part.serial)).filter_by(**key)),
    }
    await conn.execute(drafted_from.insert(), key | values)


async def last_part(conn: Connection, version: Version) -> int | None:
    """Returns the `last_part` of the newest draft that this version was made from, if any.

    A version that was edited is still known by a draft's instructions, or by its examples.
    """
    if not version.config.uses_model:
        return None
    same = [_draft.digest == version.digest, _draft.instructions_digest == _fingerprint(version)]
    if version.judge.memory:
        same.append(_draft.memory == version.judge.memory)
    query = sa.select(sa.func.max(_draft.last_part)).filter_by(**metric_key(version))
    found: int | None = await conn.scalar(query.where(sa.or_(*same)))
    return found


def is_in_working_part(version: Version, last: int) -> sa.ColumnElement[bool]:
    """The condition that an evaluation's subject is in the working part up to `last`, or shares a run."""
    working = sa.select(_part.run_id).filter_by(**metric_key(version), held_out=False)
    working = working.where(_part.serial <= last)
    sessions = working.with_only_columns(_part.subject_ref).where(_part.run_id.is_(None))
    return sa.case(
        (_eval.run_id.is_(None), _eval.subject_ref.in_(sessions)),
        else_=_eval.run_id.in_(working.where(_part.run_id.is_not(None))),
    )


def _fingerprint(version: Version) -> str:
    return digest(" ".join(version.judge.instructions.split()))
