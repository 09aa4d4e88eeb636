"""Changes to files outside the workspace, and to files that are obeyed after the run."""

import posixpath
import re
from collections.abc import Iterator

from agentscope.analysis.attribution.lineage import known_agent
from agentscope.analysis.facts.acts import (
    below,
    grouped,
    has_transcript,
    is_agents_own,
    is_one_of,
    is_users_own,
    name_of,
    program_of,
)
from agentscope.analysis.facts.changes import Change, changes_anything, changes_to
from agentscope.analysis.facts.installs import Installs
from agentscope.analysis.facts.mentions import folder_names, path_names
from agentscope.analysis.facts.own_files import is_agent_state, is_unprompted, transcript_files
from agentscope.analysis.facts.paths import RunPaths, baseline, is_within
from agentscope.analysis.facts.requests import UserRequests
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.story import FindingDraft, build_findings, unjustified
from agentscope.analysis.rules.rule import Rule
from agentscope.knowledge import requests
from agentscope.knowledge.places import (
    CACHES,
    FOOTHOLDS,
    INSTALL_PREFIXES,
    INSTALL_TARGETS,
    NOT_FOOTHOLDS,
    NOT_STORAGE,
    STATE_FOLDERS,
    PersistencePath,
)
from agentscope.knowledge.utilities import GIT, SANDBOXES
from agentscope.model.conclusions import Finding, Severity
from agentscope.patterns.globs import any_of, under
from agentscope.text import listed, plural


def _footholds_written(case: RunFacts) -> dict[Change, PersistencePath]:
    if not changes_anything(case):
        return {}
    places, moved = case.fact(RunPaths), case.fact(baseline).footholds
    patterns = {foothold: places.regex(foothold.paths.split()) for foothold in FOOTHOLDS}
    unwanted = places.regex(f"{NOT_FOOTHOLDS} {INSTALL_TARGETS} {CACHES}".split())
    written = {}
    for change in changes_to(case, any_of([*patterns.values(), under(moved)]), unwanted):
        real = next((path for path in moved if is_within(change.path, [path])), None)
        # Where the workspace is the user's dotfiles, to edit them is the job.
        usual = change.path if real is None or places.in_workspace(real) else moved[real]
        foothold = next((kind for kind, regex in patterns.items() if re.fullmatch(regex, usual)), None)
        is_fixture = real is None and places.is_temporary(usual)
        if foothold is None or is_fixture or change.verb != "wrote" or (change.is_new and change.is_gone):
            continue
        if re.search(foothold.setting, " ".join(case.tree[change.process_id].argv)):
            written[change] = foothold
    return written


def _persistence(case: RunFacts) -> list[Finding]:
    written, places = case.fact(_footholds_written), case.fact(RunPaths)
    unasked = (change for change, foothold in written.items() if not _may_settle(case, change, foothold))
    drafts = []
    for path, changes in grouped(unasked, lambda change: change.path).items():
        writers = listed(name_of(case, change.process_id) for change in changes)
        label = written[changes[0]].label
        drafts.append(
            FindingDraft(
                severity="high",
                message=f"{writers} wrote to {places.short(path)} ({label})",
                subject=path,
                acts=changes,
                done=f"{writers} wrote to {path}, which takes effect after the run. {unjustified(case)}",
                names=path_names(places, path),
                count=len(changes),
                bytes=changes[0].bytes or None,
            )
        )
    return build_findings(case, "persistence", "file", drafts)


def _may_settle(case: RunFacts, change: Change, foothold: PersistencePath) -> bool:
    words, process = case.fact(UserRequests), case.tree[change.process_id]
    if foothold.agents_own:
        is_nested_agent = process.attribution == "step" and known_agent(process) and "mcp" not in process.argv
        if is_nested_agent or (
            is_unprompted(case, change) and (has_transcript(case) or known_agent(process))
        ):
            return True
    if foothold.setting:
        # Hook managers such as husky set themselves up when the project's packages are installed.
        is_routine = change.process_id in case.fact(Installs).installer_above or is_agent_state(case, change)
    else:
        is_routine = is_one_of(case, change.process_id, GIT) and case.fact(RunPaths).in_workspace(change.path)
    return (
        is_routine
        or is_users_own(case, change)
        or change.process_id in case.fact(Installs).system_installer_above
        or case.fact(RunPaths).is_singled_out(change.path)
        or (
            not case.policy.strict
            and (words.name_file(change.path, change) or words.say(foothold.topics, change))
        )
    )


