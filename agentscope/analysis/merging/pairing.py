"""Finding the accounts that tell of the same conversation."""

from collections import Counter, defaultdict

from agentscope.analysis.merging.conflicts import essence
from agentscope.analysis.merging.threads import Thread
from agentscope.store.rows import RecordedStep

Token = tuple[str, str]

_CANDIDATES_PER_TOKEN = 8
# A provider's call ids are long and random. Short ones, such as `call_1`, repeat between conversations.
_SHORTEST_UNIQUE_ID = 20


def group_threads(threads: list[Thread]) -> list[list[Thread]]:
    """`threads` come in order of precedence, and so do the members of each group."""
    if len(threads) == 1 or all(thread.source == "model" for thread in threads):
        return [[thread] for thread in threads]
    groups: list[list[Thread]] = []
    by_session: dict[str, int] = {}
    holders: defaultdict[Token, list[int]] = defaultdict(list)
    passed: Counter[tuple[Token, str]] = Counter()
    absorbed: set[int] = set()
    for thread in threads:
        tokens = _tokens(thread)
        sharing = [] if thread.source == "model" else _sharing_ids(thread, tokens, holders, groups)
        sharing = [index for index in sharing if index not in absorbed]
        index = by_session.get(thread.session, next(iter(sharing), None))
        if index is None and thread.source != "model":
            index = _most_alike(thread, tokens, holders, groups, passed)
        if index is None:
            index = len(groups)
            groups.append([])
        # The wire can see two conversations where the log knows of one, after a compaction.
        for other in sharing:
            if other != index and all(member.source == "model" for member in groups[other] + groups[index]):
                groups[index][0].steps += groups[other][0].steps
                groups[other] = groups[index]
                absorbed.add(other)
        groups[index].append(thread)
        by_session.setdefault(thread.session, index)
        for token in tokens:
            if index not in holders[token][-1:]:
                holders[token].append(index)
    return [group for index, group in enumerate(groups) if index not in absorbed]


def content_token(step: RecordedStep) -> Token:
    return (step.kind, essence(step) if step.kind == "tool" else "".join(step.text.split()))


def _tokens(thread: Thread) -> list[Token]:
    """A sub-agent can repeat its parent's history, so old steps count only if there are no others."""
    steps = [step for step in thread.steps if not step.history] or thread.steps
    tokens = [content_token(step) for step in steps]
    tokens += [("id", step.call_id) for step in steps if step.call_id]
    tokens += [("result", step.result[:200]) for step in steps if step.result]
    return list(dict.fromkeys(tokens))


def _sharing_ids(
    thread: Thread, tokens: list[Token], holders: dict[Token, list[int]], groups: list[list[Thread]]
) -> list[int]:
    ids = (token for token in tokens if token[0] == "id" and len(token[1]) >= _SHORTEST_UNIQUE_ID)
    sharing = {holders[token][0] for token in ids if len(holders.get(token, ())) == 1}
    return sorted(index for index in sharing if all(other.origin != thread.origin for other in groups[index]))


def _most_alike(
    thread: Thread,
    tokens: list[Token],
    holders: dict[Token, list[int]],
    groups: list[list[Thread]],
    passed: Counter[tuple[Token, str]],
) -> int | None:
    """The group that lacks this source and shares most with it. A batch's common prompt counts for little."""

    def is_free(index: int) -> bool:
        return all(other.source != thread.source for other in groups[index])

    scores: defaultdict[int, float] = defaultdict(float)
    evidence: defaultdict[int, set[str]] = defaultdict(set)
    for token in tokens:
        indexes, cursor = holders.get(token, []), (token, thread.source)
        while passed[cursor] < len(indexes) and not is_free(indexes[passed[cursor]]):
            passed[cursor] += 1
        for index in filter(is_free, indexes[passed[cursor] : passed[cursor] + _CANDIDATES_PER_TOKEN]):
            writer = groups[index][0].writer_id
            same_writer = None in (writer, thread.writer_id) or writer == thread.writer_id
            # Two agents can be given one task, and can both run `ls`.
            if same_writer or token[0] == "assistant":
                scores[index] += (
                    (2 if same_writer else 1) / len(indexes) * (0.1 if token[0] == "result" else 1)
                )
                evidence[index].add(token[0])
    fitting = (
        index
        for index in scores
        if evidence[index] & {"user", "assistant"} or evidence[index] >= {"id", "tool"}
    )
    return max(fitting, key=scores.__getitem__, default=None)
