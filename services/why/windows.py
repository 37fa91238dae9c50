"""Reads the results of two windows, for an evaluator, an outside score or a monitor."""

import asyncio
import math
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from engine.evaluations.subjects import SubjectKind
from engine.evaluators.versions import Version
from engine.monitoring.monitors import Monitor
from engine.monitoring.summaries import Part, minute_after, minute_of, part_of, start_of
from engine.scores.outside import ValueType, type_of
from engine.statistics.intervals import Scale
from engine.validation import Invalid
from engine.why.results import JUDGE_VERSION, MAX_RESULTS, Result, Results
from services.context import Context
from services.monitoring.windows import filter_of, read_totals
from services.problems import not_found
from services.why.decoding import add_side, drop_criteria
from services.why.measures import Reading, pass_threshold, reading_of
from services.why.query import Side, WhyQuery
from store.database import Row, now
from store.evaluators import evaluators
from store.monitoring import compared, tallies
from store.monitoring.compared import StoredSide, Window
from store.monitoring.values import TallyFilter
from store.scores import outside

_DEFAULT_WINDOW = timedelta(days=1)
_SHORT_WINDOW = timedelta(minutes=10)
_EARLIEST = start_of(0)
_WINDOWS_SEARCHED = 30
_ALL = 2**31 - 1


@dataclass(frozen=True)
class Windows:
    project_id: str
    watched: str
    earlier: Window
    later: Window
    reading: Reading
    versions: list[Version]
    """Those that measure the same thing as the newest. Empty for an outside score."""
    notes: tuple[str, ...] = ()

    @property
    def sides(self) -> tuple[Side, Side]:
        return Side(self.earlier.since, self.earlier.until), Side(self.later.since, self.later.until)


async def of_query(ctx: Context, project_id: str, query: WhyQuery) -> Windows:
    since, until = _bounds(query, _DEFAULT_WINDOW)
    selection = TallyFilter(query.score or query.evaluator_id, query.version, where=query.where)
    versions = [] if query.score else await _versions(ctx, project_id, query)
    config = versions[-1].config if versions else None
    if config:
        selection = replace(selection, part=part_of(config, query.criterion, query.choice))
    else:
        types = await _value_types(ctx, project_id, query)
        selection = replace(selection, outside=types, part=Part(query.choice) if query.choice else None)
        query = replace(query, statistic="mean") if ValueType.NUMBER in types else query
    both = Window(selection, since - (until - since), until)
    kind = query.subject_kind or await _commonest_kind(ctx, project_id, both)
    later = Window(replace(selection, subject_kind=kind), since, until)
    reading = reading_of(query, config, f"{kind.noun}s")
    return Windows(project_id, query.watched, later.ending_at(since), later, reading, versions)


async def of_monitor(ctx: Context, monitor: Monitor, query: WhyQuery) -> Windows:
    """For a monitor that has fired, however long ago, the earlier window is the last that met its limit."""
    config, project_id, ref = monitor.config, monitor.project_id, monitor.config.evaluator
    later = Window(await filter_of(ctx, monitor), *_bounds(query, config.span))
    versions = [await ctx.versions.get(project_id, ref.evaluator_id, int(ref.version))] if ref else []
    limit = None if config.percent is None else config.threshold(Scale.MEASUREMENT)
    asked = WhyQuery(score=config.watched, choice=config.choice, statistic=config.statistic)
    reading = reading_of(asked, versions[0].config if ref else None, f"{config.subject_kind.noun}s", limit)
    windows = Windows(project_id, config.watched, later.ending_at(later.since), later, reading, versions)
    if not monitor.breached:
        return windows
    began = min(start_of(minute_of(monitor.changed_at - config.span)), later.since)
    if (healthy := await _last_healthy(ctx, monitor, later.ending_at(began))) is None:
        note = f"None of the {_WINDOWS_SEARCHED} windows before the alert met the limit with enough results."
        return replace(windows, notes=(note,))
    if healthy == windows.earlier:
        return windows
    return replace(windows, earlier=healthy, notes=("The earlier window is the last that met the limit.",))


