"""Collects the spans and scores that rows are converted to, and what could not be converted."""

from collections import Counter
from collections.abc import Iterator, Sized
from contextlib import contextmanager
from dataclasses import dataclass, field

from engine.traces import limits, losses
from engine.traces.imports.rows import BadRow, Row
from engine.traces.imports.scores import ImportedScore, is_free_text, read_score
from engine.traces.imports.spans import NewSpan, time_ns
from engine.traces.records import Batch, Rejection, Signal, TooLarge
from engine.traces.values import Attributes, Value
from engine.traces.wire.validation import BadRecord, check_count

NO_VALUE = "Scores that hold only text, such as notes and corrections, were left out"


@dataclass
class Converted:
    max_records: int | None = None
    """Set for an upload, which must also stay within a request's limit in bytes."""
    batch: Batch = field(default_factory=Batch)
    notes: Counter[str] = field(default_factory=Counter)
    """What the user should know that is no fault in the file, and how often it happened."""
    _scores: list[tuple[int, ImportedScore]] = field(default_factory=list)
    _summaries: list[ImportedScore] = field(default_factory=list)
    _bytes: int = 0

    @contextmanager
    def reading(self, row: Row) -> Iterator[None]:
        """Turns a fault in the row into a rejection, so that the other rows are still converted."""
        try:
            yield
        except (BadRow, BadRecord) as error:
            self.reject(row, str(error))
        except RecursionError:
            self.reject(row, "it is nested too deeply")

    def reject(self, row: Row, reason: str) -> None:
        self.batch.rejections.append(Rejection(row.full_place, reason))
        self._check_size()

    def add_span(self, run_id: str, span: NewSpan) -> None:
        self.batch.records.append(record := span.as_record(run_id))
        self._bytes += record.size
        self._check_size()

    def mark_lost(self, run_id: str, span_ids: set[str]) -> None:
        """Records that the run has spans which were not imported, so that it is not scored as whole."""
        for span_id in sorted(span_ids):
            self.batch.lost += losses.placeholders(Signal.TRACES, *map(bytes.fromhex, (run_id, span_id)))
            self._check_size()

    def add_score(self, row: Row, fields: Attributes, at: Value = None, *, is_summary: bool = False) -> None:
        """Adds a score. A summary, such as a mean, counts only if the scores behind it are not imported."""
        if fields.get("value") is None or is_free_text(fields["value"]):
            self.notes[NO_VALUE] += 1
            return
        with self.reading(row):
            if is_summary:
                self._summaries.append(read_score(fields))
            else:
                self._scores.append((time_ns(at), read_score(fields)))
        self._check_size()

    def scores(self) -> list[ImportedScore]:
        """Each score once, oldest first, since the last one stored is the one that counts."""
        single = [score for _, score in sorted(self._scores, key=lambda timed: timed[0])]
        known = {score.subject_and_name for score in single}
        summaries = [score for score in self._summaries if score.subject_and_name not in known]
        return list({score.id: score for score in summaries + single}.values())

    def warnings(self) -> list[str]:
        return [f"{note}: {count:,}." for note, count in self.notes.items()]

    def _check_size(self) -> None:
        if self.max_records is None:
            return
        batch = self.batch
        made: tuple[Sized, ...] = (batch.records, batch.lost, batch.rejections, self._scores, self._summaries)
        check_count(sum(len(each) for each in made), self.max_records)
        if self._bytes > limits.STORED_REQUEST_BYTES:
            raise TooLarge(f"it comes to more than {limits.STORED_REQUEST_BYTES // limits.MIB} MiB of spans")
