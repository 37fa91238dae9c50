"""Summaries of each evaluator version and each outside score, by kind of subject, over time and by slice."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from pydantic import BaseModel

from engine.access import Caller
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.choices import MAX_CHOICES
from engine.judge.cuts import warning_about_cuts
from engine.monitoring.summaries import (
    COUNTS,
    Part,
    Tally,
    minute_after,
    minute_of,
    part_of,
    period_of,
    start_of,
)
from engine.scores.outside import ValueType
from engine.statistics.intervals import Interval, rate_interval
from engine.validation import Invalid
from services.context import Context
from services.evaluations.results import EvaluatorName
from services.evaluators import evaluators
from services.traces.runs import check_group_by
from store.database import now
from store.monitoring import tallies
from store.monitoring.tallies import Series
from store.monitoring.values import TallyFilter

MAX_PERIODS = 1000
MAX_GROUPS = 1000
_CHOICES_IN_BREAKDOWNS = 20


@dataclass(frozen=True)
class SummaryQuery:
    evaluator_id: str | None = None
    version: int | None = None
    subject_kind: SubjectKind | None = None
    since: datetime | None = None
    until: datetime | None = None
    """Bounds on when the subject's run arrived, widened to whole minutes."""
    where: Mapping[str, str] = field(default_factory=dict)
    every: timedelta | None = None
    """The length of each of the summary's `periods`."""
    group_by: str | None = None
    """The run attribute whose values make the summary's `groups`."""
    criterion: str | None = None
    choice: str | None = None
    """With either, every figure is about that part alone. A choice's mean is its share."""
    score: str | None = None
    """The name of an outside score."""


class Figures(BaseModel):
    subjects: int
    """The total of `scored` and the five counts of subjects with no score."""
    scored: int
    """How many subjects `mean` and `pass_rate` cover."""
    mean: Interval | None
    pass_rate: Interval | None
    """None for a measurement. Both intervals are at 95%, and None where nothing is scored."""
    passed: int
    not_passed: int
    unmeasured: int
    withheld: int
    over_budget: int
    failed: int
    cancelled: int
    evidence_cut: int
    """How many of `scored` rest on evidence that was cut to fit."""


class ChoiceShare(BaseModel):
    name: str
    count: int
    share: Interval | None
    """Of `scored`, at 95%. Where a subject may have several choices, the shares add up to more than 1."""


class Period(Figures):
    start: datetime
    choices: list[ChoiceShare] = []
    """The shares of the summary's 20 commonest choices. A group has the same."""


class Slice(Figures):
    value: str | None
    choices: list[ChoiceShare] = []


class CriterionSummary(BaseModel):
    name: str
    mean: Interval | None
    pass_rate: Interval | None
    """A criterion passes at its judge's `pass_threshold`."""


class _Summary(Figures):
    subject_kind: SubjectKind
    choices: list[ChoiceShare]
    """Each declared choice, or the commonest words of an outside score."""
    periods: list[Period]
    """The figures for each period, oldest first, including empty ones."""
    groups: list[Slice]
    """The figures for each value of `group_by`, largest group first."""


class ScoreSummary(_Summary):
    evaluator: EvaluatorName
    metric_name: str
    unit: str | None
    """A measurement's unit. Null for a score."""
    warning: str | None
    """Says that the evidence of many results was cut, and what to do about it."""
    criteria: list[CriterionSummary]
    """Given only if the query names the evaluator."""


class OutsideSummary(_Summary):
    """An outside score counts in the minute that it arrived. True is a pass."""

    name: str
    value_type: ValueType


class Summaries(BaseModel):
    items: list[ScoreSummary]
    outside: list[OutsideSummary]
    """Empty if the query names an evaluator."""
    next_cursor: None = None


async def summarise(ctx: Context, caller: Caller, query: SummaryQuery) -> Summaries:
    """Summarises each matching version and outside score. One with nothing in the window is left out."""
    filters = await _to_filter(ctx, caller, query)
    if query.group_by:
        await check_group_by(ctx, caller, query.group_by)
    return Summaries(
        items=[] if query.score else await _of_versions(ctx, caller.project_id, query, filters),
        outside=[]
        if query.evaluator_id or query.version
        else await _outside(ctx, caller.project_id, query, filters),
    )


async def _of_versions(
    ctx: Context, project_id: str, query: SummaryQuery, filters: TallyFilter
) -> list[ScoreSummary]:
    items = []
    for series, (tally, fields) in (await _read(ctx, project_id, query, filters)).items():
        version = await ctx.versions.get(project_id, series.evaluator_id, series.version)
        config = version.config
        criteria = config.criterion_names if query.evaluator_id else ()
        threshold = version.judge.pass_threshold if criteria else 1
        parts = (
            await _parts(ctx, project_id, filters, series, threshold) if criteria or config.categories else {}
        )
        summary = ScoreSummary(
            **fields,
            evaluator=EvaluatorName(evaluator_id=series.evaluator_id, version=series.version),
            metric_name=version.metric_name,
            unit=config.measures_in,
            warning=warning_about_cuts(config, tally.evidence_cut, tally.scored),
            criteria=[_criterion(name, parts.get(name, Tally())) for name in criteria],
            choices=[_share(name, parts.get(name, Tally()), tally) for name in config.categories],
        )
        await _add_shares(ctx, project_id, query, replace(filters, **series._asdict()), summary)
        items.append(summary)
    return items


