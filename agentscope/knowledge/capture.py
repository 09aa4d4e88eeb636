"""Whose output is kept, and which writes are not worth copying."""

from agentscope.knowledge.runners import INERT, SEARCHERS
from agentscope.knowledge.toolchains import INTERPRETERS, words

# What these print is never a tool's own report, so it is not even copied.
UTILITIES = INERT | SEARCHERS | {name for name, it in INTERPRETERS.items() if it.language == "shell"}
# Compilers that a driver starts, and that print their own errors.
COMPILER_STAGES = words("cc1 cc1plus ld ld.bfd ld.gold ld.lld rustdoc")
# With one of these, what a compiler prints is its product and not a report.
PRINTING_CODE = words("-E -")
# Subcommands with which a toolchain's main program checks code.
CHECKING_SUBCOMMANDS = words("vet lint clippy fmt format check typecheck")
# A pattern for a snippet that runs tests.
RUNNING_TESTS = r"\b(pytest|unittest|doctest|node:test|minitest)\b"

# The files that these write are never source or scripts.
COMPILERS = COMPILER_STAGES | words(
    "as ar lto1 collect2 clang clang++ rustc rust-lld compile link asm cgo javac"
)
# Nor are the files in these folders.
SKIPPED_FOLDERS = words(".git node_modules site-packages dist-packages __pycache__ .cache _cacache")
