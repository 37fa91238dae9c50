"""Stored versions as they are typed: `name@3`, or `name@sha256:…`."""

from pathlib import Path

from jurat.client import segment
from jurat.errors import JuratError


def version_ref(text: str) -> dict[str, str | int]:
    name, _, version = text.partition("@")
    if not version:
        raise JuratError(
            f"Name the version too, as in {name}@1: there is no latest. `jurat evaluators list` shows them."
        )
    return {"evaluator_id": name, "version": int(version) if version.isdecimal() else version}


def is_reference(text: str) -> bool:
    return "@" in text and not Path(text).exists()


def dataset_path(reference: str) -> str:
    name, _, version = reference.partition("@")
    if not version:
        raise JuratError(
            f"Name the version too, as in {name}@1: there is no latest. `jurat datasets list` shows them."
        )
    return f"/datasets/{segment(name)}/versions/{segment(version)}"
