"""What templates 1 and 2 tell a judge of a dataset item. Stored versions pin this wording too."""

from engine.evaluations.subjects import Case

_ONE_ANSWER = 'Under "case", the entry with the role "output" is the answer to judge.'
_CONVERSATION = (
    'Under "case" is a conversation. It begins with the entry with the role "input", goes on in the entries '
    'that have a "turn", and ends with the "output". Judge what the agent did in all of its turns.'
)
_HISTORY = (
    'The entries with the role "history" were said before the "input". Use them as context, and do not '
    "score them."
)


def about_case(case: Case) -> str:
    """Tells a judge how to read the case's entries."""
    notes = [_CONVERSATION if case.item.is_conversation else _ONE_ANSWER]
    return " ".join([*notes, _HISTORY] if case.item.history else notes)
