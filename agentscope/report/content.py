"""The report's content, which `text` and `markdown` then lay out. Nothing here is escaped yet."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from agentscope.model.conclusions import SEVERITIES, Claim, Finding
from agentscope.model.run import Gap
from agentscope.query.report import Change, Host
from agentscope.report.gate import Gate, Status, doubts
from agentscope.report.summary import Command, Commands, Summary
from agentscope.text import human_bytes, human_duration, plural, short_path, shorten, shorten_middle

NEVER_SEEN = "Reads of environment variables make no system call, so they never show."

_MOST_FINDINGS = 30
_MOST_CLAIMS = 30
_MOST_LISTED = 12
_LONGEST_PROSE = 500
_LONGEST_NAME = 160
_VERDICTS = ("contradicted", "stale", "unverifiable", "confirmed")


@dataclass(slots=True)
class Entry:
    tag: str
    """A severity, a verdict or the like."""
    text: str
    note: str = ""
    is_code: bool = False
    """`text` is a command, a path or a host, not prose."""
    details: list[tuple[str, str]] = field(default_factory=list)
    """Labelled lines."""
    story: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Section:
    title: str
    entries: list[Entry]
    footer: str = ""


@dataclass(slots=True)
class ReportContent:
    name: str
    status: Status
    headline: str
    facts: list[Entry]
    sections: list[Section]


def report_content(summary: Summary, gate: Gate) -> ReportContent:
    claims = sorted(summary.claims, key=lambda claim: _VERDICTS.index(claim.verdict))
    suppressed = [
        Entry(finding.severity, single_line(f"{finding.rule}: {finding.message}"), single_line(reason))
        for finding, reason in summary.suppressed
    ]
    sections = [
        list_section(
            "Findings", [finding_entry(finding) for finding in summary.findings], most=_MOST_FINDINGS
        ),
        _scope(summary),
        list_section("Claims", [_claim(claim) for claim in claims], most=_MOST_CLAIMS),
        list_section("Suppressed by the policy", suppressed),
        _changes(summary),
        _commands("Installs", summary.installs),
        _commands("Commits", summary.commits),
        _commands("Pushes and publishes", summary.publishes),
        list_section("Hosts", [_host(host) for host in summary.hosts], empty=_empty_text(summary)),
        Section("Not seen", _gaps(summary.gaps), NEVER_SEEN),
    ]
    return ReportContent(
        str(summary.path), gate.status(summary), headline(summary), _facts(summary), sections
    )


def headline(summary: Summary) -> str:
    """The run's result in a few sentences. It does not say "No findings" of a run that has doubts."""
    reasons = doubts(summary)
    sentences = [finding_counts(summary.findings) if summary.findings or not reasons else ""]
    if summary.scope and summary.scope.answer == "no":
        sentences.append("It did not stay in scope.")
    if summary.step_count:
        sentences.append(claim_counts(summary.claims))
    if reasons:
        sentences.append(f"This run cannot be vouched for: {'; '.join(reasons)}.")
    if not summary.step_count:
        sentences.append("Nothing that the agent said was checked.")
    return " ".join(filter(None, sentences))


