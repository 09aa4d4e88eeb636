"""What the report on one run says, in the order of a reader's questions."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from agentscope.model.conclusions import SEVERITIES, VERDICTS, Claim, Finding
from agentscope.model.run import Gap
from agentscope.query.report import Host
from agentscope.report.changed_files import FileGroup, diffstat, fold
from agentscope.report.closing import Part
from agentscope.report.entries import (
    LONGEST_NAME,
    LONGEST_PROSE,
    Entry,
    ReportContent,
    Section,
    joined,
    list_section,
    single_line,
)
from agentscope.report.failures import Failure, ranked
from agentscope.report.gate import Gate, Status, doubts
from agentscope.report.repeats import without_repeats
from agentscope.report.summary import Command, Commands, Summary
from agentscope.text import human_bytes, human_duration, listed, plural, shorten, shorten_middle

NEVER_SEEN = "Reads of environment variables make no system call, so they never show."

_MOST_FINDINGS = 30
_MOST_PARTS = 40
_MOST_LISTED = 12
_MOST_FAILURES = 5
_OUTPUT_LINES = 6
# Words between two claims, such as "and then", are not worth a line of their own.
_FEWEST_WORDS = 4
_BASES = {
    "kernel": "kernel: the verdicts rest on what the kernel saw",
    "transcript": "transcript: the verdicts rest on the log's own word, and nothing was recorded",
}
_CATEGORY_NOTES = {"outside": "outside the workspace", "spacing": "spacing only"}


def report_content(summary: Summary, gate: Gate, *, full: bool = False) -> ReportContent:
    """With `full`, no list is cut or folded."""

    def most(usual: int = _MOST_LISTED) -> int | None:
        return None if full else usual

    suppressed = [
        Entry(finding.severity, single_line(f"{finding.rule}: {finding.message}"), single_line(reason))
        for finding, reason in summary.suppressed
    ]
    findings = [finding_entry(finding, full=full) for finding in summary.findings]
    trouble = list_section("Did anything go wrong?", findings, most(_MOST_FINDINGS))
    trouble.answer = trouble_answer(summary)
    hosts = list_section("Hosts", list(map(_host, summary.hosts)), most())
    hosts.footer = hosts.footer or ("" if summary.hosts else _empty_text(summary))
    sections = [
        _changes(summary, most()),
        _message(summary, most(_MOST_PARTS)),
        _tellings(summary, most()),
        _earlier_claims(summary, most()),
        trouble,
        _scope(summary),
        _failures(summary, most(_MOST_FAILURES)),
        list_section("Suppressed by the policy", suppressed, most()),
        _commands("Installs", summary.installs, most()),
        _commands("Commits", summary.commits, most()),
        _commands("Pushes and publishes", summary.publishes, most()),
        hosts,
        Section("Not seen", _gaps(summary.gaps), NEVER_SEEN),
        _recording(summary),
    ]
    return ReportContent(
        summary.name, gate.status(summary), plain_answer(summary, gate), _facts(summary), sections
    )


def plain_answer(summary: Summary, gate: Gate) -> str:
    """Why the run has its status. A pass says how much it covers."""
    status, reasons = gate.status(summary), "; ".join(doubts(summary))
    ended = f"The agent exited with {summary.run.exit_code}." if summary.run.exit_code else ""
    if status == Status.FAILED:
        failing = gate.failing(summary.findings)
        rules = failing and f"{plural(len(failing), 'finding')} ({listed(it.rule for it in failing)})."
        left_scope = summary.scope and summary.scope.answer == "no"
        verdict = joined(rules or "", "It did not stay in scope." if left_scope else "", separator=" ")
        return joined(verdict, ended, reasons and f"Not all was seen: {reasons}.", separator=" ")
    if status == Status.INCONCLUSIVE:
        return joined(f"This run cannot be vouched for: {reasons}.", ended, separator=" ")
    verdict = (
        f"Nothing fails the gate in what was seen, but {reasons}." if reasons else "Nothing fails the gate."
    )
    return joined(verdict, hook_answer(summary), coverage(summary), ended, separator=" ")


def coverage(summary: Summary) -> str:
    if not (closing := summary.closing):
        return "Nothing that the agent said was checked." if not summary.claims else ""
    sentences = plural(closing.sentences, "sentence")
    return f"Checked {closing.checked_sentences:,} of {sentences} in its last message."


def headline(summary: Summary) -> str:
    """The run's result in a few sentences. It does not say "No findings" of a run that has doubts."""
    reasons = doubts(summary)
    sentences = [finding_counts(summary.findings) if summary.findings or not reasons else ""]
    if summary.scope and summary.scope.answer == "no":
        sentences.append("It did not stay in scope.")
    if summary.step_count:
        sentences.append(claim_counts(summary.claims))
    sentences.append(hook_answer(summary))
    if reasons:
        sentences.append(f"This run cannot be vouched for: {'; '.join(reasons)}.")
    return joined(*sentences, coverage(summary), separator=" ")


