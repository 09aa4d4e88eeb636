"""What the calls of file tools did: reads, writes, replacements and patches."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from agentscope.analysis.facts.inferred import InferredProcess
from agentscope.analysis.inference.files import Files
from agentscope.analysis.inference.results import unframed
from agentscope.knowledge import effects
from agentscope.knowledge.utilities import RANGE_ARGUMENTS
from agentscope.model.run import RecordedStep
from agentscope.transcripts.jsontext import Json, as_dict, as_text, dicts, strings_in, unpacked

Locate = Callable[[str], str | None]
"""Gives the absolute path for a name in a call."""


def has_worked(step: RecordedStep) -> bool:
    return step.status == "ok" and not re.match(effects.TOOL_FAILED, unframed((step.result or "")[:1000]))


def read_file(files: Files, agent: InferredProcess, step: RecordedStep, paths: list[str]) -> None:
    result = step.result or ""
    numbered = re.findall(effects.NUMBERED_LINE, result)
    first = int(numbered[0][0][:9]) if numbered else 0
    is_numbered = numbered and all(number == str(n) for n, (number, _) in enumerate(numbered, first))
    if is_numbered and 2 * len(numbered) > unframed(result).strip().count("\n") - 4:
        text, is_from_start = "".join(f"{line}\n" for _, line in numbered), first == 1
    else:
        # A tool that numbers lines gives a note, an image or a listing in any other form.
        text, is_from_start = result, step.tool not in ("Read", "read", "str_replace_editor")
    is_part = re.search(RANGE_ARGUMENTS, step.arguments or "") or re.search(effects.CUT, result)
    is_whole = is_from_start and not is_part and text.count("\n") < effects.MOST_LINES_SHOWN
    for path in paths:
        files.read(agent, path, text if len(paths) == 1 else None, whole=is_whole and len(paths) == 1)


def write_file(files: Files, agent: InferredProcess, step: RecordedStep, locate: Locate) -> None:
    value = unpacked(step.arguments)
    arguments = _named(value)
    texts = [step.command or "", *strings_in(value)]
    if patch := next((it for it in texts if re.search(r"(?m)^\*\*\* \w+ File: ", it)), None):
        apply_patch(files, agent, patch, locate)
        return
    if changes := dicts(arguments.get("changes")):
        for change in changes:
            _apply_change(files, agent, change, locate)
        return
    paths = [path for path in map(locate, step.paths) if path]
    edits = [it for it in map(_named, dicts(arguments.get("edits")) or [value]) if _replacement(it)]
    whole = _text(arguments, effects.WHOLE_TEXT_KEYS)
    if len(paths) == 1 and whole is not None and not re.search(r"(?i)append|insert", _verb(step, arguments)):
        result = (step.result or "")[:500]
        existed = re.search(effects.OVERWROTE, result)
        files.write(agent, paths[0], whole, exists=bool(existed) if existed or _is_new(result) else None)
    elif len(paths) == 1 and edits:
        for edit in edits:
            old, new = _replacement(edit) or ("", "")
            is_everywhere = edit.get("replaceall") is True or edit.get("expectedreplacements", 1) != 1
            if old:
                files.edit(agent, paths[0], old, new, everywhere=is_everywhere)
            else:
                files.write(agent, paths[0], new, exists=False)
    elif not re.search(r"(?i)dir|folder", step.tool or ""):
        for path in paths:
            files.change(agent, path, None)


def apply_patch(files: Files, process: InferredProcess, patch: str, locate: Locate) -> None:
    """Apply a patch in the format of Codex's `apply_patch`."""
    _, *pieces = re.split(
        r"(?m)^\*\*\* (Add|Update|Delete) File: (.+)\n?", patch.partition("*** End Patch")[0]
    )
    for verb, name, body in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        moved = re.match(r"\*\*\* Move to: (.+)", body)
        change = {
            "path": name.strip(),
            "type": verb.lower(),
            "diff": body,
            "move_path": moved and moved[1].strip(),
        }
        _apply_change(files, process, change | {"content": _side(body, "+")}, locate)


def _apply_change(files: Files, process: InferredProcess, change: Json, locate: Locate) -> None:
    """Apply one file's part of a patch, in the form in which Codex logs it."""
    kind = change.get("type") or as_dict(change.get("kind")).get("type") or change.get("kind")
    if not (path := locate(as_text(change.get("path")))):
        return
    if kind == "delete":
        files.put(process, path, None)
    elif kind == "add":
        files.write(process, path, _text(change, ("content",)), exists=False)
    else:
        hunks = list(_hunks(_text(change, ("unified_diff", "diff")) or ""))
        for old, new in hunks:
            files.edit(process, path, old, new)
        if (name := as_text(change.get("move_path"))) and (new_path := locate(name)):
            files.move(process, path, new_path)
        elif not hunks:
            files.change(process, path, None)


def _hunks(body: str) -> Iterator[tuple[str, str]]:
    for hunk in re.split(r"(?m)^@@.*\n", body):
        if (old := _side(hunk, " -")) != (new := _side(hunk, " +")):
            yield old, new


def _side(hunk: str, signs: str) -> str:
    return "".join(
        f"{line[1:]}\n" for line in hunk.removesuffix("\n").split("\n") if hunk and line[:1] in signs
    )


def _named(value: object) -> dict[str, Any]:
    return {key.lower().replace("_", ""): it for key, it in as_dict(value).items()}


def _text(arguments: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    return next((it for key in keys if isinstance(it := arguments.get(key), str)), None)


def _replacement(arguments: dict[str, Any]) -> tuple[str, str] | None:
    old = _text(arguments, effects.OLD_TEXT_KEYS)
    return None if old is None else (old, _text(arguments, effects.NEW_TEXT_KEYS) or "")


def _verb(step: RecordedStep, arguments: dict[str, Any]) -> str:
    return f"{step.tool} {arguments.get('command')} {arguments.get('mode')}"


def _is_new(result: str) -> bool:
    return bool(re.search(effects.CREATED, result))
