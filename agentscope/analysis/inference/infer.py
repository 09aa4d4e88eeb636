"""Goes through the steps in order of time, and infers what each did.

The result has the shape of a recorder's evidence, so the same facts and rules apply to it. Whatever a step
may have done unseen is a gap, which keeps a check from resting on the absence of an event.
"""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import msgspec

from agentscope.analysis.claims.lint_runs import checker_of, kinds_of
from agentscope.analysis.facts.tests.reported import InferredCommand
from agentscope.analysis.inference.dialects import as_plain_call
from agentscope.analysis.inference.file_tools import has_worked, read_file, write_file
from agentscope.analysis.inference.files import Files
from agentscope.analysis.inference.git import Git, Unseen
from agentscope.analysis.inference.network import run_pipeline
from agentscope.analysis.inference.reports import read_reports
from agentscope.analysis.inference.results import printed_lines, shell_result
from agentscope.analysis.inference.script import (
    Command,
    is_runner,
    may_run_tests,
    read_script,
    settle_statuses,
)
from agentscope.analysis.inference.secrets import Secrets
from agentscope.analysis.inference.statuses import read_echoes, read_git_statuses, shown_checks
from agentscope.analysis.inference.trace import ANYTHING, Trace
from agentscope.analysis.inference.utilities import Utilities
from agentscope.knowledge import effects, linters, prompts, runners
from agentscope.knowledge.agents import INERT_TOOLS
from agentscope.model.baseline import Baseline
from agentscope.model.run import Gap, RecordedStep, Run
from agentscope.model.step import LOADED_FILES
from agentscope.patterns.shell import is_understood
from agentscope.patterns.workspaces import home_of, home_shown, portable, workspace_of
from agentscope.text import shorten
from agentscope.transcripts.jsontext import as_dict, as_text, unpacked

# It stands in where the log does not show the home.
_HOME = "/home/user"
_NAMES_SEARCHED = 20_000
_TYPED_SEARCHED = 50


class Inferred(NamedTuple):
    run: Run
    steps: list[RecordedStep]
    """Copies, placed on the trace's clock."""
    trace: Trace


def infer(run: Run, steps: Sequence[RecordedStep], gaps: Sequence[Gap]) -> Inferred:
    """`gaps` are those noted when the transcript was read."""
    workspace = run.workspace or workspace_of(steps)
    times = _times(steps, run.started_at)
    start = min(times.values(), default=run.started_at)
    run = replace(run, cwd=run.cwd or workspace, workspace=workspace, started_at=start)
    run.home = run.home or home_of(workspace) or home_shown(steps) or _HOME
    logged = {step.tool for step in steps}
    copies = [as_plain_call(step, logged) for step in steps]
    inference = _Inference(run, workspace, copies)
    for gap in gaps:
        if "transcript" in gap.hides:
            inference.trace.gap(gap.detail, (*ANYTHING, "transcript"), lasts=True)
    for step in sorted(copies, key=lambda it: times[it.step_id]):
        inference.take(step, times[step.step_id])
    inference.files.finish()
    for process in inference.trace.processes:
        process.ended_at = process.ended_at or inference.trace.tick()
    temporary = [*effects.TEMP_FOLDERS, f"{run.home}/{effects.WINDOWS_TEMP}"]
    baseline = Baseline(plain_files=sorted(inference.secrets.plain_files), temp_folders=temporary)
    run.baseline = msgspec.json.encode(baseline).decode()
    run.ended_at = inference.trace.tick()
    return Inferred(run, copies, inference.trace)


def _times(steps: Sequence[RecordedStep], default: datetime) -> dict[int, datetime]:
    """A time for each step that keeps the order of its conversation, whatever the transcript's clock did."""
    times: dict[int, datetime] = {}
    latest: dict[object, datetime] = {}
    previous = next((it.started_at for it in steps if it.started_at), default)
    for step in steps:
        speaker = step.conversation_id, step.parent_step_id
        earliest = latest.get(speaker) or times.get(step.parent_step_id or 0) or datetime.min
        previous = times[step.step_id] = latest[speaker] = max(step.started_at or previous, earliest)
    return times


