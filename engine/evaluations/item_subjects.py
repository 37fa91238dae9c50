"""Makes the subject of an experiment's answer from its runs.

To an evaluator of runs, a conversation is one run that holds every turn's steps. To an evaluator of sessions,
any answer is a session of its own turns. If one turn lacks a trace, the answer has none: a check of the
others could pass on what it did not see.
"""

from collections.abc import Sequence
from dataclasses import replace

from engine.evaluations.subjects import Case, SessionTurn, Subject, SubjectKind, uses_tools
from engine.traces.content import Passage, Role, RunContent
from engine.traces.runs import Run, RunStatus
from engine.traces.sessions import roll_up

_COUNTS = (
    *("model_calls", "tool_calls", "error_steps", "dropped_attributes"),
    *("lost_spans", "trimmed_spans", "unread_spans"),
)
_FLAGS = ("lost_root", "unlisted_model_calls")
_TOTALS = ("duration_ms", "input_tokens", "output_tokens", "cost_nanos")


def whole_trace(runs: Sequence[Run | None]) -> list[Run]:
    """The turns' runs, or none if one is missing. So is one with no step, where another turn has some."""
    found = [run for run in runs if run]
    return found if len(found) == len(runs) and len({bool(run.steps) for run in found}) == 1 else []


def item_subject(
    ref: str, case: Case, runs: Sequence[Run], contents: Sequence[RunContent] = (), as_session: bool = False
) -> Subject:
    """`runs` come from `whole_trace`. `contents` has the content of each, if that is read."""
    if not runs:
        return Subject(SubjectKind.DATASET_ITEM, case=case)
    if any(content.erased for content in contents):
        contents = [RunContent(erased=True)] * len(runs)
    run, session, turns = _as_one_run(runs), None, tuple[SessionTurn, ...]()
    if as_session:  # The time between turns is the runner's and the simulator's, and not the agent's.
        session = replace(roll_up(ref, runs), turn_count=len(runs), duration_ms=run.duration_ms)
    if contents and (as_session or case.item.is_conversation):
        turns = tuple(
            SessionTurn(each.run_id, content, used_tools=uses_tools(each.steps))
            for each, content in zip(runs, contents, strict=True)
        )
    content = _as_one_content(runs, contents) if contents else RunContent()
    return Subject(SubjectKind.DATASET_ITEM, run, session=session, case=case, content=content, turns=turns)


def _as_one_run(runs: Sequence[Run]) -> Run:
    """It has the last turn's id and names. A total is unknown if it is for any turn."""
    if len(runs) == 1:
        return runs[0]
    values = {name: [getattr(run, name) for run in runs] for name in (*_COUNTS, *_FLAGS, *_TOTALS, "status")}
    statuses = set(values["status"])
    status = (
        RunStatus.FAILED if RunStatus.FAILED in statuses else None if None in statuses else runs[0].status
    )
    added = {name: None if None in values[name] else sum(values[name]) for name in (*_COUNTS, *_TOTALS)}
    added |= {name: max(values[name]) for name in _FLAGS}
    return replace(
        runs[-1],
        steps=tuple(step for run in runs for step in run.steps),
        has_root=all(run.has_root for run in runs),
        status=status,
        start_ns=runs[0].start_ns,
        **added,  # type: ignore[arg-type]
    )


def _as_one_content(runs: Sequence[Run], contents: Sequence[RunContent]) -> RunContent:
    """What a judge of runs reads. Checks read each turn's own content, and so see what each one lacks."""
    if len(contents) == 1 or contents[0].erased:
        return contents[0]
    recorded = {bool(each.tool_passages) for run, each in zip(runs, contents, strict=True) if run.tool_calls}
    if len(recorded) > 1:
        return RunContent()  # Some turns' calls must not pass for all.
    transcript: list[Passage] = [*contents[0].transcript]
    for content in contents[1:]:
        said = {passage.text for passage in transcript if passage.role is Role.SYSTEM}
        transcript += [
            p
            for p in content.transcript
            if not (p.earlier_turn or (p.role is Role.SYSTEM and p.text in said))
        ]
    tools = dict.fromkeys(tool for content in contents for tool in content.tools)
    return RunContent(tuple(transcript), tuple(tools))
