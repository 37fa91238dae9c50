"""Builds a judge's prompt from its evidence. It is stored, and changes only if it proves too long."""

import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from engine.evaluations.outcomes import ContentReference, ErrorType, Failed, Halt
from engine.evaluations.provenance import PolicyDecision
from engine.evaluators.judge import WHOLE_RUN_CHARS, ResolvedJudge
from engine.judge import context_window
from engine.judge.entries import as_text, references_to
from engine.judge.evidence import Evidence
from engine.judge.messages import ToolDefinition
from engine.judge.parts import Room, split, unsplit
from engine.judge.prompt_templates.catalog import parts_template_of, template_of
from engine.judge.tool_schemas import adapt, schema_problem
from engine.judge.tools import Tool
from engine.policy import ContentKind
from engine.text import canonical_json, digest

_INTRODUCTION_BYTES = 2500
"""Enough for a user message's own words and the reply's schema."""


@dataclass(frozen=True)
class JudgePrompt:
    system: str
    message: str
    """The message that asks for the verdict. If there are `parts`, the notes on them are added to it."""
    tools: tuple[ToolDefinition, ...]
    decision: PolicyDecision
    permitted: frozenset[ContentKind]
    """What the built-in tools may show."""
    shown: tuple[ContentReference, ...]
    cut: bool
    not_recorded: tuple[str, ...]
    subject_span_id: str | None
    erased_examples: tuple[str, ...] = ()
    evidence_chars: int | None = None
    chars_cut: int | None = None
    parts: tuple[str, ...] = ()
    """The messages to send first, one in each call, if the evidence is too long for one."""
    earlier_notes_chars: int = 0
    all_notes_chars: int = 0
    context_tokens: int | None = None
    """The size of the model's context, if it is known."""
    first_turn: int = 1
    """Turns before this one had another prompt, which the model found too long."""

    @property
    def digest(self) -> str:
        sent = [self.system, self.message, [*map(asdict, self.tools)], *self.parts]
        return f"sha256:{digest(canonical_json(sent))}"

    def smaller_context(self) -> int | None:
        """The context to assume once the model has found this prompt too long. None if no size is left."""
        longest = max(len(message.encode()) for message in (self.message, *self.parts))
        asked = context_window.estimate_tokens(len(self.system.encode()) + longest)
        asked += context_window.reply_tokens(self.context_tokens)
        asked = min(asked, self.context_tokens or asked)
        least = context_window.MIN_CONTEXT_TOKENS
        return max(asked * 6 // 10, least) if asked > least else None


def build_prompt(
    judge: ResolvedJudge, tools: Sequence[Tool], evidence: Evidence, context_tokens: int | None = None
) -> JudgePrompt:
    """Words the evidence with the judge's template. Raises Halt if the model could not take it."""
    if any(schema_problem(tool.input_schema) for tool in tools):  # An earlier release stored them unchecked.
        raise Halt(Failed(ErrorType.TOOL_SCHEMA_INVALID))
    template = template_of(judge)
    prompt = JudgePrompt(
        system=template.system_message(judge, bool(tools)),
        message=template.user_message(evidence),
        tools=tuple(ToolDefinition(tool.name, tool.description, adapt(tool.input_schema)) for tool in tools),
        decision=evidence.decision,
        permitted=evidence.permitted,
        shown=references_to(evidence.entries),
        cut=bool(evidence.chars_cut),
        not_recorded=evidence.not_recorded,
        subject_span_id=evidence.subject.span_id,
        erased_examples=evidence.erased_examples,
        evidence_chars=len(text := as_text(evidence.entries)) + evidence.chars_cut,
        chars_cut=evidence.chars_cut,
        context_tokens=context_tokens,
    )
    if not judge.reads_whole_run or (
        (room := _room(judge, prompt)).holds(text) and not judge.compares_answers
    ):
        return prompt
    if context_window.estimate_tokens(len(text.encode())) > judge.max_input_tokens:
        raise Halt(Failed(ErrorType.INPUT_CAP))
    parts = (unsplit if judge.compares_answers else split)(evidence.entries, room)
    wording = parts_template_of(judge)
    return replace(
        prompt,
        message=wording.verdict_message(evidence, parts),
        parts=tuple(wording.part_messages(evidence, parts)),
        earlier_notes_chars=parts.earlier_notes_chars,
        all_notes_chars=parts.all_notes_chars,
        cut=prompt.cut or bool(parts.chars_cut),
        chars_cut=evidence.chars_cut + parts.chars_cut,
    )


def _room(judge: ResolvedJudge, prompt: JudgePrompt) -> Room:
    """Raising `max_evidence_chars` says that the model takes that much, if nothing else tells its context."""
    if prompt.context_tokens is None and judge.max_evidence_chars > WHOLE_RUN_CHARS:
        return Room(judge.max_evidence_chars, sys.maxsize)
    context_tokens = prompt.context_tokens or context_window.ASSUMED_CONTEXT_TOKENS
    taken = len(canonical_json([prompt.system, [*map(asdict, prompt.tools)]]).encode()) + _INTRODUCTION_BYTES
    return Room(
        judge.max_evidence_chars, context_window.prompt_bytes(context_tokens, bool(prompt.tools)) - taken
    )
