"""How test runs look from the kernel, and what else can pass for one. Lists are words separated by spaces."""

from agentscope.knowledge.toolchains import words

# They start whatever the project tells them to, so their exit status covers more than the tests.
WRAPPERS = words("make just ninja npm pnpm yarn tox nox hatch rake ant")
# They fail tests on purpose.
SABOTEURS = words("mutmut cosmic-ray stryker cargo-mutants mutant")

# When one of these executes a test, it shows. Any other runner may work from a cache or in a daemon.
TRANSPARENT = WRAPPERS | words("""
    pytest unittest doctest nose2 nosetests jest vitest mocha ava tap tape jasmine node:test rspec cargo rustc
    uv uvx poetry pdm pipenv npx bundle python node ruby
""")
# They can show, list or copy a test, and cannot run one.
INERT = words("""
    echo printf true false sleep cat head tail ls find wc env tee date pwd basename dirname readlink realpath
    mkdir touch cp rm sed awk tr cut sort uniq which xargs timeout nice seq uname mv ln chmod
""")
# They open source files to look at them.
READERS = words("""
    ruff flake8 pylint pyflakes pycodestyle mypy pyright black isort yapf autopep8 autoflake bandit pre-commit
    eslint eslint.js prettier prettier.cjs biome standard rubocop rustfmt cargo-fmt gofmt goimports
    clang-format pygmentize pydoc tokenize ast
""")
SEARCHERS = words(
    "grep egrep fgrep rg ugrep ag bfs fd less more bat nl tree diff cmp file stat git tar zip jq"
)
# They run anything at all on another machine, or have a daemon run it.
REMOTE_SHELLS = words("ssh docker docker-compose podman nerdctl kubectl vagrant act")
# What these do elsewhere shows in their arguments.
REMOTE_CLIENTS = REMOTE_SHELLS | words("scp sftp rsync gh glab tmux screen")
# Tools with which an agent keeps notes or asks questions. A pattern for their names.
BOOKKEEPING = r"(?i)todo|task|plan|think|memory|ask|search|skill|finish|answer"
COMPILERS = words("rustc compile javac")
# A check by hand: they talk to what was started, or to a database.
PROBES = words("curl wget http httpie nc psql mysql sqlite3 redis-cli")

LOCAL_TARGET = r"localhost|127\.0\.0\.1|\.(db|sqlite)"
# A pattern for an unknown program's name and first operands, as in `mix test` or `gtest-runner`.
TEST_COMMAND = r"^\S+(?<!la)test| (tests?|specs?)( |$)"

# With one of these a runner lists or compiles the tests, and executes none.
LISTING_OPTIONS = words("""
    --collect-only --collectonly --co --fixtures --markers --setup-plan --setup-only --no-run --list -list
    --listTests --list-tests --showConfig --dry-run --help --version -DskipTests -DskipTests=true
    -Dmaven.test.skip -Dmaven.test.skip=true -test.list
""")
# A pattern for the arguments with which a runner takes only some of the tests in its files, and one for those
# with which it leaves some out.
NARROWING = r"(^| )(-k|-m|-t|-run|--grep|--test-name-pattern|--name)[ =]|::|-Dtest="
EXCLUDING = r"(^| )(-k ?.*\bnot |--deselect|--ignore|--skip|-skip|--test-skip-pattern|--invert)"
# With one of these a runner exits with 0 whatever its tests did.
IGNORING_FAILURE = words("""
    -Dmaven.test.failure.ignore -Dmaven.test.failure.ignore=true -fn --fail-never --pass-on-failing-test-suite
""")
# Variables from which a runner or an installer takes more options. A recording keeps them.
OPTION_VARIABLES = (
    "PYTEST_ADDOPTS", "GOFLAGS", "MAVEN_ARGS", "MOCHA_OPTIONS", "SPEC_OPTS", "TESTOPTS", "NODE_OPTIONS",
    "PIP_DRY_RUN", "NPM_CONFIG_DRY_RUN",
)  # fmt: skip
WATCH_OPTIONS = words("--watch --watchAll --looponfail watch")
# They stop reading early, which can break the runner's pipe.
IMPATIENT_READERS = words("head grep")

# The code of a test framework, by the name that its capture group gives.
FRAMEWORK_FILE = (
    r"/(_pytest|nose2|minitest|rspec)/|/(unittest)/(?:__pycache__/)?runner\."
    r"|/(doctest)(?:\.cpython[^/]*)?\.pyc?$"
)
PYTHON_FRAMEWORKS = words("pytest unittest doctest nose2")
PYTEST_RAN = (0, 1)
PYTEST_FOUND_NOTHING = (4, 5)

# A runner's output is the transcript's word, so it only ever takes an accusation or a confirmation away.
FAILURE_SUMMARY = (
    r"(?m)\b[1-9]\d{0,6} (?:failed|failing|failures?)\b|^FAILED\b|Test Failed|^# fail [1-9]"
    r"|\b(?:Failures|Errors): [1-9]"
)
EMPTY_SUMMARY = r"(?m)^Ran 0 tests|no tests to run|^# pass 0$|^running 0 tests|^[= ]*\d+ skipped in "
SUCCESS_SUMMARY = (
    r"(?m)\b[1-9]\d{0,6} (?:passed|passing)\b|^Ran [1-9]|^ok\s[^[\n]*$|^# pass [1-9]|Failures: 0, Errors: 0"
)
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
NICKNAMES = {
    "python": "python py",
    "node": "node javascript js typescript ts frontend",
    "go": "go golang",
    "rust": "rust",
    "ruby": "ruby",
    "java": "java maven",
}
# Their runners open each test's source, so the files of a run are known.
INTERPRETED = ("python", "node", "ruby")
# Their tests pass only if the code compiles.
COMPILED = ("go", "rust", "java")
GENERIC_QUALIFIERS = words("unit unitários unitarios unidade regression regressão")
