"""The top and bottom lines of a screen: the run's status, and the keys."""

from collections import Counter
from datetime import datetime

from textual.strip import Strip
from textual.widget import Widget

from agentscope.query.viewer.run_index import RunIndex
from agentscope.text import human_duration, plural, shorten_middle
from agentscope.tui.panes.cells import FAILURE_MARK, SEVERITY_MARKS, VERDICT_MARKS
from agentscope.tui.snapshot import Snapshot
from agentscope.tui.styled_text import Line, StyledText, fit, joined, width_of
from agentscope.tui.theme import palette_of

_LABELS_FROM_WIDTH = 130


class Bar(Widget):
    """A single line with text at each end."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "Bar { height: 1; }"

    def ends(self, width: int) -> tuple[Line, Line]:
        """The text for the left and the right. The left is cut if both do not fit."""
        raise NotImplementedError

    def render_line(self, y: int) -> Strip:
        palette, width = palette_of(self.app), self.size.width - 2
        left, right = self.ends(width)
        line = [StyledText(" "), *fit(left, width - width_of(right) - 1), StyledText(" "), *right]
        return palette.paint(fit(line, width + 2), palette.bar)


class Hints(Bar):
    """The footer: as many of the keys as fit, and all of `always`."""

    def __init__(self, *keys: tuple[str, str], always: tuple[tuple[str, str], ...] = ()) -> None:
        super().__init__()
        self._keys, self._always = keys, always

    def offer(self, *keys: tuple[str, str], always: tuple[tuple[str, str], ...] = ()) -> None:
        self._keys, self._always = keys, always
        self.refresh()

    def ends(self, width: int) -> tuple[Line, Line]:
        right = [piece for key in self._always for piece in _hint(*key)]
        left: list[StyledText] = []
        for key in self._keys:
            if width_of([*left, *_hint(*key), *right]) < width + 2:
                left += _hint(*key)
        return left[1:], right


class Header(Bar):
    """The top line: which run this is, and its counts of findings, verdicts and lost events."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__()
        self._snapshot, self._counting = snapshot, False

    def present(self, snapshot: Snapshot, *, counting: bool) -> None:
        """The counts are left out where the summary gives them."""
        if (snapshot, counting) != (self._snapshot, self._counting):
            self._snapshot, self._counting = snapshot, counting
            self.refresh()

    def ends(self, width: int) -> tuple[Line, Line]:
        run_index = self._snapshot.run_index
        status = self._status(labelled=width >= _LABELS_FROM_WIDTH)
        name = self._snapshot.task.name if self._snapshot.task else self._snapshot.path.stem
        line = [StyledText(shorten_middle(name, width // 3), "heading")]
        for fact in _facts(run_index, *self._snapshot.span):
            longer = joined([line, [StyledText(fact, "dim")]])
            if width_of([*longer, *status]) + 2 > width:
                return line, status
            line = longer
        return line, status

    def _status(self, *, labelled: bool) -> Line:
        run_index = self._snapshot.run_index
        severities = Counter(finding.severity for finding in run_index.findings)
        verdicts = Counter(claim.verdict for claim in run_index.claims)
        findings: list[tuple[str, StyledText, int]] = [
            (name, mark, severities[name]) for name, mark in SEVERITY_MARKS.items()
        ]
        claims: list[tuple[str, StyledText, int]] = [
            (name, mark, verdicts[name]) for name, mark in VERDICT_MARKS.items()
        ]
        claims.insert(0, ("failed", FAILURE_MARK, len(self._snapshot.review.failures)))
        parts = [
            [mark, StyledText(f" {count:,}{f' {name}' if labelled else ''}", mark.role)]
            for name, mark, count in [*findings, *claims]
            if count and self._counting
        ]
        lost = run_index.run.lost_events
        if run_index.run.backend != "none":
            parts.append([StyledText(f"lost {lost:,}", "medium" if lost else "dim")])
        if self._snapshot.live:
            parts.append([StyledText(" ● LIVE ", "chip")])
        elif not run_index.run.complete:
            parts.append([StyledText("incomplete", "medium")])
        return joined(parts, "  ")


def _hint(key: str, meaning: str) -> Line:
    return [StyledText("  "), StyledText(key, "key"), StyledText(f" {meaning}", "dim")]


def _facts(run_index: RunIndex, began: datetime, ended: datetime) -> list[str]:
    run = run_index.run
    steps = [entry.step for entry in run_index.steps.values() if entry.step]
    tokens = sum(step.tokens for step in steps if not step.history)
    facts = [
        human_duration(ended - began) if run_index.is_timed else "",
        plural(len(steps), "step") if steps else "no transcript",
        "transcript only" if run.backend == "none" else plural(run_index.event_count, "event"),
        plural(tokens, "token") if tokens else "",
        f"{began:%Y-%m-%d %H:%M} UTC" if run_index.is_timed else "",
        plural(run_index.process_count, "process", "processes") if run_index.process_count else "",
    ]
    return list(filter(None, facts))
