import pytest
import typer

from cli.main import build, with_default_command


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *(
            (group, f"{group} list")
            for group in ("results", "evaluators", "evaluations", "approvals", "keys")
        ),
        ("budget", "budget show"),
        ("policy --json", "policy show --json"),
        ("results --label fail --json", "results list --label fail --json"),
        *(
            (same, same)
            for same in ("", "--help", "results --help", "budget set", "keys lsit", "orgs", "dev")
        ),
    ],
)
def test_a_bare_group_runs_its_list_or_show(typed, meant):
    assert with_default_command(typer.main.get_group(build()), typed.split()) == meant.split()
