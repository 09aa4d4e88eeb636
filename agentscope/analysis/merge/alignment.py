"""Weaving two accounts of one conversation into one list of steps."""

from collections import Counter, defaultdict, deque
from itertools import pairwise

from rapidfuzz.distance import Indel

from agentscope.analysis.merge.conflicts import conflict, omission
from agentscope.analysis.merge.pairing import Token, content_token
from agentscope.model.run import RecordedStep
from agentscope.transcripts.speakers import is_summary

Steps = list[RecordedStep]

_FILLED_IN = (
    "call_id", "cwd", "parent_key", "started_at", "ended_at", "model", "trace_id", "span_id", "writer_id",
)  # fmt: skip
_ACTS = ("shell", "write", "delete")
# An exact alignment takes a bit of memory for each pair of steps.
_LARGEST_ALIGNMENT = 20_000**2
_OVERLAP_CHARACTERS = 200
_MESSAGES_COMPARED = 20


def align(first: Steps, second: Steps, aliases: dict[str, str]) -> Steps:
    """`first` has precedence. `aliases` gains the key that each of `second`'s steps goes by from now on."""
    tokens, other_tokens = _tokens(first, second)
    pairs = _in_order(tokens, other_tokens)
    partner = dict(pairs) | _out_of_order(tokens, other_tokens, pairs)
    taken = set(partner.values())
    # Only the wire is a witness that the agent cannot edit, so only it can contradict another account.
    on_record = first[0].source == "model"
    stretches = pairwise([(-1, -1), *pairs, (len(first), len(second))])
    shares_a_call = any(first[index].kind == "tool" for index in partner)
    has_scripts = any(step.action == "code" for step in first)
    woven: Steps = []
    after_a_call = False
    for (start, other_start), (end, other_end) in stretches:
        ours = [first[index] for index in range(start + 1, end) if index not in partner]
        theirs = [second[index] for index in range(other_start + 1, other_end) if index not in taken]
        enclosed = start >= 0 and end < len(first)
        matched = _by_position(ours, theirs, calls_too=on_record and start >= 0 and not has_scripts)
        for step, other in matched:
            _absorb(step, other, aliases)
        done = {id(step) for pair in matched for step in pair}
        ours, theirs = ([step for step in steps if id(step) not in done] for steps in (ours, theirs))
        if on_record and enclosed and shares_a_call and not any(is_summary(s.text) for s in ours + theirs):
            # A log that is trimmed to save space loses its oldest calls, several at a time.
            if after_a_call or sum(step.kind == "tool" for step in ours) == 1:
                _flag_omissions(ours, second[0])
            # Calls that a script makes are in the log alone.
            if not has_scripts:
                _flag_omissions(theirs, first[0])
        woven += _interleaved(first[start + 1 : end], theirs)
        if end < len(first):
            woven.append(first[end])
            after_a_call |= first[end].kind == "tool"
    for index, other_index in partner.items():
        _absorb(first[index], second[other_index], aliases)
    if on_record:
        _extend_history(woven)
    return woven


def _tokens(first: Steps, second: Steps) -> tuple[list[int], list[int]]:
    """A call goes by its id where each side has that id once, and otherwise by what it does."""
    counts = [Counter(step.call_id for step in steps if step.call_id) for steps in (first, second)]
    numbers: dict[Token, int] = {}

    def number(step: RecordedStep) -> int:
        by_id = step.call_id and counts[0][step.call_id] == counts[1][step.call_id] == 1
        return numbers.setdefault(("id", step.call_id or "") if by_id else content_token(step), len(numbers))

    return list(map(number, first)), list(map(number, second))


def _in_order(tokens: list[int], other_tokens: list[int]) -> list[tuple[int, int]]:
    if len(tokens) * len(other_tokens) > _LARGEST_ALIGNMENT:
        pairs = [(-1, -1)]
        for pair in _out_of_order(tokens, other_tokens, []).items():
            pairs += [pair] if pair[1] > pairs[-1][1] else []
        return pairs[1:]
    blocks = Indel.opcodes(tokens, other_tokens).as_matching_blocks()
    return [(block.a + offset, block.b + offset) for block in blocks for offset in range(block.size)]


