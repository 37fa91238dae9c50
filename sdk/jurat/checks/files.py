"""A Python file of checks: finding its functions, and making each a version on a server that offers it."""

import json
import re
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path

from jurat.checks.pool import Pool
from jurat.client import TOOL_LISTING_SECONDS, Api, Json
from jurat.errors import JuratError, Refused
from jurat.threads import run_blocking


@dataclass(frozen=True)
class CheckFile:
    path: Path
    python: str | None
    digests: dict[str, str]
    """Each function's code digest, by its name."""

    @classmethod
    def read(cls, path: Path, python: str | None = None) -> "CheckFile":
        async def describe() -> Json:
            async with aclosing(Pool(path, python)) as pool:
                return await pool.describe()

        return cls(
            path,
            python,
            {name: each["config"]["code_digest"] for name, each in run_blocking(describe()).items()},
        )

    @property
    def server_name(self) -> str:
        """A valid name for its server, after the file's."""
        return re.sub(r"[^A-Za-z0-9]+", "_", self.path.stem)[:24].strip("_") or "checks"

    def upload(self, api: Api) -> list[Json]:
        """Returns a version for each function, made now if its code is new. The code itself is never sent."""
        offered = api.request("GET", "/evaluation/checks", timeout=TOOL_LISTING_SECONDS)
        checks = {function: self._offered_as(function, offered) for function in self.digests}
        versions = []
        for function, check in checks.items():
            body = {"evaluator_id": function, "kind": "code", "config": {"check": check}}
            try:
                versions.append(api.post("/evaluation/evaluators/ensure", body, TOOL_LISTING_SECONDS))
            except Refused as refused:
                raise JuratError(f"{self.path}, {function}: {refused}") from None
        return versions

    def _offered_as(self, function: str, offered: Json) -> str:
        named = [each for each in offered["items"] if each["name"].partition("__")[2] == function]
        for each in named:
            if each["config"].get("code_digest") == self.digests[function]:
                return str(each["name"])
        if named:
            raise JuratError(
                f"The server's {named[0]['name']} differs from the one in {self.path}. Deploy this file."
            )
        down = "".join(f" The server {name} did not answer." for name in offered["unavailable"])
        command = json.dumps(["jurat", "checks", "serve", str(self.path.absolute())])
        raise JuratError(
            f"No server of this project offers {function}.{down} Jurat runs only code that is listed, "
            f"so add this to its config file and restart it:\n\n[tool_servers.{self.server_name}]\n"
            f"command = {command}\n\n"
            "An experiment can use --embedded instead, or from Python jurat.embedded() or --jurat-embedded."
        )
