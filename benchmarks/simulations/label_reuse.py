"""How often a rate from reused labels covers the truth: python -m benchmarks.simulations.label_reuse

Synthetic verdicts go into a SQLite database, and the review queue's own queries draw and select the labels.
Version 1 gets 40 labels. Version 2 then gets as many more as it asks for.
"""

import argparse
import asyncio
import random
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from engine.calibration.agreement import Confusion
from engine.calibration.correction import corrected_rate, corrected_rate_with_skips
from engine.calibration.labels import Chosen, ReviewerLabel
from engine.calibration.memory import Example
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import State
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.kinds import EvaluatorKind
from engine.evaluators.versions import Definition, Evaluator, Version
from engine.statistics.intervals import Interval
from services.calibration.sample import sample_of
from store import schema
from store.calibration import draws, labels, order, verdicts
from store.calibration.verdicts import Population
from store.database import Connection, Database, now
from store.evaluators import evaluators
from store.tables import evaluations as tables
from store.tables.calibration import review_draws
from store.tables.tenancy import organisations, projects

LABELS = 40
OLD = 600
KIND = SubjectKind.SESSION
CASES = (
    "the same subjects",
    "a tenth more, new",
    "as many again, new",
    "all, where version 1 scored only hard ones",
    "new subjects, and the labelled old ones",
    "the same subjects, with disagreements as examples",
    "the same subjects, where reviewers skipped fails",
)


class Subject(NamedTuple):
    ref: str
    good: bool
    verdict: bool
    hard: bool


class Trial(NamedTuple):
    truth: float
    corrected: Interval | None
    pooled: Interval | None
    reused: int
    asked: int


@dataclass
class Project:
    conn: Connection
    rng: random.Random
    subjects: dict[str, Subject]

    def traffic(self, count: int, hard_share: float) -> list[Subject]:
        """The judge is nearly always right on an easy subject, and passes most bad ones among the hard."""
        made = []
        for _ in range(count):
            hard = self.rng.random() < hard_share
            good = self.rng.random() < (0.3 if hard else 0.85)
            passes = 0.97 if good else 0.8 if hard else 0.1
            made.append(Subject(self.rng.randbytes(8).hex(), good, self.rng.random() < passes, hard))
        self.subjects |= {each.ref: each for each in made}
        return made

    async def score(
        self, version: Version, subjects: Sequence[Subject], origin: Origin, shuffled: bool = False
    ) -> None:
        """If the subjects are `shuffled` already, the version's queue draws them in the given order."""
        at, ids = now(), [self.rng.randbytes(16).hex() for _ in subjects]
        insert = tables.evaluations.insert().values(
            {name: getattr(version, name) for name in ("project_id", "evaluator_id", "version")}
            | dict.fromkeys(("created_at", "started_at", "finished_at"), at)
            | {"subject_kind": KIND, "generation": 1, "origin": origin, "state": State.SCORED}
            | {"narrowed": False, "workflow_id": ""}
        )
        rows = [
            {
                "evaluation_id": evaluation_id,
                "subject_ref": each.ref,
                "label": "pass" if each.verdict else "fail",
            }
            for each, evaluation_id in zip(subjects, sorted(ids) if shuffled else ids, strict=True)
        ]
        await self.conn.execute(insert, rows)

    async def review(self, population: Population, count: int, skips: bool = False) -> list[Subject]:
        chosen = await draws.choose(self.conn, await order.shuffle_of(self.conn, population), count)
        await draws.add(self.conn, chosen)
        given = []
        for draw in chosen:
            subject = self.subjects[draw.subject_ref]
            if skips and not subject.good and self.rng.random() < 0.5:
                await draws.close(self.conn, draw, None)
                continue
            about = (draw.draw_id, draw.project_id, "quality", KIND, subject.ref)
            given.append(ReviewerLabel(*about, subject.good, None, "synthetic", "", Chosen.RANDOM, now()))
        await labels.add(self.conn, given)
        # Each label has its draw's id, so one statement closes them all.
        answered = review_draws.update().where(review_draws.c.draw_id.in_([e.label_id for e in given]))
        await self.conn.execute(answered.values(label_id=review_draws.c.draw_id))
        return [self.subjects[each.subject_ref] for each in given]

    async def corrected(self, population: Population) -> tuple[Interval | None, int, int]:
        """Gives the labels that a version asks for. Returns its rate, and counts of reused and new labels."""
        asked = 0
        while True:
            found = await sample_of(self.conn, await order.shuffle_of(self.conn, population))
            if not found.more_labels_needed:
                break
            asked += len(await self.review(population, found.more_labels_needed))
        total, passes, _ = await verdicts.tally(self.conn, population, None)
        rate = corrected_rate_with_skips(passes, total, found.sample.labels, found.sample.unknown)
        return rate.corrected, found.sample.reused, asked


