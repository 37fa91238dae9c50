"""Turns the rows of one side into results and slices. It is slow on many, so it runs in a thread."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from pydantic_core import from_json

from engine.traces.runs import RunStatus
from engine.traces.users import USER_ID
from engine.why.results import CRITERION, EVIDENCE_CUT, JUDGE_MODEL, SESSION, Result, Results, Slice
from store.database import Row
from store.monitoring.compared import RUN_COLUMNS, StoredSide


def add_side(
    results: Results, side: StoredSide, kept: Sequence[tuple[Row, Result]], own_name: str | None
) -> range:
    """Returns the new positions. A classifier called `own_name` is left out, as it would explain itself."""
    positions = range(len(results.rows), len(results.rows) + len(kept))
    results.rows += [result for _, result in kept]
    rows = [row for row, _ in kept]

    def by(column: str) -> defaultdict[object, list[int]]:
        found = defaultdict[object, list[int]](list)
        index = rows[0]._fields.index(column) if rows else 0
        for at, row in zip(positions, rows, strict=True):
            found[row[index]].append(at)
        found.pop(None, None)
        return found

    for name in (*RUN_COLUMNS, SESSION):
        for value, having in by(name).items():
            results.add(name, RunStatus(str(value)).name.lower() if name == "status" else str(value), having)
    for text, having in by("step_values").items():
        for name, value in from_json(str(text)):
            results.add(name, value, having)
    for text, having in by("provenance").items():
        if model := from_json(str(text)).get("model"):
            results.add(JUDGE_MODEL, model, having)
    results.add(EVIDENCE_CUT, "cut", by("evidence_cut")[True])
    by_run, by_evaluation = by("run"), by("evaluation")
    results.without_run += sorted(set(positions).difference(*by_run.values()))
    for name, value, keys in side.metadata:
        results.add(name, value, _positions(_keys(keys), by_run))
    results.known.setdefault(USER_ID, []).extend(by("content_erased")[False])
    for name, keys in side.criteria or ():
        results.add(CRITERION, name, _positions(_keys(keys), by_evaluation))
    _add_choices(results, [row for row in side.choices if row[0] != own_name], by("classified"))
    return positions


def drop_criteria(results: Results) -> None:
    for part in [part for part in results.slices if part.attribute == CRITERION]:
        del results.slices[part]


def _add_choices(results: Results, choices: Sequence[Row], by_key: defaultdict[object, list[int]]) -> None:
    """A run counts by the newest version that classified it, as in `result:NAME=CHOICE`."""
    newest = defaultdict[str, dict[int, int]](dict)
    for classifier, version, _, keys in choices:
        newest[classifier].update(dict.fromkeys(_keys(keys), version))
    for classifier, versions in newest.items():
        results.known.setdefault(f"result:{classifier}", []).extend(_positions(versions, by_key))
    for classifier, version, choice, keys in choices:
        if choice is not None:
            current = (key for key in _keys(keys) if newest[classifier][key] == version)
            results.slices[Slice(f"result:{classifier}", choice)].extend(_positions(current, by_key))


def _keys(joined: str | None) -> Iterator[int]:
    return map(int, joined.split(",") if joined else ())


def _positions(keys: Iterable[int], by_key: defaultdict[object, list[int]]) -> list[int]:
    return [at for key in keys for at in by_key.get(key, ())]