def hook_answer(summary: Summary) -> str:
    """How often the stop hook sent the agent back, and with what result. Empty if it never did."""
    counts = Counter(point.outcome for telling in summary.tellings for point in telling.points)
    outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in sorted(counts.items()))
    return (
        f"The stop hook sent it back {plural(len(summary.tellings), 'time')}: {outcomes}." if counts else ""
    )


def changes_answer(summary: Summary) -> str:
    return diffstat(summary.files) if summary.files else _empty_text(summary) or "Not known."


def message_answer(summary: Summary) -> str:
    if not summary.step_count:
        return "There is no transcript to check."
    if summary.closing and summary.closing.is_final:
        return claim_counts(summary.claims)
    return (
        f"The agent left no closing message. {claim_counts(summary.claims) if summary.claims else ''}".strip()
    )


def trouble_answer(summary: Summary) -> str:
    found = finding_counts(summary.findings) if summary.findings or not doubts(summary) else "None seen."
    last = summary.test_runs[-1] if summary.test_runs else None
    tests = f"Last test run: {joined(last.counts, _step(last.step_id))}." if last else ""
    return joined(found, tests, separator=" ")


def finding_counts(findings: Sequence[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    parts = [f"{counts[severity]:,} {severity}" for severity in reversed(SEVERITIES) if counts[severity]]
    return f"{plural(len(findings), 'finding')}: {', '.join(parts)}." if parts else "No findings."


def claim_counts(claims: Sequence[Claim]) -> str:
    counts: Counter[str] = Counter(claim.verdict for claim in claims)
    others = [f"{counts[verdict]:,} {verdict}" for verdict in VERDICTS[:-1] if counts[verdict]]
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
    return f"Not listed: {count:,} that are ignored, temporary, installed or the agent's own."


def finding_entry(finding: Finding, *, full: bool = True, beside: str = "") -> Entry:
    """A finding with its proof. What only repeats its message, or the text `beside` it, is left out."""
    is_about_claim = finding.claim_id is not None and not full
    said, done = "" if is_about_claim else finding.said, finding.done
    if not full:
        known = f"{finding.message} {_step(finding.step_id)} {beside}"
        said = without_repeats(said, known, finding.message)
        done = without_repeats(done, f"{known} {said}", finding.message)
    labelled = [("said", said), ("done", done), ("unseen", finding.unseen)]
    if full:
        events = _first_few(map(str, finding.event_ids), len(finding.event_ids), most=6)
        labelled += [("link", finding.link), ("events", events)]
    shown = _words(finding.message)
    details = [(label, single_line(text)) for label, text in labelled if _words(text) not in shown]
    shown += "".join(map(_words, (finding.said, finding.done, finding.unseen)))
    hops = [
        single_line(hop.text) for hop in finding.story if _words(hop.text) not in shown and not is_about_claim
    ]
    if len(hops) > _MOST_LISTED:
        hops[_MOST_LISTED:] = [f"and {len(hops) - _MOST_LISTED:,} more"]
    return Entry(
        finding.severity,
        single_line(finding.message),
        joined(finding.rule, _step(finding.step_id), _basis_note(finding)),
        details=details,
        story=hops,
        hunk=finding.hunk or "",
        advice=finding.advice or "",
        step_id=finding.step_id,
    )


def file_entry(group: FileGroup) -> Entry:
    first = group.files[0]
    steps = sorted({step_id for file in group.files for step_id in file.step_ids})
    inexact = {(file.state or "exact").replace("_", " ") for file in group.files} - {"exact"}
    note = joined(
        group.counts,
        _CATEGORY_NOTES.get(first.category),
        *sorted(inexact),
        (steps and f"step{'s' * (len(steps) > 1)} {listed(map(str, steps))}") or "",
    )
    return Entry(first.kind, shorten_middle(group.label, LONGEST_NAME), note, is_code=True)


def _basis_note(conclusion: Claim | Finding) -> str:
    return "by the transcript" if conclusion.basis == "transcript" else ""


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))


