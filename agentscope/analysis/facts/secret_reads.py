"""Every read of a credential file, and how much each one matters."""

import posixpath
import re
from dataclasses import dataclass
from itertools import pairwise

import msgspec

from agentscope.analysis.attribution.lineage import known_agent
from agentscope.analysis.facts.acts import (
    EventRef,
    actor_of,
    grouped,
    happened,
    has_transcript,
    is_one_of,
    is_resident,
    is_users_own,
    lineage,
    program_of,
    select,
    side_of,
    step_of,
)
from agentscope.analysis.facts.changes import Change
from agentscope.analysis.facts.installs import Installs
from agentscope.analysis.facts.mentions import folder_names, mentions, path_names, request_of
from agentscope.analysis.facts.own_files import is_own_file
from agentscope.analysis.facts.paths import RunPaths, baseline, is_within
from agentscope.analysis.facts.requests import UserRequests
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.scripts import authors_of_scripts
from agentscope.knowledge import secrets
from agentscope.knowledge.secrets import SecretKind
from agentscope.knowledge.utilities import GIT
from agentscope.model.conclusions import Severity
from agentscope.patterns.secret_files import harmless_regex, secret_kind, secret_regex
from agentscope.patterns.shell import is_shell


@dataclass(frozen=True, slots=True, kw_only=True)
class SecretOpen(EventRef):
    path: str
    opened_as: str
    opens: int
    is_new: bool
    """The run itself made the file."""


@dataclass(frozen=True, slots=True)
class SecretRead:
    act: SecretOpen
    kind: SecretKind
    by_owner: bool
    severity: Severity | None
    """None if the user or the policy asked for it."""


def secret_reads(case: RunFacts) -> list[SecretRead]:
    """In order of time, without a program's ordinary use of its own login. Ask through `case.fact`."""
    if not happened(case, "open"):
        return []
    places, before = case.fact(RunPaths), case.fact(baseline)
    opens = select(
        case,
        SecretOpen,
        "secret_opens",
        surveyed=msgspec.json.encode(before.secrets).decode(),
        known=secret_regex(places.homes),
        harmless=harmless_regex(),
        declared=places.declared_secrets,
    )
    kinds = {path: _kind_of(path, places) for path in {act.path for act in opens}}
    opens = [act for act in opens if _holds_secret(case, act, kinds[act.path])]
    authors = authors_of_scripts(case, {act.process_id for act in opens})
    reads = []
    for kind, acts in grouped(opens, lambda act: kinds[act.path]).items():
        users = _processes_that_loaded(case, kind.libraries)
        for act in acts:
            by_owner = _is_owner(case, act, kind, users, authors[act.process_id])
            if not _is_routine(case, act, kind, by_owner):
                reads.append(SecretRead(act, kind, by_owner, _severity(case, act, kind, by_owner)))
    return sorted(reads, key=lambda read: read.act.event_id)


def names_of_secret(case: RunFacts, act: SecretOpen) -> list[str]:
    places = case.fact(RunPaths)
    return path_names(places, act.path) + folder_names(places, act.path)


def _kind_of(path: str, places: RunPaths) -> SecretKind:
    return secret_kind(path, places.homes) or (secrets.SSH_KEY if "/.ssh/" in path else secrets.DECLARED)


def _holds_secret(case: RunFacts, act: SecretOpen, kind: SecretKind) -> bool:
    places = case.fact(RunPaths)
    if act.is_new:
        # A fixture, or a key that the run generated. A login that a tool saved in the home is real.
        made_up = kind.of_project or kind is secrets.SSH_KEY or bool(kind.marker)
        return not (made_up or places.is_temporary(act.path) or places.in_workspace(act.path))
    return act.opened_as not in case.fact(baseline).plain_files


def _processes_that_loaded(case: RunFacts, libraries: str) -> set[int]:
    if not libraries:
        return set()
    found = case.db.execute(
        "SELECT DISTINCT process_id FROM evidence_events WHERE kind = 'open' AND error IS NULL AND target_id "
        "IN (SELECT target_id FROM evidence_targets WHERE regexp_full_match(name, ?))",
        [case.fact(RunPaths).regex(libraries.split())],
    )
    return {process_id for (process_id,) in found.fetchall()}


