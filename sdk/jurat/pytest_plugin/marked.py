"""One marked test as an experiment: its function is the target, and the result decides it."""

import inspect
import unittest
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from jurat.errors import JuratError
from jurat.experiments.function_target import KEYWORDS
from jurat.experiments.in_process import experiment_async
from jurat.experiments.inputs import as_name, checks_left_out
from jurat.experiments.lifecycle import new_name
from jurat.experiments.results import ExperimentResult
from jurat.pytest_plugin.markers import options_of
from jurat.sync_client import Client
from jurat.text import escaped
from jurat.threads import run_blocking

_FROM_ITEM = ("input", *KEYWORDS)
_DEFAULTS: dict[str, Any] = {"concurrency": 1, "detach": True, "server_wait": 60}
"""The items share the test's fixtures, and nobody reads a test's output while it waits."""
_ITEMS_NAMED = 20
_NO_ANSWER = (
    "The test returned None for every item, so there was no answer to score. A marked test must `return` the "
    "agent's answer."
)


class MarkedTest:
    def __init__(self, item: pytest.Function) -> None:
        self._item, self._test = item, item.obj
        self._parameters = inspect.signature(self._test).parameters
        self._result: ExperimentResult | JuratError | None = None
        self._returned_none = self._answered = False
        self.summary: list[str] = []
        """A headline, and a line for each item to name."""
        # pytest looks for no fixture for an argument that has a value.
        item.funcargs.update({name: None for name in _FROM_ITEM if name in self._parameters})

    def connect(self, client: Callable[[], Client], baseline_users: Mapping[Path, set[str]]) -> None:
        """It is part of the test's set-up, so that a failure shows as an error and not as the agent's."""
        try:
            self._options = _DEFAULTS | options_of(self._item)
            self._require_sound(baseline_users)
            if "client" not in self._options:
                self._options["client"] = own = client()
                self._item.addfinalizer(own.close)
                own.api.get("/whoami")
        except JuratError as error:
            problem = escaped(str(error))
        else:
            return
        pytest.fail(problem, pytrace=False)

    def _require_sound(self, baseline_users: Mapping[Path, set[str]]) -> None:
        item, baseline = self._item, self._options.get("baseline")
        if item.cls and issubclass(item.cls, unittest.TestCase):
            raise JuratError(
                "A method of a unittest.TestCase cannot be an experiment. Mark a function, or a method of a "
                "plain class."
            )
        parametrized = item.callspec.params if hasattr(item, "callspec") else {}
        if names := [name for name in _FROM_ITEM if name in parametrized and name in self._parameters]:
            raise JuratError(
                f"`{names[0]}` comes from each item, so the values from parametrize would never be used. Put "
                "them in the dataset, or give the parameter another name."
            )
        users = baseline_users.get(baseline.resolve(), set()) if isinstance(baseline, Path) else set()
        if others := users - {item.nodeid}:
            raise JuratError(
                f"{baseline} is also the baseline of {min(others)}, so one test's failures would excuse the "
                "other's. Give each test its own file. With parametrize, write "
                'pytest.param(..., marks=pytest.mark.jurat(baseline="...")).'
            )

    @contextmanager
    def as_experiment(self) -> Iterator[None]:
        """Stands in for the test's function, so that an async plugin runs it on its fixtures' loop."""

        async def awaited(**fixtures: Any) -> None:
            try:
                self._result = await experiment_async(target=self._target(fixtures), **options)
            except JuratError as error:
                self._result = error

        def called(**fixtures: Any) -> None:
            run_blocking(awaited(**fixtures))

        for note in checks_left_out(self._options["evaluators"]):
            warnings.warn(escaped(note), pytest.PytestWarning, stacklevel=1)
        options, to_write = self._options_to_run()
        self._item.obj = awaited if inspect.iscoroutinefunction(self._test) else called
        try:
            yield
        finally:
            self._item.obj = self._test
        self._decide(to_write)

    def _options_to_run(self) -> tuple[dict[str, Any], Path | None]:
        """Also returns the baseline file that this run is to write."""
        options = self._options | {
            "name": new_name(as_name(self._options.get("name") or self._item.name, 80))
        }
        if not isinstance(baseline := options.get("baseline"), Path):
            return options, None
        if self._item.config.getoption("jurat_update_baselines"):
            return options | {"baseline": None, "gate": None, "stop_early": False}, baseline
        if not baseline.exists():
            advice = "Write it with `pytest --jurat-update-baselines`, and commit it."
            pytest.fail(f"There is no baseline {baseline}. {advice}", pytrace=False)
        return options, None

    def _target(self, fixtures: dict[str, Any]) -> Callable[..., Any]:
        """The test, with its fixtures filled in. Its signature asks for what the test's asks for."""
        bound = {name: value for name, value in fixtures.items() if name in self._parameters}

        def arguments(input: Any, from_item: dict[str, Any]) -> dict[str, Any]:
            return bound | from_item | ({"input": input} if "input" in self._parameters else {})

        def call(input: Any, **from_item: Any) -> Any:
            return self._noted(self._test(**arguments(input, from_item)))

        async def await_call(input: Any, **from_item: Any) -> Any:
            return self._noted(await self._test(**arguments(input, from_item)))

        target: Callable[..., Any] = await_call if inspect.iscoroutinefunction(self._test) else call
        names = ["input", *(name for name in KEYWORDS if name in self._parameters)]
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        vars(target)["__signature__"] = inspect.Signature([inspect.Parameter(name, kind) for name in names])
        return target

    def _noted(self, answer: Any) -> Any:
        if answer is None:
            self._returned_none = True
        else:
            self._answered = True
        return answer

    def _decide(self, to_write: Path | None) -> None:
        result = self._result
        if isinstance(result, ExperimentResult) and self._returned_none and not self._answered:
            result = JuratError(_NO_ANSWER)
        if isinstance(result, ExperimentResult) and to_write:
            try:
                _require_a_pass(result, to_write)
                result.export(to_write, force=self._options.get("force", False))
            except JuratError as error:
                result = error
            else:
                self.summary = _summary(f"wrote {to_write}", result)
                pytest.skip(f"Wrote the baseline {to_write}, so no gate was applied.")
        if not isinstance(result, ExperimentResult):
            self.summary = ["error"]
            problem = result or "Another plugin ran this test its own way, so no experiment ran."
            pytest.fail(escaped(str(problem)), pytrace=False)
        self._item.user_properties.append(("jurat_experiment", result.name))
        self.summary = _summary(result.verdict + (", stopped early" if result.stopped_early else ""), result)
        if not result.passed:
            headline = f"The experiment's verdict is {result.verdict}."
            named = "".join(f"\n  {line}" for line in self.summary[1:])
            pytest.fail(f"{headline}{named}\n\n{result.report}", pytrace=False)


def _require_a_pass(result: ExperimentResult, baseline: Path) -> None:
    rates = [each.pass_rate.estimate for each in result.summaries.values() if each.pass_rate]
    if rates and not any(rates):
        raise JuratError(
            f"{baseline} was not written. No item passed, so it would excuse every failure. Correct the "
            f"agent or the evaluators first.\n\n{result.report}"
        )


def _summary(outcome: str, result: ExperimentResult) -> list[str]:
    """Names the items that broke before those that were failing already."""
    order = {"broken": 0, "added": 1, "flaky": 2}
    faults: dict[str, list[str]] = {}
    for each in sorted(result.failing_items, key=lambda each: order.get(each.status, len(order))):
        faults.setdefault(each.item_id, []).append(each.fault)
    lines = [escaped(f"{item_id}: {', '.join(found)}") for item_id, found in faults.items()]
    more = [f"and {len(lines) - _ITEMS_NAMED:,} more"] if len(lines) > _ITEMS_NAMED else []
    return [f"{outcome} ({result.name})", *lines[:_ITEMS_NAMED], *more]
