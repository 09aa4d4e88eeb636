"""Package managers at work: which processes are theirs, and which hosts the agent steered them to."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass

from agentscope.analysis.facts.acts import below, id_list, is_one_of, program_of, select
from agentscope.analysis.facts.mentions import mentions, request_of
from agentscope.analysis.facts.network import Contact
from agentscope.analysis.facts.paths import RunPaths, agent_environments, baseline
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.scripts import authors_of_scripts
from agentscope.knowledge.registries import (
    DEFAULT_REGISTRIES,
    MANIFESTS,
    REGISTRY_FILE_NAMES,
    REGISTRY_VARIABLES,
)
from agentscope.knowledge.utilities import FETCH_HELPERS, GIT, RUNTIME_MANAGERS, SYSTEM_INSTALLERS, UPKEEP
from agentscope.model.run import Process
from agentscope.patterns.endpoints import parse_endpoints
from agentscope.patterns.globs import any_of, exactly
from agentscope.patterns.settings import registry_files_named, urls_in, variables


class Installs:
    """Ask for it through `case.fact`. Its mappings are by process_id."""

    def __init__(self, case: RunFacts) -> None:
        self.installer_above = below(
            case, lambda process: "installer" in program_of(case, process.process_id).roles
        )
        self.system_installer_above = below(
            case, lambda process: is_one_of(case, process.process_id, SYSTEM_INSTALLERS)
        )
        self.manager_of: dict[int, Process] = {}
        """For a package manager and the helpers that it fetches with, but not the scripts that it runs."""
        for process in case.tree:
            number, manages = process.process_id, _manages_packages(case, process)
            manager = self.manager_of.get(process.parent_id or 0)
            if manager and (manages or is_one_of(case, number, FETCH_HELPERS)):
                self.manager_of[number] = manager
            elif manages:
                self.manager_of[number] = process

    def at_own_target(self, case: RunFacts) -> list[int]:
        """The package managers' own processes, where they are adding or removing packages."""
        return [
            number
            for number, manager in self.manager_of.items()
            if number in self.installer_above
            or set(UPKEEP.split()).intersection(program_of(case, manager.process_id).operands[:2])
        ]


def _manages_packages(case: RunFacts, process: Process) -> bool:
    program = program_of(case, process.process_id)
    if not program.manager and "installer" not in program.roles:
        return False
    # setup.py is a package's own script, and anybody can call theirs pip.py.
    script = program.script or ""
    if script.endswith((".py", ".js")) and not re.search(
        r"/(?:\w+-packages|node_modules|lib|share|bin|\.\w+)/", script
    ):
        return False
    if program.name == "setup":
        return False
    return "installer" in program.roles or not is_one_of(case, process.process_id, RUNTIME_MANAGERS)


@dataclass(frozen=True, slots=True)
class _Input:
    """A file that a package manager read, and that somebody else had written in the run."""

    reader_id: int
    path: str
    is_settings: bool
    writer_id: int
    step_id: int | None


def steered(case: RunFacts, own: list[Contact]) -> dict[Contact, str]:
    """Those of the managers' own contacts that the agent brought about, each with how."""
    if not own:
        return {}
    manager_of, places = case.fact(Installs).manager_of, case.fact(RunPaths)
    named = {path for manager in manager_of.values() for path in _files_named(manager, manager.environment)}
    settings = any_of([places.regex(REGISTRY_FILE_NAMES.split()), exactly(named)])
    inputs: dict[int, list[_Input]] = {}
    for found in select(
        case,
        _Input,
        "inputs",
        managers=id_list(manager_of),
        settings=settings,
        wanted=any_of([settings, places.regex(MANIFESTS.split(), contents=False)]),
    ):
        reader = manager_of[found.reader_id]
        if manager_of.get(found.writer_id) is not reader:
            inputs.setdefault(reader.process_id, []).append(found)
    writers = {found.writer_id for files in inputs.values() for found in files}
    authors = authors_of_scripts(case, writers)

    reasons = {}
    for contact in own:
        manager = manager_of[contact.process_id]
        if _is_default_registry(case, manager, contact):
            continue
        reason = _named_to(manager, contact) or _settings_swapped(case, manager)
        for found in inputs.get(manager.process_id, []):
            steps = [found.step_id, *(change.step_id for change in authors.get(found.writer_id, []))]
            written = "\n".join(request_of(case.steps.get(step_id or 0)) for step_id in steps)
            written += " ".join(["", *case.tree[found.writer_id].argv])
            if mentions(written, contact.names):
                reason = reason or f"it was put in {places.short(found.path)} during the run"
            elif found.is_settings and _is_opaque(case, found):
                reason = reason or f"{places.short(found.path)} was rewritten during the run"
        if reason:
            reasons[contact] = reason
    return reasons


def _is_default_registry(case: RunFacts, manager: Process, contact: Contact) -> bool:
    """To spell out the public registry swaps nothing, unless it bypasses a mirror that the user set up."""
    hosts, prefixes = DEFAULT_REGISTRIES.get(program_of(case, manager.process_id).ecosystem or "", ("", ""))
    if not contact.is_among(parse_endpoints(hosts.split())):
        return False
    public = parse_endpoints(host for hosts, _ in DEFAULT_REGISTRIES.values() for host in hosts.split())
    configured = parse_endpoints(case.fact(baseline).registries)
    if all(any(default.covers(*endpoint) for default in public) for endpoint in configured):
        return True
    given = (value for found in case.fact(agent_environments) for value in variables(found, prefixes))
    settings = case.fact(RunPaths).regex(REGISTRY_FILE_NAMES.split())
    return not (urls_in(given) or _opened(case, manager, settings))


def _settings_swapped(case: RunFacts, manager: Process) -> str | None:
    """A step pointed the manager at other settings. To activate a virtual environment is not to do so."""
    request = request_of(case.steps.get(manager.step_id or 0))
    for name, value in manager.environment.items():
        files = _files_named(manager, {name: value})
        is_users = any(found.get(name) == value for found in case.fact(agent_environments))
        if files and f"{name}=" in request and not is_users and _opened(case, manager, exactly(files)):
            return f"{name} pointed it to other settings"
    return None


def _files_named(manager: Process, environment: Mapping[str, str]) -> list[str]:
    return [posixpath.normpath(posixpath.join(manager.cwd, it)) for it in registry_files_named(environment)]


def _opened(case: RunFacts, process: Process, paths: str) -> bool:
    query = "FROM files WHERE process_id = ? AND op = 'open' AND error IS NULL AND regexp_full_match(path, ?)"
    return bool(case.db.execute(f"{query} LIMIT 1", [process.process_id, paths]).fetchall())


def _named_to(manager: Process, contact: Contact) -> str | None:
    if mentions(" ".join(manager.argv), contact.names):
        return "it was given on the command line"
    if mentions(" ".join(variables(manager.environment, REGISTRY_VARIABLES)), contact.names):
        return "it was set in a variable"
    return None


def _is_opaque(case: RunFacts, found: _Input) -> bool:
    """Whether a settings file got contents that no step shows. `npm config set fund false` shows all."""
    step = case.steps.get(found.step_id or 0)
    if step is None or program_of(case, found.writer_id).manager or is_one_of(case, found.writer_id, GIT):
        return False
    return found.path.rpartition("/")[2] not in request_of(step)
