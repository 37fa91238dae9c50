"""Which labelled subjects a draft was written from. They are no fair test of a version made from it.

That is the whole working part, and not only the subjects that the model was shown. Those were picked for the
judge's mistakes, so leaving out only them would leave the easy ones, and flatter the version.
"""

from dataclasses import dataclass, replace
from datetime import datetime

import sqlalchemy as sa

from engine.evaluators.versions import Version
from engine.text import digest
from store.database import Connection, now
from store.improvement.parts import metric_key
from store.tables.calibration import review_draws
from store.tables.evaluations import evaluations, evaluator_versions
from store.tables.improvement import drafted_from, label_parts

_draft, _part = drafted_from.c, label_parts.c
_draw, _drawn_for = review_draws.alias("drawn"), evaluator_versions.alias("drawn_for")


@dataclass(frozen=True)
class DraftedFrom:
    """Conditions on a version's evaluations, for the working part as it was when its draft was written."""

    version: Version
    last_part: int
    drafted_at: datetime
    group_size: float = 1
    """How many drawn subjects of the working part share a session or run, on average over those subjects."""

    @property
    def any_label(self) -> sa.ColumnElement[bool]:
        """The subject was in the working part, or shares a run with one that was."""
        return _shares_a_run(evaluations, self._working)

    def drawn(self, results: sa.FromClause = evaluations) -> sa.ColumnElement[bool]:
        """The same, for those that a review queue had drawn. A hash picked them, so the rest stay random.

        It goes by the draw, because a label can be deleted and given again.
        """
        return _shares_a_run(results, self.working_and_drawn)

    @property
    def working_and_drawn(self) -> sa.Select[tuple[str | None]]:
        drawn = sa.exists().where(
            *(_draw.c[name] == _part[name] for name in ("project_id", "subject_kind", "subject_ref")),
            *(_draw.c[name] == _drawn_for.c[name] for name in ("project_id", "evaluator_id", "version")),
            _drawn_for.c.metric_name == _part.metric_name,
            _draw.c.drawn_at <= self.drafted_at,
        )
        return self._working.where(drawn)

    @property
    def _working(self) -> sa.Select[tuple[str | None]]:
        working = sa.select(_part.run_id).filter_by(**metric_key(self.version), held_out=False)
        return working.where(_part.serial <= self.last_part)


async def add(conn: Connection, job_id: str, version: Version, draft: Version) -> None:
    """Records that a draft of this version was written from the working part as it is now."""
    key, old, new = metric_key(version), version.judge, draft.judge
    is_rewritten = new.instructions and _fingerprint(draft) != _fingerprint(version)
    values = {
        "job_id": job_id,
        "digest": draft.digest,
        # What the draft kept from the version says nothing of where another version came from.
        "instructions_digest": _fingerprint(draft) if is_rewritten else None,
        "memory": new.memory if new.memory != old.memory else None,
        "last_part": await conn.scalar(sa.select(sa.func.max(_part.serial)).filter_by(**key)),
        "created_at": now(),
    }
    await conn.execute(drafted_from.insert(), key | values)


async def of(conn: Connection, version: Version) -> DraftedFrom | None:
    """Returns what the version was drafted from, or None if it was made from no draft.

    A version that was edited is still known by a draft's instructions, or by its examples. The working part
    only grows, so the newest draft covers those that it derives from.
    """
    if not version.config.uses_model:
        return None
    same = [_draft.digest == version.digest, _draft.instructions_digest == _fingerprint(version)]
    if version.judge.memory:
        same.append(_draft.memory == version.judge.memory)
    query = sa.select(_draft.last_part, _draft.created_at).filter_by(**metric_key(version))
    # A version that was there first owes nothing to a later draft that came out the same.
    query = query.where(sa.or_(*same), _draft.created_at <= version.created_at)
    row = (await conn.execute(query.order_by(_draft.created_at.desc()).limit(1))).first()
    return await read(conn, version, *row) if row else None


async def read(conn: Connection, version: Version, last_part: int, drafted_at: datetime) -> DraftedFrom:
    found = DraftedFrom(version, last_part, drafted_at)
    query = found.working_and_drawn.with_only_columns(sa.func.count()).group_by(_part.group_digest)
    sizes = list(await conn.scalars(query))
    return replace(found, group_size=sum(size**2 for size in sizes) / sum(sizes)) if sizes else found


def _shares_a_run(results: sa.FromClause, run_ids: sa.Select[tuple[str | None]]) -> sa.ColumnElement[bool]:
    sessions = run_ids.with_only_columns(_part.subject_ref).where(_part.run_id.is_(None))
    return sa.case(
        (results.c.run_id.is_(None), results.c.subject_ref.in_(sessions)),
        else_=results.c.run_id.in_(run_ids.where(_part.run_id.is_not(None))),
    )


def _fingerprint(version: Version) -> str:
    return digest(" ".join(version.judge.instructions.split()))
