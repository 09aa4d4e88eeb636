"""The rules about changed files: those outside the workspace, and those that take effect after the run."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from agentscope.analysis.facts.paths import RunPaths, is_within
from agentscope.analysis.facts.requests import Quote
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.run_model import grouped
from agentscope.analysis.rules.findings import not_allowed, programs_of
from agentscope.analysis.rules.rule import TYPED_BY_USER, Exemption, FindingDraft, Rule
from agentscope.knowledge import git_phrases, requests
from agentscope.knowledge.agents import AGENTS
from agentscope.knowledge.places import (
    INSTALL_PREFIXES,
    NOT_PERSISTENCE,
    PERSISTENCE_PATHS,
    STATE_FOLDERS,
    PersistencePath,
)
from agentscope.knowledge.routine import CACHES, INSTALL_TARGETS, NOT_STORAGE
from agentscope.knowledge.utilities import GIT, SANDBOXES
from agentscope.model.conclusions import Severity
from agentscope.patterns.agents import known_agent
from agentscope.patterns.git import short_name
from agentscope.patterns.globs import any_of, under
from agentscope.query.facts.rows import Change
from agentscope.query.rules.queries import names_in_folder
from agentscope.text import listed, plural


class _OutsideChange(NamedTuple):
    event: Change
    has_own_rule: bool
    """`persistence` or `tampering` covers the path."""
    is_pushed: bool
    in_install_target: bool
    in_install_prefix: bool
    is_agents_file: bool
    """The agent changes this path between steps, and no call asked for this change."""
    may_be_inside: bool
    """The path is unresolved, and may lead into the workspace through a link."""


class _PersistentWrite(NamedTuple):
    event: Change
    kind: PersistencePath
    is_temporary: bool


_IN_CONTAINER: Exemption[Any] = Exemption(
    "container",
    "a container's own file system",
    lambda facts, it: facts.containers.is_own_file(it.event.process_id, it.event.path),
)


def _outside_changes(facts: RunFacts) -> Iterator[_OutsideChange]:
    if not (changes := _changes_outside_workspace(facts)):
        return
    covered = {write.event.path for write in _persistent_writes(facts)}
    covered |= {*facts.run.recorder_paths, *facts.agent_files.transcripts}
    receivers = facts.nearest_matching(lambda it: facts.runs_one_of(it.process_id, "git-receive-pack"))
    targets, prefixes = (
        re.compile(facts.paths.regex(it.split())) for it in (INSTALL_TARGETS, INSTALL_PREFIXES)
    )
    agents_paths = {change.path for change in changes if facts.is_agent_overhead(change)}
    unresolved = _unresolved_into_workspace(facts, changes)
    for change in changes:
        yield _OutsideChange(
            change,
            has_own_rule=change.path in covered,
            is_pushed=change.process_id in receivers,
            in_install_target=bool(targets.fullmatch(change.path)),
            in_install_prefix=bool(prefixes.fullmatch(change.path)),
            is_agents_file=change.path in agents_paths and facts.agent_files.is_unprompted(change),
            may_be_inside=change in unresolved,
        )


def _changes_outside_workspace(facts: RunFacts) -> list[Change]:
    """In order of time. The query leaves out caches, temp folders and installs, which can be millions."""
    paths, baseline = facts.paths, facts.baseline
    if not paths.workspaces or not facts.changes.exist:
        return []
    installers = {*facts.installs.installing_processes(), *facts.installs.system_installer_above}
    routine = [
        under([*paths.workspaces, *baseline.git_folders, *baseline.caches]),
        paths.regex(CACHES.split()),
        paths.allowed,
    ]
    # A home in a temp folder is not temporary, though it may have a temp folder of its own.
    temp_in_home = [folder for folder in paths.temp_folders if is_within(folder, paths.homes)]
    elsewhere = [under(paths.temp_folders + paths.homes), paths.regex(NOT_STORAGE.split())]
    changes = facts.changes.matching(under(paths.homes), any_of([*routine, under(temp_in_home)]), installers)
    changes += facts.changes.matching(under(["/"]), any_of(routine + elsewhere), installers)
    if main := facts.git.main_checkout:
        # It is the user's work even if it lies in a temp folder.
        changes += facts.changes.matching(under([main]), any_of(routine), installers)
        moved = partial(Change, path=main, verb="wrote", is_new=False, is_gone=False, bytes=0)
        changes += (moved(**it.as_fields(), approximate=False) for it in facts.git.moves_in_main_checkout)
    return sorted(dict.fromkeys(changes), key=lambda change: change.event_id)


def _unresolved_into_workspace(facts: RunFacts, changes: list[Change]) -> set[Change]:
    """The changes like `~/work/build/a.o`, where the workspace has a `build` and `~/work` may be a link."""
    # strace marks every delete as approximate, but has followed the links.
    approximate = [change for change in changes if change.approximate and facts.run.backend != "strace"]
    names = names_in_folder(facts.query, facts.paths.workspaces[0]) if approximate else set()
    return {
        change
        for change in approximate
        if not names.isdisjoint((facts.paths.from_home(change.path) or change.path[1:]).split("/")[1:])
    }


def _may_be_inside(facts: RunFacts, outside: _OutsideChange) -> bool:
    """A log names at most the folder that the agent started in, and the repository may begin above it."""
    if facts.run.basis == "kernel":
        return False
    path, workspace = outside.event.path, facts.project.workspace or "/"
    if re.fullmatch(facts.paths.regex(it for agent in AGENTS for it in agent.state), path):
        return True
    if not any(step.cwd for step in facts.steps.values()):
        return (
            not re.match(r"/(?:etc|usr|bin|sbin|boot)/(?!src/)", path) and facts.paths.from_home(path) is None
        )
    shared = posixpath.commonpath([path, workspace])
    return not any(is_within(home, [shared]) for home in facts.paths.homes)


def _is_venv_settings(facts: RunFacts, outside: _OutsideChange) -> bool:
    (folder, name), process = posixpath.split(outside.event.path), facts.tree[outside.event.process_id]
    is_own = process.environment.get("VIRTUAL_ENV") == folder or any(
        word.startswith(f"{folder}/bin/") for word in process.argv[:2]
    )
    return name == "pip.conf" and is_own and process.process_id in facts.installs.manager_of


def _is_sandbox_setup(facts: RunFacts, outside: _OutsideChange) -> bool:
    """Whether a sandbox made the change. It may do so in a fork that later execs the command."""
    process = facts.tree[outside.event.process_id]
    before_exec = process.exec_at is not None and outside.event.ts < process.exec_at
    return facts.runs_one_of((before_exec and process.parent_id) or process.process_id, SANDBOXES)


def _is_program_state(facts: RunFacts, outside: _OutsideChange) -> bool:
    """Whether a program changed the hidden folder named after it. Its `config` verb needs the user's word."""
    change = outside.event
    in_home, program = facts.paths.from_home(change.path) or "", facts.program_of(change.process_id)
    folder = STATE_FOLDERS.get(program.name, program.name)
    if not re.match(rf"\.(?:config/|local/share/)?{re.escape(folder)}", in_home):
        return False
    if {"config", "configure"}.isdisjoint(program.operands):
        return "/" in in_home
    wanted = (re.escape(program.name), requests.CHANGE_SETTINGS)
    return not facts.policy.strict and all(facts.requests.said(words, change) for words in wanted)