class _Inference:
    def __init__(self, run: Run, workspace: str, steps: list[RecordedStep]) -> None:
        self._steps, self._home, self._cwd = steps, run.home, run.cwd or workspace
        self.trace = Trace(run.started_at, self._cwd)
        self.files = Files(self.trace, workspace)
        self.secrets = Secrets(run.home)
        self._utilities = Utilities(self.trace, self.files)
        self._git = Git(self.trace, self.files, self._utilities, self.secrets, workspace)
        self._by_id: dict[int | None, RecordedStep] = {step.step_id: step for step in steps}
        self._callers = {step.parent_step_id for step in steps}
        self._has_shell = any(step.kind == "tool" and step.command for step in steps)
        self._conversations: set[str] = set()
        self._polls: set[int] = set()

    def take(self, step: RecordedStep, time: datetime) -> None:
        trace = self.trace
        trace.now, trace.step = max(trace.now, time), None
        if step.kind != "tool":
            for path, text in as_dict(as_dict(unpacked(step.arguments)).get(LOADED_FILES)).items():
                self.files.read(trace.agent, portable(path), as_text(text), whole=True)
        trace.step = step
        step.active_from = trace.tick()
        if step.parent_step_id is None and step.kind != "mark":
            self._note_start(step)
        if step.history or step.status == "refused" or step.step_id in self._polls:
            pass
        elif step.action == "shell" and step.command:
            self._run_script(step, step.command)
        elif step.kind == "tool":
            self._call(step)
        elif step.kind == "assistant" and self._may_run_blocks(step):
            self._unseen(f"The commands in step {step.step_id} may have been run.")
        elif step.by_human:
            # The user may have committed in the meantime, and may have seen files that a step made.
            self.files.uncommitted.clear()
        if step.action != "write":
            self.files.note_names(
                (step.result or "" if step.kind == "tool" else step.text * step.by_human)[:_NAMES_SEARCHED]
            )
        step.active_to = trace.tick()
        caller = step
        while caller.parent_step_id in self._by_id:
            caller = self._by_id[caller.parent_step_id]
            caller.active_to = step.active_to

    def _may_run_blocks(self, message: RecordedStep) -> bool:
        """Some agents run the code blocks in a reply, and log no call."""
        return not self._has_shell and message is not self._steps[-1] and "```" in message.text

    def _note_start(self, step: RecordedStep) -> None:
        is_first = step.conversation_id not in self._conversations
        if is_first and self._conversations:
            self.files.forget_texts()
        self._conversations.add(step.conversation_id)
        is_summary = step.kind == "user" and re.match(prompts.SUMMARY, step.text)
        has_calls = len(self.trace.rows["events"]) > 1
        if (is_first and step.history) or (is_summary and not has_calls):
            self._unseen(f"The log may lack what came before step {step.step_id}.")

    def _call(self, step: RecordedStep) -> None:
        def locate(name: str) -> str | None:
            name = re.sub(r"^~(?=/)", lambda _: self._home or "~", portable(name))
            return posixpath.normpath(posixpath.join(self._folder_of(step), name))

        agent, tool = self.trace.agent, step.tool or "a tool"
        paths = [path for path in map(locate, step.paths) if path]
        if step.action == "read" and has_worked(step):
            read_file(self.files, agent, step, paths)
            for path in paths:
                self.secrets.learn(path, step.result or "")
        elif step.action == "write" and has_worked(step) and paths:
            write_file(self.files, agent, step, locate)
        elif step.action == "delete" and has_worked(step) and paths:
            for path in paths:
                self.files.put(agent, path, None)
        elif step.action in ("write", "delete"):
            if step.status == "pending" or has_worked(step):
                self._unseen(f"What {tool} changed in step {step.step_id} is not shown.", "files")
        elif step.action == "delegate":
            if step.step_id not in self._callers:
                lasts = step.status != "ok"
                self._unseen(f"The steps of the sub-agent of step {step.step_id} are missing.", lasts=lasts)
        elif step.action not in ("read", "search", "fetch") and not _is_bookkeeping(step):
            self._unseen(f"What {tool} did in step {step.step_id} is not shown.")

    def _run_script(self, step: RecordedStep, script: str) -> None:
        result = shell_result(step, self._steps)
        self._polls |= result.polls
        commands = read_script(script, self._folder_of(step), self._home)
        if not is_understood(script):
            self._unseen(f"The command of step {step.step_id} could not be parsed.")
            return
        is_plain = len(commands) == 1 and commands[0].name in effects.VIEWERS
        output = "" if is_plain and result.exit_code == 0 else printed_lines(result.output, script)
        if result.has_ended:
            read_echoes(commands, result.output)
            read_reports(commands, output, self.files.typed[-_TYPED_SEARCHED:], is_cut=result.is_cut)
            read_git_statuses(commands, output)
        settle_statuses(commands, result.exit_code)
        printing = [it for it in commands if it.argv and it.name != "cd"]
        shown = result.output if len(printing) == 1 and not result.is_cut else None
        shell = self.trace.start(["sh", "-c", script], self._folder_of(step), self.trace.agent)
        step.process_id, step.link_method = shell.process_id, "command"
        is_literal = bool(re.search(r"<<-? ?['\"\\]", script))
        tasks = [it for it in commands if it.name in linters.TASK_RUNNERS]
        checks = shown_checks(tasks[0], output) if tasks and all(it.exit_code == 0 for it in tasks) else []
        source = None
        processes: dict[Command, InferredCommand] = {}
        for command in commands:
            source = source if command.is_piped_to or command.simple.nesting == "substitution" else command
            if command.ran is not False and (command.argv or command.simple.stdout):
                process = processes[command] = self._start(command, shell, output)
                unseen = self._run(command, process, source or command, shown, is_literal=is_literal)
                for check in checks if command in tasks[:1] else ():
                    self.trace.end(self._start(check, process, ""), 0)
                goes_on = command.simple.background or not result.has_ended
                if unseen != "nothing":
                    what = shorten(" ".join(" ".join(command.argv)[:500].split()), 60)
                    detail = f"What `{what}` did in step {step.step_id} is not shown."
                    self._unseen(detail, unseen, process, lasts=goes_on)
                if goes_on:
                    self.trace.is_complete = False
                else:
                    self.trace.end(
                        process, command.exit_code if command.ran and not command.is_unclear else None
                    )
        for first in (it for it in processes if not it.is_piped_to):
            pipeline = [(it, processes[it]) for it in (first, *first.readers) if it in processes]
            run_pipeline(self.trace, self.secrets, pipeline)
        self.trace.end(shell, result.exit_code)

    def _start(self, command: Command, shell: InferredCommand, output: str) -> InferredCommand:
        parent = shell
        if command.argv != command.simple.argv:
            parent = self.trace.start(command.simple.argv, command.cwd, shell)
            self.trace.end(parent, command.exit_code)
        process = self.trace.start(command.argv or [":"], command.cwd, parent)
        process.script, process.environment = command.script, command.variables
        process.has_stated_status, process.is_sure = command.has_stated_status, bool(command.ran)
        process.is_missing, process.may_run_tests = command.is_missing, may_run_tests(command.program)
        process.output, process.summary = output if command.name == "git" else command.output, command.summary
        process.shows_tests = command.shows_tests
        if command.output and not command.is_unclear and checker_of(command.program):
            row = {"process_id": process.process_id, "ts": process.started_at, "text": command.output}
            self.trace.rows["outputs"].append(row | {"truncated": False})
        return process

    def _run(
        self,
        command: Command,
        process: InferredCommand,
        source: Command,
        shown: str | None,
        *,
        is_literal: bool,
    ) -> Unseen:
        unseen = self._run_program(command, process, shown)
        target = command.simple.stdout
        if (target and not target.path.startswith("/dev/")) or command.name == "tee":
            has_written = command.ran and not (command.is_dependable and command.exit_code)
            if not (
                has_written and self._utilities.redirect(command, process, source, is_literal=is_literal)
            ):
                return "files" if unseen == "nothing" else unseen
        return unseen

    def _run_program(self, command: Command, process: InferredCommand, shown: str | None) -> Unseen:
        name, program = command.name, command.program
        if command.is_missing or not command.argv:
            return "nothing"
        if name == "git":
            return self._git.run(command, process)
        if any(re.fullmatch(effects.DOES_MORE[name], it) for it in command.argv if name in effects.DOES_MORE):
            return "files" if name == "curl" else "anything"
        if (name in effects.TRANSPARENT and not command.script) or name in ("apply_patch", "applypatch"):
            return self._run_utility(command, process, shown)
        if name in (".", "source"):
            return "nothing" if re.search(r"activate$|env$|rc$|profile$", command.argv[-1]) else "anything"
        rewrites = any(re.fullmatch(effects.REWRITING, it) for it in command.argv[1:])
        if tool := checker_of(program):
            formats = "format" in kinds_of(tool) and effects.ONLY_CHECKING.isdisjoint(command.argv)
            return "anything" if program.script else "files" if rewrites or formats else "nothing"
        if is_runner(program):
            self.trace.is_complete = False
            return "files" if rewrites else "nothing"
        if (program.roles and program.name not in runners.WRAPPERS) or program.roles == {"installer"}:
            return "files"
        code = program.inline or command.simple.here_text
        if code and program.language != "shell" and not re.search(effects.STARTS_PROGRAMS, code):
            return "files"
        if re.search(effects.ONLY_ECHOES, command.output) and command.output.count("\n> ") <= 2:
            process.only_echoes = True
            return "nothing"
        process.is_opaque = True
        return "anything"

    def _run_utility(self, command: Command, process: InferredCommand, shown: str | None) -> Unseen:
        name = command.name
        changes = name in ("rm", "unlink", "cp", "mv", "touch", "chmod", "apply_patch") or (
            name == "sed" and command.has_option("i", "--in-place")
        )
        if not command.ran or command.exit_code != 0 or "xargs" in command.simple.words:
            return "files" if changes else "nothing"
        is_known = self._utilities.run(command, process, shown)
        for path in filter(None, map(command.path, command.operands)):
            if name in ("rm", "mv") or (name == "chmod" and "+x" not in command.argv):
                self._git.hook_changed(path)
            elif name in effects.VIEWERS | effects.MATCHERS:
                self.secrets.learn(path, self.trace.step.result or "" if self.trace.step else "")
        return "nothing" if is_known else "files"

    def _unseen(
        self,
        detail: str,
        what: Unseen = "anything",
        process: InferredCommand | None = None,
        *,
        lasts: bool = False,
    ) -> None:
        self.trace.gap(detail, ("file",) if what == "files" else ANYTHING, process, lasts=lasts)
        if what == "anything" and not (process and process.may_run_tests):
            self.files.uncommitted.clear()

    def _folder_of(self, step: RecordedStep) -> str:
        return posixpath.normpath(posixpath.join(self._cwd, portable(step.cwd or ".")))


def _is_bookkeeping(step: RecordedStep) -> bool:
    name = re.sub(r"[\W_]", "", (step.tool or "").lower())
    return name in INERT_TOOLS or (step.action == "other" and name in effects.BOOKKEEPING_TOOLS)
