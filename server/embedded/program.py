"""The `temporal` program: the one on PATH, or else a copy installed once into the user's cache."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

from jurat.errors import JuratError
from server.embedded.lock import try_lock

CHANNEL = "conda-forge"
PACKAGE = "temporalio-cli"
VERSION = "1.7.0"


async def find_temporal(channel: str = CHANNEL) -> Path:
    if on_path := shutil.which("temporal"):
        return Path.cwd() / on_path
    program = _cache_folder() / f"{PACKAGE}-{VERSION}" / "temporal"
    if not program.exists():
        try:
            await _install_once(program, channel)
        except Exception as error:  # rattler's errors share no narrower base
            cause = str(error).strip().partition("\n")[0]
            raise JuratError(
                f"Could not install Temporal ({PACKAGE} {VERSION} from {channel}) into {program.parent}: "
                f"{cause}\nCheck the network and the disk, then try again. Or put the `temporal` program on "
                "PATH (https://docs.temporal.io/cli), or set JURAT_TEMPORAL_ADDRESS to a running Temporal."
            ) from error
    return program


def _cache_folder() -> Path:
    usual = Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or usual).absolute() / "jurat"


async def _install_once(program: Path, channel: str) -> None:
    """The program gets its name by one rename, so an interrupted install leaves nothing that looks whole."""
    program.parent.mkdir(parents=True, exist_ok=True)
    with (program.parent / "install.lock").open("ab") as lock:
        if not try_lock(lock):
            print("Waiting for another Jurat to finish installing Temporal.", file=sys.stderr)
            while not try_lock(lock):  # noqa: ASYNC110
                await asyncio.sleep(0.1)
        if await asyncio.to_thread(program.exists):
            return
        staging = program.parent / "staging"
        shutil.rmtree(staging, ignore_errors=True)
        try:
            await _download(staging, channel)
            (staging / "prefix" / "bin" / "temporal").rename(program)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


async def _download(staging: Path, channel: str) -> None:
    import rattler  # only the first start pays for this import

    print(f"Installing Temporal {VERSION} from {channel} (about 50 MB, once).", file=sys.stderr)
    records = await rattler.solve(
        [channel],
        [f"{PACKAGE} =={VERSION}"],
        gateway=rattler.Gateway(cache_dir=staging / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records, staging / "prefix", cache_dir=staging / "packages", execute_link_scripts=False
    )
