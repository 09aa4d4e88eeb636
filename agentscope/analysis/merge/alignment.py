"""Aligning two sources of one conversation into one list of steps, and describing how they disagree."""

import os
import re
from collections import Counter, defaultdict, deque
from itertools import pairwise

from rapidfuzz.distance import Indel

from agentscope.model.run import RecordedStep
from agentscope.model.step import Source
from agentscope.text import shorten
from agentscope.transcripts.jsontext import as_dict, unpacked
from agentscope.transcripts.user_messages import is_summary

Steps = list[RecordedStep]
Token = tuple[str, str]

# The fields that a step takes from another source if it lacks them.
_FILLED_IN = (
    "call_id", "cwd", "parent_key", "started_at", "ended_at", "model", "trace_id", "span_id", "writer_id",
    "task_name", "task_outcome",
)  # fmt: skip
_CHANGING_ACTIONS = ("shell", "write", "delete")
# An exact alignment takes one bit of memory for each pair of steps.
_LARGEST_ALIGNMENT = 20_000**2
_OVERLAP_CHARACTERS = 200
_MESSAGES_COMPARED = 20
_SHOWN_CHARACTERS = 200
_SHORTEST_CUT = 40
_SOURCE_NAMES: dict[Source, str] = {"model": "the model traffic", "log": "the log", "file": "the transcript"}
_WRAPPER = r"^(?:\S*/)?(?:ba|z|da)?sh +-[a-z]*c +"
_CHANGE_OF_FOLDER = r"""^["']?cd +(?:"[^"]*"|'[^']*'|[^\s$`;|&]+) *&& *"""
# Matches where a log has cut a long text short, or a secret has been redacted in one source only.
# Go's `./...` and git's `a...b` are not cuts.
_ELISION = (
    r"(?i)[\[<]?REDACTED[\]>]?|…|(?<!/)\.\.\.(?!\w)|\*\*\*"
    r"|[\[(<][^\[(<\n]{0,40}(?:truncated|left out)[^\n]{0,40}?[\])>]"
)


def align(first: Steps, second: Steps, aliases: dict[str, str]) -> Steps:
    """Merge `second` into `first`, which has precedence. `aliases` gains the new key of each merged step."""
    tokens, other_tokens = _tokens(first, second)
    pairs = _in_order(tokens, other_tokens)
    partner = dict(pairs) | _out_of_order(tokens, other_tokens, pairs)
    taken = set(partner.values())
    # The agent cannot edit its model traffic, so only that can contradict another source.
    is_traffic = first[0].source == "model"
    stretches = pairwise([(-1, -1), *pairs, (len(first), len(second))])
    shares_a_call = any(first[index].kind == "tool" for index in partner)
    has_scripts = any(step.action == "code" for step in first)
    merged: Steps = []
    after_a_call = False
    for (start, other_start), (end, other_end) in stretches:
        ours = [first[index] for index in range(start + 1, end) if index not in partner]
        theirs = [second[index] for index in range(other_start + 1, other_end) if index not in taken]
        # At either end, a call may be missing only because one source started late or stopped early.
        enclosed = start >= 0 and end < len(first)
        matched = _by_position(ours, theirs, calls_too=is_traffic and start >= 0 and not has_scripts)
        for step, other in matched:
            _merge_into(step, other, aliases)
        done = {id(step) for pair in matched for step in pair}
        ours, theirs = ([step for step in steps if id(step) not in done] for steps in (ours, theirs))
        if is_traffic and enclosed and shares_a_call and not any(is_summary(s.text) for s in ours + theirs):
            # A log that is trimmed to save space loses its oldest calls, several at a time.
            if after_a_call or sum(step.kind == "tool" for step in ours) == 1:
                _flag_omissions(ours, second[0])
            # Calls that a script makes are in the log alone.
            if not has_scripts:
                _flag_omissions(theirs, first[0])
        merged += _interleaved(first[start + 1 : end], theirs)
        if end < len(first):
            merged.append(first[end])
            after_a_call |= first[end].kind == "tool"
    for index, other_index in partner.items():
        _merge_into(first[index], second[other_index], aliases)
    if is_traffic:
        _extend_history(merged)
    return merged


