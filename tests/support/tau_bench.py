"""tau-bench's recorded airline conversations. The data is Sierra's, and is not in this project.

JURAT_TEST_TAU_BENCH names a copy of its `historical_trajectories/gpt-4o-airline.json`, gzipped.
"""

import gzip
import json
import os
from pathlib import Path

PATH = os.environ.get("JURAT_TEST_TAU_BENCH")


def conversations():
    """Each has `task_id`, `trial`, `reward`, and in `traj` its messages as OpenAI's API takes them."""
    return json.loads(gzip.decompress(Path(PATH).read_bytes()))


async def import_all(jurat):
    """Imports the file as a user would. Returns the run ids, in the order of the conversations."""
    ran = await jurat.cli("traces", "import", PATH, "--json", cwd=Path.cwd())
    assert ran.code == 0, ran.err
    return ran.json["run_ids"]
