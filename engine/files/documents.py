"""Reads and writes the YAML and JSON documents that people write by hand, such as an evaluator or a gate."""

import io
import json
import re
from collections.abc import Collection
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.emitter import Emitter
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.representer import SafeRepresenter
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.scanner import Scanner
from ruamel.yaml.tag import Tag

from engine.text import once_each

MAX_DOCUMENT_BYTES = 1 << 20
_MAX_MERGED_FIELDS = 200_000
_MAX_BRACKETS = 300

_PLAIN_VALUES = re.compile(
    r"(?P<null>~|null|Null|NULL|)|(?P<bool>true|True|TRUE|false|False|FALSE)|(?P<merge><<)"
    r"|(?P<int>[-+]?(0|[1-9][0-9_]*))"
    r"|(?P<float>[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?)"
)
"""YAML 1.2's types, but dates, `010`, `0x1F` and `.inf` stay text. Changing this would change digests."""
_COMMENT = re.compile(r"(?P<gap>\s+)#(?P<joined>\S?)")
_NOT_FOR_A_BLOCK = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff\ufffe\uffff]")


class Prose(str):
    """Text that `to_yaml` writes as a block, inside which no character is special, and does not fold."""


def parse_document(source: bytes | str, is_json: bool) -> dict[str, Any]:
    """Returns one mapping of plain JSON values. Raises ValueError, with the line where there is one."""
    try:
        document = json.loads(source, object_pairs_hook=once_each) if is_json else _load_yaml(source)
        if not isinstance(document, dict):
            raise ValueError("it must hold one mapping of field names to values.")
        return _bounded_copy(document)
    except (TypeError, RecursionError) as error:
        raise ValueError(str(error)) from None


def to_yaml(document: object) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.Resolver, yaml.Representer, yaml.Emitter = _WritingResolver, _Representer, _Emitter
    yaml.default_flow_style, yaml.width = False, 100
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(document, text)
    return text.getvalue()


def lines_cut_by_comments(source: str, prose_fields: Collection[str]) -> list[int]:
    """Finds the lines of a valid YAML document on which a `#` that was likely meant as text starts a comment.

    That is a `#` after unquoted text, if no space follows it or the text is one of the `prose_fields`.
    """
    found, seen = [], set()
    waiting: list[tuple[Node | None, Node]] = [(None, _reader().compose(source))]
    while waiting:
        key, node = waiting.pop()
        if id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, MappingNode):
            waiting += node.value
        elif isinstance(node, SequenceNode):
            waiting += ((None, item) for item in node.value)
        elif isinstance(node, ScalarNode) and not node.style and node.tag == "tag:yaml.org,2002:str":
            comment = _COMMENT.match(source, node.end_mark.index)
            if not comment:
                continue
            _, newline, indent = comment["gap"].rpartition("\n")
            continues = not newline or (key is not None and len(indent) > key.start_mark.column)
            if continues and (comment["joined"] or (key is not None and key.value in prose_fields)):
                found.append(node.end_mark.line + comment["gap"].count("\n") + 1)
    return sorted(found)


def _reader() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Scanner, yaml.Resolver = _Scanner, _Resolver
    yaml.Composer, yaml.Constructor = _Composer, _Constructor
    return yaml


def _load_yaml(source: bytes | str) -> object:
    try:
        return _reader().load(source)
    except MarkedYAMLError as error:
        mark, cause = error.problem_mark, ", ".join(filter(None, (error.context, error.problem)))
        place = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        raise ValueError(f"{place}{cause}.") from None
    except ReaderError as error:
        raise ValueError(f"{error.reason} at byte {error.position}. Save it as UTF-8 text.") from None
    except (AssertionError, KeyError, IndexError):  # The library's way with `%YAML 1.3` or `!!bool maybe`.
        raise ValueError("it has a %YAML directive or a !!tag that cannot be applied.") from None


def _bounded_copy(document: dict[str, Any]) -> dict[str, Any]:
    """Copies a document through JSON, up to the limit: a few YAML aliases can stand for gigabytes."""
    parts, size = [], 0
    for part in json.JSONEncoder(default=str, allow_nan=False, ensure_ascii=False).iterencode(document):
        if (size := size + len(part)) > 2 * MAX_DOCUMENT_BYTES:
            raise ValueError(f"it expands to more than the limit of {MAX_DOCUMENT_BYTES:,} bytes.")
        parts.append(part)
    return dict(json.loads("".join(parts).encode()))


class _Resolver(VersionedResolver):
    also_as_yaml_1_1 = False

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if kind is ScalarNode and implicit[0] and (found := _PLAIN_VALUES.fullmatch(value)):
            return Tag(suffix=f"tag:yaml.org,2002:{found.lastgroup}")
        return super().resolve(kind, value, implicit if self.also_as_yaml_1_1 else (False, False))


class _WritingResolver(_Resolver):
    """Has the writer also quote text, such as `no`, that a YAML 1.1 reader would take for something else."""

    also_as_yaml_1_1 = True
    processing_version = (1, 1)


class _Scanner(Scanner):
    def fetch_flow_collection_start(self, *args: Any, **named: Any) -> None:
        """Stops at very deep brackets, since the library's time grows as the square of their depth."""
        if self.flow_level > _MAX_BRACKETS:
            raise MarkedYAMLError(None, None, "it is nested too deeply", self.reader.get_mark())
        super().fetch_flow_collection_start(*args, **named)


class _Composer(Composer):
    def compose_mapping_node(self, anchor: Any) -> Any:
        """Refuses a repeated field. The library's own check skips a mapping that uses `<<`."""
        node, seen = super().compose_mapping_node(anchor), set()
        for key in (key for key, _ in node.value if isinstance(key, ScalarNode)):
            if key.value in seen:
                raise MarkedYAMLError(None, None, f"the field {key.value!r} is there twice", key.start_mark)
            seen.add(key.value)
        return node


class _Constructor(SafeConstructor):
    _merged_fields = 0

    def flatten_mapping(self, node: MappingNode) -> None:
        """Limits the fields that `<<` copies, which can grow as the square of the file's size."""
        super().flatten_mapping(node)
        self._merged_fields += len(node.value)
        if self._merged_fields > _MAX_MERGED_FIELDS:
            problem = f"it expands to more than {_MAX_MERGED_FIELDS:,} fields"
            raise MarkedYAMLError(None, None, problem, node.start_mark)


class _Emitter(Emitter):
    def write_double_quoted(self, text: Any, split: Any = True) -> None:
        """Keeps quoted text on one line. Folding it beside an escape, the library adds a space to it."""
        super().write_double_quoted(text, split=False)


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> ScalarNode:
        style = '"' if not text.replace("\n", "").isprintable() else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def represent_prose(self, text: Prose) -> ScalarNode:
        # The library misreads some blocks that begin with white space.
        if not text[:1].strip() or _NOT_FOR_A_BLOCK.search(text):
            return self.represent_scalar("tag:yaml.org,2002:str", str(text), '"')
        return self.represent_scalar("tag:yaml.org,2002:str", str(text), "|")


_Representer.add_representer(str, _Representer.represent_text)
_Representer.add_representer(Prose, _Representer.represent_prose)
