"""Changes as a patch that `git apply` takes, and as a diffstat.

A change that cannot be applied exactly becomes comment lines, which git skips.
"""

import base64
import hashlib
import re
import string
import zlib
from collections.abc import Iterator, Sequence

import click

from agentscope.diffs import is_binary, unified
from agentscope.model.contents import STATE_WORDING, DiffStat, FileChange, Version
from agentscope.query.contents.reading import Contents
from agentscope.text import decode, escape, for_log, plural, short_path, shorten_middle

_BINARY_LINE_BYTES = 52
_LENGTH_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_NEEDS_QUOTES = re.compile(rb'[\x00-\x1f"\\\x7f-\xff]|^ | $')
_GIT_FOLDER = re.compile(r"/(\.git|git~1)[. ]*(/|\Z)", re.IGNORECASE)
_WIDEST_NAME, _WIDEST_BAR = 60, 30
_HEADER_STARTS = (
    "diff --git ",
    "--- ",
    "+++ ",
    "index ",
    "new ",
    "old ",
    "deleted ",
    "rename ",
    "similarity ",
)
_COLOURS = {"+": "green", "-": "red", "@": "cyan", "#": "yellow"}


class Patch:
    def __init__(self, contents: Contents, workspace: str, home: str | None) -> None:
        self._contents = contents
        self._workspace = workspace.rstrip("/")
        self._home = home

    def file(self, change: FileChange, *, for_reading: bool = False) -> bytes:
        """One file's part of the patch. `for_reading` leaves out binary data."""
        before, after = change.before, change.after
        if reason := self._why_not_applicable(change):
            return self._comment(change, reason)
        if before.exists and after.exists and before.type != after.type:
            return self._section(before, None, for_reading) + self._section(None, after, for_reading)
        return self._section(before if before.exists else None, after if after.exists else None, for_reading)

    def stat(self, changes: Sequence[FileChange]) -> Iterator[str]:
        """A line for each file, and a total."""
        names = [shorten_middle(escape(self._label(change)), _WIDEST_NAME) for change in changes]
        sizes = [(change.lines_added or 0) + (change.lines_removed or 0) for change in changes]
        width, digits = max(map(len, names), default=0), len(str(max(sizes, default=0)))
        scale = _WIDEST_BAR / max([*sizes, _WIDEST_BAR])
        for change, name, size in zip(changes, names, sizes, strict=True):
            counts = (change.lines_added, "+", "green"), (change.lines_removed, "-", "red")
            bar = "".join(click.style(s * max(round(n * scale), 1), fg=fg) for n, s, fg in counts if n)
            amount = f"{size:{digits}} {bar}" if size else change.kind
            binary = "binary" if change.lines_added is None else ""
            note = binary if change.exact else change.state.replace("_", " ")
            yield for_log(f" {name.ljust(width)} | {amount}{f' ({note})' if note else ''}")
        total = DiffStat.of(changes)
        yield (
            f" {plural(total.files, 'file')} changed, {plural(total.added, 'insertion')}(+), "
            f"{plural(total.removed, 'deletion')}(-)"
        )

    def _why_not_applicable(self, change: FileChange) -> str | None:
        before, after = change.before, change.after
        if not after.path.startswith(self._workspace + "/") and after.container_id is None:
            return "it is outside the workspace"
        if any(_GIT_FOLDER.search(it.path.removeprefix(self._workspace)) for it in (before, after)):
            return "git refuses a patch for its own files"
        if change.kind == "mode" and _git_mode(before) == _git_mode(after):
            return f"a patch cannot hold the change from {before.mode:o} to {after.mode:o}"
        is_shown = change.exact or before.has_same_bytes(after)
        return None if is_shown else STATE_WORDING[change.state]

    def _comment(self, change: FileChange, reason: str) -> bytes:
        verb = "changed mode" if change.kind == "mode" else f"was {change.kind}"
        lines = [f"{self._label(change)} {verb}, and is not in this patch: {reason}."]
        if not change.exact and reason != STATE_WORDING[change.state]:
            lines.append(f"It is not exact: {STATE_WORDING[change.state]}.")
        lines += [line for hunk in self._contents.hunks(change) for line in hunk.text.split("\n")]
        return for_log(
            "".join(f"# {escape(line, multiline=position > 0)}\n" for position, line in enumerate(lines))
        ).encode()

    def _label(self, change: FileChange) -> str:
        paths = filter(None, (change.old_path, change.path))
        return " => ".join(short_path(path, self._workspace, self._home) for path in paths)

    def _section(self, before: Version | None, after: Version | None, for_reading: bool) -> bytes:
        old_name, new_name = (self._name(it) for it in (before or after, after or before) if it)
        old_side, new_side = _quoted(b"a/" + old_name), _quoted(b"b/" + new_name)
        lines = [b"diff --git %s %s" % (old_side, new_side)]
        if before and after:
            if _git_mode(before) != _git_mode(after):
                lines += [b"old mode %o" % _git_mode(before), b"new mode %o" % _git_mode(after)]
            if old_name != new_name:
                lines += [b"rename from " + _quoted(old_name), b"rename to " + _quoted(new_name)]
            if before.has_same_bytes(after):
                return b"\n".join([*lines, b""])
        elif only := before or after:
            lines.append(b"%s file mode %o" % (b"new" if after else b"deleted", _git_mode(only)))

        old, new = ((it and self._contents.data(it)) or b"" for it in (before, after))
        ids = [_blob_id(data) if it else b"0" * 40 for it, data in ((before, old), (after, new))]
        same_mode = (
            b" %o" % _git_mode(after) if before and after and _git_mode(before) == _git_mode(after) else b""
        )
        if is_binary(old) or is_binary(new):
            lines.append(b"index " + b"..".join(ids) + same_mode)
            if for_reading:
                return b"\n".join([*lines, b"Binary file, from %d to %d bytes\n" % (len(old), len(new))])
            return b"\n".join([*lines, b"GIT binary patch", *_literal(new), *_literal(old), b""])
        lines.append(b"index " + b"..".join(it[:7] for it in ids) + same_mode)
        if old != new:
            lines.append(b"--- " + (_with_tab(old_side) if before else b"/dev/null"))
            lines.append(b"+++ " + (_with_tab(new_side) if after else b"/dev/null"))
        return b"\n".join([*lines, unified(old, new)])

    def _name(self, version: Version) -> bytes:
        path = version.raw_path or version.path.encode()
        return path.removeprefix(self._workspace.encode() + b"/").lstrip(b"/")


