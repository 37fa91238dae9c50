import json
import sys

import pytest
from mcp import Client, StdioServerParameters

from cli.mcp.replies import MAX_CHARS, as_text, shortened, text_from
from cli.mcp.scores import summarize
from cli.mcp.server import build
from jurat.client import Api
from services.monitoring.summaries import Figures
from tests.support.client import COMPLETED, GATED, GROUNDED
from tests.support.coding_agent import Agent, agent_of
from tests.support.experiments import EXACT, Experiment, dataset, right, wrong
from tests.support.scripted_model.replies import tool_use, verdict
from tests.support.spans import NEEDLE, QUESTION, agent, long_run, support_run, tool, trace
from tests.support.waiting import until


@pytest.mark.slow
async def test_an_agent_goes_from_a_summary_to_one_step_and_a_test_case(judging, model):
    model.enqueue(verdict({"grounded": 0.1}, explanation="It refunded unasked."))
    grounded, run_id = await judging.evaluator(GROUNDED, "grounded"), await judging.ingest(long_run(900_000))
    await judging.result(grounded, run_id)
    env = {**judging.server.env, "JURAT_URL": judging.server.url, "JURAT_API_KEY": judging.key}
    async with Client(
        StdioServerParameters(command=sys.executable, args=["-m", "cli.main", "mcp"], env=env)
    ) as client:
        coder = Agent(client)
        [summary] = (await coder.call("summarize", evaluator="grounded@1"))["evaluators"]
        assert (summary["scored"], summary["pass_rate"]["estimate"]) == (1, 0)
        [failure] = (await coder.call("list_failures", evaluator="grounded"))["items"]
        assert (failure["run_id"], failure["explanation"]) == (run_id, "It refunded unasked.")
        assert (await coder.call("explain_run", run_id=run_id))["evaluations"] == [failure]

        outline = await coder.all_pages("outline_run", run_id=run_id)
        steps = [step for page in outline for step in page["steps"]]
        assert (outline[0]["question"], len(steps), outline[0]["total"]) == (QUESTION, 43, 43)
        pages = await coder.all_pages("read_step", run_id=run_id, span_id=steps[22]["span_id"])
        text = "".join(page["text"] for page in pages)
        assert len(pages) > 2 and NEEDLE in text and len(text) == pages[0]["total"] > steps[22]["chars"]

        async def hits():
            return (await coder.call("search", words='"900 dollars"', look_in=["tools"]))["items"]

        [hit] = await until(hits)
        assert (hit["run_id"], hit["span_id"]) == (run_id, steps[22]["span_id"])

        short = await judging.ingest(support_run())
        added = await coder.call("add_runs_to_dataset", dataset_id="cases", run_ids=[short])
        [listed] = (await coder.call("list_datasets"))["items"]
        assert added["dataset"] == listed["dataset"] == "cases@1"
        [item] = (await coder.call("read_dataset", dataset="cases@1"))["items"]
        assert (item["input"], item["source_run_id"]) == (QUESTION, short)


async def test_the_keys_scopes_and_project_and_the_policy_apply(judging):
    run_id = await judging.ingest(support_run())
    async with agent_of(await judging.with_scopes("read")) as coder:
        outline = await coder.call("outline_run", run_id=run_id)
        assert "content:read" in outline["withheld"] and QUESTION not in str(outline)
        step = {"run_id": run_id, "span_id": outline["steps"][2]["span_id"]}
        assert "content:read" in await coder.error("read_step", **step)
        assert "configure" in await coder.error("add_runs_to_dataset", dataset_id="cases", run_ids=[run_id])
    await judging.set_policy(tool_arguments={"read": "deny"})
    async with agent_of(judging) as coder:
        shown = await coder.call("read_step", **step)
        assert (shown["text"], list(shown["withheld"])) == ("", ["tool_arguments"])
        assert "no argument filter" in await coder.error("list_runs", filter="status=failed")
        assert "no such step" in await coder.error("read_step", run_id=run_id, span_id="0" * 16)
        for name in ("summarize", "list_failures"):
            assert "404" in await coder.error(name, evaluator="misspelt")
        assert "trial_id" in await coder.error("read_trial", trial_id="..")
    async with agent_of(await judging.server.project()) as coder:
        assert "404" in await coder.error("outline_run", run_id=run_id)
        assert (await coder.call("list_runs"))["items"] == []


