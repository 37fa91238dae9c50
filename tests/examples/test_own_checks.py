import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.sampling import RULES, explained_as
from tests.support.server import ROOT

EXAMPLE = ROOT / "examples/own_checks"
RIGHT, WRONG = "a" * 31 + "1", "a" * 31 + "2"


async def test_the_example_catches_the_refund_and_follows_it_up(deploy, model):
    config = (EXAMPLE / "jurat.toml").read_text() + f"cwd = {json.dumps(str(EXAMPLE))}\n"
    server = await deploy(config=config, env={"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"})
    jurat = await (await server.project()).allow_judging()
    assert (applied := await jurat.cli("apply", EXAMPLE / "config")).code == 0, applied.err
    rules = {rule["evaluator"]["evaluator_id"]: rule for rule in await jurat.items(RULES)}
    await jurat.cli("traces", "import", EXAMPLE / "refunds.json")

    await explained_as(jurat, WRONG, rules["refund_settled"], "delayed")
    await explained_as(jurat, RIGHT, rules["refund_within_total"], "scored")
    assert await jurat.run_ids("result:refund_within_total=fail") == {WRONG}
    assert "Not settled: R-1042." in (await jurat.cli("evaluate", "refund_settled@1", WRONG)).out
    assert "refund" in (await jurat.cli("evaluate", "intent@1", WRONG)).out
    await jurat.cli("scores", "add", WRONG, "thumbs", "false")
    await explained_as(jurat, WRONG, rules["helpful"], "scored")
    assert [each["figures"]["scored"] for each in await jurat.items("/evaluation/monitors")] == [1, 1]

    copy = shutil.copytree(EXAMPLE / "config", server.folder / "copy")
    assert (await jurat.cli("export", copy)).code == 0
    changes = (await jurat.cli("apply", copy, "--prune", "--json")).json["changes"]
    assert {change["action"] for change in changes} == {"unchanged"}


@pytest.mark.slow
async def test_a_python_file_gates_an_experiment_with_no_server(jurat, tmp_path):
    (tmp_path / "limits.py").write_text("MOST = 3")
    (tmp_path / "my checks.py").write_text(
        "import os, jurat\nfrom limits import MOST\n@jurat.check(needs_trace=False)\n"
        "def brief(run):\n"
        "    return len(run.answer) <= MOST + int(os.environ['SLACK']) / len(run.item.tags)\n"
    )
    (tmp_path / "cases.csv").write_text("id,input,tags\na,?,x\nb,?,x\nc,?,\n")
    (tmp_path / "outputs.csv").write_text("id,output\na,yes\nb,certainly\nc,no\n")
    flags = ("--dataset", "cases.csv", "--outputs", "outputs.csv", "--evaluator", "my checks.py", "--json")
    ran = await jurat.cli("experiments", "run", *flags, "--embedded", cwd=tmp_path, SLACK="1")
    [summary] = json.loads(ran.out)["summaries"]
    assert (summary["pass_rate"]["estimate"], summary["coverage"]["gaps"]) == (0.5, {"failed": 1}), ran.err
    assert "brief: ZeroDivisionError at my checks.py:5" in ran.err
    assert "[tool_servers.my_checks]" in (await jurat.cli("experiments", "run", *flags, cwd=tmp_path)).err
