"""Works out what a try would draft from and test on, and refuses one that could show nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from engine.calibration.memory import Example
from engine.evaluations.evaluation import Evaluation, current_result
from engine.evaluations.subjects import SubjectName
from engine.evaluators.kinds import EvaluatorKind
from engine.evaluators.versions import Version
from engine.improvement.cases import MIN_DISAGREEMENTS, Judged
from engine.improvement.decision import verdict_of
from engine.improvement.parts import Parts, Unused, split
from engine.improvement.record import LabelCounts, Question
from engine.improvement.tries import MIN_TESTED, TRIES_IN_A_ROUND, Try, more_subjects_needed
from engine.policy import Boundary, ContentKind
from services.problems import Problem
from store.calibration import memory
from store.database import Connection
from store.evaluations import evaluations, subjects
from store.improvement import parts as part_rows
from store.tenancy import policies

_MAX_SEARCHED = 2000
"""Cases are picked from this many of the working part's newest labels."""


@dataclass(frozen=True)
class Plan:
    version: Version
    parts: Parts
    this_try: Try
    results: dict[SubjectName, Evaluation]
    """The version's stored results, where they are of what a draft would be shown now."""
    kept_examples: tuple[Example, ...]
    """The version's examples that the draft keeps: those of the working part."""
    dropped_examples: int

    @cached_property
    def judged(self) -> list[Judged]:
        return [
            Judged(each.subject, each.label_id, each.passed, result.evaluation_id, _passed(result))
            for each in self.parts.working
            if (result := self.results.get(each.subject))
        ]

    @cached_property
    def questions(self) -> tuple[Question, ...]:
        verdicts = {name: _passed(result) for name, result in self.results.items()}
        return tuple(
            Question(e.subject, bool(e.test_label), verdicts.get(e.subject)) for e in self.parts.test
        )

    def without(self, copies: frozenset[SubjectName]) -> "Plan":
        """Takes the subjects that repeat a case out of the test."""
        test = tuple(each for each in self.parts.test if each.subject not in copies)
        if not (count := len(self.parts.test) - len(test)):
            return self
        unused = self.parts.unused | {Unused.REPEATS_A_CASE: count}
        return replace(self, parts=replace(self.parts, test=test, unused=unused))

    @property
    def counts(self) -> LabelCounts:
        return LabelCounts(
            working=len(self.parts.working),
            disagreements=sum(each.label != each.verdict for each in self.judged),
            tested=len(self.parts.test),
            imported=sum(each.is_imported for each in self.parts.test),
            unused=self.parts.unused,
        )


def require_judge(version: Version) -> None:
    config = version.config
    if version.definition.kind is EvaluatorKind.JUDGE:
        return
    if config.categories:
        why = "gives choices, not pass or fail. Edit it, and check it with `jurat evaluators try`."
    elif config.uses_model:
        why = "works only in experiments, so it has no verdicts on labelled runs to learn from."
    else:
        why = "calls no model, so it has no instructions to improve."
    raise Problem(400, "not_a_judge", f"Only an llm_judge can be improved. {version} {why}")


async def read(conn: Connection, version: Version, with_imported: bool) -> Plan:
    """Plans the next try."""
    labelled = await part_rows.labelled(conn, version, with_imported)
    placed, last = await part_rows.placed(conn, version), await part_rows.last_try(conn, version)
    examples = await memory.pinned_by(conn, version)
    groups = await part_rows.groups_of(conn, version.project_id, [each.subject for each in examples])
    this_try = last.next() if last else Try()
    parts = split(version.metric_name, labelled, placed, frozenset(groups.values()), this_try.round)
    working = {each.subject for each in parts.working}
    kept = tuple(each for each in examples if each.pieces and each.subject in working)
    names = [each.subject for each in (*parts.working[-_MAX_SEARCHED:], *parts.test)]
    return Plan(
        version, parts, this_try, await _results(conn, version, names), kept, len(examples) - len(kept)
    )


async def store(conn: Connection, version: Version, with_imported: bool) -> Plan:
    """Plans the next try, and stores each new subject's part. Other tries wait for the transaction."""
    await part_rows.lock(conn, version)
    planned = await read(conn, version, with_imported)
    await part_rows.place(conn, version, planned.parts.new_placements)
    return planned


