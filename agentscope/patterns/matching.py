"""Recognising a step's command in a process's id, script or argv."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from agentscope.knowledge.agents import CALL_ID_VARIABLES
from agentscope.knowledge.utilities import SHELLS
from agentscope.model.run import LinkMethod, Process, RecordedStep
from agentscope.patterns.shell import (
    SimpleCommand,
    all_commands,
    inner_script,
    is_shell,
    shell_script,
    simple_commands,
)

Argv = tuple[str, ...]

_SHELL_ENDINGS = tuple(SHELLS)
_WORD = re.compile(r"\w+")


class Match(NamedTuple):
    key: str
    """The `command_key` of the steps that the process may have run."""
    method: LinkMethod
    confidence: float


def command_key(script: str) -> str:
    """Return a key that is the same for one command whatever its spacing and outer `sh -c` layers."""
    first = script.split(maxsplit=1)[:1]
    if first and is_shell(first[0]):
        only, *others = simple_commands(script) or (SimpleCommand(words=()),)
        if not others and not only.redirects and (inner := shell_script(only.words)):
            return command_key(inner)
    return " ".join(script.split())


def command_lines(script: str) -> list[str]:
    """The commands that a harness gets from `script` if it starts a new shell for each line."""
    return [line for line in map(str.strip, script.splitlines()) if line and not line.startswith("#")]


def carried_script(process: Process) -> str | None:
    """The script of a `sh -c`, also where that is the tail of a sandbox's or a container's command line."""
    argv = process.argv
    for position, word in enumerate(argv):
        # `endswith` is much faster than `is_shell`, and rules out most words.
        if word.endswith(_SHELL_ENDINGS) and is_shell(word) and (script := shell_script(argv[position:])):
            return script
    return None


def only_checks_syntax(script: str) -> bool:
    """Whether it gives a command to `bash -n`, as SWE-agent does before typing it into its lasting shell."""
    found = re.match(r"(?:\S*/env )?\S*sh -n << ?'(\w+)'\n", script)
    return bool(found and script.partition(f"\n{found[1]}")[1:] == (f"\n{found[1]}", ""))


def spellings(process: Process) -> Iterator[Argv]:
    """Yield the argv as the caller may have written it. For a script, the kernel adds the interpreter."""
    yield plain(process.argv)
    if process.script:
        name = process.script.rpartition("/")[2]
        yield from (
            plain(process.argv[skip:]) for skip in (1, 2) if plain(process.argv[skip:])[:1] == (name,)
        )


def plain(argv: Sequence[str]) -> Argv:
    """Return `argv` without the program's folder."""
    return (argv[0].rpartition("/")[2], *argv[1:]) if argv else ()


class CommandIndex:
    """Finds the steps whose command a process ran, in a time that does not grow with their number."""

    def __init__(self, steps: Iterable[RecordedStep]) -> None:
        self.steps: dict[str, list[RecordedStep]] = defaultdict(list)
        self._by_call_id: dict[str, RecordedStep] = {}
        self._scripts: dict[str, str] = {}
        for step in steps:
            if step.call_id:
                self._by_call_id.setdefault(step.call_id, step)
            text = step.command or (step.arguments if step.action == "code" else None)
            if text and step.action != "input" and (key := command_key(text)):
                self.steps[key].append(step)
                if step.command:
                    self._scripts[key] = text

    def identified(self, process: Process) -> RecordedStep | None:
        """Return the step whose call id is in the process's environment."""
        for name in CALL_ID_VARIABLES:
            if step := self._by_call_id.get(process.environment.get(name, "")):
                return step
        return None

    def as_script(self, process: Process) -> Match | None:
        """Match the script that the process gives to `sh -c`."""
        script = carried_script(process)
        if script is None:
            return None
        if (key := command_key(script)) in self.steps:
            return Match(key, "command", 0.99)
        if not any(self._keys_in(script)) or only_checks_syntax(script):
            return None
        # A long preamble before an `eval` is the same for every call, and slow to parse each time.
        _, found, rest = script.partition("&& eval ")
        return (
            (self._evaluated("eval " + rest) if found else None)
            or self._evaluated(script)
            or self._inside(script)
        )

    def as_argv(self, process: Process) -> Match | None:
        """Match a command that was run with no shell, or passed as one argument."""
        for argv in spellings(process):
            if argv in self._by_argv:
                return Match(self._by_argv[argv], "argv", 0.95)
        # `ssh host COMMAND`, `python -c CODE`. A single word could be anything.
        for word in process.argv[1:]:
            if (" " in word or "\n" in word) and (key := " ".join(word.split())) in self.steps:
                return Match(key, "wrapped", 0.7)
        return None

    def _evaluated(self, script: str) -> Match | None:
        """Match a command that `script` hands to `eval` or to another shell."""
        outer = simple_commands(script)
        for command in outer:
            if (inner := inner_script(command)) and (key := command_key(inner)) in self.steps:
                return Match(key, _method(script, outer, command), 0.98)
        return None

    def _inside(self, script: str) -> Match | None:
        """Match the longest command all of whose parts occur in `script`."""
        outer = simple_commands(script)
        text = " ".join(" ".join([script, *filter(None, map(inner_script, outer))]).split())
        quoted = {key for key in self._keys_in(text) if key in text and key in self._scripts}
        commands = list(all_commands(script))
        present = set(_features(commands))
        for key in sorted(quoted, key=lambda one: (len(one), one), reverse=True):
            features = set(_features(all_commands(self._script(key))))
            if features and features <= present:
                own = [command for command in commands if command.argv in features]
                adds_programs = any(not one.builtin and one.argv not in features for one in commands)
                return Match(key, _method(script, commands, own[-1]), 0.75 if adds_programs else 0.95)
        return None

    def _keys_in(self, text: str) -> Iterator[str]:
        """Yield the keys whose rarest word is in `text`. No other can match, which saves most parsing."""
        words = {"", *_WORD.findall(text)}
        if "$'" in text:
            words.update(_WORD.findall(re.sub(r"\\.", " ", text)))
        return (key for word in words for key in self._by_rarest_word.get(word, ()))

    @cached_property
    def _by_rarest_word(self) -> dict[str, list[str]]:
        words = {key: dict.fromkeys(_WORD.findall(key)) for key in self.steps}
        counts = Counter(word for own in words.values() for word in own)
        index: dict[str, list[str]] = defaultdict(list)
        for key, own in words.items():
            index[min(own, key=counts.__getitem__, default="")].append(key)
        return index

    @cached_property
    def _by_argv(self) -> dict[Argv, str]:
        index: dict[Argv, str] = {}
        for key, script in self._scripts.items():
            # With no shell, `|` and `&&` are words like any other.
            index[plain(key.split())] = key
            programs = [command for command in simple_commands(script) if command.program != "cd"]
            # Only a shell redirects, so a bare `cat` is not the call `cat > file`.
            match programs:
                case [SimpleCommand(words=words, redirects=(), here_text=None)] if words:
                    index.setdefault(plain(words), key)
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


def _method(script: str, commands: Sequence[SimpleCommand], own: SimpleCommand) -> LinkMethod:
    """Return `command` if the wrapper exits with the status of `own`, which is the last part of the step."""
    last = commands[-1]
    passes_it_on = last.program == "exit" and "$" in "".join(last.words)
    on_success_only = (
        last.conditional
        and not own.pipeline
        and script.rfind("&&") > max(map(script.rfind, (";", "||", "\n")))
    )
    return "command" if last is own or passes_it_on or on_success_only else "wrapped"
