"""Deciding what to do with each changed file, and doing it."""

import hashlib
import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from agentscope.errors import AgentscopeError
from agentscope.model.baseline import read_baseline
from agentscope.model.contents import STATE_WORDING, Version
from agentscope.model.run import Run
from agentscope.query.contents.reading import Contents
from agentscope.report.selection import PathFilter, file_name
from agentscope.restore.workspace import Workspace, is_safe_name

Verb = Literal["restore", "remove", "move", "refuse", "cannot", "ignore", "nothing"]


@dataclass(slots=True)
class Action:
    name: str
    """Relative to the workspace, or absolute for a file outside it."""
    wanted: Version
    last: Version
    """The file as the run left it."""
    verb: Verb = "nothing"
    reason: str = ""
    source: str | None = None
    """For a move, where the wanted bytes are."""


def find_workspace(run: Run, given: Path | None) -> Workspace:
    """The folder to restore. A recording may come from anyone, so its word alone does not choose it."""
    if given:
        return Workspace(str(given))
    recorded = run.workspace or ""
    here = Path.cwd()
    repository = next((it for it in (here, *here.parents) if os.path.lexists(it / ".git")), here)
    if os.path.isdir(recorded) and (
        os.stat(recorded).st_ino == read_baseline(run.baseline).workspace_inode
        or (
            Path(recorded) in (here, repository) and Path(recorded) not in (Path.home(), *Path.home().parents)
        )
    ):
        return Workspace(recorded)
    raise AgentscopeError(
        f"The folder that was recorded, {recorded}, is gone or is another one now. "
        "Name the folder to restore with --workspace."
    )