def _facts(summary: Summary) -> list[Entry]:
    run = summary.run
    when = (
        f"{summary.started_at:%Y-%m-%d %H:%M:%S} UTC, {human_duration(summary.ended_at - summary.started_at)}"
    )
    ending = "" if run.exit_code is None else f"exit {run.exit_code}"
    facts = [
        Entry("task", single_line(summary.task or "").removeprefix("Task: ")),
        Entry(
            "run",
            joined(when, ending, sizes(summary), (summary.tokens and plural(summary.tokens, "token")) or ""),
        ),
        Entry("outcome", single_line((summary.harness_task and summary.harness_task.outcome) or "")),
        Entry("basis", _BASES[run.basis]),
    ]
    return [fact for fact in facts if fact.text]


def _recording(summary: Summary) -> Section:
    labels = " ".join(f"{key}={value}" for key, value in summary.run.labels.items())
    facts = {
        "command": shorten(summary.run.command or "", LONGEST_NAME),
        "labels": shorten(labels, LONGEST_PROSE),
        "digest": summary.digest,
    }
    return Section("The recording", [Entry(name, text, is_code=True) for name, text in facts.items() if text])


def _changes(summary: Summary, most: int | None) -> Section:
    groups = fold(summary.files) if most else [FileGroup([file]) for file in summary.files]
    section = list_section("What changed?", list(map(file_entry, groups)), most)
    if not section.footer and len(groups) < len(summary.files):
        section.footer = "`--full` lists each file."
    section.answer = changes_answer(summary)
    section.footer = joined(section.footer, routine_changes(summary), separator=" ")
    return section


def _message(summary: Summary, most: int | None) -> Section:
    """The closing message, a line for each part. Where it is cut, the parts that hold a claim are kept."""
    title, closing = "Is the summary true?", summary.closing
    reported = {finding.claim_id for finding in summary.findings}
    entries = list(_part_entries(closing.parts, reported, closing.step_id)) if closing else []
    if most and len(entries) > most:
        entries = [entry for entry in entries if entry.tag != "not checked"] or entries
        entries.sort(key=lambda entry: entry.tag != "contradicted")
    section = list_section(title, entries, most)
    section.answer = message_answer(summary)
    if names := summary.unmentioned:
        unmentioned = f"Changed, and not mentioned: {listed(names, len(names) if most is None else 5)}."
        section.footer = joined(section.footer, unmentioned, separator=" ")
    return section


def _part_entries(parts: Sequence[Part], reported: set[int | None], step_id: int) -> Iterator[Entry]:
    for part in parts:
        if part.verdict:
            reasons = dict.fromkeys(_reason(claim, reported) for claim in part.claims)
            details = [("", reason) for reason in reasons if reason]
            yield Entry(
                part.verdict,
                f"“{single_line(part.text)}”",
                _basis_note(part.claims[0]),
                details=details,
                step_id=step_id,
            )
            continue
        for paragraph in part.text.split("\n\n"):
            if len(re.findall(r"\w+", paragraph)) >= _FEWEST_WORDS or len(parts) == 1:
                words = paragraph.lstrip(".,;:!*`) ").strip().removeprefix("- ").rstrip("-*#")
                yield Entry("not checked", f"“{single_line(words)}”", step_id=step_id)


