"""The TOML file that `JURAT_CONFIG` names, which the server and its clients both read."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from jurat.errors import JuratError

_VARIABLE = re.compile(r"\$\{(\w+)\}")


def default_data_dir() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "jurat"


def read_config_file() -> dict[str, Any]:
    if not (path := os.environ.get("JURAT_CONFIG")):
        return {}
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise JuratError(f"Cannot read {path}, which JURAT_CONFIG names: {error}") from None


def expand(value: Any) -> Any:
    """Replaces each ${NAME} with that environment variable."""
    match value:
        case str():
            return _VARIABLE.sub(lambda match: _variable(match[1]), value)
        case list():
            return [expand(item) for item in value]
        case dict():
            return {name: expand(item) for name, item in value.items()}
    return value


def _variable(name: str) -> str:
    if name not in os.environ:
        raise JuratError(f"The config file uses ${{{name}}}, but that variable is not set.")
    return os.environ[name]
