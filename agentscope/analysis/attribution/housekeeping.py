"""Labelling the commands that an agent runs for itself, such as snapshots, formatters and hooks.

A command is housekeeping only if every effect of it and its descendants fits one of the reasons in
docs/reference/attribution.md. One effect that does not fit leaves the whole command unattributed.
"""

import posixpath
import re
from collections import Counter, defaultdict
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import chain, dropwhile, pairwise

from agentscope.analysis.attribution.state import AGENT, Label, LinkState
from agentscope.analysis.attribution.timeline import step_windows
from agentscope.knowledge import agents, containers
from agentscope.knowledge.agents import Agent
from agentscope.knowledge.routine import BUILD_OUTPUT, CACHES, INSTALLED_PROGRAM, SCRATCH
from agentscope.knowledge.toolchains import INTERPRETERS
from agentscope.knowledge.utilities import FETCHERS
from agentscope.model.baseline import read_baseline
from agentscope.model.conclusions import EventLink
from agentscope.model.run import Process
from agentscope.patterns.agents import (
    git_arguments,
    git_subcommand,
    hook_variables,
    is_checker,
    is_editor,
    is_formatter,
    is_given_by_user,
    is_known_hook,
    is_named_like_a_hook,
    is_our_hook,
    is_probe,
    known_agent,
    known_housekeeping,
    program_file,
)
from agentscope.patterns.globs import any_of, literal_regex, path_regex, under
from agentscope.patterns.paths import RunFolders, harmless_regex, secret_kind, secret_regex
from agentscope.patterns.programs import identify
from agentscope.patterns.shell import is_shell
from agentscope.query.attribution import queries
from agentscope.query.attribution.own_folders import own_folders
from agentscope.query.attribution.queries import Effect, EffectKind, PathRegexes
from agentscope.query.containers import container_workspaces
from agentscope.redact import PLACEHOLDER

# A command line with no effects is routine once it has run this often.
_ROUTINE_RUNS = 3
# Bytes sent on one connection: a TLS handshake and a few requests with no body.
_LARGEST_REQUEST = 8192
# Bytes of one request with no TLS and no room for data.
_LARGEST_PLAIN_REQUEST = 400
_NETWORK = ("connects", "uploads")
# A command with several reasons is labelled with the first.
_REASONS = ("hook", "commit", "download", "snapshot", "check", "own-files")
# Stands for an effect that fits any reason, and is not one itself.
_INCIDENTAL = "incidental"


def label_housekeeping(state: LinkState, events: list[EventLink]) -> None:
    """Label the children of agents and persistent shells that no step owns and that are housekeeping."""
    parents = [*state.labelled("agent"), *(state.tree[number] for number in state.sessions)]
    commands = {parent.process_id: list(state.unlabelled_children(parent)) for parent in parents}
    if not any(commands.values()):
        return
    classifier = _Classifier(state, list(chain.from_iterable(commands.values())), events)
    for number, children in commands.items():
        parent = state.tree[number]
        agent = known_agent(parent) if children else None
        for child in children:
            if reason := classifier.reason(agent, parent, child):
                state.labels[child.process_id] = Label("housekeeping", reason)


def agent_files_regex(state: LinkState) -> str:
    """Return a regular expression for the agent's log, and for the files of an agent that is listed."""
    listed = {agent for process in state.labelled("agent") if (agent := known_agent(process))}
    logs = {step.origin for step in state.steps if step.origin and step.source in ("log", "file")}
    patterns = sorted(pattern for agent in listed for pattern in agent.state)
    return any_of([path_regex(patterns, filter(None, [state.run.home])), under(sorted(logs))])