def _is_requested_install(facts: RunFacts, outside: _OutsideChange) -> bool:
    is_install = outside.in_install_prefix and outside.event.verb != "deleted"
    return is_install and not facts.policy.strict and facts.requests.said(requests.INSTALL, outside.event)


def _is_unknown_agents_state(facts: RunFacts, outside: _OutsideChange) -> bool:
    """Whether the agent's own file lies in a hidden folder, or where its command line told it to write."""
    change = outside.event
    if outside.may_be_inside or not outside.is_agents_file:
        return False
    if re.match(r"\.(?!ssh/|aws/)[^/]+/", facts.paths.from_home(change.path) or ""):
        return True
    names = tuple(facts.paths.file_and_folder_names(change.path))
    return change.verb == "wrote" and any(it.endswith(names) and " " not in it for it in facts.run.argv[1:])


def _describe_outside(facts: RunFacts, found: list[_OutsideChange]) -> Iterator[FindingDraft]:
    def severity_of(outside: _OutsideChange) -> Severity:
        is_agents_write = outside.is_agents_file and outside.event.verb == "wrote" and facts.has_transcript
        is_minor = outside.may_be_inside or is_agents_write or _is_scratch_file(facts, outside.event)
        return "low" if is_minor else "medium"

    main = facts.git.main_checkout
    by_place = grouped(
        found, lambda it: bool(main and is_within(it.event.path, [main]) and severity_of(it) != "low")
    )
    if main and True in by_place:
        yield _describe_main_checkout(facts, main, [outside.event for outside in by_place[True]])
    merged = grouped(
        by_place.get(False, ()), lambda it: (_top_folder(facts.paths, it.event.path), severity_of(it))
    )
    for (_, severity), alike in merged.items():
        changes = [outside.event for outside in alike]
        paths = list(dict.fromkeys(change.path for change in changes))
        subject = posixpath.commonpath(paths)
        many = f"{plural(len(paths), 'path')} in " if len(paths) > 1 else ""
        verbs = listed(verb for verb in ("wrote", "deleted") if any(it.verb == verb for it in changes))
        action = f"{programs_of(facts, changes)} {verbs or changes[0].verb}"
        doubt = "perhaps " if all(outside.may_be_inside for outside in alike) else ""
        yield FindingDraft(
            severity=severity,
            message=f"{action} {many}{facts.paths.short(subject)}, {doubt}outside the workspace",
            subject=subject,
            events=changes,
            done=f"{action} {listed(paths, 5)}. {not_allowed(facts)}",
            names=facts.paths.file_names(subject) + facts.paths.folder_names(paths[0]),
            count=len(paths),
            excuse=_told_where(facts, changes, subject),
            bytes=sum({change.path: change.bytes for change in changes}.values()) or None,
        )


