"""Whether a saved draft's figures flatter it: python -m benchmarks.simulations.saved_draft

Version 1 scores synthetic subjects and gets random labels. Version 2 is a draft that has memorised the whole
working part. The product's own queries then pick the labels for its agreement and its corrected rate.
"""

import argparse
import asyncio
import sys
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from benchmarks.simulations.improve import shows_gain
from benchmarks.simulations.label_reuse import KIND, OLD, Project, Subject, empty_database, two_versions
from engine.calibration.agreement import Confusion
from engine.calibration.correction import corrected_rate
from engine.evaluations.identity import Origin
from engine.evaluations.subjects import SubjectName
from engine.evaluators.versions import Version
from engine.improvement.parts import LabelledSubject, Parts, split
from engine.improvement.tries import TRIES_IN_A_ROUND, Try
from engine.statistics.intervals import Interval, rate_interval
from store.calibration import verdicts
from store.calibration.verdicts import Population
from store.database import now
from store.improvement import drafted_from
from store.improvement import parts as part_rows


class Case(NamedTuple):
    name: str
    fixes: float = 0.0
    """The share of version 1's mistakes that the draft avoids."""
    must_be_recommended: bool = False
    newer_only: bool = False
    session_length: int = 1
    labels: int = 100


CASES = (
    Case("is no better, and is saved anyway"),
    Case("fixes 70% of the mistakes, and was recommended", 0.7, must_be_recommended=True),
    Case("fixes 25%, and was recommended within ten tries", 0.25, must_be_recommended=True),
    Case("is no better, and scores the labelled runs and the newer 55%", newer_only=True),
    Case("is no better, on 40 sessions with 300 labels", session_length=15, labels=300),
)


class Figure(NamedTuple):
    truth: float
    found: Interval | None


class Trial(NamedTuple):
    accuracy: Figure
    rate: Figure
    pooled_accuracy: Figure
    pooled_rate: Figure
    asked: int


def traffic(project: Project, case: Case) -> list[Subject]:
    """Oldest first. A session's runs are all hard or all easy."""
    if case.newer_only:
        return project.traffic(OLD * 45 // 100, 1) + project.traffic(OLD * 55 // 100, 0)
    shares = [project.rng.random() < 0.4 for _ in range(OLD // case.session_length)]
    return [each for share in shares for each in project.traffic(case.session_length, share)]


def draft_of(project: Project, case: Case, subjects: Sequence[Subject], parts: Parts) -> dict[str, bool]:
    """Returns the verdicts of the draft that is saved, or none if it must be recommended and none was."""
    memorised, old = {each.subject.ref for each in parts.working}, project.subjects
    tested = [old[each.subject.ref] for each in parts.test]
    wrong = [each.ref for each in subjects if each.good != each.verdict]
    for number in range(1, TRIES_IN_A_ROUND + 1):
        right = memorised | {ref for ref in wrong if project.rng.random() < case.fixes}
        fixed = sum(each.ref in right for each in tested)
        if not case.must_be_recommended or shows_gain(fixed, 0, len(tested), Try(1, number)):
            return {each.ref: each.good if each.ref in right else each.verdict for each in subjects}
    return {}


def with_a_draft(project: Project, case: Case, metric: str) -> tuple[list[Subject], Parts, dict[str, bool]]:
    """Makes traffic until a draft is saved. Returns it in the queue's order, with the draft's verdicts."""
    while True:
        subjects = traffic(project, case)
        group = {each.ref: subjects[at - at % case.session_length].ref for at, each in enumerate(subjects)}
        project.rng.shuffle(subjects)
        given = [
            LabelledSubject(SubjectName(KIND, each.ref), group[each.ref], "", each.good, each.good)
            for each in subjects[: case.labels]
        ]
        parts = split(metric, given, (), frozenset(), 1)
        if new := draft_of(project, case, subjects, parts):
            return subjects, parts, new


async def trial(project: Project, case: Case, one: Version, two: Version) -> Trial:
    conn, (subjects, parts, new) = project.conn, with_a_draft(project, case, one.metric_name)
    await project.score(one, subjects, Origin.SAMPLING, shuffled=True)
    labelled = await project.review(Population(one, ()), case.labels)
    assert labelled == subjects[: case.labels]
    await part_rows.place(conn, one, parts.new_placements)
    population = Population(two, (), drafted_from=await drafted_from.read(conn, two, sys.maxsize, now()))

    unlabelled = subjects[case.labels :]
    rest = [each for each in unlabelled if not (case.newer_only and each.hard)]
    for some, origin in ((labelled, Origin.ON_DEMAND), (rest, Origin.BACKFILL)):
        await project.score(two, [each._replace(verdict=new[each.ref]) for each in some], origin)
    pairs = await verdicts.pairs(conn, population)
    corrected, _, asked = await project.corrected(population)

    def accuracy(of: Sequence[verdicts.Pair]) -> Figure:
        """The truth is that on unlabelled subjects, as on new traffic."""
        truth = fmean(new[each.ref] == each.good for each in unlabelled)
        return Figure(truth, rate_interval(sum(p.reviewer_passed == p.judge_passed for p in of), len(of)))

    scored, working = [*labelled, *rest], {each.subject.ref for each in parts.working}
    pooled = Confusion.from_pairs((each.good, new[each.ref]) for each in labelled)
    return Trial(
        accuracy([pair for pair in pairs if pair.counts]),
        Figure(fmean(each.good for each in scored if each.ref not in working), corrected),
        accuracy(pairs),
        Figure(
            fmean(each.good for each in scored),
            corrected_rate(sum(new[each.ref] for each in scored), len(scored), pooled).corrected,
        ),
        asked,
    )


def cell(figures: Sequence[Figure]) -> str:
    found = [(truth, each) for truth, each in figures if each]
    bias = fmean(each.estimate - truth for truth, each in found)
    covers = fmean((each.low or 0) <= truth <= (each.high or 0) for truth, each in found)
    return f"{bias * 100:+.1f} / {covers:.1%}"


async def main(rounds: int, only: str) -> None:
    print("| The draft | Accuracy | Corrected rate | Pooled accuracy | Pooled rate | New labels |")
    print("|---|--:|--:|--:|--:|--:|")
    async with empty_database() as db:
        for case in (each for each in CASES if only in each.name):
            trials = []
            for seed in range(rounds):
                async with two_versions(db, f"{case.name} {seed}") as (project, one, two):
                    trials.append(await trial(project, case, one, two))
            *figures, asked = zip(*trials, strict=True)
            print(f"| {case.name} | {' | '.join(map(cell, figures))} | {fmean(asked):.0f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--only", default="", help="Run the cases whose name holds this.")
    arguments = parser.parse_args()
    asyncio.run(main(arguments.rounds, arguments.only))
