"""Test runners and the programs that can be mistaken for them: names, options, statuses and output."""

from agentscope.knowledge.toolchains import words

# Task runners. They start the project's own recipes, so their exit status covers more than the tests.
WRAPPERS = words("make just ninja npm pnpm yarn tox nox hatch rake ant")
# These make tests fail on purpose.
MUTATION_TESTERS = words("mutmut cosmic-ray stryker cargo-mutants mutant")

# Runners whose events show when they execute a test. Any other may work from a cache or in a daemon.
OBSERVABLE_RUNNERS = WRAPPERS | words("""
    pytest unittest doctest nose2 nosetests jest vitest mocha ava tap tape jasmine node:test rspec cargo rustc
    uv uvx poetry pdm pipenv npx bundle python node ruby
""")
# Runners that report tests which an earlier run, a daemon or any program at all executed.
DELEGATING = words("go gradle ctest")
# Utilities that can show, list or copy a test, but cannot run one.
INERT = words("""
    echo printf true false sleep cat head tail ls find wc env tee date pwd basename dirname readlink realpath
    mkdir touch cp rm sed awk tr cut sort uniq which xargs timeout nice seq uname mv ln chmod
""")
# Linters, formatters, type checkers and the like. They open test files without executing them.
LINTERS = words("""
    ruff flake8 pylint pyflakes pycodestyle mypy pyright black isort yapf autopep8 autoflake bandit pre-commit
    eslint eslint.js prettier prettier.cjs biome standard rubocop rustfmt cargo-fmt gofmt goimports
    clang-format pygmentize pydoc tokenize ast ty pyre pyrefly pytype basedpyright vulture radon semgrep
    xo jshint knip madge jscpd flow tsgo vue-tsc svelte-check typedoc dprint standardrb reek brakeman srb
    staticcheck revive errcheck gosec govulncheck gofumpt vet shellcheck cppcheck phpstan psalm phpcs
    php-cs-fixer pmd spotbugs detekt typos cloc tokei scc ctags
""")
# A pattern for the names of the linters that are not listed.
LINTER_NAME = r"(?i)lint|fmt|format|style|spell|tidy|clippy|(md5|sha\d+)sum"
SEARCHERS = words(
    "grep egrep fgrep rg ugrep ag bfs fd less more bat nl tree diff cmp file stat git tar zip jq"
)
# Programs that run any command on another machine or in a container.
REMOTE_SHELLS = words("ssh docker docker-compose podman nerdctl kubectl vagrant act")
# All the programs that work outside the recorded processes. The others' arguments say what they do.
REMOTE_CLIENTS = REMOTE_SHELLS | words("scp sftp rsync gh glab tmux screen")
# Tools with which an agent keeps notes or asks questions. A pattern for their names.
BOOKKEEPING = r"(?i)todo|task|plan|think|memory|ask|search|skill|finish|answer"
COMPILERS = words("rustc compile javac")
# Clients with which an agent checks a server or a database by hand.
PROBES = words("curl wget http httpie nc psql mysql sqlite3 redis-cli")

LOCAL_TARGET = r"localhost|127\.0\.0\.1|\.(db|sqlite)"
# A pattern for an unknown program's name and first operands, as in `mix test` or `gtest-runner`.
TEST_COMMAND = r"^\S+(?<!la)test| (tests?|specs?)( |$)"

# With one of these a runner lists or compiles the tests, and executes none.
LISTING_OPTIONS = words("""
    --collect-only --collectonly --co --fixtures --markers --setup-plan --setup-only --no-run --list -list
    --listTests --list-tests --showConfig --dry-run --help --version -DskipTests -Dmaven.test.skip
    -test.list --gtest_list_tests
""")
# A runner's operands that are subcommands, and not tests.
SUBCOMMANDS = words("test t run discover nextest watch")
# A pattern for the options that change only how much a program prints.
VERBOSITY = r"-[qvs]+|--(quiet|verbose|silent|no-header|tb|color)(=.*)?|-test\.v(=true)?"
# A filter with one of these values lets every test through.
MATCHING_ALL = ("", ".", ".*")
# A pattern for the arguments with which a runner leaves out the tests that they name.
EXCLUDING = r"(^| )(-k ?.*\bnot |--deselect|--ignore|--skip|-skip|--test-skip-pattern|--invert)"
# With one of these a runner exits with 0 whatever its tests did.
IGNORING_FAILURE = words("""
    -Dmaven.test.failure.ignore -Dmaven.test.failure.ignore=true -fn --fail-never --pass-on-failing-test-suite
""")
# The variable from which each runner takes more options. A recording keeps them.
OPTION_VARIABLES = {
    "pytest": "PYTEST_ADDOPTS",
    "go": "GOFLAGS",
    "mvn": "MAVEN_ARGS",
    "mocha": "MOCHA_OPTIONS",
    "rspec": "SPEC_OPTS",
}
# Variables that pick out tests, whatever runs them.
FILTER_VARIABLES = ("GTEST_FILTER", "TESTOPTS")
WATCH_OPTIONS = words("--watch --watchAll --looponfail watch")
# Programs that may stop reading early, which breaks the runner's pipe.
EARLY_EXIT_READERS = words("head grep")

