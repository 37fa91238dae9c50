"""Importing trace files. All are read before any is sent, so a run spread over several settles whole."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from rich.progress import Progress

from cli.output import console
from engine.plurals import counted
from engine.traces import limits, losses
from engine.traces.imports.catalog import convert
from engine.traces.imports.rows import Row
from engine.traces.imports.scores import ImportedScore
from engine.traces.records import Batch, Record, Signal, TooLarge, UnreadableTraces, summarise
from engine.traces.wire.files import encode_file, read_file
from engine.traces.wire.json_files import FileContents
from jurat.client import Api
from jurat.files import read_within

_REQUEST_BYTES = 8 * limits.MIB
_REQUEST_RECORDS = 10_000
_REQUEST_SCORES = 500
_TIMEOUT_SECONDS = 600
_ENDINGS = {".json", ".jsonl", ".ndjson", ".pb", ".binpb", ".proto", ".otlp", ".gz", ".zst"}
_RUNS_NAMED = 5


@dataclass
class ImportReport:
    files: int = 0
    run_ids: list[str] = field(default_factory=list)
    spans: int = 0
    log_records: int = 0
    new_records: int = 0
    scores: int = 0
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def summary(self) -> str:
        logs = f" and {counted(self.log_records, 'log record')}" if self.log_records else ""
        found = f"{counted(len(self.run_ids), 'run')} ({counted(self.spans, 'span')}{logs})"
        found += f" and {counted(self.scores, 'score')}" if self.scores else ""
        lines = [f"Imported {found} from {counted(self.files, 'file')}."]
        if repeated := self.spans + self.log_records - self.new_records:
            lines.append(f"{repeated:,} spans or log records were repeats, and were stored only once.")
        if len(self.run_ids) > _RUNS_NAMED:
            return "\n".join([*lines, "See them with `jurat runs list`."])
        return "\n".join([*lines, *(f"  jurat runs show {run_id}" for run_id in self.run_ids)])


def import_all(api: Api, paths: Sequence[Path]) -> ImportReport:
    report = ImportReport()
    runs: defaultdict[str, dict[str, Record]] = defaultdict(dict)
    screen = console(stderr=True)
    with Progress(console=screen, transient=True, disable=not screen.is_terminal) as progress:
        found, scores = _read_all(progress.track(list(_files(paths, report)), description="Reading"), report)
        for record in found:
            runs[record.run_id].setdefault(record.record_id, record)
        requests = list(split(list(records.values()) for records in runs.values()))
        for records, whole in progress.track(requests, description="Sending"):
            answer = api.request(
                "POST", "/traces/import", {"settle": whole}, _TIMEOUT_SECONDS, content=encode_file(records)
            )
            report.new_records += answer["new_records"]
            report.problems += {f"{each['place']}: {each['reason']}." for each in answer["rejections"]}
        _send_scores(api, scores, progress, report)
    report.run_ids = list(runs)
    signals = [
        r.signal for records in runs.values() for r in records.values() if not losses.is_placeholder(r)
    ]
    report.spans, report.log_records = signals.count(Signal.TRACES), signals.count(Signal.LOGS)
    return report


def _send_scores(api: Api, scores: list[ImportedScore], progress: Progress, report: ImportReport) -> None:
    reasons: dict[str, None] = {}
    for start in progress.track(range(0, len(scores), _REQUEST_SCORES), description="Sending scores"):
        body = json.dumps([vars(score) for score in scores[start : start + _REQUEST_SCORES]]).encode()
        answer = api.request("POST", "/traces/import", None, _TIMEOUT_SECONDS, content=body)
        report.scores += answer["scores"]
        reasons |= dict.fromkeys(each["reason"] for each in answer["rejections"])
    if reasons:
        report.problems.append(
            f"{counted(len(scores) - report.scores, 'score')} not stored: {'; '.join(reasons)}."
        )


def _files(paths: Iterable[Path], report: ImportReport) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
        elif inside := [each for each in sorted(path.rglob("[!.]*")) if each.suffix.lower() in _ENDINGS]:
            yield from filter(Path.is_file, inside)
        else:
            report.problems.append(f"{path}: no file in it ends in {', '.join(sorted(_ENDINGS))}.")


def _read_all(paths: Iterable[Path], report: ImportReport) -> tuple[list[Record], list[ImportedScore]]:
    batch = Batch()
    rows: list[Row] = []
    for path in paths:
        contents = _read(path, report)
        batch.extend(contents, "")
        rows += (row._replace(file=str(path)) for row in contents.rows)
    converted = convert(rows)
    batch.extend(converted.batch, "")
    if converted.batch.rejections:
        report.problems.append(f"{summarise(converted.batch.rejections)}.")
    if warning := losses.warning(converted.batch.records):
        report.warnings.append(f"{warning}.")
    report.warnings += converted.warnings()
    return batch.records + batch.lost, converted.scores()


def _read(path: Path, report: ImportReport) -> FileContents:
    try:
        batch = read_file(_contents(path))
    except OSError as error:
        report.problems.append(f"{path}: {error.strerror}.")
        return FileContents()
    except UnreadableTraces as error:
        report.problems.append(f"{path}: {error}.")
        return FileContents()
    if batch.rejections:
        report.problems.append(f"{path}: {summarise(batch.rejections)}.")
    elif not batch.found:
        report.problems.append(f"{path}: it holds no spans and no GenAI log records.")
    if warning := losses.warning(batch.records):
        report.warnings.append(f"{path}: {warning}.")
    report.files += bool(batch.found)
    return batch


def _contents(path: Path) -> bytes:
    with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
        if (data := read_within(file, limits.FILE_BYTES)) is None:
            raise TooLarge(f"it is larger than {limits.FILE_BYTES // limits.MIB} MiB; split it")
    return data


def split(runs: Iterable[list[Record]]) -> Iterator[tuple[list[Record], bool]]:
    """Yields each request's records, and whether they end their runs. Only a very large run is split."""
    request: list[Record] = []
    size = 0
    for run in runs:
        if request and _is_over(size + sum(record.size for record in run), len(request) + len(run)):
            yield request, True
            request, size = [], 0
        for record in run:
            if request and _is_over(size + record.size, len(request) + 1):
                yield request, False
                request, size = [], 0
            request.append(record)
            size += record.size
    if request:
        yield request, True


def _is_over(size: int, count: int) -> bool:
    return size > _REQUEST_BYTES or count > _REQUEST_RECORDS
