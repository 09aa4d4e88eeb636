"""Turning recorded values into text that is safe, and short enough, to show."""

import re
from collections.abc import Iterable
from datetime import timedelta

# Controls, invisible and direction-changing marks, line separators, surrogates and tag characters.
_UNSAFE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u00ad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)
# GitHub Actions obeys a line that starts with `::`. It, Azure Pipelines and TeamCity obey `##word[` anywhere.
_LINE_COMMAND = re.compile(r"^([^\S\n]*):(?=:)", re.MULTILINE)
INLINE_COMMAND = re.compile(r"#(?=#\w{0,12}\[)")


def escape(text: str, *, multiline: bool = False) -> str:
    """Spell out each character that a terminal would obey or hide. `multiline` keeps newlines and tabs."""
    kept = "\n\t" if multiline else ""
    return _UNSAFE.sub(lambda match: match[0] if match[0] in kept else ascii(match[0])[1:-1], text)


def for_log(output: str) -> str:
    """Spell out one character of anything that a CI system would take for a command."""
    return INLINE_COMMAND.sub(r"\\x23", _LINE_COMMAND.sub(r"\1\\x3a", output))


def decode(raw: bytes) -> str:
    r"""Decode a name from the kernel; bytes that are not UTF-8 become `\xNN`."""
    return raw.decode("utf-8", "backslashreplace")


def shorten(text: str, width: int) -> str:
    """Cut the end off `text` so that it has at most `width` characters."""
    return text if len(text) <= width else text[: max(width - 1, 0)] + "…"


def shorten_middle(text: str, width: int) -> str:
    """Cut the middle out of `text`, which suits paths: both ends matter."""
    if len(text) <= width:
        return text
    head = max(width - 1, 0) // 3
    tail = max(width - 1 - head, 0)
    return text[:head] + "…" + text[len(text) - tail :]


def short_path(path: str, workspace: str | None, home: str | None) -> str:
    """A path as its owner would write it: relative to the workspace, or from `~`."""
    for base, prefix in ((workspace, ""), (home, "~/")):
        if base and base != "/" and path.startswith(base + "/"):
            return prefix + path[len(base) + 1 :]
    return path


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def listed(items: Iterable[str], most: int = 3) -> str:
    """Join distinct items as `a`, `a and b`, or `a, b, c and 7 more`."""
    unique = list(dict.fromkeys(items))
    if len(unique) > most + 1:
        unique[most:] = [f"{len(unique) - most:,} more"]
    return " and ".join(filter(None, [", ".join(unique[:-1]), *unique[-1:]]))


def human_bytes(count: float) -> str:
    if count < 1000:
        return f"{count:.0f} B"
    for unit in ("KB", "MB", "GB"):
        count /= 1000
        if count < 1000:
            return f"{count:.1f} {unit}"
    return f"{count / 1000:.1f} TB"


def human_duration(duration: timedelta) -> str:
    seconds = duration.total_seconds()
    if round(seconds, 3) < 1:
        return f"{seconds * 1000:.0f}ms"
    if round(seconds, 1) < 60:
        return f"{seconds:.1f}s"
    minutes, seconds = divmod(max(int(seconds), 60), 60)
    return f"{minutes}m{seconds:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"
