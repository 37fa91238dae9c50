"""No container runs here. Compose checks the file, and Jurat's commands in it run as plain processes."""

import asyncio
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
from contextlib import aclosing

import pytest
import yaml
from temporalio.client import Client

from clients.temporal import Orchestrator
from engine.checks import CheckStatus
from server.embedded.program import find_temporal
from server.embedded.server import _DYNAMIC_CONFIG
from services.doctor import CheckupRequest, check_temporal
from tests.support.client import GROUNDED, Jurat
from tests.support.server import ROOT, Process, Server
from tests.support.spans import support_run
from tests.support.waiting import until

REQUIRED = os.environ.get("JURAT_TEST_REQUIRE_COMPOSE")
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
SECRETS = {
    name: secrets.token_hex(12)
    for name in ("POSTGRES_PASSWORD", "JURAT_DB_PASSWORD", "TEMPORAL_DB_PASSWORD", "JURAT_BOOTSTRAP_KEY")
}


@pytest.fixture(scope="module")
def compose_config():
    commands = (
        command for command in (["docker", "compose"], ["docker-compose"]) if shutil.which(command[0])
    )
    working = (c for c in commands if subprocess.run([*c, "version"], capture_output=True).returncode == 0)
    if not (command := next(working, None)):
        excuse = pytest.fail if REQUIRED else pytest.skip
        excuse("Neither `docker compose` nor `docker-compose` is installed.")

    def config(variables):
        arguments = [*command, "--env-file", os.devnull, "config", "--format", "json"]
        env = {name: os.environ.get(name, "") for name in ("PATH", "HOME")} | variables
        return subprocess.run(arguments, cwd=ROOT, env=env, capture_output=True, text=True)

    return config


def test_every_service_is_pinned_non_root_checked_and_published_only_on_loopback(compose_config):
    ran = compose_config(SECRETS | {"ANTHROPIC_API_KEY": "dummy"})
    assert (ran.returncode, ran.stderr) == (0, "")
    services = json.loads(ran.stdout)["services"]
    for name, service in services.items():
        assert "build" in service or re.search(r":\d+\.\d+", service["image"]), name
        assert service["user"] not in ("0", "root"), name
        assert "healthcheck" in service or service.get("restart") != "unless-stopped", name
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ())), name
        assert all((ROOT / v["source"]).exists() for v in service.get("volumes", ()) if v["type"] == "bind")
    assert [name for name, each in services.items() if "dummy" in each["environment"].values()] == ["worker"]


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(compose_config, missing):
    ran = compose_config({name: value for name, value in SECRETS.items() if name != missing})
    assert ran.returncode != 0
    assert missing in ran.stderr


def test_temporal_is_tuned_as_the_embedded_one_is():
    tuned = yaml.safe_load((ROOT / "deploy/temporal.yaml").read_text())
    assert {f"{name}={json.dumps(entry['value'])}" for name, [entry] in tuned.items()} == set(_DYNAMIC_CONFIG)


@pytest.mark.slow
async def test_the_commands_of_the_file_score_a_run_as_separate_processes(
    tmp_path, database_url, temporal, model
):
    namespace = f"compose-{secrets.token_hex(4)}"
    await prepare_namespace(temporal.address, namespace)
    orchestrator = Orchestrator(await Client.connect(temporal.address, namespace=namespace), "jurat")

    async def has_its_attributes():
        return (await check_temporal(orchestrator, CheckupRequest(wait_seconds=1)))[
            0
        ].status is CheckStatus.OK

    await until(has_its_attributes)
    given = SECRETS | {"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": model.url}
    outside = {
        "PYTHONPATH": str(ROOT),
        "PYTHONUNBUFFERED": "1",
        "JURAT_CONFIG": str(ROOT / "deploy/jurat.toml"),
        "JURAT_DATABASE_URL": database_url,
        "JURAT_TEMPORAL_ADDRESS": temporal.address,
        "JURAT_TEMPORAL_NAMESPACE": namespace,
        "JURAT_METRICS_HOST": "127.0.0.1",
        "JURAT_METRICS_PORT": "0",
        "JURAT_GRPC_PORT": "0",
        "JURAT_SETTLE_SECONDS": "0",
    }
    async with aclosing(Server(tmp_path, database_url, model.url, temporal.address)) as server:

        def start(name, *more):
            program, *arguments = SERVICES[name]["command"]
            assert program == "jurat"
            env = {**os.environ, **environment(name, given), **outside}
            server.processes.append(Process([*arguments, *more], env, tmp_path / f"{name}.log"))
            return server.processes[-1]

        await start("migrate").says("is current")
        api, worker = start("api", "--host", "127.0.0.1", "--port", "0"), start("worker")
        server.url, api_port = (await api.says(r"serving at (http://\S+:(\d+))")).groups()
        metrics_port = (await worker.says(r'"port": (\d+)'))[1]
        await worker.says("worker started")
        assert await is_healthy("api", api_port) and await is_healthy("worker", metrics_port)

        jurat = await Jurat(server, SECRETS["JURAT_BOOTSTRAP_KEY"]).allow_judging()
        assert (await jurat.result(GROUNDED, await jurat.ingest(support_run())))["score"] == 0.9
        assert (await jurat.post("/checkup", {"wait_seconds": 60}))["healthy"]
        assert await asyncio.gather(api.stop(), worker.stop()) == [0, 0]


def environment(service, given):
    def interpolated(value):
        return re.sub(r"\$\{(\w+)[^}]*\}", lambda match: given.get(match[1], ""), value)

    return {name: interpolated(value) for name, value in SERVICES[service]["environment"].items()}


async def prepare_namespace(address, namespace):
    """Twice, as every `up` runs it again."""
    shell, script = SERVICES["temporal-namespace"]["command"]
    path = f"{(await find_temporal()).parent}{os.pathsep}{os.environ['PATH']}"
    env = {**os.environ, "PATH": path, "TEMPORAL_ADDRESS": address, "TEMPORAL_NAMESPACE": namespace}
    for _ in range(2):
        assert await succeeds(shell, f"{ROOT}{script}", env=env)


async def is_healthy(service, port):
    *_, code = SERVICES[service]["healthcheck"]["test"]
    return await succeeds(sys.executable, "-c", re.sub(r":\d+/", f":{port}/", code), env={})


async def succeeds(*command, env):
    return await (await asyncio.create_subprocess_exec(*command, env=env)).wait() == 0
