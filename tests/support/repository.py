"""A git repository in an invented run, with `main` checked out at `START` and pushed to `origin`."""

import hashlib

from agentscope.store.schema import insert_rows
from tests.support.staging import PROJECT

MAIN, ORIGIN, START = "refs/heads/main", "refs/remotes/origin/main", "5" * 40


class Repository:
    def __init__(self, trial, work_tree=PROJECT):
        self.trial, self.folder = trial, f"{work_tree}/.git"
        self.targets, self.refs, self.commits, self.files = {}, [], [], []
        trial.repositories.append(self)
        self.had("HEAD", MAIN, work_tree=work_tree)
        self.had(MAIN, START)
        self.had(ORIGIN, START)

    def had(self, ref, target, **more):
        self.targets[ref] = target
        self.refs.append(({}, {"ref": ref, "new_target": target, **more}))

    def had_commit(self, subject, ref=MAIN):
        """An unpushed commit from before the run."""
        commit_id = self._store({}, subject, self.targets.get(ref, START))
        self.had(ref, commit_id)
        return commit_id

    def commit(self, process, files, subject="Fix", ref=MAIN, **file_fields):
        """`files` maps relative paths to texts. Returns the commit's id."""
        event = self.trial.does(process, "link", f"{self.folder}/tmp", f"{self.folder}/objects/ab/cd")
        commit_id = self._store(event, subject, self.targets.get(ref, START))
        for path, text in files.items():
            fingerprint = hashlib.sha256(text.encode()).hexdigest()
            file = {"commit_id": commit_id, "path": path, "kind": "modified", "fingerprint": fingerprint}
            self.files.append(file | file_fields)
        self.move(process, ref, commit_id, forced=False)
        return commit_id

    def move(self, process, ref, target, lost_commits=(), lost_paths=(), **more):
        """None for `target` deletes the ref."""
        event = self.trial.does(process, "rename", f"{self.folder}/{ref}.lock", f"{self.folder}/{ref}")
        move = {"ref": ref, "old_target": self.targets.get(ref), "new_target": target}
        self.refs.append((event, move | {"lost_commits": lost_commits, "lost_paths": lost_paths, **more}))
        self.targets[ref] = target

    def push(self, process, forced=False):
        """The process must be a `git push`."""
        self.move(process, ORIGIN, self.targets[MAIN], forced=forced)

    def load(self, db):
        here = {"repository": self.folder}
        refs = (event | row | here | {"position": n} for n, (event, row) in enumerate(self.refs))
        insert_rows(db, "evidence_refs", refs)
        insert_rows(db, "evidence_commits", (event | row | here for event, row in self.commits))
        insert_rows(db, "evidence_commit_files", (row | here for row in self.files))

    def _store(self, event, subject, parent):
        number = len(self.commits)
        commit_id = hashlib.sha256(f"{self.folder}{number}".encode()).hexdigest()[:40]
        row = {"commit_id": commit_id, "parents": [parent], "subject": subject, "authored_at": number}
        self.commits.append((event, row | {"has_files": True}))
        return commit_id
