"""What the viewer is pointed at: a location, a part of the run, and a filter.

Scopes and filters are SQL conditions that also work on the public views.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from agentscope.store.schema import literal


@dataclass(frozen=True, slots=True, kw_only=True)
class Location:
    """Something in a recording that the viewer can go to. The first field that is set decides what."""

    file: str | None = None
    """The diff of a changed file."""
    change: int | None = None
    """With `file`: one step's change to it, by the id of the version that it left."""
    line: int | None = None
    """With `file`: a line of the diff by its number, which is negative for one that was removed."""
    finding_id: int | None = None
    claim_id: int | None = None
    event_id: int | None = None
    path: str | None = None
    process_id: int | None = None
    step_id: int | None = None
    printed: str | None = None
    """With `step_id`: lower-case words to go to in its result."""

    def __bool__(self) -> bool:
        return self != Location()


@dataclass(frozen=True, slots=True)
class EvidenceScope:
    """The part of the run that the evidence panes show."""

    events: str = "true"
    """A condition on `event_id`, `process_id` and `step_id`."""
    processes: str = "true"
    """A condition on the `processes` view."""

    def under(self, process_id: int) -> "EvidenceScope":
        """This scope, narrowed to a process and its descendants."""
        family = (
            f"process_id IN (WITH RECURSIVE family AS (SELECT {process_id} AS id UNION "
            "SELECT process_id FROM processes JOIN family ON parent_id = id) FROM family)"
        )
        return EvidenceScope(all_of(self.events, family), all_of(self.processes, family))


def of_steps(step_ids: Iterable[int], event_ids: Iterable[int] = ()) -> EvidenceScope:
    """The scope of these steps, plus these events."""
    steps, events = is_one_of("step_id", step_ids), is_one_of("event_id", event_ids)
    if events == "false":
        return EvidenceScope(steps, steps)
    return EvidenceScope(events if steps == "false" else f"({steps} OR {events})", steps)


def of_processes(condition: str) -> EvidenceScope:
    """The scope of what the processes that meet `condition` did outside any step."""
    chosen = f"process_id IN (SELECT process_id FROM processes WHERE {condition})"
    return EvidenceScope(f"step_id IS NULL AND {chosen}", condition)


def is_one_of(column: str, numbers: Iterable[int]) -> str:
    """An SQL test for these numbers. Consecutive ones become a range, which DuckDB scans faster."""
    found = sorted(set(numbers))
    if len(found) < 2:
        return f"{column} = {found[0]}" if found else "false"
    if found[-1] - found[0] == len(found) - 1:
        return f"{column} BETWEEN {found[0]} AND {found[-1]}"
    return f"{column} IN ({', '.join(map(str, found))})"


def all_of(*conditions: str) -> str:
    return " AND ".join(condition for condition in conditions if condition != "true") or "true"


@dataclass(frozen=True, slots=True)
class Filter:
    """Words that a row must all contain, in any case. A word after `!` must be absent."""

    words: str = ""
    suspended: bool = False

    @property
    def terms(self) -> list[tuple[str, bool]]:
        """Each word, and whether it is wanted."""
        words = [] if self.suspended else self.words.lower().split()
        return [(word.removeprefix("!"), not word.startswith("!")) for word in words if word != "!"]

    def accepts(self, text: str) -> bool:
        return all((word in text.lower()) == wanted for word, wanted in self.terms)

    def on(self, *columns: str) -> str:
        """An SQL condition that applies the filter to the text of these columns."""
        return self.condition(lambda word: contains(word, *columns))

    def condition(self, found: Callable[[str], str]) -> str:
        """An SQL condition for the filter. `found` gives the condition for a row that has one word."""
        return all_of(*(found(word) if wanted else f"NOT {found(word)}" for word, wanted in self.terms))


def contains(word: str, *columns: str) -> str:
    return f"contains(lower(concat_ws(' ', {', '.join(columns)})), {literal(word)})"
