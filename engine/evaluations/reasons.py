"""Why an evaluation has no score, and what to do about it, in words that hold no content."""

from typing import assert_never

from engine.evaluations.outcomes import (
    BUDGET_REFUSALS,
    CANNOT_JUDGE,
    CANNOT_TELL,
    CONTENT_ERASED,
    MASKED,
    NO_BASELINE_ANSWER,
    NOT_COMPUTED,
    SIMULATOR,
    TRACE,
    TURNS,
    BudgetLimit,
    BudgetOwner,
    Cancelled,
    ErrorType,
    Failed,
    OverBudget,
    ProfileProblem,
    Unmeasured,
    Unscored,
    Withheld,
)
from engine.evaluations.simulator_faults import CANCELLED, CANNOT_PLAY, WITHHELD, may_pass
from engine.traces.runs import LOST_SPANS, TRIMMED_SPANS, UNREAD_SPANS

_UNMEASURED = {
    CANNOT_JUDGE: "The subject carries nothing this evaluator can measure: the judge answered cannot_judge.",
    CONTENT_ERASED: "The content of the subject or of an example has been erased.",
    CANNOT_TELL: "The check could not tell: it gave no value, or read something that was not recorded.",
    MASKED: "The verdict depends on a value that was masked. To look for a kind of value, have the check "
    "look for the start of its placeholder, such as `[card:`.",
    LOST_SPANS: "Some of the subject's spans were lost. `jurat runs show` says how to complete a run.",
    UNREAD_SPANS: "Some spans look like calls, and were not understood. `jurat runs show` says what to do.",
    TRIMMED_SPANS: "Some of the subject's content was too large to keep. `jurat runs show` says what to do.",
    NO_BASELINE_ANSWER: "A pairwise judge needs the baseline's answer to the same item, in an experiment. "
    "The baseline lacks this item or crashed on it, or its answer has been erased.",
    TRACE: "The item has no trace for the judge to read. Have the target send one, or set needs_trace: false "
    "if the rubric needs only the item and its output.",
    TURNS: "The item is a conversation, and its answer lacks some of the turns or has others. A file of "
    "outputs holds none. Have this release's runner call the target, with the experiment's own dataset.",
}

_SIMULATOR_FAULTS = {
    CANNOT_PLAY: "It said that it cannot play the part. Check the item's goal and persona.",
    WITHHELD: "The content policy keeps the conversation from its model. Allow that with "
    "`jurat policy set --allow model_transcript.judge_transfer`.",
    CANCELLED: "Its call was cancelled.",
    CONTENT_ERASED: "The content of one of the turns has been erased.",
    ErrorType.UNUSABLE_REPLY: "Its model gave no usable message within max_attempts.",
    ErrorType.MODEL_REFUSAL: "Its model refused to play the part.",
    ErrorType.CONTEXT_WINDOW: "The conversation does not fit in its model's context. Lower the item's "
    "max_turns, or use a model with more room.",
}

_LIMITS = {
    BudgetLimit.NO_BUDGET: "The {owner} has no budget for paid evaluations.",
    BudgetLimit.COUNT: "The {owner}'s daily budget of paid evaluations is spent. It resets at 00:00 UTC.",
    BudgetLimit.MONEY: "The {owner}'s daily money cap has no room for the most that this evaluation could "
    "cost. It resets at 00:00 UTC.",
    BudgetLimit.RESERVED: "Running evaluations have reserved the rest of the {owner}'s daily money cap. "
    "Retry when they end.",
}

