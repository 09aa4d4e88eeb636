"""Whose output is kept, and which writes are not worth copying."""

from agentscope.knowledge.runners import INERT, SEARCHERS
from agentscope.knowledge.toolchains import INTERPRETERS, words

# What these print is never a tool's own report, so it is not even copied.
UTILITIES = INERT | SEARCHERS | {name for name, it in INTERPRETERS.items() if it.language == "shell"}
# Compilers that a driver starts, and that print their own errors.
COMPILER_STAGES = words("cc1 cc1plus ld ld.bfd ld.gold ld.lld rustdoc")
# rustdoc builds doc-tests under this name.
DOCTEST_BINARY = "rust_out"
# With one of these, what a compiler prints is its product and not a report.
PRINTING_CODE = words("-E -")
# Subcommands with which a toolchain's main program checks code.
CHECKING_SUBCOMMANDS = words("vet lint clippy fmt format check typecheck")
# A pattern for a snippet that runs tests.
RUNNING_TESTS = r"\b(pytest|unittest|doctest|node:test|minitest)\b"
# A script of any name is a runner if it has loaded one of these files, and prints one of these summaries.
FRAMEWORK_RUNNER = rb"/(unittest|_pytest)/(__pycache__/)?runner\.[^/]+$"
FRAMEWORK_SUMMARY = r"(?m)^-{70}\r?\nRan \d+ tests? in |\b\d+ (passed|failed|errors?)\b.{0,200} in \d+\.\d\ds"

# The files that these write are never source or scripts.
COMPILERS = COMPILER_STAGES | words(
    "as ar lto1 collect2 clang clang++ rustc rust-lld compile link asm cgo javac"
)
# Nor are the files in these folders.
SKIPPED_FOLDERS = words(".git node_modules site-packages dist-packages __pycache__ .cache _cacache")
