"""A process that no kernel saw, and that a step's command implies."""

from dataclasses import dataclass

from agentscope.model.run import Process


@dataclass(slots=True, kw_only=True)
class InferredProcess(Process):
    """Its `exit_code` is None if the transcript does not settle it, and 0 or 1 if only its output does."""

    has_stated_status: bool = False
    output: str = ""
    """Its step's output, if that can be its own."""


def stated_status(process: Process) -> int | None:
    """The exit status, unless it was only inferred from the output."""
    return (
        None if isinstance(process, InferredProcess) and not process.has_stated_status else process.exit_code
    )