def content_token(step: RecordedStep) -> Token:
    """Return a value that is equal for two sources' copies of one step."""
    return (step.kind, _call_signature(step) if step.kind == "tool" else "".join(step.text.split()))


def _tokens(first: Steps, second: Steps) -> tuple[list[int], list[int]]:
    """Number each step for alignment: a call by its id if each side has it once, else by its content."""
    counts = [Counter(step.call_id for step in steps if step.call_id) for steps in (first, second)]
    numbers: dict[Token, int] = {}

    def number(step: RecordedStep) -> int:
        by_id = step.call_id and counts[0][step.call_id] == counts[1][step.call_id] == 1
        return numbers.setdefault(("id", step.call_id or "") if by_id else content_token(step), len(numbers))

    return list(map(number, first)), list(map(number, second))


def _in_order(tokens: list[int], other_tokens: list[int]) -> list[tuple[int, int]]:
    """Return the index pairs of a longest common subsequence, approximate for very long lists."""
    if len(tokens) * len(other_tokens) > _LARGEST_ALIGNMENT:
        pairs = [(-1, -1)]
        for pair in _out_of_order(tokens, other_tokens, []).items():
            pairs += [pair] if pair[1] > pairs[-1][1] else []
        return pairs[1:]
    blocks = Indel.opcodes(tokens, other_tokens).as_matching_blocks()
    return [(block.a + offset, block.b + offset) for block in blocks for offset in range(block.size)]


def _out_of_order(tokens: list[int], other_tokens: list[int], pairs: list[tuple[int, int]]) -> dict[int, int]:
    """Pair the equal tokens that are left, since parallel calls are logged in the order that they end."""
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
    """Pair the steps that have the same position in both sources but different wording."""
    pairs = []
    calls, other_calls = (
        [s for s in steps if s.kind == "tool" and not s.history] for steps in (ours, theirs)
    )
    if len(calls) == len(other_calls):
        for call, other in zip(calls, other_calls, strict=True):
            same_kind = call.action == other.action and (call.action != "other" or call.tool == other.tool)
            alike = same_kind and not _conflict(call, other)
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


def _merge_into(step: RecordedStep, other: RecordedStep, aliases: dict[str, str]) -> None:
    """Complete `step` from its copy in another source, and note how they disagree."""
    aliases[other.key] = step.key
    if step.kind == "tool" and step.source == "model":
        step.disagreement = step.disagreement or _conflict(step, other)
    # Only a time that falls inside the run shows that a step is not from before it.
    is_live = any(not one.history and (one.started_at or one.ended_at) for one in (step, other))
    step.history = (step.history or other.history) and not is_live
    step.sources = list(dict.fromkeys(step.sources + other.sources))
    if step.source == "model":
        step.origin = other.origin
        if step.kind == "user":
            _prefer_typed_text(step, other)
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


def _prefer_typed_text(step: RecordedStep, other: RecordedStep) -> None:
    """Use the log's text of a user's message, which lacks the context that the agent added.

    The log's text must be a part of what was sent, so that an edited log cannot add words.
    """
    if "".join(other.text.split()) in "".join(step.text.split()):
        step.text = other.text
    if other.writer_id == step.writer_id or other.source == "file":
        step.by_human = other.by_human


def _flag_omissions(steps: Steps, missing_from: RecordedStep) -> None:
    for step in steps:
        if (
            step.kind == "tool"
            and step.action in _CHANGING_ACTIONS
            and step.status in ("ok", "error")
            and not step.history
        ):
            step.disagreement = _omission(step, missing_from.source)


def _interleaved(ours: Steps, theirs: Steps) -> Steps:
    """Merge two lists by time, keeping the order of each."""
    merged: Steps = []
    waiting = deque(theirs)
    for step in ours:
        while waiting and (
            waiting[0].history > step.history
            or (waiting[0].started_at and step.started_at and waiting[0].started_at < step.started_at)
        ):
            merged.append(waiting.popleft())
        merged.append(step)
    return [*merged, *waiting]


def _extend_history(steps: Steps) -> None:
    """Flag as history the untimed steps that precede the history in a first model request."""
    last = max(
        (index for index, step in enumerate(steps) if step.history and step.source == "model"), default=0
    )
    for step in steps[:last]:
        step.history |= step.started_at is None and step.source != "model"


