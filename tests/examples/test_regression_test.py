"""The commands of the manual's page on regression tests, as a user would type them."""

import asyncio
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.manual import shell_blocks
from tests.support.server import ROOT
from tests.support.waiting import until

pytestmark = pytest.mark.slow

PAGE = ROOT / "examples/regression_test/README.md"


async def test_a_production_failure_becomes_a_test_that_fails_until_the_agent_is_fixed(jurat, tmp_path):
    folder = shutil.copytree(PAGE.parent, tmp_path / "example")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {**os.environ, "PATH": path, "JURAT_URL": jurat.server.url, "JURAT_API_KEY": jurat.key}
    env.pop("SHOP_MODEL", None)

    async def shell(script):
        process = await asyncio.create_subprocess_exec(
            "sh",
            "-ec",
            script,
            cwd=folder,
            env=env,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        printed, _ = await process.communicate()
        return process.returncode, printed.decode()

    async def results(label):
        return await jurat.items("/evaluation/results", evaluator_id="fair_refund", label=label)

    async def all_scored():
        return len(await results("pass")) + len(await results("fail")) == 6

    _, production, make_test, run_test = shell_blocks(PAGE)
    code, printed = await shell(production)
    assert (code, "I have paid back $420 for the lamp." in printed) == (0, True), printed
    await until(all_scored)
    flagged = {each["subject_ref"] for each in await results("fail")}
    assert len(flagged) == 2

    code, printed = await shell(make_test)
    assert (code, "Reproduced 2 of 2." in printed) == (0, True), printed
    items = [json.loads(line) for line in (folder / "refunds.jsonl").read_text().splitlines()]
    assert {(each["source_run_id"], each["input"], len(each["history"])) for each in items} == {
        (run_id, "Please refund it.", 2) for run_id in flagged
    }

    code, printed = await shell(run_test)
    assert (code, "1 failed" in printed) == (1, True), printed
    assert all(run_id in printed.rpartition("= jurat")[2] for run_id in flagged), printed

    shop = folder / "shop.py"
    shop.write_text(shop.read_text().replace("sum(prices.values())", "prices[item]"))
    code, printed = await shell(run_test)
    assert (code, "1 passed" in printed) == (0, True), printed
    assert await jurat.run_ids("result:fair_refund=fail") >= flagged
    assert len(await jurat.items("/runs", experiment_run=False)) == 6
