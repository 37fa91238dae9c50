"""Checks a new expression, so that a misspelt name is refused now and not found unmeasured later.

CEL checks the fields of protobuf messages only. So the variables are declared here as messages, though an
expression is run on plain values.
"""

import re
from collections.abc import Iterable
from functools import cache

from cel_expr_python import cel
from google.protobuf import descriptor_pb2, descriptor_pool, struct_pb2

from engine.datasets.items import Item
from engine.evaluators import variables
from engine.evaluators.cel import functions, running
from engine.evaluators.patterns import pattern_of
from engine.short_names import long_name
from engine.traces.runs import Operation, RunStatus, StepOutcome
from engine.validation import Invalid

_FIELDS = {
    "Run": (*variables.RUN_FIELDS, "settled", "started_at", "steps"),
    "Step": variables.STEP_FIELDS,
    "Session": variables.SESSION_FIELDS,
    "Message": ("role", "text", "span_id", "aside", "earlier_turn"),
    "ToolCall": ("name", "arguments", "result", "error", "span_id"),
    "Document": ("id", "text", "span_id"),
    "Item": tuple(Item.model_fields),
}
_BOOLEANS = ("error", "aside", "earlier_turn")
_WORDS: dict[str, Iterable[str]] = {
    r"run\s*\.\s*status": RunStatus,
    r"(?<![\w.])\w+\s*\.\s*canonical_operation": Operation,
    r"(?<![\w.])\w+\s*\.\s*outcome": StepOutcome,
    r"(?<![\w.])\w+\s*\.\s*role": ("system", "user", "assistant"),
}
"""The fields that hold one of a fixed set of words."""
_STRING = r"""(?:[rR]"[^"]*"|[rR]'[^']*'|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_FAULT = re.compile(r"ERROR: (.*)")
_AS_A_MAP = re.compile(r"'_\[_\]' applied to '\(jurat\.|'@in' applied to '\(string, jurat\.")
"""Reading a field as `call['name']`. A message does not allow that, but the value at run time does."""
_LIBRARY_NOISE = re.compile(r"INVALID_ARGUMENT: | ?\[INVALID_ARGUMENT\]|ERROR: | \(in container ''\)")


def check(expression: str) -> tuple[tuple[str, ...], str]:
    """Returns the variables that an expression uses, and the name of its type. Raises Invalid."""
    try:
        compiled = _typed_environment().compile(expression)
    except RuntimeError as error:
        if faults := [fault for fault in _FAULT.findall(str(error)) if not _AS_A_MAP.search(fault)]:
            raise Invalid("expression", _readable(faults[0])) from None
        compiled = _untyped(expression)
    if re.search(r"\brun\s*\.\s*tool_calls\s*[.\[]", expression):
        raise Invalid("expression", "run.tool_calls is a count. The list of calls is `tool_calls`.")
    gives = compiled.return_type().name().partition("<")[0]
    _require_valid_patterns(expression)
    _require_known_words(expression)
    return tuple(name for name in variables.NAMES if _uses(expression, name)), gives


def check_over(expression: str, names: tuple[str, ...]) -> str:
    """Checks an expression over other variables, of any type. Returns its type's name, or raises Invalid."""
    gives: str = _untyped(expression, names).return_type().name().partition("<")[0]
    _require_valid_patterns(expression)
    return gives


def _untyped(expression: str, names: tuple[str, ...] = variables.NAMES) -> cel.Expression:
    try:
        return running.compiled(expression, names)
    except RuntimeError as error:
        raise Invalid("expression", _readable(str(error), names)) from None


def _uses(expression: str, name: str) -> bool:
    """Asks the compiler, since a loop's own variable may have the same name."""
    if name not in expression:
        return False
    try:
        functions.environment(dict.fromkeys(set(variables.NAMES) - {name}, cel.Type.DYN)).compile(expression)
    except RuntimeError:
        return True
    return False


def _require_valid_patterns(expression: str) -> None:
    for literal in re.findall(rf"\bmatches\s*\((?:[\w.\s]+,)?\s*({_STRING})\s*\)", expression):
        try:
            pattern_of(str(running.evaluate(literal, {})))
        except ValueError as error:
            raise Invalid("expression", str(error)) from None


def _require_known_words(expression: str) -> None:
    """Refuses `run.status != 'failed'`, which would always be true: the field holds the long name."""
    for field, words in _WORDS.items():
        after, before = (
            rf"{field}\s*(?:[=!]=\s*({_STRING})|in\s*(\[[^\]]*\]))",
            rf"({_STRING})\s*[=!]=\s*{field}",
        )
        for compared in re.findall(f"{after}|{before}", expression):
            for word in re.findall(r"""['"](\w+)['"]""", "".join(compared)):
                if word not in tuple(words):
                    known = long_name(word, words)
                    remedy = repr(str(known)) if known != word else f"one of {', '.join(words)}"
                    raise Invalid("expression", f"The field is never {word!r}. Write {remedy}.")


def _readable(error: str, names: tuple[str, ...] = variables.NAMES) -> str:
    first = _LIBRARY_NOISE.sub("", error).partition("\n")[0][:500].replace("jurat.", "")
    said = re.sub(r"<input>:(\d+):(\d+): ", r"Line \1, column \2: ", first).rstrip(".")
    if "undeclared reference" in said:
        return f"{said}. The variables are {', '.join(names)}."
    if kind := re.search(r"undefined field .* '(\w+)'$", said):
        return f"{said}. Its fields are {', '.join(_FIELDS.get(kind[1], ()))}."
    return f"{said}."


@cache
def _typed_environment() -> cel.Env:
    def listed(message: str) -> cel.Type:
        return cel.Type.List(cel.Type(f"jurat.{message}"))

    types = {
        **{name: cel.Type(f"jurat.{name.title()}") for name in ("run", "step", "session", "item")},
        **dict.fromkeys(("question", "answer"), cel.Type.STRING),
        "messages": listed("Message"),
        "tool_calls": listed("ToolCall"),
        "call": cel.Type("jurat.ToolCall"),
        "documents": listed("Document"),
        "output": cel.Type.DYN,
    }
    return functions.environment(types, _messages())


def _messages() -> descriptor_pool.DescriptorPool:
    """Most fields may be any JSON value, so that a whole number can be compared with a fraction."""
    struct, kinds = struct_pb2.DESCRIPTOR, descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="jurat.proto", package="jurat", dependency=[struct.name])
    for name, fields in _FIELDS.items():
        message = file.message_type.add(name=name)
        for number, field in enumerate(fields, 1):
            added = message.field.add(name=field, number=number, label=kinds.LABEL_OPTIONAL)
            if field in _BOOLEANS:
                added.type = kinds.TYPE_BOOL
            elif field == "steps":
                added.type_name, added.label = ".jurat.Step", kinds.LABEL_REPEATED
            else:
                added.type_name = ".google.protobuf.Value"
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(struct.serialized_pb)
    pool.Add(file)
    return pool
