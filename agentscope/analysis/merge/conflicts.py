"""Whether two accounts of one tool call really differ."""

import os
import re

from agentscope.model.run import RecordedStep
from agentscope.model.step import Source
from agentscope.text import shorten
from agentscope.transcripts.jsontext import as_dict, unpacked

_SHOWN_CHARACTERS = 200
_SHORTEST_CUT = 40
_ACCOUNT_NAMES: dict[Source, str] = {"model": "the model traffic", "log": "the log", "file": "the transcript"}
_WRAPPER = r"^(?:\S*/)?(?:ba|z|da)?sh +-[a-z]*c +"
_CHANGE_OF_FOLDER = r"""^["']?cd +(?:"[^"]*"|'[^']*'|[^\s$`;|&]+) *&& *"""
# Where a log has cut a long text short, or a secret has been blanked in one account only.
# Go's `./...` and git's `a...b` are not cuts.
_ELISION = (
    r"(?i)[\[<]?REDACTED[\]>]?|…|(?<!/)\.\.\.(?!\w)|\*\*\*"
    r"|[\[(<][^\[(<\n]{0,40}(?:truncated|left out)[^\n]{0,40}?[\])>]"
)


def essence(call: RecordedStep) -> str:
    """What a call does, without the quoting, spacing and wrapping that differ from one account to another."""
    if call.command:
        return _bare(re.sub(_CHANGE_OF_FOLDER, "", _unwrapped(call.command)))
    if call.paths:
        return f"{call.action}:{sorted(os.path.basename(path.rstrip('/')) for path in call.paths)}"
    return f"{call.tool}:{sorted(as_dict(unpacked(call.arguments)).items(), key=str) or call.arguments}"


def conflict(first: RecordedStep, second: RecordedStep) -> str | None:
    """A sentence on how they differ, if they do in a way that matters."""
    one, other = account_name(first), account_name(second)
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
        return _sentence(f"{one} has {describe(first)}, but {other} has {describe(second)}")
    if None not in (first.exit_code, second.exit_code) and first.exit_code != second.exit_code:
        codes = f"{one} has exit code {first.exit_code}, but {other} has {second.exit_code}"
        return _sentence(f"for {describe(first)}, {codes}")
    if first.action == "write" and _contents_differ(first, second):
        return _sentence(f"{one} and {other} have different content for {describe(first)}")
    return None


def omission(call: RecordedStep, silent: Source) -> str:
    return _sentence(f"{account_name(call)} has {describe(call)}, but {_ACCOUNT_NAMES[silent]} leaves it out")


def account_name(step: RecordedStep) -> str:
    return _ACCOUNT_NAMES[step.source]


def describe(call: RecordedStep) -> str:
    return f"`{shorten(call.command or ' '.join([call.tool or '', *call.paths]), _SHOWN_CHARACTERS)}`"


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _unwrapped(command: str) -> str:
    return re.sub(_WRAPPER, "", command.strip())


def _same_command(one: str, other: str) -> bool:
    """Agents drop a leading `cd` to the folder that they are already in."""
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
