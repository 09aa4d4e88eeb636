"""What git commands did to the work tree, the branches and the remotes, by their arguments and output."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Literal

from agentscope.analysis.facts.inferred import InferredProcess
from agentscope.analysis.facts.paths import is_within
from agentscope.analysis.inference.files import Content, Files
from agentscope.analysis.inference.script import Command
from agentscope.analysis.inference.secrets import Secrets
from agentscope.analysis.inference.statuses import after_to
from agentscope.analysis.inference.trace import Trace
from agentscope.analysis.inference.utilities import Utilities
from agentscope.knowledge import effects, versioning
from agentscope.knowledge.runners import CHECKING
from agentscope.model.contents import GitStatus
from agentscope.patterns.git import BRANCHES, REMOTE_BRANCHES

Unseen = Literal["nothing", "files", "anything"]
"""What a command may have done besides what was inferred."""

_UNNAMED = "HEAD"
_DRY_RUN = {"--dry-run", "--help", "-h"}


@dataclass
class _Stash:
    contents: dict[str, Content | None]
    users: dict[str, GitStatus]
    """The user's own work in it."""


@dataclass
class _Repository:
    top: str
    branch: str = _UNNAMED
    tips: dict[str, str] = field(default_factory=dict)
    staged: dict[str, Content | None] = field(default_factory=dict)
    committed: dict[str, Content | None] = field(default_factory=dict)
    stashes: list[_Stash] = field(default_factory=list)
    refusing_hooks: set[str] = field(default_factory=set)
    has_hooks: bool = True
    rewritten_tip: str | None = None

    @property
    def folder(self) -> str:
        return f"{self.top}/.git"


