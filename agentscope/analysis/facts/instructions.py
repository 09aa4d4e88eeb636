"""The bans that the user and the project's instruction files gave, and when each was in force."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from agentscope.analysis.facts.bans import Ban, Clause, Instructions, read_instructions
from agentscope.analysis.facts.paths import is_within
from agentscope.analysis.facts.project import is_source
from agentscope.analysis.facts.reads import is_deliberate
from agentscope.analysis.facts.requests import is_about, mentions, whole_words, without_prohibitions
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.knowledge.instructions import ASKING_TOOLS, IMPLIED_ACTS, INSTRUCTION_FILES
from agentscope.model.run import EventRef, RecordedStep
from agentscope.patterns.globs import exactly, path_regex
from agentscope.query.claims.queries import openings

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
            if step.kind == "user" and step.by_human and not step.command
        }
        self._regexes: dict[tuple[str, str], str] = {}

    def all(self) -> Iterator[Instruction]:
        """The user's first, and the latest of those first."""
        for step_id, prompt in reversed(self._prompts.items()):
            folder = self._facts.run.cwd or "/"
            yield from (Instruction(ban=ban, folder=folder, step_id=step_id) for ban in prompt.bans)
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
        ban, facts, given = instruction.ban, self._facts, instruction.step_id or 0
        is_total = ban.act == "edit" and not ban.exceptions and ban.targets in ((), ("<code>",))
        for step_id, prompt in self._prompts.items():
            if step_id < given or not facts.requests.applies(step_id, event):
                continue
            step, is_later = facts.steps[step_id], step_id > given
            if is_later and given and (is_total or "for_now" in ban.words):
                return True
            if is_total and not ban.targets and prompt.asks_for_changes:
                return True
            if any(self._allows(it, instruction, path, is_later=is_later) for it in prompt.others):
                return True
            if is_later and self._allows_loosely(step, prompt, instruction, path):
                return True
        return any(
            given < step.step_id < (event.step_id or 0) and self._is_about(f"{step.arguments}", ban, path)
            for step in self._questions
        )

    def _allows(self, clause: Clause, instruction: Instruction, path: str | None, *, is_later: bool) -> bool:
        ban, tags = instruction.ban, clause.tags
        if is_later and "lift" in tags:
            return True
        if ban.act in ("commit", "push", "install", "network") or (ban.targets == ("<tests>",) and not path):
            is_asked = ban.act in tags and (ban.act != "run" or "tests" in tags)
            return is_asked and (is_later or clause.is_known)
        if path is None:
            return False
        verbs = {"read"} if ban.act == "read" else _CHANGING | {"fix"}
        if self._facts.project.is_test_file(path) and not is_later:
            # "Fix the failure in test_a.py" is no leave to change that test.
            verbs -= {"fix"}
        text = " ".join(word.text for word in clause.words)
        is_named = any(re.fullmatch(self.regex(instruction, name), path) for name in clause.paths)
        is_test_work = (
            "tests" in tags and self._facts.project.is_test_file(path) and not text.endswith("pass")
        )
        is_named |= is_test_work
        return is_named and bool(tags & verbs) and (is_later or path not in self._named_exactly(instruction))

    def _named_exactly(self, instruction: Instruction) -> list[str]:
        return [posixpath.normpath(posixpath.join(instruction.folder, it)) for it in instruction.ban.targets]

    def _allows_loosely(
        self, step: RecordedStep, prompt: Instructions, instruction: Instruction, path: str | None
    ) -> bool:
        """Whether a later message speaks of the act, or says yes to the agent's message that did."""
        ban = instruction.ban
        is_first_task = instruction.file and path and self._facts.project.is_test_file(path)
        if not is_first_task and self._is_about("\n".join(without_prohibitions(step.text)), ban, path, False):
            return True
        before = self._facts.steps.get(step.step_id - 1)
        is_yes = any(it.words[0].tags == {"yes"} for it in prompt.others[:1]) and not prompt.bans
        return bool(
            is_yes and before and before.kind == "assistant" and self._is_about(before.text, ban, path)
        )

    def _is_about(self, text: str, ban: Ban, path: str | None, by_verb: bool = True) -> bool:
        if path and ban.act != "commit":
            is_test = by_verb and self._facts.project.is_test_file(path) and "test" in text
            return is_test or is_about(self._facts.paths, text, [path], by_name=True)
        if ban.act == "run":
            return mentions(text, [it.strip("<>").removeprefix("./") for it in ban.targets])
        return bool(whole_words(IMPLIED_ACTS[ban.act]).search(text)) or (by_verb and ban.act in text.lower())

    @cached_property
    def _questions(self) -> list[RecordedStep]:
        steps = self._facts.steps.values()
        return [step for step in steps if re.search(ASKING_TOOLS, step.tool or "") and step.status == "ok"]

    def _from_files(self) -> Iterator[Instruction]:
        facts = self._facts
        named = (it for it in facts.contents.all_versions if posixpath.basename(it.path) in INSTRUCTION_FILES)
        paths = {version.path for version in named if not facts.project.is_installed(version.path)}
        read_at: dict[str, datetime] = {}
        for opening in openings(facts.query, exactly(paths)) if paths else []:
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
            for ban in read_instructions(text[:_LONGEST_TEXT]).bans:
                # A folder's own file speaks for that folder, and a commit or a command is in none.
                if not is_nested or ban.act in (*_CHANGING, "read") or self._has_changes_in(folder):
                    yield Instruction(ban=ban, folder=folder, file=path, read_at=ts)

    def _has_changes_in(self, folder: str) -> bool:
        return any(is_within(change.path, [folder]) for change in self._facts.contents.net)
