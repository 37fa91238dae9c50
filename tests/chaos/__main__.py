"""`make chaos`: judged evaluations while every part is killed and the model misbehaves."""

import argparse
import asyncio
import os
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.chaos.checks import breaches
from tests.chaos.overload import overload
from tests.chaos.storm import storm
from tests.support import postgres
from tests.support.environment import own_variables

_SHOWN = 5
_RUNS = ("paced", "overload")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--evaluations", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=5, help="how often the paced run kills each part")
    parser.add_argument("--runs", nargs="+", choices=_RUNS, default=_RUNS)
    parser.add_argument("--broken", action="store_true", help="run a build with faults put in on purpose")
    options = parser.parse_args()
    if not postgres.PG_CTL:
        sys.exit(postgres.MISSING)
    for name in own_variables():
        del os.environ[name]
    folder = Path(tempfile.mkdtemp(prefix="jurat-chaos-"))
    print(f"Seed {options.seed}. The logs are in {folder}.", flush=True)
    entry = "tests.chaos.broken" if options.broken else "cli.main"
    runs = {
        "paced": lambda at: storm(at, options.seed, options.evaluations, options.rounds, entry, _say),
        "overload": lambda at: overload(at, options.seed, options.evaluations, _say),
    }
    held = []
    for name in ["paced"] if options.broken else options.runs:
        _say(f"\n{name}")
        (folder / name).mkdir()
        held.append(_report(asyncio.run(runs[name](folder / name))))
    sys.exit(not all(held))


def _report(after):
    """Prints what happened, and gives whether every check held."""
    for outcome, count in Counter(row.error_type or row.state for row in after.evaluations).most_common():
        print(f"{count:6} {outcome}")
    print(f"{sum(after.witnessed.spans.values()):6} spans acknowledged")
    print(f"{len(after.gated_cases_run):6} gated calls run")
    lost = sum(row.provenance.lost_calls for row in after.evaluations if row.provenance)
    print(f"{lost:6} model answers lost")
    found = breaches(after)
    for name, lines in found.items():
        print(f"{'BREACHED' if lines else 'held':8} {name.replace('_', ' ')}", *lines[:_SHOWN], sep="\n    ")
    return not any(found.values())


def _say(line):
    print(line, flush=True)


main()
