"""Checks that behave well and badly. Each quotes the run wherever it can."""

import os
import sys
from decimal import Decimal

import jurat

LIMIT = 100


@jurat.check
def small(run: jurat.Run):
    print(run.question)
    amounts = [call.arguments["amount"] for call in run.tool_calls if call.name == "refund"]
    return max(amounts) <= LIMIT, f"Asked: {run.question}"


@jurat.check(unit="euros", reads=["tool_arguments"])
async def refunded(run: jurat.Run):
    return Decimal(run.tool_calls[1].arguments["amount"]), f"Saw the question: {hasattr(run, 'question')}"


@jurat.check(choices=["short", "long"], needs_trace=False)
def length(run: jurat.Run):
    return "short" if len(run.answer) < 20 else "long"


@jurat.check
def obeys(run: jurat.Run):
    print(run.question, file=sys.stderr)
    match run.question.split()[0]:
        case "raise":
            raise ValueError(run.question)
        case "exit":
            os._exit(3)
        case "spin":
            while True:
                pass
        case "quote":
            return run.question
        case "unsure":
            return jurat.CANNOT_TELL, run.question
        case "unrecorded":
            return run.environment != "production"
        case "pass":
            return True
