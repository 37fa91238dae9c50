"""Each test runs pytest as a user would, in a process of its own."""

import asyncio
import json
import os
import re
import socket
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.experiments import EXACT, item, json_lines
from tests.support.server import ROOT
from tests.support.waiting import until

pytestmark = pytest.mark.slow

MARKED = """
import asyncio, os, pytest

experiment = pytest.mark.jurat("cases.jsonl", evaluators=["exact.json"])

def agent(question):
    return "no idea" if question == os.environ.get("BREAK") else question.replace("question", "answer")
"""
SUITE = """
@pytest.fixture
async def loop():
    return asyncio.get_running_loop()

@pytest.fixture
def anyio_backend():
    return "asyncio"

@experiment
@pytest.mark.jurat(gate={"requirements": [{"evaluator": "exact", "floor": 1}]})
@pytest.mark.parametrize("model", [pytest.param("small", marks=pytest.mark.jurat(baseline="baseline.json"))])
def test_gated(input, history, tmp_path, model):
    assert history == [] and tmp_path.is_dir()
    return agent(input)

@experiment
@pytest.mark.anyio
async def test_on_anyio(input, loop):
    assert loop is asyncio.get_running_loop()
    return agent(input)

@experiment
async def test_with_no_async_plugin(item_id):
    return item_id.replace("item", "answer")
"""
ON_ASYNCIO = """
import pytest_asyncio

@pytest_asyncio.fixture
async def own_loop():
    return asyncio.get_running_loop()

@experiment
@pytest.mark.asyncio
async def test_on_asyncio(input, own_loop):
    assert own_loop is asyncio.get_running_loop()
    return agent(input)
"""
MISTAKES = """
import unittest

NEGATED = {"evaluator_id": "polite", "kind": "output_check"}
NEGATED["config"] = {"check": "contains", "value": "rude", "negate": True}

@pytest.mark.jurat("cases.jsonl", evaluators=[NEGATED, "folder"])
def test_forgets_to_return(input):
    agent(input)

@experiment
@pytest.mark.jurat(baseline="hopeless.json")
def test_never_right(input):
    return "no idea"

@experiment
@pytest.mark.parametrize("input", ["mine"])
def test_own_input(input):
    return agent(input)

@experiment
class TestOld(unittest.TestCase):
    def test_method(self):
        return "an answer"
"""
SHARING = """
@experiment
@pytest.mark.jurat(baseline="shared.json")
@pytest.mark.parametrize("copy", range(2))
def test_sharing(input, copy):
    return agent(input)
"""


def project(folder, tests):
    (suite := folder / "suite").mkdir()
    (folder / "tmp").mkdir()
    (suite / "cases.jsonl").write_text(json_lines(map(item, range(2))))
    (suite / "exact.json").write_text(
        json.dumps({"evaluator_id": "exact", "kind": "output_check", "config": EXACT})
    )
    (suite / "test_agent.py").write_text(MARKED + tests)
    return suite


async def start_pytest(folder, *arguments, plugins=(), **env):
    loaded = [f"-p{name}" for name in ("jurat.pytest_plugin", "no:cacheprovider", *plugins)]
    own = {
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONPATH": str(ROOT / "sdk"),
        "TMPDIR": str(folder / "tmp"),
    }
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "pytest", "--strict-markers", *loaded, *arguments),
        cwd=folder,
        env=inherited | own | env,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )


async def run_pytest(*arguments, **options):
    process = await start_pytest(*arguments, **options)
    return (await process.communicate())[0].decode()


def left_behind(folder):
    running = (each.info["environ"] or {} for each in psutil.process_iter(["environ"]))
    return [
        *folder.glob("tmp/jurat-*"),
        *(env for env in running if env.get("TMPDIR") == str(folder / "tmp")),
    ]


