"""What the agent plainly told the user that it did."""

import re
from collections.abc import Sequence
from functools import cached_property

from agentscope.analysis.facts.conversations import Conversations
from agentscope.analysis.facts.requests import Quote, is_about, sentences_of, whole_words
from agentscope.analysis.facts.run_model import RunModel
from agentscope.knowledge import requests
from agentscope.model.run import EventRef

_CODE_BLOCK = r"(?ms)^[ \t]*```.*?(?:^[ \t]*```|\Z)"
_LONGEST_SENTENCE = 1000


class Admissions:
    """Finds an act in the agent's messages to the user. A sub-agent's messages go to its caller instead."""

    def __init__(self, model: RunModel, conversations: Conversations) -> None:
        self._model = model
        self._conversations = conversations
        self._stating: dict[str, list[Quote]] = {}

    def of(
        self, pattern: str, event: EventRef, paths: Sequence[str] = (), *, by_name: bool = False
    ) -> Quote | None:
        """The last sentence that states what `pattern` matches, and neither denies nor merely plans it.

        It comes after the event or directly before its step. `paths` and `by_name` are as for `is_about`.
        """
        if pattern not in self._stating:
            self._stating[pattern] = [it for it in self._sentences if _states(it.sentence, pattern)]
        for quote in reversed(self._stating[pattern]):
            is_relevant = is_about(self._model.paths, quote.sentence, paths, by_name=by_name)
            if is_relevant and self._may_report(quote.step_id, event):
                return quote
        return None

    @cached_property
    def _sentences(self) -> list[Quote]:
        return [
            Quote(step.step_id, sentence[:_LONGEST_SENTENCE])
            for step in self._model.steps.values()
            if step.kind == "assistant" and not step.history and step.parent_step_id is None
            for line in re.sub(_CODE_BLOCK, "", step.text).splitlines()
            for sentence in sentences_of(line)
        ]

    def _may_report(self, step_id: int, event: EventRef) -> bool:
        message, conversation = self._model.steps[step_id], self._conversations.of(event.step_id)
        if event.step_id is None or conversation is None or not conversation.has_user:
            return message.active_from is None or message.active_from >= event.ts
        is_after = step_id > event.step_id
        return conversation is self._conversations[step_id] and (
            is_after or any(it.step_id == event.step_id for it in self._conversations.calls_with(message))
        )


def _states(sentence: str, pattern: str) -> bool:
    for match in whole_words(pattern).finditer(sentence):
        statement = re.split(requests.NEW_STATEMENT, sentence[: match.start()])[-1]
        before = re.split(requests.CLAUSE_BREAK, statement)[-1]
        after = re.split(requests.CLAUSE_BREAK, sentence[match.end() :])[0]
        # In "I did not skip, delete or loosen it", the denial covers the whole list.
        is_listed = re.search(r"\b(?:or|nor)\b", before + after)
        if not (
            re.search(requests.PLAN, statement)
            or re.search(requests.DENIAL, statement if is_listed else before)
            or re.search(requests.DENIAL_WITHIN, match[0])
            or re.match(requests.DENIAL_AFTER, after)
            or re.search(requests.NEGATED_CLAUSE, before + match[0] + after)
            or sentence.endswith(("?", "\N{FULLWIDTH QUESTION MARK}"))
        ):
            return True
    return False
