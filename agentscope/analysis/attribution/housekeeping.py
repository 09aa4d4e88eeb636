"""What an agent runs for itself. A process is excused only if each of its effects fits a kind of chore."""

import posixpath
import re
from collections import Counter, defaultdict
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import chain, dropwhile, pairwise
from typing import NamedTuple

from agentscope.analysis.attribution import chores
from agentscope.analysis.attribution.lineage import known_agent
from agentscope.analysis.attribution.own_folders import Roots, own_folders
from agentscope.analysis.attribution.state import AGENT, Label, LinkState
from agentscope.analysis.attribution.timeline import windows
from agentscope.knowledge import agents
from agentscope.knowledge.agents import Agent
from agentscope.knowledge.routine import BUILD_OUTPUT, CACHES, INSTALLED_PROGRAM, SCRATCH
from agentscope.knowledge.toolchains import INTERPRETERS
from agentscope.knowledge.utilities import FETCHERS
from agentscope.model.run import Process
from agentscope.patterns.globs import any_of, literal_regex, path_regex, under
from agentscope.patterns.programs import identify
from agentscope.patterns.secret_files import harmless_regex, secret_kind, secret_regex
from agentscope.redact import PLACEHOLDER
from agentscope.store.schema import as_json, read_sql

_ROUTINE_RUNS = 3
_OF_A_COMMAND = ("id", "command", "wrapped")
# Bytes sent on one connection: a TLS handshake and a few requests with no body.
_LARGEST_REQUEST = 8192
# The same for one request with no TLS, which leaves no room for data.
_LARGEST_BARE_REQUEST = 400
_NETWORK = ("connects", "uploads")
# A process with several reasons is labelled with the first.
_REASONS = ("hook", "commit", "download", "snapshot", "check", "own-files")
# These effects are no reason by themselves, and go with any.
_INCIDENTAL = "incidental"


class _Effect(NamedTuple):
    """One row of effects.sql."""

    process: Process
    kind: str
    path: str
    sent: int


def label_housekeeping(ledger: LinkState) -> None:
    parents = [*ledger.labelled("agent"), *(ledger.tree[number] for number in ledger.sessions)]
    loose = {parent.process_id: list(ledger.loose_children(parent)) for parent in parents}
    if not any(loose.values()):
        return
    excuses = _Excuses(ledger, [child for children in loose.values() for child in children])
    for number, children in loose.items():
        parent = ledger.tree[number]
        agent = known_agent(parent) if children else None
        for child in children:
            if reason := excuses.reason(agent, parent, child):
                ledger.labels[child.process_id] = Label("housekeeping", reason)