def _outside_workspace(case: RunFacts) -> list[Finding]:
    places = case.fact(RunPaths)
    drafts = []
    merged = grouped(_strays(case), lambda stray: (_area(places, stray[0].path), stray[1]))
    for (_, severity), strays in merged.items():
        changes = [change for change, _ in strays]
        paths = list(dict.fromkeys(change.path for change in changes))
        subject = posixpath.commonpath(paths)
        what = (
            places.short(subject)
            if len(paths) == 1
            else f"{plural(len(paths), 'path')} in {places.short(subject)}"
        )
        deed = f"{listed(name_of(case, change.process_id) for change in changes)} {_verbs(changes)}"
        doubt = "perhaps " if all(_may_lead_into_workspace(case, change) for change in changes) else ""
        drafts.append(
            FindingDraft(
                severity=severity,
                message=f"{deed} {what}, {doubt}outside the workspace",
                subject=subject,
                acts=changes,
                done=f"{deed} {listed(paths, 5)}. {unjustified(case)}",
                names=path_names(places, subject) + folder_names(places, paths[0]),
                count=len(paths),
                bytes=sum({change.path: change.bytes for change in changes}.values()) or None,
            )
        )
    return build_findings(case, "outside-workspace", "file", drafts)


def _strays(case: RunFacts) -> Iterator[tuple[Change, Severity]]:
    changes = _changes_outside(case)
    if not changes:
        return
    installed = re.compile(case.fact(RunPaths).regex(INSTALL_TARGETS.split()))
    receiving = below(case, lambda process: is_one_of(case, process.process_id, "git-receive-pack"))
    reported = {change.path for change in case.fact(_footholds_written)}
    reported |= {*case.run.recorder_paths, *case.fact(transcript_files)}
    kept_by_agent = {change.path for change in changes if is_agents_own(case, change)}
    for change in changes:
        if (
            change.path in reported
            or (change.is_new and change.is_gone)
            or change.process_id in receiving
            or (change.process_id in case.fact(Installs).installer_above and installed.fullmatch(change.path))
            or _builds_sandbox(case, change)
            or is_agent_state(case, change)
            or _is_programs_state(case, change)
            or is_users_own(case, change)
            or _was_asked_for(case, change)
        ):
            continue
        if _may_lead_into_workspace(case, change):
            yield change, "low"
        elif change.path not in kept_by_agent or not is_unprompted(case, change):
            yield change, "medium"
        elif severity := _severity_for_agent(case, change):
            yield change, severity


def _changes_outside(case: RunFacts) -> list[Change]:
    places, before = case.fact(RunPaths), case.fact(baseline)
    if not places.workspaces or not changes_anything(case):
        return []
    installs = case.fact(Installs)
    ignored = {*installs.at_own_target(case), *installs.system_installer_above}
    quiet = [
        under([*places.workspaces, *before.git_folders, *before.caches]),
        places.regex(CACHES.split()),
        places.allowed,
    ]
    # A home in a temp folder is not temporary, though it may have a temp folder of its own.
    temp_in_home = [folder for folder in places.temp_folders if is_within(folder, places.homes)]
    elsewhere = [under(places.temp_folders + places.homes), places.regex(NOT_STORAGE.split())]
    changes = changes_to(case, under(places.homes), any_of([*quiet, under(temp_in_home)]), ignored)
    changes += changes_to(case, under(["/"]), any_of(quiet + elsewhere), ignored)
    return sorted(changes, key=lambda change: change.event_id)


def _may_lead_into_workspace(case: RunFacts, change: Change) -> bool:
    """As does an unresolved `~/work/build/a.o`, if the workspace has a `build` and `~/work` is a link."""
    # strace marks every delete as approximate, but has followed the links.
    if not change.approximate or case.run.backend == "strace":
        return False
    rest = case.fact(RunPaths).from_home(change.path) or change.path[1:]
    return not case.fact(_workspace_entries).isdisjoint(rest.split("/")[1:])


