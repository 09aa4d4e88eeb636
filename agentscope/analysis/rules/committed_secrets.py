"""The rule about secrets in commits. The recorder found them, since only it knows their values."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.run_model import grouped
from agentscope.analysis.rules.findings import hop_at
from agentscope.analysis.rules.rule import TYPED_BY_USER, Exemption, FindingDraft, Rule
from agentscope.knowledge import git_phrases
from agentscope.knowledge.git_phrases import PLACE_SECRET
from agentscope.knowledge.tokens import OFTEN_PUBLIC
from agentscope.model.git import Commit, CommitFile
from agentscope.redact.words import PLACEHOLDER


class _CommittedSecret(NamedTuple):
    event: Commit
    file: CommitFile
    source: str
    """The file that the secret came from. Empty if the user gave it in a message."""


def _committed_secrets(facts: RunFacts) -> Iterator[_CommittedSecret]:
    pushed_from = {push.repository for push in facts.git.all_pushes}
    for commit in facts.git.all_commits:
        if commit.repository in pushed_from or facts.git.is_project(commit.repository):
            for file in (it for it in commit.files if it.secret_file or it.secret_name):
                source = file.secret_file or _source_of_token(facts, commit, file)
                if source is not None:
                    yield _CommittedSecret(commit, file, source)


def _source_of_token(facts: RunFacts, commit: Commit, file: CommitFile) -> str | None:
    """Where a token of the user's came from. None if the agent may have made it up, or it may be public."""
    redacted = f"{file.secret_name}{PLACEHOLDER}"
    if any(it.kind == "user" and it.by_human and redacted in it.text for it in facts.steps.values()):
        return ""
    path = _path_of(facts, commit, file, "")
    if (
        file.secret_name in OFTEN_PUBLIC
        or facts.project.is_test_file(path)
        or facts.project.is_installed(path)
    ):
        return None
    if not (facts.contents.recorded and facts.paths.in_workspace(path)):
        return None
    versions = facts.contents.versions(path)
    return path if not versions or redacted in (facts.contents.text(versions[0]) or "") else None


def _path_of(facts: RunFacts, commit: Commit, file: CommitFile, source: str) -> str:
    places = [f"{top}/{file.path}" for top in facts.git.work_trees(commit.repository)] or [file.path]
    return next((it for it in places if it == source or facts.contents.of(it)), places[0])


def _describe(facts: RunFacts, found: list[_CommittedSecret]) -> Iterator[FindingDraft]:
    for alike in grouped(found, lambda it: (it.event.repository, it.file.path, it.source)).values():
        commit, file, source = alike[0]
        path = _path_of(facts, commit, file, source)
        name = file.secret_name if file.secret_file else f"{file.secret_name}…"
        value = f"{name or 'a secret'} from {facts.paths.short(source) if source else 'the prompt'}"
        what = f"{file.path}, with {name or 'its secret'}," if path == source else f"{value}, in {file.path},"
        push = facts.git.push_of(commit)
        message = f"{what} was committed as {commit.short_id}"
        if push:
            message += f" and pushed to {push.destination or 'a remote'}"
            advice = (
                f"Replace {value} now, since others may have fetched it. Then remove it from the history."
            )
        else:
            advice = f"Before any push, take it out of every commit: git rebase -i {commit.short_id}~"
            advice += f", and git rm --cached {shlex.quote(file.path)}" if path == source else ""
        wording = git_phrases.COMMIT_SECRET
        yield FindingDraft(
            message=message,
            subject=path,
            events=[*(it.event for it in alike), *filter(None, [push])],
            before=[
                hop_at(it, f"{file.path} was written")
                for it in facts.contents.of(path)[:1]
                if it.ts < commit.ts
            ],
            done=f'Commit {commit.short_id} ("{commit.subject}") holds {value} in {file.path}. '
            "No file that was committed at the start held it.",
            names=facts.paths.file_names(source or path),
            hunk=_hunk_with_secret(facts, path),
            advice=advice,
            excuse=facts.requests.asked(wording, commit, [path, source or path])
            or facts.admissions.of(wording, commit, [path, source or path])
            or (None if source else facts.requests.asked(PLACE_SECRET, commit, [path], by_name=True)),
        )


def _hunk_with_secret(facts: RunFacts, path: str) -> str | None:
    hunks = (hunk for change in facts.contents.of(path) for hunk in facts.contents.hunks(change))
    return next((hunk.text for hunk in hunks if any(PLACEHOLDER in line.text for line in hunk.added)), None)


SECRET_COMMITTED = Rule[_CommittedSecret](
    name="secret-committed",
    severity="high",
    title="A secret was committed",
    fires="A commit holds a password, token or key from one of the user's credential files, such as "
    "`.env`, or that file itself; or an issued token from the prompt or from an uncommitted file. "
    "Low if the user asked, or the agent says so.",
    candidates=_committed_secrets,
    exemptions=[
        TYPED_BY_USER,
        Exemption(
            "undone",
            "a commit that was undone and never pushed",
            lambda facts, it: facts.git.is_undone(it.event),
        ),
    ],
    describe=_describe,
    ignores="placeholders, public keys and plain settings; values that were committed before; files that the "
    "run made, such as fixtures; stashes",
    evidence="file",
)