class Restoration:
    """The actions that take the workspace back to before the run, or to before a step."""

    def __init__(
        self, contents: Contents, recorded_root: str, workspace: Workspace, step: int | None
    ) -> None:
        self._contents = contents
        self._prefix = recorded_root.rstrip("/") + "/"
        self._workspace = workspace
        self._step = step
        self._unexplained = {it.after.version_id for it in contents.changes if it.after.process_id is None}
        self._changes = contents.changes
        if step is not None:
            later = (n for n, change in enumerate(self._changes) if (change.step_id or 0) >= step)
            self._changes = self._changes[next(later, len(self._changes)) :]

    def plan(self, wanted: PathFilter, *, force: bool) -> list[Action]:
        every = self._candidates()
        actions = [action for action in every if wanted.takes(action.wanted)]
        for action in actions:
            try:
                action.verb, action.reason = self._decide(action, force, wanted.is_given)
            except OSError as error:
                action.verb, action.reason = "cannot", error.strerror or str(error)
        self._move_what_was_not_kept(actions, every)
        self._keep_only_copies(actions, every, force)
        return sorted((action for action in actions if action.verb != "nothing"), key=lambda it: it.name)

    def apply(self, actions: Sequence[Action], *, all_folders: bool) -> None:
        """Carry out the actions. One that fails becomes `cannot`. `all_folders` also undoes empty folders."""
        self._carry_out(actions, "move")
        self._carry_out(actions, "remove")
        # Before the writes, since a folder may stand where a file was.
        made, removed = self._folders()
        gone = (action.source or action.name for action in actions if action.verb in ("move", "remove"))
        emptied = {folder for name in gone for folder in _ancestors(name)}
        emptied = {folder for folder in emptied if not made.isdisjoint((folder, *_ancestors(folder)))}
        for name in sorted(emptied | made if all_folders else emptied, reverse=True):
            self._workspace.remove_folder_if_empty(name)
        self._carry_out(actions, "restore")
        for name in removed if all_folders else ():
            if made.isdisjoint(_ancestors(name)):
                self._workspace.make_folder(name)

    def _candidates(self) -> list[Action]:
        """An action for each path that was changed, with the version from before its first change."""
        if not self._changes:
            return []
        histories = defaultdict(list)
        for version in self._contents.all_versions:
            if version.role in ("workspace", "startup") and version.container_id is None:
                histories[file_name(version)].append(version)
        first: dict[str, Version] = {}
        for change in self._changes:
            first.setdefault(file_name(change.before), change.before)
            if change.kind == "renamed" and (history := histories.get(file_name(change.after))):
                absent = (
                    it
                    for it in reversed(history)
                    if it.version_id < change.after.version_id and not it.exists
                )
                first.setdefault(file_name(change.after), next(absent, history[0]))
        return [
            Action(path.removeprefix(self._prefix), version, last)
            for path, version in first.items()
            if version.container_id is None
            and (last := next((it for it in reversed(histories[path]) if self._is_by_run(it)), None))
        ]

    def _is_by_run(self, version: Version) -> bool:
        return version.process_id is not None or version.version_id in self._unexplained

    def _decide(self, action: Action, force: bool, is_named: bool) -> tuple[Verb, str]:
        name, wanted, last = action.name, action.wanted, action.last
        is_unchanged = wanted.has_same_bytes(last) and wanted.mode == last.mode
        if not is_safe_name(name):
            place = "in .git" if ".git" in name.split("/") and name[0] != "/" else "outside the workspace"
            return ("nothing", "") if is_unchanged else ("cannot", f"it is {place}")
        if is_unchanged or self._workspace.holds(name, wanted):
            return "nothing", ""
        if (
            "ignored" in (wanted.state, last.state)
            and not is_named
            and not (wanted.exists and wanted.is_exact)
        ):
            return "ignore", ""
        if not wanted.is_exact:
            return "cannot", STATE_WORDING[wanted.state]
        if wanted.exists and hashlib.sha256(self._contents.data(wanted) or b"").hexdigest() != wanted.hash:
            return "cannot", "its recorded bytes are damaged"
        if not force and not any(self._workspace.holds(name, it) for it in (last, *self._since(wanted))):
            unknown = last.exists and not last.is_exact and last.mtime_ns is None
            return "refuse", f"it {'may have' if unknown else 'has'} changed since the run"
        others = (it for it in self._contents.versions_for(last.path, None) if not self._is_by_run(it))
        if not force and any(it.version_id > wanted.version_id for it in others):
            return "refuse", "something outside the run changed it too"
        return ("restore" if wanted.exists else "remove"), ""

    def _since(self, wanted: Version) -> Iterator[Version]:
        """What the file held before each later step, which is where an earlier `restore --step` left it."""
        befores = (change.before for change in self._contents.of(wanted.path))
        later = (it for it in befores if it.path == wanted.path and it.version_id > wanted.version_id)
        return (it for it in later if it.is_exact and it.container_id is None)

    def _move_what_was_not_kept(self, actions: list[Action], every: list[Action]) -> None:
        """A secret, large or ignored file that was only renamed, or given another mode, is still on disk."""
        new: dict[object, list[Action]] = defaultdict(list)
        for action in every:
            if not action.wanted.exists and is_safe_name(action.name):
                for mark in _marks(action.last):
                    new[mark].append(action)
        taken = set()
        for action in actions:
            wanted = action.wanted
            if action.verb not in ("cannot", "ignore") or wanted.is_exact or not is_safe_name(action.name):
                continue
            if wanted.has_same_bytes(action.last):
                sources = [action]
            elif action.last.exists or self._workspace.status(action.name):
                continue
            elif wanted.identity:
                sources = [it for it in new[wanted.identity] if it.name not in taken]
            else:  # a size and a time can be shared, so they must single out one file
                sources = next((new[mark] for mark in _marks(wanted) if len(new[mark]) == 1), [])
            source = next((it for it in sources if self._workspace.holds(it.name, it.last)), None)
            if source and source.name not in taken:
                taken.add(source.name)
                source.verb = "nothing"
                action.verb, action.reason, action.source = "move", "", source.name

    def _keep_only_copies(self, actions: list[Action], every: list[Action], force: bool) -> None:
        """A file may hold what is left of another that the recording lacks. Keep it."""
        lost = [
            it
            for it in every
            if not it.wanted.is_exact and it.verb not in ("move", "restore")
            if not it.wanted.has_same_bytes(it.last)
        ]
        if not lost or force:
            return
        names = {mark: it.name for it in lost for mark in _marks(it.wanted)}
        # One rename removes a name and gives another at the same instant. A folder's files keep their own.
        arrivals = Counter(it.ts for it in self._contents.all_versions if it.exists)

        def rename(version: Version) -> object:
            return version.ts, arrivals[version.ts] > 1 and posixpath.basename(version.path)

        names |= {rename(it.last): it.name for it in lost if not it.last.exists}
        # An archive or an encoded copy could be of any file that is gone.
        first = min((it.name for it in lost if _is_gone(it)), default=None)
        for action in (it for it in actions if it.verb in ("remove", "restore")):
            is_new = action.verb == "remove"
            held = (
                filter(self._is_by_run, self._contents.versions(action.last.path))
                if is_new
                else [action.last]
            )
            marks = (mark for it in held if it.exists for mark in (*_marks(it), rename(it)))
            copy_of = next((names[mark] for mark in marks if mark in names), None)
            if is_new and not action.last.is_exact:
                copy_of = copy_of or first
            if copy_of:
                action.verb, action.reason = "refuse", f"it may hold the only copy of {copy_of}"

    def _carry_out(self, actions: Sequence[Action], verb: Verb) -> None:
        for action in (it for it in actions if it.verb == verb):
            try:
                if action.source:
                    mode = action.wanted.mode if action.wanted.type == "file" else None
                    self._workspace.move(action.source, action.name, mode)
                elif verb == "remove":
                    self._workspace.remove(action.name)
                else:
                    self._workspace.write(
                        action.name, action.wanted, self._contents.data(action.wanted) or b""
                    )
            except (OSError, ValueError) as error:
                action.verb, action.reason = "cannot", getattr(error, "strerror", None) or str(error)

    def _folders(self) -> tuple[set[str], set[str]]:
        """The folders that the undone part of the run made, and those that it removed."""
        since = self._changes[0].ts if self._changes and self._step else None
        made, removed = (
            {path.removeprefix(self._prefix) for path in paths if path.startswith(self._prefix)}
            for paths in self._contents.folders_made_and_removed(self._step, since)
        )
        return made, removed


def _is_gone(action: Action) -> bool:
    """Ignored files do not count, and most of a redacted file is in the recording."""
    return action.wanted.state != "ignored" and (action.wanted.state != "redacted" or not action.last.exists)


def _marks(version: Version) -> Iterator[object]:
    """What a file can be known by after a rename, the surest first."""
    if version.identity:
        yield version.identity
    if version.exists and version.mtime_ns is not None:
        yield version.size, version.mtime_ns, posixpath.basename(version.path)
        yield version.size, version.mtime_ns


def _ancestors(name: str) -> Iterator[str]:
    while (name := posixpath.dirname(name)).strip("/"):
        yield name
