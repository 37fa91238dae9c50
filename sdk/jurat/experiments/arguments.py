"""Reads the arguments of `jurat.experiment`, each of which may be a file, a name or a Python value."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from jurat.client import Api, Json
from jurat.errors import JuratError, Refused
from jurat.experiments import inputs
from jurat.experiments.inputs import Document, FilePath, Items, NewDataset
from jurat.experiments.results import ExperimentResult
from jurat.files import MAX_FILE_BYTES, read_bytes
from jurat.references import dataset_path, is_reference
from jurat.text import print_note
from jurat.values import DatasetItem, DatasetVersion, EvaluatorVersion


def listed(given: Sequence[Document | EvaluatorVersion] | Document | EvaluatorVersion) -> list[Document]:
    several = list(given) if isinstance(given, Iterable) and not isinstance(given, str | Mapping) else [given]
    for each in several:
        if callable(each):
            raise JuratError(
                "A function cannot be passed as an evaluator, since checks run in a process of their own. "
                'Mark it with @jurat.check, and give the path of its file, as in evaluators=["checks.py"].'
            )
        if not isinstance(each, str | os.PathLike | Mapping | EvaluatorVersion):
            raise JuratError(f"An evaluator is a path, NAME@VERSION or a dict, not a {type(each).__name__}.")
    return [str(each) if isinstance(each, EvaluatorVersion) else each for each in several]


def read_dataset(
    given: Items | DatasetVersion, name: str | None, column_map: Mapping[str, str] | None
) -> NewDataset | str:
    if isinstance(given, DatasetVersion) or (isinstance(given, str) and is_reference(given)):
        if column_map or name:
            raise JuratError(f"{given} is a stored dataset, so leave out column_map and dataset_name.")
        return str(given)
    if isinstance(given, str | os.PathLike):
        if not Path(given).exists():
            raise JuratError(f"There is no file {given}. For a stored dataset, name its version: NAME@1.")
    elif not name:
        # Unrelated lists must not share a name, and with it a promoted baseline.
        given = given if isinstance(given, Mapping | DatasetItem) else list(given)
        name = f"items-{hashlib.sha256(inputs.as_json_text(given, 'The items').encode()).hexdigest()[:12]}"
    return NewDataset.of(given, name, column_map)


def read_items(api: Api, dataset: NewDataset | str, given: object) -> Json:
    """Returns `items` as the API gives them, with their digests."""
    if isinstance(dataset, str):
        return api.get(dataset_path(dataset)) | {"items": inputs.stored_items(api, dataset)}
    source = given if isinstance(given, str | os.PathLike) else "The items"
    try:
        parsed = dataset.read(api)
    except Refused as refused:
        raise inputs.naming_source(source, refused) from None
    if parsed["ignored"]:
        print_note(f"{source}: left out values too large to keep, in {', '.join(parsed['ignored'])}.")
    if suggested := dict(each.split("=", 1) for each in parsed["suggested_map"]):
        print_note(
            f"{source} is valid in Jurat's own form, and was read so. To read it as the tool that wrote it "
            f"meant, which changes its digest, add column_map={suggested}"
        )
    for warning in parsed["warnings"]:
        print_note(f"{source}: {warning}")
    return parsed


def read_gate(given: Document | None, read: Callable[[Path], Json]) -> Json:
    if isinstance(given, Mapping):
        return json.loads(inputs.as_json_text(dict(given), "The gate"))
    return None if given is None else read(Path(given))


def read_baseline(given: FilePath | ExperimentResult | None, force: bool) -> dict[str, Json] | str | None:
    if isinstance(given, ExperimentResult):
        if given._baseline_problem and not force:
            raise JuratError(f"{given.name} cannot be the baseline. {given._baseline_problem}")
        return dict(json.loads(given._scores_file))  # Its server may have been a throwaway one.
    if not isinstance(given, str | os.PathLike | None):
        raise JuratError(f"A baseline is a result, a name or a file, not a {type(given).__name__}.")
    if given is None or not inputs.names_a_file(given):
        return None if given is None else os.fspath(given)
    try:
        scores = json.loads(read_bytes(Path(given), MAX_FILE_BYTES))
    except (ValueError, RecursionError):
        scores = None
    if not isinstance(scores, dict):
        raise JuratError(f"{given} is not a baseline. Export the baseline again.")
    return scores
