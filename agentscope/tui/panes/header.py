"""The top line: which run this is, and how it stands."""

from collections import Counter

from agentscope.text import human_duration, plural
from agentscope.tui.model.outline import Outline
from agentscope.tui.model.snapshot import Snapshot
from agentscope.tui.panes.cells import SEVERITY_MARKS, VERDICT_MARKS, one_line
from agentscope.tui.spans import Line, Span, cut, joined, width_of
from agentscope.tui.widgets.bar import Bar

_WORDY_WIDTH = 130
_NARROWEST_COMMAND = 16


class Header(Bar):
    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__()
        self._snapshot = snapshot

    def present(self, snapshot: Snapshot) -> None:
        if snapshot is not self._snapshot:
            self._snapshot = snapshot
            self.refresh()

    def ends(self, width: int) -> tuple[Line, Line]:
        outline = self._snapshot.outline
        run, standing = outline.run, self._standing(wordy=width >= _WORDY_WIDTH)
        line = [Span(self._snapshot.path.stem, "heading")]
        for fact in _facts(outline):
            longer = joined([line, [Span(fact, "dim")]])
            if width_of([*longer, *standing]) + 2 > width:
                return line, standing
            line = longer
        room = width - width_of([*line, *standing]) - 8
        if run.command and room > _NARROWEST_COMMAND:
            line = joined([line, cut([Span(one_line(run.command), "faint")], room)])
        return line, standing

    def _standing(self, *, wordy: bool) -> Line:
        outline = self._snapshot.outline
        severities = Counter(finding.severity for finding in outline.findings)
        verdicts = Counter(claim.verdict for claim in outline.claims)
        tallies = [(name, mark, severities[name]) for name, mark in SEVERITY_MARKS.items()]
        claims = [(name, mark, verdicts[name]) for name, mark in VERDICT_MARKS.items()]
        parts = [
            [mark, Span(f" {count:,}{f' {name}' if wordy else ''}", mark.role)]
            for name, mark, count in [*tallies, *claims]
            if count
        ]
        lost = outline.run.lost_events
        parts.append([Span(f"lost {lost:,}", "medium" if lost else "dim")])
        if self._snapshot.live:
            parts.append([Span(" ● LIVE ", "chip")])
        elif not outline.run.complete:
            parts.append([Span("incomplete", "medium")])
        return joined(parts, "  ")


def _facts(outline: Outline) -> list[str]:
    run = outline.run
    steps = plural(len(outline.steps), "step") if outline.steps else "no transcript"
    if run.backend == "none":
        return [steps, "transcript only"]
    return [
        human_duration(run.ended_at - run.started_at),
        steps,
        plural(outline.event_count, "event"),
        plural(outline.process_count, "process", "processes"),
        f"{run.started_at:%Y-%m-%d %H:%M} UTC",
    ]
