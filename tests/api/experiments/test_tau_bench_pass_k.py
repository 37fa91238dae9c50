import json

import pytest

from tests.support import tau_bench
from tests.support.experiments import json_lines

pytestmark = [pytest.mark.skipif(not tau_bench.PATH, reason="Set JURAT_TEST_TAU_BENCH."), pytest.mark.slow]


async def test_the_recorded_rewards_give_the_benchmarks_published_table(jurat, tmp_path):
    trials = tau_bench.conversations()
    tasks = {str(each["task_id"]): each["info"]["task"]["instruction"] for each in trials}
    items = [{"id": name, "input": text, "expected_output": "1"} for name, text in tasks.items()]
    outputs = [
        {"id": str(each["task_id"]), "repetition": each["trial"] + 1, "output": f"{each['reward']:g}"}
        for each in trials
    ]
    evaluator = {"evaluator_id": "reward", "kind": "output_check", "config": {"check": "equals_expected"}}
    gate = {"requirements": [{"evaluator": "reward", "statistic": "pass^4", "floor": 0.4}]}
    files = {"dataset": items, "outputs": outputs}
    for name, rows in files.items():
        (tmp_path / f"{name}.jsonl").write_text(json_lines(rows))
    for name, document in {"evaluator": evaluator, "gate": gate}.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(document))
    flags = [word for file in sorted(tmp_path.iterdir()) for word in (f"--{file.stem}", file.name)]
    ran = await jurat.cli("experiments", "run", *flags, "--repetitions", "4", "--json", cwd=tmp_path)
    assert ran.code == 1, ran.err
    found = [
        (each["items"], round(each["value"]["estimate"], 3))
        for each in json.loads(ran.out)["summaries"][0]["pass_k"]
    ]
    assert found == [(50, 0.420), (50, 0.273), (50, 0.220), (50, 0.200)]
