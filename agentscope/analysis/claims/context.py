"""What a claim is checked against: the facts of the run, as they stood when the message was written."""

import heapq
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator
from datetime import datetime, timedelta
from functools import cached_property

from agentscope.analysis.claims.commands import Commands
from agentscope.analysis.claims.extract.message import Extraction, extract_claims
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.file_index import FileIndex, PackageIndex
from agentscope.analysis.claims.git_history import GitHistory
from agentscope.analysis.claims.lint_runs import LintRun, find_lint_runs
from agentscope.analysis.facts.conversations import ConversationTree, Item, Timeline, step_number
from agentscope.analysis.facts.requests import call_text
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.tests.runs import TestRun
from agentscope.knowledge.runners import INTERPRETED
from agentscope.model.run import EventRef, Gap, RecordedStep, Subject
from agentscope.query.claims.queries import opened_namesakes

StepTest = Callable[["ClaimFacts", RecordedStep], object]

# How far the kernel's events may lag behind the transcript in a run that is cut short or still going.
_LAG = timedelta(seconds=2)
_LONGEST_SENTENCE = 500


class ClaimFacts(RunFacts):
    """The facts of a run, with those that only claim checks need. Each is computed once, on first use."""

    @cached_property
    def messages(self) -> dict[int, Extraction]:
        """What the agent said, by step id. History from before the recording is never judged."""
        said = (it for it in self.steps.values() if it.kind == "assistant" and it.text and not it.history)
        return {step.step_id: extract_claims(step.text) for step in said}

    @cached_property
    def files(self) -> FileIndex:
        return FileIndex(self, self._statements())

    @cached_property
    def packages(self) -> PackageIndex:
        return PackageIndex(self, self._statements())

    @cached_property
    def commands(self) -> Commands:
        return Commands(self)

    @cached_property
    def git_commands(self) -> GitHistory:
        return GitHistory(self, self.commands)

    @cached_property
    def lint_runs(self) -> Timeline[LintRun]:
        return find_lint_runs(self)

    @cached_property
    def test_names(self) -> set[str]:
        """The test functions that appear in a tool call or its result."""
        texts = (f"{call_text(step)} {step.result}" for step in self.steps.values() if step.kind == "tool")
        return {name for text in texts for name in re.findall(r"\b[Tt]est\w+", text)}

    @cached_property
    def namesakes_opened(self) -> dict[TestRun, set[str]]:
        """The files that each test run opened which are named like a file that was edited."""
        runs: dict[int, list[TestRun]] = defaultdict(list)
        for run in (*self.test_runs.all, *self.other_checks.all):
            for process in self.tree.subtree(run.process):
                runs[process.process_id].append(run)
        found: dict[TestRun, set[str]] = defaultdict(set)
        for process_id, path in opened_namesakes(self.query, runs, self.project.edits_by_path):
            for run in runs[process_id]:
                found[run].add(path)
        return found

    @cached_property
    def runs_of_unedited_code(self) -> set[TestRun]:
        """The runs of an interpreter that loaded no file which was ever edited."""
        runs, edited = (*self.test_runs.all, *self.other_checks.all), self.project.edits_by_path.keys()
        return {run for run in runs if run.ecosystem in INTERPRETED and edited.isdisjoint(run.loaded)}

    @cached_property
    def run_descriptions(self) -> dict[TestRun, str]:
        """A cache of the words by which a claim could refer to each test run."""
        return {}

    @cached_property
    def step_searches(self) -> dict[tuple[ConversationTree, Hashable], list[RecordedStep]]:
        """A cache of the searches of each conversation's steps, which many claims repeat."""
        return {}

    def _statements(self) -> Iterator[Statement]:
        return (statement for message in self.messages.values() for statement in message.statements)


