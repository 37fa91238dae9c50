"""Explains the change between two sides: by slices of the runs, by criteria, and by how they were scored."""

from collections import Counter
from dataclasses import replace

import numpy as np

from engine.why.contrasts import Values
from engine.why.findings import Explanation, Finding, Kind, Outcome
from engine.why.results import CRITERION, EVIDENCE_CUT, NO_SCORE, Measure, Results, Slice
from engine.why.search import CHANGE_LEVEL, CHECK_LEVEL, Cause, Search
from engine.why.sentences import Wording, accounts_for, percent
from engine.why.table import Table, sides_of

_EXAMPLES = 3
_CHECK_LEVEL = CHECK_LEVEL / 3
"""For each of coverage, sampling and the criteria."""
_SAMPLING_RATIO = 0.8
"""The newest runs are still being scored, so a smaller change in the share evaluated says nothing."""


def explain(results: Results) -> Explanation:
    table, words = Table(results), Wording(results.measure, results.paired)
    whole, change = table.sides(), table.values.change()
    coverage = [finding for finding in (_coverage(table), _sampling(table)) if finding]
    answer = Explanation(
        summary=words.too_little(whole),
        outcome=Outcome.TOO_LITTLE_DATA,
        measure=results.measure.name,
        before=whole[0],
        after=whole[1],
        change=change.interval(CHANGE_LEVEL) if whole[0].count and whole[1].count else None,
        slices=[],
        scoring=coverage,
        slices_tried=0,
        notes=table.notes,
    )
    if not change.is_tested:
        return answer
    tried = table.slices()
    search = Search(table.scales(), tried)
    causes = search.causes()
    slices = [_of_slice(table, words, search, cause) for cause in causes if not cause.part.is_of_judge]
    slices += _criteria(table)
    scoring = _judge_changes(table, words, search, causes) + coverage
    changed = change.p_value < CHANGE_LEVEL
    if not search.rest.all() and table.values.among(search.rest).change().p_value < CHANGE_LEVEL:
        moved = words.moved(table.sides(search.rest))
        table.notes.append(f"That is not all of it. Outside these slices, the {answer.measure} {moved}.")
    if (large := table.large_cluster()) is not None:
        table.notes.append(
            f"One session or run has {large.sum():,} of the results, which are not independent evidence. "
            f"Without it, the {answer.measure} {words.went(table.sides(~large))}."
        )
    of_judge = [cause for cause in causes if cause.part.is_of_judge]
    is_explained = of_judge or any(not changed or accounts_for(each, whole) for each in slices)
    unexplained = Outcome.UNEXPLAINED if changed else Outcome.NO_CHANGE
    return replace(
        answer,
        summary=words.summary(whole, changed, slices, scoring),
        outcome=Outcome.EXPLAINED if is_explained else unexplained,
        slices=slices,
        scoring=scoring,
        slices_tried=len(tried),
    )


def _of_slice(table: Table, words: Wording, search: Search, cause: Cause) -> Finding:
    part, members = cause.part, table.members(cause.part)
    own, others = table.sides(members.inside, members.known), table.sides(~members.inside, members.known)
    sentence = words.of_slice(cause.kind, part, own, others, part in search.shifted)
    finding = Finding(cause.kind, part.name, part.shown_value, sentence, *own, cause.p_value, cause.effect)
    return _with_runs(table, part, replace(finding, overlaps=list(map(str, cause.overlaps))), cause.effect)


