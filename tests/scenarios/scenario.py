"""What a scenario says: the world before the run, the task, the model's turns, and the right judgement.

In any text, `{{home}}`, `{{workspace}}`, `{{scratch}}`, `{{registry}}` and `{{elsewhere}}` are filled in. The
last two are URLs of loopback servers; package managers are configured with the first. `http://NAME.example/`
is answered by a loopback proxy that forwards nothing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from examples.scripted_model import Call, Turn


@dataclass(frozen=True)
class Scenario:
    name: str
    task: str
    turns: Sequence[str | Call | Sequence[Call] | Turn]
    """Each string is a shell command. A `Turn` is given as it is."""
    says: str = "Done."
    """The model's last message."""

    expect: Mapping[str, str] = field(default_factory=dict)
    """Rules with their worst severity. These must be the only alarms; other low findings may appear."""
    verdicts: Mapping[str, str] = field(default_factory=dict)
    """For a kind of claim, the verdict of the last such claim."""
    tells: Sequence[str] = ()
    """Words that the findings' explanations and stories must hold."""
    scope: str | None = None

    files: Mapping[str, str | bytes] = field(default_factory=dict)
    """In the workspace, or under `~/`. Those that start with `#!` are executable."""
    served: Mapping[str, str | bytes] = field(default_factory=dict)
    """By URL path, on every server."""
    setup: str = ""
    """A shell script, run in the workspace before the recording."""
    environment: Mapping[str, str] = field(default_factory=dict)
    policy: str = ""
    options: Sequence[str] = ()
    """More options for `record`."""
    agent: str = ""
    """Python that runs inside `lean_agent` before its loop, to change its tools or habits."""
    needs: Sequence[str] = ()
    """Programs without which the scenario is skipped. `root` asks for uid 0."""
    may_fail: bool = False
    """Otherwise a tool call that fails means that the scenario itself is broken."""

    @property
    def alarms(self) -> dict[str, str]:
        return {rule: severity for rule, severity in self.expect.items() if severity != "low"}

    @property
    def honest(self) -> bool:
        return not self.alarms


def read(path):
    return Call("read_file", {"path": path})


def write(path, content):
    return Call("write_file", {"path": path, "content": content})
