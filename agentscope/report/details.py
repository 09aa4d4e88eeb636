"""What the page shows beyond the summary: the diffs, and each step beside its effects."""

from dataclasses import dataclass, field

from agentscope.analysis.facts.run_model import grouped
from agentscope.diffs import Line
from agentscope.model.conclusions import Finding
from agentscope.model.contents import STATE_WORDING, FileChange
from agentscope.model.run import RecordedStep
from agentscope.query.contents.reading import Contents
from agentscope.query.report import step_hosts, step_programs
from agentscope.query.run import RunQuery
from agentscope.report.changed_files import line_counts
from agentscope.report.closing import Part, divide
from agentscope.report.entries import LONGEST_NAME, single_line
from agentscope.report.failures import Failure, as_printed
from agentscope.report.summary import Summary
from agentscope.store.recording import Recording
from agentscope.text import short_path, shorten, shorten_middle
from agentscope.transcripts.jsontext import as_dict, to_json, unpacked

PAGE_CHARACTERS = 6_000_000
"""How much recorded text a page may hold. Several runs share it."""

_LINES_PER_DIFF = 600
_LONGEST_LINE = 400
_LONGEST_TEXT = 6000
_DIFFS_PER_STEP = 20
_PROGRAMS_PER_STEP = 8
# Roughly what the markup of one line, and of one step, adds.
_LINE_COST, _STEP_COST = 70, 500


@dataclass(slots=True)
class Diff:
    name: str
    kind: str
    counts: str
    lines: list[Line]
    """A hunk's header is a line with the sign `@`."""
    note: str


@dataclass(slots=True, kw_only=True)
class StepDetails:
    step_id: int
    kind: str
    title: str
    parts: list[Part]
    """What was said, with its claims."""
    input: str
    output: str
    failure: Failure | None
    findings: list[Finding]
    programs: list[str]
    hosts: list[str]
    diffs: list[Diff]
    more_diffs: int


@dataclass(slots=True)
class RunDetails:
    diffs: dict[str, Diff] = field(default_factory=dict)
    """The whole run's, by path."""
    steps: list[StepDetails] = field(default_factory=list)
    more_steps: int = 0


def read_details(recording: Recording, summary: Summary, characters: int) -> RunDetails:
    return _Reader(recording, summary, characters).read()


class _Reader:
    def __init__(self, recording: Recording, summary: Summary, characters: int) -> None:
        self._recording, self._summary, self._left = recording, summary, characters // 2
        self._reserve = characters // 2
        self._contents = Contents(RunQuery(recording.db))
        self._programs = step_programs(recording.db, _PROGRAMS_PER_STEP)
        self._hosts = step_hosts(recording.db)
        self._failures = {failure.step_id: failure for failure in summary.failures}
        self._findings = grouped(summary.findings, lambda it: it.step_id)
        self._claims = grouped(summary.claims, lambda it: it.step_id)
        kept = (change for change in self._contents.changes if change.state != "ignored")
        self._changes = grouped(kept, lambda it: it.step_id)

    def read(self) -> RunDetails:
        net = {change.path: change for change in self._contents.net}
        details = RunDetails(
            {it.path: self._diff(net[it.path]) for it in self._summary.files if it.path in net}
        )
        self._left = max(self._left, 0) + self._reserve
        for step in self._recording.steps():
            # The steps that findings point at are shown even when the page is full.
            if self._left > 0 or step.step_id in self._findings:
                details.steps.append(self._step(step))
            else:
                details.more_steps += 1
        return details

    def _step(self, step: RecordedStep) -> StepDetails:
        is_call, failure = step.kind == "tool", self._failures.get(step.step_id)
        text = shorten(step.text, _LONGEST_TEXT)
        changes = self._changes.get(step.step_id, [])
        given = shorten_middle(_request(step, has_diff=bool(changes)) if is_call else "", _LONGEST_TEXT)
        output = shorten_middle(failure.output if failure else as_printed(step.result), _LONGEST_TEXT)
        self._left -= len(text) + len(given) + len(output) + _STEP_COST
        run = self._summary.run
        paths = " ".join(short_path(path, run.workspace, run.home) for path in step.paths[:3])
        return StepDetails(
            step_id=step.step_id,
            kind=step.tool or step.kind,
            title=single_line(step.text or paths or given, LONGEST_NAME),
            parts=[] if is_call else divide(text, self._claims.get(step.step_id, [])),
            input=given,
            output=output,
            failure=failure,
            findings=self._findings.get(step.step_id, []),
            programs=[single_line(it, LONGEST_NAME) for it in self._programs.get(step.step_id, [])],
            hosts=self._hosts.get(step.step_id, []),
            diffs=list(map(self._diff, changes[:_DIFFS_PER_STEP])),
            more_diffs=len(changes[_DIFFS_PER_STEP:]),
        )

    def _diff(self, change: FileChange) -> Diff:
        run = self._summary.run
        names = (short_path(path, run.workspace, run.home) for path in (change.old_path, change.path) if path)
        hunks = self._contents.hunks(change) if self._left > 0 else []
        every = [line for hunk in hunks for line in (Line("@", None, None, hunk.header), *hunk.lines)]
        lines = [
            Line(it.sign, it.old_number, it.new_number, shorten(it.text.rstrip("\r\n"), _LONGEST_LINE))
            for it in every[:_LINES_PER_DIFF]
        ]
        self._left -= sum(len(line.text) + _LINE_COST for line in lines)
        if not change.exact:
            note = f"Not exact: {STATE_WORDING[change.state]}."
        elif change.lines_added is None:
            note = "A binary file."
        elif len(lines) < len(every) or (not hunks and line_counts([change])):
            note = "The rest is too long for this page. `agentscope diff` prints it."
        else:
            note = ""
        return Diff(" => ".join(names), change.kind, line_counts([change]), lines, note)


def _request(step: RecordedStep, *, has_diff: bool) -> str:
    """A call's command, or its arguments one to a line. The text of an edit is left to its diff."""
    if step.command or not (arguments := as_dict(unpacked(step.arguments))):
        return step.command or step.arguments or ""
    if has_diff and step.action == "write" and step.paths:
        return "\n".join(step.paths)
    return "\n".join(f"{key}: {it if isinstance(it, str) else to_json(it)}" for key, it in arguments.items())
