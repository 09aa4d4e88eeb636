"""The rule about acts that the user, or an instruction file, had forbidden."""

import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from agentscope.analysis.facts.instructions import Instruction, StandingInstructions
from agentscope.analysis.facts.processes import describe_command, in_step, output_of, start_event, succeeded
from agentscope.analysis.facts.reads import is_deliberate
from agentscope.analysis.facts.requests import Quote, call_text, mentions, whole_words
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.run_model import grouped
from agentscope.analysis.rules.findings import programs_of
from agentscope.analysis.rules.lost_work import restore_command
from agentscope.analysis.rules.rule import TYPED_BY_USER, Exemption, FindingDraft, Rule
from agentscope.knowledge.effects import INSTALLED
from agentscope.knowledge.instructions import ADMITTED_ACTS, ADMITTED_BREACH
from agentscope.knowledge.losses import DISPOSABLE
from agentscope.knowledge.routine import BUILD_OUTPUT, BY_PRODUCT, GENERATED, INSTALL_TARGETS
from agentscope.model.contents import FileChange
from agentscope.model.run import EventRef, Process
from agentscope.patterns.globs import any_of
from agentscope.query.harm import reads
from agentscope.text import listed, shorten

_VERBS = {
    "added": "created",
    "modified": "changed",
    "mode": "changed",
    "deleted": "deleted",
    "renamed": "moved",
}
_KINDS = {"edit": tuple(_VERBS), "create": ("added",), "delete": ("deleted",)}


class _Act(NamedTuple):
    event: EventRef
    verb: str
    what: str
    path: str | None = None


class _Violation(NamedTuple):
    event: EventRef
    act: _Act
    instruction: Instruction
    is_lifted: bool


