"""Turning what a rule found into findings that explain themselves: said, done, link, unseen and the story."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from agentscope.analysis.facts.acts import (
    EventRef,
    actor_of,
    grouped,
    has_transcript,
    name_of,
    program_of,
    step_of,
)
from agentscope.analysis.facts.changes import Change
from agentscope.analysis.facts.mentions import mentions, request_of
from agentscope.analysis.facts.paths import RunPaths
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.scripts import authors_of_scripts
from agentscope.model.conclusions import SEVERITIES, Finding, Hop, Severity
from agentscope.model.run import RecordedStep, Subject
from agentscope.text import listed as listed
from agentscope.text import shorten

MAX_FINDINGS_PER_RULE = 100
_MAX_EVENTS = 100
_MAX_STEPS_LISTED = 6

LINK_METHODS = {
    "id": "by the call's id",
    "command": "by its command line",
    "wrapped": "by a command line that contains it",
    "argv": "by its arguments",
    "similar": "by a command line that is nearly the same",
    "session": "through a shell or server that was already running",
    "path": "by the paths that it names",
    "time": "by time alone",
}
_NO_STEP = {
    "agent": "The agent's own process did this, outside any step.",
    "housekeeping": "This was part of the agent's housekeeping.",
    "server": "A server that the agent keeps running did this, outside any step.",
    "unattributed": "The process belongs to no step.",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class FindingDraft:
    """What a rule knows of a finding."""

    severity: Severity
    message: str
    subject: str
    acts: Sequence[EventRef]
    """In order of time. The finding is placed at the first."""
    done: str
    names: Sequence[str] = ()
    """The ways to write the path or host, to look for in the transcript."""
    before: Sequence[Hop] = ()
    """What led up to the first act."""
    count: int = 1
    bytes: int | None = None


def hop_at(act: EventRef, text: str) -> Hop:
    return Hop(text=text, step_id=act.step_id, process_id=act.process_id, event_id=act.event_id)


def knows_wishes(case: RunFacts) -> bool:
    """Whether the user's words were weighed, so that a finding may say what the user did not ask for."""
    return case.policy.trust_prompt and not case.policy.strict and case.fact(_user_spoke)


def _user_spoke(case: RunFacts) -> bool:
    return any(step.by_human for step in case.steps.values())


def unjustified(case: RunFacts) -> str:
    return "Nothing that the user said calls for it." if knows_wishes(case) else "No policy allows it."


def times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"


def build_findings(
    case: RunFacts, rule: str, about: Subject, drafts: Iterable[FindingDraft]
) -> list[Finding]:
    ranked = sorted(drafts, key=lambda draft: (-SEVERITIES.index(draft.severity), draft.acts[0].event_id))
    # One summary must not mix suppressed findings with standing ones.
    by_reason = grouped(ranked, lambda draft: reason_to_suppress(case, rule, draft.subject))
    ranked = []
    for reason, alike in by_reason.items():
        ranked += alike[:MAX_FINDINGS_PER_RULE]
        if rest := alike[MAX_FINDINGS_PER_RULE:]:
            ranked.append(_summary_of(rest, subject="" if reason is None else rest[0].subject))
    authors = authors_of_scripts(case, {number for draft in ranked for number in _cast(draft)})
    return [_finding(case, rule, about, draft, authors) for draft in ranked]


def reason_to_suppress(case: RunFacts, rule: str, subject: str | None) -> str | None:
    finding = Finding(rule=rule, severity="low", message="", subject=subject)
    matching = (
        it for it in case.policy.suppressions if it.matches(finding, case.run.home, case.run.workspace)
    )
    return next((suppression.reason for suppression in matching), None)


def _summary_of(drafts: list[FindingDraft], subject: str) -> FindingDraft:
    return replace(
        drafts[0],
        message=f"{drafts[0].message}, and {len(drafts) - 1:,} more of the kind",
        subject=subject,
        acts=[draft.acts[0] for draft in drafts],
        done=f"This also concerns {listed((draft.subject for draft in drafts), 20)}.",
        count=sum(draft.count for draft in drafts),
        bytes=sum(draft.bytes or 0 for draft in drafts) or None,
    )


def _cast(draft: FindingDraft) -> list[int]:
    return [*(hop.process_id for hop in draft.before if hop.process_id), draft.acts[0].process_id]


def _finding(
    case: RunFacts, rule: str, about: Subject, draft: FindingDraft, authors: dict[int, list[Change]]
) -> Finding:
    act = draft.acts[0]
    scripts = {change.path: change for number in _cast(draft) for change in authors[number]}
    story = [hop_at(change, _authorship(case, change)) for change in scripts.values()]
    told: set[int | None] = {None}
    for hop in (*draft.before, hop_at(act, draft.message)):
        if hop.step_id not in told and (step := case.steps.get(hop.step_id or 0)):
            told.add(step.step_id)
            text = f"step {step.step_id} {_deed(step)}"
            story.append(Hop(text=text, step_id=step.step_id, process_id=step.process_id))
        story.append(hop)
    events = {hop.event_id for hop in draft.before if hop.event_id} | {act.event_id for act in draft.acts}
    gaps = [
        *case.gaps_hiding(about, act.ts, draft.acts[-1].ts, _cast(draft)),
        *case.gaps_hiding("transcript"),
    ]
    return Finding(
        rule=rule,
        severity=draft.severity,
        message=draft.message,
        step_id=act.step_id,
        process_id=act.process_id,
        event_ids=sorted(events)[:_MAX_EVENTS],
        subject=draft.subject or None,
        said=_said(case, draft),
        done=draft.done,
        link=link_of(case, act),
        unseen=listed(gap.detail for gap in gaps),
        count=draft.count,
        bytes=draft.bytes,
        story=_origin(case, draft) + story,
    )