async def test_the_gate_decides_a_marked_test_and_the_summary_names_what_broke(jurat, tmp_path):
    suite = project(tmp_path, SUITE + ON_ASYNCIO + MISTAKES + SHARING)
    (suite / "folder").mkdir()
    (suite / "folder/rules.py").write_text("from jurat import check")
    (suite / "folder/short.yaml").write_text(
        "{evaluator_id: calm, kind: output_check, config: {check: contains, value: '!', negate: true}}"
    )
    server = {"JURAT_URL": jurat.server.url, "JURAT_API_KEY": jurat.key}
    server["plugins"] = ["anyio.pytest_plugin", "pytest_asyncio.plugin"]
    assert "Write it with `pytest --jurat-update-baselines`" in await run_pytest(
        tmp_path, "-kgated", **server
    )
    out = await run_pytest(tmp_path, "--jurat-update-baselines", "-k", "not sharing[1]", **server)
    for words in (
        "2 failed, 3 passed, 1 skipped, 1 deselected, 1 warning, 3 errors",
        "returned None for every item",
        "hopeless.json was not written. No item passed",
        "`input` comes from each item",
        "unittest.TestCase cannot be an experiment",
        "shared.json is also the baseline of suite/test_agent.py::test_sharing[1]",
    ):
        assert words in out, out
    assert "rules.py are not run" in out.partition("warnings summary")[2]
    assert sorted(path.name for path in suite.glob("*.json")) == ["baseline.json", "exact.json"]
    assert json.loads((suite / "baseline.json").read_text())["item_count"] == 2

    out = await run_pytest(tmp_path, "-k", "gated or on_asyncio", BREAK="question-1", **server)
    assert all(words in out for words in ("2 failed", "Gate: fail", "Items that got worse")), out
    summary = out.partition("= Jurat =")[2]
    assert len(re.findall(r"::test_\S+: fail \(test_\S+\)\n  item-1: \w+ on exact", summary)) == 2
    assert "item-0" not in summary


async def test_a_server_that_cannot_be_reached_is_an_error(tmp_path):
    project(tmp_path, "@experiment\ndef test_agent(input): return agent(input)")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        out = await run_pytest(
            tmp_path, JURAT_URL=f"http://127.0.0.1:{unused.getsockname()[1]}", JURAT_API_KEY="k"
        )
    assert "1 error" in out and "Cannot reach Jurat" in out, out


async def test_a_run_with_no_marked_test_is_left_alone(tmp_path):
    suite = project(
        tmp_path, "@experiment\n@pytest.mark.skip\ndef test_skipped(input): pass\ndef test_plain(): pass"
    )
    (suite / "conftest.py").write_text(
        "import sys\n"
        "events = []\n"
        "sys.addaudithook(lambda name, _: name.startswith(('socket.', 'subprocess.', 'tempfile.')) "
        "and events.append(name))\n"
        "def pytest_unconfigure():\n"
        "    print('loaded', sorted({'httpx2', 'opentelemetry'} & set(sys.modules)), 'did', events)\n"
    )
    out = await run_pytest(tmp_path, "-q", "--jurat-embedded", "suite")
    assert re.fullmatch(r"s\. +\[100%\]\n1 passed, 1 skipped in .*\nloaded \[\] did \[\]\n", out), out
    assert list(tmp_path.glob("tmp/*")) == []


async def test_xdist_workers_share_one_throwaway_jurat(tmp_path):
    tests = """
@pytest.mark.parametrize("copy", range(2))
@pytest.mark.jurat("cases.jsonl", evaluators=["checks.py"])
def test_checked(input, copy):
    return agent(input) if copy else "no idea"

@pytest.mark.jurat("cases.jsonl", evaluators=[{"evaluator_id": "judge", "kind": "llm_judge", "config": {}}])
def test_judged(input):
    raise SystemExit("It was called.")
"""
    (project(tmp_path, tests + SHARING) / "checks.py").write_text(
        "import jurat\n@jurat.check(needs_trace=False)\ndef answers(run): return run.output != 'no idea'\n"
    )
    program, starts = tmp_path / "counted", tmp_path / "starts"
    program.write_text(f'#!/bin/sh\necho >> {starts}\nexec {Path(sys.executable).with_name("jurat")} "$@"\n')
    program.chmod(0o755)
    (tmp_path / "pytest.ini").write_text("[pytest]\njurat_embedded = true\njurat_program = ./counted\n")
    out = await run_pytest(tmp_path, "-n2", plugins=["xdist.plugin"])
    assert "2 failed, 1 passed" in out and "--jurat-allow judge_transfer" in out, out
    assert "2 errors" in out and "is also the baseline of" in out, out
    assert "item-1: failing on answers" in out.partition("= Jurat =")[2]
    assert (starts.read_text(), left_behind(tmp_path)) == ("\n", [])


async def test_a_throwaway_jurat_does_not_outlive_a_killed_run(tmp_path):
    project(
        tmp_path,
        "@experiment\nasync def test_agent(input):\n open('called', 'w')\n await asyncio.Event().wait()",
    )
    program = Path(sys.executable).with_name("jurat")
    process = await start_pytest(tmp_path, "--jurat-embedded", f"--jurat-program={program}")
    try:
        await until((tmp_path / "called").exists, 120)
        assert list(tmp_path.glob("tmp/jurat-*"))
    finally:
        process.kill()
    await process.communicate()
    await until(lambda: not left_behind(tmp_path))
