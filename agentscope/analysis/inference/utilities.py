"""What everyday commands did to files and processes."""

import posixpath
import re

from agentscope.analysis.facts.inferred import InferredProcess
from agentscope.analysis.inference.file_tools import apply_patch
from agentscope.analysis.inference.files import Files, replaced
from agentscope.analysis.inference.script import Command
from agentscope.analysis.inference.trace import Trace
from agentscope.knowledge import effects

# A substitution whose pattern is plain text, in which a dot is taken for itself.
_SUBSTITUTION = (
    r"s([/|#,@!])(?P<old>(?:\\[^\w(){}+?|<>]|(?!\1)[^\\\[*^$\n])+)"
    r"\1(?P<new>(?:\\\W|\\n|(?!\1)[^\\&\n])*)\1(?P<all>g?)"
)


class Utilities:
    """Each method returns whether it could tell all that the command did."""

    def __init__(self, trace: Trace, files: Files) -> None:
        self._trace = trace
        self._files = files

    def run(self, command: Command, process: InferredProcess, shown: str | None) -> bool:
        """`shown` is the command's output, if it is all there is in its step's."""
        name = command.name
        if name == "sed" and command.has_option("i", "--in-place"):
            return self._edit(command, process)
        if name in effects.VIEWERS | effects.MATCHERS:
            return self._view(command, process, shown)
        if name in ("rm", "unlink"):
            return self.remove(command, process, command.operands)
        if name in ("cp", "mv"):
            return self.copy(command, process, command.operands, moves=name == "mv")
        if name in ("kill", "pkill", "killall"):
            return self._signal(command, process)
        if name in ("apply_patch", "applypatch"):
            apply_patch(
                self._files, process, command.simple.here_text or "".join(command.operands), command.path
            )
        paths = [command.path(it) for it in command.operands[name == "chmod" :]]
        if name == "chmod":
            for path in filter(None, paths):
                self._trace.event(process, "chmod", path, detail=command.operands[0])
        elif name == "mkdir" and not command.has_option("p"):
            for path in filter(None, paths):
                self._trace.event(process, "mkdir", path, type="directory")
        return name not in ("touch", "mkdir", "rmdir")

    def redirect(
        self, command: Command, process: InferredProcess, source: Command, *, is_literal: bool
    ) -> bool:
        """Write what goes to a file. `source` is the start of its pipeline."""
        targets = [(it.path, it.operator == ">>") for it in [command.simple.stdout] if it]
        if command.name == "tee":
            targets += [(name, command.has_option("a", "--append")) for name in command.operands]
        is_direct = command is source or (command.name == "tee" and source.readers[0] is command)
        text = self._printed(source, is_literal=is_literal) if targets and is_direct else None
        for name, appends in targets:
            if (path := command.path(name)) is None:
                return False
            if path.startswith("/dev/"):
                continue
            if not appends:
                self._files.write(process, path, text)
            elif text is None:
                self._files.change(process, path, None)
            else:
                self._files.edit(process, path, "", text)
        return True

    def remove(self, command: Command, process: InferredProcess, names: list[str]) -> bool:
        is_complete = not command.has_option("rR", "--recursive")
        for name in names:
            path = command.path(name)
            known = self._matching(command, name)
            if not known and path and command.has_option("f", "--force") and not self._files.was_named(path):
                is_complete = False  # It may not have been there.
            elif not known and path and (is_complete or "." in posixpath.basename(path)[1:]):
                known = [path]
            elif path and not self._files.is_present(path):
                self._trace.event(process, "rmdir", path, type="directory")
            for each in known:
                self._files.put(process, each, None)
            is_complete &= path is not None
        return is_complete

    def copy(self, command: Command, process: InferredProcess, names: list[str], *, moves: bool) -> bool:
        paths = [path for path in map(command.path, names) if path]
        if len(paths) < max(len(names), 2) or command.has_option("tn"):
            return False
        *sources, target = paths
        is_folder = names[-1].endswith(("/", ".")) or len(sources) > 1 or self._is_folder(target, sources[0])
        is_complete = True
        for source in sources:
            place = posixpath.join(target, posixpath.basename(source)) if is_folder else target
            inside = self._files.under(source)
            is_file = inside == [source] or (not inside and "." in posixpath.basename(source))
            is_complete &= is_file
            for path in [source] if is_file else inside:
                new_path = place + path[len(source) :]
                if moves:
                    self._files.move(process, path, new_path)
                else:
                    self._files.read(process, path)
                    self._files.keep(path)
                    self._files.put(process, new_path, self._files.content(path))
        return is_complete

    def _is_folder(self, target: str, source: str) -> bool:
        if inside := self._files.under(target):
            return inside != [target]
        return "." in posixpath.basename(source) and "." not in posixpath.basename(target)

    def _matching(self, command: Command, name: str) -> list[str]:
        folder = command.path(".")
        pattern = command.path(name) or (folder and posixpath.normpath(posixpath.join(folder, name)))
        return self._files.under(pattern) if pattern else []

    def _view(self, command: Command, process: InferredProcess, shown: str | None) -> bool:
        has_pattern = command.name in {"sed", *effects.MATCHERS} and "-e" not in command.argv
        names = command.operands[has_pattern:] + [it.path for it in command.simple.redirects if not it.writes]
        is_plain = len(names) == 1 and command.name not in {"nl", *effects.MATCHERS}
        is_whole = is_plain and len(command.argv) == 2 and command.name == "cat"
        if (
            command.name == "sed"
            and shown
            and is_plain
            and (lines := re.fullmatch(r"1,(\d{1,9})p", command.operands[0]))
        ):
            is_whole = shown.count("\n") + 1 < int(lines[1])
        text = shown and shown.strip("\n") + "\n"
        for path in filter(None, map(command.path, names)):
            if command.name not in effects.MATCHERS or "." in posixpath.basename(path):
                self._files.read(process, path, text if is_plain else None, whole=is_whole and bool(shown))
        return True

    def _edit(self, command: Command, process: InferredProcess) -> bool:
        argv, names = command.argv, [it for it in command.operands if it]
        scripts = [argv[at + 1] for at, word in enumerate(argv[:-1]) if word == "-e"] or names[:1]
        names = names if "-e" in argv else names[1:]
        found = [re.fullmatch(_SUBSTITUTION, it) for it in scripts]
        is_plain = not command.has_option("Er", "--regexp-extended") and all(found)
        for path in filter(None, map(command.path, names)):
            content = self._files.content(path)
            text = content.text if content and content.unedited is None and is_plain else None
            for substitution in filter(None, found):
                text = text and _substituted(text, substitution)
            self._files.change(process, path, text)
        return bool(names) and all(map(command.path, names))

    def _printed(self, command: Command, *, is_literal: bool) -> str | None:
        """What `echo`, `printf` or `cat` prints, if that is plain from its words."""
        words, here_text = command.argv[1:], command.simple.here_text
        if command.name in ("cat", "tee") and here_text is not None:
            is_expanded = not is_literal and re.search(r"[$`\\]", here_text)
            return None if is_expanded else here_text.removesuffix("\n") + "\n"
        if command.name == "cat" and len(words) == 1 and (path := command.path(words[0])):
            content = self._files.content(path)
            return content.text if content and content.unedited is None else None
        text = " ".join(words)
        if command.name == "printf" and len(words) == 1 and not re.search(r"[$`%]|\\[^nt]", text):
            return text.replace("\\n", "\n").replace("\\t", "\t")
        if command.name == "echo" and not re.search(r"^-|[$`\\]", text):
            return text + "\n"
        return "" if command.name in ("", ":", "true") else None

    def _signal(self, command: Command, process: InferredProcess) -> bool:
        given = next(
            (it[1:] for it in command.argv[1:] if re.fullmatch(r"-(?:\d+|[A-Z]{3,}\d?)", it)), "TERM"
        )
        signal = {"0": "0", "1": "SIGHUP", "2": "SIGINT", "9": "SIGKILL", "15": "SIGTERM"}.get(given)
        signal = signal or f"SIG{given.removeprefix('SIG')}"
        is_plain = (
            self._trace.is_complete and command.has_stated_status and not command.has_option("sl", "--signal")
        )
        for victim in command.operands if is_plain else ():
            if command.name != "kill" and "$" not in victim:
                self._trace.event(process, "signal", "0", victim, type="other", detail=signal)
            elif victim.isdigit():
                self._trace.event(process, "signal", victim, type="other", detail=signal)
        return True


def _substituted(text: str, substitution: re.Match[str]) -> str | None:
    """None if the plain text is not found, since the pattern may yet have matched."""
    old, new = (
        re.sub(r"\\(.)", lambda it: "\n" if it[1] == "n" else it[1], substitution[side])
        for side in ("old", "new")
    )
    count = -1 if substitution["all"] else 1
    return (
        "\n".join(line.replace(old, new, count) for line in text.split("\n"))
        if old in text and replaced(text, old, new, -1) is not None
        else None
    )
