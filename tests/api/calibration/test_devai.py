"""DevAI's real verdicts, by people and by a judge. JURAT_TEST_DEVAI names a copy: see docs/statistics.md."""

import json
import os
import re
from dataclasses import asdict
from pathlib import Path

import pytest

from benchmarks.simulations.devai import rate_from, read_verdicts
from engine.calibration.agreement import Confusion
from tests.api.calibration.test_review import answer, draw
from tests.support.calibration import path_of
from tests.support.client import GROUNDED, succeeded
from tests.support.sampling import BACKFILLS, start_backfill
from tests.support.scripted_model import replies
from tests.support.scripted_model.judge import criterion_names
from tests.support.waiting import until

PATH = os.environ.get("JURAT_TEST_DEVAI")
pytestmark = [pytest.mark.skipif(not PATH, reason="Set JURAT_TEST_DEVAI."), pytest.mark.slow]


@pytest.mark.timeout(900)
async def test_agreement_and_the_corrected_rate_match_the_data(judging, model, tmp_path):
    verdicts = read_verdicts(Path(PATH))

    def replay(call):
        _, passed = verdicts[int(re.search(r"Requirement (\d+)", call.first_message)[1])]
        return replies.verdict(dict.fromkeys(criterion_names(call), float(passed)))

    def conversation(number):
        said = (("user", f"Requirement {number}"), ("assistant", "Done."))
        return json.dumps({"messages": [{"role": role, "content": text} for role, text in said]})

    model.script = replay
    await judging.set_budget(2000)
    (tmp_path / "runs.jsonl").write_text("\n".join(map(conversation, range(len(verdicts)))))
    run_ids = (await judging.cli("traces", "import", tmp_path / "runs.jsonl", "--json")).json["run_ids"]
    of_run, ref = dict(zip(run_ids, verdicts, strict=True)), await judging.evaluator(GROUNDED, "grounded")
    backfill = await start_backfill(judging, ref)

    async def completed():
        return (await judging.get(f"{BACKFILLS}/{backfill['backfill_id']}"))["state"] == "completed"

    await until(completed, 800)
    rows = "".join(f"{run_id},grounded,{int(human)}\n" for run_id, (human, _) in of_run.items())
    (tmp_path / "labels.csv").write_text(f"subject,metric,label\n{rows}")
    assert (await judging.cli("labels", "import", tmp_path / "labels.csv", "--json")).json["added"] == 1098
    report = (await judging.cli("evaluators", "agreement", "grounded@1", "--json")).json
    assert report["figures"]["confusion"] == asdict(
        Confusion(true_positives=351, true_negatives=633, false_positives=64, false_negatives=50)
    )

    labelled = []
    for _ in range(2):
        for drawn in await draw(judging, ref, 50):
            labelled.append(of_run[drawn["subject_ref"]])
            succeeded(await answer(judging, drawn, "pass" if labelled[-1][0] else "fail"))
    figures = (await judging.get(f"{path_of(ref)}/corrected-rate"))["figures"]
    assert figures["labels"] == 100 and figures == asdict(rate_from(verdicts, labelled))