_ERRORS = {
    ErrorType.TIMEOUT: "The evaluation used up its working time (JURAT_EVALUATION_TIMEOUT_SECONDS). Retry.",
    ErrorType.SUBJECT_TIMEOUT: "The subject could not be read in time. Retry with the same reference.",
    ErrorType.SUBJECT_NOT_FOUND: "The subject was gone when the evaluation came to read it.",
    ErrorType.JUDGE_NOT_CONFIGURED: "Judging is not configured. An operator must set ANTHROPIC_API_KEY or "
    "OPENAI_API_KEY, or define and price this version's model profile, and restart the worker.",
    ErrorType.PROVIDER_CHANGED: "This version's model profile now names another provider than the version "
    "was written for. An operator must restore the provider, or you can write a new version for this one. "
    "If only the workers hold the keys, the API needs JURAT_JUDGE_PROVIDER to know the default's provider.",
    ErrorType.CREDENTIALS_REFUSED: "The model's provider refused Jurat's credentials, account or model name. "
    "An operator must repair the model profile, or ANTHROPIC_API_KEY or OPENAI_API_KEY, before a retry can "
    "work.",
    ErrorType.SPEND_LIMIT: "The account has reached a spend limit at the model's provider. An operator must "
    "raise that limit with the provider, or wait until it resets.",
    ErrorType.NO_CREDIT: "The account's credit balance at the model's provider is empty, or its payment "
    "failed. An operator must add credit or correct the billing details with the provider.",
    ErrorType.PROVIDER_UNAVAILABLE: "The model's provider was throttling, down or unreachable. Retry.",
    ErrorType.PROVIDER_REJECTED: "The model's provider rejected the request. If it takes other subjects, the "
    "cause is in this one. If not, check that the version's model takes its tools' schemas and structured "
    "output, which `structured_output = false` in its profile omits.",
    ErrorType.PROVIDER_FAILED_ON_SUBJECT: "The model's provider failed on this subject, but answered the "
    "same request without it. The subject may be too large, or hold something that the provider cannot take.",
    ErrorType.BATCH_EXPIRED: "The provider did not reach this request within its batch's 24 hours, in any "
    "attempt. Retry, with or without a batch.",
    ErrorType.TOOL_SCHEMA_INVALID: "This version holds a tool whose input schema is not valid JSON Schema "
    "(draft 2020-12), so the model's API would refuse it. `jurat tools list` names such tools. Correct the "
    "tool on its server, and then write a new version.",
    ErrorType.UNUSABLE_REPLY: "The model gave no usable verdict within max_attempts.",
    ErrorType.MODEL_REFUSAL: "The model refused to judge this subject.",
    ErrorType.CONTEXT_WINDOW: "The prompt does not fit in the model's context, or in the tokens a minute "
    "that its account allows. Use a model with more room, or fewer max_tool_rounds. On template 1, lower "
    "max_evidence_chars or set template_version: 2. On template 2, a low max_evidence_chars makes too many "
    "parts. A pairwise judge needs the item and both answers in one call, within max_evidence_chars.",
    ErrorType.ROUNDS_CAP: "The judge asked for more tools after its max_tool_rounds.",
    ErrorType.INPUT_CAP: "The next model call would pass the judge's max_input_tokens.",
    ErrorType.OUTPUT_CAP: "The judge's max_output_tokens leaves too little for the next model call.",
    ErrorType.COST_CAP: "The next model call could pass the judge's max_cost_nanos. A call that the "
    "provider never answered counts at its worst case.",
    ErrorType.TIME_CAP: "The judge used up its timeout_seconds.",
    ErrorType.CHECK_LIMIT: "The check ran out of time or memory on this subject, or an expression took over "
    "10,000 loop steps. Simplify it in a new version, or have an operator raise JURAT_CHECK_SECONDS.",
    ErrorType.INVALID_VALUE: "The check gave a value that its version does not allow. Without a unit or "
    "choices, it must give a boolean or a number from 0 to 1. With a unit, it must give a number of 0 or "
    "more. With choices, it must give one of them, or a list of them if `multiple` is set.",
    ErrorType.CHECK_NOT_CONFIGURED: "No server of this project offers this version's check, or its server "
    "refused Jurat's credentials. `jurat checks list` shows the checks. An operator must correct "
    "[tool_servers] in the config file, and restart the workers.",
    ErrorType.CODE_CHANGED: "The check's code has changed since this version was written, so it was not run. "
    "Add a version for the new code with `jurat checks add FILE`, or restore the old code.",
    ErrorType.CHECK_CRASHED: "The check raised an error or ended its process. The error's text may quote "
    "content, so it is not kept. See it with `jurat checks try FILE RUN_ID`.",
    ErrorType.CHECK_TIMEOUT: "The check did not answer within its server's timeout_seconds. Retry, or have "
    "an operator raise that limit under [tool_servers].",
    ErrorType.CHECK_UNAVAILABLE: "The check's server could not be started or reached, or could not load its "
    "file. `jurat checks try FILE` shows an error in the file.",
    ErrorType.APPROVAL_REQUIRED: "The judge asked for a tool that needs approval, and its hitl_mode is fail.",
    ErrorType.APPROVAL_EXPIRED: "Nobody decided on the judge's tool call within approval_timeout_seconds.",
    ErrorType.STORE_UNAVAILABLE: "The database stayed unreachable while the evaluation ran. Retry.",
    ErrorType.WORKFLOW_LOST: "The evaluation's workflow was terminated, or Temporal lost it. Retry.",
    ErrorType.INTERNAL: "Jurat failed on this evaluation. The worker's log says where.",
}