def coloured(section: bytes) -> Iterator[str]:
    """The lines of one file's patch, safe and in colour for a terminal."""
    in_hunks = False
    for line in decode(section).removesuffix("\n").split("\n"):
        in_hunks = line.startswith("@@") or (in_hunks and not line.startswith("diff --git "))
        text = escape(line, multiline=True)
        is_header = not in_hunks and line.startswith(_HEADER_STARTS)
        yield click.style(text, bold=True) if is_header else click.style(text, fg=_COLOURS.get(line[:1]))


def _git_mode(version: Version) -> int:
    return 0o120000 if version.type == "symlink" else 0o100755 if (version.mode or 0) & 0o100 else 0o100644


def _blob_id(data: bytes) -> bytes:
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest().encode()


def _literal(data: bytes) -> Iterator[bytes]:
    """A whole file in git's binary encoding."""
    yield b"literal %d" % len(data)
    packed = zlib.compress(data)
    for start in range(0, len(packed), _BINARY_LINE_BYTES):
        piece = packed[start : start + _BINARY_LINE_BYTES]
        yield _LENGTH_LETTERS[len(piece) - 1].encode() + base64.b85encode(piece, pad=True)
    yield b""


def _quoted(name: bytes) -> bytes:
    """The name in git's quotes, unless it is printable text."""
    text = decode(name)
    if text.isprintable() and text.encode() == name and not re.search(r'["\\]|^ | $', text):
        return name
    return b'"%s"' % _NEEDS_QUOTES.sub(lambda match: b"\\%03o" % match[0][0], name)


def _with_tab(name: bytes) -> bytes:
    """A tab marks the end of a name that has a space in it."""
    return name + b"\t" if b" " in name else name
