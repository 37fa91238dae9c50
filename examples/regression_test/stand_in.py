"""Rules that stand in for the agent's model, so that the example needs no key."""

import re

from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models.function import AgentInfo, FunctionModel


def _next_part(messages: list[ModelMessage]) -> TextPart | ToolCallPart:
    parts = [part for message in messages for part in message.parts]
    said = [str(part.content) for part in parts if isinstance(part, UserPromptPart)]
    if not (broken := re.search(r"(\w+) in order (A-\d+)", " ".join(said))):
        return TextPart("Which item do you mean, and what is the order's number?")
    item, order_id = broken.groups()
    if not isinstance(last := parts[-1], ToolReturnPart):
        if "refund" in said[-1].lower():
            return ToolCallPart("refund", {"order_id": order_id, "item": item})
        return ToolCallPart("lookup_order", {"order_id": order_id})
    if last.tool_name == "refund":
        return TextPart(f"I have paid back ${last.model_response_object()['paid']} for the {item}.")
    return TextPart(f"I am sorry about the {item}. Would you like a new one, or your money back?")


def _respond(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    return ModelResponse([_next_part(messages)])


STAND_IN = FunctionModel(_respond, model_name="stand-in")