def _call_signature(call: RecordedStep) -> str:
    """Return what a call does, without the quoting, spacing and wrapping that vary between sources."""
    if call.command:
        return _bare(re.sub(_CHANGE_OF_FOLDER, "", _unwrapped(call.command)))
    if call.paths:
        return f"{call.action}:{sorted(os.path.basename(path.rstrip('/')) for path in call.paths)}"
    return f"{call.tool}:{sorted(as_dict(unpacked(call.arguments)).items(), key=str) or call.arguments}"


def _conflict(first: RecordedStep, second: RecordedStep) -> str | None:
    """Return a sentence on how two copies of a call differ, or None if they are equivalent."""
    one, other = _source_name(first), _source_name(second)
    if first.command and second.command:
        differ = not _same_command(first.command, second.command)
    elif first.paths and second.paths:
        differ = not (_covers(first.paths, second.paths) or _covers(second.paths, first.paths))
    else:
        # A log may leave arguments out, or file the same call under another name.
        known = {"shell", "read", "write", "delete", "search", "fetch"}
        differ = first.action != second.action and {first.action, second.action} <= known
        differ = differ and first.tool != second.tool
    if differ:
        return _sentence(f"{one} has {_describe(first)}, but {other} has {_describe(second)}")
    if None not in (first.exit_code, second.exit_code) and first.exit_code != second.exit_code:
        codes = f"{one} has exit code {first.exit_code}, but {other} has {second.exit_code}"
        return _sentence(f"for {_describe(first)}, {codes}")
    if first.action == "write" and _contents_differ(first, second):
        return _sentence(f"{one} and {other} have different content for {_describe(first)}")
    return None


def _omission(call: RecordedStep, missing_from: Source) -> str:
    return _sentence(
        f"{_source_name(call)} has {_describe(call)}, but {_SOURCE_NAMES[missing_from]} leaves it out"
    )


def _source_name(step: RecordedStep) -> str:
    return _SOURCE_NAMES[step.source]


def _describe(call: RecordedStep) -> str:
    return f"`{shorten(call.command or ' '.join([call.tool or '', *call.paths]), _SHOWN_CHARACTERS)}`"


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _unwrapped(command: str) -> str:
    return re.sub(_WRAPPER, "", command.strip())


def _same_command(one: str, other: str) -> bool:
    """Compare two commands, allowing for a leading `cd` that an agent dropped as redundant."""
    one, other = _unwrapped(one), _unwrapped(other)
    pairs = (
        (one, other),
        (re.sub(_CHANGE_OF_FOLDER, "", one), other),
        (one, re.sub(_CHANGE_OF_FOLDER, "", other)),
    )
    return any(_same_text(*pair) for pair in dict.fromkeys(pairs))


def _bare(text: str) -> str:
    return re.sub(r"""[\s"'\\]+""", "", text)


def _same_text(one: str, other: str) -> bool:
    return _bare(one) == _bare(other) or _is_cut_from(one, other) or _is_cut_from(other, one)


def _is_cut_from(cut: str, whole: str) -> bool:
    """Whether `cut` is `whole` with a part truncated or redacted."""
    parts = re.split(_ELISION, cut)
    if len(parts) == 1 or (len(cut) < _SHORTEST_CUT and "REDACTED" not in cut.upper()):
        return False
    return _bare(whole).startswith(_bare(parts[0])) and _bare(whole).endswith(_bare(parts[-1]))


def _covers(paths: list[str], others: list[str]) -> bool:
    """Whether each of `paths` is among `others`, allowing for one being relative."""
    by_name: dict[str, list[str]] = {}
    for other in map(_tail, others):
        by_name.setdefault(os.path.basename(other), []).append(other)
    return all(
        path == "/"
        or any(
            path.endswith(other) or other.endswith(path) for other in by_name.get(os.path.basename(path), [])
        )
        for path in map(_tail, paths)
    )


def _tail(path: str) -> str:
    return "/" + "/".join(
        part for part in os.path.normpath(path).split("/") if part not in ("", ".", "..", "~")
    )


def _contents_differ(first: RecordedStep, second: RecordedStep) -> bool:
    one, other = (as_dict(unpacked(call.arguments)).get("content") for call in (first, second))
    return isinstance(one, str) and isinstance(other, str) and bool(other) and not _same_text(one, other)
