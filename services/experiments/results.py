"""An experiment's report in every format, for a client that cannot render one."""

import asyncio

from pydantic import BaseModel

from engine.access import Caller
from engine.experiments.baselines import IncompleteBaseline, UnfinishedBaseline, require_usable
from engine.experiments.ci_formats import decision_junit, report_markdown
from engine.experiments.plain_text import report_text
from engine.experiments.report import Report
from engine.experiments.scorecard import Scorecard, write_scorecard
from services.context import Context
from services.experiments import experiments, reports


class RenderedResult(BaseModel):
    report: Report
    text: str
    markdown: str
    junit: str | None
    """Null without a gate."""
    scores_file: str
    """The text of a baseline file."""
    baseline_problem: str | None
    """Why that file would be refused as a baseline."""


async def rendered(ctx: Context, caller: Caller, experiment_id: str) -> RenderedResult:
    # The report comes first, so that it never counts a score that the file lacks.
    report = await reports.report(ctx, caller, experiment_id)
    return await asyncio.to_thread(_render, report, await experiments.scorecard(ctx, caller, experiment_id))


def _render(report: Report, scores: Scorecard) -> RenderedResult:
    problem = None
    try:
        require_usable(scores)
    except (UnfinishedBaseline, IncompleteBaseline) as error:
        problem = str(error)
    return RenderedResult(
        report=report,
        text=report_text(report),
        markdown=report_markdown(report),
        junit=decision_junit(report.decision, report.experiment) if report.decision else None,
        scores_file=write_scorecard(scores).decode(),
        baseline_problem=problem,
    )
