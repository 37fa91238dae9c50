"""The files that an experiment's commands read. A fault is reported with the file's name."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from cli.files import read_document
from cli.output import say, warn
from engine.datasets.files import DatasetContents, read_items
from engine.datasets.items import Item, dataset_digest
from engine.experiments.gate import Gate
from engine.experiments.output_file import RecordedOutput, read_outputs
from engine.experiments.scorecard import Scorecard, read_scorecard
from engine.files.problems import FileError, shown
from engine.files.records import MAX_FILE_BYTES, Format
from engine.validation import field_errors
from jurat.client import Api, Json
from jurat.errors import JuratError
from jurat.experiments import inputs
from jurat.experiments.remote import SLOW_SECONDS, experiment_path
from jurat.files import read_bytes
from jurat.references import is_reference


@dataclass(frozen=True)
class DatasetFile:
    path: Path
    data: bytes
    items: Sequence[Item]
    column_map: Sequence[str] = ()
    warnings: Sequence[str] = ()

    @classmethod
    def read(cls, path: Path, column_map: Sequence[str] = ()) -> "DatasetFile":
        with naming(path):
            file_format, data = Format.from_file_name(path.name), read_bytes(path, MAX_FILE_BYTES)
            contents = read_items(data, file_format, column_map)
        _describe(path, contents)
        return cls(path, data, contents.rows, column_map, contents.warnings)

    @property
    def digest(self) -> str:
        return dataset_digest(self.items)

    def upload(self, api: Api, name: str | None = None) -> Json:
        """Stores it on the server. Without a name, the dataset is named after the file."""
        name, file_format = name or inputs.as_name(self.path.stem), Format.from_file_name(self.path.name)
        stored = inputs.NewDataset(name, self.data, file_format.value, self.column_map).upload(api)
        for warning in stored.get("warnings", ()):
            if warning not in self.warnings:  # Those were shown when the file was read.
                warn(f"{self.path}: {warning}")
        return stored


def fetch_items(api: Api, reference: str) -> list[Item]:
    return [Item.model_validate(item) for item in inputs.stored_items(api, reference)]


def read_dataset(text: str, column_map: Sequence[str] = ()) -> DatasetFile | str:
    if is_reference(text):
        if column_map:
            raise JuratError(f"--map is for a file, and {text} is a stored dataset. Leave it out.")
        return text
    if not Path(text).exists():
        raise JuratError(f"There is no file {text}. For a stored dataset, name its version: {text}@1.")
    return DatasetFile.read(Path(text), column_map)


def read_evaluators(texts: Sequence[str], python: str | None = None) -> list[inputs.Evaluator]:
    """Reads the --evaluator flags."""
    return inputs.read_evaluators(texts, read_document, python)


def read_gate(path: Path) -> Gate:
    try:
        return Gate.model_validate(read_document(path))
    except ValidationError as error:
        raise JuratError("\n".join(f"{path}: {each}" for each in field_errors(error.errors()))) from None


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
            raise JuratError(f"--outputs, {each.place}: the dataset has no item {shown(each.item_id)}.")
        if each.repetition > repetitions:
            raise JuratError(f"--outputs, {each.place}: the experiment has no repetition {each.repetition}.")


def read_scores(text: str) -> Scorecard | str:
    """Reads a file of exported scores. If there is no such file, returns the text as an experiment's name."""
    if not inputs.names_a_file(text):
        return text
    with naming(path := Path(text)):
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
        raise JuratError(f"{path}: {error}") from None
    except OSError as error:
        raise JuratError(f"{path}: {error.strerror}.") from None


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
    for warning in contents.warnings:
        warn(f"{path}: {warning}")


def _mention(path: Path, ignored: Sequence[str]) -> None:
    if ignored:
        warn(f"{path}: passed over the columns {', '.join(map(shown, ignored))}.")