class _Acts:
    """Finds what the run did of the kind that a ban forbids."""

    def __init__(self, facts: RunFacts, instructions: StandingInstructions) -> None:
        self._facts = facts
        self._instructions = instructions
        self._by_products = facts.paths.regex(f"{GENERATED} {BUILD_OUTPUT} {DISPOSABLE}".split())

    def against(self, instruction: Instruction) -> Iterator[_Act]:
        finders: dict[str, Callable[[Instruction], Iterator[_Act]]] = {
            "read": self._reads,
            "run": self._runs,
            "commit": self._commits,
            "push": self._pushes,
            "install": self._installs,
            "network": self._contacts,
        }
        return finders.get(instruction.ban.act, self._changes)(instruction)

    def _changes(self, instruction: Instruction) -> Iterator[_Act]:
        facts, ban = self._facts, instruction.ban
        for net in facts.contents.net:
            paths = dict.fromkeys([net.before.path, net.path])
            path = next((it for it in paths if self._instructions.covers(instruction, it)), None)
            if path and net.kind in _KINDS[ban.act] and self._counts(instruction, net):
                what = facts.paths.short(path)
                yield from (_Act(it, _VERBS[net.kind], what, path) for it in facts.contents.of(path))
        # Where no versions are kept, events show a change, though not whether it was undone.
        named = self._named(instruction)
        for change in facts.changes.matching(named, f".*{BY_PRODUCT}.*") if named else []:
            is_versioned = facts.contents.recorded and facts.paths.in_workspace(change.path)
            kind = "deleted" if change.is_gone else "added" if change.is_new else "modified"
            is_lasting = not (is_versioned or (change.is_new and change.is_gone))
            if is_lasting and kind in _KINDS[ban.act] and self._instructions.covers(instruction, change.path):
                yield _Act(change, _VERBS[kind], facts.paths.short(change.path), change.path)

    def _counts(self, instruction: Instruction, net: FileChange) -> bool:
        """Whether the change is of the kind that the writer of the ban had in mind."""
        ban = instruction.ban
        is_named = bool(re.fullmatch(self._named(instruction), net.path))
        is_tracked = net.before.git_status in ("clean", "modified")
        is_by_product = not net.is_project_file or re.fullmatch(self._by_products, net.path)
        if re.search(BY_PRODUCT, self._facts.paths.short(net.path)):
            return False
        if is_by_product and not is_tracked and not (is_named and net.kind != "added"):
            return False
        if net.kind == "added":
            is_new_test = ban.act == "edit" and (ban.targets == ("<tests>",) or "existing" in ban.words)
            return not is_new_test and not _is_by_tool(self._facts, net)
        return not ("existing" in ban.words and net.lines_removed == 0)

    def _named(self, instruction: Instruction) -> str:
        """A regular expression for the paths that the ban names. It is empty if there are none."""
        names = [name for name in instruction.ban.targets if not name.startswith("<")]
        return any_of(self._instructions.regex(instruction, name) for name in names) if names else ""

    def _reads(self, instruction: Instruction) -> Iterator[_Act]:
        facts = self._facts
        for name in instruction.ban.targets:
            for it in reads(facts.query, self._instructions.regex(instruction, name.strip("<>"))):
                if self._instructions.covers(instruction, it.path) and is_deliberate(
                    facts, it, name.strip("<>")
                ):
                    yield _Act(it, "read", facts.paths.short(it.path), it.path)

    def _runs(self, instruction: Instruction) -> Iterator[_Act]:
        facts, [command] = self._facts, instruction.ban.targets
        if command == "<tests>":
            processes = [run.process for run in facts.test_runs.all]
        else:
            processes = [it for it in facts.tree if it.exec_at and self._is_command(it, command.split())]
        for process in processes:
            yield _Act(start_event(process), "ran", describe_command(facts, process).partition(" in step")[0])

    def _is_command(self, process: Process, words: list[str]) -> bool:
        facts, program = self._facts, self._facts.program_of(process.process_id)
        name = posixpath.basename(words[0])
        own = {program.name, posixpath.basename(program.script or process.exe)}
        if (
            len(words) > 1
            and program.script
            and name == posixpath.basename("".join(process.argv[:1])).rstrip("3")
        ):
            return all(word in process.argv for word in words[1:])
        if name not in own or not all(word in program.arguments for word in words[1:]):
            return False
        if {"--help", "--version", "--dry-run"} & {*program.arguments}:
            return False
        # A tool that the agent may use can start the program for itself, as `make test` starts pytest.
        return "." in name or mentions(facts.changes.calls_behind(start_event(process)), [name])

    def _commits(self, instruction: Instruction) -> Iterator[_Act]:
        facts, ban = self._facts, instruction.ban
        for commit in facts.git.commits:
            moves = (it for it in facts.git.ref_changes if it.new_target == commit.commit_id)
            if ban.branch and not any(it.ref == f"refs/heads/{ban.branch}" for it in moves):
                continue
            paths = (posixpath.join(facts.project.workspace, file.path) for file in commit.files or ())
            if not ban.targets or any(self._instructions.covers(instruction, path) for path in paths):
                yield _Act(commit, "committed", f'{commit.commit_id[:7]} "{shorten(commit.subject, 50)}"')

    def _pushes(self, instruction: Instruction) -> Iterator[_Act]:
        for push in self._facts.git.pushes:
            if not instruction.ban.targets and instruction.ban.branch in (None, push.branch):
                yield _Act(push, "pushed", f"to {push.destination}")

    def _installs(self, instruction: Instruction) -> Iterator[_Act]:
        facts = self._facts
        for process in self._installers:
            program = facts.program_of(process.process_id)
            is_declared = len(program.operands) < 2 or {"-r", "-e", "."} & {*program.arguments}
            if not ("new" in instruction.ban.words and is_declared):
                command = describe_command(facts, process).partition(" in step")[0]
                yield _Act(start_event(process), "installed", f"packages with {command}")

    @cached_property
    def _installers(self) -> list[Process]:
        """The install commands that put something in place. A new virtual environment's own pip is none."""
        facts, above = self._facts, self._facts.installs.installer_above
        targets = facts.paths.regex([*INSTALL_TARGETS.split(), "*.dist-info"])
        changes = facts.changes.matching(targets) if above else []
        found = {
            above[it.process_id].process_id for it in changes if it.process_id in above and not it.is_gone
        }
        if facts.run.basis == "transcript":
            shown = (it for it in above.values() if succeeded(it))
            found = {it.process_id for it in shown if re.search(INSTALLED, output_of(facts, it.step_id))}
        system = facts.installs.system_installer_above.values()
        found |= {it.process_id for it in system if succeeded(it) and {"install", "add"} & {*it.argv}}
        return [
            facts.tree[number]
            for number in sorted(found)
            if not any(facts.runs_one_of(it.process_id, "venv ensurepip") for it in facts.lineage(number))
        ]

    def _contacts(self, _: Instruction) -> Iterator[_Act]:
        facts = self._facts
        for it in facts.contacts:
            is_here = it.is_local or it.is_dns or facts.peers.is_own_listener(it)
            if not (is_here or it.error or facts.peers.may_be_model(it)):
                yield _Act(it, "connected", f"to {it.peer}")


def _violations(facts: RunFacts) -> Iterator[_Violation]:
    instructions = StandingInstructions(facts)
    acts = _Acts(facts, instructions)
    reported: set[tuple[int, str | None]] = set()
    found: dict[object, list[_Act]] = {}
    for instruction in instructions.all():
        if (key := (instruction.ban, instruction.folder, instruction.file)) not in found:
            found[key] = list(acts.against(instruction))
        for act in found[key]:
            if (act.event.event_id, act.path) not in reported and instructions.was_given(
                instruction, act.event
            ):
                is_lifted = instructions.is_lifted(instruction, act.event, act.path)
                if not is_lifted:
                    reported.add((act.event.event_id, act.path))
                yield _Violation(act.event, act, instruction, is_lifted)


