"""Record what an AI agent really did, and check it against what the agent said.

    with agentscope.open_recording("run.duckdb") as recording:
        for finding in recording.findings():
            print(finding.severity, finding.message)

Names are imported on first use, because every command and the privileged collector import this package.
"""

# Importing `typing` for this one name would cost more than all the rest of the module.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from agentscope.errors import AgentscopeError
    from agentscope.model.conclusions import Claim, Finding, Hop
    from agentscope.model.run import Gap, Process, RecordedStep, Run
    from agentscope.recordings import open_recording
    from agentscope.store.recording import Recording

__all__ = [
    "AgentscopeError", "Claim", "Finding", "Gap", "Hop", "Process", "RecordedStep", "Recording", "Run",
    "open_recording",
]  # fmt: skip

_MODULES = {
    "AgentscopeError": "errors",
    "open_recording": "recordings",
    "Recording": "store.recording",
    **dict.fromkeys(("Claim", "Finding", "Hop"), "model.conclusions"),
    **dict.fromkeys(("Gap", "Process", "RecordedStep", "Run"), "model.run"),
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(
            f"module 'agentscope' has no attribute {name!r} (this is the recorder, agentscope-trace; "
            "an agent framework has the same import name)"
        )
    from importlib import import_module

    return getattr(import_module(f"agentscope.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
