"""A *capture* is a folder of request bodies from a real library, with the true facts in its truth.json."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from engine.pricing import Prices
from engine.traces.reader import RunReader
from engine.traces.wire.files import decode_file

CAPTURES = Path(__file__).parent.parent / "captures"
READER = RunReader(Prices())


@dataclass(frozen=True)
class Capture:
    name: str
    folder: Path

    def __str__(self):
        return self.name

    @cached_property
    def truth(self):
        return json.loads((self.folder / "truth.json").read_text())

    @property
    def files(self):
        """In order of arrival."""
        listed = [self.folder / request["file"] for request in self.truth.get("requests", ())]
        return listed or sorted(self.folder.glob("[0-9]*"))

    @cached_property
    def records(self):
        """By run id."""
        found = defaultdict(list)
        for path in self.files:
            for record in decode_file(path.read_bytes()).records:
                found[record.run_id].append(record)
        return dict(found)

    def read(self, run_id=None):
        """The facts and content of a run, or else of the first that the truth lists."""
        run_id = run_id or self.truth["runs"][0]["run_id"]
        records = self.records.get(run_id, [])
        return READER.read(run_id, records), READER.read_content(records)


def captures(root=CAPTURES):
    folders = sorted(truth.parent for truth in root.rglob("truth.json"))
    return [
        Capture(str(folder.relative_to(root)) if folder != root else root.name, folder) for folder in folders
    ]


def capture(name):
    return Capture(name, CAPTURES / name)
