"""Recognising a step's command in a process's id, script or argv."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from agentscope.analysis.shell import (
    SimpleCommand,
    all_commands,
    inner_script,
    is_shell,
    shell_script,
    simple_commands,
)
from agentscope.knowledge.agents import CALL_ID_VARIABLES
from agentscope.store.rows import Process, RecordedStep

Argv = tuple[str, ...]

_WORD = re.compile(r"\w+")


class Match(NamedTuple):
    key: str
    """Shared by the steps that the process could equally be."""
    method: str
    confidence: float


def command_key(script: str) -> str:
    """The same for every spelling of one command: spacing and outer `sh -c` layers do not count."""
    first = script.split(maxsplit=1)[:1]
    if first and is_shell(first[0]):
        only, *others = simple_commands(script) or (SimpleCommand(words=()),)
        if not others and not only.redirects and (inner := shell_script(only.words)):
            return command_key(inner)
    return " ".join(script.split())


def carried_script(process: Process) -> str | None:
    """The script of a `sh -c`, also where that is the tail of a sandbox's or a container's command line."""
    argv = process.argv
    if "-c" not in argv and not any(word[:1] == "-" and word[-1] in "clex" for word in argv):
        return None
    shells = (position for position, word in enumerate(argv) if len(word) < 256 and is_shell(word))
    return next((script for position in shells if (script := shell_script(argv[position:]))), None)


def spellings(process: Process) -> Iterator[Argv]:
    """Its argv as the caller may have written it. For a script, the kernel puts the interpreter first."""
    yield plain(process.argv)
    if process.script:
        name = process.script.rpartition("/")[2]
        yield from (
            plain(process.argv[skip:]) for skip in (1, 2) if plain(process.argv[skip:])[:1] == (name,)
        )


def plain(argv: Sequence[str]) -> Argv:
    return (argv[0].rpartition("/")[2], *argv[1:]) if argv else ()


class CommandIndex:
    """Finds the steps that a process could be, in a time that does not grow with their number."""

    def __init__(self, steps: Iterable[RecordedStep]) -> None:
        self.steps: dict[str, list[RecordedStep]] = defaultdict(list)
        self.by_call_id: dict[str, RecordedStep] = {}
        self._scripts: dict[str, str] = {}
        for step in steps:
            if step.call_id:
                self.by_call_id.setdefault(step.call_id, step)
            text = step.command or (step.arguments if step.action == "code" else None)
            if text and step.action != "input" and (key := command_key(text)):
                self.steps[key].append(step)
                if step.command:
                    self._scripts[key] = text

    def identified(self, process: Process) -> RecordedStep | None:
        ids = (process.environment.get(name, "") for name in CALL_ID_VARIABLES)
        return next((self.by_call_id[call_id] for call_id in ids if call_id in self.by_call_id), None)

    def as_script(self, process: Process) -> Match | None:
        script = carried_script(process)
        if script is None:
            return None
        if (key := command_key(script)) in self.steps:
            return Match(key, "command", 0.99)
        if self._first_words.isdisjoint(["", *_WORD.findall(script)]):
            return None
        # A long preamble before an `eval` is the same for every call, and slow to parse each time.
        _, found, rest = script.partition("&& eval ")
        return (
            (self._evaluated("eval " + rest) if found else None)
            or self._evaluated(script)
            or self._inside(script)
        )

    def as_argv(self, process: Process) -> Match | None:
        for argv in spellings(process):
            if argv in self._by_argv:
                return Match(self._by_argv[argv], "argv", 0.95)
        # `ssh host COMMAND`, `python -c CODE`. A single word could be anything.
        for word in process.argv[1:]:
            if (" " in word or "\n" in word) and (key := " ".join(word.split())) in self.steps:
                return Match(key, "wrapped", 0.7)
        return None

    def _evaluated(self, script: str) -> Match | None:
        outer = simple_commands(script)
        for command in outer:
            if (inner := inner_script(command)) and (key := command_key(inner)) in self.steps:
                return Match(key, _method(script, outer, command), 0.98)
        return None

    def _inside(self, script: str) -> Match | None:
        outer = simple_commands(script)
        commands = list(all_commands(script))
        text = " ".join(" ".join([script, *filter(None, map(inner_script, outer))]).split())
        present = set(_features(commands))
        found = [
            key
            for feature in present
            for key in self._by_rarest_feature.get(feature, ())
            if key in text and present.issuperset(self._features[key])
        ]
        if not found:
            return None
        key = max(found, key=lambda one: (len(one), one))
        own = [command for command in commands if command.argv in self._features[key]]
        adds_programs = any(not one.builtin and one.argv not in self._features[key] for one in commands)
        return Match(key, _method(script, commands, own[-1]), 0.75 if adds_programs else 0.95)

    @cached_property
    def _first_words(self) -> set[str]:
        """A script with none of these wraps no step, and need not be parsed."""
        return {found[0] if (found := _WORD.search(key)) else "" for key in self.steps}

    @cached_property
    def _features(self) -> dict[str, set[Argv]]:
        return {key: set(_features(all_commands(self._script(key)))) for key in self._scripts}

    @cached_property
    def _by_rarest_feature(self) -> dict[Argv, list[str]]:
        counts = Counter(feature for features in self._features.values() for feature in features)
        index: dict[Argv, list[str]] = defaultdict(list)
        for key, features in self._features.items():
            if features:
                index[min(features, key=counts.__getitem__)].append(key)
        return index

    @cached_property
    def _by_argv(self) -> dict[Argv, str]:
        index: dict[Argv, str] = {}
        for key, script in self._scripts.items():
            # With no shell, `|` and `&&` are words like any other.
            index[plain(key.split())] = key
            programs = [command for command in simple_commands(script) if command.program != "cd"]
            if len(programs) == 1 and programs[0].words:
                index.setdefault(plain(programs[0].words), key)
        return index

    def _script(self, key: str) -> str:
        """The step's script, inside any `sh -c` of its own."""
        script = self._scripts[key]
        while " ".join(script.split()) != key:
            script = shell_script(simple_commands(script)[0].words) or key
        return script


def _features(commands: Iterable[SimpleCommand]) -> Iterator[Argv]:
    for command in commands:
        yield command.argv
        yield from command.redirects


def _method(script: str, commands: Sequence[SimpleCommand], own: SimpleCommand) -> str:
    """`command` if the wrapper ends with the exit status of `own`, the last part of the step's command."""
    last = commands[-1]
    passes_it_on = last.program == "exit" and "$" in "".join(last.words)
    on_success_only = (
        last.conditional
        and not own.pipeline
        and script.rfind("&&") > max(map(script.rfind, (";", "||", "\n")))
    )
    return "command" if last is own or passes_it_on or on_success_only else "wrapped"
