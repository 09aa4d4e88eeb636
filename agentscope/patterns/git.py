"""Reading git's command lines and the names of its refs."""

import posixpath
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from agentscope.knowledge import versioning

BRANCHES = "refs/heads/"
REMOTE_BRANCHES = "refs/remotes/"
STASH = "refs/stash"


@dataclass(slots=True)
class GitArguments:
    subcommand: str = ""
    options: set[str] = field(default_factory=set)
    operands: list[str] = field(default_factory=list)
    cwd: str = ""


def parse_arguments(arguments: Sequence[str], cwd: str) -> GitArguments:
    command, words = GitArguments(cwd=cwd), iter(arguments)
    for word in words:
        if word == "--":
            command.operands += words
        elif not word.startswith("-"):
            if command.subcommand:
                command.operands.append(word)
            else:
                command.subcommand = word
        elif not command.subcommand:
            value = next(words, "") if word in versioning.VALUED_OPTIONS["git"] else ""
            command.cwd = posixpath.join(command.cwd, value) if word == "-C" else command.cwd
        else:
            valued = versioning.VALUED_OPTIONS.get(command.subcommand, frozenset())
            names = [word.partition("=")[0]] if word.startswith("--") else [f"-{it}" for it in word[1:]]
            for position, name in enumerate(names, 1):
                command.options.add(name)
                if name in valued:
                    if position == len(names) and "=" not in word:
                        next(words, "")
                    break
    return command


def is_head(ref: str) -> bool:
    """Whether the ref is the HEAD of the main work tree or of a linked one."""
    return ref == "HEAD" or ref.startswith("worktrees/")


def short_name(ref: str) -> str:
    """The ref as people write it: `main`, `origin/main`, `v1`."""
    return ref.split("/", 2)[-1]


def line_hash(line: str) -> int:
    """A hash of a line of code that ignores its spacing, so that the line need not be stored."""
    return zlib.crc32("".join(line.split()).encode(errors="replace"))