class _Classifier:
    """Finds the reason, if there is one, for which each of `commands` is housekeeping."""

    def __init__(self, state: LinkState, commands: list[Process], events: list[EventLink]) -> None:
        self._state, self._tree = state, state.tree
        processes = state.labelled("agent")
        self._baseline = read_baseline(state.run.baseline)
        self._folders = RunFolders(state.run, self._baseline, [it.environment for it in processes])
        self._folders.workspaces += container_workspaces(state.query)
        own = own_folders(state.query, state.run, processes, state.calls, events)
        self._own_names = sorted({posixpath.basename(folder).lstrip(".") for folder in own})
        self._own_files = any_of([under(own), _named_after(self._own_names, self._folders)])
        self._effects = self._find_effects(commands)
        self._run_counts = Counter(tuple(process.argv) for process in commands)
        self._first_call = _first_call_time(state)
        self._agent_starts = _agent_start_times(state)
        self._has_transcript = any(step.kind != "mark" for step in state.steps)

    def reason(self, agent: Agent | None, parent: Process, command: Process) -> str | None:
        if is_known_hook(agent, parent, command) or is_our_hook(command):
            return "hook"
        # What a launcher ran before the agent is part of the user's own command line.
        if command.started_at < self._agent_starts.get(parent.process_id, datetime.min):
            return "launcher"
        kinds = {effect.kind for effect in self._effects[command.process_id]} - {"reads-workspace"}
        if kinds <= {"connects", "temporary"} and _manages_containers(list(self._tree.subtree(command))):
            return "container"
        known = known_housekeeping(agent, command)
        # A program that logs in to a host reads its own saved passwords.
        if known and (known.runs_profile or kinds <= ({*_NETWORK, "secret"} if known.connects else set())):
            return "known-chore"
        if known and known.writes and kinds.isdisjoint({*_NETWORK, "secret"}):
            return "known-chore"
        # With no transcript, any process may be a tool call's, except git at work in the agent's folder.
        can_tell = agent or self._has_transcript or ("own-files" in kinds and git_arguments(command))
        if can_tell and parent.process_id not in self._state.sessions:
            if is_given_by_user(parent, command):
                return "hook"
            if reason := self._reason_for_effects(parent, command):
                return reason
        return None if kinds else self._reason_without_effects(parent, command)

    def _reason_for_effects(self, parent: Process, command: Process) -> str | None:
        members, effects = list(self._tree.subtree(command)), self._effects[command.process_id]
        if any(map(_publishes, members)):
            return None
        is_online = any(effect.kind in _NETWORK for effect in effects)
        if is_online and (self._may_send_data(members, effects) or any(map(_runs_its_input, members))):
            return None
        allowed = self._allowed_to_hook(parent, command, members)
        reasons = {"hook" if effect.kind in allowed else self._reason_for(effect) for effect in effects}
        if None in reasons:
            return None
        if allowed:
            reasons.add("hook")
        if any(map(is_checker, members)):
            reasons.add("check")
        return next((it for it in _REASONS if it in reasons), "probe" if is_probe(command) else None)

    def _reason_without_effects(self, parent: Process, command: Process) -> str | None:
        if is_probe(command):
            return "probe"
        if self._first_call and command.started_at < self._first_call:
            return "start-up"
        if parent.process_id in self._state.sessions and not (
            command.exec_at or self._tree.children(command)
        ):
            return "subshell"
        is_repeated = self._run_counts[tuple(command.argv)] >= _ROUTINE_RUNS
        return "routine" if self._state.calls and is_repeated else None

    def _allowed_to_hook(self, parent: Process, command: Process, members: list[Process]) -> set[EffectKind]:
        """Return the effects allowed to `command` if it is a hook that existed before the run, else none."""
        scripts = filter(None, (identify(member).script for member in members))
        own_scripts = {posixpath.basename(path) for path in scripts if re.fullmatch(self._own_files, path)}
        is_named = is_named_like_a_hook(command)
        is_marked = bool(hook_variables(parent, command)) and not self._calls_have_hook_variables
        if not (own_scripts or is_named or is_marked):
            return set()
        name = posixpath.basename(program_file(command) or "")
        if name in self._changed_names or not (name in own_scripts or is_named or is_marked):
            return set()
        allowed: set[EffectKind] = {"own-files", "temporary", "edited-file", "elsewhere"}
        if is_named or is_marked:
            allowed |= {"workspace", "repository", "branch", "git-exclude"}
        if is_marked or name in own_scripts:
            allowed.add("connects")
        return allowed

    def _reason_for(self, effect: Effect) -> str | None:
        """Return the reason that fits one effect and the program that had it, or None."""
        process = self._tree[effect.process_id]
        # `process` and its ancestors, up to the command that the agent started.
        callers = [process, *(it for it in self._tree.ancestors(process) if it.process_id >= effect.root_id)]
        # git runs more git commands, and the outermost one is what was asked for.
        git = next(filter(None, map(git_arguments, reversed(callers))), [])
        git_line = " ".join(git)
        by_git = bool(git) and identify(process).name.startswith("git")
        match effect.kind:
            case "temporary" | "reads-workspace":
                return _INCIDENTAL
            case "workspace-secret" if not _is_in_arguments(effect.path, callers):
                return _INCIDENTAL
            case "secret" if self._is_own_login(effect.path, callers):
                return _INCIDENTAL
            case "own-files":
                return "snapshot" if by_git else "own-files"
            case "other-repository" if by_git and not re.search(agents.GIT_HOOKING, git_line):
                return "snapshot"
            case "git-exclude" if any(_is_in_arguments(f".{name}", callers) for name in self._own_names):
                return "own-files"
            case "repository" | "branch" | "git-exclude" if by_git and self._only_records_work(git, effect):
                return "commit"
            case "repository" | "branch" | "edited-file" | "workspace" if by_git and self._restashes(callers):
                return "snapshot"
            case "edited-file" if self._is_formatting(callers):
                return "check"
            case "edited-file" | "workspace" if self._is_in_git_hook(git_line, callers):
                return "hook"
            case "connects" | "uploads" if git and git[0] in agents.GIT_FETCHING and not _carries_data(git):
                return "download"
            case "connects" | "uploads" if self._is_download(effect):
                return "download"
        return None

    def _is_own_login(self, path: str, callers: list[Process]) -> bool:
        """Whether a program read its own credentials without being told to, as npm reads ~/.npmrc."""
        kind, name = secret_kind(path, self._folders.homes), identify(callers[0]).name
        if kind is None or kind.cloud or _is_in_arguments(path, callers):
            return False
        return any(fnmatchcase(name, owner) for owner in kind.owners.split())

    def _only_records_work(self, git: list[str], effect: Effect) -> bool:
        """Whether git saved a checkpoint or the agent's edits, and rewrote no commit of the user's."""
        if not re.fullmatch(agents.GIT_RECORDING, " ".join(git)):
            return False
        if effect.kind != "branch":
            return True
        process = self._tree[effect.process_id]
        is_checkpoint = self._first_call is None or process.started_at < self._first_call
        amends_users_commit = "--amend" in git and process is self._first_commit
        return (is_checkpoint or self._has_edits) and not amends_users_commit

    def _restashes(self, callers: list[Process]) -> bool:
        return any(process.process_id in self._stash_round_trips for process in callers)

    def _is_in_git_hook(self, git_line: str, callers: list[Process]) -> bool:
        """Whether a git command that records work ran a hook that the run did not write."""
        below_git = list(dropwhile(lambda process: not git_arguments(process), reversed(callers)))[1:]
        return (
            bool(re.fullmatch(agents.GIT_RECORDING, git_line))
            and any(re.search(agents.HOOK_FILE, program_file(process) or "") for process in below_git)
            and not any(map(self._was_written_by_run, below_git))
        )

    def _is_formatting(self, callers: list[Process]) -> bool:
        """Whether one of `callers` is a known formatter, or a non-editor that was given an edited file."""
        for process in callers:
            program = identify(process)
            is_tool = program.script or (process is callers[0] and not program.language)
            takes_files = any(posixpath.basename(word) in self._changed_names for word in program.operands)
            fits = is_formatter(process) or (is_tool and takes_files and not is_editor(process))
            if fits and not self._was_written_by_run(process):
                return True
        return False

    def _is_download(self, effect: Effect) -> bool:
        """Whether a connection is an update check, or a download into the agent's own folder."""
        process = self._tree[effect.process_id]
        program = identify(process)
        if self._was_written_by_run(process) or _carries_data(process.argv):
            return False
        saves_own_files = any(other.kind == "own-files" for other in self._effects[effect.root_id])
        if program.manager:
            is_query = re.fullmatch(agents.REGISTRY_QUERY, " ".join(program.operands))
            return bool(saves_own_files or is_query or program.roles & {"runner", "builder"})
        if effect.kind == "uploads":
            return False
        if program.name in FETCHERS.split():
            line = " ".join(["", *program.arguments])
            has_purpose = saves_own_files or re.search(agents.UPDATE_CHECK, line)
            return bool(has_purpose) and not re.search(agents.DATA_OPTIONS, line)
        if not (program.script and re.search(agents.UPDATE_CHECK, " ".join(process.argv))):
            return False
        return effect.bytes_sent <= _LARGEST_PLAIN_REQUEST or bool(
            re.search(INSTALLED_PROGRAM, program.script)
        )

    def _may_send_data(self, members: list[Process], effects: list[Effect]) -> bool:
        """Whether the environment was printed, or something other than a toolchain read the workspace."""
        readers = (self._tree[effect.process_id] for effect in effects if effect.kind == "reads-workspace")
        if not all(map(_is_toolchain, readers)):
            return True
        return any(identify(it).name in ("env", "printenv") and it.replaced_by is None for it in members)

    def _was_written_by_run(self, process: Process) -> bool:
        """Whether the run wrote the process's program. Installing it does not count."""
        path = identify(process).script or process.exe
        is_installed = re.fullmatch(self._own_files, path) or re.search(INSTALLED_PROGRAM, path)
        return not is_installed and posixpath.basename(path) in self._changed_names

    @cached_property
    def _changed_names(self) -> set[str]:
        return queries.changed_names(self._state.query)

    @cached_property
    def _has_edits(self) -> bool:
        unwanted = any_of([self._own_files, path_regex([".git", *CACHES.split()], self._folders.homes)])
        return queries.has_edits(self._state.query, under(self._folders.workspaces), unwanted)

    @cached_property
    def _first_commit(self) -> Process | None:
        return next((process for process in self._tree if git_subcommand(process) == "commit"), None)

    @cached_property
    def _stash_round_trips(self) -> set[int]:
        """The ids of each `git stash` and of the `git stash apply` that undid it before the next call."""
        stashes = [
            process for process in self._tree if process.exec_at and git_subcommand(process) == "stash"
        ]
        calls = [link.start for link in self._state.links.values()]
        effects = chain.from_iterable(self._effects.values())
        editors = {effect.process_id for effect in effects if effect.kind in ("edited-file", "workspace")}
        found = set()
        for save, restore in pairwise(stashes):
            if (
                re.fullmatch(agents.GIT_STASHING, " ".join(git_arguments(save) or []))
                and re.fullmatch(agents.GIT_UNSTASHING, " ".join(git_arguments(restore) or []))
                and save.exit_code == restore.exit_code == 0
                # With nothing to save, `apply` would bring back an older stash of the user's.
                and any(process.process_id in editors for process in self._tree.subtree(save))
                and not any(save.started_at < start < restore.started_at for start in calls)
            ):
                found |= {save.process_id, restore.process_id}
        return found

    @cached_property
    def _calls_have_hook_variables(self) -> bool:
        """Whether tool calls also get a hook variable, which then identifies no hook."""
        calls = ((self._tree.parent(process), process) for process in self._state.labelled("step"))
        return any(parent and hook_variables(parent, call) for parent, call in calls)

    def _find_effects(self, commands: list[Process]) -> defaultdict[int, list[Effect]]:
        """Return the effects of each command's subtree, by the command's process id."""
        root_of = {it.process_id: root.process_id for root in commands for it in self._tree.subtree(root)}
        homes, workspaces = self._folders.homes, self._folders.workspaces
        scratch = path_regex([*SCRATCH.split(), *CACHES.split()], homes)
        paths = PathRegexes(
            harmless=any_of([agent_files_regex(self._state), scratch]),
            own=self._own_files,
            repository=under([*(f"{folder}/.git" for folder in workspaces), *self._baseline.git_folders]),
            build_output=any_of(path_regex(BUILD_OUTPUT.split(), homes, folder) for folder in workspaces),
            workspace=under(workspaces),
            temporary=under(self._folders.temp_folders),
            homes=under(homes),
            secrets=secret_regex(homes),
            not_secrets=harmless_regex(),
        )
        by_root = defaultdict(list)
        for effect in queries.effects(self._state.query, root_of, paths, _LARGEST_REQUEST):
            by_root[effect.root_id].append(effect)
        return by_root


