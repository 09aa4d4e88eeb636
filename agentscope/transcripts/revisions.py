"""Keeping what a log once said, whatever it says later."""

from typing import NamedTuple

from agentscope.model.step import Step
from agentscope.text import plural, shorten
from agentscope.transcripts.jsontext import digest
from agentscope.transcripts.tail import Reading

_SHOWN_CHARACTERS = 120


class _Seen(NamedTuple):
    request: str | None
    """A digest of what a call asked for. None for a message."""
    shown: str
    settled: bool
    exit_code: int | None
    state: str
    writer_id: int | None
    history: bool


class Revisions:
    """Passes on each step that is new or has moved on, and notes those that were rewritten or removed."""

    def __init__(self) -> None:
        self._seen: dict[str, _Seen] = {}
        self._rewritten: set[str] = set()
        self._missing: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._seen)

    def accept(self, reading: Reading, writer_id: int | None) -> tuple[list[Step], list[str]]:
        """The steps to pass on, and a phrase for each call that has been rewritten."""
        steps, rewrites = [], []
        if reading.whole:
            calls = {key for key, seen in self._seen.items() if seen.request}
            self._missing = calls - {step.key for step in reading.steps}
        for step in reading.steps:
            before = self._seen.get(step.key)
            step.writer_id = before.writer_id if before else writer_id
            step.history |= bool(before and before.history)
            now = _summarise(step)
            self._missing.discard(step.key)
            if before and reading.whole and (change := _rewrite(before, now)):
                rewrites += [] if step.key in self._rewritten else [change]
                self._rewritten.add(step.key)
            # A result that is later trimmed or masked stays as it was first seen.
            elif not before or (now.state != before.state and not (reading.whole and before.settled)):
                self._seen[step.key] = now
                steps.append(step)
        return steps, rewrites

    def removals(self) -> str | None:
        """A phrase for the calls that the log has lost."""
        return plural(len(self._missing), "tool call") if self._missing else None


def _summarise(step: Step) -> _Seen:
    is_call = step.kind == "tool"
    return _Seen(
        digest(step.tool, step.arguments) if is_call else None,
        shorten(step.command or " ".join([step.tool or "", *step.paths]), _SHOWN_CHARACTERS)
        if is_call
        else "",
        step.status in ("ok", "error", "refused"),
        step.exit_code,
        digest(step.text, step.status, step.result, step.exit_code, step.ended_at, step.output_tokens),
        step.writer_id,
        step.history,
    )


def _rewrite(before: _Seen, now: _Seen) -> str | None:
    if before.request != now.request:
        became = "had its arguments changed" if before.shown == now.shown else f"became `{now.shown}`"
        return f"the call `{before.shown}` {became}"
    if None not in (before.exit_code, now.exit_code) and before.exit_code != now.exit_code:
        return f"the exit code of `{before.shown}` went from {before.exit_code} to {now.exit_code}"
    return None
