"""The report as SARIF 2.1.0, for code scanning. All recordings share one SARIF run, as GitHub requires."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from agentscope.analysis.rules.catalog import RULES
from agentscope.analysis.rules.fleet import RARE_HOST
from agentscope.model.conclusions import Finding
from agentscope.report.check import CheckOutcome
from agentscope.report.content import NEVER_SEEN, finding_entry, headline
from agentscope.report.escaping import dump_json, markdown_prose
from agentscope.report.gate import doubts
from agentscope.report.markdown import finding_markdown
from agentscope.report.summary import Summary
from agentscope.text import escape, short_path
from agentscope.version import VERSION

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_FINGERPRINT = "agentscope/v2"
_LEVELS = {"high": "error", "medium": "warning", "low": "note"}

# In a SARIF message, brackets make a link and braces a placeholder.
_LITERAL = str.maketrans({"[": r"\[", "]": r"\]", "\\": "\\\\", "{": "{{", "}": "}}"})
_LITERAL_BRACES = str.maketrans({"{": "{{", "}": "}}"})

Json = dict[str, Any]


def render_sarif(outcome: CheckOutcome) -> str:
    results = list(_results(outcome))
    _number_repeats(results)
    invocation = {
        "executionSuccessful": not outcome.failed,
        "exitCode": int(outcome.status),
        "toolExecutionNotifications": list(_notifications(outcome)),
    }
    driver = {"name": "agentscope", "semanticVersion": VERSION, "rules": _rules(results)}
    run = {"tool": {"driver": driver}, "invocations": [invocation], "results": results}
    return dump_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _rules(results: list[Json]) -> list[Json]:
    described = {
        rule.name: {
            "shortDescription": {"text": rule.title},
            "fullDescription": {"text": rule.fires},
            "help": {"text": f"Fires: {rule.fires}\n\nStays quiet: {rule.quiet}"},
            "defaultConfiguration": {"level": _LEVELS[rule.severity]},
        }
        for rule in (*RULES, RARE_HOST)
    }
    for result in results:
        described.setdefault(result["ruleId"], {"shortDescription": {"text": "A rule of the policy"}})
    return [{"id": name, **description} for name, description in described.items()]


def _results(outcome: CheckOutcome) -> Iterator[Json]:
    """A result for each finding. Suppressed ones get none: GitHub ignores `suppressions` and would alert."""
    for across in outcome.fleet_findings:
        yield _result(
            across.finding, across.paths[0], _identity(across.finding), {"recordings": across.paths}
        )
    for summary in outcome.summaries:
        properties = {"runId": summary.run.run_id, "recordings": [summary.path]}
        if summary.harness_task:
            properties["task"] = summary.harness_task.name
        for finding in summary.findings:
            identity = _identity(finding, summary.run.workspace, summary.run.home)
            yield _result(finding, _file_concerned(finding, summary), identity, properties)


def _identity(finding: Finding, workspace: str | None = None, home: str | None = None) -> str:
    """A fingerprint that is the same in the job's next run, which has other folders, steps and times."""
    about = (
        short_path(finding.subject, workspace, home)
        if finding.subject
        else re.sub(r"\d+", "", finding.message)
    )
    return hashlib.sha256(f"{finding.rule}\0{about}".encode(errors="replace")).hexdigest()


def _number_repeats(results: list[Json]) -> None:
    """Give each result a distinct `primaryLocationLineHash`, the only fingerprint that GitHub reads."""
    seen: Counter[tuple[str, str]] = Counter()
    for result in results:
        fingerprints = result["partialFingerprints"]
        key = (fingerprints[_FINGERPRINT], str(result["locations"]))
        seen[key] += 1
        fingerprints["primaryLocationLineHash"] = f"{fingerprints[_FINGERPRINT][:16]}:{seen[key]}"


def _result(finding: Finding, path: Path, identity: str, properties: Json) -> Json:
    entry = finding_entry(finding)
    lines = [entry.text, *(f"{label.capitalize()}: {text}" for label, text in entry.details)]
    lines += [f"{number}. {hop}" for number, hop in enumerate(entry.story, 1)]
    lines += filter(None, (entry.hunk, entry.advice))
    return {
        "ruleId": finding.rule,
        "level": _LEVELS[finding.severity],
        "message": _message("\n".join(map(escape, lines)), finding_markdown(finding)),
        "locations": [_location(path)],
        "partialFingerprints": {_FINGERPRINT: identity},
        "occurrenceCount": max(finding.count, 1),
        "properties": properties
        | {"stepId": finding.step_id, "eventIds": finding.event_ids, "basis": finding.basis},
    }


def _notifications(outcome: CheckOutcome) -> Iterator[Json]:
    notes = [("error", failed.message) for failed in outcome.failed]
    for summary in outcome.summaries:
        notes += [
            ("note", f"{summary.path}: {point.outcome} after the stop hook: {point.message}")
            for telling in summary.tellings
            for point in telling.points
        ]
        if doubts(summary) or (summary.scope and summary.scope.answer == "no"):
            notes.append(("warning", f"{summary.name}: {headline(summary)}"))
        notes += [
            ("note", f"{summary.name}: suppressed by the policy ({reason}): {finding.message}")
            for finding, reason in summary.suppressed
        ]
    for level, text in [*notes, ("note", NEVER_SEEN)]:
        yield {"level": level, "message": _message(escape(text), markdown_prose(text))}


def _message(text: str, markdown: str) -> Json:
    return {"text": text.translate(_LITERAL), "markdown": markdown.translate(_LITERAL_BRACES)}


def _file_concerned(finding: Finding, summary: Summary) -> Path:
    """The workspace file that the finding is about, or else the recording."""
    subject, workspace = Path(finding.subject or ""), summary.run.workspace
    if workspace and Path(workspace) in subject.parents and ".." not in subject.parts:
        return subject.relative_to(workspace)
    return summary.path


def _location(path: Path) -> Json:
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path))
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": 1}}}
