"""The one exception that users are meant to see."""


class AgentscopeError(Exception):
    """An expected failure. The message is one line that names the cause and, if there is one, the fix.

    `exit_code` overrides the failing command's usual error status.
    """

    def __init__(self, message: str, *, exit_code: int | None = None) -> None:
        super().__init__(message)
        self.exit_code = exit_code
