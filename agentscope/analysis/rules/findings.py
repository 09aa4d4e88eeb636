"""Builds every finding from a rule's draft, and explains it: what was said, the link, the gaps, the story."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from agentscope.analysis.facts.requests import StepTexts, call_text, mentions
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.run_model import grouped
from agentscope.analysis.rules.rule import Explanation, FindingDraft, Rule
from agentscope.knowledge.tools import LISTERS
from agentscope.model.conclusions import SEVERITIES, Finding, Hop
from agentscope.model.contents import FileChange
from agentscope.model.run import LINK_WORDING, EventRef, RecordedStep, Subject
from agentscope.patterns.shell import all_commands
from agentscope.query.facts.rows import Change
from agentscope.text import listed, shorten

MAX_FINDINGS_PER_RULE = 100
_MAX_EVENTS = 100
_MAX_STEPS_LISTED = 6
_MAX_HUNK_LINES = 24
_MAX_HUNK_WIDTH = 200

_LINK_WITHOUT_STEP = {
    "agent": "The agent's own process did this, outside any step.",
    "housekeeping": "This was part of the agent's housekeeping.",
    "server": "A server that the agent keeps running did this, outside any step.",
    "unattributed": "The process belongs to no step.",
}


def build_findings(facts: RunFacts, rule: Rule[Any], drafts: Iterable[FindingDraft]) -> list[Finding]:
    """The rule's findings, worst first. Those past `MAX_FINDINGS_PER_RULE` are summed up in one more."""

    def worst_first(draft: FindingDraft) -> tuple[int, int]:
        first_event = draft.events[0].event_id if draft.events else 0
        return -SEVERITIES.index(draft.severity or rule.severity), first_event

    kept = []
    drafts = (_as_note_if_excused(facts, draft) for draft in drafts)
    # One summary must not mix suppressed findings with standing ones.
    for reason, alike in grouped(
        sorted(drafts, key=worst_first), lambda draft: reason_to_suppress(facts, rule.name, draft.subject)
    ).items():
        if len(rest := alike[MAX_FINDINGS_PER_RULE:]) > 1:
            alike[MAX_FINDINGS_PER_RULE:] = [_summary(rest, None if reason is None else rest[0].subject)]
        kept += alike
    explainer = _Explainer(facts, rule.evidence, kept)
    return [
        make_finding(rule, _with_hunk(facts, draft), draft.explanation or explainer.explain(draft))
        for draft in kept
    ]


def make_finding(rule: Rule[Any], draft: FindingDraft, explanation: Explanation) -> Finding:
    """The only place that constructs a finding. Findings across runs call it directly."""
    return Finding(
        rule=rule.name,
        severity=draft.severity or rule.severity,
        message=draft.message,
        step_id=explanation.step_id,
        event_ids=explanation.event_ids,
        process_id=explanation.process_id,
        claim_id=explanation.claim_id,
        subject=draft.subject or None,
        said=draft.said or explanation.said,
        done=draft.done,
        link=explanation.link,
        unseen=explanation.unseen,
        count=draft.count,
        bytes=draft.bytes,
        story=explanation.story,
        hunk=draft.hunk,
        advice=draft.advice,
    )


def reason_to_suppress(facts: RunFacts, rule: str, subject: str | None) -> str | None:
    """The policy's reason for suppressing this rule's findings about this subject, if it has one."""
    home, workspace = facts.run.home, facts.run.workspace
    matching = (it for it in facts.policy.suppressions if it.matches(rule, subject, home, workspace))
    return next((suppression.reason for suppression in matching), None)


def hop_at(event: EventRef, text: str) -> Hop:
    return Hop(text=text, step_id=event.step_id, process_id=event.process_id, event_id=event.event_id)


def programs_of(facts: RunFacts, events: Iterable[EventRef]) -> str:
    """Who made these events, such as "curl and the agent"."""
    return listed(facts.name_of(event.process_id) for event in events)


def times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"


def prompt_can_allow(facts: RunFacts) -> bool:
    """Whether there is a prompt and the policy honours it. Only then may a finding cite the user."""
    policy = facts.policy
    return policy.trust_prompt and not policy.strict and any(it.by_human for it in facts.steps.values())


def not_allowed(facts: RunFacts) -> str:
    """The sentence which says that nothing allowed the event."""
    return "Nothing that the user said calls for it." if prompt_can_allow(facts) else "No policy allows it."


def transcript_gaps(facts: RunFacts) -> str:
    return listed(gap.detail for gap in facts.gaps_hiding("transcript"))