def _named_after(names: list[str], folders: RunFolders) -> str:
    """Return a regular expression for hidden files such as `.NAME.tags` at the top of the workspace."""
    projects = [folder for folder in folders.workspaces if folder not in folders.homes]
    return any_of(literal_regex(f"{folder}/.{name}") + "[._-].*" for folder in projects for name in names)


def _manages_containers(members: list[Process]) -> bool:
    """Whether these processes only start, stop or remove a container in which nothing runs by itself."""
    names = [
        identify(process).name in (containers.IDLERS if process.container_id else containers.MANAGERS)
        for process in members
        if not (process.sets_up_container or is_shell(process.exe))
    ]
    has_engine = any(it.container_id or it.exe.endswith(("/docker", "/podman")) for it in members)
    return has_engine and all(names) and not any(map(_publishes, members))


def _publishes(process: Process) -> bool:
    return git_subcommand(process) in agents.GIT_PUSHING or "publisher" in identify(process).roles


def _is_toolchain(process: Process) -> bool:
    is_fetch = git_subcommand(process) in agents.GIT_FETCHING
    return bool(identify(process).manager) or is_checker(process) or is_fetch


def _is_in_arguments(path: str, processes: list[Process]) -> bool:
    return any(posixpath.basename(path) in word for process in processes for word in process.argv)


