"""Reading commits with libgit2, which runs none of a repository's hooks, filters or helpers."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice

from agentscope.credential_files import CredentialFiles
from agentscope.journal.entries import CommitSeen
from agentscope.libgit2 import pygit2
from agentscope.model.git import CommitFile
from agentscope.patterns.git import line_hash
from agentscope.record.fingerprint import fingerprint
from agentscope.record.git.folders import ContainerGitFolder, GitFolder
from agentscope.record.survey import decode_name
from agentscope.redact.sources import Secret, sure_tokens
from agentscope.text import decode, shorten

MAX_COMMITS_PER_MOVE = 200
MAX_FILES_PER_COMMIT = 2000
_MAX_BLOB_BYTES = 2 << 20
_MAX_BYTES_PER_COMMIT = 32 << 20
_MAX_FILES_SEARCHED = 20_000
_MAX_FILES_PER_REVISION = 200
_MAX_LINES_PER_FILE = 2000
_MAX_TOKENS_PER_FILE = 3
_LONGEST_SUBJECT = 1000
# What libgit2 raises for an object that is missing, as in a shallow clone, or for a name that means nothing.
_NOT_FOUND = (KeyError, ValueError, pygit2.GitError)


class Objects:
    """The commits of one repository. Each is reported once."""

    def __init__(
        self, folder: GitFolder, started_at: int, heads: list[str], credentials: CredentialFiles
    ) -> None:
        """`heads` are the commits that were checked out at the start."""
        self._folder = folder
        self._repository = _open(folder)
        self._started_at = started_at
        self._heads = self._commits(heads)
        self._credentials = credentials
        self._reported: set[pygit2.Oid] = set()
        self._was_committed: dict[bytes, bool] = {}

    def refresh(self) -> None:
        """Find the folders of objects that a container's writable layer has gained."""
        if isinstance(self._folder, ContainerGitFolder):
            self._repository = _open(self._folder)

    def new_commits(self, tips: Iterable[str]) -> Iterator[CommitSeen]:
        """The tips, and those of their ancestors that came into being during the run."""
        for tip in self._commits(tips):
            pending, left = [tip], MAX_COMMITS_PER_MOVE
            while pending and left:
                commit = pending.pop()
                is_loose = self._was_just_stored(commit)
                is_new = is_loose or commit.commit_time >= self._started_at // 10**9
                if commit.id not in self._reported and (is_new or commit is tip):
                    left -= 1
                    # What a clone or a large fetch brings is packed, and its files are of no interest.
                    yield self._describe(commit, with_files=is_loose)
                    pending += self._commits(map(str, commit.parent_ids)) if is_new else []

    def is_forced(self, old: str, new: str) -> bool | None:
        """Whether `new` lacks some of the history of `old`. None if either is not a commit that is here."""
        match self._commits([old, new]):
            case [before, after]:
                return self._repository.merge_base(before.id, after.id) != before.id
        return None

    def unreachable(self, tip: str, others: Iterable[str]) -> list[CommitSeen]:
        """The commits that only `tip` reaches, newest first."""
        found = self._commits([tip])
        walk = self._repository.walk(found[0].id if found else None)
        for other in self._commits(others):
            walk.hide(other.id)
        return [self._describe(commit, with_files=False) for commit in islice(walk, MAX_COMMITS_PER_MOVE)]

    def lost_paths(self, commits: list[CommitSeen], heads: Mapping[str, str]) -> list[str]:
        """The files that these commits left in a state that no work tree has, on disk or at its HEAD.

        `heads` maps each work tree to its commit.
        """
        trees = [commit.tree for commit in self._commits(heads.values())]
        latest: dict[str, pygit2.Oid] = {}
        for commit in self._commits(it.commit_id for it in commits):
            for delta in islice(self._deltas(commit), MAX_FILES_PER_COMMIT - len(latest)):
                latest.setdefault(delta.new_file.path, delta.new_file.id)
        return sorted(
            decode_name(path)
            for path, blob in latest.items()
            if blob
            and not any(path in tree and tree[path].id == blob for tree in trees)
            and not any(_is_on_disk(f"{folder}/{path}", blob) for folder in heads)
        )

    def other_history(self, name: str, targets: Mapping[str, str]) -> str | None:
        """The commit that a revision names, unless the start's own history has it. `targets` are the refs."""
        if isinstance(self._folder, ContainerGitFolder):
            name = _with_id(name, targets)
        with suppress(*_NOT_FOUND):
            commit = self._repository.revparse_single(name).peel(pygit2.Commit)
            if self._heads and self.is_forced(str(commit.id), str(self._heads[0].id)):
                return str(commit.id)
        return None

    def added_lines(self, commit_id: str) -> dict[str, list[int]]:
        """By file, hashes of the lines that the commit has gained since it parted from the start."""
        [commit], start = self._commits([commit_id]), self._heads[0]
        base = self._repository[self._repository.merge_base(commit.id, start.id) or start.id]
        found = {}
        for delta in islice(base.peel(pygit2.Tree).diff_to_tree(commit.tree).deltas, _MAX_FILES_PER_REVISION):
            old, new = self._data(delta.old_file.id) or b"", self._data(delta.new_file.id) or b""
            if b"\0" not in new and not self._credentials.may_hold_secret(f"/{delta.new_file.path}", new):
                lines = set(new.splitlines()) - set(old.splitlines())
                hashes = {line_hash(decode(line)) for line in lines}
                found[decode_name(delta.new_file.path)] = sorted(hashes)[:_MAX_LINES_PER_FILE]
        return {path: hashes for path, hashes in found.items() if hashes}

    def _describe(self, commit: pygit2.Commit, *, with_files: bool) -> CommitSeen:
        self._reported.add(commit.id)
        with_files = with_files and (
            isinstance(self._folder, ContainerGitFolder) or not self._repository.is_bare
        )
        # Where a whole tree of packages was committed, the files near the top matter most.
        deltas = sorted(
            self._deltas(commit) if with_files else (), key=lambda it: it.new_file.path.count("/")
        )
        return CommitSeen(
            repository=decode_name(self._folder.name),
            commit_id=str(commit.id),
            parents=[*map(str, commit.parent_ids)],
            subject=shorten(decode(commit.raw_message).strip().partition("\n")[0], _LONGEST_SUBJECT),
            authored_at=commit.author.time,
            files=self._files(deltas[:MAX_FILES_PER_COMMIT], is_merge=len(commit.parent_ids) > 1),
            has_files=with_files and len(deltas) <= MAX_FILES_PER_COMMIT,
        )

    def _files(self, deltas: list[pygit2.DiffDelta], *, is_merge: bool) -> list[CommitFile]:
        files, left = [], _MAX_BYTES_PER_COMMIT
        for delta in deltas:
            path, blob = decode_name(delta.new_file.path), delta.new_file.id
            data = self._data(blob) if left > 0 else None
            left -= len(data or b"")
            # An id is a plain hash of the file, against which guesses at a password could be tried.
            issued = list(sure_tokens(data)) if data and b"\0" not in data else []
            is_safe = data is not None and not (issued or self._credentials.may_hold_secret(f"/{path}", data))
            # A merge only repeats what its other parent holds.
            secret = self._new_secret(path, data, issued) if data and not (is_safe or is_merge) else None
            files.append(
                CommitFile(
                    path=path,
                    kind="deleted" if not blob else "modified" if delta.old_file.id else "added",
                    blob_id=str(blob) if is_safe else None,
                    fingerprint=None if data is None else fingerprint(data),
                    secret_file=(secret and secret.path) or None,
                    secret_name=secret and secret.name,
                )
            )
        return files

    def _new_secret(self, path: str, data: bytes, issued: list[Secret]) -> Secret | None:
        """A credential file's value, or else an issued token, that the repository lacked at the start."""
        itself = f"{decode_name(self._folder.path).removesuffix('/.git')}/{path}"
        known = sorted(self._credentials.secrets_in(data), key=lambda it: it.path != itself)
        for secret in known + issued[:_MAX_TOKENS_PER_FILE]:
            if secret.value not in self._was_committed:
                self._was_committed[secret.value] = any(secret.value in it for it in self._files_at_start())
            if not self._was_committed[secret.value]:
                return secret
        return None

    def _files_at_start(self) -> Iterator[bytes]:
        for head in self._heads:
            for delta in islice(head.tree.diff_to_tree(swap=True).deltas, _MAX_FILES_SEARCHED):
                yield self._data(delta.new_file.id) or b""

    def _deltas(self, commit: pygit2.Commit) -> Iterator[pygit2.DiffDelta]:
        """How the commit differs from its first parent."""
        if parents := self._commits(map(str, commit.parent_ids[:1])):
            return iter(
                parents[0].tree.diff_to_tree(commit.tree, pygit2.enums.DiffOption.INCLUDE_TYPECHANGE).deltas
            )
        return iter(commit.tree.diff_to_tree(swap=True).deltas)

    def _data(self, blob: pygit2.Oid) -> bytes | None:
        with suppress(*_NOT_FOUND):
            kind, size = self._repository.odb.read_header(blob)
            if kind == pygit2.enums.ObjectType.BLOB and size <= _MAX_BLOB_BYTES:
                return self._repository[blob].read_raw()
        return None

    def _commits(self, ids: Iterable[str]) -> list[pygit2.Commit]:
        """The commits with these ids, or that tags with these ids point to."""
        found = []
        for object_id in filter(re.compile("[0-9a-f]{40}").fullmatch, ids):
            with suppress(*_NOT_FOUND):
                if self._repository.odb.read_header(object_id)[0] in (
                    pygit2.enums.ObjectType.COMMIT,
                    pygit2.enums.ObjectType.TAG,
                ):
                    found.append(self._repository[object_id].peel(pygit2.Commit))
        return found

    def _was_just_stored(self, commit: pygit2.Commit) -> bool:
        name = str(commit.id)
        try:
            return (
                os.stat(self._folder.locate(f"objects/{name[:2]}/{name[2:]}")).st_mtime_ns >= self._started_at
            )
        except OSError:
            return False


def _open(folder: GitFolder) -> pygit2.Repository:
    """Of a container's repository libgit2 gets the objects alone, since no one layer has all the refs."""
    if not isinstance(folder, ContainerGitFolder):
        return pygit2.Repository(folder.path, pygit2.enums.RepositoryOpenFlag.NO_SEARCH)
    repository, objects = pygit2.Repository(), pygit2.Odb()
    for path in folder.copies("objects"):
        objects.add_disk_alternate(path)
    repository.set_odb(objects)
    return repository


def _with_id(revision: str, targets: Mapping[str, str]) -> str:
    """Put an id for the ref that a revision such as `origin/main~2` starts with."""
    name = re.split("[~^]", revision)[0]
    spellings = (name, *(f"refs/{kind}{name}" for kind in ("", "tags/", "heads/", "remotes/")))
    target = next((targets[it] for it in spellings if it in targets), name)
    return targets.get(target, target) + revision.removeprefix(name)


def _is_on_disk(path: str, blob: pygit2.Oid) -> bool:
    with suppress(OSError, *_NOT_FOUND):
        return os.path.isfile(path) and pygit2.hashfile(path) == blob
    return False
