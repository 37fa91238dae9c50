"""Lists what masking would replace in a file. It reads the file as the server would, and then masks it."""

import secrets
from contextlib import suppress
from dataclasses import dataclass, field

from engine.datasets.files import read_items
from engine.files.problems import FileError
from engine.files.records import Format, file_text
from engine.masking.items import mask_item
from engine.masking.masker import Finding, Masker
from engine.masking.records import mask_records
from engine.masking.rules import MaskingRules
from engine.traces import losses
from engine.traces.records import Signal, TooLarge, UnreadableTraces
from engine.traces.wire.files import read_whole_file


@dataclass
class FoundValue:
    kind: str
    value: str
    """As it is first written. Its other spellings count as its mentions."""
    first_at: str
    mentions: int = 0


@dataclass
class Preview:
    read_as: str = ""
    values: list[FoundValue] = field(default_factory=list)
    unread: int = 0
    """How many of a trace file's records could not be read, and so would not be stored."""


def preview(rules: MaskingRules, file_name: str, data: bytes) -> Preview:
    """Reads traces, or else a dataset, or else plain text. Raises FileError if it is none of them."""
    found: list[Finding] = []
    values: dict[str, FoundValue] = {}
    masker = Masker(rules, secrets.token_bytes(32)).reporting_to(found.append)

    def note(place: str) -> None:
        for each in found:
            values.setdefault(each.placeholder, FoundValue(each.kind, each.written, place)).mentions += 1
        found.clear()

    try:
        traces = read_whole_file(data)
    except TooLarge as error:
        raise FileError(f"It is too large: {error}.") from None
    except UnreadableTraces:
        traces = None
    if traces and (traces.batch.records or traces.scores()):
        for record in traces.batch.records:
            mask_records(masker, [record])
            noun = "span" if record.signal is Signal.TRACES else "log record"
            note(f"run {record.run_id}, {noun} {losses.span_id_of(record)}")
        for score in traces.scores():
            masker.json(
                [score.id, score.session_key, score.comment, isinstance(score.value, str) and score.value]
            )
            note(f"score {score.id}")
        return Preview("traces", list(values.values()), len(traces.batch.rejections))
    with suppress(FileError):
        for item in read_items(data, Format.from_file_name(file_name)).rows:
            mask_item(masker, item)
            note(f"item {item.id}")
        return Preview("a dataset", list(values.values()))
    if "\0" in (text := file_text(data)):
        raise FileError("It is neither traces, a dataset nor UTF-8 text. Save it as UTF-8.")
    masker.text(text)
    end, line = 0, 1
    for each in found.copy():
        if (at := text.find(each.written, end)) >= 0:  # One that was escaped is on this line or a later one.
            end, line = at + 1, line + text.count("\n", max(0, end - 1), at)
        found[:] = [each]
        note(f"line {line}")
    return Preview("plain text", list(values.values()))
