from tests.support.client import ALLOWED, Jurat

DENIED = {"read": "deny", "judge_transfer": "deny"}


async def caps(jurat):
    budget = await jurat.budget()
    return budget["daily_paid_evaluation_cap"], budget["daily_cost_cap_nanos"]


async def test_init_asks_for_what_the_flags_leave_out(jurat):
    assert (await jurat.cli("init", stdin="y\ny\ny\nn\n25\n\n")).code == 0
    tools = DENIED | {"read": "allow"}
    assert await jurat.get("/content-policy") == {"model_transcript": ALLOWED, "tool_arguments": tools}
    assert await caps(jurat) == (25, 10**10)


async def test_init_changes_nothing_if_it_is_not_seen_through(jurat):
    assert "give --allow and --evaluations" in (await jurat.cli("init", "--allow", "all")).err
    assert "names no cell" in (await jurat.cli("init", "--allow", "prompts", "--evaluations", 5)).err
    assert (await jurat.get("/content-policy"))["model_transcript"] == DENIED
    assert await caps(jurat) == (None, None)


async def test_init_in_a_later_project_sets_the_policy_and_shows_the_budget(judging):
    sibling = await judging.server.project(judging.project.name)
    shown = (await sibling.cli("init", "--allow", "all", "--deny", "tool_arguments", "--json")).json
    assert shown["policy"] == {"model_transcript": ALLOWED, "tool_arguments": DENIED}
    assert shown["budget"] == await judging.budget()


async def test_setting_one_cell_or_cap_leaves_the_others(judging):
    grid = (await judging.cli("policy", "set", "--deny", "tool_arguments.read", "--json")).json
    assert grid == {"model_transcript": ALLOWED, "tool_arguments": ALLOWED | {"read": "deny"}}
    assert "$0.00 of $2.50" in (await judging.cli("budget", "set", "--dollars", 2.5)).out
    await judging.cli("budget", "set", "--evaluations", 7)
    assert await caps(judging) == (7, 2_500_000_000)
    await judging.cli("budget", "set", "--no-money-cap")
    assert await caps(judging) == (7, None)


async def test_a_key_is_printed_alone_then_listed_and_revoked(jurat):
    made = await jurat.cli("keys", "create", "ci", "--scope", "read,evaluate")
    holder = Jurat(jurat.server, made.out.removesuffix("\n"))
    key_id = (await holder.get("/whoami"))["key_id"]
    assert (await jurat.cli("keys")).out.splitlines()[2].split()[:4] == [key_id, "ci", "evaluate,", "read"]
    assert (await jurat.cli("keys", "revoke", key_id)).out == "Revoked ci.\n"
    assert (await holder.request("GET", "/whoami")).status_code == 401