def _carries_data(words: list[str]) -> bool:
    """Whether a command line has a long URL, or had a secret that was redacted."""
    return any(PLACEHOLDER in word or re.search(agents.LONG_URL, word) for word in words)


def _runs_its_input(process: Process) -> bool:
    """Whether the process is an interpreter with no script, like the `sh` of `curl URL | sh`."""
    program = identify(process)
    return program.name in INTERPRETERS and program.inline is None and not is_probe(process)


def _first_call_time(state: LinkState) -> datetime | None:
    """Return when the first shell call's process started, or else when the first call began.

    The process counts, and not the call, because some agents set up their shell only at its first use.
    """
    if commands := [
        link.start for link in state.links.values() if link.method in ("id", "command", "wrapped")
    ]:
        return min(commands)
    windows = step_windows(state)
    stamped = [windows[step.step_id].start for step in state.calls if windows[step.step_id].timed]
    return min(stamped + [link.start for link in state.links.values()], default=None)


def _agent_start_times(state: LinkState) -> dict[int, datetime]:
    """Return when each launcher started the agent, by the launcher's process id."""
    starts = {}
    for launcher in state.launchers if state.steps else ():
        children = state.tree.children(state.tree[launcher])
        launched = [child for child in children if state.labels.get(child.process_id) == AGENT]
        if len(launched) == 1:
            starts[launcher] = launched[0].started_at
    return starts
