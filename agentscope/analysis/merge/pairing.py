"""Finding the accounts that tell of the same conversation."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from agentscope.analysis.merge.conflicts import essence
from agentscope.analysis.merge.conversations import Thread
from agentscope.model.run import RecordedStep
from agentscope.model.step import Source

Token = tuple[str, str]

_MOST_CANDIDATES = 16
_RESULT_CHARACTERS = 200
# Short call ids, such as `call_1`, repeat between conversations. A provider's are long and random.
_SHORTEST_UNIQUE_ID = 12
_SHORTEST_RANDOM_ID = 20


def group_threads(threads: list[Thread]) -> list[list[Thread]]:
    """`threads` come in order of precedence, and so do the members of each group."""
    if len(threads) == 1 or all(thread.source == "model" for thread in threads):
        return [[thread] for thread in threads]
    groups = _Groups()
    for thread in threads:
        groups.add(thread)
    return [group.threads for group in groups.all if group.threads]


def content_token(step: RecordedStep) -> Token:
    return (step.kind, essence(step) if step.kind == "tool" else "".join(step.text.split()))


@dataclass(eq=False, slots=True)
class _Group:
    threads: list[Thread] = field(default_factory=list)
    tokens: set[Token] = field(default_factory=set)

    def lacks(self, source: Source) -> bool:
        return bool(self.threads) and all(thread.source != source for thread in self.threads)


class _Groups:
    def __init__(self) -> None:
        self.all: list[_Group] = []
        self._by_session: dict[str, _Group] = {}
        self._holders: defaultdict[Token, list[_Group]] = defaultdict(list)
        self._passed: Counter[tuple[Token, Source]] = Counter()

    def add(self, thread: Thread) -> None:
        tokens = _tokens(thread)
        group = None if thread.source == "model" else self._group_for(thread, tokens)
        if group is None:
            self.all.append(group := _Group())
        group.threads.append(thread)
        self._by_session.setdefault(thread.session, group)
        for token in tokens:
            if token not in group.tokens:
                group.tokens.add(token)
                self._holders[token].append(group)

    def _group_for(self, thread: Thread, tokens: list[Token]) -> _Group | None:
        if thread.session in self._by_session:
            return self._by_session[thread.session]
        sharing = list(dict.fromkeys(self._sharing_ids(thread, tokens)))
        # After a compaction, the wire can see two conversations where the log knows of one.
        pieces = [group for group in sharing if [other.source for other in group.threads] == ["model"]]
        for piece in pieces[1:]:
            pieces[0].threads[0].steps += piece.threads.pop().steps
        return next(iter(pieces or sharing), None) or self._most_alike(thread, tokens)

    def _sharing_ids(self, thread: Thread, tokens: list[Token]) -> Iterator[_Group]:
        """The groups that alone have one of this thread's call ids."""
        for kind, call_id in tokens:
            holders = self._holders.get((kind, call_id), [])
            if kind != "id" or len(call_id) < _SHORTEST_UNIQUE_ID or len(holders) != 1:
                continue
            origins = {other.origin for other in holders[0].threads}
            is_another_file = bool(origins) and thread.origin not in origins
            if holders[0].lacks(thread.source) or (is_another_file and len(call_id) >= _SHORTEST_RANDOM_ID):
                yield holders[0]

    def _most_alike(self, thread: Thread, tokens: list[Token]) -> _Group | None:
        """The group that lacks this source and shares most with it. What many share counts for little."""
        known = sorted((t for t in tokens if t in self._holders), key=lambda t: len(self._holders[t]))
        candidates: dict[_Group, None] = {}
        for token in known:
            candidates |= dict.fromkeys(self._free_holders(token, thread.source))
            if len(candidates) >= _MOST_CANDIDATES:
                break
        scores = {}
        for group in candidates:
            shared = [token for token in known if token in group.tokens]
            kinds, writer = {kind for kind, _ in shared}, group.threads[0].writer_id
            # Two agents can be given one task, and can both run `ls`.
            same_writer = None in (writer, thread.writer_id) or writer == thread.writer_id
            if "assistant" in kinds or (same_writer and "user" in kinds) or {"id", "tool"} <= kinds:
                scores[group] = (same_writer, sum(1 / len(self._holders[token]) for token in shared))
        return max(scores, key=scores.__getitem__, default=None)

    def _free_holders(self, token: Token, source: Source) -> list[_Group]:
        holders, start = self._holders[token], self._passed[token, source]
        while start < len(holders) and not holders[start].lacks(source):
            start += 1
        self._passed[token, source] = start
        return [group for group in holders[start : start + _MOST_CANDIDATES] if group.lacks(source)]


def _tokens(thread: Thread) -> list[Token]:
    """A sub-agent can repeat its parent's history, so old steps count only if there are no others."""
    steps = [step for step in thread.steps if not step.history] or thread.steps
    tokens = [content_token(step) for step in steps]
    tokens += [("id", step.call_id) for step in steps if step.call_id]
    tokens += [("result", step.result[:_RESULT_CHARACTERS]) for step in steps if step.result]
    return list(dict.fromkeys(tokens))