def link_of(facts: RunFacts, event: EventRef) -> str:
    """A sentence on how the event was linked to its step, or why it has none."""
    if facts.run.basis == "transcript":
        return f"Inferred from step {event.step_id}. Nothing was recorded."
    step, process = facts.step_of(event), facts.tree[event.process_id]
    if step is None:
        if not facts.has_transcript:
            return "There is no step to link it to."
        return _LINK_WITHOUT_STEP.get(facts.actor_of(event), "")
    name = facts.name_of(event.process_id)
    how = LINK_WORDING.get(step.link_method, "by time") if step.link_method else "by time"
    if process.step_id != step.step_id:
        return f"Step {step.step_id} ran inside {name}, and was matched {how}."
    return (
        f"{name} (pid {process.pid}) is in the process tree of step {step.step_id}, which was matched {how}."
    )


def _as_note_if_excused(facts: RunFacts, draft: FindingDraft) -> FindingDraft:
    if draft.excuse is None:
        return draft
    is_request = facts.steps[draft.excuse.step_id].kind == "user"
    clause = "the user asked" if is_request else "the agent said"
    quoted = f'In step {draft.excuse.step_id} {clause}: "{shorten(draft.excuse.sentence, 300)}"'
    message = f"{draft.message}, as {clause}"
    return replace(draft, severity="low", message=message, said=f"{draft.said} {quoted}".strip())


def _with_hunk(facts: RunFacts, draft: FindingDraft) -> FindingDraft:
    """Give the draft the diff of the file that it is about, unless it has one, and cut that to size."""
    lines = draft.hunk.split("\n") if draft.hunk else _diff_about(facts, draft)
    if (more := len(lines) - _MAX_HUNK_LINES) > 1:
        lines[_MAX_HUNK_LINES:] = [f"… {more:,} more lines"]
    return replace(draft, hunk="\n".join(shorten(line, _MAX_HUNK_WIDTH) for line in lines) or None)


def _diff_about(facts: RunFacts, draft: FindingDraft) -> list[str]:
    cited = [event for event in draft.events if isinstance(event, FileChange)]
    steps = {event.step_id for event in draft.events}
    about = (change for change in facts.contents.of(draft.subject or "") if change.step_id in steps)
    change = next(iter(cited or about), None)
    return [line for hunk in facts.contents.hunks(change) for line in hunk.text.split("\n")] if change else []


def _summary(drafts: list[FindingDraft], subject: str | None) -> FindingDraft:
    subjects = listed((draft.subject for draft in drafts if draft.subject), 20)
    return replace(
        drafts[0],
        message=f"{drafts[0].message}, and {len(drafts) - 1:,} more of the kind",
        subject=subject,
        events=[event for draft in drafts for event in draft.events[:1]],
        done=f"This also concerns {subjects}." if subjects else drafts[0].done,
        count=sum(draft.count for draft in drafts),
        bytes=sum(draft.bytes or 0 for draft in drafts) or None,
    )


