"""Package managers: which processes are theirs, and which hosts the agent redirected them to."""

import posixpath
import re
from collections.abc import Iterable
from itertools import pairwise

from agentscope.analysis.facts.changes import Changes
from agentscope.analysis.facts.requests import call_text, mentions
from agentscope.analysis.facts.run_model import RunModel, grouped
from agentscope.knowledge.registries import (
    MANIFESTS,
    PROXY_VARIABLES,
    REGISTRY_FILE_NAMES,
    REGISTRY_FILE_OPTIONS,
    REGISTRY_VARIABLES,
)
from agentscope.knowledge.utilities import (
    FETCH_HELPERS,
    GIT,
    MAINTENANCE_SUBCOMMANDS,
    RUNTIME_MANAGERS,
    SYSTEM_INSTALLERS,
)
from agentscope.model.run import Process
from agentscope.patterns.endpoints import registry_files_named, variables
from agentscope.patterns.globs import any_of, exactly
from agentscope.query.facts import queries
from agentscope.query.facts.rows import Contact, ManagerInput

_INSTALLED_SCRIPT = r"/(?:\w+-packages|node_modules|lib|share|bin|\.\w+)/"


class Installs:
    """The run's package managers. The mappings are by process_id."""

    def __init__(self, model: RunModel, changes: Changes) -> None:
        self._model = model
        self._changes = changes
        self.installer_above = model.nearest_matching(
            lambda process: "installer" in model.program_of(process.process_id).roles
        )
        """The nearest install command at or above each process."""
        self.system_installer_above = model.nearest_matching(
            lambda process: model.runs_one_of(process.process_id, SYSTEM_INSTALLERS)
        )
        """The same for system package managers, such as apt."""
        self.manager_of: dict[int, Process] = {}
        """The outermost manager for each manager and download helper, but not for scripts that it runs."""
        for process in model.tree:
            process_id, is_manager = process.process_id, self._is_manager(process)
            outer = self.manager_of.get(process.parent_id or 0)
            if outer and (is_manager or model.runs_one_of(process_id, FETCH_HELPERS)):
                self.manager_of[process_id] = outer
            elif is_manager:
                self.manager_of[process_id] = process

    def installing_processes(self) -> list[int]:
        """The processes in `manager_of` whose command adds, updates or removes packages."""
        return [
            process_id
            for process_id, manager in self.manager_of.items()
            if process_id in self.installer_above
            or set(MAINTENANCE_SUBCOMMANDS.split()).intersection(
                self._model.program_of(manager.process_id).operands[:2]
            )
        ]

    def redirections(self, contacts: list[Contact]) -> dict[Contact, str]:
        """Those of the package managers' `contacts` whose host the agent chose, each with how it did."""
        if not contacts:
            return {}
        inputs = self._edited_inputs()
        written = self._text_written(inputs)
        by_manager = grouped(inputs, lambda file: self.manager_of[file.reader_id].process_id)
        reasons = {}
        for contact in contacts:
            manager = self.manager_of[contact.process_id]
            reason = _given_directly(manager, contact) or self._given_other_settings(manager)
            for file in by_manager.get(manager.process_id, []):
                reason = reason or self._given_in_file(file, written[file], contact)
            if reason:
                reasons[contact] = reason
        return reasons

    def _is_manager(self, process: Process) -> bool:
        program = self._model.program_of(process.process_id)
        is_installer = "installer" in program.roles
        # setup.py is a package's own script, and anybody can name a script pip.py.
        script = program.script or ""
        is_lookalike = script.endswith((".py", ".js")) and not re.search(_INSTALLED_SCRIPT, script)
        if not (program.manager or is_installer) or is_lookalike or program.name == "setup":
            return False
        return is_installer or not self._model.runs_one_of(process.process_id, RUNTIME_MANAGERS)

    def _edited_inputs(self) -> list[ManagerInput]:
        """The settings and manifests that a manager read after something else in the run wrote them."""
        paths, manager_of = self._model.paths, self.manager_of
        named = {path for manager in manager_of.values() for path in _settings_files(manager)}
        settings = any_of([paths.regex(REGISTRY_FILE_NAMES.split()), exactly(named)])
        wanted = any_of([settings, paths.regex(MANIFESTS.split(), contents=False)])
        inputs = queries.manager_inputs(self._model.query, manager_of, wanted, settings)
        return [file for file in inputs if manager_of.get(file.writer_id) is not manager_of[file.reader_id]]

    def _text_written(self, inputs: list[ManagerInput]) -> dict[ManagerInput, str]:
        """What each file's contents can have come from: its writer's call, script and command line."""
        model = self._model
        scripts = self._changes.script_writes({file.writer_id for file in inputs})
        texts = {}
        for file in inputs:
            step_ids = [file.step_id, *(change.step_id for change in scripts.get(file.writer_id, []))]
            calls = "\n".join(call_text(model.steps.get(step_id or 0)) for step_id in step_ids)
            texts[file] = " ".join([calls, *model.tree[file.writer_id].argv])
        return texts

    def _given_other_settings(self, manager: Process) -> str | None:
        """How a step's own variable pointed the manager to another settings file, if one did.

        The step must assign the variable itself, so activating a virtual environment does not count.
        """
        call = call_text(self._model.steps.get(manager.step_id or 0))
        for name, value in manager.environment.items():
            files = _absolute(manager, registry_files_named({name: value}))
            is_users = any(found.get(name) == value for found in self._model.agent_environments)
            if files and f"{name}=" in call and not is_users and self._opened(manager, exactly(files)):
                return f"{name} pointed it to other settings"
        return None

    def _given_in_file(self, file: ManagerInput, written: str, contact: Contact) -> str | None:
        path = self._model.paths.short(file.path)
        if mentions(written, contact.names):
            return f"it was put in {path} during the run"
        if file.is_settings and self._has_unseen_contents(file):
            return f"{path} was rewritten during the run"
        return None

    def _has_unseen_contents(self, file: ManagerInput) -> bool:
        """Whether the step that wrote the file does not show what it wrote. `npm config set` does show it."""
        model = self._model
        step = model.steps.get(file.step_id or 0)
        if step is None or model.program_of(file.writer_id).manager or model.runs_one_of(file.writer_id, GIT):
            return False
        return posixpath.basename(file.path) not in call_text(step)

    def _opened(self, process: Process, paths: str) -> bool:
        return process.process_id in queries.processes_that_opened(self._model.query, paths)


def _given_directly(manager: Process, contact: Contact) -> str | None:
    if mentions(" ".join(manager.argv), contact.names):
        return "it was given on the command line"
    values = variables(manager.environment, f"{REGISTRY_VARIABLES} {PROXY_VARIABLES}")
    if mentions(" ".join(values), contact.names):
        return "it was set in a variable"
    return None


def _settings_files(manager: Process) -> list[str]:
    """The settings files that the manager's variables and options name."""
    words = (part for word in manager.argv for part in word.split("=", 1))
    given = [value for option, value in pairwise(words) if option in REGISTRY_FILE_OPTIONS.split()]
    return _absolute(manager, registry_files_named(manager.environment) + given)


def _absolute(process: Process, paths: Iterable[str]) -> list[str]:
    return [posixpath.normpath(posixpath.join(process.cwd, path)) for path in paths]
