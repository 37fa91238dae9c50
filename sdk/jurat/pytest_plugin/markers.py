"""Reading the tests' `jurat` markers."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from jurat.errors import JuratError
from jurat.experiments.arguments import listed
from jurat.experiments.inputs import names_a_file

_USAGE = 'Write the marker as @pytest.mark.jurat("cases.jsonl", evaluators=["correct.yaml"]).'


def options_of(item: pytest.Item) -> dict[str, Any]:
    """Merges a test's markers, with the nearest winning. Paths become relative to the test's file."""
    options: dict[str, Any] = {}
    for marker in reversed(list(item.iter_markers("jurat"))):
        if len(marker.args) > 1 or "target" in marker.kwargs:
            raise JuratError(f"The test itself is the target, and only the dataset goes unnamed. {_USAGE}")
        options |= dict(zip(["dataset"], marker.args, strict=False), **marker.kwargs)
    if options.get("dataset") is None or not options.get("evaluators"):
        raise JuratError(f"An experiment needs a dataset and evaluators. {_USAGE}")

    def beside(given: Any) -> Any:
        if not isinstance(given, str | os.PathLike):
            return given
        path = item.path.parent / given
        return given if isinstance(given, str) and "@" in given and not path.exists() else path

    options["evaluators"] = [beside(each) for each in listed(options["evaluators"])]
    options |= {name: beside(options[name]) for name in options.keys() & {"dataset", "gate", "simulator"}}
    baseline = options.get("baseline") or None
    if isinstance(baseline, str | os.PathLike) and (
        names_a_file(baseline) or Path(beside(baseline)).is_file()
    ):
        options["baseline"] = item.path.parent / baseline
    return options


def check_files(tests: Iterable[pytest.Item]) -> list[str]:
    """The Python files among these tests' evaluators. A faulty marker is reported by its own test."""
    found = []
    for test in tests:
        with suppress(JuratError, TypeError):
            paths = (each for each in options_of(test)["evaluators"] if isinstance(each, Path))
            found += [str(path) for path in paths if path.suffix == ".py" and path.is_file()]
    return found


def baseline_users(tests: Iterable[pytest.Item]) -> dict[Path, set[str]]:
    """The ids of the tests that name each baseline file."""
    users: dict[Path, set[str]] = {}
    for test in tests:
        with suppress(JuratError, TypeError):
            if isinstance(baseline := options_of(test).get("baseline"), Path):
                users.setdefault(baseline.resolve(), set()).add(test.nodeid)
    return users