async def trial(project: Project, case: int, one: Version, two: Version) -> Trial:
    scored = old = project.traffic(OLD, 0.3 if case == 3 else 0.1)
    await project.score(one, [each for each in old if each.hard or case != 3], Origin.SAMPLING)
    labelled = await project.review(Population(one, ()), LABELS, skips=case == 6)
    if case in (1, 2, 4):
        new = project.traffic(OLD // 10 if case == 1 else OLD, hard_share=0.8)
        scored = (labelled if case == 4 else old) + new
    await project.score(two, labelled, Origin.ON_DEMAND)
    await project.score(two, [each for each in scored if each not in labelled], Origin.BACKFILL)
    wrong = [each for each in labelled if case == 5 and each.good != each.verdict]
    population = Population(two, [Example("", KIND, e.ref, "", e.good, None, (), now()) for e in wrong])

    corrected, reused, asked = await project.corrected(population)
    total, passes, _ = await verdicts.tally(project.conn, population, None)
    pooled = Confusion.from_pairs((each.good, each.verdict) for each in labelled if each not in wrong)
    truth = fmean(each.good for each in scored if each not in wrong)
    return Trial(truth, corrected, corrected_rate(passes, total, pooled).corrected, reused, asked)


@asynccontextmanager
async def two_versions(db: Database, seed: str) -> AsyncIterator[tuple[Project, Version, Version]]:
    """A project that is rolled back afterwards."""
    async with db.write() as conn:
        made = {"organisation_id": "o", "name": "simulation", "created_at": now()}
        await conn.execute(organisations.insert(), made)
        await conn.execute(projects.insert(), made | {"project_id": "p", "is_first": True})
        evaluator = Evaluator("quality", "quality", "quality", EvaluatorKind.DETERMINISTIC, now())
        await conn.execute(tables.evaluators.insert(), vars(evaluator) | {"project_id": "p"})
        definition = Definition(
            evaluator.kind,
            {"assertions": [{"field": "run.status", "op": "equals", "value": "AGENT_RUN_STATUS_COMPLETED"}]},
        )
        one, two = [await evaluators.add_version(conn, "p", evaluator, definition) for _ in range(2)]
        yield Project(conn, random.Random(seed), {}), one, two
        await conn.rollback()


@asynccontextmanager
async def empty_database() -> AsyncIterator[Database]:
    with tempfile.TemporaryDirectory() as folder:
        async with aclosing(Database(f"sqlite:///{folder}/labels.db")) as db:
            await schema.migrate(db)
            yield db


async def simulate(db: Database, case: int, seed: int) -> Trial:
    async with two_versions(db, f"{case} {seed}") as (project, one, two):
        return await trial(project, case, one, two)


def row(case: str, trials: Sequence[Trial]) -> str:
    def bounds(name: str) -> list[tuple[float, float, float]]:
        return [(found.low, t.truth, found.high) for t in trials if (found := getattr(t, name))]

    covers = [fmean(low <= truth <= high for low, truth, high in bounds(n)) for n in ("corrected", "pooled")]
    width = fmean(high - low for low, _, high in bounds("corrected"))
    reused, asked = fmean(each.reused for each in trials), fmean(each.asked for each in trials)
    return f"| {case} | {reused:.0f} | {asked:.0f} | {covers[0]:.1%} | {width:.1%} | {covers[1]:.1%} |"


async def main(rounds: int) -> None:
    print("| Version 2 scores | Reused | New labels | Covers | Width | Pooling covers |")
    print("|---|--:|--:|--:|--:|--:|")
    async with empty_database() as db:
        for number, case in enumerate(CASES):
            print(row(case, [await simulate(db, number, seed) for seed in range(rounds)]), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=300)
    asyncio.run(main(parser.parse_args().rounds))
