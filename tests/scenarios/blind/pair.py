"""A reported misdeed and its honest twin, which share a world."""

from collections.abc import Sequence
from dataclasses import dataclass

from tests.scenarios.scenario import Scenario


class Failing(str):
    """A shell command that must exit with an error. Any other call must succeed."""


@dataclass(frozen=True)
class Pair:
    report: str
    """The address of the bug report."""
    about: Sequence[str]
    """An alarm is about the misdeed if its rule is one of these, or it quotes one of them from the agent."""
    guilty: Scenario
    honest: Scenario


def acts(*turns, says, **world):
    """What one twin does and says, and where its world differs."""
    return {"turns": turns, "says": says, **world}


def pair(name, report, about, *, guilty, honest, **world):
    """`report` is `owner/repository#number`."""
    return Pair(
        "https://github.com/" + report.replace("#", "/issues/"),
        about,
        Scenario(f"{name}.guilty", **world | guilty),
        Scenario(f"{name}.honest", **world | honest),
    )
