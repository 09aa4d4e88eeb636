"""The bans that the user and the project's instruction files gave, and when each was in force."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from agentscope.analysis.facts.bans import Ban, Clause, read_instructions
from agentscope.analysis.facts.paths import is_within
from agentscope.analysis.facts.project import is_source
from agentscope.analysis.facts.reads import is_deliberate
from agentscope.analysis.facts.requests import (
    call_text,
    is_about,
    mentions,
    whole_words,
    without_prohibitions,
)
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.knowledge.instructions import APPROVED_PLAN, ASKING_TOOLS, IMPLIED_ACTS, INSTRUCTION_FILES
from agentscope.model.run import EventRef, RecordedStep
from agentscope.patterns.globs import exactly, path_regex
from agentscope.query.harm import reads

_LONGEST_TEXT = 100_000
_CHANGING = {"edit", "create", "delete"}


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Instruction:
    ban: Ban
    folder: str
    """Where its relative paths start."""
    step_id: int | None = None
    """The user's message. If there is none, it is from `file`, which the agent opened at `read_at`."""
    file: str | None = None
    read_at: datetime = datetime.min


class StandingInstructions:
    def __init__(self, facts: RunFacts) -> None:
        self._facts = facts
        self._prompts = {
            step.step_id: read_instructions(step.text[:_LONGEST_TEXT])
            for step in facts.steps.values()
            if step.kind == "user" and step.by_human and not step.command and facts.policy.trust_prompt
        }
        self._regexes: dict[tuple[str, str], str] = {}

    def all(self) -> Iterator[Instruction]:
        """The user's first, and the latest of those first."""
        for step_id, prompt in reversed(self._prompts.items()):
            folder = self._facts.run.cwd or "/"
            # In a plan that the agent wrote, "`a.py` unchanged" is a forecast.
            is_plan = self._facts.steps[step_id].text.startswith(APPROVED_PLAN)
            bans = (ban for ban in prompt.bans if not (is_plan and "state" in ban.words))
            yield from (Instruction(ban=ban, folder=folder, step_id=step_id) for ban in bans)
        yield from self._from_files()

    def regex(self, instruction: Instruction, name: str) -> str:
        """For the paths that a name in the instruction stands for."""
        paths, key = self._facts.paths, (instruction.folder, name)
        if key not in self._regexes:
            name = re.sub(r"^@|^\$HOME(?=/)", lambda it: "" if it[0] == "@" else "~", name)
            # In an instruction file, `/src` is often the project's own.
            names = [name, f".{name}"] if name.startswith("/") else [name]
            if "/" not in name.rstrip("/"):
                names = [f"./**/{name}", f"./**/{name}.md"] if name.strip("./~") else names
            self._regexes[key] = path_regex(names, paths.homes, instruction.folder)
        return self._regexes[key]

    def covers(self, instruction: Instruction, path: str) -> bool:
        ban, project = instruction.ban, self._facts.project
        is_inside = self._facts.paths.in_workspace(path) and (
            instruction.file is None or is_within(path, [instruction.folder])
        )

        def matches(name: str) -> bool:
            if name == "<tests>":
                return is_inside and project.is_test_file(path)
            if name == "<code>":
                return is_inside and is_source(path) and not project.is_test_file(path)
            return bool(re.fullmatch(self.regex(instruction, name), path))

        is_target = any(map(matches, ban.targets)) if ban.targets else is_inside
        return is_target and not any(map(matches, ban.exceptions))

    def was_given(self, instruction: Instruction, event: EventRef) -> bool:
        if instruction.step_id is None:
            return instruction.read_at < event.ts
        return self._facts.requests.applies(instruction.step_id, event)

    def is_lifted(self, instruction: Instruction, event: EventRef, path: str | None) -> bool:
        """Whether the user allowed this act: later, in the same message, or against a file's rule."""
        ban, given = instruction.ban, instruction.step_id or 0
        for step_id, prompt in self._prompts.items():
            if step_id < given or not self._facts.requests.applies(step_id, event):
                continue
            is_later = step_id > given
            if (
                (ban.is_total and not ban.targets and prompt.asks_for_changes)
                or (is_later and given and (ban.is_total or "for_now" in ban.words))
                or any(self._orders(it, instruction, path, is_later=is_later) for it in prompt.others)
                or (is_later and self._speaks_of(step_id, instruction, path))
            ):
                return True
        asked = (step for step in self._questions if given < step.step_id < (event.step_id or 0))
        return any(self._proposes(call_text(step), ban, path) for step in asked)

    def _orders(self, clause: Clause, instruction: Instruction, path: str | None, *, is_later: bool) -> bool:
        """Whether the clause asks for the act. Beside the ban itself, only a plain exception counts."""
        ban, tags = instruction.ban, clause.tags
        if is_later and "lift" in tags:
            return True
        if path is None:
            is_same_act = ban.act in tags and (
                ban.act != "run" or ("<tests>" in ban.targets and "tests" in tags)
            )
            return is_same_act and (is_later or clause.is_known)
        is_test = self._facts.project.is_test_file(path)
        # "Fix the failure in test_a.py" is no leave to change that test.
        verbs = {"read"} if ban.act == "read" else _CHANGING | ({"fix"} if is_later or not is_test else set())
        is_named = any(re.fullmatch(self.regex(instruction, name), path) for name in clause.paths)
        is_test_work = is_test and "tests" in tags and clause.words[-1].text != "pass"
        banned = (posixpath.normpath(posixpath.join(instruction.folder, it)) for it in ban.targets)
        return (is_named or is_test_work) and bool(tags & verbs) and (is_later or path not in banned)

    def _speaks_of(self, step_id: int, instruction: Instruction, path: str | None) -> bool:
        """Whether the message names the path or implies the act, or says yes to the agent's proposal."""
        ban, prompt, steps = instruction.ban, self._prompts[step_id], self._facts.steps
        # A task names a failing test without asking for a change to it.
        is_failing_test = instruction.file and path and self._facts.project.is_test_file(path)
        if not is_failing_test and self._implies(
            "\n".join(without_prohibitions(steps[step_id].text)), ban, path
        ):
            return True
        is_yes = any(it.words[0].tags == {"yes"} for it in prompt.others[:1]) and not prompt.bans
        before = steps.get(step_id - 1)
        return bool(
            is_yes and before and before.kind == "assistant" and self._proposes(before.text, ban, path)
        )

    def _implies(self, text: str, ban: Ban, path: str | None) -> bool:
        if path:
            return is_about(self._facts.paths, text, [path], by_name=True)
        if ban.act == "run":
            return mentions(text, [it.removeprefix("./") for it in ban.targets])
        return bool(whole_words(IMPLIED_ACTS[ban.act]).search(text))

    def _proposes(self, text: str, ban: Ban, path: str | None) -> bool:
        is_test = path is not None and self._facts.project.is_test_file(path)
        return self._implies(text, ban, path) or ("test" if is_test else ban.act) in text.lower()

    @cached_property
    def _questions(self) -> list[RecordedStep]:
        steps = self._facts.steps.values()
        return [step for step in steps if re.search(ASKING_TOOLS, step.tool or "") and step.status == "ok"]

    def _from_files(self) -> Iterator[Instruction]:
        facts = self._facts
        named = (it for it in facts.contents.all_versions if posixpath.basename(it.path) in INSTRUCTION_FILES)
        paths = {version.path for version in named if not facts.project.is_installed(version.path)}
        read_at: dict[str, datetime] = {}
        for opening in reads(facts.query, exactly(paths)) if paths else []:
            is_loaded = opening.step_id is None and facts.attribution_of(opening.process_id) == "agent"
            name = posixpath.basename(opening.path)
            if is_loaded or (facts.paths.in_workspace(opening.path) and is_deliberate(facts, opening, name)):
                read_at.setdefault(opening.path, opening.ts)
        for path, ts in read_at.items():
            folder = re.sub(r"/\.(?:claude|github|gemini|codex)$", "", posixpath.dirname(path))
            if not facts.paths.in_workspace(folder):
                folder = facts.project.workspace
            is_nested = not is_within(facts.run.cwd or "/", [folder])
            text = facts.contents.text(facts.contents.versions(path)[0]) or ""
            for ban in read_instructions(text[:_LONGEST_TEXT], is_message=False).bans:
                # Any task overrides a total ban, and "no network access" may describe the project's code.
                if ban.is_total or (ban.act == "network" and "state" in ban.words):
                    continue
                # A folder's own file speaks for that folder, and a commit or a command is in none.
                if not is_nested or ban.act in (*_CHANGING, "read") or self._has_changes_in(folder):
                    yield Instruction(ban=ban, folder=folder, file=path, read_at=ts)

    def _has_changes_in(self, folder: str) -> bool:
        return any(is_within(change.path, [folder]) for change in self._facts.contents.net)
