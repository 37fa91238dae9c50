import json
import socket

from cli.stand_in import replies
from tests.support.client import GROUNDED
from tests.support.spans import support_run


def by_status(report, status):
    return {check["name"]: check for check in report["checks"] if check["status"] == status}


async def doctor(jurat, *arguments, **env):
    ran = await jurat.cli("doctor", "--json", *arguments, **env)
    report = json.loads(ran.out)
    assert ran.code == (0 if report["healthy"] else 1), ran.err
    assert all(check["remedy"] for check in by_status(report, "failed").values())
    return report


async def test_a_sound_server_passes_by_its_workers_key_and_not_the_shells(judging, model):
    report = await doctor(judging, "--wait", 60, ANTHROPIC_API_KEY="")
    names = ["server", "database", "schema", "temporal", "worker", "judge", "prices", "tool servers"]
    assert list(by_status(report, "ok")) == [*names, "policy", "budget"]
    assert (report["healthy"], model.requests) == (True, [])


async def test_no_policy_and_no_budget_are_only_warnings(jurat):
    report = await jurat.post("/checkup", {"wait_seconds": 60})
    assert (report["healthy"], list(by_status(report, "warning"))) == (True, ["policy", "budget"])


async def test_refused_credentials_fail_until_a_call_works(judging, model):
    model.enqueue(replies.error(401), replies.error(401, "private-words"))
    await judging.evaluate(GROUNDED, await judging.ingest(support_run()))
    assert "credentials" in by_status(await judging.post("/checkup", {"wait_seconds": 60}), "failed")
    calling = {"wait_seconds": 60, "call_model": True}
    report = await judging.post("/checkup", calling)
    assert by_status(report, "failed")["judge"]["detail"].endswith("answered 401.")
    assert (await judging.post("/checkup", calling))["healthy"]


async def test_a_checkup_takes_an_admin(jurat):
    reader = await jurat.with_scopes("read")
    assert (await reader.request("POST", "/checkup", json={})).status_code == 403


async def test_with_the_server_down_a_worker_is_still_asked(jurat):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        report = await doctor(jurat, "--wait", 60, JURAT_URL=url, ANTHROPIC_API_KEY="")
    assert list(by_status(report, "failed")) == ["server"]
    assert {"database", "schema", "temporal", "worker", "judge"} <= by_status(report, "ok").keys()


async def test_each_broken_part_fails_with_its_remedy(jurat, tmp_path):
    (tmp_path / "jurat.toml").write_text(f"[tool_servers.orders]\ncommand = ['{tmp_path}/absent']\n")
    report = await doctor(
        jurat,
        *("--wait", 1),
        JURAT_URL="",
        JURAT_DATA_DIR=str(tmp_path),
        JURAT_CONFIG=str(tmp_path / "jurat.toml"),
        JURAT_DATABASE_URL=f"sqlite:///{tmp_path}/empty.db",
        JURAT_TEMPORAL_TASK_QUEUE="deserted",
        JURAT_JUDGE_MODEL="unheard-of",
        ANTHROPIC_API_KEY="",
    )
    remedies = {
        "schema": "jurat migrate",
        "worker": "jurat worker",
        "judge": "ANTHROPIC_API_KEY",
        "prices": '[prices."unheard-of"]',
        "tool servers": "[tool_servers.orders]",
    }
    failures = by_status(report, "failed")
    assert failures.keys() == remedies.keys()
    assert all(remedy in failures[name]["remedy"] for name, remedy in remedies.items())


async def test_a_database_that_is_down_and_a_missing_namespace_are_told_without_the_password(jurat, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgresql://jurat:private-word@127.0.0.1:{closed.getsockname()[1]}/jurat"
        settings = {"JURAT_DATABASE_URL": url, "JURAT_TEMPORAL_NAMESPACE": "absent", "JURAT_CONFIG": ""}
        ran = await jurat.cli("doctor", JURAT_URL="", JURAT_DATA_DIR=str(tmp_path), **settings)
    assert (ran.code, ran.out.splitlines()[-1]) == (1, "2 checks failed.")
    assert "JURAT_DATABASE_URL" in ran.out and "Create the namespace" in ran.out
    assert "private-word" not in ran.out + ran.err
