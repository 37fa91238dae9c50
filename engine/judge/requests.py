"""Builds the request that continues a judge's conversation, within its caps, and prices it beforehand.

The token caps go by an estimate. The money cap goes by a bound: no token is shorter than a byte.
"""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace

from engine.evaluations.outcomes import ErrorType, Failed, Halt
from engine.judge.context_window import estimate_tokens, reply_tokens
from engine.judge.conversation import Conversation
from engine.judge.messages import ModelRequest, StopReason
from engine.judge.prompt_templates.catalog import template_of
from engine.usage import Usage

MAX_TOKENS_AFTER_CUT_OFF = 21_333
"""The most that Anthropic's SDK allows without streaming: ten minutes, at 128,000 tokens an hour."""
_MIN_OUTPUT_TOKENS = 64
"""A call with less room than this is not worth paying for."""
_USUAL_REPLY_TOKENS = 1000

Price = Callable[[Usage], int]
Measure = Callable[[ModelRequest], int]
"""Gives the size of a request's prompt in bytes."""


def next_request(
    conversation: Conversation, price: Price, measure: Measure, spent_nanos: int
) -> tuple[ModelRequest, int]:
    """Returns the next request and its worst-case cost. Raises Halt if it could exceed a cap."""
    judge, prompt, used = conversation.judge, conversation.prompt, conversation.usage
    tools = () if conversation.is_reading_parts else prompt.tools
    schema, messages = template_of(judge).reply_schema(judge), tuple(conversation.messages())
    request = ModelRequest(judge.model, prompt.system, messages, tools, schema, 0, cache=bool(tools))
    size, replies = measure(request), conversation.replies_to_message
    last = replies[-1].usage.input_tokens if replies else 0
    estimate, bound = max(estimate_tokens(size), last), max(size, last)
    # A run that is too long for the cap fails now, and not after most of its parts have been paid for.
    if used.input_tokens + estimate + _later_calls(conversation).input_tokens > judge.max_input_tokens:
        raise Halt(Failed(ErrorType.INPUT_CAP))

    # A reply that was cut off would be cut off again, unless it gets more room.
    cut_off = [reply.usage.output_tokens for reply in replies if reply.stop_reason is StopReason.MAX_TOKENS]
    least = max(cut_off, default=0) + _MIN_OUTPUT_TOKENS
    # The limit then goes straight to the maximum, since only the tokens used are paid for.
    limit = MAX_TOKENS_AFTER_CUT_OFF if cut_off else reply_tokens(prompt.context_tokens)
    max_tokens = min(limit, judge.max_output_tokens - used.output_tokens)
    if max_tokens < min(least, judge.max_output_tokens):
        raise Halt(Failed(ErrorType.OUTPUT_CAP))
    # Some servers refuse a limit that the context has no room for, and others silently cut the prompt.
    if prompt.context_tokens:
        if prompt.context_tokens - estimate < least:
            raise Halt(Failed(ErrorType.CONTEXT_WINDOW))
        max_tokens = min(max_tokens, prompt.context_tokens - estimate)

    def worst_case(output_tokens: int) -> int:
        return price(Usage(bound, output_tokens, cache_write_tokens=bound if request.cache else 0))

    if worst_case(max_tokens) > (nanos_left := judge.max_cost_nanos - spent_nanos):
        max_tokens = bisect_right(range(max_tokens), nanos_left, key=worst_case) - 1
        if max_tokens < least:
            raise Halt(Failed(ErrorType.COST_CAP))
    return replace(request, max_tokens=max_tokens), worst_case(max_tokens)


def nanos_to_reserve(conversation: Conversation, price: Price, measure: Measure) -> int:
    """The money that the evaluation should hold, with what it has spent. Raises Halt as `next_request` does.

    That is the next call's worst case, and the likely cost of the parts after it. A judge with tools holds
    as much again for its next round. A call that needs more than is held reserves more first.
    """
    spent, cap = conversation.cost_nanos, conversation.judge.max_cost_nanos
    _, worst_case = next_request(conversation, price, measure, spent)
    later = _later_calls(conversation)
    if later.input_tokens and spent + price(Usage(later.input_tokens)) > cap:
        raise Halt(Failed(ErrorType.COST_CAP))
    calls = 2 if conversation.prompt.tools else 1
    return min(cap, spent + calls * worst_case + (price(later) if later.input_tokens else 0))


def _later_calls(conversation: Conversation) -> Usage:
    """Estimates the tokens of the calls that are sure to follow the next one."""
    prompt = conversation.prompt
    later = [*prompt.parts, prompt.message][len(conversation.notes) + 1 :]
    size = sum(len(prompt.system.encode()) + len(message.encode()) for message in later)
    return Usage(estimate_tokens(size), _USUAL_REPLY_TOKENS * len(later))
