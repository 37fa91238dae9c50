import asyncio
import hashlib
import io
import json
import sys
import tarfile

import pytest

from jurat.errors import JuratError
from server.embedded.program import PACKAGE, VERSION, find_temporal

PROGRAM = b"#!/bin/sh\n"


@pytest.fixture(autouse=True)
def fresh_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def channel(tmp_path):
    """A conda channel on disk, whose package is as small as one can be."""
    import rattler

    platform = str(rattler.Subdir.current())
    record = {"name": PACKAGE, "version": VERSION, "build": "0", "build_number": 0, "subdir": platform}
    paths = {"paths_version": 1, "paths": [{"_path": "bin/temporal", "path_type": "hardlink"}]}
    files = {
        "bin/temporal": PROGRAM,
        "info/index.json": json.dumps(record).encode(),
        "info/paths.json": json.dumps(paths).encode(),
    }
    package = tmp_path / "channel" / platform / f"{PACKAGE}-{VERSION}-0.tar.bz2"
    package.parent.mkdir(parents=True)
    with tarfile.open(package, "w:bz2") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o755
            archive.addfile(member, io.BytesIO(content))
    record["sha256"] = hashlib.sha256(package.read_bytes()).hexdigest()
    (package.parent / "repodata.json").write_text(json.dumps({"packages": {package.name: record}}))
    (tmp_path / "channel/noarch").mkdir()
    (tmp_path / "channel/noarch/repodata.json").write_text('{"packages": {}}')
    return (tmp_path / "channel").as_uri()


async def test_the_program_on_path_wins(tmp_path, channel):
    (tmp_path / "temporal").touch(0o755)
    assert await find_temporal(channel) == tmp_path / "temporal"
    assert not (tmp_path / "cache").exists()


async def test_a_failed_install_names_the_remedy_and_a_later_one_succeeds(tmp_path, channel):
    with pytest.raises(JuratError, match="set JURAT_TEMPORAL_ADDRESS"):
        await find_temporal((tmp_path / "nothing").as_uri())
    assert (await find_temporal(channel)).read_bytes() == PROGRAM


async def test_processes_that_start_together_install_once(channel, pytestconfig):
    code = f"import asyncio, server.embedded.program as p; print(asyncio.run(p.find_temporal({channel!r})))"
    pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.PIPE}
    processes = [
        await asyncio.create_subprocess_exec(sys.executable, "-c", code, cwd=pytestconfig.rootpath, **pipes)
        for _ in range(3)
    ]
    outputs = await asyncio.gather(*(process.communicate() for process in processes))
    assert [process.returncode for process in processes] == [0, 0, 0]
    assert {out.decode().strip() for out, _ in outputs} == {str(await find_temporal(channel))}
    assert sum(b"Installing Temporal" in err for _, err in outputs) == 1
