"""Reading a JSON or YAML file that was written by hand."""

from pathlib import Path

from jurat.client import Json
from jurat.errors import JuratError
from jurat.files import read_bytes


def read_document(path: Path) -> dict[str, Json]:
    """Reads a YAML or JSON file that holds one mapping."""
    from engine.files.documents import MAX_DOCUMENT_BYTES, parse_document

    try:
        return parse_document(read_bytes(path, MAX_DOCUMENT_BYTES), is_json=path.suffix.lower() == ".json")
    except ValueError as error:
        raise JuratError(f"Cannot read {path}: {error}") from None