async def _outside(
    ctx: Context, project_id: str, query: SummaryQuery, filters: TallyFilter
) -> list[OutsideSummary]:
    items = []
    for kind in [ValueType.WORD] if query.choice else ValueType:
        of_type = replace(filters, evaluator_id=query.score, outside=(kind,))
        for series, (tally, fields) in (await _read(ctx, project_id, query, of_type)).items():
            words = await _parts(ctx, project_id, of_type, series) if kind is ValueType.WORD else {}
            choices = [_share(word, each, tally) for word, each in words.items()]
            items.append(OutsideSummary(**fields, name=series.evaluator_id, value_type=kind, choices=choices))
            await _add_shares(ctx, project_id, query, replace(of_type, **series._asdict()), items[-1])
    return sorted(items, key=lambda each: each.name)


async def _read(
    ctx: Context, project_id: str, query: SummaryQuery, filters: TallyFilter
) -> dict[Series, tuple[Tally, dict[str, object]]]:
    """Returns each series' totals, and the fields that all summaries share."""
    step, name = None if query.every is None else _whole_minutes(query.every), query.group_by
    async with ctx.db.read() as conn:
        if not (totals := await tallies.totals(conn, project_id, filters)):
            return {}
        periods = await tallies.by_period(conn, project_id, filters, step) if step else {}
        groups = await tallies.by_slice(conn, project_id, filters, name, MAX_GROUPS) if name else {}
    starts = _starts(filters, step, min(map(min, periods.values()))) if step and periods else ()
    found = {}
    for series, tally in sorted(totals.items()):
        by_start = periods.get(series, {})
        found[series] = (
            tally,
            figures(tally)
            | {
                "subject_kind": series.subject_kind,
                "periods": [
                    Period(**figures(by_start.get(start, Tally())), start=start_of(start)) for start in starts
                ],
                "groups": [
                    Slice(**figures(each), value=value) for value, each in groups.get(series, {}).items()
                ],
            },
        )
    return found


async def _add_shares(
    ctx: Context, project_id: str, query: SummaryQuery, of_series: TallyFilter, summary: _Summary
) -> None:
    """Gives each period and group its shares of the choices. Each choice takes a query."""
    if query.choice or not (summary.periods or summary.groups):
        return
    for choice in sorted(summary.choices, key=lambda each: -each.count)[:_CHOICES_IN_BREAKDOWNS]:
        filters = replace(of_series, part=Part(choice.name))
        async with ctx.db.read() as conn:
            step, name = query.every and _whole_minutes(query.every), query.group_by
            periods = await tallies.by_period(conn, project_id, filters, step) if step else {}
            groups = await tallies.by_slice(conn, project_id, filters, name, MAX_GROUPS) if name else {}
        by_start = {start_of(minute): tally for each in periods.values() for minute, tally in each.items()}
        by_value = {value: tally for each in groups.values() for value, tally in each.items()}
        rows: list[tuple[Period | Slice, Tally | None]] = [
            (each, by_start.get(each.start)) for each in summary.periods
        ]
        for row, tally in rows + [(each, by_value.get(each.value)) for each in summary.groups]:
            if tally:
                row.choices.append(ChoiceShare(name=choice.name, count=tally.passed, share=tally.pass_rate))


async def _parts(
    ctx: Context, project_id: str, filters: TallyFilter, series: Series, pass_threshold: float = 1
) -> dict[str, Tally]:
    async with ctx.db.read() as conn:
        own = replace(filters, **series._asdict(), part=None)
        return (await tallies.by_part(conn, project_id, own, pass_threshold, MAX_CHOICES)).get(series, {})


def _criterion(name: str, tally: Tally) -> CriterionSummary:
    return CriterionSummary(name=name, mean=tally.mean, pass_rate=tally.pass_rate)


def _share(name: str, picked: Tally, whole: Tally) -> ChoiceShare:
    # More results may have arrived between the two queries.
    share = rate_interval(picked.scored, max(whole.scored, picked.scored))
    return ChoiceShare(name=name, count=picked.scored, share=share)


def figures(tally: Tally) -> dict[str, object]:
    return {name: getattr(tally, name) for name in (*COUNTS, "subjects", "mean", "pass_rate")}


async def _to_filter(ctx: Context, caller: Caller, query: SummaryQuery) -> TallyFilter:
    since, until = query.since, query.until
    if since and until and until <= since:
        raise Invalid("until", "It must be later than `since`.")
    return TallyFilter(
        query.evaluator_id,
        query.version,
        query.subject_kind,
        minute_of(since) if since else None,
        minute_after(until) if until else None,
        query.where,
        await named_part(ctx, caller, query),
    )


async def named_part(ctx: Context, caller: Caller, query: SummaryQuery) -> Part | None:
    if query.score and (query.evaluator_id or query.criterion):
        raise Invalid(
            "score", "An outside score belongs to no evaluator, and has no criteria. Ask for it alone."
        )
    if query.score or not (query.criterion or query.choice):
        return Part(query.choice) if query.choice else None
    if not (query.evaluator_id and query.version):
        raise Invalid(
            "version", "A criterion or a choice belongs to one version. Name the evaluator and its version."
        )
    version = await evaluators.find_version(ctx, caller, query.evaluator_id, query.version)
    return part_of(version.config, query.criterion, query.choice)


def _whole_minutes(every: timedelta) -> int:
    minutes, rest = divmod(every, timedelta(minutes=1))
    if rest or not timedelta(0) < every <= timedelta(days=366):
        raise Invalid("every", "A period is a whole number of minutes, up to a year: 5m, 1h or 1d.")
    return minutes


def _starts(filters: TallyFilter, step: int, earliest: int) -> range:
    since, until = filters.minutes
    first = earliest if filters.since is None else period_of(since, step)
    starts = range(first, min(until, minute_after(now() + timedelta(seconds=1))), step)
    if len(starts) > MAX_PERIODS:
        reason = f"That makes {len(starts):,} periods, and {MAX_PERIODS:,} is the most."
        raise Invalid("every", f"{reason} Give a longer one, or a later `since`.")
    return starts