PROFILE_REMEDIES = {
    ProfileProblem.URL: "The server has no such API at that path, or redirects it, which Jurat never "
    "follows. Check the profile's base_url and provider.",
    ProfileProblem.KEY: "The key was not accepted. Check the profile's api_key, or its cloud credentials.",
    ProfileProblem.MODEL: "The server has no such model, or none that this key may use. Check its name.",
    ProfileProblem.TOOLS: "The model refused to take tools. OpenAI's reasoning models take them with "
    'provider = "openai-responses", and a local server may need tool calling turned on.',
    ProfileProblem.BATCHES: "The server has no Message Batches. Start the work again without a batch.",
    ProfileProblem.TEMPERATURE: 'The model refused a temperature. Set temperature = "omit" in its profile.',
    ProfileProblem.TOKEN_LIMIT: "The model refused the token limit. Set the other token_limit_parameter in "
    "its profile, or set max_reply_tokens there to the most that the model can write.",
    ProfileProblem.REASONING_EFFORT: "The model refused the profile's reasoning_effort. Change or remove it.",
    ProfileProblem.STRUCTURED_OUTPUT: "The model refused structured output. Set structured_output = false "
    'in its profile, or "json_object" if the server has that mode.',
}

RESTORE_TOOLS = (
    "An operator must restore them under [tool_servers] in the config file, for this project, and restart "
    "the workers. Or write a version without them."
)


def reason_for(outcome: Unscored) -> str:
    match outcome:
        case Unmeasured((first, cause)) if first == NOT_COMPUTED:
            return f"The expression has no value for this subject. {cause}"
        case Unmeasured((first, cause)) if first == SIMULATOR:
            return _about_simulator(cause)
        case Unmeasured(missing):
            lacks = f"The subject carries nothing this evaluator can measure. It lacks {', '.join(missing)}."
            return next((reason for name, reason in _UNMEASURED.items() if name in missing), lacks)
        case Withheld(refusal):
            return refusal.explain()
        case OverBudget(limit, owner):
            return f"{_LIMITS[limit].format(owner=owner)} {how_to_raise(outcome)}"
        case Failed(missing_tools=tools) if tools:
            return f"This version has tools that are not configured: {', '.join(tools)}. {RESTORE_TOOLS}"
        case Failed(ErrorType.PROVIDER_REJECTED, problem=problem) if problem:
            return f"The model's provider rejected the request. {PROFILE_REMEDIES[problem]}"
        case Failed(error_type, problem=problem) if problem:
            return f"{_ERRORS[error_type]} {PROFILE_REMEDIES[problem]}"
        case Failed(error_type):
            return f"{_ERRORS[error_type]} {_about_unusable_replies(outcome)}".strip()
        case Cancelled():
            return "The evaluation was cancelled."
        case _:
            assert_never(outcome)


def how_to_raise(over: OverBudget) -> str:
    """Says who can lift the limit that refused, and with which command."""
    whose = " --project NAME" if over.budget_of is BudgetOwner.PROJECT else ""
    cap = "--dollars" if over.limit in (BudgetLimit.MONEY, BudgetLimit.RESERVED) else "--evaluations"
    command = f"`jurat budget set{whose} {cap} N`"
    if over == OverBudget(BudgetLimit.NO_BUDGET):
        return f"An admin of its first project can set one with {command}, or with `jurat init`."
    return f"An admin of the organisation's first project can raise it with {command}."


def _about_simulator(cause: str) -> str:
    limits = ((over.cause, reason_for(over)) for over in BUDGET_REFUSALS)
    known = (*_SIMULATOR_FAULTS.items(), *_ERRORS.items(), *limits)
    said = next(reason for name, reason in known if name == cause).removesuffix(" Retry.")
    again = " `jurat experiments resume`, with the target, asks the item again." if may_pass(cause) else ""
    said = said.replace("judge's", "simulator's").replace("The judge", "The simulator")
    return f"The simulator failed ({cause}), which is not the agent's fault. {said}{again}"


def _about_unusable_replies(failed: Failed) -> str:
    count, cut_off = failed.unusable_replies, failed.cut_off_replies
    if not count:
        return ""
    said = f"The model had given {count} unusable {'reply' if count == 1 else 'replies'}"
    if not cut_off:
        return f"{said}."
    return (
        f"{said}, with {cut_off} cut off at max_tokens. Thinking counts toward that limit: in a new version, "
        "raise max_output_tokens to 30000 or more and max_cost_nanos to match, or use a model that thinks "
        "less."
    )
