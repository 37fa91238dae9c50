import sys
from contextlib import aclosing

import pytest

import jurat
from engine.evaluators import variables
from jurat.checks.digests import SourceFile
from jurat.checks.pool import Pool
from jurat.checks.run import run_from
from tests.support.judges import subject_of
from tests.support.spans import refund_run

FILE = """import json, re
import jurat
from rules.limits import MOST

WORDS = ["sorry"]
WORDS.append("regret")

def add_more():
    WORDS.append("alas")

add_more()

def register(function):
    WORDS.append(function())

@register
def last_word():
    return "woe"

def helper(text):
    return any(word in text for word in WORDS)

@jurat.check(pass_threshold=0.5)
def polite(run):
    return helper(run.answer) and len(run.answer) < MOST

@jurat.check
def other(run):
    return bool(re.search("a", run.answer))

if __name__ == "__main__":
    print(polite(None))
"""


def digest(folder, text=FILE, limits="from .base import MOST\n", base="MOST = 1\n"):
    (folder / "rules").mkdir(exist_ok=True)
    for name, written in {"checks.py": text, "rules/limits.py": limits, "rules/base.py": base}.items():
        (folder / name).write_bytes(written.encode())
    return SourceFile(folder / "checks.py").digest_of("polite")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("< MOST", "> MOST"),
        ("any(", "all("),
        ('"sorry"', '"oops"'),
        ("regret", "rue"),
        ("0.5", "0.6"),
        ("alas", "ah"),
        ("woe", "oh"),
    ],
)
def test_the_digest_follows_the_function_and_all_that_it_uses(tmp_path, old, new):
    assert digest(tmp_path) != digest(tmp_path, FILE.replace(old, new))


def test_the_digest_follows_modules_in_the_files_folder(tmp_path):
    assert digest(tmp_path) != digest(tmp_path, base="MOST = 2\n")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"a"', '"b"'),
        ("json, re", "os, re"),
        ("\n", "\r\n"),
        ("import json", "\ufeffimport json"),
        ("print(", "exit("),
    ],
)
def test_the_digest_ignores_other_checks_and_how_the_file_was_saved(tmp_path, old, new):
    assert digest(tmp_path) == digest(tmp_path, FILE.replace(old, new))


def test_the_typed_run_has_the_servers_variables_and_raises_for_what_was_not_recorded():
    run = run_from(variables.variables_of(subject_of(refund_run(425)), variables.NAMES))
    assert (run.tool_calls[1].arguments, run.steps[3].tool_name, run.step_count) == (
        {"amount": 425},
        "refund",
        5,
    )
    with pytest.raises(jurat.NotRecorded):
        _ = run.environment
    with pytest.raises(AttributeError, match="no field 'anser'") as typo:
        _ = run.anser
    assert not isinstance(typo.value, jurat.NotRecorded)
    assert set(variables.NAMES) - {"run"} <= set(jurat.Run.__annotations__)
    assert (tuple(jurat.Step.__annotations__), tuple(jurat.Session.__annotations__)) == (
        variables.STEP_FIELDS,
        variables.SESSION_FIELDS,
    )


def test_a_status_is_compared_in_either_form_and_never_with_a_word_that_it_cannot_be():
    run = jurat.Run(status="AGENT_RUN_STATUS_FAILED")
    assert run.status == "failed" and run.status == "AGENT_RUN_STATUS_FAILED" and run.status in {"failed"}
    assert run.status != "completed"
    with pytest.raises(ValueError, match="completed, failed"):
        _ = run.status != "error"


async def test_a_worker_keeps_one_event_loop_and_covers_a_folder_that_the_file_adds(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/tags.py").write_text("BOTH = ('a', 'b')")
    (tmp_path / "checks.py").write_text(
        f"import asyncio, sys, jurat\nsys.path.insert(0, {str(tmp_path / 'lib')!r})\n"
"import tags\nLOOPS = set()\n"
        "@jurat.check(unit='loops')\nasync def loops(run):\n"
        "    LOOPS.add(asyncio.get_running_loop())\n    return len(LOOPS)\n"
        "@jurat.check(choices=['a', 'b'], multiple=True)\ndef both(run):\n    return tags.BOTH\n"
    )
    async with aclosing(Pool(tmp_path / "checks.py", sys.executable)) as pool:
        assert [(await pool.call("loops", {}, {}))["value"] for _ in range(2)] == [1, 1]
        before = await pool.call("both", {}, {})
        (tmp_path / "lib/tags.py").write_text("BOTH = ('a',)")
        assert before["value"] == ["a", "b"]
        assert (await pool.call("both", {}, {}))["code_digest"] != before["code_digest"]