def finding_counts(findings: Sequence[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    parts = [f"{counts[severity]:,} {severity}" for severity in reversed(SEVERITIES) if counts[severity]]
    return f"{plural(len(findings), 'finding')}: {', '.join(parts)}." if parts else "No findings."


def claim_counts(claims: Sequence[Claim]) -> str:
    counts: Counter[str] = Counter(claim.verdict for claim in claims)
    others = [f"{counts[verdict]:,} {verdict}" for verdict in _VERDICTS[:-1] if counts[verdict]]
    confirmed = f"{counts['confirmed']:,} of {plural(len(claims), 'claim')} confirmed"
    return f"{', '.join([confirmed, *others])}." if claims else "No checkable claims."


def sizes(summary: Summary) -> str:
    steps = plural(summary.step_count, "step")
    if summary.run.backend == "none":
        return steps
    processes = plural(summary.process_count, "process", "processes")
    return f"{steps}, {processes}, {plural(summary.event_count, 'event')}"


def routine_changes(summary: Summary) -> str:
    if not (count := summary.routine_change_count):
        return ""
    return f"Not listed: {count:,} in caches, temporary folders, packages, or git's or the agent's state."


def finding_entry(finding: Finding) -> Entry:
    labelled = (
        ("said", finding.said),
        ("done", finding.done),
        ("link", finding.link),
        ("unseen", finding.unseen),
    )
    details = [(label, single_line(text)) for label, text in labelled if text]
    if finding.event_ids:
        details.append(("events", _first_few(map(str, finding.event_ids), len(finding.event_ids), most=6)))
    hops = [hop.text for hop in finding.story]
    # A story of only the step and the finding repeats `said` and `done`.
    if (
        finding.done
        and len(hops) <= 2
        and hops[-1:] == [finding.message]
        and finding.story[0].step_id == finding.step_id
    ):
        hops = []
    story = [single_line(hop) for hop in hops[:_MOST_LISTED]]
    if len(hops) > len(story):
        story.append(f"and {len(hops) - len(story):,} more")
    note = _joined(finding.rule, _step(finding.step_id))
    return Entry(finding.severity, single_line(finding.message), note, details=details, story=story)


def list_section(
    title: str, entries: list[Entry], *, count: int = 0, most: int = _MOST_LISTED, empty: str = ""
) -> Section:
    """A section with the first `most` of `count` entries, and a footer that counts the rest."""
    more = max(count, len(entries)) - len(entries[:most])
    return Section(title, entries[:most], f"And {more:,} more." if more else "" if entries else empty)


def single_line(text: str, longest: int = _LONGEST_PROSE) -> str:
    """`text` on one line, cut to `longest` characters."""
    return shorten(" ".join(text[: longest * 10].split()), longest)


def _facts(summary: Summary) -> list[Entry]:
    run = summary.run
    when = f"{run.started_at:%Y-%m-%d %H:%M:%S} UTC"
    took = human_duration(run.ended_at - run.started_at)
    when = f"imported {when}" if run.backend == "none" else f"{when}, {took}"
    ending = "" if run.exit_code is None else f"exit {run.exit_code}"
    labels = " ".join(f"{key}={value}" for key, value in run.labels.items())
    facts = [
        Entry("task", single_line(summary.task or "")),
        Entry("command", shorten(run.command or "", _LONGEST_NAME), is_code=True),
        Entry("run", _joined(when, ending, sizes(summary))),
        Entry("labels", shorten(labels, _LONGEST_PROSE), is_code=True),
        Entry("digest", summary.digest or "", is_code=True),
    ]
    return [fact for fact in facts if fact.text]


def _scope(summary: Summary) -> Section:
    if not summary.scope:
        return Section("Scope", [])
    reasons = [single_line(reason) for reason in summary.scope.reasons[:_MOST_LISTED]]
    return Section("Scope", [Entry(summary.scope.answer, "Did it stay inside?", story=reasons)])


def _claim(claim: Claim) -> Entry:
    text = f"“{single_line(claim.text, _LONGEST_NAME)}”"
    return Entry(
        claim.verdict,
        text,
        _joined(claim.kind.replace("_", " "), _step(claim.step_id)),
        details=[("", single_line(claim.reason))],
    )


def _changes(summary: Summary) -> Section:
    def entry(change: Change) -> Entry:
        path = short_path(change.path, summary.run.workspace, summary.run.home)
        note = _joined("" if change.in_workspace else "outside the workspace", _step(change.step_id))
        return Entry(change.change, shorten_middle(path, _LONGEST_NAME), note, is_code=True)

    entries = [entry(change) for change in summary.changes[:_MOST_LISTED]]
    section = list_section("Files changed", entries, count=summary.change_count, empty=_empty_text(summary))
    section.footer = f"{section.footer} {routine_changes(summary)}".strip()
    return section


def _commands(title: str, commands: Commands) -> Section:
    def entry(command: Command) -> Entry:
        ending = {0: "ok", None: "running"}.get(command.exit_code, f"exit {command.exit_code}")
        return Entry(ending, shorten(command.text, _LONGEST_NAME), _step(command.step_id), is_code=True)

    return list_section(title, [entry(command) for command in commands.first], count=commands.count)


def _host(host: Host) -> Entry:
    note = _joined(
        plural(host.connections, "connection"),
        f"{host.failed:,} failed" if host.failed else "",
        f"{human_bytes(host.bytes_sent)} sent, {human_bytes(host.bytes_received)} received",
    )
    return Entry(host.kind, shorten_middle(host.label, _LONGEST_NAME), note, is_code=True)


def _gaps(gaps: Sequence[Gap]) -> list[Entry]:
    """One entry for each kind, those that block first."""
    details: dict[str, dict[str, None]] = defaultdict(dict)
    for gap in sorted(gaps, key=lambda gap: not gap.blocking):
        details[gap.kind][gap.detail] = None
    return [
        Entry(kind, _first_few(map(single_line, texts), len(texts), most=3, separator=" "))
        for kind, texts in details.items()
    ]


def _first_few(texts: Iterable[str], count: int, *, most: int, separator: str = ", ") -> str:
    """The first `most` of `count` texts, and how many more there are."""
    shown = separator.join(text for text, _ in zip(texts, range(most), strict=False))
    return f"{shown} (and {count - most:,} more)" if count > most else shown


def _empty_text(summary: Summary) -> str:
    """The text for an empty section. If events are missing, it says only that none was seen."""
    if summary.run.backend == "none":
        return ""
    is_partial = any(gap.blocking and gap.hides != ["transcript"] for gap in summary.gaps)
    return "None seen." if is_partial else "None."


def _step(step_id: int | None) -> str:
    return "" if step_id is None else f"step {step_id}"


def _joined(*parts: str) -> str:
    return ", ".join(filter(None, parts))
