"""The warning that a judge did not see all of the evidence, for one result and for many."""

from engine.evaluations.provenance import Provenance
from engine.evaluators.base import EvaluatorConfig
from engine.evaluators.judge import JudgeConfig
from engine.plurals import counted

MANY = 0.1
"""The share of results with cut evidence at which they get a warning."""


def _remedy(judge: JudgeConfig) -> str:
    if judge.reads_whole_run:
        return "Use a model with a larger context or, if this one has room, raise max_evidence_chars."
    return "Set template_version: 2 in a new version, which reads a long run whole."


def warning_about_cuts(judge: EvaluatorConfig, cut: int, scored: int) -> str | None:
    if not (cut and isinstance(judge, JudgeConfig)) or cut < MANY * scored:
        return None
    said = f"The evidence was cut for {cut:,} of {counted(scored, 'result')}"
    return f"{said}, so the judge may have missed a fault. {_remedy(judge)}"


def warning_about_cut(judge: EvaluatorConfig, made: Provenance | None) -> str | None:
    if not (made and made.evidence_cut and isinstance(judge, JudgeConfig)):
        return None
    cut, whole, notes = made.evidence_chars_cut, made.evidence_chars, made.notes_chars_cut
    amounts = [f"{cut:,} of the evidence's {whole:,} characters"] if cut and whole else []
    amounts += [f"{notes:,} characters of the judge's notes on its parts"] if notes else []
    said = f"{' and '.join(amounts)} were" if amounts else "The evidence was"
    return f"{said} cut, so the judge may have missed a fault. {_remedy(judge)}"
