"""Evaluators and their versions. A version is only ever added, never updated."""

import sqlalchemy as sa

from engine.access import Actor
from engine.evaluators.versions import Definition, Evaluator, Version
from engine.experiments.experiment import Experiment
from engine.jobs.job import is_draft_of_a_job
from store.database import Connection, Database, now, take_lock, upsert
from store.tables.evaluations import evaluator_versions, evaluators

_EVALUATOR = [evaluators.c[name] for name in Evaluator.__dataclass_fields__]
_MOST_CACHED = 2000


async def create(conn: Connection, project_id: str, evaluator: Evaluator) -> bool:
    """Adds an evaluator. Returns False if its id is taken."""
    insert = upsert(conn, evaluators).values(project_id=project_id, **vars(evaluator))
    return await conn.scalar(insert.on_conflict_do_nothing().returning(sa.true())) is not None


async def rename(conn: Connection, project_id: str, evaluator_id: str, display_name: str) -> None:
    update = evaluators.update().filter_by(project_id=project_id, evaluator_id=evaluator_id)
    await conn.execute(update.values(display_name=display_name))


async def get(conn: Connection, project_id: str, evaluator_id: str) -> Evaluator | None:
    query = sa.select(*_EVALUATOR).filter_by(project_id=project_id, evaluator_id=evaluator_id)
    row = (await conn.execute(query)).first()
    return Evaluator(*row) if row else None


async def of_project(
    conn: Connection, project_id: str, after: str | None, limit: int
) -> list[tuple[Evaluator, int]]:
    """A page of the project's evaluators, each with its number of versions."""
    own = evaluator_versions.c
    count = sa.select(sa.func.max(own.version)).where(
        own.project_id == evaluators.c.project_id, own.evaluator_id == evaluators.c.evaluator_id
    )
    query = sa.select(*_EVALUATOR, count.scalar_subquery()).where(
        evaluators.c.project_id == project_id, evaluators.c.evaluator_id > (after or "")
    )
    rows = await conn.execute(query.order_by(evaluators.c.evaluator_id).limit(limit))
    return [(Evaluator(*row[:-1]), row[-1]) for row in rows]


async def version_count(conn: Connection, project_id: str, evaluator_id: str) -> int:
    last = sa.select(sa.func.max(evaluator_versions.c.version)).where(*_matching(project_id, evaluator_id))
    return await conn.scalar(last) or 0


async def lock_newest(conn: Connection, project_id: str, evaluator_id: str) -> int:
    """Returns the newest version's number, or 0. No other is added until the transaction ends."""
    await take_lock(conn, f"evaluator {project_id} {evaluator_id}")
    return await version_count(conn, project_id, evaluator_id)


async def add_version(
    conn: Connection, project_id: str, evaluator: Evaluator, definition: Definition, by: Actor | None = None
) -> Version:
    number = await lock_newest(conn, project_id, evaluator.evaluator_id) + 1
    version = Version(
        project_id,
        evaluator.evaluator_id,
        number,
        evaluator.metric_name,
        definition.digest,
        definition,
        now(),
        by,
    )
    await conn.execute(evaluator_versions.insert().values(vars(version)))
    return version


async def versions_of(
    conn: Connection, project_id: str, evaluator_id: str, after: int, limit: int
) -> list[Version]:
    """Finds none for a job's draft. A model wrote its config, so that is content."""
    if is_draft_of_a_job(evaluator_id):
        return []
    query = evaluator_versions.select().where(
        *_matching(project_id, evaluator_id), evaluator_versions.c.version > after
    )
    return [
        Version(*row) for row in await conn.execute(query.order_by(evaluator_versions.c.version).limit(limit))
    ]


async def find_version(
    conn: Connection, project_id: str, evaluator_id: str, exact: int | str
) -> Version | None:
    """Finds a version by its number or digest. If two share the digest, it is always the earlier."""
    column = evaluator_versions.c.version if isinstance(exact, int) else evaluator_versions.c.digest
    query = evaluator_versions.select().where(*_matching(project_id, evaluator_id), column == exact)
    row = (await conn.execute(query.order_by(evaluator_versions.c.version).limit(1))).first()
    return Version(*row) if row else None


async def find_defined_as(
    conn: Connection, project_id: str, evaluator_id: str, definition: Definition
) -> Version | None:
    """Finds the earliest version with the definition's digest that runs on the definition's provider."""
    query = evaluator_versions.select().where(*_matching(project_id, evaluator_id))
    query = query.filter_by(digest=definition.digest).order_by(evaluator_versions.c.version)
    found = (Version(*row) for row in await conn.execute(query))
    return next((version for version in found if version.definition.runs_on(definition.provider)), None)


async def digest_of(conn: Connection, project_id: str, evaluator_id: str, number: int) -> str:
    """A stored version's digest, read without parsing its config."""
    own = evaluator_versions.c
    query = sa.select(own.digest).where(*_matching(project_id, evaluator_id), own.version == number)
    found: str = (await conn.execute(query)).scalar_one()
    return found


class Versions:
    """A cache of versions, which never change. It opens a connection, so do not use it while holding one."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._found: dict[tuple[str, str, int | str], Version] = {}

    async def find(self, project_id: str, evaluator_id: str, exact: int | str) -> Version | None:
        key = (project_id, evaluator_id, exact)
        if key in self._found:
            return self._found[key]
        async with self._db.read() as conn:
            version = await find_version(conn, *key)
        if version:
            if len(self._found) >= _MOST_CACHED:
                self._found.clear()
            self._found[key] = version
        return version

    async def get(self, project_id: str, evaluator_id: str, number: int) -> Version:
        """Returns a version that must exist, because a stored row refers to it."""
        version = await self.find(project_id, evaluator_id, number)
        assert version is not None
        return version


def _matching(project_id: str, evaluator_id: str) -> list[sa.ColumnElement[bool]]:
    return [evaluator_versions.c.project_id == project_id, evaluator_versions.c.evaluator_id == evaluator_id]


async def pinned_by(conn: Connection, experiment: Experiment) -> list[Version]:
    project_id = experiment.project_id
    found = [await find_version(conn, project_id, e.evaluator_id, e.version) for e in experiment.evaluators]
    return [version for version in found if version]
