from cli.files import read_document
from services.evaluators.templates import template_files
from tests.support.spans import agent, chat, support_run, tool, trace


async def test_each_template_is_a_file_that_makes_a_working_judge(judging):
    run_id, templates = await judging.ingest(support_run()), template_files()
    assert set(templates) == {
        "task_completion",
        "groundedness",
        "tool_use",
        "instruction_following",
        "safety",
    }
    for name, path in templates.items():
        await judging.post("/evaluation/evaluators", read_document(path))
        result = await judging.result({"evaluator_id": name, "version": 1}, run_id)
        assert (result["score"], result["provenance"]["template_version"]) == (1, 2)


async def test_no_template_pays_to_judge_a_run_that_recorded_no_text(judging, model):
    run_id = await judging.ingest(trace(agent(chat(), tool("lookup_order"), chat())))
    codes = {}
    for name, path in template_files().items():
        await judging.post("/evaluation/evaluators", read_document(path))
        codes[name] = (
            (await judging.evaluate({"evaluator_id": name, "version": 1}, run_id)).json().get("code")
        )
    assert codes == dict.fromkeys(template_files(), "unmeasured")
    assert model.requests == []


async def test_a_template_is_created_by_name(jurat):
    made = (
        await jurat.cli("evaluators", "create", "--template", "tool-use", "--name", "tools", "--json")
    ).json
    assert made["evaluator"]["evaluator_id"] == "tools"
    assert made["version"]["config"]["criteria"][0]["name"] == "right_tools"
    assert "Use one of groundedness" in (await jurat.cli("evaluators", "create", "--template", "../x")).err
