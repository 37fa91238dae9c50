"""Adding subjects to the backlogs of the rules that select them.

A run is looked at when it settles. A rule that selects by a score looks again when that score arrives, even
if the run is older than the rule. A backfill's results are the exception, or a rule would pay for the past.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import State
from engine.evaluations.subjects import SubjectKind
from engine.sampling.rules import Rule
from engine.sampling.selection import is_sampled
from engine.scores.conditions import ScoreSource
from store.database import Connection, Row
from store.sampling import backlog, rules, run_queue
from store.scores import conditions, outside
from store.traces.runs import StoredRun

PAGE = 500


class _NewScore(NamedTuple):
    project_id: str
    source: ScoreSource
    run_key: int
    arrived_at: datetime | None
    """None for a backfill's result."""


async def select_settled(conn: Connection) -> int:
    """Takes a page of settled runs from the queue, and returns how many."""
    queued = await run_queue.first_settled(conn, PAGE)
    await rules.lock(conn, *(row.project_id for row in queued))
    taken = await run_queue.take_settled(conn, [row.id for row in queued])
    active = [rule for rule in await rules.of_projects(conn, {row.project_id for row in taken}) if rule.is_on]
    for project_id in {rule.project_id for rule in active}:
        settled = await run_queue.by_keys(conn, [row.id for row in taken if row.project_id == project_id])
        for rule in active:
            if rule.project_id == project_id:
                seen = [stored for stored in settled if stored.settles_at >= rule.covers_from]
                await _select(conn, rule, seen, newly_seen=len(seen))
    return len(taken)


async def select_by_outside_scores(conn: Connection) -> int:
    """Takes a page of new outside scores, and returns how many."""
    count, rows = await outside.take_awaiting_sampling(conn, PAGE)
    await _look_again(
        conn, [_NewScore(project, ScoreSource(True, name), key, at) for project, name, at, key in rows]
    )
    return count


async def select_by_results(conn: Connection, entries: Sequence[Row]) -> None:
    """Takes the results on runs among new ledger entries."""
    results = [
        _NewScore(
            entry.project_id,
            ScoreSource(False, entry.evaluator_id),
            entry.run,
            None if entry.origin is Origin.BACKFILL else entry.finished_at,
        )
        for entry in entries
        if entry.counted and entry.state is State.SCORED and entry.subject_kind is SubjectKind.RUN
    ]
    await _look_again(conn, results)


async def admitted(conn: Connection, rule: Rule, found: Sequence[StoredRun]) -> list[StoredRun]:
    """Returns the runs that pass the rule's filters, by their facts and scores as they are now."""
    met = await conditions.met_by(conn, [stored.key for stored in found], rule.terms.where)
    return [each for each in found if rule.terms.admits(each.run, each.experiment_run, met[each.key])]


async def _look_again(conn: Connection, scores: Sequence[_NewScore]) -> None:
    project_ids = {score.project_id for score in scores}
    if not (scores and any(rule.terms.watched for rule in await rules.of_projects(conn, project_ids))):
        return
    await rules.lock(conn, *project_ids)
    for rule in await rules.of_projects(conn, project_ids):
        watched = rule.terms.watched if rule.is_on else ()
        if own := [
            score for score in scores if score.project_id == rule.project_id and score.source in watched
        ]:
            fresh = {
                score.run_key for score in own if score.arrived_at and score.arrived_at >= rule.covers_from
            }
            found = await run_queue.swept_among(conn, {score.run_key for score in own})
            covered = [each for each in found if each.key in fresh or each.settles_at >= rule.covers_from]
            await _select(
                conn, rule, covered, newly_seen=sum(each.settles_at < rule.updated_at for each in covered)
            )


async def _select(conn: Connection, rule: Rule, found: Sequence[StoredRun], newly_seen: int) -> None:
    matched = [(each, refs) for each in await admitted(conn, rule, found) if (refs := rule.refs_of(each.run))]
    rate = rule.terms.sampling_rate
    selected = [
        [(ref, rule.due_at(each.settles_at, each.received_at)) for ref in refs if is_sampled(ref, rate)]
        for each, refs in matched
    ]
    await backlog.add(conn, rule.rule_id, [subject for of_run in selected for subject in of_run])
    await rules.update(
        conn,
        rule.rule_id,
        runs_seen=max(rule.runs_seen + newly_seen, rule.runs_matched + len(matched)),
        runs_matched=rule.runs_matched + len(matched),
        runs_selected=rule.runs_selected + sum(map(bool, selected)),
    )
