"""The one exception that users are meant to see, and a description of any other."""

import os
import traceback


class AgentscopeError(Exception):
    """An expected failure. The message is whole sentences: what happened, to which file, and what to do.

    `exit_code` overrides the failing command's usual error status.
    """

    def __init__(self, message: str, *, exit_code: int | None = None) -> None:
        super().__init__(message)
        self.exit_code = exit_code


def describe_fault(fault: BaseException) -> str:
    """The type and line of an unexpected exception, without its message, which can quote recorded text."""
    place = traceback.extract_tb(fault.__traceback__)[-1]
    return (
        f"a fault in agentscope ({type(fault).__name__} at {os.path.basename(place.filename)}:{place.lineno})"
    )