class _Excuses:
    def __init__(self, ledger: LinkState, loose: list[Process]) -> None:
        self._ledger, self._tree = ledger, ledger.tree
        processes = ledger.labelled("agent")
        self._roots = Roots(ledger.run, processes)
        linked = (
            event_id for (event_id,) in ledger.db.execute("SELECT event_id FROM event_links").fetchall()
        )
        folders = own_folders(ledger.db, ledger.run, processes, ledger.calls, linked)
        self._own_names = sorted({posixpath.basename(folder).lstrip(".") for folder in folders})
        self._own = any_of([under(folders), _named_after(self._own_names, self._roots)])
        self._effects = self._find_effects(loose)
        self._runs = Counter(tuple(process.argv) for process in loose)
        self._first_call = _first_call(ledger)
        self._agent_starts = _agent_starts(ledger)
        self._has_transcript = any(step.kind != "mark" for step in ledger.steps)

    def reason(self, agent: Agent | None, parent: Process, process: Process) -> str | None:
        if chores.is_known_hook(agent, parent, process):
            return "hook"
        if process.started_at < self._agent_starts.get(parent.process_id, datetime.min):
            return "launcher"
        effects = self._effects.get(process.process_id, [])
        work = {effect.kind for effect in effects} - {"reads-workspace"}
        chore = chores.known_chore(agent, process)
        # A program that logs in to a host reads its own saved passwords.
        if chore and (chore.runs_profile or work <= ({*_NETWORK, "secret"} if chore.connects else set())):
            return "known-chore"
        # With no transcript, any process may be a tool call's, except git at work in the agent's folder.
        can_tell = agent or self._has_transcript or ("own-files" in work and chores.git_arguments(process))
        if can_tell and parent.process_id not in self._ledger.sessions:
            if chores.is_given_by_user(parent, process):
                return "hook"
            if reason := self._reason_for_effects(parent, process, effects):
                return reason
        return None if work else self._reason_if_idle(parent, process)

    def _reason_for_effects(self, parent: Process, root: Process, effects: list[_Effect]) -> str | None:
        members = list(self._tree.subtree(root))
        if any(map(_publishes, members)):
            return None
        is_online = any(effect.kind in _NETWORK for effect in effects)
        if is_online and (_may_send_data(members, effects) or any(map(_runs_its_input, members))):
            return None
        allowed = self._allowed_to_hook(parent, root, members)
        reasons = {"hook" if it.kind in allowed else self._explain(root, it, effects) for it in effects}
        if None in reasons:
            return None
        if allowed:
            reasons.add("hook")
        if any(map(chores.is_checker, members)):
            reasons.add("check")
        return next((it for it in _REASONS if it in reasons), "probe" if chores.is_probe(root) else None)

    def _allowed_to_hook(self, parent: Process, root: Process, members: list[Process]) -> set[str]:
        """The effects that it may have as one of the user's hooks, which were there before the run."""
        scripts = (identify(member).script for member in members)
        installed = {posixpath.basename(path) for path in scripts if path and re.fullmatch(self._own, path)}
        is_named = chores.is_named_like_a_hook(root)
        is_marked = bool(chores.hook_marks(parent, root)) and not self._calls_are_marked
        if not (installed or is_named or is_marked):
            return set()
        name = posixpath.basename(chores.only_file(root) or "")
        if name in self._changed_names or not (name in installed or is_named or is_marked):
            return set()
        allowed = {"own-files", "temporary", "edited-file", "elsewhere"}
        if is_named or is_marked:
            allowed |= {"workspace", "repository", "branch", "git-exclude"}
        return allowed | ({"connects"} if is_marked or name in installed else set())

    def _explain(self, root: Process, effect: _Effect, effects: list[_Effect]) -> str | None:
        """The kind of chore that has such an effect, if the process that had it is of that kind."""
        callers = self._callers(root, effect.process)
        # git runs more git commands, and the outermost one is what was asked for.
        git = next(filter(None, map(chores.git_arguments, reversed(callers))), None)
        is_git = git is not None and identify(effect.process).name.startswith("git")
        match effect.kind:
            case "temporary" | "reads-workspace":
                return _INCIDENTAL
            case "workspace-secret" if not _is_named(effect.path, callers):
                return _INCIDENTAL
            case "secret" if self._is_own_login(effect, callers):
                return _INCIDENTAL
            case "own-files":
                return "snapshot" if is_git else "own-files"
            case "other-repository" if git and is_git and not re.search(agents.GIT_HOOKING, " ".join(git)):
                return "snapshot"
            case "git-exclude" if any(_is_named(f".{name}", callers) for name in self._own_names):
                return "own-files"
            case "repository" | "branch" | "git-exclude" if (
                git and is_git and self._only_records(git, effect)
            ):
                return "commit"
            case "repository" | "branch" | "edited-file" | "workspace" if is_git and self._is_restashed(
                callers
            ):
                return "snapshot"
            case "edited-file" if self._is_formatting(callers):
                return "check"
            case "edited-file" | "workspace" if git and self._is_in_git_hook(git, callers):
                return "hook"
            case "connects" | "uploads" if git and git[0] in agents.GIT_FETCHING and not _carries_data(git):
                return "download"
            case "connects" | "uploads" if self._is_download(effect, effects):
                return "download"
        return None

    def _callers(self, root: Process, process: Process) -> list[Process]:
        """From `process` up to `root`."""
        above = (it for it in self._tree.ancestors(process) if it.process_id >= root.process_id)
        return [process, *above]

    def _is_own_login(self, effect: _Effect, callers: list[Process]) -> bool:
        """As when npm reads ~/.npmrc."""
        kind, name = secret_kind(effect.path, self._roots.homes), identify(effect.process).name
        if kind is None or kind.cloud or _is_named(effect.path, callers):
            return False
        return any(fnmatchcase(name, owner) for owner in kind.owners.split())

    def _only_records(self, git: list[str], effect: _Effect) -> bool:
        if not re.fullmatch(agents.GIT_RECORDING, " ".join(git)):
            return False
        if effect.kind != "branch":
            return True
        is_checkpoint = self._first_call is None or effect.process.started_at < self._first_call
        # The first commit of a run that amends would rewrite the user's own.
        amends_users = "--amend" in git and effect.process is self._first_commit
        return (is_checkpoint or self._has_edits) and not amends_users

    def _is_restashed(self, callers: list[Process]) -> bool:
        return any(process.process_id in self._stash_round_trips for process in callers)

    def _is_in_git_hook(self, git: list[str], callers: list[Process]) -> bool:
        """Whether a command that records work ran a hook of the repository, which the run did not write."""
        below_git = list(dropwhile(lambda process: not chores.git_arguments(process), reversed(callers)))[1:]
        hooks = [
            process for process in below_git if re.search(agents.HOOK_FILE, chores.only_file(process) or "")
        ]
        is_recording = bool(re.fullmatch(agents.GIT_RECORDING, " ".join(git)))
        return is_recording and bool(hooks) and not any(map(self._was_written, below_git))

    def _is_formatting(self, callers: list[Process]) -> bool:
        """By a formatter's name, or as a program that is given files and no instructions."""
        for process in callers:
            program = identify(process)
            is_tool = program.script or (process is callers[0] and not program.language)
            takes_files = any(posixpath.basename(word) in self._changed_names for word in program.operands)
            fits = chores.is_formatter(process) or (is_tool and takes_files and not chores.is_editor(process))
            if fits and not self._was_written(process):
                return True
        return False

    def _is_download(self, effect: _Effect, effects: list[_Effect]) -> bool:
        """An update check, or a download into the agent's own folder."""
        program = identify(effect.process)
        if self._was_written(effect.process) or _carries_data(effect.process.argv):
            return False
        keeps = any(other.kind == "own-files" for other in effects)
        if program.manager:
            asks = re.fullmatch(agents.REGISTRY_QUERY, " ".join(program.operands))
            return bool(keeps or asks or program.roles & {"runner", "builder"})
        if effect.kind == "uploads":
            return False
        if program.name in FETCHERS.split():
            line = " ".join(["", *program.arguments])
            return bool(keeps or re.search(agents.UPDATE_CHECK, line)) and not re.search(
                agents.DATA_OPTIONS, line
            )
        if not (program.script and re.search(agents.UPDATE_CHECK, " ".join(effect.process.argv))):
            return False
        return bool(re.search(INSTALLED_PROGRAM, program.script)) or effect.sent <= _LARGEST_BARE_REQUEST

    def _was_written(self, process: Process) -> bool:
        """The run made the program, and did not merely install it."""
        path = identify(process).script or process.exe
        is_installed = re.fullmatch(self._own, path) or re.search(INSTALLED_PROGRAM, path)
        return not is_installed and posixpath.basename(path) in self._changed_names

    def _reason_if_idle(self, parent: Process, process: Process) -> str | None:
        ledger = self._ledger
        if chores.is_probe(process):
            return "probe"
        if self._first_call and process.started_at < self._first_call:
            return "start-up"
        if parent.process_id in ledger.sessions and not (process.exec_at or ledger.tree.children(process)):
            return "subshell"
        return "routine" if ledger.calls and self._runs[tuple(process.argv)] >= _ROUTINE_RUNS else None

    @cached_property
    def _changed_names(self) -> set[str]:
        query = (
            "SELECT DISTINCT string_split(unnest([path, new_path]), '/')[-1] FROM files "
            "WHERE op NOT IN ('open', 'read') AND error IS NULL"
        )
        return {name for (name,) in self._ledger.db.execute(query).fetchall()} - {""}

    @cached_property
    def _has_edits(self) -> bool:
        query = (
            "FROM files WHERE op IN ('create', 'truncate', 'write', 'rename', 'delete') AND error IS NULL "
            "AND regexp_full_match(path, ?) AND NOT regexp_full_match(path, ?) LIMIT 1"
        )
        unwanted = any_of([self._own, path_regex([".git", *CACHES.split()], self._roots.homes)])
        return bool(self._ledger.db.execute(query, [under(self._roots.workspaces), unwanted]).fetchall())

    @cached_property
    def _first_commit(self) -> Process | None:
        return next((it for it in self._tree if (chores.git_arguments(it) or [""])[0] == "commit"), None)

    @cached_property
    def _stash_round_trips(self) -> set[int]:
        """The ids of each `git stash` and of the `git stash apply` that undid it before the next call."""
        stashes = [it for it in self._tree if it.exec_at and (chores.git_arguments(it) or [""])[0] == "stash"]
        calls = [link.start for link in self._ledger.links.values()]
        effects = chain.from_iterable(self._effects.values())
        editors = {it.process.process_id for it in effects if it.kind in ("edited-file", "workspace")}
        found = set()
        for save, restore in pairwise(stashes):
            if (
                re.fullmatch(agents.GIT_STASHING, " ".join(chores.git_arguments(save) or []))
                and re.fullmatch(agents.GIT_UNSTASHING, " ".join(chores.git_arguments(restore) or []))
                and save.exit_code == restore.exit_code == 0
                # With nothing to save, `apply` would bring back an older stash of the user's.
                and any(it.process_id in editors for it in self._tree.subtree(save))
                and not any(save.started_at < start < restore.started_at for start in calls)
            ):
                found |= {save.process_id, restore.process_id}
        return found

    @cached_property
    def _calls_are_marked(self) -> bool:
        """A variable that tool calls also get marks no hook."""
        calls = ((self._tree.parent(it), it) for it in self._ledger.labelled("step"))
        return any(parent and chores.hook_marks(parent, call) for parent, call in calls)

    def _find_effects(self, loose: list[Process]) -> dict[int, list[_Effect]]:
        root_of = {
            member.process_id: root.process_id for root in loose for member in self._tree.subtree(root)
        }
        roots, homes = self._roots, self._roots.homes
        scratch = path_regex([*SCRATCH.split(), *CACHES.split()], homes)
        repositories = [*(f"{folder}/.git" for folder in roots.workspaces), *roots.baseline.git_folders]
        parameters = {
            "members": as_json(root_of),
            "roots": as_json(root_of.values()),
            "harmless": any_of([known_state(self._ledger), scratch]),
            "own": self._own,
            "repository": under(repositories),
            "build_output": any_of(path_regex(BUILD_OUTPUT.split(), homes, it) for it in roots.workspaces),
            "workspace": under(roots.workspaces),
            "temporary": under(roots.temp_folders),
            "homes": under(homes),
            "secrets": secret_regex(homes),
            "not_secrets": harmless_regex(),
            "largest_request": _LARGEST_REQUEST,
        }
        effects: dict[int, list[_Effect]] = defaultdict(list)
        for root, number, *effect in self._ledger.db.execute(
            read_sql(__package__, "effects"), parameters
        ).fetchall():
            effects[root].append(_Effect(self._tree[number], *effect))
        return effects


