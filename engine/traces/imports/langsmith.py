"""Converts LangSmith's runs and feedback, as its API, SDKs and CLI write them. Its *run* is one span."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from engine.traces.imports.converted import Converted
from engine.traces.imports.rows import BadRow, Row, RowKind, with_snake_case
from engine.traces.imports.spans import NewSpan, run_id_of, scalars, span_id_of, time_ns
from engine.traces.imports.usage import usage_attributes
from engine.traces.values import Attributes, Value, amount, as_text, first, items, label, mapping

_ONLY_A_ROOT = (
    "this LangSmith run comes without its child runs, which hold its model and tool calls. Export every run "
    "of the trace, as `list_runs` does without `is_root=True`, and import them in one command"
)
_RUN_UNKNOWN = (
    "Feedback that names no trace, and whose run is not in the files, was taken to be about a trace"
)
_TYPES = {"llm": "generation", "tool": "tool", "retriever": "retriever", "embedding": "embedding"}
"""The spans use Langfuse's attributes, which fit a function's raw input and output."""
_CHAINS = ("chain", "prompt", "parser")
_ODD_TYPE = "LangSmith runs with an unknown `run_type` were not counted as model or tool calls"
_FEEDBACK_KEYS = ("feedback", "feedbacks")


def convert(rows: Sequence[Row], out: Converted) -> None:
    runs: dict[str, Row] = {}
    feedback: list[Row] = []
    for row in _flattened(rows):
        with out.reading(row):
            if row.kind is RowKind.LANGSMITH_FEEDBACK:
                feedback.append(row)
            else:
                runs[run_id_of(_id(row.fields))] = row
    trace_of: dict[str, str] = {}
    traces: defaultdict[str, list[Row]] = defaultdict(list)
    for key, row in runs.items():
        with out.reading(row):
            traces[_find_trace(key, runs, trace_of)].append(row)
            _add_feedback_stats(row, _subject(_id(row.fields), trace_of[key]), out)
    for run_id, members in traces.items():
        _add_spans(run_id, members, out)
    for row in feedback:
        with out.reading(row):
            _add_feedback(row, trace_of, out)


def _id(run: Attributes) -> Value:
    return first(run, ("id", "run_id"))


def _flattened(rows: Sequence[Row]) -> Iterator[Row]:
    """Each row, and the child runs and feedback inside it, with the id of the run that held them."""
    pending: list[tuple[Row, Value]] = [(row, None) for row in reversed(rows)]
    while pending:
        row, holder = pending.pop()
        row = row._replace(fields=with_snake_case(row.fields))
        link = "parent_run_id" if row.kind is RowKind.LANGSMITH_RUN else "run_id"
        row.fields[link] = row.fields.get(link) or holder
        yield row
        inner = row.inner(RowKind.LANGSMITH_RUN, "child_runs")
        inner += [each for key in _FEEDBACK_KEYS for each in row.inner(RowKind.LANGSMITH_FEEDBACK, key)]
        pending += [(each, _id(row.fields)) for each in reversed(inner)]


def _find_trace(key: str, runs: dict[str, Row], trace_of: dict[str, str]) -> str:
    """Returns a run's trace, and notes it in `trace_of`. Older exports name only each run's parent."""
    path: set[str] = set()
    while key in runs and key not in trace_of and key not in path:
        path.add(key)
        run = runs[key].fields
        if run.get("trace_id"):
            key = run_id_of(run["trace_id"])
            break
        key = run_id_of(run["parent_run_id"]) if run["parent_run_id"] else key
    found = trace_of.get(key, key)
    trace_of |= dict.fromkeys(path, found)
    return found


def _add_spans(run_id: str, rows: list[Row], out: Converted) -> None:
    runs = [row.fields for row in rows]
    children = [
        each for run in runs for each in items(run.get("child_run_ids")) if isinstance(each, str) and each
    ]
    is_lone_root = len(runs) == 1 and not runs[0]["parent_run_id"] and _type(runs[0]) == "chain"
    # A root's tokens are the sum of its trace's, which shows missing children where they are not listed.
    tokens = [(run, amount(run.get("prompt_tokens")) or 0) for run in runs]
    of_root = sum(used for run, used in tokens if not run["parent_run_id"])
    of_calls = sum(used for run, used in tokens if _type(run) in ("generation", "embedding"))
    is_partial = not children and of_root > of_calls
    if is_partial or (is_lone_root and (children or usage_attributes(runs[0], runs[0].get("token_usage")))):
        out.reject(rows[0], _ONLY_A_ROOT)
        return
    lost = {span_id_of(each) for each in (*children, *map(_id, runs))}
    for row in rows:
        with out.reading(row):
            out.add_span(run_id, span := _span(row.fields))
            lost.discard(span.span_id)
            if str(row.fields.get("run_type")).lower() not in (*_TYPES, *_CHAINS):
                out.notes[_ODD_TYPE] += 1
    out.mark_lost(run_id, lost)


def _type(run: Attributes) -> str:
    return _TYPES.get(str(run.get("run_type")).lower(), "chain")


def _span(run: Attributes) -> NewSpan:
    if not (start_ns := time_ns(run.get("start_time"))):
        raise BadRow("a LangSmith run needs a start time")
    kind, extra = _type(run), mapping(run.get("extra"))
    metadata = mapping(extra.get("metadata") or first(run, ("custom_metadata", "metadata")))
    inputs, outputs = mapping(run.get("inputs")), mapping(run.get("outputs"))
    # The run's own `session_id` is its project's.
    thread = first(metadata, ("thread_id", "session_id", "conversation_id")) or run.get("thread_id")
    attributes = scalars(metadata, "metadata.") | {
        "langfuse.observation.type": "agent" if run.get("name") == "AgentExecutor" else kind,
        "langfuse.observation.input": _unwrapped(inputs, "input") if kind == "tool" else inputs or None,
        "langfuse.observation.output": _unwrapped(outputs, "output"),
        "session.id": label(thread),
        "user.id": label(first(metadata, ("user_id", "userId", "user.id"))),
        "deployment.environment.name": label(metadata.get("environment")),
    }
    failed = bool(run.get("error")) or run.get("status") == "error"
    if kind in ("generation", "embedding"):
        attributes |= _model_call(run, metadata, inputs, outputs)
    elif kind == "tool":
        message = mapping(outputs.get("output"))
        message = mapping(message.get("kwargs")) or message
        attributes["gen_ai.tool.call.id"] = label(message.get("tool_call_id") or extra.get("tool_call_id"))
        failed |= "tool_call_id" in message and message.get("status") == "error"
    return NewSpan(
        span_id_of(_id(run)),
        span_id_of(run["parent_run_id"]) if run["parent_run_id"] else None,
        label(run.get("name")) or kind,
        start_ns,
        time_ns(run.get("end_time")),
        attributes,
        as_text(run.get("error") or None) if failed else None,
        {
            "service.name": run.get("session_name"),
            "service.version": first(metadata, ("release", "revision_id")),
        },
    )


def _unwrapped(fields: Attributes, key: str) -> Value:
    """LangSmith stores only objects, so it puts any other value under this one key."""
    return fields[key] if fields.keys() == {key} else fields or None


def _model_call(run: Attributes, metadata: Attributes, inputs: Attributes, outputs: Attributes) -> Attributes:
    parameters = mapping(mapping(run.get("extra")).get("invocation_params"))
    summary = mapping(first(outputs, ("llm_output", "llmOutput")))
    generations = [mapping(each) for batch in items(outputs.get("generations")) for each in items(batch)]
    message = mapping(generations[0].get("message")) if generations else {}
    message = mapping(message.get("kwargs")) or message
    answered = summary | mapping(message.get("response_metadata")) | outputs
    usages = [each.get("usage_metadata") for each in (outputs, message, metadata, run)]
    found: Attributes = {
        "gen_ai.request.model": label(metadata.get("ls_model_name") or _model(inputs | parameters)),
        "gen_ai.response.model": label(_model(answered)),
        "gen_ai.tool.definitions": parameters.get("tools"),
        "jurat.cost_usd": amount(run.get("total_cost") or mapping(run.get("costs")).get("total_cost"))
        or None,
        **usage_attributes(*usages, first(answered, ("usage", "token_usage")), run, run.get("token_usage")),
    }
    # A model that completes text has no messages.
    if "prompts" in inputs:
        found["gen_ai.input.messages"] = [{"role": "user", "content": inputs["prompts"]}]
    if generations and not message:
        found["gen_ai.output.messages"] = [{"role": "assistant", "content": generations[0].get("text")}]
    return found


def _model(fields: Attributes) -> Value:
    return first(fields, ("model_name", "model"))


def _subject(their_run_id: Value, run_id: str) -> Attributes:
    """Feedback on a trace's root is about the whole run."""
    return {"run_id": run_id, "span_id": None if run_id_of(their_run_id) == run_id else their_run_id}


def _add_feedback(row: Row, trace_of: dict[str, str], out: Converted) -> None:
    fields = row.fields
    if not fields["run_id"]:
        raise BadRow("this feedback is about no run")
    key = run_id_of(fields["run_id"])
    if not (key in trace_of or fields.get("trace_id")):
        out.notes[_RUN_UNKNOWN] += 1
    score = {
        **_subject(fields["run_id"], trace_of.get(key) or run_id_of(fields.get("trace_id") or key)),
        "id": fields.get("id"),
        "name": fields.get("key"),
        "value": first(fields, ("score", "value")),
        "comment": fields.get("comment"),
    }
    out.add_score(row, score, fields.get("created_at"))


def _add_feedback_stats(row: Row, subject: Attributes, out: Converted) -> None:
    """Adds the mean of each kind of feedback on a run, or else its most frequent word."""
    for name, stats in mapping(row.fields.get("feedback_stats")).items():
        value = stats
        if isinstance(stats, dict) and (value := stats.get("avg")) is None:
            words = mapping(stats.get("values"))
            value = max(((amount(times) or 0, word) for word, times in words.items()), default=(0, None))[1]
        out.add_score(row, subject | {"name": name, "value": value}, is_summary=True)