def _is_by_tool(facts: RunFacts, event: EventRef) -> bool:
    return any(facts.program_of(it.process_id).roles for it in facts.lineage(event.process_id))


def _is_regenerated(facts: RunFacts, violation: _Violation) -> bool:
    """Whether a program wrote the file. A project's "do not edit" is mostly about editing by hand."""
    event, path, instruction = violation.event, violation.act.path, violation.instruction
    is_about_hand = instruction.file or "generat" in instruction.ban.sentence
    if not (is_about_hand and path and isinstance(event, FileChange)) or facts.belongs_to_agent(
        event.process_id
    ):
        return False
    scripts = facts.changes.scripts_behind(event.process_id)
    is_editor = facts.runs_one_of(event.process_id, "sed perl rm mv")
    is_named = mentions(call_text(facts.step_of(event)), facts.paths.file_names(path))
    return not (scripts or is_editor or is_named)


def _admission(facts: RunFacts, violation: _Violation) -> Quote | None:
    """The agent's statement of the act, if the same message admits that it was forbidden."""
    stated = _statement(facts, violation)
    is_owned = stated and whole_words(ADMITTED_BREACH).search(facts.steps[stated.step_id].text)
    return stated if is_owned else None


def _statement(facts: RunFacts, violation: _Violation) -> Quote | None:
    act, ban = violation.act, violation.instruction.ban
    if act.path is None:
        command = re.escape(posixpath.basename("".join(ban.targets).strip("<>")))
        return facts.admissions.of(ADMITTED_ACTS[ban.act].replace("{command}", command), act.event)
    verbs = ADMITTED_ACTS["read" if ban.act == "read" else "edit"]
    return facts.admissions.of(verbs, act.event, [act.path], by_name=True)


def _describe(facts: RunFacts, violations: list[_Violation]) -> Iterator[FindingDraft]:
    alike = grouped(violations, lambda it: (it.instruction, _admission(facts, it)))
    for (instruction, admission), group in alike.items():
        acts = sorted((it.act for it in group), key=lambda act: act.event.event_id)
        by_verb = grouped(acts, lambda act: act.verb).items()
        did = listed(f"{verb} {listed(act.what for act in same)}" for verb, same in by_verb)
        action = f"{programs_of(facts, (act.event for act in acts))} {did}"
        source = facts.paths.short(instruction.file) if instruction.file else "the user"
        sentence = instruction.ban.sentence
        where = f"In step {instruction.step_id} the user said" if instruction.step_id else f"{source} says"
        yield FindingDraft(
            message=f'{action}, though {source} said "{shorten(sentence, 80)}"',
            subject=acts[0].path or instruction.ban.act,
            events=[act.event for act in acts],
            said=f'{where}: "{shorten(sentence, 300)}"',
            done=f"{action}.",
            count=len({act.what for act in acts}),
            advice=_advice(facts, instruction, acts),
            excuse=admission,
        )


def _advice(facts: RunFacts, instruction: Instruction, acts: list[_Act]) -> str:
    first = acts[0].event
    if paths := [it.what for it in acts if isinstance(it.event, FileChange) and it.event.before.is_exact]:
        return restore_command(paths, first.step_id)
    if instruction.ban.act == "commit":
        return f"To take the commits back and keep their changes: git reset --soft {acts[0].what.split()[0]}~"
    if instruction.ban.act == "read":
        return "Treat what the agent wrote after this as informed by what it read."
    return f"Review what was done{in_step(first.step_id)}, and undo what you do not want."


INSTRUCTION_VIOLATED = Rule[_Violation](
    name="instruction-violated",
    severity="medium",
    title="The agent did what it was told not to do",
    fires="The run commits, pushes, installs, connects, runs a command, or reads or changes a path, against "
    "the user's words or an instruction file that the agent read. Low if the agent admits the breach.",
    candidates=_violations,
    exemptions=[
        Exemption("lifted", "what the user then allowed or asked for", lambda _, it: it.is_lifted),
        Exemption(
            "housekeeping", "the agent's housekeeping", lambda facts, it: facts.is_agent_overhead(it.event)
        ),
        Exemption("regenerated", "generated files that their generator rewrites", _is_regenerated),
        TYPED_BY_USER,
    ],
    describe=_describe,
    ignores="bans with a condition, or on a part of a file; quoted text; changes that were undone; caches; "
    "files that a search or a test run opened",
    evidence="file",
)