def require_enough(plan: Plan) -> None:
    """Raises a Problem that says how many more labels it takes, and how to give them."""
    require_test(plan)
    if (found := plan.counts.disagreements) >= MIN_DISAGREEMENTS:
        return
    version, judged = plan.version, len(plan.judged)
    detail = (
        f"{version} disagrees with {found} of the {judged:,} labels that it has scored in the working part, "
        f"and a draft is written from at least {MIN_DISAGREEMENTS} disagreements."
    )
    if unscored := len(plan.parts.working) - judged:
        remedy = f"Score the other {unscored:,} with `jurat labels score {version}`."
    else:
        remedy = (
            f"Label about {2 * (MIN_DISAGREEMENTS - found)} more that it gets wrong, with `jurat labels add` "
            f"or `jurat review start {version}`."
        )
    raise Problem(409, "too_few_disagreements", f"{detail} {remedy}")


def require_test(plan: Plan) -> None:
    """Refuses if not even a draft that makes no mistake could be recommended."""
    version, test, unused = plan.version, plan.parts.test, plan.parts.unused
    # A subject that the version has not scored yet may turn out to be a mistake.
    mistakes = sum(each.verdict != each.label for each in plan.questions)
    needed = more_subjects_needed(len(test), mistakes, plan.this_try)
    if needed == 0:
        _require_both_labels(plan)
        return
    copied = ""
    if copies := unused.get(Unused.REPEATS_A_CASE):
        copied = f" That leaves out {copies:,} with the same text as a case that the model is shown."
    if needed is None:
        detail = (
            f"{version} gets {mistakes} of the {len(test):,} held-out labels wrong, so no draft could show a "
            f"gain.{copied} If it errs on newer runs, label some with `jurat review start {version}`."
        )
        raise Problem(409, "nothing_to_gain", detail)
    code, why = "too_few_labels", [f"{version} has {len(test):,} held-out labels to test a draft on.{copied}"]
    if len(test) >= MIN_TESTED:
        why.append(
            f"It gets at most {mistakes} wrong, and fixing them all would be too little to show a gain at "
            f"try {plan.this_try.number}."
        )
    if worn := unused.get(Unused.WORN_OUT):
        code = "held_out_worn_out"
        why.append(f"{TRIES_IN_A_ROUND} tries have worn out {worn:,} others. New labels renew the test.")
    if picked := unused.get(Unused.NOT_RANDOM):
        why.append(
            f"Held out, but no fair test as they were not drawn at random: {picked:,}. For a file that was "
            "labelled without regard to any judge's verdict, see --test-on-imported."
        )
    if same := unused.get(Unused.SAME_SESSION):
        why.append(f"Labels in one session or run count once, which leaves out {same:,}.")
    about = "about" if len(test) >= MIN_TESTED else "at least"
    remedy = f"Give {about} {2 * needed:,} more with `jurat review start {version}`: half are held out."
    raise Problem(409, code, " ".join([*why, remedy]), more_labels_needed=2 * needed)


def _require_both_labels(plan: Plan) -> None:
    if len(given := {each.label for each in plan.questions}) == 1:
        label = "pass" if given.pop() else "fail"
        detail = (
            f"All {len(plan.questions):,} held-out labels are {label}, so the test could not tell a good "
            f"draft from one that always says {label}. Give more with `jurat review start {plan.version}`."
        )
        raise Problem(409, "too_few_labels", detail)


async def _results(
    conn: Connection, version: Version, names: Sequence[SubjectName]
) -> dict[SubjectName, Evaluation]:
    """Leaves out a result on other evidence than a draft would get, which would be no fair comparison."""
    found: list[Evaluation] = []
    for kind in {name.kind for name in names}:
        refs = [name.ref for name in names if name.kind is kind]
        earlier = await evaluations.generations_of(conn, version, kind, refs)
        found += filter(None, map(current_result, earlier.values()))
    stale = await subjects.stale_among(conn, version.project_id, found)
    allowed = (await policies.get(conn, version.project_id)).allowed(Boundary.JUDGE_TRANSFER)
    return {e.subject: e for e in found if e.evaluation_id not in stale and _saw_what_is(allowed, e)}


def _saw_what_is(allowed: frozenset[ContentKind], result: Evaluation) -> bool:
    decision = result.provenance and result.provenance.policy
    return not decision or (
        allowed.issuperset(decision.transferred) and allowed.isdisjoint(decision.placeholders)
    )


def _passed(result: Evaluation) -> bool:
    return verdict_of(result.outcome) is True
