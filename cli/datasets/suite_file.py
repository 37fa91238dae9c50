"""A dataset that lives in the user's file, to which a command adds items."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from engine.datasets.additions import Addition, add_items
from engine.datasets.extending import extended, has_no_records
from engine.datasets.files import read_items
from engine.datasets.items import MAX_ITEMS, Item
from engine.files.problems import FileError
from engine.files.records import MAX_FILE_BYTES, Format
from jurat.errors import JuratError
from jurat.files import read_bytes


def format_to_write(path: Path) -> Format:
    if path.suffix.lower() == ".tsv":
        raise JuratError(f"A table is exported with commas. Name it {path.with_suffix('.csv')}.")
    try:
        return Format.from_file_name(path.name)
    except FileError as error:
        raise JuratError(f"{path}: {error}") from None


def write_whole(path: Path, data: bytes) -> None:
    """Replaces the file at once, so that a full disk or an interruption leaves the old one."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(data)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise JuratError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        if draft.exists():
            draft.unlink()


@dataclass(frozen=True)
class SuiteFile:
    path: Path
    data: bytes = b""
    items: Sequence[Item] = ()

    @classmethod
    def read(cls, path: Path) -> "SuiteFile":
        """Reads a file that may not exist yet. Refuses one that would lose something if it were written."""
        file_format = format_to_write(path)
        data = read_bytes(path, MAX_FILE_BYTES) if path.exists() else b""
        if has_no_records(data, file_format):
            return cls(path, data)
        try:
            contents = read_items(data, file_format)
        except FileError as error:
            raise JuratError(f"{path}: {error}") from None
        if contents.read_as or contents.suggested_map or contents.ignored:
            raise JuratError(
                f"{path} is in another tool's form, or has values that Jurat does not keep, so writing it "
                "would change its items. Name another file, or convert this one with `jurat datasets import` "
                "and `export`."
            )
        return cls(path, data, contents.rows)

    def additions(self, new: Sequence[Item], once_each: bool) -> list[Addition]:
        return add_items(self.items, new, once_each)[1]

    def add(self, new: Sequence[Item]) -> tuple[int, bool]:
        """Returns how many items it added or repaired, and whether the file's own form was lost."""
        # A verification takes long enough for someone to edit the file.
        now = self.read(self.path)
        items, additions = add_items(now.items, new, once_each=False)
        if len(items) > MAX_ITEMS:
            raise JuratError(f"A dataset holds at most {MAX_ITEMS:,} items. Name another file.")
        if not (count := sum(each.change.is_new for each in additions)):
            return 0, False
        data, rewritten = extended(now.data, format_to_write(self.path), now.items, items)
        write_whole(self.path, data)
        return count, rewritten
