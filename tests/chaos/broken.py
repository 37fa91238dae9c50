"""The `jurat` command with faults put in on purpose, to show that the checks can fail."""

from dataclasses import replace

import structlog

from activities.evaluation import judge_turn
from cli.main import main
from clients.mcp.servers import ToolServers
from engine.budget import Allowance
from engine.traces import packs
from store.evaluations import conversations
from store.tenancy import budgets
from tests.chaos.model import PLANTED

BREACHED = {
    "every_acknowledged_span_is_stored",
    "every_evaluation_ended",
    "one_result_and_one_charge",
    "no_cap_was_passed",
    "no_reservation_is_left",
    "no_gated_tool_ran_unapproved",
    "no_content_is_in_a_history",
    "no_content_is_in_a_log",
}


def sabotage():
    pack, plan_round = packs.pack, judge_turn._plan_round

    async def nothing(*_):
        pass

    def lose_a_span(records):
        return pack(records[:1] + records[2:])

    def tell_everyone(job, conversation, asked, policy):
        progress, arguments = plan_round(job, conversation, asked, policy), str(asked.calls[0].arguments)
        assert PLANTED in arguments
        structlog.get_logger("activities").warning("tool call", arguments=arguments)
        return replace(progress, calls=tuple(replace(call, tool_name=arguments) for call in progress.calls))

    async def book_twice(conn, organisation_id, project_id, day, change, book=budgets._book):
        await book(conn, organisation_id, project_id, day, replace(change, consumed=2 * change.consumed))

    packs.pack, judge_turn._plan_round, budgets._book = lose_a_span, tell_everyone, book_twice
    budgets.settle = conversations.delete = nothing
    Allowance.refusal = lambda *_: None
    ToolServers.requires_approval = lambda *_: False


if __name__ == "__main__":
    sabotage()
    main()
