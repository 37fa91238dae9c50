"""An experiment's dataset and evaluators as a caller gives them, and how each is stored on the server."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from jurat.checks.files import CheckFile
from jurat.client import TOOL_LISTING_SECONDS, Api, Json, segment
from jurat.errors import JuratError, Refused
from jurat.experiments.remote import SLOW_SECONDS
from jurat.files import MAX_FILE_BYTES, read_bytes
from jurat.references import dataset_path, is_reference, version_ref
from jurat.text import print_note
from jurat.values import DatasetItem

FilePath = str | os.PathLike[str]
Document = FilePath | Mapping[str, Json]
"""A YAML or JSON file, or what one would hold."""
Items = FilePath | Sequence[Mapping[str, Json] | DatasetItem]

_DOCUMENTS = (".yaml", ".yml", ".json")
_MAX_DOCUMENT_BYTES = 1 << 20
_USES_CHECK = re.compile(rb"\bjurat\.check\b|^\s*@check\b|^from jurat import .*\bcheck\b", re.MULTILINE)
_FORMATS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json", ".csv": "csv", ".tsv": "csv"}


@dataclass(frozen=True)
class NewDataset:
    """Items that the server has yet to read."""

    name: str
    data: bytes
    format: str
    column_map: Sequence[str] = ()

    @classmethod
    def of(cls, items: Items, name: str | None, columns: Mapping[str, str] | None) -> "NewDataset":
        """Without a name, a file's dataset is named after the file. `columns` gives a field's column."""
        column_map = [f"{field}={column}" for field, column in (columns or {}).items()]
        if not isinstance(items, str | os.PathLike):
            if not name:
                raise JuratError("Give the dataset a name. Only a file's has a default.")
            if isinstance(items, Mapping | DatasetItem):
                raise JuratError("Give the items as a list of dicts, even if there is only one.")
            return cls(name, as_json_text(list(items), "The items").encode(), "json", column_map)
        path = Path(items)
        if (file_format := _FORMATS.get(path.suffix.lower())) is None:
            raise JuratError(f"The format of {path} is not known. Save it as .jsonl, .json or .csv.")
        return cls(name or as_name(path.stem), read_bytes(path, MAX_FILE_BYTES), file_format, column_map)

    def upload(self, api: Api) -> Json:
        return self._post(api, f"/datasets/{segment(self.name)}/versions")

    def read(self, api: Api) -> Json:
        """Has the server parse it, and store nothing."""
        return self._post(api, "/files/dataset")

    def _post(self, api: Api, path: str) -> Json:
        params = {"format": self.format, "map": list(self.column_map)}
        return api.request("POST", path, params, SLOW_SECONDS, content=self.data)


@dataclass(frozen=True)
class EvaluatorFile:
    """An evaluator as it was written. `path` names it in errors."""

    path: Path | str
    written: Json

    def upload(self, api: Api) -> list[Json]:
        try:
            return [api.post("/evaluation/evaluators/ensure", self.written, TOOL_LISTING_SECONDS)]
        except Refused as refused:
            raise naming_source(self.path, refused) from None


Evaluator = EvaluatorFile | CheckFile | dict[str, Json]
"""A dict refers to a stored version."""


def read_evaluators(
    given: Sequence[Document], read: Callable[[Path], Json], python: str | None = None
) -> list[Evaluator]:
    """Each is NAME@VERSION, a definition, a file, or a folder of YAML and JSON files, which `read` parses."""
    for note in checks_left_out(given):
        print_note(note)
    found: list[Evaluator] = []
    for each in given:
        if isinstance(each, Mapping):
            written = json.loads(as_json_text(dict(each), "An evaluator"))
            stored = written.keys() == {"evaluator_id", "version"}
            found.append(written if stored else EvaluatorFile(f"Evaluator {len(found) + 1}", written))
        elif is_reference(text := os.fspath(each)):
            found.append(version_ref(text))
        elif not (path := Path(text)).exists():
            raise JuratError(f"There is no file {text}. For a stored evaluator, name its version: {text}@1.")
        elif path.suffix == ".py":
            found.append(CheckFile.read(path, python))
        elif (
            files := sorted(p for p in path.glob("*") if p.suffix in _DOCUMENTS) if path.is_dir() else [path]
        ):
            found += [EvaluatorFile(file, read(file)) for file in files]
        else:
            raise JuratError(f"The folder {text} holds no .yaml or .json file.")
    return found


def checks_left_out(given: Sequence[Document]) -> Iterator[str]:
    """Yields a warning for each file of checks in a folder. It is not run, since it may be only a helper."""
    paths = [Path(each) for each in given if not isinstance(each, Mapping)]
    for file in sorted(file for path in paths if os.path.isdir(path) for file in path.glob("*.py")):  # noqa: PTH112
        with suppress(OSError):
            named = any(path.exists() and path.samefile(file) for path in paths)
            if not named and file.is_file() and _USES_CHECK.search(file.read_bytes()):
                yield (
                    f"The checks in {file} are not run, since a folder gives only its YAML and JSON files. "
                    "Name that file as an evaluator too."
                )


def one_simulator(found: Sequence[Evaluator]) -> Evaluator:
    if len(found) != 1 or isinstance(found[0], CheckFile):
        raise JuratError("The simulator must be one YAML or JSON file, or NAME@VERSION.")
    return found[0]


def versions_of(api: Api, evaluator: Evaluator) -> list[Json]:
    """Stores it if it is new, and returns references to its versions. A Python file may have several."""
    versions = [evaluator] if isinstance(evaluator, dict) else evaluator.upload(api)
    return [{name: each[name] for name in ("evaluator_id", "version")} for each in versions]


def document_reader(api: Api) -> Callable[[Path], Json]:
    """The server parses the files, since another YAML reader could give an evaluator another digest."""
    return partial(_read_document, api)


def _read_document(api: Api, path: Path) -> Json:
    params = {"format": "json" if path.suffix.lower() == ".json" else "yaml"}
    try:
        return api.request("POST", "/files/document", params, content=read_bytes(path, _MAX_DOCUMENT_BYTES))
    except Refused as refused:
        raise naming_source(path, refused) from None


def names_a_file(baseline: FilePath) -> bool:
    """Tells a file of exported scores from the name of an experiment."""
    path = Path(baseline)
    return path.is_file() or path.suffix == ".json" or path.name != baseline


def naming_source(source: FilePath, refused: Refused) -> Refused:
    named = Refused(refused.status, refused.problem | {"detail": f"{source}: {refused.problem['detail']}"})
    named.exit_code = 1
    return named


def as_name(text: str, most: int = 100) -> str:
    """Makes text a valid name for a dataset or an experiment."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", text).strip("_.-")[:most] or "dataset"


def as_json_text(value: object, what: str) -> str:
    try:
        return json.dumps(value, allow_nan=False, default=_item_as_json)
    except (TypeError, ValueError) as error:
        raise JuratError(f"{what} must hold only what JSON can: {error}.") from None


def _item_as_json(value: object) -> Json:
    if not isinstance(value, DatasetItem):
        raise TypeError(f"a {type(value).__name__} has no JSON form")
    return value.as_json()


def stored_items(api: Api, reference: str) -> list[Json]:
    """A stored version's items, whole. A target that lacked a part of one would be asked something else."""
    items = list(api.items(f"{dataset_path(reference)}/items"))
    if why := next((each for item in items for each in item.get("withheld", {}).values()), None):
        raise JuratError(f"The target would not get the items' recorded tool calls. {why}")
    return items
