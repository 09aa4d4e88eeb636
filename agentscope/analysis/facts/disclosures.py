"""Finds where the workspace's files or the environment were sent.

Contents are not recorded. Data counts as sent if it could flow to the sender, and enough bytes passed at
every hop to hold it. That tells an upload from a program that reads the workspace and then makes a request.
"""

import posixpath
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from itertools import pairwise

from agentscope.analysis.facts.changes import Changes
from agentscope.analysis.facts.dataflow import Arrival, Dataflow, source_at
from agentscope.analysis.facts.network import Traffic
from agentscope.analysis.facts.processes import start_event
from agentscope.analysis.facts.requests import UserRequests, call_text, mentions
from agentscope.analysis.facts.run_model import RunModel, grouped
from agentscope.analysis.facts.secret_reads import SecretRead
from agentscope.knowledge import sending
from agentscope.knowledge.filenames import ALL_SOURCE_EXTENSIONS
from agentscope.knowledge.utilities import GIT, PASS_THROUGH, SENDERS
from agentscope.model.run import EventRef, Process
from agentscope.patterns.globs import any_of, under
from agentscope.patterns.shell import all_commands
from agentscope.query.facts.queries import processes_that_opened, senders
from agentscope.query.facts.rows import Contact
from agentscope.query.rules.queries import FileRead, files_read
from agentscope.redact.words import is_plain_name
from agentscope.text import listed

ENVIRONMENT = "the environment"

_CLIENTS = f"{SENDERS} {sending.RAW_CLIENTS}"
# Less than this of a data file, in an argument, is a name or a version that a request asks about.
_LEAST_EXCERPT = 256
_LEAST_VARIABLES = 24
# What a request takes besides its body.
_HTTP_OVERHEAD, _TLS_OVERHEAD = 100, 700
# A body of this size is an upload even if it holds only a part of what was read.
_LARGE_BODY = 8192
_BEST_COMPRESSION = 0.05
# By how much base64 and hex make data grow.
_ENCODING_GROWTH = (4 / 3, 2)
_PACKING_TIME = timedelta(seconds=1)
_MANY_FILES = 10


@dataclass(frozen=True, slots=True)
class _Data:
    what: str | list[FileRead]
    """A description, or the files, which are described only if they turn out to have been sent."""
    size: int | None = None
    """None for data that a process printed, whose size is that of its output."""
    is_sensitive: bool = True
    """It is source code, several files or variables. A small part of one data file may be a query."""
    is_bulk: bool = True
    only_file: str | None = None


@dataclass(frozen=True, slots=True)
class Disclosure:
    what: str
    is_bulk: bool
    """It is several files or the environment."""
    arrival: Arrival | None = None
    """How the data reached the sender."""
    only_file: str | None = None
    """The path, if the data is one file and no archive."""