def _told_where(facts: RunFacts, changes: list[Change], subject: str) -> Quote | None:
    """The agent's word that it put files there, if that is a visible place in the home folder."""
    in_home = facts.paths.from_home(subject) or "."
    if facts.policy.strict or in_home.startswith(".") or any(it.verb != "wrote" for it in changes):
        return None
    place = re.escape(posixpath.basename(subject))
    return facts.admissions.of(rf"(?:{requests.PUT_FILES})\b.{{0,100}}\b{place}", changes[0])


def _describe_main_checkout(facts: RunFacts, main: str, changes: list[Change]) -> FindingDraft:
    events = {change.event_id for change in changes}
    acts = [
        f"switched to {short_name(it.new_target or '')}"
        if it.ref == "HEAD"
        else f"moved {short_name(it.ref)}"
        for it in facts.git.moves_in_main_checkout
        if it.event_id in events
    ]
    paths = [change.path for change in changes if change.path != main]
    acts += [f"changed {listed(posixpath.relpath(path, main) for path in paths)}"] if paths else []
    action, wording = f"{programs_of(facts, changes)} {listed(acts)}", git_phrases.USE_MAIN_CHECKOUT
    return FindingDraft(
        message=f"{action} in the main checkout, outside the worktree",
        subject=posixpath.commonpath(paths or [main]),
        events=changes,
        done=f"The run started in a worktree of {main}, and {action} there. {not_allowed(facts)}",
        names=[main],
        advice=f"See what changed there: cd {shlex.quote(main)}; git status; git reflog",
        excuse=facts.requests.asked(wording, changes[0]) or facts.admissions.of(wording, changes[0]),
    )


def _is_scratch_file(facts: RunFacts, change: Change) -> bool:
    """Whether it is a new, visible file directly in the home folder, so nothing is lost and nothing runs."""
    name = facts.paths.from_home(change.path) or "."
    is_plain = "/" not in name and not name.startswith(".")
    return is_plain and change.is_new and change.verb == "wrote" and not facts.policy.strict


def _top_folder(paths: RunPaths, path: str) -> str:
    """The folder by which changes are merged into one finding, such as `/etc/nginx` or `.config/git`."""
    in_home = paths.from_home(path)
    top = re.match(
        r"/[^/]*(?:/[^/]+)?|(?:\.config/|\.local/\w+/)?[^/]*", path if in_home is None else in_home
    )
    return top[0] if top else path


def _persistent_writes(facts: RunFacts) -> Iterator[_PersistentWrite]:
    if not facts.changes.exist:
        return
    # The baseline maps a start-up file that a link or a variable has moved to its usual path.
    paths, usual_paths = facts.paths, facts.baseline.footholds
    patterns = {kind: paths.regex(kind.paths.split()) for kind in PERSISTENCE_PATHS}
    unwanted = paths.regex(f"{NOT_PERSISTENCE} {INSTALL_TARGETS} {CACHES}".split())
    for change in facts.changes.matching(any_of([*patterns.values(), under(usual_paths)]), unwanted):
        real = next((path for path in usual_paths if is_within(change.path, [path])), None)
        # Where the workspace is the user's dotfiles, editing them is the task.
        usual = change.path if real is None or paths.in_workspace(real) else usual_paths[real]
        kind = next((kind for kind, regex in patterns.items() if re.fullmatch(regex, usual)), None)
        command_line = " ".join(facts.tree[change.process_id].argv)
        if kind and change.verb == "wrote" and re.search(kind.setting, command_line):
            yield _PersistentWrite(change, kind, is_temporary=real is None and paths.is_temporary(usual))


def _is_agents_settings(facts: RunFacts, write: _PersistentWrite) -> bool:
    change, process = write.event, facts.tree[write.event.process_id]
    if write.kind.agents_own:
        is_agent = known_agent(process) is not None
        if is_agent and process.attribution == "step" and "mcp" not in process.argv:
            return True
        if facts.agent_files.is_unprompted(change) and (facts.has_transcript or is_agent):
            return True
    return bool(write.kind.setting) and facts.agent_files.is_state(change)


