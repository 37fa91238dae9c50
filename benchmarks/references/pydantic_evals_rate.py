"""Prints how many items a second pydantic-evals scores in memory. Run it in that library's environment."""

import sys
import time

from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected


async def status_of(run):
    return run["status"]


count = int(sys.argv[1])
cases = [Case(name=str(n), inputs={"status": "completed"}, expected_output="completed") for n in range(count)]
dataset = Dataset(name="runs", cases=cases, evaluators=[EqualsExpected()])
began = time.perf_counter()
report = dataset.evaluate_sync(status_of, progress=False, max_concurrency=100)
seconds = time.perf_counter() - began
assert len(report.cases) == count
print(count / seconds)