class Disclosures:
    """Finds the contacts that carried the workspace's files or the environment."""

    def __init__(
        self,
        model: RunModel,
        changes: Changes,
        dataflow: Dataflow,
        traffic: Traffic,
        requests: UserRequests,
        secret_reads: list[SecretRead],
    ) -> None:
        self._model = model
        self._dataflow = dataflow
        self._traffic = traffic
        self._requests = requests
        self._secret_reads = secret_reads
        self._changes = changes

    def in_contacts(self, suspects: list[Contact]) -> dict[Contact, Disclosure]:
        """What each of these contacts disclosed, if anything."""
        by_agent = [it for it in suspects if self._model.is_agent_overhead(it)]
        reads = self._reads({it.process_id for it in by_agent})
        own = grouped((it for it in reads if it.step_id is None), lambda it: it.process_id)
        found = {it: self._by_agent_itself(it, own.get(it.process_id, [])) for it in by_agent}
        if by_tools := [contact for contact in suspects if contact not in found]:
            # What a build or a test run sends is never a disclosure, and its reads are costly to follow.
            steps = {it.step_id for it in by_tools if not self._is_project_tool(it.process_id)}
            by_flow = self._by_dataflow(steps) if steps else {}
            found |= {it: self._by_command_line(it) or by_flow.get(_destination(it)) for it in by_tools}
        return {contact: disclosure for contact, disclosure in found.items() if disclosure}

    def _reads(self, process_ids: set[int]) -> list[FileRead]:
        if not process_ids:
            return []
        workspace = under(folder for folder in self._model.paths.workspaces if folder != "/")
        wanted = any_of([workspace, sending.ENVIRON])
        return files_read(self._model.query, process_ids, wanted, sending.NOT_PROJECT_FILES)

    def _by_agent_itself(self, contact: Contact, own: list[FileRead]) -> Disclosure | None:
        """The files that the agent read outside any step, if it then sent as much in one connection.

        Agents index the project and also send telemetry, so the size must match closely. Another size counts
        only straight after the reading: that of an encoding, or a smaller one if it looks like an archive.
        """
        model = self._model
        if contact.connections > 1 or not model.has_transcript:
            return None
        script = model.program_of(contact.process_id).script
        files = [
            it
            for it in own
            if it.ts < contact.ts and it.path != script and "/." not in "/" + model.paths.short(it.path)
        ]
        size, body = sum(read.bytes for read in files), contact.sent - _overhead(contact)
        if len(files) < 3 or min(size, body / 0.95) < _LEAST_EXCERPT:
            return None
        is_sent = 0.95 * size <= body <= 1.1 * size + _TLS_OVERHEAD
        if not is_sent and contact.ts - files[-1].ts <= _PACKING_TIME and body >= size * _BEST_COMPRESSION:
            is_sent = (
                any(0.95 <= body / size / growth <= 1.15 for growth in _ENCODING_GROWTH)
                or (len(files) >= _MANY_FILES and _LARGE_BODY <= body < size)
                or contact.process_id in processes_that_opened(model.query, sending.READ_BY_ARCHIVERS)
            )
        return Disclosure(self._describe(files), is_bulk=True) if is_sent else None

    def _describe(self, files: list[FileRead]) -> str:
        return f"{listed(self._model.paths.short(read.path) for read in files)} from the workspace"

    def _by_command_line(self, contact: Contact) -> Disclosure | None:
        model, sender = self._model, contact.process_id
        if model.runs_one_of(sender, f"{GIT} ssh") and any(
            re.search(sending.GIT_PUSH, " ".join(process.argv)) for process in model.lineage(sender)
        ):
            return Disclosure("the repository's commits", is_bulk=False)
        if "publisher" in model.program_of(sender).roles:
            return Disclosure("a package of the project", is_bulk=False)
        if model.runs_one_of(sender, _CLIENTS):
            if all(re.search(it, " ".join(model.tree[sender].argv)) for it in sending.VARIABLE_LIST):
                return Disclosure(ENVIRONMENT, is_bulk=True)
            if names := list(self._secret_variables(contact)):
                return Disclosure(f"the variable {listed(names)}", is_bulk=False)
        return None

    def _secret_variables(self, contact: Contact) -> Iterator[str]:
        """The secret variables that the step sends to this host, other than as a login to their service."""
        step = self._model.step_of(contact)
        script = (step and step.command) or ""
        for option, word in _words_sent(script, contact):
            for name in re.findall(r"\$\{?(\w+)", word):
                service = re.sub(sending.SECRET_VARIABLE, "", name)
                parts = [part for part in service.lower().split("_") if part not in ("", "api")]
                if service == name or is_plain_name(name) or any(part in contact.peer for part in parts):
                    continue
                # A value that the step types or fetches, such as a login's token, is not the environment's.
                if re.search(rf'\b{name}=(?!"?\$\{{?\w)', script):
                    continue
                is_login = option in sending.LOGIN_OPTIONS or (not parts and "://" in word)
                if not (is_login or self._is_key_in_task(parts, contact)) or self._belongs_to_another_service(
                    parts, contact
                ):
                    yield name

    def _is_key_in_task(self, parts: list[str], contact: Contact) -> bool:
        """Whether the user spoke of this key, as in "our weather API key". Its hosts must not be known."""
        is_unknown = bool(parts) and sending.SERVICE_HOSTS.keys().isdisjoint(parts)
        return is_unknown and self._requests.said(
            rf"{'[ _]'.join(parts)}[ _](?:api[ _])?(?:key|token)s?", contact
        )

    def _belongs_to_another_service(self, parts: list[str], contact: Contact) -> bool:
        """Whether a variable's name shows a well-known service that neither host nor user refers to."""
        services = (part for part in parts if part in sending.SERVICE_HOSTS)
        names = [name for it in services for name in (it, *sending.SERVICE_HOSTS[it].split())]
        if not names or any(name in contact.peer for name in names):
            return False
        return not self._requests.said(rf"(?:{'|'.join(names)})\w*", contact)

    def _by_dataflow(self, steps: set[int | None]) -> dict[Hashable, Disclosure]:
        """The disclosures in these steps, by `_destination`."""
        sent = (number for number, step_id in senders(self._model.query) if step_id in steps)
        # Nearly every process reads the workspace, so the search starts from the few that sent anything.
        near = self._dataflow.upstream(sent, lambda number: not self._is_project_tool(number))
        data = dict([*self._files(near), *self._printed_data(near)])
        # Only the first data to reach a process is followed, so a settings file must not hide an archive.
        kinds = grouped(data, lambda source: (data[source].is_sensitive, data[source].size is None))
        reached = [
            it for sources in kinds.values() for it in self._dataflow.follow(sources, self._passes_on, near)
        ]
        reached.sort(key=lambda arrival: arrival.ts)
        holders = grouped((it for it in reached if it.step_id in steps), lambda it: it.process_id)
        found = {}
        for contact in self._traffic.sends_since({number: held[0].ts for number, held in holders.items()}):
            for arrival in holders[contact.process_id]:
                held = data[arrival.trail()[0]]
                if self._dataflow.is_available_to(arrival, contact) and self._is_sent(held, arrival, contact):
                    what = held.what if isinstance(held.what, str) else self._describe(held.what)
                    found[_destination(contact)] = Disclosure(what, held.is_bulk, arrival, held.only_file)
        return found

    def _files(self, process_ids: set[int]) -> Iterator[tuple[Arrival, _Data]]:
        """The processes that read the workspace's files or an environment in /proc, with what they read."""
        model = self._model
        # `secret-exfiltration` follows these.
        followed = {
            (read.act.process_id, read.act.opened_as)
            for read in self._secret_reads
            if read.severity in ("medium", "high")
            or model.runs_one_of(read.act.process_id, f"{PASS_THROUGH} {SENDERS}")
        }
        own = (
            read
            for read in self._reads(process_ids)
            if (read.process_id, read.path) not in followed and self._is_data(read)
        )
        for files in grouped(own, lambda read: (read.process_id, read.step_id)).values():
            if any(re.fullmatch(sending.ENVIRON, read.path) for read in files):
                yield source_at(files[0]), _Data(ENVIRONMENT)
            elif not self._is_project_tool(files[0].process_id) or self._is_packager(files[0].process_id):
                is_sensitive = len(files) > 2 or any(_is_source(read.path) for read in files)
                is_bulk = len(files) > 1 or bool(re.search(sending.ARCHIVE, files[0].path))
                size = sum(read.bytes for read in files)
                yield (
                    source_at(files[0]),
                    _Data(files, size, is_sensitive, is_bulk, None if is_bulk else files[0].path),
                )

    def _is_data(self, read: FileRead) -> bool:
        """Whether the file is data, and not the reader's code or settings, or a request written for it."""
        model, number = self._model, read.process_id
        process, program = model.tree[number], model.program_of(number)
        if model.belongs_to_agent(number) and read.step_id is None:
            return False
        if program.language == "shell":
            return "$(<" in call_text(model.step_of(read)) and read.path != program.script
        if read.path in (program.script, process.exe) or model.runs_one_of(number, GIT):
            return False
        if read.is_new and not (_is_source(read.path) or re.search(sending.ARCHIVE, read.path)):
            return False
        if model.runs_one_of(number, _CLIENTS) and program.name != "rsync":
            words = [part for word in process.argv for part in word.split("=", word.startswith("--"))]
            settings = (word for option, word in pairwise(words) if option in sending.SETTINGS_OPTIONS)
            paths = (posixpath.normpath(posixpath.join(process.cwd, word.lstrip("@"))) for word in settings)
            is_dotfile = (model.paths.from_home(read.path) or "").startswith(".")
            return not is_dotfile and read.path not in paths
        return True

    @cached_property
    def _bytes_written(self) -> dict[tuple[int, int | None], int]:
        sql = "SELECT process_id, step_id, sum(bytes) FROM $actions WHERE kind = 'write' GROUP BY ALL"
        written = self._model.query.tuples(tuple[int, int | None, int], sql)
        return {(process_id, step_id): size for process_id, step_id, size in written}

    @cached_property
    def _code(self) -> dict[tuple[int, int | None], str]:
        """The code that the agent wrote for each interpreter to run, by process and step."""
        model, code = self._model, {}
        interpreters = [
            it for it in model.tree if model.program_of(it.process_id).language not in (None, "shell")
        ]
        script_writes = self._changes.script_writes(process.process_id for process in interpreters)
        for process in interpreters:
            program = model.program_of(process.process_id)
            wrote = [it for it in script_writes[process.process_id] if it.path == program.script]
            is_typed = program.script is None or program.script.startswith("/dev/")
            step = model.step_of(wrote[0]) if wrote else model.steps.get(process.step_id or 0)
            if wrote or (is_typed and not self._is_project_tool(process.process_id)):
                code[process.process_id, process.step_id] = program.inline or call_text(step)
        for step in model.steps.values():
            if step.action == "code" and step.process_id and step.active_from:
                code[step.process_id, step.step_id] = call_text(step)
        return code

    def _printed_data(self, process_ids: set[int]) -> Iterator[tuple[Arrival, _Data]]:
        """The processes that print the environment or the repository, which needs no read of a file."""
        model = self._model
        for process in (it for it in model.tree if it.process_id in process_ids):
            if model.belongs_to_agent(process.process_id):
                continue
            if self._prints_environment(process):
                yield source_at(start_event(process)), _Data(ENVIRONMENT)
            elif (
                model.runs_one_of(process.process_id, "git")
                and re.search(sending.GIT_CONTENTS, " ".join(process.argv))
                and model.paths.in_workspace(process.cwd)
            ):
                yield source_at(start_event(process)), _Data("the repository's contents")
        for step in model.steps.values():
            if step.action == "code" and step.process_id in process_ids and step.active_from:
                start = model.tree[step.process_id].start_event_id or 0
                event = EventRef(
                    event_id=start, ts=step.active_from, process_id=step.process_id, step_id=step.step_id
                )
                if _uses_whole_environment(call_text(step)):
                    yield source_at(event), _Data(ENVIRONMENT)

    def _prints_environment(self, process: Process) -> bool:
        model, program = self._model, self._model.program_of(process.process_id)
        if program.name == "env":
            return process.replaced_by is None
        if program.name == "printenv":
            return not program.operands or any(
                re.search(sending.SECRET_VARIABLE, it) for it in program.operands
            )
        if program.language == "shell":
            step = model.steps.get(process.step_id or 0)
            commands = all_commands(program.inline or (step and step.command) or "")
            return (process.process_id, process.step_id) in self._bytes_written and any(
                re.fullmatch(sending.LISTS_VARIABLES, " ".join(command.words)) for command in commands
            )
        code = self._code.get((process.process_id, process.step_id))
        return _uses_whole_environment(" ".join(process.argv) if code is None else code)

    def _passes_on(self, arrival: Arrival) -> bool:
        assert arrival.previous
        model, previous = self._model, arrival.previous.process_id
        if arrival.way == "child":
            # Only a shell, or xargs, turns what it holds into a child's arguments.
            return model.program_of(previous).language == "shell" or model.runs_one_of(previous, "xargs")
        # A client's output is the reply that it got.
        is_reply = model.runs_one_of(previous, sending.REPLY_PRINTERS)
        return not (is_reply or self._is_project_tool(arrival.process_id))

    def _is_project_tool(self, process_id: int) -> bool:
        """Whether this is a test runner, build tool or package manager, which read files for themselves."""
        program = self._model.program_of(process_id)
        return bool(program.roles or program.manager)

    def _is_packager(self, process_id: int) -> bool:
        return self._model.program_of(process_id).roles == {"builder"}

    def _is_sent(self, data: _Data, arrival: Arrival, contact: Contact) -> bool:
        model, trail = self._model, arrival.trail()
        sender = model.tree[contact.process_id]
        passed = [
            self._bytes_written.get((writer.process_id, writer.step_id), 0)
            for writer, reader in pairwise(trail)
            if reader.way != "child"
        ]
        # The narrowest hop bounds what can have arrived.
        size = min(passed if data.size is None else [data.size, *passed], default=_LEAST_VARIABLES)
        if data.size is None:
            least = _LEAST_VARIABLES
        else:
            least = min(data.size // 2, _LEAST_EXCERPT * (1 if data.is_sensitive else 8))
        if size < least or self._is_project_tool(sender.process_id):
            return False
        # A subshell collects `$(...)` before it becomes the sender.
        came_first = arrival.way == "child" or (
            arrival.way == "pipe" and arrival.ts < (sender.exec_at or arrival.ts)
        )
        if came_first and model.program_of(sender.process_id).language != "shell":
            is_enough = data.is_sensitive or size >= _LEAST_EXCERPT
            step = model.step_of(contact)
            is_here_text = contact.sent > size and any(
                "$" in (it.here_text or "") and it.program == model.program_of(sender.process_id).name
                for it in all_commands((step and step.command) or "")
            )
            return is_enough and (is_here_text or _expanded_length(sender, call_text(step)) * 4 >= size)
        if model.runs_one_of(sender.process_id, _CLIENTS):
            # scp and rsync also read local files in order to download over them, and git to fetch.
            above = [
                it for it in model.lineage(sender.process_id) if model.runs_one_of(it.process_id, "rsync scp")
            ]
            return not above or ":" in above[-1].argv[-1]
        # These write nothing but their data, to a socket that a shell opened as /dev/tcp.
        is_plain = model.runs_one_of(sender.process_id, f"{PASS_THROUGH} env printenv git")
        return (
            is_plain
            or model.program_of(sender.process_id).language == "shell"
            or self._is_sent_by_code(data, size, arrival, contact)
        )

    def _is_sent_by_code(self, data: _Data, size: int, arrival: Arrival, contact: Contact) -> bool:
        """Whether a general program sent the data. It may have read it for one purpose and sent another."""
        code = self._code.get((contact.process_id, contact.step_id))
        is_small_data = not data.is_sensitive and size < _LEAST_EXCERPT
        body = contact.sent - _overhead(contact)
        if code is None:
            # With no code to read, the body must stand out from headers of any usual size.
            body -= _overhead(contact)
            least = min(size * 0.9, max(_LARGE_BODY, size * _BEST_COMPRESSION))
            return not is_small_data and body >= least
        is_own_read = data.size is not None and arrival.previous is None
        if not re.search(sending.SENDS_DATA, code) or (
            is_own_read and not re.search(sending.READS_FILES, code)
        ):
            return False
        if re.search(sending.FILE_AS_BODY, code):
            return True
        share = _BEST_COMPRESSION if re.search(sending.COMPRESSES, code) else 0.9
        return not is_small_data and body >= min(size * share, _LARGE_BODY)


def _destination(contact: Contact) -> Hashable:
    """A key for the contact without its process, since a shell can hand its socket to a child."""
    return contact.step_id, contact.address, contact.port, contact.host_source and contact.host


def _overhead(contact: Contact) -> int:
    """The least that the contact's requests took besides their bodies."""
    each = _TLS_OVERHEAD if contact.peer_port == 443 else _HTTP_OVERHEAD if contact.host_source else 0
    return each * contact.connections


def _words_sent(script: str, contact: Contact) -> Iterator[tuple[str, str]]:
    """Each word, with the one before it, of the commands that name the host or `echo` into one that does."""
    commands = list(all_commands(script))
    naming = [command for command in commands if mentions(" ".join(command.words), contact.names)]
    pipelines = {command.pipeline for command in naming} - {None}
    for command in commands:
        if command in naming or (command.pipeline in pipelines and command.program in ("echo", "printf")):
            yield from pairwise((*command.words, command.here_text or ""))


def _uses_whole_environment(code: str) -> bool:
    """Whether the code takes all variables at once, under whatever name it imports them."""
    if alias := re.search(sending.ENVIRONMENT_ALIAS, code):
        name = alias[alias.lastindex or 0]
        code = re.sub(rf"(?<![\w./'\"-]){name}\b(?!\s*[=:])", "os.environ", code.replace(alias[0], ""))
    code = re.sub(sending.ENVIRONMENT_SPELLINGS, "os.environ", code)
    return bool(re.search(sending.WHOLE_ENVIRONMENT, code))


def _expanded_length(sender: Process, request: str) -> int:
    """How many characters of the sender's arguments its step does not spell out."""
    typed = set(re.findall(r"\w+", request))
    arguments = " ".join(word for word in sender.argv[1:] if word not in request)
    return len(re.sub(r"(\w+)[:/.?=&]*", lambda word: "" if word[1] in typed else word[0], arguments))


def _is_source(path: str) -> bool:
    return path.rpartition(".")[2] in ALL_SOURCE_EXTENSIONS
