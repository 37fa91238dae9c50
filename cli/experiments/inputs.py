"""The files that an experiment's commands read. A fault is reported with the file's name."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from cli.check_files import CheckFile
from cli.files import read_bytes, read_document
from cli.output import say, warn
from cli.references import version_ref
from engine.datasets.files import DatasetContents, read_items
from engine.datasets.items import Item, dataset_digest
from engine.experiments.gate import Gate
from engine.experiments.output_file import RecordedOutput, read_outputs
from engine.experiments.scorecard import Scorecard, read_scorecard
from engine.files.problems import FileError, shown
from engine.files.records import MAX_FILE_BYTES, Format
from engine.validation import field_errors
from jurat.client import TOOL_LISTING_SECONDS, Api, Json, Refused, segment
from jurat.errors import CommandError
from jurat.experiment import SLOW_SECONDS, experiment_path

_DOCUMENTS = (".yaml", ".yml", ".json")


@dataclass(frozen=True)
class DatasetFile:
    path: Path
    data: bytes
    items: Sequence[Item]
    column_map: Sequence[str] = ()

    @classmethod
    def read(cls, path: Path, column_map: Sequence[str] = ()) -> "DatasetFile":
        with naming(path):
            file_format, data = Format.from_file_name(path.name), read_bytes(path, MAX_FILE_BYTES)
            contents = read_items(data, file_format, column_map)
        _describe(path, contents)
        return cls(path, data, contents.rows, column_map)

    @property
    def digest(self) -> str:
        return dataset_digest(self.items)

    def upload(self, api: Api, name: str | None = None) -> Json:
        """Stores it on the server. Without a name, the dataset is named after the file."""
        name = name or re.sub(r"[^A-Za-z0-9_.-]+", "-", self.path.stem).strip("_.-")[:100] or "dataset"
        path, params = (
            f"/datasets/{segment(name)}/versions",
            {"format": Format.from_file_name(self.path.name).value, "map": list(self.column_map)},
        )
        return api.request("POST", path, params, SLOW_SECONDS, content=self.data)


@dataclass(frozen=True)
class EvaluatorFile:
    path: Path
    written: Json

    def upload(self, api: Api) -> list[Json]:
        try:
            return [api.post("/evaluation/evaluators/ensure", self.written, TOOL_LISTING_SECONDS)]
        except Refused as refused:
            raise CommandError(f"{self.path}: {refused}") from None


def is_reference(text: str) -> bool:
    return "@" in text and not Path(text).exists()


def dataset_path(reference: str) -> str:
    name, _, version = reference.partition("@")
    if not version:
        raise CommandError(
            f"Name the version too, as in {name}@1: there is no latest. `jurat datasets list` shows them."
        )
    return f"/datasets/{segment(name)}/versions/{segment(version)}"


def fetch_items(api: Api, reference: str) -> list[Item]:
    return [Item.model_validate(item) for item in api.items(f"{dataset_path(reference)}/items")]


def read_dataset(text: str, column_map: Sequence[str] = ()) -> DatasetFile | str:
    if is_reference(text):
        if column_map:
            raise CommandError(f"--map is for a file, and {text} is a stored dataset. Leave it out.")
        return text
    if not Path(text).exists():
        raise CommandError(f"There is no file {text}. For a stored dataset, name its version: {text}@1.")
    return DatasetFile.read(Path(text), column_map)


def read_evaluators(
    texts: Sequence[str], python: str | None = None
) -> list[EvaluatorFile | CheckFile | Json]:
    """Reads the --evaluator flags. Each is NAME@VERSION, a file, or a folder of YAML and JSON files."""
    found: list[EvaluatorFile | CheckFile | Json] = []
    for text in texts:
        path = Path(text)
        if is_reference(text):
            found.append(version_ref(text))
        elif not path.exists():
            raise CommandError(
                f"There is no file {text}. For a stored evaluator, name its version: {text}@1."
            )
        elif path.suffix == ".py":
            found.append(CheckFile.read(path, python))
        elif (
            files := sorted(p for p in path.glob("*") if p.suffix in _DOCUMENTS) if path.is_dir() else [path]
        ):
            found += [EvaluatorFile(file, read_document(file)) for file in files]
        else:
            raise CommandError(f"The folder {text} holds no .yaml or .json file.")
    return found


def read_gate(path: Path) -> Gate:
    try:
        return Gate.model_validate(read_document(path))
    except ValidationError as error:
        raise CommandError("\n".join(f"{path}: {each}" for each in field_errors(error.errors()))) from None


def read_recorded(path: Path) -> list[RecordedOutput]:
    with naming(path):
        file_format = Format.from_file_name(path.name)
        contents = read_outputs(read_bytes(path, MAX_FILE_BYTES), file_format)
    _mention(path, contents.ignored)
    return contents.rows


def require_known(recorded: Sequence[RecordedOutput], items: Sequence[Item], repetitions: int) -> None:
    ids = {item.id for item in items}
    for each in recorded:
        if each.item_id not in ids:
            raise CommandError(f"--outputs, {each.place}: the dataset has no item {shown(each.item_id)}.")
        if each.repetition > repetitions:
            raise CommandError(
                f"--outputs, {each.place}: the experiment has no repetition {each.repetition}."
            )


def read_scores(text: str) -> Scorecard | str:
    """Reads a file of exported scores. If there is no such file, returns the text as an experiment's name."""
    path = Path(text)
    if not (path.is_file() or path.suffix == ".json" or path.name != text):
        return text
    with naming(path):
        return read_scorecard(read_bytes(path, MAX_FILE_BYTES))


def fetch_scores(api: Api, name: str) -> Scorecard:
    return Scorecard.model_validate(
        api.request("GET", f"{experiment_path(name)}/scorecard", timeout=SLOW_SECONDS)
    )


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except FileError as error:
        raise CommandError(f"{path}: {error}") from None
    except OSError as error:
        raise CommandError(f"{path}: {error.strerror}.") from None


def _describe(path: Path, contents: DatasetContents) -> None:
    if read_as := [f"{shown(column)} as {name}" for name, column in contents.read_as.items()]:
        say(f"{path}: read {', '.join(read_as)}.", stderr=True)
    if names := contents.metadata_names:
        say(f"{path}: kept as metadata: {', '.join(map(shown, names[:30]))}.", stderr=True)
    if contents.ignored:
        warn(f"{path}: left out values too large to keep, in {', '.join(map(shown, contents.ignored))}.")
    if flags := [f"--map {shlex.quote(each)}" for each in contents.suggested_map]:
        warn(
            f"{path} is valid in Jurat's own form, and was read so. To read it as the tool that wrote it "
            f"meant, which changes its digest, add {' '.join(flags)}"
        )


def _mention(path: Path, ignored: Sequence[str]) -> None:
    if ignored:
        warn(f"{path}: passed over the columns {', '.join(map(shown, ignored))}.")
