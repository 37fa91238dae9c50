import asyncio
import importlib.metadata
import subprocess
import sys
import tomllib
import zipfile

import pytest
from packaging.requirements import Requirement

from tests.support.server import ROOT

SCRIPT = """
import importlib.util, sys
sys.path.insert(0, sys.argv[1])
import jurat
assert [name for name in ("opentelemetry", "pydantic", "engine") if importlib.util.find_spec(name)] == []
assert all(getattr(jurat, name) for name in jurat.__all__)
correct = {"evaluator_id": "exact", "kind": "output_check", "config": {"check": "equals_expected"}}
print(jurat.experiment([{"input": "a", "expected_output": "A"}], str.upper, [correct]).verdict)
"""


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


def test_both_distributions_have_one_version_and_one_plugin_name():
    client, server = project(ROOT / "sdk"), project(ROOT)
    assert (client["version"], client["entry-points"]) == (server["version"], server["entry-points"])


def link_with_dependencies(requirements, site):
    for requirement in map(Requirement, requirements or ()):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            installed = importlib.metadata.distribution(requirement.name)
            for top in {file.parts[0] for file in installed.files} - {"..", "__pycache__"}:
                if not (site / top).exists():
                    (site / top).symlink_to(installed.locate_file(top))
            link_with_dependencies(installed.requires, site)


@pytest.mark.slow
async def test_the_wheel_runs_an_experiment_with_only_its_own_dependencies(jurat, tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    await asyncio.to_thread(subprocess.run, command, cwd=ROOT / "sdk", check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("jurat_client-*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    assert (site / "jurat/py.typed").is_file()
    link_with_dependencies(project(ROOT / "sdk")["dependencies"], site)
    env = {"JURAT_URL": jurat.server.url, "JURAT_API_KEY": jurat.key}
    command = [sys.executable, "-I", "-S", "-c", SCRIPT, site]
    ran = await asyncio.to_thread(subprocess.run, command, env=env, capture_output=True, text=True)
    assert ran.stdout == "pass\n", ran.stderr