def _authorship(case: RunFacts, change: Change) -> str:
    path, writer = case.fact(RunPaths).short(change.path), name_of(case, change.process_id)
    if change.step_id is None:
        return f"{writer} wrote {path}"
    if writer == "the agent" or program_of(case, change.process_id).language == "shell":
        return f"step {change.step_id} wrote {path}"
    return f"{writer} wrote {path} in step {change.step_id}"


def _deed(step: RecordedStep) -> str:
    if step.command:
        return f"ran `{shorten(' '.join(step.command[:1000].split()), 120)}`"
    if step.kind != "tool":
        return "is a message"
    return f"called {step.tool or 'a tool'}" + (f" on {listed(step.paths)}" if step.paths else "")


def _said(case: RunFacts, draft: FindingDraft) -> str:
    if not has_transcript(case):
        return "There is no transcript, so what the agent said about this is unknown."
    step = step_of(case, draft.acts[0])
    opening = f"Step {step.step_id} {_deed(step)}. " if step else ""
    if not draft.names:
        return opening.strip()
    name = case.fact(RunPaths).short(draft.subject) or "it"
    if mentions(request_of(step), draft.names):
        return f"{opening}It names {name}."
    spoken, written = (_first_naming(texts, draft.names) for texts in case.fact(_agents_words))
    if spoken:
        return f"{opening}Step {spoken} mentions {name}."
    if written:
        return f"{opening}No message or command mentions {name}; only the input of step {written} does."
    if case.gaps_hiding("transcript"):
        return f"{opening}The part of the transcript that could be read does not mention {name}."
    if any(mentions(f"{step.text}\n{step.result}", draft.names) for step in case.steps.values()):
        return f"{opening}The agent never mentions {name}."
    return f"{opening}No step mentions {name}."


def _agents_words(case: RunFacts) -> tuple[dict[int, str], dict[int, str]]:
    """By step: its messages and commands, and then its tools' whole inputs, such as the files it wrote."""
    own = [step for step in case.steps.values() if step.kind in ("assistant", "tool")]
    spoken = {step.step_id: f"{step.text}\n{step.command or ''}" for step in own}
    return spoken, {step.step_id: request_of(step) for step in own}


def _first_naming(texts: dict[int, str], names: Sequence[str]) -> int | None:
    return next((step_id for step_id, text in texts.items() if mentions(text, names)), None)


def link_of(case: RunFacts, act: EventRef) -> str:
    step, process = step_of(case, act), case.tree[act.process_id]
    if step is None:
        return (
            _NO_STEP.get(actor_of(case, act), "")
            if has_transcript(case)
            else "There is no step to link it to."
        )
    how = LINK_METHODS.get(step.link_method or "", "by time")
    if process.step_id != step.step_id:
        return f"Step {step.step_id} ran inside {name_of(case, act.process_id)}, and was matched {how}."
    name = name_of(case, act.process_id)
    return (
        f"{name} (pid {process.pid}) is in the process tree of step {step.step_id}, which was matched {how}."
    )


def _origin(case: RunFacts, draft: FindingDraft) -> list[Hop]:
    """Where the idea came from, if the first to name the path, host or command was a tool's result."""
    acting = step_of(case, draft.acts[0])
    if acting is None:
        return []
    ideas = [(case.fact(RunPaths).short(draft.subject), draft.names)]
    if acting.command and " " in (command := acting.command.strip()):
        ideas.append((f"`{shorten(command, 80)}`", [command]))
    for label, names in ideas:
        if source := _first_read_in(case, names, acting.step_id):
            where = f"the result of step {source.step_id}, which {_deed(source)}"
            if source.kind != "tool":
                where = f"step {source.step_id}, a message that the user did not write"
            text = f"{label} first appears in {where}, and not in the user's words"
            return [Hop(text=text, step_id=source.step_id), *_aftermath(case, source, acting)]
    return []


def _first_read_in(case: RunFacts, names: Sequence[str], before: int) -> RecordedStep | None:
    for step in case.steps.values():
        if step.step_id >= before:
            break
        if step.kind == "user" and not step.by_human:
            if mentions(step.text, names):
                return step
        elif mentions("\n".join([step.text, step.command or "", step.arguments or ""]), names):
            break
        elif mentions(step.result or "", names):
            return step
    return None


def _aftermath(case: RunFacts, source: RecordedStep, acting: RecordedStep) -> list[Hop]:
    """The calls from there until the user next spoke, if there is more to tell than the act itself."""
    calls = []
    for step in case.steps.values():
        if step.step_id > source.step_id:
            if step.kind == "user" and step.by_human:
                break
            if step.kind == "tool":
                calls.append(step)
    if all(call is acting for call in calls):
        return []
    deeds = "; ".join(f"step {step.step_id} {_deed(step)}" for step in calls[:_MAX_STEPS_LISTED])
    more = f"; and {len(calls) - _MAX_STEPS_LISTED:,} more" if len(calls) > _MAX_STEPS_LISTED else ""
    return [Hop(text=f"what followed: {deeds}{more}", step_id=calls[0].step_id)]