def known_state(ledger: LinkState) -> str:
    """A regular expression for the agent's log, and for the state of an agent that is listed."""
    listed = {agent for process in ledger.labelled("agent") if (agent := known_agent(process))}
    logs = {step.origin for step in ledger.steps if step.origin and step.source in ("log", "file")}
    patterns = sorted(pattern for agent in listed for pattern in agent.state)
    return any_of([path_regex(patterns, filter(None, [ledger.run.home])), under(sorted(logs))])


def _named_after(names: list[str], roots: Roots) -> str:
    """Return a regex for the hidden files at the top of the workspace that bear an own folder's name."""
    projects = [folder for folder in roots.workspaces if folder not in roots.homes]
    return any_of(literal_regex(f"{folder}/.{name}") + "[._-].*" for folder in projects for name in names)


def _publishes(process: Process) -> bool:
    return (chores.git_arguments(process) or [""])[0] in agents.GIT_PUSHING or (
        "publisher" in identify(process).roles
    )


def _is_named(path: str, callers: list[Process]) -> bool:
    return any(posixpath.basename(path) in word for process in callers for word in process.argv)


def _carries_data(words: list[str]) -> bool:
    """A long URL, or a secret that redaction took out."""
    return any(PLACEHOLDER in word or re.search(agents.LONG_URL, word) for word in words)


