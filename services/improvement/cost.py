"""Estimates what a try costs, and whether today's budget covers it. A try that is cut short is wasted."""

from collections.abc import Sequence
from statistics import fmean

from pydantic import BaseModel

from engine.evaluations.reasons import how_to_raise
from engine.evaluators.versions import Version
from engine.improvement.reply import MAX_NEW_EXAMPLES
from engine.judge.context_window import estimate_tokens
from engine.judge.entries import EvidenceEntry, as_text
from engine.judge.prompt_templates.improve_v1 import TEMPLATE
from engine.money import dollars
from engine.usage import Usage
from services.context import Context
from services.improvement.plan import Plan
from store.database import now
from store.sampling import flow

_INSTRUCTION_TOKENS = 500


class Cost(BaseModel):
    paid_evaluations: int
    """One to draft, one for each tested subject, and one more if the version has no verdict on it."""
    likely_nanos: int
    """From what the version's results have cost, with room for longer instructions and for examples."""
    most_nanos: int
    """What the caps on the evaluations allow, if none of them is retried."""
    shortfall: str | None
    """Says that today's budget is too small, and how to raise it."""


async def estimate(ctx: Context, planned: Plan, drafter: Version, entries: Sequence[EvidenceEntry]) -> Cost:
    version, questions = planned.version, planned.questions

    def price(of: Version, usage: Usage) -> int:
        return ctx.judge_defaults.cost_nanos(of.judge.model_profile, of.judge.model, usage, now()) or 0

    asked = Usage(estimate_tokens(len((TEMPLATE.system + as_text(entries)).encode())), _INSTRUCTION_TOKENS)
    examples = min(len(as_text(entries[1 : 1 + MAX_NEW_EXAMPLES])), version.judge.max_evidence_chars // 2)
    longer = price(version, Usage(_INSTRUCTION_TOKENS + estimate_tokens(examples), 0))
    usual = fmean((each.provenance and each.provenance.cost_nanos) or 0 for each in planned.results.values())
    judged = len(questions) + sum(each.verdict is None for each in questions)
    likely = round(price(drafter, asked) + judged * usual + len(questions) * longer)
    most = drafter.judge.max_cost_nanos + judged * version.judge.max_cost_nanos
    async with ctx.db.read() as conn:
        status = await flow.status_of(conn, version)
    # The last evaluation must still find room for all that it reserves.
    over = status.allowance.lasting_refusal(judged + 1, likely + status.reservation_nanos)
    shortfall = None
    if over:
        shortfall = (
            f"This takes {judged + 1:,} paid evaluations and about {dollars(likely)}, which the "
            f"{over.budget_of}'s budget does not leave today. {how_to_raise(over)}"
        )
    return Cost(
        paid_evaluations=judged + 1, likely_nanos=min(likely, most), most_nanos=most, shortfall=shortfall
    )
