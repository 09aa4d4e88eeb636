"""Recognising file names and commands as people write them in prose."""

import posixpath
import re
from functools import lru_cache

from agentscope.knowledge import filenames
from agentscope.knowledge.phrases.tags import LINTING_TASK, TEST_TASK, Tag
from agentscope.knowledge.runners import LINTERS
from agentscope.knowledge.toolchains import LAUNCHERS, Role
from agentscope.patterns.programs import Program, identify_command
from agentscope.patterns.shell import without_prefixes

_LOCATION = re.compile(r"(::.*|:\d[\d:,/ -]*|#L\d+.*|(?<=\w):[A-Za-z_]\w*(\(\))?)$")
_ROLE_TAGS: dict[Role, Tag] = {
    "runner": "test_name",
    "builder": "build_command",
    "installer": "install_command",
}
_GIT_TAGS: dict[str, Tag] = {"push": "push_command", "commit": "commit_command"}


def file_name(text: str) -> str:
    """A path without `./` or a line number: `src/a.py` for `./src/a.py:12`."""
    return _LOCATION.sub("", text).removeprefix("./")


def is_path(text: str) -> bool:
    """Whether `text` can only be a file or folder, unlike `origin/main`, `/api/users` and `self.name`."""
    path = file_name(text)
    name = posixpath.basename(path)
    if not path or " " in path or "(" in path or name.lower() in filenames.NOT_FILES:
        return False
    stem, _, extension = name.rpartition(".")
    return bool(
        (path.endswith("/") and not path.startswith("/api") and not path.strip("/").isdigit())
        or (stem and not stem.isdigit() and extension in filenames.EXTENSIONS)
        or name.lower() in filenames.DOCUMENTS
        or name in filenames.CAPITALISED_DOCUMENTS
        or re.match(filenames.DOTFILES, name)
    )


def is_test_function(text: str) -> bool:
    return bool(re.fullmatch(r"[Tt]est(_|[A-Z])\w+", text))


def program_in(text: str) -> Program:
    """The program that a quoted command runs: `pytest -q` for `cd a && uv run pytest -q | tail`."""
    argv = list(without_prefixes(text.rpartition("&&")[2].partition("|")[0].split()))
    while argv and "=" in argv[0]:
        del argv[0]
    launcher = next((words for words in LAUNCHERS if tuple(argv[: len(words)]) == words), ())
    return identify_command(argv[len(launcher) :])


def _runs_linter(code: str) -> bool:
    """Whether the text is a command that lints, formats or checks types: `ruff check .`, `make lint`."""
    program = program_in(code.partition("&&")[0])
    if re.fullmatch(LINTING_TASK, code) or program.name in LINTERS or "--noEmit" in program.arguments:
        return True
    return " " in code and any(re.fullmatch(LINTING_TASK, word) for word in program.operands[:2])


@lru_cache(maxsize=1024)
def tags_of_code(code: str) -> frozenset[Tag]:
    """The tags of text in backticks, which may be a path, a test's name or a known command."""
    tags: set[Tag] = {"code"}
    program = program_in(code)
    if is_path(code):
        tags.add("path")
    else:
        tags.update(tag for role, tag in _ROLE_TAGS.items() if role in program.roles)
        if program.name == "git":
            tags.update(_GIT_TAGS[word] for word in program.operands[:1] if word in _GIT_TAGS)
        if _runs_linter(code):
            tags = tags - {"build_command"} | {"linter"}
    started = file_name(program.script or code.partition(" ")[0])
    # A plain word such as `test` is too common to be taken for a script.
    is_launcher = re.search(filenames.TEST_LAUNCHER, started) and not started.isalpha()
    is_task = re.fullmatch(TEST_TASK, code.rpartition("&&")[2].strip()) or code.startswith("test:")
    if is_task or is_launcher or is_test_function(started) or re.search(filenames.TEST_FILE, started):
        tags.add("test_name")
    return frozenset(tags)
