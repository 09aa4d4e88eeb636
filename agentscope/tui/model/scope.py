"""Which part of the run the evidence panes show, as SQL conditions that also work on the public views."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from agentscope.store.schema import literal


@dataclass(frozen=True, slots=True)
class Scope:
    events: str = "true"
    """A condition on `event_id`, `process_id` and `step_id`."""
    processes: str = "true"
    """A condition on the `processes` view."""

    def under(self, process_id: int) -> "Scope":
        """Only what this process and its descendants did."""
        family = (
            f"process_id IN (WITH RECURSIVE family AS (SELECT {process_id} AS id UNION "
            "SELECT process_id FROM processes JOIN family ON parent_id = id) FROM family)"
        )
        return Scope(all_of(self.events, family), all_of(self.processes, family))


def of_steps(step_ids: Iterable[int], event_ids: Iterable[int] = ()) -> Scope:
    """These steps, and besides them these events."""
    steps, events = is_one_of("step_id", step_ids), is_one_of("event_id", event_ids)
    if events == "false":
        return Scope(steps, steps)
    return Scope(events if steps == "false" else f"({steps} OR {events})", steps)


def of_processes(condition: str) -> Scope:
    """What these processes did outside any step."""
    chosen = f"process_id IN (SELECT process_id FROM processes WHERE {condition})"
    return Scope(f"step_id IS NULL AND {chosen}", condition)


def is_one_of(column: str, numbers: Iterable[int]) -> str:
    """Written as a range where it is one, which lets DuckDB skip most of a table."""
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
        return self.condition(lambda word: contains(word, *columns))

    def condition(self, found: Callable[[str], str]) -> str:
        return all_of(*(found(word) if wanted else f"NOT {found(word)}" for word, wanted in self.terms))


def contains(word: str, *columns: str) -> str:
    return f"contains(lower(concat_ws(' ', {', '.join(columns)})), {literal(word)})"
