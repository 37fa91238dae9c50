"""Unwraps a function's arguments, results and documents from the structure that each library adds."""

from engine.traces.values import Value, as_text, first, items, label, mapping, parsed

_DOCUMENT_TEXT = ("page_content", "pageContent", "document.content", "content", "text")
_DOCUMENT_ID = ("id", "document.id", "document_id", "doc_id")


def arguments(value: Value) -> Value:
    match parsed(value):
        case {"args": list(positional), "kwargs": dict(named)}:
            if not positional:
                return named
            if named:
                return {"args": positional, **named}
            return positional[0] if len(positional) == 1 else positional
        case {"input_str": _} as fields:
            return first(mapping(fields), ("inputs", "input_str")) or None
        case other:
            return other


def result_text(value: Value) -> str:
    """A tool's result. A structure that is not a known wrapping stays whole, as JSON."""
    structure = parsed(value)
    match structure:
        case str(text):
            return as_text(text)
        case [_, *_] if all(_is_block(block) for block in items(structure)):
            return "\n".join(filter(None, map(result_text, items(structure))))
        case (
            {"type": "tool", "data": {"content": inner}}
            | {"lc": 1, "kwargs": {"content": inner}}
            | {"type": "tool", "content": inner, "tool_call_id": _}
            | {"type": "text" | "json" | "error-text" | "error-json" | "content", "value": inner}
            | {"type": "text" | "input_text" | "output_text", "text": inner}
            | {"type": "text", "content": inner}
            | {"content": [_, *_] as inner, "isError": _}
            | {"output": inner, "kwargs": _}
        ):
            return result_text(inner)
        case dict(fields) if len(fields) == 1 and fields.keys() & {"result", "text", "json"}:
            return result_text(*fields.values())
    return as_text(value)


def _is_block(value: Value) -> bool:
    return isinstance(value, dict) and (value.get("type") == "text" or value.keys() in ({"text"}, {"json"}))


def documents(value: Value) -> list[tuple[str | None, str]]:
    """Returns each retrieved document's id, if it has one, and its text."""
    structure = parsed(value)
    if isinstance(structure, dict) and isinstance(structure.get("documents"), list):
        structure = structure["documents"]
    found = map(_document, items(structure))
    return [(document_id, text) for document_id, text in found if text]


def _document(document: Value) -> tuple[str | None, str]:
    if not isinstance(document, dict):
        return None, as_text(document)
    if document.get("lc") == 1:
        document = mapping(document.get("kwargs"))
    metadata = mapping(first(document, ("metadata", "document.metadata")))
    document_id = first(document, _DOCUMENT_ID)
    if document_id is None:
        document_id = first(metadata, (*_DOCUMENT_ID, "source", "doc_uri"))
    return label(document_id), as_text(first(document, _DOCUMENT_TEXT) or document or None)