async def read(ctx: Context, windows: Windows, most: int = MAX_RESULTS) -> Results:
    """Reads a sample of about `most` subjects from a window that has more."""
    project_id, notes = windows.project_id, list(windows.notes)
    threshold = pass_threshold(windows.versions[-1].config) if windows.versions else None
    sides, arrived = [], []
    for name, window in (("the earlier window", windows.earlier), ("this window", windows.later)):
        async with ctx.db.read() as conn:
            count = await compared.count_subjects(conn, project_id, window)
            one_in = math.ceil(count / most) or 1
            sides.append(await compared.of_window(conn, project_id, window, one_in, threshold))
            arrived.append(await compared.count_runs(conn, project_id, window) // one_in)
        if one_in > 1:
            notes.append(f"Of the {count:,} subjects in {name}, a sample of one in {one_in} was read.")
    selection = windows.later.selection
    # An outside score counts when it is posted, so it cannot be set against the runs that arrived then.
    is_of_runs = selection.subject_kind is SubjectKind.RUN and not selection.outside
    results = Results([], windows.reading.measure, notes=notes)
    results.arrived = (arrived[0], arrived[1]) if is_of_runs else None
    await asyncio.to_thread(_decode, results, windows, sides)
    if selection.outside and selection.part and results.rows and not any(row.value for row in results.rows):
        results.notes.append("No score in either window has this word. Check its spelling.")
    return results


def _decode(results: Results, windows: Windows, sides: list[StoredSide]) -> None:
    numbers, seen = {each.version for each in windows.versions} or {0}, set()
    for later, side in enumerate(sides):
        # A subject that several versions scored counts once, by the newest of them.
        rows = sorted(side.subjects, key=lambda row: (row.score is not None, row.version, row.evaluation))
        current = {
            row.evaluation if windows.later.selection.outside else row.subject_ref: row
            for row in rows
            if row.version in numbers
        }
        kept = [(row, _result(windows, row, bool(later))) for row in current.values()]
        positions = add_side(
            results, side, kept, windows.later.selection.evaluator_id if windows.versions else None
        )
        for version in (versions := {row.version for row, _ in kept}):
            having = (at for at, (row, _) in zip(positions, kept, strict=True) if row.version == version)
            results.add(JUDGE_VERSION, str(version), having)
        seen |= versions
    # Criteria are failed at the newest version's threshold, which says nothing of another version's results.
    if windows.later.selection.part or seen != {max(numbers)}:
        drop_criteria(results)


def _result(windows: Windows, row: Row, later: bool) -> Result:
    cluster = f"session {row.session_key}" if row.session_key else row.run_id
    value = windows.reading.value(row.score, row.label)
    return Result(later, value, cluster, str(row.state), row.subject_ref, row.run_id)


def _bounds(query: WhyQuery, length: timedelta) -> tuple[datetime, datetime]:
    """Widened to whole minutes, as in a summary, unless that would swamp a short window."""
    until = query.until or now()
    if not _EARLIEST < (query.since or until) <= until < now() + timedelta(days=366):
        raise Invalid("since", "The window must begin after 1970 and before it ends, and end within a year.")
    since = query.since or until - length
    if query.since and until - since < _SHORT_WINDOW:
        return since, until
    return start_of(minute_of(since)), start_of(minute_after(until))


async def _last_healthy(ctx: Context, monitor: Monitor, window: Window) -> Window | None:
    for _ in range(_WINDOWS_SEARCHED):
        threshold, sample = monitor.config.claim_in(*await read_totals(ctx, monitor, window.filters))
        if sample.count >= threshold.min_count and threshold.is_met_by(sample.mean):
            return window
        window = window.ending_at(window.since)
    return None


async def _versions(ctx: Context, project_id: str, query: WhyQuery) -> list[Version]:
    name = query.evaluator_id or ""
    async with ctx.db.read() as conn:
        found = await evaluators.versions_of(conn, project_id, name, 0, _ALL)
    if not (found := [each for each in found if query.version in (None, each.version)]):
        missing = f"{name}@{query.version}" if query.version else name
        raise not_found("evaluator", missing, "`jurat evaluators list` shows them.")
    if len(found) > 1 and (query.criterion or query.choice):
        raise Invalid("version", "A criterion or a choice belongs to one version. Name the version.")
    return [each for each in found if each.config.measures_in == found[-1].config.measures_in]


async def _value_types(ctx: Context, project_id: str, query: WhyQuery) -> tuple[ValueType, ...]:
    async with ctx.db.read() as conn:
        posted = set(map(type_of, await outside.recent_values(conn, project_id, query.score or "")))
    if not posted:
        raise not_found("outside score", query.score or "", "`jurat scores list` shows them.")
    if query.choice:
        return (ValueType.WORD,)
    if posted == {ValueType.WORD}:
        raise Invalid("choice", "This score is a word. Name the word whose share to explain.")
    if ValueType.NUMBER not in posted:
        return (ValueType.BOOLEAN,)
    if query.statistic == "pass_rate":
        raise Invalid("statistic", "A number neither passes nor fails. Use `mean`.")
    return (ValueType.BOOLEAN, ValueType.NUMBER)


async def _commonest_kind(ctx: Context, project_id: str, window: Window) -> SubjectKind:
    async with ctx.db.read() as conn:
        totals = await tallies.totals(conn, project_id, replace(window.filters, where={}, part=None))
    if not totals:
        return SubjectKind.RUN
    return max(totals, key=lambda series: totals[series].subjects).subject_kind