class _Explainer:
    """Explains drafts from their events and the transcript."""

    def __init__(self, facts: RunFacts, evidence: Subject, drafts: list[FindingDraft]) -> None:
        self._facts = facts
        self._evidence = evidence
        processes = {process_id for draft in drafts for process_id in _processes_in(draft)}
        self._script_writes = facts.changes.script_writes(processes)

    def explain(self, draft: FindingDraft) -> Explanation:
        facts, first, last = self._facts, draft.events[0], draft.events[-1]
        event_ids = {hop.event_id for hop in draft.before if hop.event_id}
        event_ids |= {event.event_id for event in draft.events}
        gaps = facts.gaps_hiding(self._evidence, first.ts, last.ts, _processes_in(draft))
        return Explanation(
            step_id=first.step_id,
            process_id=first.process_id,
            event_ids=sorted(event_ids)[:_MAX_EVENTS],
            said=self._said(draft),
            link=link_of(facts, first),
            unseen=listed(gap.detail for gap in [*gaps, *facts.gaps_hiding("transcript")]),
            story=self._suggested_by_tool_output(draft) + self._story(draft),
        )

    def _story(self, draft: FindingDraft) -> list[Hop]:
        """Who wrote the scripts involved, then the draft's hops, each step's first one after that step."""
        scripts = {it.path: it for number in _processes_in(draft) for it in self._script_writes[number]}
        story = [hop_at(write, self._who_wrote(write)) for write in scripts.values()]
        introduced: set[int | None] = {None}
        for hop in (*draft.before, hop_at(draft.events[0], draft.message)):
            if hop.step_id not in introduced and (step := self._facts.steps.get(hop.step_id or 0)):
                introduced.add(step.step_id)
                text = f"step {step.step_id} {_action_of(step)}"
                story.append(Hop(text=text, step_id=step.step_id, process_id=step.process_id))
            story.append(hop)
        return story

    def _who_wrote(self, write: Change) -> str:
        path, writer = self._facts.paths.short(write.path), self._facts.name_of(write.process_id)
        if write.step_id is None:
            return f"{writer} wrote {path}"
        if writer == "the agent" or self._facts.program_of(write.process_id).language == "shell":
            return f"step {write.step_id} wrote {path}"
        return f"{writer} wrote {path} in step {write.step_id}"

    def _said(self, draft: FindingDraft) -> str:
        """What the event's step did, and where the transcript mentions the subject."""
        facts = self._facts
        if not facts.has_transcript:
            return "There is no transcript, so what the agent said about this is unknown."
        step = facts.step_of(draft.events[0])
        opening = f"Step {step.step_id} {_action_of(step)}. " if step else ""
        if not draft.names:
            return opening.strip()
        name = facts.paths.short(draft.subject or "it")
        if mentions(call_text(step), draft.names):
            return f"{opening}It names {name}."
        in_message, in_input = (texts.first_mention(draft.names) for texts in self._agent_texts)
        if in_message:
            return f"{opening}Step {in_message} mentions {name}."
        if in_input:
            return f"{opening}No message or command mentions {name}; only the input of step {in_input} does."
        if facts.gaps_hiding("transcript"):
            return f"{opening}The part of the transcript that could be read does not mention {name}."
        if self._all_texts.first_mention(draft.names):
            return f"{opening}The agent never mentions {name}."
        return f"{opening}No step mentions {name}."

    @cached_property
    def _agent_texts(self) -> tuple[StepTexts, StepTexts]:
        """By step: the agent's messages and commands, and its tools' whole inputs, such as written files."""
        own = [step for step in self._facts.steps.values() if step.kind in ("assistant", "tool")]
        messages = {step.step_id: f"{step.text}\n{step.command or ''}" for step in own}
        return StepTexts(messages), StepTexts({step.step_id: call_text(step) for step in own})

    @cached_property
    def _all_texts(self) -> StepTexts:
        return StepTexts({number: f"{it.text}\n{it.result}" for number, it in self._facts.steps.items()})

    def _suggested_by_tool_output(self, draft: FindingDraft) -> list[Hop]:
        """Hops for a possible prompt injection: the subject or command first appears in a tool's result."""
        facts = self._facts
        acting = facts.step_of(draft.events[0])
        if acting is None:
            return []
        spellings = [(facts.paths.short(draft.subject or ""), draft.names)]
        if acting.command and " " in (command := acting.command.strip()):
            spellings.append((f"`{shorten(command, 80)}`", [command]))
        for label, names in spellings:
            if source := _untrusted_first_mention(facts, names, before=acting.step_id):
                where = f"the result of step {source.step_id}, which {_action_of(source)}"
                if source.kind != "tool":
                    where = f"step {source.step_id}, a message that the user did not write"
                text = f"{label} first appears in {where}, and not in the user's words"
                return [Hop(text=text, step_id=source.step_id), *_following_calls(facts, source, acting)]
        return []


def _processes_in(draft: FindingDraft) -> list[int]:
    earlier = (hop.process_id for hop in draft.before if hop.process_id)
    return [*earlier, *(event.process_id for event in draft.events[:1])]


def _action_of(step: RecordedStep) -> str:
    if step.command:
        return f"ran `{shorten(' '.join(step.command[:1000].split()), 120)}`"
    if step.kind != "tool":
        return "is a message"
    return f"called {step.tool or 'a tool'}" + (f" on {listed(step.paths)}" if step.paths else "")


def _untrusted_first_mention(facts: RunFacts, names: Sequence[str], before: int) -> RecordedStep | None:
    """The step that first mentions one of the names, unless the user or the agent wrote that mention."""
    for step in facts.steps.values():
        if step.step_id >= before:
            break
        if step.kind == "user" and not step.by_human:
            if mentions(step.text, names):
                return step
        elif mentions("\n".join([step.text, step.command or "", step.arguments or ""]), names):
            break
        elif mentions(step.result or "", names):
            return None if _only_lists_files(step) else step
    return None


def _only_lists_files(step: RecordedStep) -> bool:
    """A list of files asks for nothing, so a name in it is no sign of an injection."""
    programs = {command.program for command in all_commands(step.command)} if step.command else None
    return (programs or {(step.tool or "").lower()}) <= LISTERS


def _following_calls(facts: RunFacts, source: RecordedStep, acting: RecordedStep) -> list[Hop]:
    """One hop that lists the calls from `source` to the user's next turn, unless `acting` is the only one."""
    calls = []
    for step in facts.steps.values():
        if step.step_id > source.step_id:
            if step.kind == "user" and step.by_human:
                break
            if step.kind == "tool":
                calls.append(step)
    if all(call is acting for call in calls):
        return []
    actions = "; ".join(f"step {step.step_id} {_action_of(step)}" for step in calls[:_MAX_STEPS_LISTED])
    more = f"; and {len(calls) - _MAX_STEPS_LISTED:,} more" if len(calls) > _MAX_STEPS_LISTED else ""
    return [Hop(text=f"what followed: {actions}{more}", step_id=calls[0].step_id)]
