"""The errors that this package raises. Each is a `JuratError`."""

from typing import Any

OWN_ERROR = 2
"""The exit code when Jurat itself fails. CI reads 1 as a failed gate, and 3 as an inconclusive one."""


class JuratError(Exception):
    """A failure that a person can act on. Its message names the cause and the remedy.

    A command prints the message, and exits with `exit_code`.
    """

    def __init__(self, message: str, exit_code: int = 1) -> None:
        super().__init__(message)
        self.exit_code = exit_code


class Unreachable(JuratError):
    """The server did not answer, or not as Jurat does."""


class Refused(JuratError):
    """The server answered with a problem document. `code` is stable, and `status` is HTTP's."""

    def __init__(self, status: int, problem: Any) -> None:
        message = f"{problem['detail']} ({status} {problem['code']})"
        super().__init__(message, OWN_ERROR if status == 500 else 1)
        self.status, self.problem = status, problem
        self.code: str = problem["code"]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.status, self.problem)


class NoResult(JuratError):
    """An evaluation that was waited for has no result. `state` says whether it ended, and how."""

    def __init__(self, message: str, evaluation_id: str, state: str) -> None:
        super().__init__(message)
        self.evaluation_id, self.state = evaluation_id, state

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.evaluation_id, self.state)


class NoRecordedCall(JuratError):
    """A target asked for the result of a tool call that the item did not record."""


class RecordedToolError(JuratError):
    """The recorded call had failed. The message is what the tool said then."""
