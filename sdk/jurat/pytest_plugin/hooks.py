"""Where the plugin meets pytest. Each hook leaves an unmarked test alone, and imports nothing for it."""

from __future__ import annotations

import inspect
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from jurat.pytest_plugin.server import Server

if TYPE_CHECKING:
    from pathlib import Path

    from jurat.pytest_plugin.marked import MarkedTest

_MARKED: pytest.StashKey[MarkedTest] = pytest.StashKey()


def is_marked(item: pytest.Item) -> bool:
    return isinstance(item, pytest.Function) and item.get_closest_marker("jurat") is not None


class Hooks:
    def __init__(self, config: pytest.Config) -> None:
        self._server = Server(config)
        self._summaries: dict[str, list[str]] = {}
        self._collected: list[pytest.Item] = []
        self._baseline_users: dict[Path, set[str]] | None = None

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        """Also sees the tests that -k leaves out. Under xdist, each worker collects every test."""
        self._collected.append(item)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        self._server.offer_to(node)

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        """Runs after pytest has applied skip marks, and before it sets up fixtures."""
        if isinstance(item, pytest.Function) and is_marked(item):
            from jurat.pytest_plugin.marked import MarkedTest

            item.stash[_MARKED] = MarkedTest(item)

    @pytest.hookimpl(specname="pytest_runtest_setup", trylast=True)
    def pytest_runtest_connect(self, item: pytest.Item) -> None:
        """Runs after the fixtures, which may skip the test or set JURAT_URL."""
        if marked := item.stash.get(_MARKED, None):
            from jurat.pytest_plugin.markers import baseline_users, check_files

            if self._baseline_users is None:
                self._baseline_users = baseline_users(filter(is_marked, self._collected))
            tests = filter(is_marked, item.session.items)
            marked.connect(lambda: self._server.client(lambda: check_files(tests)), self._baseline_users)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        if not (marked := item.stash.get(_MARKED, None)):
            return (yield)
        with marked.as_experiment():
            return (yield)

    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        """Runs a marked async test that no async plugin has taken."""
        if _MARKED not in pyfuncitem.stash or not inspect.iscoroutinefunction(pyfuncitem.obj):
            return None
        from jurat.threads import run_blocking

        run_blocking(pyfuncitem.obj(**pyfuncitem.funcargs))
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.when == "call" and (marked := item.stash.get(_MARKED, None)):
            # xdist carries a report's attributes to the controller.
            vars(report)["jurat_summary"] = marked.summary
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if lines := getattr(report, "jurat_summary", None):
            self._summaries[report.nodeid] = lines

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._summaries:
            terminalreporter.section("Jurat")
        for test, (headline, *items) in sorted(self._summaries.items()):
            terminalreporter.line(f"{test}: {headline}")
            for item in items:
                terminalreporter.line(f"  {item}")

    def pytest_unconfigure(self) -> None:
        self._server.stop()
