"""The formats that are converted to spans, and the function that converts the rows of them all."""

from collections.abc import Sequence

from engine.traces.imports import conversations, langfuse, langsmith
from engine.traces.imports.converted import Converted
from engine.traces.imports.rows import Row, RowKind, with_snake_case


def _own_scores(rows: Sequence[Row], out: Converted) -> None:
    for row in rows:
        out.add_score(row, with_snake_case(row.fields))


_FORMATS = (
    (langfuse.convert, (RowKind.LANGFUSE_TRACE, RowKind.LANGFUSE_OBSERVATION, RowKind.LANGFUSE_SCORE)),
    (langsmith.convert, (RowKind.LANGSMITH_RUN, RowKind.LANGSMITH_FEEDBACK)),
    (conversations.convert, (RowKind.CONVERSATION, RowKind.MESSAGE)),
    (_own_scores, (RowKind.SCORE,)),
)


def convert(rows: Sequence[Row], max_records: int | None = None) -> Converted:
    """Converts the rows of one file or of several. Raises TooLarge if they pass `max_records`."""
    out = Converted(max_records)
    for convert_format, kinds in _FORMATS:
        convert_format([row for row in rows if row.kind in kinds], out)
    return out
