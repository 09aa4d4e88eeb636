"""Choosing which of a TCP connection's bytes the recorder gets to read. The kernel side chooses the same."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

GREETINGS = 3
_GREETING_SIZE = 4096


class Excerpt(NamedTuple):
    channel: Literal["greeting", "dns", "plain"]
    offset: int
    size: int


@dataclass(slots=True)
class Capture:
    greetings_left: int = GREETINGS
    copying: bool = False
    sent_last: bool = False
    offsets: list[int] = field(default_factory=lambda: [0, 0])
    """Of the copied bytes, received and sent."""

    def excerpts(self, sent: bool, start: bytes, size: int) -> list[Excerpt]:
        """`start` is the first five bytes that a call sent."""
        # Every model API is a POST. HTTP/2 hides its methods, and is copied whole.
        if start in (b"POST ", b"PRI *"):
            self.copying = True
        elif not self.sent_last and start.startswith((b"GET ", b"HEAD ")):
            self.copying = False
        self.sent_last = sent
        chosen = []
        if sent and self.greetings_left:
            self.greetings_left -= 1
            chosen.append(Excerpt("greeting", 0, min(size, _GREETING_SIZE)))
        if self.copying:
            chosen.append(Excerpt("plain", self.offsets[sent], size))
            self.offsets[sent] += size
        return chosen