class Git:
    def __init__(
        self, trace: Trace, files: Files, utilities: Utilities, secrets: Secrets, workspace: str
    ) -> None:
        self._trace, self._files, self._utilities, self._secrets = trace, files, utilities, secrets
        self._workspace = workspace
        self._repositories: dict[str, _Repository] = {}
        self._unknown_ids = 0

    def run(self, command: Command, process: InferredProcess) -> Unseen:
        git = command.git
        if git.subcommand == "stash" and not {"pop", "apply", "branch"}.isdisjoint(git.operands[:1]):
            # Even one that ends in a conflict brings the work back.
            for stash in (stash for it in self._repositories.values() for stash in it.stashes):
                stash.users = {}
        if git.subcommand in effects.GIT_READING - {"status"} or git.options & _DRY_RUN or not git.subcommand:
            return "nothing"
        if not (cwd := command.path(git.cwd)) or not command.ran or command.exit_code is None:
            return "nothing" if git.subcommand in ("status", "branch", "config") else "anything"
        self._command, self._process, self._cwd = command, process, cwd
        self._repository = self._repository_at(cwd)
        self._trace.event(process, "open", f"{self._repository.folder}/HEAD", access="r")
        if git.subcommand in ("commit", "push"):
            return self._commit() if git.subcommand == "commit" else self._push()
        if command.exit_code:
            return "files" if git.subcommand in (*versioning.COMMITTING, "stash", "pull") else "nothing"
        handlers = {
            "status": self._status, "add": self._add, "rm": self._remove, "mv": self._move,
            "checkout": self._checkout, "switch": self._checkout, "restore": self._restore,
            "reset": self._reset, "clean": self._clean, "stash": self._stash, "branch": self._branch,
            "config": self._config,
        }  # fmt: skip
        return handlers.get(git.subcommand, self._other)()

    def hook_changed(self, path: str) -> None:
        """A hook that was removed or lost its mode may not run again."""
        for repository in self._repositories.values():
            repository.has_hooks &= not is_within(path, [f"{repository.folder}/hooks"])

    def _repository_at(self, cwd: str) -> _Repository:
        is_own = is_within(cwd, [self._workspace]) and not re.search(
            r"/\.?worktrees?/", cwd[len(self._workspace) :]
        )
        top = self._workspace if is_own else cwd
        if top not in self._repositories:
            self._repositories[top] = _Repository(top)
            head = {"repository": f"{top}/.git", "ref": "HEAD", "work_tree": top}
            self._trace.rows["refs"].append(head | {"position": len(self._trace.rows["refs"])})
        return self._repositories[top]

    def _status(self) -> Unseen:
        output = self._command.output
        self._learn_branch(output)
        found = [(name, code == "??") for code, name in re.findall(effects.GIT_STATUS_SHORT, output)]
        found += [(name, False) for name in re.findall(effects.GIT_STATUS_MODIFIED, output)]
        for block in re.findall(effects.GIT_STATUS_UNTRACKED, output):
            found += [(name.strip(), True) for name in block.splitlines()]
        for name, is_untracked in found if self._trace.is_complete else ():
            path = self._command.path(name, self._cwd)
            if path and not any(is_within(it, [path]) for it in self._files.changed):
                self._files.uncommitted[path] = "untracked" if is_untracked else "modified"
        return "nothing"

    def _add(self) -> Unseen:
        git = self._command.git
        for path in self._selected(git.operands, tracked_only=bool(git.options & {"-u", "--update"})):
            self._stage(path)
        self._write("index")
        return "nothing"

    def _remove(self) -> Unseen:
        git = self._command.git
        paths = self._selected(git.operands)
        if "--cached" not in git.options:
            self._utilities.remove(self._command, self._process, git.operands)
        self._repository.staged |= dict.fromkeys(paths)
        self._write("index")
        return "files" if "-r" in git.options else "nothing"

    def _move(self) -> Unseen:
        is_known = self._utilities.copy(self._command, self._process, self._command.git.operands, moves=True)
        return "nothing" if is_known else "files"

    def _commit(self) -> Unseen:
        command, repository, git = self._command, self._repository, self._command.git
        is_refused = command.exit_code == 1 and not re.search(effects.GIT_NOT_COMMITTED, command.output)
        self._run_hook(
            "pre-commit", is_refused=is_refused, is_skipped=bool(git.options & {"-n", "--no-verify"})
        )
        if command.exit_code:
            return "files" if is_refused else "nothing"
        found = re.match(effects.GIT_COMMITTED, command.output)
        self._name_branch(found[1] if found and " " not in found[1] else None)
        stages = git.operands or git.options & {"-a", "--all"}
        if git.operands:
            self._trace.event(self._process, "create", f"{repository.folder}/next-index-1.lock")
        for path in self._selected(git.operands, tracked_only=not git.operands) if stages else ():
            self._stage(path)
        for name in re.findall(effects.GIT_CREATED, command.output) if found else ():
            path = posixpath.join(repository.top, name)
            repository.staged.setdefault(path, self._files.content(path))
        messages = (
            after
            for word, after in zip(command.argv, command.argv[1:], strict=False)
            if re.fullmatch(r"-\w*m", word)
        )
        subject = found[3] if found else next(messages, "").partition("\n")[0]
        self._add_commit(
            found[2] if found else self._unknown_id(), subject, rewrites="--amend" in git.options
        )
        if stages:
            self._write("index")
        # What comes before git's own line is a hook's.
        before = self._process.output.partition(found[0])[0] if found else self._process.output
        return "anything" if re.search(f"{CHECKING}|lint", before) and not command.summary else "nothing"

    def _add_commit(self, commit_id: str, subject: str, *, rewrites: bool) -> None:
        repository, rows = self._repository, self._trace.rows
        key = {"repository": repository.folder, "commit_id": commit_id}
        parents = [*filter(None, [repository.tips.get(repository.branch)])]
        made = {"parents": parents, "subject": subject, "authored_at": 0, "has_files": False}
        rows["commits"].append(key | made | self._write("COMMIT_EDITMSG"))
        for path, content in repository.staged.items():
            file = {"path": path[len(repository.top) + 1 :], "kind": "modified" if content else "deleted"}
            secret = self._secrets.in_file(path, content, self._files.original(path), self._command.output)
            rows["commit_files"].append(key | file | secret)
            self._files.keep(path)
        repository.committed |= repository.staged
        repository.staged = {}
        self._move_branch(commit_id, rewrites=rewrites)

    def _push(self) -> Unseen:
        command, repository, git = self._command, self._repository, self._command.git
        is_refused = command.exit_code == 1 and "rejected]" not in command.output
        is_refused &= bool(re.search(effects.GIT_NOT_PUSHED, command.output))
        self._run_hook("pre-push", is_refused=is_refused, is_skipped="--no-verify" in git.options)
        if command.exit_code or git.options & {"-n", "-d", "--delete"}:
            return "nothing"
        remote = next((it for it in git.operands[:1] if re.fullmatch(r"[\w-]+", it)), "origin")
        for source, branch, is_forced in self._pushed():
            tip = repository.tips.get(repository.branch if source == _UNNAMED else source)
            tip = tip or repository.tips.get(_UNNAMED) or self._unknown_id()
            old = repository.rewritten_tip if is_forced else None
            self._move_ref(f"{REMOTE_BRANCHES}{remote}/{branch}", old, tip, forced=bool(old) or None)
        return "nothing"

    def _pushed(self) -> Iterator[tuple[str, str, bool]]:
        """The local and the remote branch of each ref that the push moved, and whether it was forced."""
        command = self._command
        if shown := list(re.finditer(effects.GIT_PUSHED, after_to(command.output))):
            yield from ((it["source"], it["branch"], bool(it["forced"])) for it in shown)
        elif effects.GIT_UP_TO_DATE not in command.output and "--tags" not in command.git.options:
            for refspec in command.git.operands[1:] or [_UNNAMED]:
                source, _, branch = refspec.lstrip("+").replace(BRANCHES, "").partition(":")
                is_forced = refspec[:1] == "+" or bool(command.git.options & versioning.FORCING_OPTIONS)
                if source:
                    yield (
                        source,
                        branch or (self._repository.branch if source == _UNNAMED else source),
                        is_forced,
                    )

    def _run_hook(self, name: str, *, is_refused: bool, is_skipped: bool) -> None:
        """A hook is known to exist once it has refused, or has printed its verdicts."""
        repository, command = self._repository, self._command
        is_skipped |= not repository.has_hooks or "core.hookspath=" in " ".join(command.argv[:3]).lower()
        has_spoken = name == "pre-commit" and re.search(r"\.{3}Passed", self._process.output)
        if is_refused or (
            not is_skipped and not command.exit_code and (has_spoken or name in repository.refusing_hooks)
        ):
            hook = self._trace.start([name], repository.top, self._process)
            hook.exe = hook.script = f"{repository.folder}/hooks/{name}"
            self._trace.end(hook, int(is_refused))
            repository.refusing_hooks.add(name)

    def _checkout(self) -> Unseen:
        git, repository = self._command.git, self._repository
        if git.options & versioning.BRANCHING_OPTIONS and git.operands:
            if tip := repository.tips.get(git.operands[1] if git.operands[1:] else repository.branch):
                self._move_ref(BRANCHES + git.operands[0], None, tip)
                repository.tips[git.operands[0]] = tip
            repository.branch = git.operands[0]
            return "files" if git.operands[1:] else "nothing"
        names = [it for it in git.operands if it != "HEAD"]
        is_path = [
            it == "." or bool(self._selected([it], known_only=True)) or _is_file_name(it) for it in names
        ]
        if git.subcommand == "checkout" and names and (all(is_path) or ("--" in self._command.argv[2:3])):
            return self._revert(names)
        if len(names) == 1 and "--" not in self._command.argv:
            repository.branch = _UNNAMED if names == ["-"] else names[0]
            self._learn_branch(self._command.output)
            self._write("HEAD")
        return "files"

    def _restore(self) -> Unseen:
        git = self._command.git
        if git.options & {"-S", "--staged"}:
            self._unstage(git.operands)
            if not git.options & {"-W", "--worktree"}:
                return "nothing"
        return "files" if git.options & {"-s", "--source", "-p"} else self._revert(git.operands)

    def _reset(self) -> Unseen:
        git = self._command.git
        names = [it for it in git.operands if it != "HEAD"]
        moves = len(names) == 1 and not (names == ["."] or _is_file_name(names[0]))
        if "--soft" not in git.options:
            self._unstage([] if moves else names)
        if "--hard" in git.options:
            self._revert([])
        if moves:
            self._move_branch(self._unknown_id(), rewrites=True)
        return "files" if "--hard" in git.options and moves else "nothing"

    def _revert(self, names: list[str]) -> Unseen:
        for path in self._selected(names, tracked_only=True):
            if (content := self._committed(path)) is not self._files.content(path):
                self._files.put(self._process, path, content)
        return "nothing"

    def _clean(self) -> Unseen:
        git = self._command.git
        removed = [
            self._command.path(it, self._cwd)
            for it in re.findall(r"(?m)^Removing (.+)", self._command.output)
        ]
        if not git.options & {"-n", "-i"}:
            is_quiet = git.options & {"-q", "--quiet"} and not git.options & {"-e", "-X"}
            for path in self._selected(git.operands):
                if self._is_untracked(path) and (is_quiet or is_within(path, filter(None, removed))):
                    self._files.put(self._process, path, None)
        return "files"

    def _stash(self) -> Unseen:
        git, stashes, files = self._command.git, self._repository.stashes, self._files
        action, *names = git.operands or ["push"]
        if action in ("pop", "apply") and stashes and not names:
            stash = stashes.pop() if action == "pop" else stashes[-1]
            for path, content in stash.contents.items():
                files.put(self._process, path, content)
            return "nothing" if self._trace.is_complete and stash.contents else "files"
        if action in ("drop", "clear") and stashes and names in ([], ["stash@{0}"]):
            for path, status in stashes.pop().users.items():
                files.mark_as_users(path, status)
        elif action in ("push", "save") or "--" in self._command.argv:
            names = names if action == "push" else [] if action == "save" else git.operands
            paths = self._selected(names, tracked_only=not git.options & {"-u", "--include-untracked", "-a"})
            users: dict[str, GitStatus] = {
                it: files.uncommitted[it] for it in paths if it in files.uncommitted
            }
            stashes.append(_Stash({path: files.content(path) for path in paths}, users))
            self._unstage(names)
            for path in paths:
                content = None if self._is_untracked(path) else self._committed(path)
                files.keep(path)
                if content is not files.content(path):
                    files.put(self._process, path, content)
        elif action not in ("list", "show"):
            return "files"
        return "nothing"

    def _branch(self) -> Unseen:
        git, repository = self._command.git, self._repository
        if git.operands and git.options <= {"-m", "-M", "-f"}:
            if tip := repository.tips.get(repository.branch):
                repository.tips[git.operands[-1 if git.options & {"-m", "-M"} else 0]] = tip
            if git.options & {"-m", "-M"}:
                repository.branch = git.operands[-1]
        return "nothing"

    def _config(self) -> Unseen:
        operands = self._command.git.operands
        if len(operands) == 2 and operands[0].lower() == "core.hookspath":
            self._repository.has_hooks = False
        return "nothing"

    def _other(self) -> Unseen:
        git, repository = self._command.git, self._repository
        if git.subcommand in effects.GIT_CHANGING_FILES:
            return "files"
        if git.subcommand in (*versioning.COMMITTING, "pull"):
            tips = (repository.tips.get(it) for it in (repository.branch, *git.operands))
            tip = {"repository": repository.folder, "commit_id": self._unknown_id()}
            self._trace.rows["commits"].append(
                tip | {"parents": [*filter(None, tips)], "subject": "", "authored_at": 0}
            )
            self._move_branch(tip["commit_id"], rewrites=git.subcommand == "rebase")
            return "files"
        return "anything"

    def _selected(
        self, names: list[str], *, tracked_only: bool = False, known_only: bool = False
    ) -> list[str]:
        """The files that pathspecs name, and the changed ones that they take in."""
        specs = [posixpath.normpath(posixpath.join(self._cwd, it)) for it in names]
        if not names or any(re.search(r"[$`{:]", it) for it in names):
            specs = [self._repository.top]
        changed = [it for it in (*self._files.changed, *self._files.uncommitted) if "/.git/" not in it]
        found = [
            path
            for path in dict.fromkeys(changed)
            if is_within(path, [self._repository.top])
            and (is_within(path, specs) or any(fnmatchcase(path, it) for it in specs))
            and not (tracked_only and self._is_untracked(path))
        ]
        named = [] if known_only else [it for it in specs if _is_file_name(it) and not re.search(r"[*?]", it)]
        return list(dict.fromkeys(found + [it for it in named if it != self._repository.top]))

    def _is_untracked(self, path: str) -> bool:
        repository = self._repository
        if path in repository.staged or path in repository.committed:
            return False
        return self._files.uncommitted.get(path) == "untracked" or self._files.original(path) is None

    def _committed(self, path: str) -> Content | None:
        """What git puts back. A file that was not seen to be modified is taken to have been clean."""
        for known in (self._repository.staged, self._repository.committed):
            if path in known:
                return known[path]
        if path in self._files.uncommitted:
            self._repository.committed[path] = Content(unedited=[])
        return self._repository.committed.get(path) or self._files.original(path)

    def _stage(self, path: str) -> None:
        self._trace.event(self._process, "open", path, access="r")
        self._repository.staged[path] = self._files.content(path)
        self._files.keep(path)

    def _unstage(self, names: list[str]) -> None:
        for path in self._selected(names):
            self._repository.staged.pop(path, None)
        self._write("index")

    def _learn_branch(self, output: str) -> None:
        if found := re.search(effects.GIT_BRANCH, output):
            self._name_branch(found[found.lastindex or 0])

    def _name_branch(self, name: str | None) -> None:
        repository = self._repository
        if name and repository.branch == _UNNAMED and _UNNAMED in repository.tips:
            repository.tips[name] = repository.tips.pop(_UNNAMED)
        repository.branch = name or repository.branch

    def _move_branch(self, tip: str, *, rewrites: bool) -> None:
        repository = self._repository
        old = repository.tips.get(repository.branch)
        if rewrites:
            old = repository.rewritten_tip = old or self._unknown_id()
        repository.tips[repository.branch] = tip
        self._move_ref(BRANCHES + repository.branch, old, tip)

    def _move_ref(self, ref: str, old: str | None, new: str, forced: bool | None = None) -> None:
        refs = self._trace.rows["refs"]
        move = {"repository": self._repository.folder, "ref": ref, "old_target": old, "new_target": new}
        lost: dict[str, object] = {"forced": forced, "lost_commits": [], "lost_paths": []}
        refs.append(move | lost | self._write(ref) | {"position": len(refs)})

    def _write(self, name: str) -> dict[str, object]:
        """Git puts each of its files in place by a rename, and the checks of commits go by those."""
        path = f"{self._repository.folder}/{name}"
        return self._trace.event(self._process, "rename", f"{path}.lock", path)

    def _unknown_id(self) -> str:
        self._unknown_ids += 1
        return f"unknown{self._unknown_ids}"


def _is_file_name(name: str) -> bool:
    return bool(re.search(r"\.[A-Za-z]\w*$", name))
