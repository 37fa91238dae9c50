"""One check of what a target answered to a dataset item. It scores 1 or 0, and quotes neither of them."""

import json
from functools import cached_property
from typing import Annotated, Literal, NoReturn, Self, assert_never

from pydantic import Field, JsonValue, StrictBool, ValidationInfo, model_validator

from engine.evaluations.outcomes import Label, Outcome, Scored, Unmeasured
from engine.evaluations.subjects import Subject, SubjectKind
from engine.evaluators.base import BEING_WRITTEN, EvaluatorConfig
from engine.evaluators.patterns import Schema, pattern_of
from engine.masking import checks
from engine.masking.masker import Masker
from engine.text import Text, canonical_json, require_storable
from engine.validation import Invalid

_Found = tuple[bool, str] | Unmeasured
_OWN_FIELD = {"contains": "value", "regex": "pattern", "json_schema": "json_schema"}
_NO_EXPECTED = Unmeasured(("item.expected_output",))


class _TooLarge(Exception):
    """The text may be JSON, but is nested too deeply or holds a number or character that cannot be read."""


class OutputCheckConfig(EvaluatorConfig):
    is_slow_to_validate = True

    check: Literal["equals_expected", "contains", "regex", "json_schema"]
    value: Annotated[Text, Field(min_length=1, max_length=10_000)] | None = None
    """For `contains`. Without it, the output must contain the item's expected output."""
    pattern: Annotated[Text, Field(min_length=1, max_length=10_000)] | None = None
    json_schema: dict[str, JsonValue] | None = None
    ignore_case: StrictBool = False
    negate: StrictBool = False

    @model_validator(mode="after")
    def _fits_its_check(self) -> Self:
        for check, name in _OWN_FIELD.items():
            given = getattr(self, name) is not None
            if given and check != self.check:
                raise Invalid(name, f"Only the check {check} takes this. Remove it.")
            if not given and check == self.check != "contains":
                raise Invalid(name, f"The check {check} needs it.")
        if self.ignore_case and self.check == "json_schema":
            raise Invalid("ignore_case", "A schema says for itself what it accepts. Remove this.")
        return self

    @model_validator(mode="after")
    def _can_run(self, info: ValidationInfo) -> Self:
        if info.context != BEING_WRITTEN:
            return self
        try:
            if self.pattern is not None:
                pattern_of(self.pattern)
            if self.json_schema is not None:
                Schema(self.json_schema).require_valid()
        except ValueError as error:
            raise Invalid(_OWN_FIELD[self.check], str(error)) from None
        return self

    @property
    def reads_run(self) -> bool:
        return False

    @property
    def is_slow_to_score(self) -> bool:
        return self.check in ("regex", "json_schema")

    def can_answer(self, kind: SubjectKind) -> bool:
        return kind is SubjectKind.DATASET_ITEM

    def score(self, subject: Subject) -> Scored | Unmeasured:
        if subject.case is None or subject.case.output is None:
            return Unmeasured(("item.output",))
        return self._score([subject.case.output, subject.case.item.expected_output])

    def score_masked(self, subject: Subject, masker: Masker) -> Outcome:
        source = self.value or self.pattern or (canonical_json(self.json_schema) if self.json_schema else "")
        if subject.case is None or subject.case.output is None:
            return self.score(subject)
        expected = None if source else subject.case.item.expected_output
        literals = checks.texts_in(self.json_schema or self.value or expected)
        patterns = [self.pattern] if self.pattern else checks.patterns_in(self.json_schema)
        forbids_a_pattern = self.negate and self.check in ("regex", "json_schema")
        forbids_a_pattern |= bool(self.json_schema and patterns and '"not":' in source)
        literals += [self.pattern.replace("\\", "")] if self.pattern else []
        sought = checks.Sought(source, literals, patterns, forbids_a_pattern)
        return checks.score_masked(masker, [subject.case.output, expected], self._score, sought)

    def _score(self, output_and_expected: list[JsonValue]) -> Scored | Unmeasured:
        try:
            found = self._check(*output_and_expected)
        except _TooLarge:
            # Nothing was checked, so negating the failure would be a pass without evidence.
            unread = Unmeasured(("JSON within the limits on nesting, numbers and characters",))
            found = unread if self.negate else (False, "could not be read as JSON within the limits")
        if isinstance(found, Unmeasured):
            return found
        passed = found[0] != self.negate
        explanation = f"The output {found[1]}" + (", and the check is negated." if self.negate else ".")
        return Scored(float(passed), Label.PASS if passed else Label.FAIL, explanation)

    def _check(self, output: JsonValue, expected: JsonValue) -> _Found:
        match self.check:
            case "equals_expected":
                return _NO_EXPECTED if expected is None else self._equals(output, expected)
            case "contains":
                wanted, what = (self.value, "value") if self.value else (expected, "expected output")
                # Every output contains an empty text.
                if wanted is None or not _text(wanted).strip():
                    return _NO_EXPECTED
                held = self._folded(self.value or _text(wanted).strip()) in self._folded(_text(output))
                return held, f"{'contains' if held else 'does not contain'} the {what}"
            case "regex":
                held = pattern_of(self.pattern or "", self.ignore_case).search(_text(output)) is not None
                return held, f"{'matches' if held else 'does not match'} the pattern"
            case "json_schema":
                return self._meets_schema(output)
            case _:
                assert_never(self.check)

    def _equals(self, output: JsonValue, expected: JsonValue) -> _Found:
        """Two texts are compared as text. If either is another JSON value, both are read as JSON."""
        if isinstance(output, str) and isinstance(expected, str):
            held = self._folded(output.strip()) == self._folded(expected.strip())
        else:
            try:
                held = self._comparable(_parsed(output)) == self._comparable(_parsed(expected))
            except ValueError:
                held = False
        return held, f"{'equals' if held else 'differs from'} the expected output"

    def _meets_schema(self, output: JsonValue) -> _Found:
        try:
            value = _parsed(output)
        except ValueError:
            return False, "is not JSON"
        try:
            broken = self._schema.first_broken_rule(value)
        except ValueError:
            return Unmeasured(("a schema whose references resolve",))
        return (False, f"breaks the schema at {broken}") if broken else (True, "meets the schema")

    @cached_property
    def _schema(self) -> Schema:
        return Schema(self.json_schema or {})

    def _folded(self, text: str) -> str:
        return text.casefold() if self.ignore_case else text

    def _comparable(self, value: JsonValue) -> object:
        match value:
            case bool():
                return (value,)  # Python would take true for 1.
            case str():
                return self._folded(value)
            case list():
                return [self._comparable(member) for member in value]
            case dict():
                return {key: self._comparable(member) for key, member in value.items()}
        return value


def _text(value: JsonValue) -> str:
    return value if isinstance(value, str) else canonical_json(value)


def _parsed(value: JsonValue) -> JsonValue:
    """Reads text as JSON. Raises ValueError if it is not JSON, and _TooLarge if it passes a limit."""
    if not isinstance(value, str):
        return value
    try:
        parsed: JsonValue = json.loads(value, parse_constant=_refuse_constant)
        require_storable(parsed, "output")
    except json.JSONDecodeError:
        raise
    except (ValueError, RecursionError):
        raise _TooLarge from None
    return parsed


def _refuse_constant(name: str) -> NoReturn:
    raise json.JSONDecodeError("NaN and Infinity are not JSON", name, 0)
