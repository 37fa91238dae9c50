"""References to what a judge was shown, and the check of its citations against them."""

from collections.abc import Iterable, Sequence

from engine.evaluations.outcomes import ContentReference
from engine.judge.pieces import Piece
from engine.text import canonical_json, digest

MAX_REFERENCES = 20
_NO_TEXT = "step"


def references_to(pieces: Iterable[Piece]) -> tuple[ContentReference, ...]:
    """One for each span shown: to its text of one kind, as shown, or to its entry if it showed no text."""
    by_span: dict[str, list[Piece]] = {}
    for piece in pieces:
        if isinstance(span_id := piece.fields.get("span_id"), str):
            by_span.setdefault(span_id, []).append(piece)
    return tuple(_reference(span_id, shown) for span_id, shown in by_span.items())


def check_citations(
    cited: Sequence[str], shown: Iterable[ContentReference]
) -> tuple[tuple[ContentReference, ...], int]:
    """The references that the citations name, and how many citations were dropped."""
    text_last = sorted(shown, key=lambda reference: reference.kind != _NO_TEXT)
    known = {reference.span_id: reference for reference in text_last}
    distinct = dict.fromkeys(span_id.strip().lower() for span_id in cited)
    kept = tuple(known[span_id] for span_id in distinct if span_id in known)[:MAX_REFERENCES]
    return kept, len(distinct) - len(kept)


def _reference(span_id: str, pieces: Sequence[Piece]) -> ContentReference:
    first = next((piece for piece in pieces if piece.kinds), pieces[0])
    if first.kinds:
        kind, text = str(first.kinds[0]), "\n".join(p.text or "" for p in pieces if p.kinds == first.kinds)
    else:
        kind, text = _NO_TEXT, canonical_json(first.entry)
    return ContentReference(kind, span_id, digest(text), len(text.encode()), first.run_id)
