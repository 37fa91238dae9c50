"""Reading the JSON and YAML files that people write by hand."""

import json
from pathlib import Path

from cli.client import Json
from cli.errors import CommandError

MAX_FILE_BYTES = 1 << 20


def read_document(path: Path) -> dict[str, Json]:
    """A mapping of plain JSON values."""
    from cli import yaml_text  # Slow to import, and `--help` does not need them.
    from engine.text import once_each

    try:
        with path.open("rb") as file:
            if len(data := file.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
                raise CommandError(f"{path} is over the limit of {MAX_FILE_BYTES:,} bytes.")
        is_json = path.suffix.lower() == ".json"
        document = json.loads(data, object_pairs_hook=once_each) if is_json else yaml_text.load(data)
        if not isinstance(document, dict):
            raise CommandError(f"{path} must hold one mapping of field names to values.")
        return _bounded_copy(path, document)
    except OSError as error:
        raise CommandError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise CommandError(f"Cannot read {path}: {error}") from None


def _bounded_copy(path: Path, document: dict[str, Json]) -> dict[str, Json]:
    """A few YAML aliases can stand for gigabytes, so the copy stops at the limit."""
    parts, size = [], 0
    for part in json.JSONEncoder(default=str, allow_nan=False, ensure_ascii=False).iterencode(document):
        if (size := size + len(part)) > 2 * MAX_FILE_BYTES:
            raise CommandError(f"{path} expands to more than the limit of {MAX_FILE_BYTES:,} bytes.")
        parts.append(part)
    copy: dict[str, Json] = json.loads("".join(parts).encode())
    return copy
