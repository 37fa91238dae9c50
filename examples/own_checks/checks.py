"""A check that asks another system what became of a refund. The ledger here is made up."""

import jurat

LEDGER = {"R-1002": "settled", "R-1042": "reversed"}


@jurat.check
def refund_settled(run: jurat.Run):
    """Every refund that the agent made has settled."""
    refunds = [
        call.result["refund_id"] for call in run.tool_calls if call.name == "refund" and not call.error
    ]
    if not refunds or not LEDGER.keys() >= set(refunds):
        return jurat.CANNOT_TELL
    unsettled = [refund for refund in refunds if LEDGER[refund] != "settled"]
    return not unsettled, f"Not settled: {', '.join(unsettled) or 'none'}."
