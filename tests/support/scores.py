"""Runs and outcomes written straight to the store, for tests that need many or need them in the past."""

import secrets
from dataclasses import dataclass

from engine.evaluations.evaluation import ExecutionResult, Request
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import Label, Scored
from engine.evaluations.provenance import Provenance
from engine.evaluations.subjects import SubjectKind, SubjectName
from engine.evaluators.kinds import EvaluatorKind, parse_config
from engine.evaluators.versions import Definition, Evaluator, Version
from services.evaluations import start
from store.bulk import upsert_many
from store.database import Database, now
from store.evaluations import evaluations
from store.evaluators import evaluators
from store.tables.traces import run_metadata, runs
from store.tenancy import projects
from tests.support.client import COMPLETED

PASS, FAIL = Scored(1.0, Label.PASS, "It held."), Scored(0.0, Label.FAIL, "It broke.")


@dataclass
class Scorer:
    db: Database
    version: Version

    @property
    def project_id(self):
        return self.version.project_id

    async def runs(self, count, at=None, columns=None, **metadata):
        """They have no spans, and no rule samples them. Gives their ids."""
        at, ids = at or now(), [secrets.token_hex(16) for _ in range(count)]
        same = {
            "project_id": self.project_id,
            "revision": 1,
            "derived_revision": 1,
            "awaiting_sampling": False,
        }
        same |= dict.fromkeys(("received_at", "settles_at", "rooted_settles_at"), at) | (columns or {})
        async with self.db.write() as conn:
            insert = upsert_many(conn, runs, [{"run_id": run_id} for run_id in ids], same)
            keys = [{"run": key} for key in await conn.scalars(insert.returning(runs.c.id))]
            for name, value in metadata.items():
                await conn.execute(upsert_many(conn, run_metadata, keys, {"name": name, "value": value}))
        return ids

    async def stream(self, outcomes, at=None, origin=Origin.BACKFILL, **metadata):
        """A new run for each outcome."""
        ids = await self.runs(len(outcomes), at, **metadata)
        async with self.db.write() as conn:
            await self.put(conn, dict(zip(ids, outcomes, strict=True)), origin)
        return ids

    async def put(self, conn, outcomes, origin=Origin.BACKFILL, workflow_id=None):
        findings = [(self.request(ref, origin), self.finding(outcome)) for ref, outcome in outcomes.items()]
        await evaluations.put_results(conn, findings, workflow_id or secrets.token_hex(4))

    async def execute(self, run_id, outcome):
        """As one workflow does: another execution after no score, and a new generation after one."""
        request = self.request(run_id, Origin.ON_DEMAND)
        async with self.db.write() as conn:
            earlier = await evaluations.generations(conn, request)
            await evaluations.finish(conn, await start.claim(conn, request, earlier), self.finding(outcome))

    def request(self, run_id, origin):
        return Request(self.version, SubjectName(SubjectKind.RUN, run_id), origin)

    def finding(self, outcome):
        return ExecutionResult(outcome, Provenance(self.version.digest, None, "test"))


async def scorer(db, project=None, name="completed", config=COMPLETED):
    definition = Definition(
        EvaluatorKind.DETERMINISTIC, parse_config(EvaluatorKind.DETERMINISTIC, config).model_dump(mode="json")
    )
    evaluator = Evaluator(name, name, name, EvaluatorKind.DETERMINISTIC, now())
    async with db.write() as conn:
        project_id = (project or await projects.ensure_first(conn)).project_id
        await evaluators.create(conn, project_id, evaluator)
        return Scorer(db, await evaluators.add_version(conn, project_id, evaluator, definition))
