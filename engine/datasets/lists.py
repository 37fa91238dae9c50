"""Parses the fields of an item that are lists, where a file writes them as text."""

import re

from pydantic import JsonValue

from engine.files.json_records import parse_json
from engine.files.layout import FileRecord
from engine.files.literals import collection_in
from engine.files.problems import shown

LIST_FIELDS = ("expected_tools", "reference_context", "tags")

_STARTS_AS_ARRAY = re.compile(r"""\s*\[\s*(?:["']|\]\s*$)""")
_SHORTENED = re.compile(r"""\s*\[\s*["'].*["'],?\s+\.\.\.,?\s+["']""", re.DOTALL)


def plain_list(name: str, text: str, record: FileRecord) -> JsonValue:
    """Parses a JSON array, or else separated names, or else one passage."""
    if _STARTS_AS_ARRAY.match(text):
        return parse_json(text, f'{record.place}, {name} (a list is written ["a", "b"])')
    if name == "reference_context":
        return [text] if text.strip() else []
    if text.lstrip().startswith("["):
        raise record.problem(f'{name} is {shown(text)}. Write a list as a, b or as ["a", "b"].')
    return [word for part in re.split(r"[,;|\n]", text) if (word := part.strip())]


def printed_list(name: str, text: str, record: FileRecord) -> JsonValue:
    """Parses a list as Python or NumPy prints it. Any other text is left for `plain_list`."""
    found = collection_in(text)
    # A passage may be a citation such as "[1]".
    if isinstance(found, list) and not any(isinstance(each, int | float) for each in found):
        return [each for each in found if each is not None]
    if _SHORTENED.match(text):
        raise record.problem(
            f'NumPy shortened the list in {name} with "...", so part of it is lost. '
            "Convert the column with .map(list) before saving, or save it as JSON."
        )
    return text
