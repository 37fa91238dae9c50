"""Decides what a judge is shown: what its rubric selects, less what the policy and the caller's key withhold.

A kind of content is *required* if the rubric selected it and the subject has some. Denying one withholds
the whole evaluation. Tool content inside a transcript is optional: where denied, it leaves a placeholder.
The task and the final answer never do.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import JsonValue

from engine.calibration.memory import Example
from engine.evaluations.outcomes import NO_BASELINE_ANSWER, TRACE, Halt, Unmeasured, Withheld
from engine.evaluations.provenance import PolicyDecision
from engine.evaluations.subjects import Subject, SubjectKind, uses_tools
from engine.evaluators.judge import JudgeConfig, Selector
from engine.judge.entries import EvidenceEntry, chars_cut, fit
from engine.judge.selectors import (
    case_entries,
    lacking_in,
    select,
    simulator_entries,
    tool_entries,
    without_repeats,
)
from engine.policy import Boundary, ContentKind, Policy

EXAMPLES = "worked_examples"
"""The section that holds the examples from an evaluator's memory."""
_EXAMPLES_SHARE = 0.5
"""The most of `max_evidence_chars` that examples take, so that they cannot crowd out the subject."""


@dataclass(frozen=True)
class Evidence:
    subject: Subject
    entries: list[EvidenceEntry]
    """All that the judge may be shown of the subject and the examples. Template 1 cuts it to its budget."""
    chars_cut: int
    decision: PolicyDecision
    permitted: frozenset[ContentKind]
    not_recorded: tuple[Selector, ...]
    erased_examples: tuple[str, ...]


def gather_evidence(
    subject: Subject, judge: JudgeConfig, policy: Policy, narrowed: bool, examples: Sequence[Example] = ()
) -> Evidence:
    """Selects the evidence and applies the policy. Raises Halt if it is withheld, or there is too little.

    `narrowed` means that the caller's key may not read content, so the judge is shown none.
    """
    if judge.plays_user or judge.is_task:
        return _all_or_nothing(subject, policy)
    if lost := subject.losses(judge.reads_content):
        raise Halt(Unmeasured(lost))
    selected = select(subject, judge.evidence, detailed=judge.reads_whole_run)
    not_recorded = tuple(selector for selector in judge.evidence if not selected[selector])
    recorded = without_repeats(selected)
    if missing := _missing(subject, judge, recorded, not_recorded):
        raise Halt(Unmeasured(missing))
    allowed = policy.allowed(Boundary.JUDGE_TRANSFER)
    example_entries, examples_cut = _example_entries(examples, subject, judge, allowed)
    entries = [*(case_entries(subject.case) if subject.case else ()), *recorded, *example_entries]
    present = {kind for entry in entries for kind in entry.kinds}
    needed = (*selected.get(Selector.TOOL_CALLS, ()), *example_entries, *(e for e in entries if e.vital))
    required = {kind for entry in needed for kind in entry.kinds} | (present & {ContentKind.MODEL_TRANSCRIPT})
    if refusal := policy.refusal(required, Boundary.JUDGE_TRANSFER):
        raise Halt(Withheld(refusal))
    if judge.reads_whole_run and judge.reads_content and (tools := tool_entries(subject)):
        # They are never required. A rubric that selects only tool calls may run where transcripts are denied.
        shown = tools if ContentKind.MODEL_TRANSCRIPT in allowed else tools[:1]
        entries, present = [*shown, *entries], present | {ContentKind.MODEL_TRANSCRIPT}
    if narrowed:
        allowed, decision = frozenset(), PolicyDecision(narrowed=tuple(sorted(present)))
        entries = [entry for entry in entries if not entry.kinds]
    else:
        decision = PolicyDecision(tuple(sorted(present & allowed)), tuple(sorted(present - allowed)))
        entries = [entry.masked(allowed) for entry in entries]
    fitted = entries if judge.reads_whole_run else fit(entries, judge.max_evidence_chars)
    cut = chars_cut(entries, fitted) + (0 if narrowed else examples_cut)
    erased = tuple(example.example_id for example in examples if example.pieces is None)
    return Evidence(subject, fitted, cut, decision, allowed, not_recorded, erased)


