"""How often the corrected rate covers people's rate on DevAI: python -m benchmarks.simulations.devai FILE

FILE is a CSV of DevAI's requirements, with the columns `human` and `judge`, each 1 or 0. The data is from
https://github.com/metauto-ai/agent-as-a-judge (MIT), and is not in this project.
"""

import argparse
import csv
import random
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from engine.calibration.agreement import Confusion
from engine.calibration.correction import CorrectedRate, corrected_rate

Verdicts = tuple[bool, bool]
"""Whether the people passed a requirement, and whether the judge did."""


def read_verdicts(path: Path) -> list[Verdicts]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return [(bool(int(row["human"])), bool(int(row["judge"]))) for row in csv.DictReader(file)]


def rate_from(verdicts: Sequence[Verdicts], labelled: Sequence[Verdicts]) -> CorrectedRate:
    return corrected_rate(sum(judge for _, judge in verdicts), len(verdicts), Confusion.from_pairs(labelled))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--labels", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=10_000)
    given, rng = parser.parse_args(), random.Random(0)
    verdicts = read_verdicts(given.file)
    truth = fmean(human for human, _ in verdicts)
    judged = fmean(judge for _, judge in verdicts)
    print(f"{len(verdicts):,} requirements. People pass {truth:.1%}, and the judge {judged:.1%}.")
    rates = [rate_from(verdicts, rng.sample(verdicts, given.labels)) for _ in range(given.rounds)]
    print("| Interval | Covers | Mean width |\n|---|--:|--:|")
    for title, name in (("Corrected", "corrected"), ("Labels alone", "labels_alone")):
        found = [getattr(rate, name) for rate in rates]
        covers = fmean(each.low <= truth <= each.high for each in found)
        print(f"| {title} | {covers:.1%} | {fmean(each.high - each.low for each in found):.1%} |")


if __name__ == "__main__":
    main()
