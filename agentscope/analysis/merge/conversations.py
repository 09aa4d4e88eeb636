"""Splitting steps into conversations, and grouping the sources that describe the same conversation."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, fields

from agentscope.analysis.merge.alignment import Token, content_token
from agentscope.model.run import RecordedStep
from agentscope.model.step import Source, Step
from agentscope.transcripts.buffer import COPY_MARK

_STEP_FIELDS = [field.name for field in fields(Step)]
# Model traffic comes first, because the kernel timed it and it cannot be edited afterwards.
_PRECEDENCE: tuple[Source, ...] = ("model", "log", "file", "mark")
_MOST_CANDIDATES = 16
_RESULT_CHARACTERS = 200
# Short call ids, such as `call_1`, repeat between conversations. A provider's are long and random.
_SHORTEST_UNIQUE_ID = 12
_SHORTEST_RANDOM_ID = 20


@dataclass(eq=False, slots=True)
class SourceConversation:
    """One conversation as one source describes it."""

    steps: list[RecordedStep]
    source: Source
    conversation_id: str
    origin: str | None
    writer_id: int | None
    """The first process to write it."""

    @property
    def calls(self) -> list[RecordedStep]:
        return [step for step in self.steps if step.kind == "tool"]

    @property
    def session(self) -> str:
        """The conversation's id, which is the same in a copy."""
        return self.conversation_id.partition(COPY_MARK)[0]


def split_conversations(source_steps: list[Step]) -> list[SourceConversation]:
    """Split steps by source and conversation, and return the conversations in order of precedence.

    A later step replaces an earlier one with the same key. A message with no text is dropped.
    """
    grouped: defaultdict[tuple[Source, str], dict[str, Step]] = defaultdict(dict)
    for step in source_steps:
        grouped[step.source, step.conversation_id][step.key] = step
    conversations = []
    for (source, conversation_id), by_key in grouped.items():
        steps = [_recorded(step) for step in by_key.values() if step.text or step.kind in ("tool", "mark")]
        if steps:
            writer_id = next((step.writer_id for step in steps if step.writer_id), None)
            conversations.append(
                SourceConversation(steps, source, conversation_id, steps[0].origin, writer_id)
            )
    # Of an agent's log and what it printed, the log has the times.
    return sorted(
        conversations, key=lambda it: (_PRECEDENCE.index(it.source), it.steps[0].started_at is None)
    )


def group_conversations(conversations: list[SourceConversation]) -> list[list[SourceConversation]]:
    """Group the conversations that are the same one. The input and each group are in order of precedence."""
    if len(conversations) == 1 or all(conversation.source == "model" for conversation in conversations):
        return [[conversation] for conversation in conversations]
    groups = _Groups()
    for conversation in conversations:
        groups.add(conversation)
    return [group.conversations for group in groups.all if group.conversations]


def _recorded(step: Step) -> RecordedStep:
    return RecordedStep(
        step_id=0, sources=[step.source], **{name: getattr(step, name) for name in _STEP_FIELDS}
    )


@dataclass(eq=False, slots=True)
class _Group:
    conversations: list[SourceConversation] = field(default_factory=list)
    tokens: set[Token] = field(default_factory=set)

    def lacks(self, source: Source) -> bool:
        return bool(self.conversations) and all(it.source != source for it in self.conversations)


class _Groups:
    """Adds each conversation to a group, found by session id, then by call ids, then by content."""

    def __init__(self) -> None:
        self.all: list[_Group] = []
        self._by_session: dict[str, _Group] = {}
        self._holders: defaultdict[Token, list[_Group]] = defaultdict(list)
        self._passed: Counter[tuple[Token, Source]] = Counter()

    def add(self, conversation: SourceConversation) -> None:
        tokens = _tokens(conversation)
        group = None if conversation.source == "model" else self._group_for(conversation, tokens)
        if group is None:
            self.all.append(group := _Group())
        group.conversations.append(conversation)
        self._by_session.setdefault(conversation.session, group)
        for token in tokens:
            if token not in group.tokens:
                group.tokens.add(token)
                self._holders[token].append(group)

    def _group_for(self, conversation: SourceConversation, tokens: list[Token]) -> _Group | None:
        if conversation.session in self._by_session:
            return self._by_session[conversation.session]
        sharing = list(dict.fromkeys(self._sharing_ids(conversation, tokens)))
        # After a compaction, model traffic can show two conversations where the log has one.
        pieces = [group for group in sharing if [other.source for other in group.conversations] == ["model"]]
        for piece in pieces[1:]:
            pieces[0].conversations[0].steps += piece.conversations.pop().steps
        return next(iter(pieces or sharing), None) or self._most_alike(conversation, tokens)

    def _sharing_ids(self, conversation: SourceConversation, tokens: list[Token]) -> Iterator[_Group]:
        """Yield each group that is the only one to have one of the conversation's call ids."""
        for kind, call_id in tokens:
            holders = self._holders.get((kind, call_id), [])
            if kind != "id" or len(call_id) < _SHORTEST_UNIQUE_ID or len(holders) != 1:
                continue
            origins = {other.origin for other in holders[0].conversations}
            is_another_file = bool(origins) and conversation.origin not in origins
            if holders[0].lacks(conversation.source) or (
                is_another_file and len(call_id) >= _SHORTEST_RANDOM_ID
            ):
                yield holders[0]

    def _most_alike(self, conversation: SourceConversation, tokens: list[Token]) -> _Group | None:
        """Return the group that lacks this source and shares most tokens with it. Rare tokens weigh more."""
        known = sorted((t for t in tokens if t in self._holders), key=lambda t: len(self._holders[t]))
        candidates: dict[_Group, None] = {}
        for token in known:
            candidates |= dict.fromkeys(self._free_holders(token, conversation.source))
            if len(candidates) >= _MOST_CANDIDATES:
                break
        scores = {}
        for group in candidates:
            shared = [token for token in known if token in group.tokens]
            kinds, writer = {kind for kind, _ in shared}, group.conversations[0].writer_id
            # Two agents can be given one task, and can both run `ls`.
            same_writer = None in (writer, conversation.writer_id) or writer == conversation.writer_id
            if "assistant" in kinds or (same_writer and "user" in kinds) or {"id", "tool"} <= kinds:
                scores[group] = (same_writer, sum(1 / len(self._holders[token]) for token in shared))
        return max(scores, key=scores.__getitem__, default=None)

    def _free_holders(self, token: Token, source: Source) -> list[_Group]:
        """Return the first few groups that have `token` and lack `source`."""
        holders, start = self._holders[token], self._passed[token, source]
        while start < len(holders) and not holders[start].lacks(source):
            start += 1
        self._passed[token, source] = start
        return [group for group in holders[start : start + _MOST_CANDIDATES] if group.lacks(source)]


def _tokens(conversation: SourceConversation) -> list[Token]:
    """Return the tokens that identify a conversation.

    A sub-agent can repeat its parent's history, so old steps count only if there are no others.
    """
    steps = [step for step in conversation.steps if not step.history] or conversation.steps
    tokens = [content_token(step) for step in steps]
    tokens += [("id", step.call_id) for step in steps if step.call_id]
    tokens += [("result", step.result[:_RESULT_CHARACTERS]) for step in steps if step.result]
    return list(dict.fromkeys(tokens))