def _out_of_order(tokens: list[int], other_tokens: list[int], pairs: list[tuple[int, int]]) -> dict[int, int]:
    """Parallel calls are logged in the order in which they end."""
    paired, other_paired = {index for index, _ in pairs}, {index for _, index in pairs}
    waiting: defaultdict[int, deque[int]] = defaultdict(deque)
    for index, token in enumerate(other_tokens):
        if index not in other_paired:
            waiting[token].append(index)
    return {
        index: waiting[token].popleft()
        for index, token in enumerate(tokens)
        if index not in paired and waiting[token]
    }


def _by_position(ours: Steps, theirs: Steps, *, calls_too: bool) -> list[tuple[RecordedStep, RecordedStep]]:
    """Steps that stand in the same place in both accounts, and are worded differently."""
    pairs = []
    calls, other_calls = (
        [s for s in steps if s.kind == "tool" and not s.history] for steps in (ours, theirs)
    )
    if len(calls) == len(other_calls):
        for call, other in zip(calls, other_calls, strict=True):
            same_kind = call.action == other.action and (call.action != "other" or call.tool == other.tool)
            alike = same_kind and not conflict(call, other)
            if alike or (calls_too and len(calls) == 1 and call.status != "pending"):
                pairs.append((call, other))
    others = [step for step in theirs if step.kind != "tool"][:_MESSAGES_COMPARED]
    for message in [step for step in ours if step.kind != "tool"][:_MESSAGES_COMPARED]:
        same = [
            other for other in others if other.kind == message.kind and _overlap(message.text, other.text)
        ]
        same = same if message.kind == "assistant" else same[:1]  # One reply can be logged in parts.
        pairs += [(message, other) for other in same]
        others = [other for other in others if not any(other is taken for taken in same)]
    return pairs


def _overlap(one: str, other: str) -> bool:
    shorter, longer = sorted(("".join(one.split()), "".join(other.split())), key=len)
    return shorter[:_OVERLAP_CHARACTERS] in longer


def _absorb(step: RecordedStep, other: RecordedStep, aliases: dict[str, str]) -> None:
    aliases[other.key] = step.key
    if step.kind == "tool" and step.source == "model":
        step.disagreement = step.disagreement or conflict(step, other)
    # Only a time that falls inside the run shows that a step is not from before it.
    is_live = any(not one.history and (one.started_at or one.ended_at) for one in (step, other))
    step.history = (step.history or other.history) and not is_live
    step.sources = list(dict.fromkeys(step.sources + other.sources))
    if step.source == "model":
        step.origin = other.origin
        if step.kind == "user":
            _take_the_users_words(step, other)
    if step.status in ("pending", "running") and other.status != "pending":
        step.status, step.result = other.status, other.result
        step.ended_at = step.ended_at if other.status == "running" else other.ended_at
    elif other.status in ("refused", "running") and step.exit_code is None:
        step.status = other.status
    if step.exit_code is None and other.exit_code is not None and not step.disagreement:
        step.status, step.exit_code = other.status, other.exit_code
    for name in _FILLED_IN:
        if getattr(step, name) is None:
            setattr(step, name, getattr(other, name))


def _take_the_users_words(step: RecordedStep, other: RecordedStep) -> None:
    """A log knows what was typed, and a request adds context to that. But a log cannot add words."""
    if "".join(other.text.split()) in "".join(step.text.split()):
        step.text = other.text
    if other.writer_id == step.writer_id or other.source == "file":
        step.by_human = other.by_human


def _flag_omissions(steps: Steps, silent: RecordedStep) -> None:
    for step in steps:
        if (
            step.kind == "tool"
            and step.action in _ACTS
            and step.status in ("ok", "error")
            and not step.history
        ):
            step.disagreement = omission(step, silent.source)


def _interleaved(ours: Steps, theirs: Steps) -> Steps:
    """Each side keeps its order, and times decide between them."""
    woven: Steps = []
    waiting = deque(theirs)
    for step in ours:
        while waiting and (
            waiting[0].history > step.history
            or (waiting[0].started_at and step.started_at and waiting[0].started_at < step.started_at)
        ):
            woven.append(waiting.popleft())
        woven.append(step)
    return [*woven, *waiting]


def _extend_history(steps: Steps) -> None:
    """What comes before the history in a first request is older still, unless its time says otherwise."""
    last = max(
        (index for index, step in enumerate(steps) if step.history and step.source == "model"), default=0
    )
    for step in steps[:last]:
        step.history |= step.started_at is None and step.source != "model"
