import asyncio
import json
import os
import sys
from pathlib import Path

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.trace import StatusCode

import jurat as sdk
from tests.support.client import GROUNDED
from tests.support.experiments import EXACT, Experiment, dataset, item, json_lines, right
from tests.support.forks import run_cold
from tests.support.server import ROOT

CORRECT = {"evaluator_id": "exact", "kind": "output_check", "config": EXACT}
RIGHT_TOOLS = ROOT / "examples/release_gate/evaluators/right_tools.yaml"


def agent(question):
    return question.replace("question", "answer")


async def test_a_function_is_scored_from_files_and_compared_with_its_baseline(jurat, tmp_path, capsys):
    """The key may not read content, and the blocking call is made where a loop is running."""
    await jurat.set_policy(model_transcript={"read": "deny"})
    key = (await jurat.with_scopes("read", "evaluate", "ingest", "configure")).key
    cases, gate, baseline = (tmp_path / name for name in ("cases.jsonl", "gate.yaml", "new/baseline.json"))
    cases.write_text(json_lines(item(n, expected_tools=["lookup"]) for n in range(3)))
    gate.write_text("requirements: [{evaluator: exact, statistic: pass_rate, floor: 1}]")
    provider = TracerProvider()
    tracer = provider.get_tracer("shop")
    tool = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "lookup",
        "sizes": (1.5, float("inf")),
    }

    def traced(question):
        with tracer.start_as_current_span("lookup", attributes=tool) as span:
            span.set_status(StatusCode.ERROR, "Gone \ud800")
            return agent(question)

    async def broken(question, item_id):
        return {"item-0": agent(question), "item-1": None}[item_id]

    with sdk.Client(jurat.server.url, key) as client:
        main = sdk.experiment(cases, traced, [CORRECT, RIGHT_TOOLS], client=client, tracer_provider=provider)
        assert main.passed, main
        main.export(baseline)
        assert client.promote(main.name).is_baseline
        change = await sdk.experiment_async(
            cases, broken, "exact@1", gate=gate, baseline=baseline, client=client
        )
        assert [each.experiment_id for each in client.experiments()] == [change.name, main.name]
        assert client.experiment_result(change.name).report == change.report
        again = sdk.experiment(cases, agent, CORRECT, baseline=main, client=client)
        assert f"against {main.name}" in again.report
        with pytest.raises(sdk.JuratError, match="cannot be the baseline"):
            sdk.experiment(cases, agent, CORRECT, baseline=change, client=client)
        with pytest.raises(sdk.JuratError, match="give the path of its file"):
            sdk.experiment(cases, agent, [agent], client=client)
    assert [run["error_steps"] for run in await jurat.items("/runs")] == [1, 1, 1]
    assert (change.verdict, change.exit_code) == ("fail", 1)
    assert change.summaries["exact"].coverage.gaps == {"crashed": 1}
    assert [each.item_id for each in change.failing_items] == ["item-1", "item-2"]
    assert f"against {main.name}" in change.report
    assert all("Gate: fail" in text for text in (change.report, change.markdown))
    assert 'failures="1"' in change.junit
    [crash] = change.crashes
    assert "KeyError: 'item-2'" in crash.traceback
    assert crash.traceback in capsys.readouterr().err


async def test_a_history_is_never_dropped_and_a_resume_asks_only_for_what_is_missing(jurat):
    await jurat.set_policy()
    items = [item(0), item(1, history=[{"role": "user", "content": "answer-1"}])]
    asked = []

    def remembering(question, history):
        asked.append(question)
        return history[0]["content"]

    async with sdk.AsyncClient(jurat.server.url, jurat.key) as client:
        with pytest.raises(sdk.JuratError, match="item-1 has a history"):
            await sdk.experiment_async(items, agent, [CORRECT], client=client)
        assert await client.experiments() == []
        begun = await Experiment.begin(jurat, await dataset(jurat, items), await jurat.evaluator(EXACT))
        await begun.answer(right(0))
        with pytest.raises(sdk.JuratError, match="has changed"):
            await sdk.resume_experiment_async(begun.name, agent, dataset=[item(0), item(1)], client=client)
        assert await sdk.resume_experiment_async(begun.name, remembering, client=client)
        assert asked == ["question-1"]
        [stored] = await client.datasets()
        assert await sdk.experiment_async(
            (await client.dataset_items(stored.newest))[1:], remembering, CORRECT, client=client
        )


@pytest.mark.slow
async def test_an_experiment_that_stops_early_ends_cleanly(jurat, capsys):
    gate = {"requirements": [{"evaluator": "exact", "statistic": "pass_rate", "floor": 0.9}]}
    async with sdk.AsyncClient(jurat.server.url, jurat.key) as client:
        result = await sdk.experiment_async(
            list(map(item, range(500))), str, [CORRECT], gate=gate, stop_early=True, client=client
        )
    assert (result.verdict, result.stopped_early) == ("fail", True)
    assert result.summaries["exact"].coverage.measured < 500
    assert "lost" not in capsys.readouterr().err


@pytest.mark.slow
async def test_spans_reach_jurat_however_the_app_is_set_up_and_a_hung_call_does_not_block_exit(jurat):
    env = {**jurat.server.env, "JURAT_URL": jurat.server.url, "JURAT_API_KEY": jurat.key}
    code, out, err = await asyncio.wait_for(run_cold("tests.support.traced_app", [], env, ROOT, b""), 200)
    assert code == 0, err.decode()
    assert json.loads(out) == {
        "no provider": "pass",
        "exports elsewhere": "pass",
        "exports to Jurat": "pass",
        "hangs": "fail",
        "the app's own spans": ["lookup", "lookup", "outside", "outside"],
    }
    assert [run["tool_calls"] for run in await jurat.items("/runs")] == [1] * 6


@pytest.mark.slow
async def test_a_script_can_have_a_throwaway_jurat_with_a_budget(model, tmp_path):
    env = os.environ | {
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": model.url,
        "TMPDIR": str(tmp_path),
    }
    judge = {"evaluator_id": "judge", "kind": "llm_judge", "config": GROUNDED}
    program = Path(sys.executable).with_name("jurat")
    async with sdk.embedded(allow=["judge_transfer"], evaluations=1, program=program, env=env) as client:
        result = await sdk.experiment_async([item(0), item(1)], agent, [judge], trace_wait=0, client=client)
    assert (result.verdict, result.summaries["judge"].coverage.gaps) == ("inconclusive", {"over_budget": 1})
    assert (len(model.requests), list(tmp_path.glob("jurat-*"))) == (1, [])
    with pytest.raises(sdk.Unreachable):
        await client.datasets()
    with pytest.raises(sdk.JuratError, match=r"did not start.*allowing judge_transfer"):
        sdk.embedded(evaluations=1, program=program).start()
