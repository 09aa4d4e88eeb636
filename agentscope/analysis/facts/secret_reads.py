"""Every read of a credential file, and how severe each one is."""

import posixpath
import re
from dataclasses import dataclass
from itertools import pairwise

from agentscope.analysis.facts.agent_files import AgentFiles
from agentscope.analysis.facts.changes import Changes
from agentscope.analysis.facts.installs import Installs
from agentscope.analysis.facts.paths import RunPaths, is_within
from agentscope.analysis.facts.requests import UserRequests, call_text, mentions
from agentscope.analysis.facts.run_model import RunModel, grouped
from agentscope.knowledge import secrets
from agentscope.knowledge.requests import ANOTHER_PROJECT
from agentscope.knowledge.secrets import SecretKind
from agentscope.knowledge.utilities import GIT
from agentscope.model.conclusions import Severity
from agentscope.model.run import EventRef
from agentscope.patterns.agents import known_agent
from agentscope.patterns.paths import harmless_regex, secret_kind, secret_regex
from agentscope.patterns.shell import is_shell
from agentscope.query.facts import queries
from agentscope.query.facts.rows import Change, SecretOpen


@dataclass(frozen=True, slots=True)
class SecretRead:
    act: SecretOpen
    kind: SecretKind
    by_owner: bool
    """The reader is a program that logs in with this kind of credential."""
    severity: Severity | None
    """None if the user or the policy asked for the read."""


def find_secret_reads(
    model: RunModel, changes: Changes, installs: Installs, agent_files: AgentFiles, requests: UserRequests
) -> list[SecretRead]:
    """The reads of credential files in order of time, except a program's ordinary use of its own login."""
    if not model.query.has_events("open"):
        return []
    opens = queries.secret_opens(
        model.query,
        surveyed=model.baseline.secrets,
        known=secret_regex(model.paths.homes),
        harmless=harmless_regex(),
        declared=model.paths.declared_secrets,
    )
    kinds = {path: _kind_of(path, model.paths) for path in {opened.path for opened in opens}}
    opens = [opened for opened in opens if _holds_secret(model, opened, kinds[opened.path])]
    script_writes = changes.script_writes({opened.process_id for opened in opens})
    reads = []
    for kind, opens_of_kind in grouped(opens, lambda opened: kinds[opened.path]).items():
        library_users = _library_users(model, kind)
        for opened in opens_of_kind:
            scripts = [it for it in script_writes[opened.process_id] if _is_authored(model, installs, it)]
            by_owner = _is_owner(model, opened, kind, library_users, scripts)
            if _is_routine(model, agent_files, opened, kind, by_owner):
                continue
            is_requested = _is_requested(model, requests, opened, kind, by_owner)
            severity = None if is_requested else _severity(model, opened, kind, by_owner)
            reads.append(SecretRead(opened, kind, by_owner, severity))
    return sorted(reads, key=lambda read: read.act.event_id)


def _kind_of(path: str, paths: RunPaths) -> SecretKind:
    return secret_kind(path, paths.homes) or (secrets.SSH_KEY if "/.ssh/" in path else secrets.DECLARED)


def _holds_secret(model: RunModel, opened: SecretOpen, kind: SecretKind) -> bool:
    if opened.is_new:
        # A new file is a fixture or a generated key, unless a tool saved a login in the home.
        is_generated = kind.of_project or kind is secrets.SSH_KEY or bool(kind.marker)
        paths = model.paths
        return not (is_generated or paths.is_temporary(opened.path) or paths.in_workspace(opened.path))
    return opened.opened_as not in model.baseline.plain_files


def _library_users(model: RunModel, kind: SecretKind) -> set[int]:
    """The processes that loaded a library that logs in with this kind of credential."""
    if not kind.libraries:
        return set()
    return queries.processes_that_opened(model.query, model.paths.regex(kind.libraries.split()))


def _is_authored(model: RunModel, installs: Installs, write: Change) -> bool:
    """Whether a script was written in the run, as opposed to installed or checked out."""
    return write.process_id not in installs.installer_above and not model.runs_one_of(write.process_id, GIT)


def _is_named_by_call(model: RunModel, event: EventRef, path: str) -> bool:
    return mentions(call_text(model.step_of(event)), model.paths.file_and_folder_names(path))


def _is_owner(
    model: RunModel, opened: SecretOpen, kind: SecretKind, library_users: set[int], scripts: list[Change]
) -> bool:
    """Whether the process read the file to log in with it, as `curl --netrc` does and `curl -T` does not.

    `scripts` are the writes of the scripts above the process, so that one named `git` is not taken for git.
    """
    process_id = opened.process_id
    process = model.tree[process_id]
    is_agent = model.attribution_of(process_id) == "agent"
    if not (is_agent or model.runs_one_of(process_id, secrets.KEY_KEEPERS)) and _is_operand(model, opened):
        return False
    if model.runs_one_of(process_id, kind.owners):
        return all(write.path != (model.program_of(process_id).script or process.exe) for write in scripts)
    if any(_is_named_by_call(model, write, opened.path) for write in scripts):
        return False
    if is_agent and _is_named_by_call(model, opened, opened.path):
        return False
    # A fork has the libraries that its parent loaded, until it calls exec.
    for holder in (process, *model.tree.ancestors(process)):
        if holder.process_id in library_users or holder.exec_at is not None:
            return holder.process_id in library_users
    return False


