import asyncio
import inspect
import pickle
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

import jurat as sdk
from jurat.connection import connect
from jurat.experiments.inputs import checks_left_out, read_evaluators
from tests.support.client import COMPLETED, GATED
from tests.support.experiments import item
from tests.support.scripted_model import replies
from tests.support.server import ROOT
from tests.support.spans import QUESTION, support_run


def test_importing_the_package_loads_nothing_slow():
    code = "import sys, jurat; jurat.check, jurat.Run; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT / "sdk", text=True).split()
    assert not {"asyncio", "httpx2", "opentelemetry", "pydantic"} & set(loaded)


def test_every_public_name_loads_and_every_operation_has_an_async_twin():
    assert all(getattr(sdk, name) for name in sdk.__all__)
    operations = [name for name in vars(sdk.Client) if name[0] != "_"]
    assert [
        name for name in operations if not inspect.iscoroutinefunction(getattr(sdk.AsyncClient, name))
    ] == []


def test_arguments_come_before_variables_and_variables_before_the_config_file(monkeypatch, tmp_path):
    (tmp_path / "jurat.toml").write_text('url = "http://127.0.0.1:1/"\napi_key = "${SECRET}"\n')
    monkeypatch.setenv("JURAT_CONFIG", str(tmp_path / "jurat.toml"))
    monkeypatch.setenv("SECRET", "from-file")
    assert (connect().url, connect().key) == ("http://127.0.0.1:1", "from-file")
    monkeypatch.setenv("JURAT_API_KEY", "from-variable")
    assert (connect().key, connect(key="given").key) == ("from-variable", "given")


def test_an_error_survives_a_process_pool():
    refused = pickle.loads(pickle.dumps(sdk.Refused(403, {"code": "no", "detail": "Ask."})))
    assert (refused.code, str(refused), isinstance(refused, sdk.JuratError)) == ("no", "Ask. (403 no)", True)


def test_a_file_of_checks_in_a_folder_is_not_left_out_in_silence(tmp_path, capsys):
    (tmp_path / "a.json").write_text("{}")
    (tmp_path / "helper.py").write_text("def check(): pass")
    (tmp_path / "rules.py").write_text("import jurat\n@jurat.check\ndef polite(run): return True")
    assert len(read_evaluators([tmp_path], str)) == 1
    [warning] = capsys.readouterr().err.splitlines()
    assert "rules.py are not run" in warning
    assert list(checks_left_out([tmp_path, tmp_path / "rules.py"])) == []


async def test_the_client_evaluates_posts_feedback_and_keeps_datasets(jurat, tmp_path):
    await jurat.set_policy()
    run_id = await jurat.ingest(support_run())
    (tmp_path / "cases.csv").write_text("id,Subject\na,Hello\n")
    (tmp_path / "no.yaml").write_text(
        "evaluator_id: says_no\nkind: output_check\nconfig: {check: contains, value: no}"
    )
    (tmp_path / "bad.yaml").write_text("kind: a\nkind: b")
    async with sdk.AsyncClient(jurat.server.url, jurat.key) as client:
        definition = {"evaluator_id": "completed", "kind": "deterministic", "config": COMPLETED}
        completed = await client.ensure_evaluator(definition)
        again, from_file = await client.ensure_evaluators(definition, tmp_path / "no.yaml")
        assert (str(completed), again) == ("completed@1", completed)
        assert (await jurat.get(f"/evaluation/evaluators/{from_file.evaluator_id}/versions/1"))["config"][
            "value"
        ] == "no"
        with pytest.raises(sdk.Refused, match=r"bad.yaml: .*line 2.*twice"):
            await client.ensure_evaluator(tmp_path / "bad.yaml")

        evaluation = await client.evaluate(completed, run_id)
        assert (evaluation.state, evaluation.result.score, evaluation.result.passed) == ("scored", 1, True)
        failed = replace(evaluation.result, label="fail")
        assert evaluation and evaluation.result
        assert not any([failed, replace(evaluation, result=failed), replace(evaluation, result=None)])
        with pytest.raises(sdk.JuratError, match="neither passes nor fails"):
            bool(replace(failed, label="measured"))
        with pytest.raises(sdk.Refused) as refused:
            await client.evaluate("absent@1", run_id)
        assert refused.value.status == 404

        posted = await client.feedback("thumb", False, run_id=run_id, comment="Slow.")
        assert [(each["id"], each["value"]) for each in await jurat.items("/scores")] == [(posted.id, False)]

        await client.import_dataset([item(0, history=[{"role": "user", "content": "Hi"}])], "suite")
        added = await client.add_runs("suite", {run_id}, tags=["live"])
        first, second = await client.dataset_items(added.version)
        assert (first.history[0]["content"], second.input, second.tags) == ("Hi", QUESTION, ("live",))
        assert await client.import_dataset([first, second], "suite") == added.version
        with pytest.raises(sdk.JuratError, match="was withheld"):
            await client.import_dataset([replace(first, withheld={"recorded_tool_calls": "No."})], "suite")
        with pytest.raises(sdk.Refused, match="No production run passes the filter"):
            await client.add_runs("later", filter={"since": datetime.now(UTC) + timedelta(days=1)})
        await client.import_dataset(tmp_path / "cases.csv", column_map={"input": "Subject"})
        assert [str(each.newest) for each in await client.datasets()] == ["cases@1", "suite@2"]


async def test_a_judge_that_awaits_approval_can_be_waited_for(judging, model):
    model.enqueue(*[replies.tool_use(("test__gated", {"query": "A-1042"}))] * 2)
    await judging.evaluator(GATED, "judge")
    async with sdk.AsyncClient(judging.server.url, judging.key) as client:
        approved, cancelled = [
            await client.evaluate("judge@1", await judging.ingest(support_run())) for _ in "ab"
        ]
        assert (approved.state, approved.result) == ("awaiting_approval", None)
        with pytest.raises(sdk.NoResult, match="still awaiting_approval"):
            await client.wait(approved, timeout=0)
        waiting = asyncio.create_task(client.wait(approved))
        await judging.request("POST", f"/evaluation/evaluations/{cancelled.evaluation_id}/cancel")
        with pytest.raises(sdk.NoResult) as ended:
            await client.wait(cancelled.evaluation_id)
        await judging.decide((await judging.pending_approvals())[0])
        assert (ended.value.state, (await waiting).label) == ("cancelled", "pass")