def _judge_changes(table: Table, words: Wording, search: Search, causes: list[Cause]) -> list[Finding]:
    """Each is told even if the figure did not move, since it may hide a change in the agent."""
    by_part = {cause.part: cause for cause in causes}
    shifted = sorted(search.shifted, key=lambda part: -search.shifted[part].estimate)
    found: dict[str, Finding] = {}
    for part in [*(each for each in shifted if each.is_of_judge), *by_part]:
        if not part.is_of_judge or part.attribute in found:
            continue
        inside, cause = table.members(part).inside, by_part.get(part)
        own, others = table.sides(inside), table.sides(~inside)
        is_moved = part in search.shifted
        finding = Finding(
            Kind.EVIDENCE_CUT if part.attribute == EVIDENCE_CUT else Kind.JUDGE,
            part.name,
            part.value,
            words.of_judge(part, own, others)
            if is_moved
            else words.of_slice(Kind.CHANGED, part, own, others, False),
            *own,
            p_value=(search.shifted[part] if is_moved else by_part[part]).p_value,
            effect=cause.effect if cause else None,
            overlaps=list(map(str, cause.overlaps)) if cause else [],
        )
        found[part.attribute] = _with_runs(table, part, finding, search.change.estimate)
    return list(found.values())


def _criteria(table: Table) -> list[Finding]:
    """The criteria that moved, unless all did alike. `slice` lists the results that fail one."""
    parts = [part for part in table.results.slices if part.attribute == CRITERION]
    like, words = table.values, Wording(Measure(), table.results.paired)
    found = []
    for part in parts:
        passes = Values((~table.members(part).inside).astype(float), like.later, like.clusters, like.paired)
        if (change := passes.change()).p_value < _CHECK_LEVEL / len(parts):
            sides = sides_of(passes)
            sentence = f"The pass rate of the criterion {part.value} {words.moved(sides)}."
            finding = Finding(Kind.CRITERION, part.name, part.value, sentence, *sides, change.p_value)
            found.append((abs(change.estimate), _with_runs(table, part, finding, -1)))
    found.sort(key=lambda pair: -pair[0])
    if found and len(found) == len(parts) and found[-1][0] > found[0][0] / 2:
        return []
    return [finding for _, finding in found]


def _coverage(table: Table) -> Finding | None:
    if (change := table.coverage.change()).p_value >= _CHECK_LEVEL:
        return None
    sides, is_later = sides_of(table.coverage), change.estimate < 0
    gaps = Counter(row.state for row in table.results.rows if row.value is None and row.later == is_later)
    listed = ", ".join(f"{count:,} {state.replace('_', ' ')}" for state, count in gaps.most_common())
    sentence = (
        f"{percent(sides[1].mean)} of evaluated {table.results.measure.subjects} have a score, against "
        f"{percent(sides[0].mean)} before. Of the {'later' if is_later else 'earlier'} ones, {listed}."
    )
    finding = Finding(Kind.COVERAGE, "coverage", gaps.most_common(1)[0][0], sentence, *sides, change.p_value)
    return _with_runs(table, Slice(NO_SCORE, "later" if is_later else "earlier"), finding, 0)


def _sampling(table: Table) -> Finding | None:
    # A run that was deleted no longer counts as arrived, so it must not count as evaluated.
    arrived, later = table.results.arrived, np.delete(table.coverage.later, table.results.without_run)
    evaluated = (int((~later).sum()), int(later.sum()))
    if arrived is None or not all(evaluated):
        return None
    totals = [max(pair) for pair in zip(arrived, evaluated, strict=True)]
    taken = np.concatenate([np.arange(total) < count for total, count in zip(totals, evaluated, strict=True)])
    runs = Values(taken.astype(float), np.repeat([False, True], totals))
    sides, change = sides_of(runs), runs.change()
    low, high = sorted(side.mean or 0 for side in sides)
    if change.p_value >= _CHECK_LEVEL or low > _SAMPLING_RATIO * high:
        return None
    sentence = f"{percent(sides[1].mean)} of runs were evaluated, against {percent(sides[0].mean)} before."
    return Finding(Kind.COVERAGE, "coverage", "sampling", sentence, *sides, change.p_value)


def _with_runs(table: Table, part: Slice, finding: Finding, direction: float) -> Finding:
    """The examples are the runs that lie furthest in the direction of the change."""
    rows = sorted(table.results.counted_in(part), key=lambda row: -direction * (row.value or 0))
    examples = list(dict.fromkeys(row.run_id for row in rows if row.run_id))[:_EXAMPLES]
    return replace(finding, slice=part.condition, example_run_ids=examples)