def _all_or_nothing(subject: Subject, policy: Policy) -> Evidence:
    """The input of a simulator or a task, which is never cut or masked.

    A user who has forgotten part of the conversation would be no fair test. A job has fitted its own input.
    """
    entries = list(simulator_entries(subject.case) if subject.case else subject.task_input)
    kinds = frozenset({ContentKind.MODEL_TRANSCRIPT, *(kind for entry in entries for kind in entry.kinds)})
    if refusal := policy.refusal(kinds, Boundary.JUDGE_TRANSFER):
        raise Halt(Withheld(refusal))
    return Evidence(subject, entries, 0, PolicyDecision(tuple(sorted(kinds))), kinds, (), ())


def _missing(
    subject: Subject, judge: JudgeConfig, recorded: Sequence[EvidenceEntry], not_recorded: Sequence[Selector]
) -> tuple[str, ...]:
    """Names what the subject lacks, if a verdict on the rest would answer a question that nobody asked.

    A summary cannot stand in for a transcript. A dataset item's output can on template 1, but not for steps
    or tool calls. From template 2 on, the rubric's `needs_trace` says whether it can. On any template,
    a conversation or an item that is read as a session otherwise needs the evidence of each of its turns.
    """
    if judge.compares_answers:
        if subject.case is None or subject.case.baseline_output is None:
            return (NO_BASELINE_ANSWER,)
        return ("output",) if subject.case.output is None else ()
    lacks_transcript = Selector.MODEL_TRANSCRIPT in not_recorded and not any(e.kinds for e in recorded)
    too_little = lacks_transcript or not recorded
    if subject.case is None:
        return tuple(not_recorded) if too_little else ()
    if subject.case.output is None and too_little:
        return ("output", *not_recorded)
    if judge.needs_trace is False:
        return ()
    has_turns = subject.case.item.is_conversation or judge.reads_session
    if (judge.reads_whole_run or has_turns) and not subject.steps and too_little:
        return (TRACE, *not_recorded)
    if lacking := lacking_in(subject.turns, judge.evidence):
        return lacking
    lacks_dialogue = lacks_transcript or Selector.SESSION_TRANSCRIPT in not_recorded
    if (judge.reads_whole_run and too_little) or (has_turns and lacks_dialogue):
        return tuple(not_recorded)
    called_no_tool = subject.steps and not uses_tools(subject.steps)
    from_trace = () if called_no_tool else (Selector.STEP_SEQUENCE, Selector.TOOL_CALLS)
    return tuple(selector for selector in not_recorded if selector in from_trace)


def _example_entries(
    examples: Sequence[Example], subject: Subject, judge: JudgeConfig, allowed: frozenset[ContentKind]
) -> tuple[list[EvidenceEntry], int]:
    """Returns the examples to show, and how many characters were cut to fit their share of the budget."""
    allowed |= {ContentKind.MODEL_TRANSCRIPT}
    whole = [_example_entry(each, allowed) for each in examples if each.pieces and _may_show(each, subject)]
    fitted = fit(whole, int(judge.max_evidence_chars * _EXAMPLES_SHARE))
    # The mark of a cut counts as content, so that it goes with the examples when evidence is narrowed.
    marked = [replace(entry, kinds=entry.kinds or (ContentKind.MODEL_TRANSCRIPT,)) for entry in fitted]
    return marked, chars_cut(whole, fitted)


def _may_show(example: Example, subject: Subject) -> bool:
    """Whether the example is safe to show. One that shares a run with the subject gives its label away."""
    if subject.session:
        return (
            example.subject_kind is SubjectKind.SESSION and example.subject_ref != subject.session.session_key
        )
    return example.subject.run_id not in (None, subject.run.run_id if subject.run else None)


def _example_entry(example: Example, allowed: frozenset[ContentKind]) -> EvidenceEntry:
    """Renders an example as one entry, so that no cut separates a verdict from its evidence."""
    shown = [entry.masked(allowed) for entry in example.pieces or ()]
    fields: dict[str, JsonValue] = {"reviewer_verdict": "pass" if example.passed else "fail"}
    if example.note:
        fields["reviewer_note"] = example.note
    kinds = {ContentKind.MODEL_TRANSCRIPT, *(kind for entry in shown for kind in entry.kinds)}
    return EvidenceEntry(EXAMPLES, fields, "\n".join(entry.as_line for entry in shown), tuple(sorted(kinds)))
