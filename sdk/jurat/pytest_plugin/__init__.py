"""The pytest plugin. Until a test marked `jurat` is about to run, it has only declared its options."""

from __future__ import annotations

import pytest

_SETTINGS = {
    "program": "the `jurat` command that runs the throwaway Jurat. Default: the one on PATH",
    "allow": "the throwaway Jurat's policy cells to allow, such as judge_transfer, with commas between",
    "evaluations": "the most that the throwaway Jurat may judge in the whole run",
    "dollars": "the most that the throwaway Jurat may spend in the whole run",
}
_EMBEDDED = "run the tests marked `jurat` on a throwaway Jurat, and not on JURAT_URL"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("jurat", "Jurat experiments")
    group.addoption("--jurat-embedded", action="store_true", help=_EMBEDDED)
    parser.addini("jurat_embedded", _EMBEDDED, type="bool", default=False)
    for name, meaning in _SETTINGS.items():
        group.addoption(f"--jurat-{name}", metavar=name.upper(), help=meaning)
        parser.addini(f"jurat_{name}", meaning)
    group.addoption(
        "--jurat-update-baselines",
        action="store_true",
        help="write each marked test's scores to its baseline file, and apply no gate to that test",
    )


def pytest_configure(config: pytest.Config) -> None:
    from jurat.pytest_plugin.hooks import Hooks

    config.addinivalue_line(
        "markers",
        "jurat(dataset, evaluators, gate=None, baseline=None, ...): run the test as a Jurat experiment. "
        "It gets each item's `input` and returns the answer, and the gate decides it.",
    )
    config.pluginmanager.register(Hooks(config), "jurat-hooks")
