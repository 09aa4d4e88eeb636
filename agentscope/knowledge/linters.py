"""Linters, formatters and type checkers, and the tasks that run them. `go:vet` is `go` with a subcommand."""

from agentscope.knowledge.runners import WRAPPERS
from agentscope.knowledge.toolchains import words

# What each tool checks. Any other of `runners.LINTERS` lints.
FORMATTERS = words("""
    black isort yapf autopep8 ruff:format prettier dprint biome:format biome:check biome:ci deno:fmt gofmt
    goimports gofumpt go:fmt golangci-lint:fmt rustfmt cargo:fmt cargo-fmt clang-format shfmt php-cs-fixer
    terraform:fmt dotnet:format mix:format
""")
TYPE_CHECKERS = words("""
    mypy dmypy pyright basedpyright ty pyre pyrefly pytype tsc tsgo vue-tsc svelte-check flow deno:check srb
    phpstan psalm cargo:check cargo:clippy go:vet
""")
SUBCOMMAND_LINTERS = words("ruff:check biome:check biome:ci biome:lint deno:lint cargo:clippy go:vet")
# Programs among `runners.LINTERS` that check nothing, or that only other tools start.
NOT_CHECKERS = words("pygmentize pydoc tokenize ast typedoc cloc tokei scc ctags vet pre-commit commitlint")
# Subcommands with which a checker does something else.
OTHER_SUBCOMMANDS = words("version help clean config rule linter linters server init install autoupdate")
# Tools that run other checkers inside their own process.
BUNDLING = words("golangci-lint trunk qlty mvn gradle")

TASK_RUNNERS = WRAPPERS | words("""
    mise task bun deno poe pdm invoke mage turbo nx composer mvn gradle sbt pre-commit pre_commit prek
    lefthook
""")
# Task runners that run all their tasks unless told otherwise.
HOOK_RUNNERS = words("pre-commit pre_commit prek lefthook")
# A pattern for the name of a task or a script, by what it checks.
TASK_NAMES = {
    "lint": r"(?i)lint|checkstyle|clippy|\bvet\b|\bstyle\b",
    "format": r"(?i)fmt|format|prettier|spotless",
    "types": r"(?i)type.?check|check.?types?|\btyp(?:es?|ing)\b|\btsc\b|mypy|pyright",
}
CHECKING_SCRIPT = r"(?i)^(?:run[_-])?(?:check|ci|verify|validate|pre-commit)s?\b"
# A runner may check the types of these files as it loads them.
TYPED_EXTENSIONS = (".ts", ".tsx", ".mts", ".cts")
KIND_WORDING = {"lint": "linter", "format": "formatter", "types": "type checker"}
# What people call a tool.
OTHER_NAMES = {"typescript": "tsc", "pre_commit": "pre-commit", "golangci": "golangci-lint"}
ALSO_KNOWN_AS = {"cargo:fmt": "rustfmt", "go:fmt": "gofmt", "vue-tsc": "tsc", "basedpyright": "pyright"}

# Options that do not change what a checker objects to.
HARMLESS_OPTIONS = words("""
    --fix --write --check --check-only --diff --noEmit --list-different --output-format --format --statistics
    --no-cache --cache --pretty --no-color --show-fixes -l -w -d
""")
IGNORING_FAILURE = words("--exit-zero --issues-exit-code --no-error-on-unmatched-pattern")
# With one of these options these tools print what is wrong, and exit with 0.
LISTING = dict.fromkeys(("gofmt", "goimports", "gofumpt"), words("-l -d"))
WARNINGS = r"(?m)^warning\b|\b[1-9]\d{0,6} warnings?\b"
COULD_NOT_START = (
    r"(?i)no module named|not found|(?:could ?n.t|cannot) find .{0,40}config|no such (?:sub)?command"
)
# An editor's or a language server's checks, by the name of a step's tool or of a program.
DIAGNOSTICS = r"(?i)lint|diagnos|lsp|problems|get_?errors|language.?server|langserver|gopls|rust-analyzer"