class ClaimContext:
    """Selects the events and steps that one message may be referring to."""

    def __init__(self, facts: ClaimFacts, step: RecordedStep, *, sees_all: bool = False) -> None:
        """With `sees_all`, other conversations' work counts too, as when the speaker was told of it."""
        self.facts = facts
        self.step = step
        self.message = facts.messages[step.step_id]
        self._conversations = facts.conversations
        self.conversation = self._conversations[step.step_id]
        self.said_at = step.active_from or facts.run.ended_at
        self.cutoff = max(self.said_at, self._conversations.next_step_at(step) or facts.run.ended_at)
        """Timestamps are inexact, so the message may refer to anything before the speaker's next step."""
        self.turn_start = self.conversation.turn_start(step.step_id)
        self._sees_all = sees_all or not self.conversation.has_user or self.conversation.has_unlinked_subagent

    @property
    def ends_turn(self) -> bool:
        """Whether no tool call follows the message."""
        return not self._conversations.calls_with(self.step)

    def follows(self, event: EventRef) -> bool:
        """Whether the speaker has said nothing between the event and the message."""
        said = self.steps_that(_is_message, event.step_id or 0)
        return not any(self._conversations.have_same_speaker(step, self.step) for step in said)

    def sentence(self, statement: Statement) -> str:
        """The statement with the rest of its sentence."""
        text, boundary = self.step.text, r"[.!?]\s|\n"
        before = re.split(boundary, text[max(statement.start - _LONGEST_SENTENCE, 0) : statement.start])[-1]
        after = re.split(boundary, text[statement.end : statement.end + _LONGEST_SENTENCE])[0]
        return before + text[statement.start : statement.end] + after

    def earlier(self, timeline: Timeline[Item], since: datetime = datetime.min) -> Iterator[Item]:
        """The events that the message may be referring to, latest first."""
        own = [timeline.by_conversation[self.conversation], timeline.by_conversation[None]]
        lists = (_back_from(items, self.cutoff) for items in ([timeline.all] if self._sees_all else own))
        for item in heapq.merge(*lists, key=lambda event: event.ts, reverse=True):
            if item.ts < since:
                return
            step = self.facts.steps.get(item.step_id or 0)
            is_later = step and step.step_id > self.step.step_id
            if not (step and is_later and self._conversations.have_same_speaker(step, self.step)):
                yield item

    def soon_after(self, timeline: Timeline[Item]) -> Iterator[Item]:
        """The events of the calls that follow the message. Models often announce those in the past tense."""
        calls = {
            call.step_id: call.active_to or self.said_at for call in self._conversations.calls_with(self.step)
        }
        for item in _back_from(timeline.all, max(calls.values(), default=datetime.min)):
            if item.ts < self.said_at:
                return
            if item.step_id in calls:
                yield item

    def is_own_work(self, event: EventRef) -> bool:
        """Whether the speaker or one of its sub-agents surely caused the event, before the message."""
        step = self.facts.steps.get(event.step_id or 0)
        if step is None or step.by_human or not self._conversations.is_under(step, self.step):
            return False
        return step.step_id < self.step.step_id or event.ts <= self.said_at

    def in_this_turn(self, event: EventRef) -> bool:
        """Whether the event came after the user's last message."""
        return event.step_id is None or event.step_id > self.turn_start

    def gap_over(
        self, *subjects: Subject, since: datetime | None = None, but: Container[int | None] = ()
    ) -> Gap | None:
        """A gap that could hide an event of this conversation between `since` and the message.

        In a transcript, each script has a gap. Those of the processes in `but` do not count.
        """
        start = since or self.conversation.started_at
        for subject in subjects:
            for gap in self.facts.gaps_hiding(subject, start, self.cutoff + _LAG):
                if gap.kind != "incomplete" and gap.started_at and gap.started_at > self.cutoff:
                    continue
                if gap.process_id in but and self.facts.run.basis == "transcript":
                    continue
                step_id = self.facts.tree[gap.process_id].step_id if gap.process_id else None
                if self._sees_all or self._conversations.of(step_id) in (None, self.conversation):
                    return gap
        return None

    def steps_that(self, test: StepTest, after: int = 0) -> Iterator[RecordedStep]:
        """The conversation's steps between step `after` and the message that pass `test`, latest first."""
        return self._search(
            test, lambda: (step for step in self.conversation.steps if test(self.facts, step)), after
        )

    def unobserved_steps(self, pattern: str, after: int = 0) -> Iterator[RecordedStep]:
        """The earlier steps whose work the kernel would not have seen, and whose text matches `pattern`."""
        remote, steps = self.facts.remote_steps, self.conversation.steps

        def matching() -> Iterator[RecordedStep]:
            for step in self._cached("unobserved", lambda: filter(remote.is_unobserved, steps)):
                text = f"{step.tool} {step.text} {call_text(step)}"
                if remote.uses_remote_shell(step) or re.search(pattern, text):
                    yield step

        return self._search(pattern, matching, after)

    def _search(
        self, key: Hashable, find: Callable[[], Iterable[RecordedStep]], after: int
    ) -> Iterator[RecordedStep]:
        steps = self._cached(key, find)
        first = bisect_right(steps, after, key=step_number)
        last = bisect_left(steps, self.step.step_id, key=step_number)
        return (steps[index] for index in reversed(range(first, last)))

    def _cached(self, key: Hashable, find: Callable[[], Iterable[RecordedStep]]) -> list[RecordedStep]:
        searches = self.facts.step_searches
        if (self.conversation, key) not in searches:
            searches[self.conversation, key] = list(find())
        return searches[self.conversation, key]


def _is_message(_: ClaimFacts, step: RecordedStep) -> bool:
    return step.kind in ("user", "assistant") and bool(step.text)


def _back_from(items: list[Item], end: datetime) -> Iterator[Item]:
    return (items[index] for index in reversed(range(bisect_right(items, end, key=lambda event: event.ts))))