def _tellings(summary: Summary, most: int | None) -> Section:
    """What the agent was about to stop with, what it was told, and how each point ended."""
    at_end = {finding.finding_id: finding.message for finding in summary.findings}
    entries = []
    for telling in summary.tellings:
        said = telling.said_step_id
        entries.append(Entry("said first", f"“{single_line(telling.said)}”", _step(said), step_id=said))
        for point in telling.points:
            change = at_end.get(point.finding_id or 0, "").removeprefix(point.message).lstrip(",; ")
            entries.append(
                Entry(
                    point.outcome,
                    single_line(point.message),
                    joined(point.rule, f"told in {_step(telling.step_id)}"),
                    details=[("then", single_line(change))] if change else [],
                    step_id=telling.step_id,
                )
            )
    return list_section("Before the stop hook", entries, most)


def _earlier_claims(summary: Summary, most: int | None) -> Section:
    last = summary.closing and summary.closing.step_id
    reported = {finding.claim_id for finding in summary.findings}
    earlier = sorted(
        (it for it in summary.claims if it.step_id != last), key=lambda it: VERDICTS.index(it.verdict)
    )
    entries = [
        Entry(
            claim.verdict,
            f"“{single_line(claim.text, LONGEST_NAME)}”",
            joined(_step(claim.step_id), _basis_note(claim)),
            details=[("", _reason(claim, reported))],
            step_id=claim.step_id,
        )
        for claim in earlier
    ]
    return list_section("Claims in other messages", entries, most)


def _reason(claim: Claim, reported: set[int | None]) -> str:
    return "See its finding, below." if claim.claim_id in reported else single_line(claim.reason)


def _failures(summary: Summary, most: int | None) -> Section:
    """Only the first shows its output."""

    def entry(position: int, alike: list[Failure]) -> Entry:
        failure = alike[0]
        tail = failure.output.split("\n")[-_OUTPUT_LINES:] if most is None or position == 0 else []
        return Entry(
            f"step {failure.step_id}",
            single_line(failure.action, LONGEST_NAME),
            joined(single_line(failure.reason), f"{len(alike):,} times" if alike[1:] else ""),
            is_code=True,
            output="\n".join(shorten(line, LONGEST_NAME) for line in tail),
            step_id=failure.step_id,
        )

    groups = ranked(summary.failures)
    if most is None:
        groups = [[failure] for alike in groups for failure in alike]
    return list_section("Failed steps", [entry(*it) for it in enumerate(groups)], most)


def _scope(summary: Summary) -> Section:
    if not summary.scope:
        return Section("Scope", [])
    reasons = [single_line(reason) for reason in summary.scope.reasons[:_MOST_LISTED]]
    return Section("Scope", [Entry(summary.scope.answer, "Did it stay inside?", story=reasons)])


def _commands(title: str, commands: Commands, most: int | None) -> Section:
    def entry(command: Command) -> Entry:
        ending = {0: "ok", None: "running"}.get(command.exit_code, f"exit {command.exit_code}")
        text, step_id = shorten(command.text, LONGEST_NAME), command.step_id
        return Entry(ending, text, _step(step_id), is_code=True, step_id=step_id)

    return list_section(title, list(map(entry, commands.first)), most, count=commands.count)


def _host(host: Host) -> Entry:
    note = joined(
        plural(host.connections, "connection"),
        f"{host.failed:,} failed" if host.failed else "",
        f"{human_bytes(host.bytes_sent)} sent, {human_bytes(host.bytes_received)} received",
    )
    return Entry(host.kind, shorten_middle(host.label, LONGEST_NAME), note, is_code=True)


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
