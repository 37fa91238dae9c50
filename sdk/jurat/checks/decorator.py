"""The `check` decorator, which marks a function as an evaluator and leaves it an ordinary function."""

from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any, Literal, TypeVar, overload

Function = TypeVar("Function", bound=Callable[..., Any])

DECLARED = "__jurat_check__"
"""The attribute of a marked function that holds its evaluator's config."""


class _CannotTell(Enum):
    CANNOT_TELL = "cannot_tell"


CANNOT_TELL = _CannotTell.CANNOT_TELL
"""Return this to leave a subject unmeasured. None is an error, since it is usually a missing return."""


@overload
def check(function: Function, /) -> Function: ...
@overload
def check(
    *,
    pass_threshold: float = ...,
    unit: str = ...,
    choices: Iterable[str] = ...,
    multiple: bool = ...,
    subject_kind: Literal["run", "step", "session"] = ...,
    reads: Iterable[Literal["model_transcript", "tool_arguments"]] = ...,
    needs_trace: bool = ...,
) -> Callable[[Function], Function]: ...
def check(function: Any = None, /, **config: Any) -> Any:
    """Marks a function that takes a `Run`, and returns a value or a pair of a value and an explanation.

    The value is True or False, a number from 0 to 1, or `CANNOT_TELL`. A number passes at `pass_threshold`,
    which is 1 unless given. With a `unit` the value is a measurement. With `choices` it is one of them, or
    with `multiple` a list of them. `reads` limits the kinds of content that the function is sent.
    `needs_trace=False` spares an experiment the wait for each item's trace.
    """
    for name in config.keys() & {"choices", "reads"}:
        if isinstance(config[name], str):
            raise TypeError(f"{name} takes a list, as in {name}=[{config[name]!r}].")
        # A set has no order, and the evaluator's digest must not change from run to run.
        values = sorted(config[name]) if isinstance(config[name], set | frozenset) else config[name]
        config[name] = [each.value if isinstance(each, Enum) else each for each in values]

    def mark(marked: Function) -> Function:
        setattr(marked, DECLARED, config)
        return marked

    return mark if function is None else mark(function)
