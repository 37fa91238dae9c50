"""What was typed into a form of many fields: its values as numbers and names, and its errors by field."""

from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Self, cast

from api.console.versions import version_named
from engine.access import Caller
from engine.evaluators.versions import Version
from engine.scores.conditions import show_condition
from engine.validation import Invalid
from services.context import Context
from services.evaluators import evaluators
from services.paging import Paging
from services.problems import Problem

_LARGEST = 10**18


class Typed(dict[str, str]):
    """Text by field name, without the spaces around it. A field that was not sent is empty."""

    @classmethod
    def of(cls, fields: Mapping[str, object]) -> Self:
        return cls({name: text.strip() for name, text in fields.items() if isinstance(text, str)})

    def __missing__(self, name: str) -> str:
        return ""

    def given(self, *names: str) -> dict[str, str]:
        return {name: self[name] for name in names if self[name]}

    def conditions(self, name: str) -> list[str]:
        """One for each line. The console prints `release = 1.5`, so spaces around the sign are dropped."""
        lines = filter(str.strip, self[name].split("\n"))
        return ["=".join(map(str.strip, line.split("=", 1))) for line in lines]

    def number(self, name: str, remedy: str, suffix: str = "") -> Decimal:
        with suppress(ArithmeticError):
            if abs(number := Decimal(self[name].removesuffix(suffix))) < _LARGEST:
                return number
        raise Invalid(name, remedy)

    def whole(self, name: str, least: int, most: int) -> int:
        remedy = f"Write a whole number from {least:,} to {most:,}."
        number = Typed({name: self[name].replace(",", "")}).number(name, remedy)
        if not least <= number <= most or number % 1:
            raise Invalid(name, remedy)
        return int(number)

    async def version(self, ctx: Context, caller: Caller, name: str) -> Version:
        """Finds the version that a field names. If there is none, the error is that field's."""
        try:
            return await version_named(ctx, caller, self[name], name)
        except Problem:
            raise Invalid(name, f"This project has no evaluator {self[name]}.") from None


def errors_by_field(problem: Problem | None, **shown_at: str) -> dict[str, str]:
    """Returns a problem's errors by the form's field. `shown_at` maps the names that differ in the API."""
    found = {}
    for error in cast(list[dict[str, str]], problem.members.get("errors", [])) if problem else []:
        name = error["field"].removeprefix("filters.").partition(".")[0]
        found[shown_at.get(name, name)] = error["detail"]
    return found


def exact(number: float, times: int = 1) -> str:
    """Writes a number so that it is read back as the same one."""
    return f"{(Decimal(repr(number)) * times).normalize():f}"


def where_lines(where: Mapping[str, str]) -> str:
    return "\n".join(show_condition(name, value) for name, value in where.items())


async def newest_versions(ctx: Context, caller: Caller) -> list[str]:
    """What a box for an evaluator suggests."""
    found = (await evaluators.page(ctx, caller, Paging(1000))).items
    return [f"{each.evaluator_id}@{each.version_count}" for each in found]
