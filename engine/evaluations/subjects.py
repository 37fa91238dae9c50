"""A *subject* is what one evaluation scores: a run, one step of it, a session or a dataset item."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import JsonValue, TypeAdapter

from engine.datasets.items import Item
from engine.experiments.turns import ItemTurn
from engine.judge.entries import EvidenceEntry
from engine.short_names import LongNameEnum
from engine.text import digest
from engine.traces.content import RunContent
from engine.traces.runs import LOST_SPANS, TRIMMED_SPANS, UNREAD_SPANS, Operation, Run, Step
from engine.traces.sessions import Session
from engine.validation import NOT_IN_JSON, OMIT_IF_EMPTY, OMIT_IF_NONE, Invalid

_RUN_REF = re.compile(r"[0-9a-f]{32}")
_STEP_REF = re.compile(r"[0-9a-f]{32}/[0-9a-f]{16}")


class SubjectKind(LongNameEnum):
    RUN = "SUBJECT_KIND_AGENT_RUN"
    STEP = "SUBJECT_KIND_AGENT_STEP"
    SESSION = "SUBJECT_KIND_AGENT_SESSION"
    TURN = "SUBJECT_KIND_AGENT_TURN"
    DATASET_ITEM = "SUBJECT_KIND_DATASET_ITEM"

    @property
    def noun(self) -> str:
        return self.name.lower().replace("_", " ")


@dataclass(frozen=True, slots=True)
class SubjectName:
    kind: SubjectKind
    ref: str

    @property
    def run_id(self) -> str | None:
        return self.ref.partition("/")[0] if self.kind in (SubjectKind.RUN, SubjectKind.STEP) else None

    @property
    def span_id(self) -> str | None:
        return self.ref.partition("/")[2] if self.kind is SubjectKind.STEP else None

    @property
    def safe_ref(self) -> str:
        """For histories, logs and telemetry. Users choose session keys and item ids, which may be content."""
        return self.ref if self.run_id else f"sha256:{digest(self.ref)}"


def name_subject(kind: SubjectKind, ref: str) -> SubjectName:
    """Check that `ref` could name a subject of this kind. Hex ids may come in either case."""
    if kind is SubjectKind.RUN and not _RUN_REF.fullmatch(ref := ref.lower()):
        raise Invalid("subject_ref", "A run is named by its trace id, which is 32 hex digits.")
    if kind is SubjectKind.STEP and not _STEP_REF.fullmatch(ref := ref.lower()):
        raise Invalid("subject_ref", 'A step is named "<run_id>/<span_id>", of 32 and 16 hex digits.')
    return SubjectName(kind, ref)


@dataclass(frozen=True, slots=True)
class SessionTurn:
    run_id: str
    content: RunContent
    has_steps: Annotated[bool, NOT_IN_JSON] = field(default=True, compare=False)
    """False for a trace that shares the session's key and is no agent run. Checks pass over it."""
    used_tools: Annotated[bool, OMIT_IF_EMPTY] = False
    """Whether a turn of a dataset item has a step that calls a tool or retrieves."""


@dataclass(frozen=True, slots=True)
class Case:
    """A dataset item, and what the target answered to it."""

    item: Item
    output: JsonValue
    turns: Annotated[tuple[ItemTurn, ...], OMIT_IF_EMPTY] = ()
    """A conversation's turns, of which the last has the `output`. They are deleted when it is."""
    turn_run_ids: Annotated[tuple[str | None, ...], OMIT_IF_EMPTY] = ()
    shows_tool_content: Annotated[bool, NOT_IN_JSON] = False
    """Whether a check may be given the item's recorded tool calls, and the tool messages of its history."""
    baseline_output: Annotated[JsonValue, OMIT_IF_NONE] = None
    """The baseline's answer to the same item. It is read only for a kind that `compares_answers`."""

    def against(self, output: JsonValue, turns: Sequence[ItemTurn]) -> "Case":
        """This answer beside the baseline's. A conversation's answer is its whole dialogue."""

        def whole(last: JsonValue, said: Sequence[ItemTurn]) -> JsonValue:
            return [{"user": turn.input, "agent": turn.output} for turn in said] if said else last

        return Case(self.item, whole(self.output, self.turns), baseline_output=whole(output, turns))


@dataclass(frozen=True, slots=True)
class Subject:
    """One frozen reading of a subject. `content` and `turns` are filled only for a kind that reads them."""

    kind: SubjectKind
    run: Run | None = None
    """The run itself, the run that holds the step, or the run that answered the item, with all its turns."""
    step: Step | None = None
    session: Session | None = None
    case: Case | None = None
    content: RunContent = field(default_factory=RunContent)
    turns: tuple[SessionTurn, ...] = ()
    task_input: Annotated[tuple[EvidenceEntry, ...], OMIT_IF_EMPTY] = ()
    """What a job gives its model task. Such a subject has nothing else."""

    @property
    def whole_run(self) -> Run | None:
        """None for a step: its run's numbers are not its own."""
        return None if self.step else self.run

    @property
    def steps(self) -> tuple[Step, ...]:
        return (self.step,) if self.step else self.run.steps if self.run else ()

    @property
    def has_lost_spans(self) -> bool:
        """Whether its steps may be incomplete. One step's own facts do not depend on other spans."""
        return bool(missing_steps(self.session or self.whole_run))

    def losses(self, reads_content: bool) -> tuple[str, ...]:
        """Names what was lost of the evidence that a judge would be shown."""
        whole = self.session or self.run
        if (missing := missing_steps(whole)) and (reads_content or not self.step):
            return missing
        return (TRIMMED_SPANS,) if whole and whole.trimmed_spans and reads_content else ()

    @property
    def span_id(self) -> str | None:
        """The span that telemetry about this subject links to."""
        return self.steps[0].span_id if self.steps else None

    @property
    def digest(self) -> str:
        return f"sha256:{digest(_SUBJECT.dump_json(self))}"


_SUBJECT = TypeAdapter(Subject)


def uses_tools(steps: Sequence[Step]) -> bool:
    return any(step.canonical_operation in (Operation.EXECUTE_TOOL, Operation.RETRIEVAL) for step in steps)


def missing_steps(whole: Run | Session | None) -> tuple[str, ...]:
    """Names the reason why the agent may have taken more steps than are known, if there is one."""
    if whole and (whole.lost_spans or whole.lost_root):
        return (LOST_SPANS,)
    return (UNREAD_SPANS,) if whole and whole.unread_spans else ()
