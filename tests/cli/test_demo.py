import asyncio
import os
import re
import signal
import subprocess
import sys
from types import SimpleNamespace

import httpx2
import pytest

from tests.support.console import Visitor
from tests.support.server import ROOT, Process
from tests.support.wheel import unpacked_wheel

pytestmark = pytest.mark.slow


async def run(*command, cwd, **env):
    return await asyncio.to_thread(
        subprocess.run, command, cwd=cwd, env=os.environ | env, capture_output=True, text=True
    )


async def test_the_wheel_alone_plays_the_whole_demo_on_a_stand_in(tmp_path):
    """Python looks in the working folder first, so there it is the wheel's packages that run."""
    demo = await run(
        *(sys.executable, "-m", "cli.main", "demo"),
        cwd=unpacked_wheel(tmp_path),
        JURAT_DATABASE_URL=f"sqlite:///{tmp_path / 'the-users-own.db'}",
    )
    assert demo.returncode == 0, demo.stderr
    assert "the judge is a scripted stand-in" in demo.stdout
    assert "403 model_transcript content is withheld" in demo.stdout
    assert re.search(r"judge stopped.*A-1042.*\n.*restarted.*\n.*approved.*\n.*verdict arrived", demo.stdout)
    for row in (
        r"pydantic-ai-ok +reliability@1 +1 pass",
        r"pydantic-ai-ok +tool_order@1 +1 pass",
        r"pydantic-ai-ok +grounded@1 +0.9 pass +\S+ \(scripted stand-in\)",
        r"langgraph-tool-error +reliability@1 +0 fail",
        r"langgraph-tool-error +grounded@1 +0.4 fail",
        r"The pass rate fell from [\d.]+% to [\d.]+%",
        r"1\. +tool_error=lookup_order is new",
    ):
        assert re.search(row, demo.stdout), demo.stdout
    assert not (tmp_path / "the-users-own.db").exists()


async def test_the_wheels_kept_demo_fills_the_console(tmp_path):
    demo = Process(["demo", "--keep"], os.environ, unpacked_wheel(tmp_path) / "demo.log")
    try:
        await demo.says("Adding copies")
        url, key = (await demo.says(r"JURAT_URL=(\S+) JURAT_API_KEY=(\S+)")).groups()
        async with httpx2.AsyncClient(trust_env=False, timeout=60) as http:
            visitor = Visitor(SimpleNamespace(url=url, http=http))
            await visitor.sign_in(key)
            for path, text in {
                "": "1 tool call to decide",
                "/why?monitor_id=reliable": "tool_error=lookup_order is new",
                "/why?experiment_id=release-1.5&evaluator_id=reliability": "tool_error=lookup_order is new",
                "/experiments/release-1.5": "Gate fail",
                "/experiments/release-1.5?baseline=release-1.4": "What changed",
                "/evaluators/grounded": "If you are unsure",
                "/review/agreement/grounded?version=1": "Corrected",
            }.items():
                assert text in await visitor.read(path)
    finally:
        assert await demo.stop(signal.SIGINT) == 0


@pytest.mark.parametrize(("maker", "path"), [("ANTHROPIC", ""), ("OPENAI", "/openai/v1")])
async def test_with_a_key_the_demo_calls_that_model_under_a_cap_and_can_be_kept(tmp_path, model, maker, path):
    env = {"PYTHONPATH": str(ROOT), f"{maker}_API_KEY": "dummy", f"{maker}_BASE_URL": model.url + path}
    demo = Process(["demo", "--keep"], os.environ | env, tmp_path / "demo.log")
    try:
        url, key = (await demo.says(r"JURAT_URL=(\S+) JURAT_API_KEY=(\S+)")).groups()
        async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}, trust_env=False) as http:
            budget = (await http.get(f"{url}/api/v1/evaluation/budget")).json()
            experiments = (await http.get(f"{url}/api/v1/experiments")).json()["items"]
    finally:
        assert await demo.stop(signal.SIGINT) == 0
    assert [each["state"] for each in experiments] == ["finished"] * 2
    assert "money cap of $1.00" in demo.log.read_text()
    assert "stand-in" not in demo.log.read_text()
    assert (budget["daily_cost_cap_nanos"], budget["consumed_today"]) == (10**9, len(model.requests))
    assert 0 < len(model.requests) < 10
