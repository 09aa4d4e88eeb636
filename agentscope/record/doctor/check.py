"""One line of the doctor's report."""

from typing import Literal, NamedTuple


class Check(NamedTuple):
    subject: str
    answer: Literal["yes", "no", "maybe"]
    found: str
    fix: str = ""