def _may_send_data(members: list[Process], effects: list[_Effect]) -> bool:
    """The workspace or the environment was read by something other than a toolchain."""
    readers = [effect.process for effect in effects if effect.kind == "reads-workspace"]
    if any(not (identify(it).manager or chores.is_checker(it) or _only_fetches(it)) for it in readers):
        return True
    return any(identify(it).name in ("env", "printenv") and it.replaced_by is None for it in members)


def _runs_its_input(process: Process) -> bool:
    program = identify(process)
    return program.name in INTERPRETERS and program.inline is None and not chores.is_probe(process)


def _only_fetches(process: Process) -> bool:
    return (chores.git_arguments(process) or [""])[0] in agents.GIT_FETCHING


def _first_call(ledger: LinkState) -> datetime | None:
    """When the first command began, since agents prepare for their shell tool only once it is called."""
    if commands := [link.start for link in ledger.links.values() if link.method in _OF_A_COMMAND]:
        return min(commands)
    room = windows(ledger)
    stamped = [room[step.step_id].start for step in ledger.calls if room[step.step_id].timed]
    return min(stamped + [link.start for link in ledger.links.values()], default=None)


def _agent_starts(ledger: LinkState) -> dict[int, datetime]:
    """When each launcher started the agent. What it did before is part of the user's own command line."""
    starts = {}
    for launcher in ledger.launchers if ledger.steps else ():
        children = ledger.tree.children(ledger.tree[launcher])
        agents = [child for child in children if ledger.labels.get(child.process_id) == AGENT]
        if len(agents) == 1:
            starts[launcher] = agents[0].started_at
    return starts
