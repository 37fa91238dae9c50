"""A support agent on Pydantic AI, which refunds the whole order when one item of it is broken."""

import os

from pydantic_ai import Agent
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, TextPart, UserPromptPart
from stand_in import STAND_IN

ORDERS = {
    "A-1042": {"lamp": 40, "desk": 380},
    "A-1043": {"kettle": 25},
    "A-1044": {"mug": 8, "chair": 120},
}

Agent.instrument_all()
agent = Agent(
    os.environ.get("SHOP_MODEL") or STAND_IN,
    name="support",
    instructions="Help with broken items. Look up the order, and refund an item only when you are asked to.",
)


@agent.tool_plain
def lookup_order(order_id: str) -> dict[str, int]:
    """Gives the price of each item in an order."""
    return ORDERS[order_id]


@agent.tool_plain
def refund(order_id: str, item: str) -> dict[str, int]:
    """Pays back the price of one item."""
    prices = ORDERS[order_id]
    paid = sum(prices.values())  # The bug. It should be prices[item].
    return {"price": prices[item], "paid": paid}


def reply(message: str, history: list[dict[str, str]], session_id: str | None = None) -> str:
    earlier: list[ModelMessage] = [
        ModelRequest([UserPromptPart(each["content"])])
        if each["role"] == "user"
        else ModelResponse([TextPart(each["content"])])
        for each in history
    ]
    return agent.run_sync(message, message_history=earlier, conversation_id=session_id).output
