"""A judge on a session of 800 turns, each of whose prompts repeats all the earlier ones."""

import time

from benchmarks.figures import Figure, ratio
from tests.support.client import GROUNDED, SESSION
from tests.support.spans import turn_run

_PADDING = " It concerns an order from last week." * 5


async def measure(rig):
    jurat, said, sending = await rig.start(), [], 0
    for number in range(turns := rig.plan.of(800)):
        question, answer = f"Question {number}.{_PADDING}", f"Answer {number}.{_PADDING}"
        run, began = turn_run(number, question, answer, *said), time.perf_counter()
        await jurat.ingest(run)
        sending += time.perf_counter() - began
        said += [question, answer]
    judge = await jurat.evaluator(GROUNDED, evidence=["session_transcript"])
    began = time.perf_counter()
    await jurat.result(judge, "s-1", SESSION)
    judging = time.perf_counter() - began
    yield Figure(f"Judging a session of {turns} turns, s", judging, target=("under", 20))
    yield ratio("  to ingesting it", judging, sending, "s")
