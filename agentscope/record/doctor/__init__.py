"""`agentscope doctor`: what this machine can do, and how to fix what it cannot."""

from typing import Literal, NamedTuple


class Check(NamedTuple):
    """One line of the report."""

    subject: str
    answer: Literal["yes", "no", "maybe"]
    found: str
    fix: str = ""