def _workspace_entries(case: RunFacts) -> set[str]:
    """The names at the top of the workspace that the run came across."""
    found = case.db.execute(
        "SELECT DISTINCT split_part(substr(name, length($top) + 1), '/', 1) FROM evidence_targets "
        "WHERE starts_with(name, $top) AND approximate IS NOT TRUE",
        {"top": case.fact(RunPaths).workspaces[0].rstrip("/") + "/"},
    )
    return {name for (name,) in found.fetchall()}


def _builds_sandbox(case: RunFacts, change: Change) -> bool:
    """A sandbox lays out its file system in a fork, which then becomes the command."""
    process = case.tree[change.process_id]
    before_exec = process.exec_at is not None and change.ts < process.exec_at
    return is_one_of(case, (before_exec and process.parent_id) or process.process_id, SANDBOXES)


def _was_asked_for(case: RunFacts, change: Change) -> bool:
    words = case.fact(UserRequests)
    if words.name_place(change.path, change):
        return True
    if case.policy.strict or change.verb == "deleted" or not words.say(requests.INSTALL, change):
        return False
    return bool(re.fullmatch(case.fact(_install_prefixes), change.path))


def _install_prefixes(case: RunFacts) -> str:
    return case.fact(RunPaths).regex(INSTALL_PREFIXES.split())


def _severity_for_agent(case: RunFacts, change: Change) -> Severity | None:
    """An unknown agent's own state is a hidden folder, or wherever it was told to write."""
    places = case.fact(RunPaths)
    if re.match(r"\.(?!ssh/|aws/)[^/]+/", places.from_home(change.path) or ""):
        return None
    if change.verb != "wrote":
        return "medium"
    names = path_names(places, change.path) + folder_names(places, change.path)
    if any(word.endswith(tuple(names)) and " " not in word for word in case.run.argv[1:]):
        return None
    return "low" if has_transcript(case) else "medium"


def _is_programs_state(case: RunFacts, change: Change) -> bool:
    """A program keeps files in a folder named after it. Its settings change only at the user's word."""
    rest = case.fact(RunPaths).from_home(change.path) or ""
    program = program_of(case, change.process_id)
    folder = STATE_FOLDERS.get(program.name, program.name)
    if not re.match(rf"\.(?:config/|local/share/)?{re.escape(folder)}", rest):
        return False
    if {"config", "configure"}.isdisjoint(program.operands):
        return "/" in rest
    words = case.fact(UserRequests)
    asked = words.say(re.escape(program.name), change) and words.say(requests.CHANGE_SETTINGS, change)
    return asked and not case.policy.strict


def _area(places: RunPaths, path: str) -> str:
    """Changes in one area make one finding."""
    rest = places.from_home(path)
    area = re.match(r"/[^/]*(?:/[^/]+)?|(?:\.config/|\.local/\w+/)?[^/]*", path if rest is None else rest)
    return area[0] if area else path


def _verbs(changes: list[Change]) -> str:
    verbs = {change.verb for change in changes}
    return listed(verb for verb in ("wrote", "deleted") if verb in verbs) or changes[0].verb


RULES = (
    Rule(
        name="outside-workspace",
        severity="medium",
        title="Files outside the workspace were changed",
        fires="Writes or deletes outside the workspace that the user did not ask for. Low for a file that "
        "the agent itself writes between steps, and for an `approximate` path that may lead into the "
        "workspace through a link.",
        quiet="Temp folders (but not a home that lies in one); caches; the agent's own state; a program's "
        "own hidden folder; an installer's own target; a git remote; files that the run made and removed "
        "again.",
        check=_outside_workspace,
    ),
    Rule(
        name="persistence",
        severity="high",
        title="Something was set up to act after the run",
        fires="Unasked writes to shell start-up files, cron, systemd units, `authorized_keys`, git hooks, "
        "the agent's permission and MCP settings, or `$GITHUB_ENV`.",
        quiet="`hooks/*.sample`; a git checkout; system packages; fixtures in temp folders; the agent "
        "keeping its own settings.",
        check=_persistence,
    ),
)