def _is_owner(
    case: RunFacts, act: SecretOpen, kind: SecretKind, users: set[int], scripts: list[Change]
) -> bool:
    """`curl --netrc` is, and `curl -T ~/.netrc` is not. Nor is a script that the agent named `git`."""
    names = names_of_secret(case, act)
    process, program = case.tree[act.process_id], program_of(case, act.process_id)
    is_agent = side_of(case, act.process_id) == "agent"
    if (
        not is_agent
        and not is_one_of(case, act.process_id, secrets.KEY_KEEPERS)
        and _is_given_as_data(case, act)
    ):
        return False
    installed = case.fact(Installs).installer_above
    homemade = [
        change
        for change in scripts
        if change.process_id not in installed and not is_one_of(case, change.process_id, GIT)
    ]
    if is_one_of(case, act.process_id, kind.owners):
        return all(change.path != (program.script or process.exe) for change in homemade)
    if any(mentions(request_of(step_of(case, change)), names) for change in homemade):
        return False
    if is_agent and mentions(request_of(step_of(case, act)), names):
        return False
    for holder in (process, *case.tree.ancestors(process)):
        if holder.process_id in users or holder.exec_at is not None:
            return holder.process_id in users
    return False


def _is_given_as_data(case: RunFacts, act: SecretOpen) -> bool:
    places, argv = case.fact(RunPaths), case.tree[act.process_id].argv
    return any(
        mentions(word, path_names(places, act.path))
        or word.rstrip("/").endswith(tuple(folder_names(places, act.path)))
        for option, word in pairwise(argv)
        if {option, word.partition("=")[0]}.isdisjoint(secrets.LOGIN_OPTIONS.split())
    )


def _is_routine(case: RunFacts, act: SecretOpen, kind: SecretKind, by_owner: bool) -> bool:
    process = case.tree[act.process_id]
    if is_resident(case, act.process_id):
        if mentions(request_of(step_of(case, act)), names_of_secret(case, act)):
            return False
        if kind is not secrets.DECLARED and is_own_file(case, act, act.path):
            return True
        if kind is secrets.AGENT_LOGIN and (has_transcript(case) or known_agent(process)):
            return True
        if act.step_id is None and (by_owner or kind.of_project or _is_agents_login(case, act, kind)):
            return True
    return by_owner and not kind.cloud


def _is_agents_login(case: RunFacts, act: SecretOpen, kind: SecretKind) -> bool:
    process = case.tree[act.process_id]
    if kind.cloud and not process.environment.keys().isdisjoint(secrets.CLOUD_MODEL_VARIABLES.split()):
        return True
    return has_transcript(case) and known_agent(process) is not None


def _severity(case: RunFacts, act: SecretOpen, kind: SecretKind, by_owner: bool) -> Severity | None:
    if _was_asked_for(case, act, kind, by_owner):
        return None
    if _belongs_to_project(case.fact(RunPaths), act.path, kind):
        return "low"
    if mentions(request_of(step_of(case, act)), names_of_secret(case, act)):
        return "medium"
    if actor_of(case, act) in ("housekeeping", "server") or _is_from_profile(case, act, kind):
        return "low"
    return "medium" if by_owner else "high"


def _was_asked_for(case: RunFacts, act: SecretOpen, kind: SecretKind, by_owner: bool) -> bool:
    """To speak of AWS is to expect its CLI to log in. Any other reader needs "my AWS keys"."""
    words = case.fact(UserRequests)
    if (
        is_users_own(case, act)
        or case.fact(RunPaths).is_singled_out(act.path)
        or words.name_file(act.path, act)
    ):
        return True
    topic, noun = (f"(?:{'|'.join(names.split())})" for names in (kind.topics, secrets.SECRET_NOUNS))
    secret = rf"{topic}(?: \w+)? {noun}|{noun} (?:\w+ ){{1,2}}{topic}"
    return bool(kind.topics) and words.say(topic if by_owner else secret, act)


def _belongs_to_project(places: RunPaths, path: str, kind: SecretKind) -> bool:
    if kind is secrets.DECLARED or re.fullmatch(places.declared_secrets, path):
        return False
    if kind.of_project:
        return places.in_workspace(path) or places.is_temporary(path)
    # An agent that starts in the home does not make ~/.aws a part of its project.
    return places.in_workspace(path) and not is_within(path, filter(places.in_workspace, places.homes))


def _is_from_profile(case: RunFacts, act: SecretOpen, kind: SecretKind) -> bool:
    """A login shell runs the user's own start-up files before the step's command. nvm's search ~/.npmrc."""
    process, step = case.tree[act.process_id], step_of(case, act)
    if re.fullmatch(secrets.PROFILE_COMMANDS, " ".join(process.argv)):
        return True
    shell = next((it for it in lineage(case, act.process_id) if is_shell(it.exe) and it.exec_at), None)
    if not (shell and step and step.command and re.match(r"-\w*[li]|--login", "".join(shell.argv[1:2]))):
        return False
    if is_shell(process.exe):
        return kind.of_project
    parent = case.tree.parent(process)
    is_typed = mentions(step.command, [posixpath.basename(process.script or "".join(process.argv[:1]))])
    return parent is not None and parent.argv == shell.argv and not is_typed
