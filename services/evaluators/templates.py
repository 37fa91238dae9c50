"""The ready rubrics that Jurat ships. It imports little, since the command line lists them with no server."""

from pathlib import Path


def template_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted((Path(__file__).parent / "template_files").glob("*.yaml"))}
