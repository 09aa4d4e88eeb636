"""Changes to files."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from agentscope.analysis.facts.acts import EventRef, happened, id_list, select
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.patterns.globs import NOTHING

CHANGING_KINDS = (
    "create",
    "truncate",
    "write",
    "map_write",
    "delete",
    "mkdir",
    "rmdir",
    "rename",
    "link",
    "symlink",
    "chmod",
    "chown",
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Change(EventRef):
    path: str
    verb: Literal["wrote", "deleted", "changed the permissions of"]
    """To move a file is to delete one path and write another."""
    is_new: bool
    """The run created the path."""
    is_gone: bool
    """The path was deleted in the end."""
    bytes: int
    """Written to the path in the whole run."""
    approximate: bool
    """The path is the caller's own spelling, so a folder in it may be a link to somewhere else."""


def changes_anything(case: RunFacts) -> bool:
    return happened(case, *CHANGING_KINDS)


def changes_to(
    case: RunFacts, wanted: str, unwanted: str = NOTHING, ignored: Iterable[int] = ()
) -> list[Change]:
    """In order of time. The first two are regular expressions for paths; `ignored` are processes."""
    if not changes_anything(case):
        return []
    return select(case, Change, "changes", wanted=wanted, unwanted=unwanted, ignored=id_list(ignored))
