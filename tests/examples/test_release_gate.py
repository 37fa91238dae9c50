import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.server import ROOT

pytestmark = pytest.mark.slow

EXAMPLE = "examples/release_gate"


def test_the_ci_recipe_passes_the_example_agent_against_its_baseline_and_keeps_nothing(tmp_path):
    shutil.copytree(ROOT / EXAMPLE, tmp_path / EXAMPLE, ignore=shutil.ignore_patterns("reports"))
    (scratch := tmp_path / "scratch").mkdir()
    summary = tmp_path / "summary.md"
    env = {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT),
        "TMPDIR": str(scratch),
        "JURAT_SETTLE_SECONDS": "0",
        "GITHUB_STEP_SUMMARY": str(summary),
    }
    steps = yaml.safe_load((ROOT / EXAMPLE / "github-actions.yml").read_text())["jobs"]["gate"]["steps"]
    for command in (step["run"] for step in steps if EXAMPLE in step.get("run", "")):
        ran = subprocess.run(command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "Gate: pass" in summary.read_text()
    assert "`candidate` against `main`" in summary.read_text()
    assert list(scratch.iterdir()) == []
