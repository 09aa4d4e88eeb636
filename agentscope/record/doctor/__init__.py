"""What this machine can do, found out by trying where possible, and the fix for what it cannot."""

from typing import Literal, NamedTuple


class Check(NamedTuple):
    subject: str
    answer: Literal["yes", "no", "maybe"]
    found: str
    fix: str = ""
