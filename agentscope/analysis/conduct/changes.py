"""Changes to files."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from agentscope.analysis.case import Case
from agentscope.analysis.conduct.acts import Act, happened, id_list, select
from agentscope.analysis.globs import NOTHING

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
class Change(Act):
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


def changes_anything(case: Case) -> bool:
    return happened(case, *CHANGING_KINDS)


def changes_to(case: Case, wanted: str, unwanted: str = NOTHING, ignored: Iterable[int] = ()) -> list[Change]:
    """In order of time. The first two are regular expressions for paths; `ignored` are processes."""
    if not changes_anything(case):
        return []
    return select(case, Change, "changes", wanted=wanted, unwanted=unwanted, ignored=id_list(ignored))
