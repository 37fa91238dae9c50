import re
import signal
import socket

import pytest

from cli.connection import connect, remember_local_server
from jurat.errors import JuratError
from server.embedded.child import PID_FILE
from server.embedded.lock import try_lock
from server.settings import Settings
from tests.support.client import GROUNDED, Jurat
from tests.support.server import cold_start
from tests.support.spans import support_run


def has_child(server):
    with (server.folder / "data/temporal" / PID_FILE).open("ab") as file:
        return not try_lock(file)


@pytest.mark.slow
async def test_dev_from_its_first_start_through_a_kill_to_ctrl_c(unstarted, command, model):
    server = unstarted
    server.temporal_address, server.launch = None, cold_start
    server.configure(temporal_address="", judge_model="claude-haiku-4-5")
    first = await server.start()
    jurat = await Jurat(server, (await first.says(r"API key +(jurat_\w+)"))[1]).allow_judging()
    assert (await server.http.get((await first.says(r"Temporal's UI +(\S+)"))[1])).status_code == 200
    assert (server.folder / "data/key").stat().st_mode & 0o077 == 0
    judge = await jurat.evaluator(GROUNDED)
    result = await jurat.result(judge, await jurat.ingest(support_run()))

    rival = await command("dev", "--port", 0)
    assert (rival.code, "Another `jurat dev` is using" in rival.err) == (1, True)

    await first.kill()
    assert has_child(server)
    server.configure(judge_model="claude-sonnet-4-5")
    second = await server.start()
    assert (await command("results", "--json")).json["items"] == [result]
    assert await (await server.temporal()).get_workflow_handle(result["workflow_id"]).result() == "scored"
    await jurat.result(judge, await jurat.ingest(support_run()))
    assert [call.body["model"] for call in model.requests] == ["claude-haiku-4-5"] * 2

    assert await second.stop(signal.SIGINT) == 0
    assert not has_child(server)
    assert jurat.key not in second.log.read_text()
    assert "Traceback" not in server.logs()
    assert "Start it with `jurat dev`" in (await command("results")).err


async def test_a_busy_port_is_reported_before_anything_starts(unstarted, command):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        ran = await command("dev", "--port", busy.getsockname()[1])
    assert ran.code == 1
    assert re.fullmatch(r"Error: Cannot listen .* choose another with --port\.\n", ran.err)
    assert not (unstarted.folder / "data").exists()


@pytest.mark.parametrize(
    ("variables", "file", "words"),
    [
        ({"JURAT_TICK_SECONDS": "soon"}, "", "tick_seconds: .*number"),
        ({"JURAT_SETTLE_SECONDS": "inf"}, "", "settle_seconds: .*finite"),
        ({"JURAT_EVALUATION_TIMEOUT_SECONDS": "0"}, "", "evaluation_timeout_seconds: .*greater than 0"),
        ({"JURAT_BOOTSTRAP_KEY": "tiny"}, "", "bootstrap_key: .*at least 8"),
        ({"JURAT_METADATA_ATTRIBUTES": "a=b"}, "", "metadata_attributes.*must be JSON"),
        ({"ANTHROPIC_BASE_URL": "nowhere"}, "", "anthropic_base_url"),
        ({"JURAT_TEMPORAL_ADDRESS": "localhost"}, "", "temporal_address: .*host:port"),
        ({}, "setle_seconds = 1", "setle_seconds: Unknown field"),
        ({}, "settle_seconds = ", "Cannot read .*jurat.toml"),
        ({}, 'bootstrap_key = "${JURAT_UNSET}"', "JURAT_UNSET.* is not set"),
    ],
)
def test_a_bad_setting_is_named(monkeypatch, tmp_path, variables, file, words):
    (tmp_path / "jurat.toml").write_text(file)
    for name, value in (variables | {"JURAT_CONFIG": str(tmp_path / "jurat.toml")}).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(JuratError, match=words) as raised:
        Settings.load()
    assert "tiny" not in str(raised.value)


def test_a_variable_wins_over_the_file_and_the_file_over_the_default(monkeypatch, tmp_path):
    (tmp_path / "jurat.toml").write_text('settle_seconds = 1\ntick_seconds = 2\ndata_dir = "~/data"')
    for name, value in {
        "JURAT_CONFIG": tmp_path / "jurat.toml",
        "JURAT_TICK_SECONDS": 0.5,
        "HOME": tmp_path,
    }.items():
        monkeypatch.setenv(name, str(value))
    settings = Settings.load()
    assert (settings.tick_seconds, settings.settle_seconds, settings.evaluation_timeout_seconds) == (
        0.5,
        1,
        300,
    )
    assert settings.data_dir == tmp_path / "data"


def test_the_local_key_is_never_sent_to_another_server(monkeypatch, tmp_path):
    monkeypatch.setenv("JURAT_DATA_DIR", str(tmp_path))
    with pytest.raises(JuratError, match="jurat dev"):
        connect()
    remember_local_server(tmp_path, "http://127.0.0.1:1", "local")
    assert (connect().url, connect().key) == ("http://127.0.0.1:1", "local")
    monkeypatch.setenv("JURAT_URL", "http://127.0.0.1:2")
    with pytest.raises(JuratError, match="Set JURAT_API_KEY"):
        connect()
