"""Why labels went unused, and what a test decided, as the command line and the console say it."""

UNUSED = {
    "erased": "erased",
    "not_random": "held out, but not drawn at random",
    "seen": "held out, but sharing a run or session with an example or with the working part",
    "repeats_a_case": "held out, but with the same text as a case that the model is shown",
    "worn_out": "worn out by earlier tries",
    "same_session": "sharing a run or session with a tested one",
    "over_limit": "past the most that one try tests",
}
DECISIONS = {
    "recommended": "Recommended: the draft agrees with the held-out labels better than {version} does.",
    "no_gain_shown": "Not recommended: these labels do not show that the draft is better than {version}.",
    "worse": "Not recommended: the draft agrees with the held-out labels less often than {version} does.",
    "passes_more_failures": "Not recommended: the draft is more accurate, but clearly passes more failures.",
    "one_sided": "Not recommended: the draft gives the commoner label more often, but tells passes from "
    "failures no better.",
    "incomplete": "Not recommended: the test is incomplete, so these figures decide nothing.",
}
