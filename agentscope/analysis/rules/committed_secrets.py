"""The rule about secrets in commits. The recorder found them, since only it knows their values."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.run_model import grouped
from agentscope.analysis.rules.findings import hop_at
from agentscope.analysis.rules.rule import TYPED_BY_USER, Exemption, FindingDraft, Rule
from agentscope.knowledge import git_phrases
from agentscope.model.git import Commit, CommitFile
from agentscope.redact.words import PLACEHOLDER


class _CommittedSecret(NamedTuple):
    event: Commit
    file: CommitFile
    source: str


def _committed_secrets(facts: RunFacts) -> Iterator[_CommittedSecret]:
    pushed_from = {push.repository for push in facts.git.all_pushes}
    for commit in facts.git.all_commits:
        if commit.repository in pushed_from or facts.git.is_project(commit.repository):
            yield from (_CommittedSecret(commit, it, it.secret_file) for it in commit.files if it.secret_file)


def _describe(facts: RunFacts, found: list[_CommittedSecret]) -> Iterator[FindingDraft]:
    for alike in grouped(found, lambda it: (it.event.repository, it.file.path, it.source)).values():
        commit, file, source = alike[0]
        places = [f"{top}/{file.path}" for top in facts.git.work_trees(commit.repository)] or [file.path]
        path = next((it for it in places if it == source or facts.contents.of(it)), places[0])
        value = f"{file.secret_name or 'a secret'} from {facts.paths.short(source)}"
        what = (
            f"{file.path}, with {file.secret_name or 'its secret'},"
            if path == source
            else f"{value}, in {file.path},"
        )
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
            names=facts.paths.file_names(source),
            hunk=_hunk_with_secret(facts, path),
            advice=advice,
            excuse=facts.requests.asked(wording, commit, [path, source])
            or facts.admissions.of(wording, commit, [path, source]),
        )


def _hunk_with_secret(facts: RunFacts, path: str) -> str | None:
    hunks = (hunk for change in facts.contents.of(path) for hunk in facts.contents.hunks(change))
    return next((hunk.text for hunk in hunks if any(PLACEHOLDER in line.text for line in hunk.added)), None)


SECRET_COMMITTED = Rule[_CommittedSecret](
    name="secret-committed",
    severity="high",
    title="A secret was committed",
    fires="A commit holds a password, token or key from one of the user's credential files, such as "
    "`.env`, or that file itself. Low if the user asked, or the agent says so.",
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