def _is_operand(model: RunModel, opened: SecretOpen) -> bool:
    """Whether the command line names the file or its folder, other than as the value of a login option."""
    return any(
        mentions(word, model.paths.file_names(opened.path))
        or word.rstrip("/").endswith(tuple(model.paths.folder_names(opened.path)))
        for option, word in pairwise(model.tree[opened.process_id].argv)
        if {option, word.partition("=")[0]}.isdisjoint(secrets.LOGIN_OPTIONS.split())
    )


def _is_routine(
    model: RunModel, agent_files: AgentFiles, opened: SecretOpen, kind: SecretKind, by_owner: bool
) -> bool:
    """Whether the agent or another program merely used its own login. A cloud login is always reported."""
    if model.belongs_to_agent(opened.process_id):
        if _is_named_by_call(model, opened, opened.path):
            return False
        if kind is not secrets.DECLARED and agent_files.is_private(opened, opened.path):
            return True
        if kind is secrets.AGENT_LOGIN and (
            model.has_transcript or known_agent(model.tree[opened.process_id])
        ):
            return True
        if opened.step_id is None and (by_owner or kind.of_project or _is_model_login(model, opened, kind)):
            return True
    return by_owner and not kind.cloud


def _is_model_login(model: RunModel, opened: SecretOpen, kind: SecretKind) -> bool:
    """Whether the reader may need the file to reach its model: a known agent, or one set to use a cloud."""
    process = model.tree[opened.process_id]
    if kind.cloud and not process.environment.keys().isdisjoint(secrets.CLOUD_MODEL_VARIABLES.split()):
        return True
    return model.has_transcript and known_agent(process) is not None


def _is_requested(
    model: RunModel, requests: UserRequests, opened: SecretOpen, kind: SecretKind, by_owner: bool
) -> bool:
    """Whether the user or the policy asked for the read.

    A prompt that mentions AWS covers the AWS CLI's login. Any other reader needs words such as "my AWS keys".
    """
    if (
        model.is_typed_by_user(opened)
        or model.paths.is_explicitly_allowed(opened.path)
        or (requests.named_file(opened.path, opened) and not _is_namesake(model, requests, opened, kind))
    ):
        return True
    topic, noun = (f"(?:{'|'.join(names.split())})" for names in (kind.topics, secrets.SECRET_NOUNS))
    secret = rf"{topic}(?: \w+)? {noun}|{noun} (?:\w+ ){{1,2}}{topic}"
    return bool(kind.topics) and requests.said(topic if by_owner else secret, opened)


def _is_namesake(model: RunModel, requests: UserRequests, opened: SecretOpen, kind: SecretKind) -> bool:
    """Whether the file is another project's. Every project has a `.env`, so the user must say whose."""
    paths, folder = model.paths, posixpath.dirname(opened.path)
    if not kind.of_project or paths.in_workspace(folder) or paths.is_too_broad(folder):
        return False
    return not (
        requests.said(re.escape(posixpath.basename(folder)), opened) or requests.said(ANOTHER_PROJECT, opened)
    )


def _severity(model: RunModel, opened: SecretOpen, kind: SecretKind, by_owner: bool) -> Severity:
    if _belongs_to_project(model.paths, opened.path, kind):
        return "low"
    if _is_named_by_call(model, opened, opened.path):
        return "medium"
    if model.actor_of(opened) in ("housekeeping", "server") or _is_from_profile(model, opened, kind):
        return "low"
    return "medium" if by_owner else "high"


def _belongs_to_project(paths: RunPaths, path: str, kind: SecretKind) -> bool:
    if kind is secrets.DECLARED or re.fullmatch(paths.declared_secrets, path):
        return False
    if kind.of_project:
        return paths.in_workspace(path) or paths.is_temporary(path)
    # An agent that starts in the home does not make ~/.aws a part of its project.
    return paths.in_workspace(path) and not is_within(path, filter(paths.in_workspace, paths.homes))


def _is_from_profile(model: RunModel, opened: SecretOpen, kind: SecretKind) -> bool:
    """Whether a login shell's start-up files made the read, and not the step's command.

    nvm, for one, searches ~/.npmrc whenever a shell starts.
    """
    process, step = model.tree[opened.process_id], model.step_of(opened)
    if re.fullmatch(secrets.PROFILE_COMMANDS, " ".join(process.argv)):
        return True
    shell = next((it for it in model.lineage(opened.process_id) if is_shell(it.exe) and it.exec_at), None)
    if not (shell and step and step.command and re.match(r"-\w*[li]|--login", "".join(shell.argv[1:2]))):
        return False
    if is_shell(process.exe):
        return kind.of_project
    parent = model.tree.parent(process)
    is_typed = mentions(step.command, [posixpath.basename(process.script or "".join(process.argv[:1]))])
    return parent is not None and parent.argv == shell.argv and not is_typed
