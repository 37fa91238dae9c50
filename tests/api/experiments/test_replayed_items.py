from tests.support.console import Visitor
from tests.support.experiments import EXACT, Experiment, item, right

REPLAY = {
    "history": [{"role": "user", "content": "<b>It broke</b>"}],
    "recorded_tool_calls": [{"name": "lookup_order", "result": "Leeds"}],
    "source_run_id": "a" * 32,
}


async def test_the_console_shows_a_case_under_the_policy_and_its_verification_is_no_baseline(jurat):
    await jurat.set_policy()
    name = (await jurat.post("/datasets/scratch", {"items": [item(0, **REPLAY)]}))["dataset_id"]
    cases = {"dataset_id": name, "version": 1}
    experiment = await Experiment.begin(jurat, cases, await jurat.evaluator(EXACT))
    await experiment.finish(right(0))
    assert (await jurat.request("POST", f"{experiment.path}/promote")).json()["code"] == "scratch_experiment"
    visitor, page = Visitor(jurat.server), f"{experiment.path}/item?id=item-0"
    await visitor.sign_in(jurat.key)
    shown = await visitor.read(page)
    assert ("<b>It broke</b>" in shown, "Leeds" in shown, "made from" in shown) == (True, True, True)
    await jurat.set_policy(tool_arguments={"read": "deny"})
    shown = await visitor.read(page)
    assert ("It broke" in shown, "Leeds" in shown, "tool calls are withheld" in shown) == (True, False, True)
