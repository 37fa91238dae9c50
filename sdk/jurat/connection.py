"""Which server a client calls, and with which key."""

import json
import os
from pathlib import Path

from jurat.client import Api
from jurat.config_file import default_data_dir, expand, read_config_file
from jurat.errors import JuratError

_LOCAL_SERVER_FILE = "local-server.json"


def connect(url: str | None = None, key: str | None = None) -> Api:
    """Uses the arguments, then the settings, then the `jurat dev` that last started here."""
    url, key = url or _setting("url"), key or _setting("api_key")
    if not (url and key):
        data_dir = Path(_setting("data_dir") or default_data_dir()).expanduser()
        local_url, local_key = local_server(data_dir) or ("", "")
        url = url or local_url
        # The local key must not travel to some other server.
        key = key or (local_key if local_url == url.rstrip("/").replace("localhost", "127.0.0.1") else None)
    if not (url := url.rstrip("/")):
        raise JuratError(
            "No server is known. Start one with `jurat dev`, or set JURAT_URL and JURAT_API_KEY."
        )
    if not key:
        raise JuratError(f"No key is known for {url}. Set JURAT_API_KEY.")
    return Api(url, key.strip())


def _setting(name: str) -> str | None:
    """Reads a setting as the server does: from its variable, in any case of letters, or else the file."""
    variables = {each.lower(): value for each, value in os.environ.items() if value}
    in_file = read_config_file().get(name)
    value = variables.get(f"jurat_{name}") or expand(in_file)
    if not isinstance(value, str | None):
        raise JuratError(f"The config file has a bad setting: {name} must be text, in quotes.")
    return value


def local_server(data_dir: Path) -> tuple[str, str] | None:
    """Returns the URL and key of the `jurat dev` that last used this folder."""
    try:
        stored = json.loads((data_dir / _LOCAL_SERVER_FILE).read_bytes())
        return stored["url"], stored["key"]
    except (OSError, ValueError, KeyError, TypeError):
        return None


def remember_local_server(data_dir: Path, url: str, key: str) -> None:
    data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
    draft = data_dir / f"{_LOCAL_SERVER_FILE}.{os.getpid()}"
    draft.touch(mode=0o600)
    draft.write_text(json.dumps({"url": url, "key": key}))
    draft.replace(data_dir / _LOCAL_SERVER_FILE)
