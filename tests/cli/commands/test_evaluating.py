import json

import pytest

from tests.support.client import COMPLETED, GROUNDED
from tests.support.scripted_model import replies
from tests.support.spans import support_run
from tests.support.waiting import until

GATE = """\
evaluator_id: gate
kind: EVALUATOR_KIND_DETERMINISTIC
config:
  assertions:
    - {field: run.duration_ms, op: lte, number: 5e3}
"""


async def test_an_evaluator_is_written_from_yaml_or_json_and_run(jurat, tmp_path):
    (tmp_path / "gate.yaml").write_text(GATE)
    (tmp_path / "gate.json").write_text(json.dumps({"evaluator_id": "gate", "config": COMPLETED}))
    assert "Created gate@1" in (await jurat.cli("evaluators", "create", tmp_path / "gate.yaml")).out
    assert "Created gate@2" in (await jurat.cli("evaluators", "add-version", tmp_path / "gate.json")).out
    assert (await jurat.cli("evaluators")).out.splitlines()[1].split()[:3] == ["gate", "deterministic", "2"]
    assert '"number": 5000' in (await jurat.cli("evaluators", "show", "gate@1")).out
    ran = await jurat.cli("evaluate", "gate@1", await jurat.ingest(support_run()))
    assert (ran.code, ran.out.split()[:3], ran.err) == (0, ["Score", "1", "pass"], "Evaluating...\n")
    assert (await jurat.cli("results", "--json")).json["items"] == await jurat.items("/evaluation/results")


async def test_a_mistake_is_one_line_with_its_remedy(jurat, tmp_path):
    await jurat.evaluator(GROUNDED, "grounded")
    run_id = await jurat.ingest(support_run())
    (tmp_path / "gate.yaml").write_text(GATE.replace("lte", "below"))
    for arguments, words in [
        (
            ("evaluators", "create", tmp_path / "gate.yaml"),
            "config.assertions[0].op: run.duration_ms takes lte",
        ),
        (("evaluate", "grounded", run_id), "as in grounded@1"),
        (("evaluate", "grounded@1", "s-1"), "--kind session"),
        (("evaluate", "grounded@1", run_id), "jurat init"),
    ]:
        ran = await jurat.cli(*arguments, "--json")
        assert (ran.code, ran.out, len(ran.err.splitlines())) == (1, "", 1)
        assert words in ran.err


async def test_a_session_and_a_step_can_be_named(jurat):
    run_id = await jurat.ingest(support_run(session__id="chats/7"))
    await jurat.evaluator({"measurement": "session.run_count"}, "runs")
    await jurat.evaluator({"reference": ["CANONICAL_OPERATION_CHAT"]}, "chat")
    for arguments in (("runs@1", "chats/7", "--kind", "session"), ("chat@1", f"{run_id}/{2:016x}")):
        result = (await jurat.cli("evaluate", *arguments, "--json")).json["result"]
        assert (result["subject_ref"], result["score"]) == (arguments[1], 1)


@pytest.mark.slow
async def test_a_detached_evaluation_is_followed_and_cancelled(judging, model):
    model.enqueue(replies.hang())
    await judging.evaluator(GROUNDED, "grounded")
    started = await judging.cli(
        "evaluate", "grounded@1", await judging.ingest(support_run()), "--detach", "--json"
    )
    evaluation_id = started.json["evaluation_id"]
    await until(lambda: model.requests)
    assert evaluation_id in (await judging.cli("evaluations", "--state", "running")).out
    assert (await judging.cli("evaluations", "cancel", evaluation_id)).code == 0
    await judging.ended(evaluation_id)
    assert "The evaluation was cancelled." in (await judging.cli("evaluations", "show", evaluation_id)).out
