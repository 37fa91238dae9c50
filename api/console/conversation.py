"""Lays out a session for reading: one page of its turns, each with what was said and its run's scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

from api.console import waterfall
from engine.access import Caller
from engine.evaluations.subjects import SubjectKind
from engine.traces.content import Passage, Role
from services.context import Context
from services.evaluations import results
from services.evaluations.results import EvaluationView
from services.scores import outside
from services.scores.outside import ScoreView
from services.traces.runs import RunSummary, SessionDetail

TURNS_PER_PAGE = 20


@dataclass(frozen=True)
class Turn:
    number: int
    run: RunSummary
    passages: Sequence[Passage]
    """What this turn added: no system prompt, and nothing that its prompt repeats from earlier turns."""
    evaluations: Sequence[EvaluationView]
    scores: Sequence[ScoreView]


@dataclass(frozen=True)
class Conversation:
    turns: list[Turn]
    withheld: list[str]
    """Why some or all of the content is absent."""
    page: int
    pages: int


async def read(
    ctx: Context, caller: Caller, session: SessionDetail, page: int = 1, showing: str | None = None
) -> Conversation:
    """Reads the page with the run `showing`, if there is one, or else `page`."""
    counted = [run for run in session.runs if not run.experiment_run] or session.runs
    page_of = {run.run_id: index // TURNS_PER_PAGE + 1 for index, run in enumerate(counted)}
    pages = ceil(len(counted) / TURNS_PER_PAGE)
    page = page_of.get(showing or "", min(page, pages))
    shown = {
        run.run_id: (number, run) for number, run in enumerate(counted, 1) if page_of[run.run_id] == page
    }
    evaluations = await results.current_of(ctx, caller, SubjectKind.RUN, list(shown))
    scores = await outside.current_of(ctx, caller, SubjectKind.RUN, list(shown))
    turns, withheld = [], []
    for run_id, (number, run) in shown.items():
        content, reasons = await waterfall.read_content(ctx, caller, run_id)
        withheld += [reason for reason in reasons if reason not in withheld]
        said = [each for each in (content.transcript if content else ()) if _is_new(each)]
        own = [each for each in evaluations if each.run_id == run_id]
        turns.append(Turn(number, run, said, own, [each for each in scores if each.run_id == run_id]))
    return Conversation(turns, withheld, page, pages)


def _is_new(passage: Passage) -> bool:
    return not passage.earlier_turn and passage.role is not Role.SYSTEM
