"""Trace files in JSON: one document or many, each an OTLP request, a Jaeger trace, a row or a list."""

from dataclasses import dataclass, field

from engine.traces.imports.rows import Row, RowKind, kind_of
from engine.traces.records import Batch, Rejection, Signal, TooLarge, UnreadableTraces
from engine.traces.wire import jaeger, otlp_json
from engine.traces.wire.validation import check_count

_WRAPPERS = (
    *("data", "trace", "traces", "result", "results", "items", "observations", "scores", "runs", "feedback"),
    *("conversations", "simulations"),
)
"""Where APIs and exports put their lists."""
_UNKNOWN = (
    "it has no `resourceSpans`, `resourceLogs`, `batches` or Jaeger `spans`, is not from Langfuse or "
    "LangSmith, and has no `messages` that each have a `role`"
)
_MAX_BAD_LINES = 100
"""After this many bad lines and no good one, a file is not JSON Lines."""


@dataclass
class FileContents(Batch):
    """A file's spans and log records, and its rows, which have yet to be converted."""

    rows: list[Row] = field(default_factory=list)

    @property
    def found(self) -> int:
        return len(self.records) + len(self.rows)


def decode_json(text: str, max_records: int | None) -> FileContents:
    whole = _DocumentReader(max_records)
    fault = whole.read(text)
    if fault is None:
        return whole.batch
    # In JSON Lines, a process killed in mid-write spoils one line and no other.
    by_line = _by_line(text, max_records)
    if not whole.batch.found and text.lstrip().partition("\n")[0].rstrip().endswith(("{", "[")):
        # These lines are pieces of one indented document, where a message is not a whole conversation.
        by_line.rows = [row for row in by_line.rows if row.kind is not RowKind.MESSAGE]
    if by_line.found and by_line.found >= whole.batch.found:
        return by_line
    if not whole.batch.found:
        raise fault
    whole.batch.rejections.append(Rejection("the rest of the file", str(fault)))
    return whole.batch


def _by_line(text: str, max_records: int | None) -> FileContents:
    reader = _DocumentReader(max_records)
    batch = reader.batch
    for index, line in enumerate(text.split("\n")):
        if line.strip() and reader.read(line, index):
            batch.rejections.append(Rejection(f"line {index + 1}", "it is cut short, or is not valid JSON"))
        if len(batch.rejections) > _MAX_BAD_LINES and not batch.found:
            break
    return batch


def _unwrapped(value: object) -> list[tuple[str, object]]:
    fields = value if isinstance(value, dict) else {}
    return [(key, fields[key]) for key in _WRAPPERS if isinstance(fields.get(key), list | dict)]


class _DocumentReader:
    def __init__(self, max_records: int | None) -> None:
        self.batch = FileContents()
        self._max_records = max_records
        self._pieces = 0

    def read(self, text: str, lines_before: int = 0) -> UnreadableTraces | None:
        """Adds each document in `text`, up to the first that is not JSON, whose fault it returns."""
        try:
            for line, document in otlp_json.documents(text):
                self._document(document, f"line {lines_before + line}")
        except TooLarge:
            raise
        except UnreadableTraces as fault:
            self._count(1)
            return fault
        return None

    def _document(self, document: object, place: str) -> None:
        self._count(1)
        pending = [(document, place, "")]
        while pending:
            value, place, within = pending.pop()
            if isinstance(value, list):
                self._count(len(value))
                pending += reversed([(item, f"{place}[{index}]", place) for index, item in enumerate(value)])
            elif isinstance(value, dict) and (kind := kind_of(value)):
                self.batch.rows.append(Row(kind, value, place, within))
            elif inner := _unwrapped(value):
                self._count(len(inner) - 1)
                pending += reversed([(item, f"{place} {key}", "") for key, item in inner])
            else:
                self.batch.extend(self._request(value), place)
                check_count(len(self.batch.records) + len(self.batch.rejections), self._max_records)

    def _request(self, request: object) -> Batch:
        if jaeger.is_trace(request):
            return jaeger.decode(request, self._max_records)
        keys = request.keys() if isinstance(request, dict) else set()
        signals = [signal for signal in Signal if not keys.isdisjoint(otlp_json.GROUPS[signal])]
        batch = Batch()
        # A Collector's file exporter may write metrics to the same file.
        if not signals and request != {} and "resourceMetrics" not in keys:
            batch.rejections.append(Rejection("", _UNKNOWN))
        for signal in signals:
            try:
                batch.extend(otlp_json.decode(request, signal, self._max_records), "")
            except TooLarge:
                raise
            except UnreadableTraces as error:
                batch.rejections.append(Rejection("", str(error)))
        return batch

    def _count(self, pieces: int) -> None:
        self._pieces += pieces
        check_count(self._pieces, self._max_records)
