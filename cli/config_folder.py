"""A configuration folder on disk: every YAML and JSON file under it, but for hidden ones."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from cli.files import read_document
from jurat.client import Json
from jurat.errors import JuratError

MOST_FILES = 1000
_SUFFIXES = (".yaml", ".yml", ".json")


def read_folder(folder: Path) -> dict[str, Json]:
    files, faults = {}, []
    for name in _names(folder):
        try:
            files[name] = read_document(folder / name)
        except JuratError as error:
            faults.append(str(error))
    if faults:
        raise JuratError("\n".join(faults))
    if not files:
        raise JuratError(f"{folder} holds no YAML or JSON file. `jurat export {folder}` writes some.")
    return files


def readable_files(folder: Path) -> dict[str, Json]:
    """Reads the files that an export compares itself with. A damaged one is left out, so it differs."""
    files = {}
    for name in _names(folder) if folder.exists() else ():
        with suppress(JuratError):
            files[name] = read_document(folder / name)
    return files


def write_folder(folder: Path, files: Mapping[str, Json], force: bool) -> tuple[list[str], list[str]]:
    """Writes an export. Returns the files written, and the others found. Unchanged files keep comments."""
    if stray := [name for name in files if Path(name).is_absolute() or ".." in Path(name).parts]:
        raise JuratError(f"The server named a file outside the folder: {stray[0]}")
    present = _names(folder) if folder.exists() else []
    stale = [name for name in files if not _holds(folder / name, files[name])]
    if not force and (differing := [name for name in stale if name in present]):
        raise JuratError(
            f"Nothing was written, since these differ from the project: {', '.join(differing)}. "
            "Overwrite them with --force."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in stale:
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(_text(name, files[name]), encoding="utf-8")
    except OSError as error:
        raise JuratError(f"Cannot write {error.filename}: {error.strerror}.") from None
    return stale, [name for name in present if name not in files]


def _names(folder: Path) -> list[str]:
    def refuse(error: OSError) -> None:
        # Passing over a folder would have `--prune` delete what it defines.
        raise JuratError(f"Cannot read the folder {error.filename}: {error.strerror}.")

    names: list[str] = []
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        wanted = [name for name in files if name.lower().endswith(_SUFFIXES) and not name.startswith(".")]
        names += [Path(parent, name).relative_to(folder).as_posix() for name in wanted]
        if len(names) > MOST_FILES:
            raise JuratError(f"{folder} holds more than {MOST_FILES:,} YAML and JSON files, the limit.")
    return sorted(names)


def _text(name: str, document: Json) -> str:
    from engine.files.documents import to_yaml

    if name.lower().endswith(".json"):
        return json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    return to_yaml(document)


def _holds(path: Path, document: Json) -> bool:
    try:
        return bool(read_document(path) == document)
    except JuratError:
        return False
