"""Somewhere in a recording that the user can be taken to."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Place:
    """The first of these that is set decides where the place is."""

    finding_id: int | None = None
    claim_id: int | None = None
    event_id: int | None = None
    path: str | None = None
    process_id: int | None = None
    step_id: int | None = None

    def __bool__(self) -> bool:
        return self != Place()
