import asyncio
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.client import GROUNDED
from tests.support.databases import POSTGRES, fresh_database
from tests.support.evaluations import awaiting_approval
from tests.support.postgres import MISSING, PG_CTL
from tests.support.sampling import ingest_many, rule_when, scored_refs, set_rule

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not POSTGRES, reason="Set JURAT_TEST_POSTGRES."),
    pytest.mark.skipif(not PG_CTL, reason=MISSING),
]


def run(program, *arguments):
    subprocess.run([Path(PG_CTL).resolve().with_name(program), *arguments], check=True)


async def test_a_dump_restored_beside_a_new_temporal_keeps_its_backlog_and_strands_no_judge(
    deploy, model, tmp_path
):
    server = await deploy(embedded=True)
    jurat = await (await server.project()).allow_judging()
    [approval] = await awaiting_approval(jurat, model)
    rule = await set_rule(jurat, GROUNDED)
    await jurat.post("/evaluation/pause")
    run_ids = await ingest_many(jurat, 3)
    await rule_when(jurat, rule, backlog=3)
    await asyncio.to_thread(
        run, "pg_dump", "--format=custom", "--file", tmp_path / "dump", server.database_url
    )
    await server.processes[0].stop()
    shutil.rmtree(server.folder / "data/temporal")

    with fresh_database(tmp_path) as url:
        await asyncio.to_thread(run, "pg_restore", "--dbname", url, tmp_path / "dump")
        server.configure(database_url=url)
        restored = await server.start()
        assert (await jurat.ended(approval["evaluation_id"]))["error_type"] == "workflow_lost"
        assert await jurat.items("/evaluation/approvals", state="pending") == []
        await jurat.post("/evaluation/resume")
        await rule_when(jurat, rule, backlog=0, running=0)
        assert set(run_ids) <= set(await scored_refs(jurat))
        assert (await jurat.result(approval["evaluator"], approval["subject_ref"]))["label"] == "pass"
        await restored.stop()
