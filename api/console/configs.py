"""An evaluator's config as the YAML that a person reads and edits.

YAML is slow on a large config, so it runs in the check pool.
"""

import json
from collections.abc import Mapping

from pydantic import JsonValue

from clients.check_pool import CheckPool, LimitExceeded
from engine.files.documents import Prose, lines_cut_by_comments, parse_document, to_yaml
from engine.validation import Invalid

MAX_CHARS = 100_000
_PROSE_FIELDS = ("instructions", "description")

Config = dict[str, JsonValue]


async def as_yaml(checks: CheckPool, config: Mapping[str, JsonValue]) -> str:
    """Gives JSON, which the editor reads too, if YAML takes too long."""
    try:
        return await checks.run(write, dict(config))
    except LimitExceeded:
        return json.dumps(config)


async def parse(checks: CheckPool, text: str) -> Config:
    """Reads the editor's YAML or JSON."""
    if len(text) > MAX_CHARS:
        raise Invalid("config", f"It is over the limit of {MAX_CHARS:,} characters.")
    try:
        return await checks.run(read, text)
    except LimitExceeded as limit:
        raise Invalid("config", f"It could not be read as YAML within {limit}. Write it as JSON.") from None


def write(config: Config) -> str:
    return to_yaml(_with_prose(config))


def read(text: str) -> Config:
    is_json = _is_json(text)  # YAML would refuse JSON that is indented with tabs.
    try:
        config = parse_document(text, is_json)
    except ValueError as error:
        raise Invalid("config", f"Cannot read it as {'JSON' if is_json else 'YAML'}: {error}") from None
    if not is_json and "#" in text and (lines := lines_cut_by_comments(text, _PROSE_FIELDS)):
        raise Invalid(
            "config",
            f"On line {lines[0]}, YAML would take `#` and all after it for a comment, and drop it from the "
            "text. Put the text in quotes. If it is a comment, put it above the field.",
        )
    return config


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _with_prose(value: JsonValue, name: str = "") -> JsonValue:
    match value:
        case dict():
            return {key: _with_prose(each, key) for key, each in value.items()}
        case list():
            return [_with_prose(each) for each in value]
        case str() if name in _PROSE_FIELDS:
            return Prose(value)
    return value