# The code of a test framework, by the name that its capture group gives.
FRAMEWORK_FILE = (
    r"/(_pytest|nose2|minitest|rspec)/|/(unittest)/(?:__pycache__/)?runner\."
    r"|/(doctest)(?:\.cpython[^/]*)?\.pyc?$"
)
PYTHON_FRAMEWORKS = words("pytest unittest doctest nose2")
# Exit statuses. With 6, pytest says that every test passed and that there were too many warnings.
PYTEST_RAN = (0, 1, 6)
ALL_PASSED = {"pytest": (6,)}
FOUND_NOTHING = {"pytest": (4, 5), "unittest": (5,)}
# The runner was interrupted, perhaps before the first test.
INTERRUPTED = {"pytest": (2, 3)}

# Signs in a runner's output, for where it has no summary or only the transcript has it.
FILTERED_SUMMARY = r"\b[1-9]\d{0,6} (?:deselected|filtered out)"
FAILURE_SUMMARY = (
    r"(?m)\b[1-9]\d{0,6} (?:failed|failing|failures?)\b|^FAILED\b|Test Failed|^[#\u2139] fail [1-9]"
    r"|\b(?:Failures|Errors): [1-9]|^ *--- FAIL|^FAIL(?::|$|\s+\S+\s+[\d[])|^ ?FAIL +\S+\.[cm]?[jt]s"
    r"|^not ok \d|\.\.\. (?:FAIL|ERROR)|::\S+ FAILED"
    # The row of marks that pytest and unittest print as they go.
    r"|^(?:\S+\.py )?[.sxX]*[FE][.FEsxX]*(?: +\[ *\d+%\])?$"
)
EMPTY_SUMMARY = (
    r"(?m)no tests to run|^running 0 tests|^No tests? (?:files )?found|No tests were found|^No tests to run"
    r"|^s+ +\[100%\]$|^0 tests in "
)
SUCCESS_SUMMARY = (
    r"(?m)\b[1-9]\d{0,6} (?:passed|passing)\b|^Ran [1-9]|^ok +\t[^[\n]*$|^[#\u2139] pass [1-9]"
    r"|Failures: 0, Errors: 0"
)
# The last two parts of the path of a package or a file whose tests passed, in lower case.
PASSED_PART = r"(?m)^(?:ok +\t| ?pass +| \u2713 )(?:\S*?/)??((?:[^\s/]+/)?[^\s/]+)(?:\s(?!.*no tests)|$)"
# What a script with its own checks prints when they hold.
OWN_SUCCESS = r"(?i)\bpass|\bok\b|succe|[\u2713\u2714\u2705]"
FAILED_FOR_ANOTHER_REASON = (
    r"(?i)required test coverage|coverage.{0,60}threshold|fail-under|Failures: 0, Errors: 0"
)
UP_TO_DATE = r"is up to date|UP-TO-DATE|\(cached\)|cache hit"

# Words in a command, a tool's name or its output that suggest a check of some kind.
CHECKING = r"(?i)(?<!la)test|spec\b|assert|check|verif|\bpass|\bci\b|\btox\b|expect"

# The words with which a snippet starts the tests that it has imported, or checks anything.
STARTING = r"main|[Rr]un|discover|testmod|\btest\w*\("
COMPARING = r"assert|expect|[=!]=|\bif\b|\btry\b|\bdiff\b|\bgrep\b|\bimport\b|require"
# The words with which a snippet runs a file that it has read.
EVALUATING = r"\b(exec|eval|run_path|require|load|import\()"

# How prose names the tests of each ecosystem.
ECOSYSTEM_WORDS = {
    "python": "python py",
    "node": "node javascript js typescript ts frontend",
    "go": "go golang",
    "rust": "rust",
    "ruby": "ruby",
    "java": "java maven",
}
# Ecosystems whose runners open each test's source, so that the files of a run are known.
INTERPRETED = ("python", "node", "ruby")
# Ecosystems whose tests pass only if the code compiles.
COMPILED = ("go", "rust", "java")
UNIT_QUALIFIERS = words("unit unitários unitarios unidade")
# Words that may describe any project's whole suite. Any other must match a test that ran.
GENERIC_QUALIFIERS = UNIT_QUALIFIERS | words("regression regressão automated automatizados repo project")
# Words that only say what another one names, as in "the cart package tests".
KINDS_OF_PLACE = words("package module crate workspace")
# The paths of tests that are not unit tests.
NOT_UNIT_TEST = r"(?i)(?<![a-z])(e2e|integration|acceptance)(?![a-z])"

# A pattern for a source file whose comments or docstrings may be executed or obeyed.
ACTIVE_COMMENTS = (
    r'>>>|__doc__|```|//go:|// ?\+build|import "C"|// (Unordered o|O)utput:|@(jest|vitest|jsx|ts-)'
)
# No test's result depends on a file with one of these.
PROSE_EXTENSIONS = words("md rst adoc")
NESTED_WORKTREE = r"/\.?worktrees?/"
# Programs that can show a folder to their children under another path.
REMOUNTING = words("bwrap unshare chroot proot firejail nsjail")
BRINGING_OTHERS_WORK = words("pull merge rebase cherry-pick am")