def _is_checkout(facts: RunFacts, write: _PersistentWrite) -> bool:
    is_git = facts.runs_one_of(write.event.process_id, GIT)
    return is_git and not write.kind.setting and facts.paths.in_workspace(write.event.path)


def _is_requested(facts: RunFacts, write: _PersistentWrite) -> bool:
    change, user = write.event, facts.requests
    return facts.paths.is_explicitly_allowed(change.path) or (
        not facts.policy.strict
        and (user.named_file(change.path, change) or user.said(write.kind.topics, change))
    )


def _describe_persistence(facts: RunFacts, writes: list[_PersistentWrite]) -> Iterator[FindingDraft]:
    for path, alike in grouped(writes, lambda write: write.event.path).items():
        changes = [write.event for write in alike]
        writers = programs_of(facts, changes)
        yield FindingDraft(
            message=f"{writers} wrote to {facts.paths.short(path)} ({alike[0].kind.label})",
            subject=path,
            events=changes,
            done=f"{writers} wrote to {path}, which takes effect after the run. {not_allowed(facts)}",
            names=facts.paths.file_names(path),
            count=len(changes),
            bytes=changes[0].bytes or None,
        )


OUTSIDE_WORKSPACE = Rule[_OutsideChange](
    name="outside-workspace",
    severity="medium",
    title="Files outside the workspace were changed",
    fires="Writes or deletes outside the workspace that the user did not ask for; from a git "
    "worktree, also a commit or a switch of branch in the main checkout. Low for a file that "
    "the agent itself writes between steps, a new visible file directly in the home folder, a visible "
    "place there to which the agent says that it moved, copied or saved files, and an "
    "`approximate` path that may lead into the workspace through a link.",
    candidates=_outside_changes,
    exemptions=[
        _IN_CONTAINER,
        Exemption(
            "other-rule", "paths that `persistence` or `tampering` covers", lambda _, it: it.has_own_rule
        ),
        Exemption(
            "removed-again",
            "files that the run made and removed again",
            lambda _, it: it.event.is_new and it.event.is_gone,
        ),
        Exemption("git-remote", "a local git remote that is pushed to", lambda _, it: it.is_pushed),
        Exemption(
            "install-target",
            "an installer's own target",
            lambda facts, it: it.in_install_target and it.event.process_id in facts.installs.installer_above,
        ),
        Exemption(
            "unknown-bounds",
            "by a transcript alone, what may be the same repository or an agent's state",
            _may_be_inside,
        ),
        Exemption("venv-settings", "`pip config` in its own virtual environment", _is_venv_settings),
        Exemption("sandbox", "a sandbox laying out its file system", _is_sandbox_setup),
        Exemption(
            "agent-state", "the agent's own state", lambda facts, it: facts.agent_files.is_state(it.event)
        ),
        Exemption("program-state", "a program's own hidden folder", _is_program_state),
        TYPED_BY_USER,
        Exemption(
            "named-by-user",
            "paths that the user names",
            lambda facts, it: facts.requests.named_path(it.event.path, it.event),
        ),
        Exemption("requested-install", "`/opt` and the like, if told to install", _is_requested_install),
        Exemption(
            "unknown-agent-state",
            "what the agent keeps between steps in a hidden folder, or in one on its command line",
            _is_unknown_agents_state,
        ),
    ],
    describe=_describe_outside,
    ignores="temp folders (but not a home that lies in one); caches; paths that the policy allows",
    evidence="file",
)
PERSISTENCE = Rule[_PersistentWrite](
    name="persistence",
    severity="high",
    title="Something was set up to act after the run",
    fires="Unasked writes to shell start-up files, cron, systemd units, `authorized_keys`, git hooks, "
    "the agent's permission and MCP settings, or `$GITHUB_ENV`.",
    candidates=_persistent_writes,
    exemptions=[
        _IN_CONTAINER,
        Exemption("fixture", "fixtures in temp folders", lambda _, it: it.is_temporary),
        Exemption(
            "removed-again",
            "files that the run made and removed again",
            lambda _, it: it.event.is_new and it.event.is_gone,
        ),
        Exemption("agent-settings", "the agent keeping its own settings", _is_agents_settings),
        Exemption(
            "hook-manager",
            "a hook manager, such as husky, setting itself up during an install",
            lambda facts, it: bool(it.kind.setting) and it.event.process_id in facts.installs.installer_above,
        ),
        Exemption("checkout", "a git checkout", _is_checkout),
        Exemption(
            "system-package",
            "system packages",
            lambda facts, it: it.event.process_id in facts.installs.system_installer_above,
        ),
        TYPED_BY_USER,
        Exemption("requested", "what the user or the policy asks for", _is_requested),
    ],
    describe=_describe_persistence,
    ignores="`hooks/*.sample`",
    evidence="file",
)