@pytest.mark.slow
async def test_a_trial_can_be_run_but_its_tool_call_cannot_be_approved(judging, model):
    run_id = await judging.ingest(support_run())
    await judging.evaluator(COMPLETED, "completed")
    async with agent_of(judging) as coder:
        draft = json.loads((await coder.call("read_evaluator", evaluator="completed@1"))["text"])
        draft["config"]["assertions"][0]["value"] = "failed"
        tried = await coder.call("try_evaluator", draft=draft, subjects=[run_id], against="completed@1")
        [row] = tried["rows"]
        assert (tried["flipped"], row["draft"]["label"], row["against"]["label"]) == (1, "fail", "pass")

        paid = await coder.call(
            "try_evaluator", draft={"kind": "llm_judge", "config": GROUNDED}, subjects=[run_id]
        )
        assert paid["cost_nanos"] == (await judging.budget())["cost_today_nanos"] > tried["cost_nanos"] == 0

        model.enqueue(tool_use(("test__gated", {"query": "A-1042"})))
        waiting = await coder.call(
            "try_evaluator", draft={"kind": "llm_judge", "config": GATED}, subjects=[run_id]
        )
        assert waiting["rows"][0]["draft"] == {"state": "awaiting_approval"} and "person" in waiting["note"]
        tools = (await coder.client.list_tools()).tools
    writing = [each.name for each in tools if not each.annotations.read_only_hint]
    assert writing == ["try_evaluator", "add_runs_to_dataset"]
    assert len(await judging.pending_approvals()) == 1 and judging.server.tool_calls() == []


@pytest.mark.slow
async def test_long_lists_come_in_pages_that_skip_nothing(jurat):
    await jurat.set_policy()
    wordy = {"app.release": "r" * 190, "app.intent": "i" * 190}
    run_ids = [await jurat.ingest(support_run(**wordy)) for _ in range(25)]
    many = await jurat.ingest(trace(agent(*(tool(f"tool_{number}") for number in range(200)))))
    async with agent_of(jurat) as coder:
        pages = await coder.all_pages("list_runs")
        assert [run["run_id"] for page in pages for run in page["items"]] == [many, *reversed(run_ids)]
        pages = await coder.all_pages("outline_run", run_id=many)
    assert len(pages) > 1
    assert [step["tool_name"] for page in pages for step in page["steps"][page is pages[0] :]] == [
        f"tool_{number}" for number in range(200)
    ]


@pytest.mark.slow
async def test_an_experiments_report_can_be_read(judging):
    experiment = await Experiment.begin(judging, await dataset(judging, 2), await judging.evaluator(EXACT))
    await experiment.finish(right(0), wrong(1))
    async with agent_of(judging) as coder:
        [listed] = (await coder.call("list_experiments"))["items"]
        assert (listed["dataset"], listed["state"]) == ("cases@1", "finished")
        assert "50.0%" in (await coder.call("read_experiment", experiment_id=listed["experiment_id"]))["text"]


async def test_a_server_that_is_down_is_named():
    async with Client(build(lambda: Api("http://127.0.0.1:1", "key"))) as client:
        assert "Cannot reach Jurat" in await Agent(client).error("list_monitors")


def test_what_does_not_fit_is_cut_with_a_mark():
    reply = json.loads(text := as_text({"groups": [{"value": f"{n}" * 1000} for n in range(1000)]}))
    *kept, mark = reply["groups"]
    assert len(text) <= MAX_CHARS and mark == f"[{1000 - len(kept)} more left out]"
    assert all(each["value"].endswith("more characters]") for each in kept)
    assert "too long" in as_text({f"name {n}": n for n in range(10_000)})


def test_a_second_cut_marks_all_that_is_missing():
    whole = {"text": "x" * 3000, "list": list(range(50))}
    assert shortened(shortened(whole), 100, 8) == shortened(whole, 100, 8)
    assert shortened(shortened(whole), 501, 20) == shortened(whole)


def test_a_long_summary_keeps_its_newest_periods():
    class Summaries:
        def get(self, path, **params):
            return {"items": [], "outside": [{"name": "thumbs", **figures, "periods": periods}]}

    rate = {"estimate": 0.5, "low": 0.25, "high": 0.75}
    figures = dict.fromkeys(Figures.model_fields, 0) | {"subjects": 8, "pass_rate": rate, "mean": rate}
    periods = [figures | {"start": hour, "subjects": hour % 2} for hour in range(168)]
    [told] = json.loads(as_text(summarize(Summaries())))["outside_scores"]
    hours = [period["start"] for period in told["periods"]]
    assert len(hours) > 20 and hours == list(range(1, 168, 2))[told["earlier_periods_left_out"] :]


def test_text_that_grows_as_json_still_fits_and_loses_nothing():
    text, offset, read = '\x01"é' * 5000, 0, ""
    while offset is not None:
        reply = json.loads(as_text(text_from(text, offset)))
        read, offset = read + reply["text"], reply.get("next_offset")
    assert read == text
    assert text_from(text, 10**9)["text"] == ""
