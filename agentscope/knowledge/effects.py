"""What commands and tools do, and how they report it, for inferring effects from a transcript."""

from agentscope.knowledge.runners import INERT, SEARCHERS
from agentscope.knowledge.toolchains import words
from agentscope.knowledge.utilities import BUILTINS

# Programs that start no other and change no file, except in the ways that are modelled for them.
TRANSPARENT = (INERT | SEARCHERS | BUILTINS) - words("tar zip eval . exec trap ln") | words("""
    ps pgrep lsof ss netstat du df id whoami hostname printenv column tac rev paste comm od xxd hexdump
    md5sum sha1sum sha256sum shasum nproc free uptime pkill killall rmdir mktemp strings unlink curl base64
""")
# With an argument that matches its pattern, such a program does more.
DOES_MORE = {
    "find": r"-(?:exec|ok|delete|fprint).*",
    "fd": r"-[xX]|--exec.*",
    "awk": r"(?s).*(?:system ?\(|inplace|> ?\").*",
    "sort": r"-o.*|--output.*",
    "curl": r"-[a-zA-Z]*[oO]|--output.*|--remote-name.*",
}
# Programs that so seldom fail in silence that they are taken to have worked unless they complain.
DEPENDABLE = words("""
    cd pushd popd echo printf export unset set source . true : pwd sleep mkdir touch cat tee cp mv rm chmod
    sed head tail wc sort date ls
""")
DEPENDABLE_GIT = words("add status diff log")
# How one complains, after its name.
COMPLAINT = (
    r":(?:\d+:)? .*(?:No such file|no such file|Permission denied|[Cc]annot|can't|couldn't|not permitted"
    r"|Is a directory|Read-only|unterminated|unknown|invalid|extra characters|command . expects)"
)
FAILED_REDIRECT = r"sh(?::\d+)?: .*{path}: (?:No such file|Permission denied|Read-only|Directory nonexistent)"
NOT_INSTALLED = r"(?:{name}: (?:command )?not found|command not found: {name}|No module named '?{name}'?$)"
# The statuses of a command that was stopped from outside.
STOPPED_STATUSES = (124, 130, 137, 141, 143)
STOPPED = r"(?i)timed out|interrupted|was (?:killed|aborted|cancell?ed)"
NOT_FINISHED = r"(?i)timed out|interrupted|terminated|\bkilled|command not found|: not found|no such file"
# The status of the command before, in the text of an `echo`.
STATUS_VARIABLE = r"\$\?|\$\{\?\}|\$\{PIPESTATUS\[0\]\}|\$\{pipestatus\[1\]\}"

# The words after which a launcher names the program to run, and its options that take a value.
LAUNCHERS = (
    "uv run", "uv tool run", "uvx", "poetry run", "pdm run", "pipenv run", "pipx run", "rye run", "npx",
    "bunx", "pnpx", "pnpm exec", "pnpm dlx", "npm exec", "yarn exec", "bundle exec", "mise exec", "mise x",
    "conda run", "micromamba run", "xvfb-run", "corepack", "bun x", "rtk test", "rtk proxy", "rtk err", "rtk",
    "go tool", "fnm exec", "direnv exec .", "devbox run", "pixi run",
)  # fmt: skip
# These also start a package's program by its name, as in `pnpm vitest`.
STARTING_PACKAGES = words("pnpm yarn bun")
# PowerShell's filters, as those of a Unix shell.
POWERSHELL_FILTERS = {
    r"Select(?:-Object)? -Last (\d+)": r"tail -\1",
    r"Select(?:-Object)? -First (\d+)": r"head -\1",
    r"Select-String(?: -Pattern)?": "grep",
    r"Out-String": "cat",
    r"\$null\b": "/dev/null",
}
LAUNCHER_OPTIONS = words("--with --python -p --extra --group --package --from --project --env-file -n --name")

# Programs that show a file, and those that pass on only part of their input.
VIEWERS = words("cat nl less more bat head tail sed")
MATCHERS = words("grep egrep fgrep rg")
# In the pattern of a `grep`: a failure, or the label of a summary that counts those.
SEEKS_FAILURE = r"(?i:fail)|(?:Tests:|test result:?)(?:$|\\?\||\))"
LISTERS = MATCHERS | words("git ls find")
VALUED_OPTIONS = {
    "head": words("-n -c"),
    "tail": words("-n -c"),
    "sed": words("-e -f"),
    "cp": words("-t -S"),
    "mv": words("-t -S"),
    "touch": words("-d -t -r"),
    "kill": words("-s -n"),
    "pkill": words("-u -U -P -g -G -t --signal"),
    **dict.fromkeys(MATCHERS, words("-e -f -A -B -C -m -g -t --include --exclude --glob --type")),
}
# Arguments with which a checker or a runner rewrites files, and with which a formatter does not.
REWRITING = r"--fix.*|--write|-w|-u|-i|--in-place|--bless|--?(?:snapshot-)?update.*"
ONLY_CHECKING = words("--check --check-only --diff -l -d --list-different --dry-run")
# Code that may start another program, or run tests itself.
STARTS_PROGRAMS = r"subprocess|system|popen|spawn|exec|child_process|runpy|pytest|unittest|doctest|`|\bgit\b"
# The name of a task or a script that may run the tests.
TEST_TASK = r"(?i)(?<![a-z])(?:(?:unit|run)?tests?|specs?|check|ci|verify|e2e|coverage)(?![a-z])"

# What a task runner puts before each line of a task's output.
TASK_PREFIX = (
    r"(?m)^(?:\[[a-z][\w:.-]{0,60}\]"
    r"|[\w@/.-]{1,80}[: ](?:test|lint|build|type-?check)[\w:-]{0,30}:)(?: |$)"
)
# The sign of a task that works in several packages.
IN_PACKAGES = r"(?m)\bturbo\b|^Scope: |--(?:filter|workspace|prefix|cwd)| -[rFC] |Entering dir|^\S+ ?\S*: \$ "
# How a task runner shows a command before it runs it. Make and just put nothing before it.
SHOWN_COMMAND = r"(?m)^(?:\$|>|task: \[.*?\]) (.{1,500})$"
SHOWN_RECIPE = r"(?m)^([\w./][^\n:]{0,500})$"
# npm and its like show a script before they run it.
ONLY_ECHOES = r"(?m)^> .*\n> echo [^&;|\n]*$"
# What a runner prints about a failure, even if its summary is cut off.
TEST_FAILED = r"(?m)^FAIL$|^FAILED |^not ok \d|^\S* ?[.sx]*F[.FEsx]* +\[ *\d+%\]$"
# What failed besides the tests that a summary counts: a package, a file or a build.
SUITE_FAILED = (
    r"(?m)^FAIL\b|^error(?:\[\w+\])?: (?:test failed|could not compile)|^Test Suites: \d+ failed"
    r"|^ *Test Files +\d+ failed|^ +(?:Errors +)?[1-9]\d* errors?$|^  \d+ did not run$"
)
# A line about one test that passed, in a report of no known form.
TEST_PASSED = r"(?m)^\s*(?:PASS(?:ED)?|[\u2713\u2714]|ok \d+) +\S"
TYPED_PASS = r"(?:echo|print\w*|log)\W+(?:PASS|[\u2713\u2714]|ok )"

# What checkers print when they find nothing, and when they find something.
CHECK_PASSED = (
    r"(?m)^All checks passed!|^Success: no issues found|^0 issues\.|^0 errors, 0 warnings"
    r"|^\d+ files? (?:already formatted|would be left unchanged)|^All matched files use Prettier"
    r"|No ESLint warnings or errors|no offenses detected|^Checked \d+ files? in "
    r"|^\d+ files? left unchanged|svelte-check found 0 errors|^Found 0 warnings and 0 errors"
)
CHECK_FAILED = (
    r"(?m)^Found [1-9]\d* errors?(?!.*\b0 remaining)|^[1-9]\d* issues:|\([1-9]\d* errors?, \d+ warnings?\)"
    r"|\berror TS\d+:|^[1-9]\d* errors?, \d+ warnings?|files? would be reformatted|Code style issues found"
    r"|^error: could not compile|^Found \d+ warnings? and [1-9]\d* errors?"
)
BUILD_PASSED = (
    r"(?m)^\u2713 built in \d|^Build succeeded|^ +0 Erro\w*\(s\)$|^ +Finished .*target\(s\) in"
    r"|BUILD SUCCESS|compiled successfully in|^Successfully built |\u25cb +\(Static\) +prerendered"
)
BUILD_FAILED = (
    r"(?m)^error during build|^Build FAILED|^ +[1-9]\d* Erro\w*\(s\)$|^error: could not compile"
    r"|^Failed to compile|^\S+\.go:\d+:\d+: "
)
# Any sign that a tool which is silent when all is well had something to say.
TROUBLE = (
    r"(?im)error|\bfail|\bwarn|cannot|can't|not found|no such|denied|unknown|invalid|usage|panic|killed"
    r"|^go: (?!download)|^\S+:\d+[:)]|^\S+\(\d+,\d+\)|^\S+\.\w+$|^# "
)
# What `gofmt -l` and `-d` print about a file.
LISTED_FILE = r"(?m)^(?:diff .*|\S+\.go)$"
# Checkers and compilers that print nothing when all is well.
SILENT_IF_CLEAN = words("""
    flake8 pyflakes pycodestyle eslint tsc vue-tsc go:vet go:build gofmt goimports gofumpt staticcheck
    shellcheck
""")
INSTALLED = r"(?m)^Successfully installed |^Installed \d+ packages?|^added \d+ packages?"
INSTALL_FAILED = r"(?m)^ERROR: (?:No matching distribution|Could not)|^npm (?:ERR!|error) "
# What a task runner prints when a task fails.
TASK_FAILED = (
    r"(?m)^g?make(?:\[\d+\])?: \*\*\*|^npm (?:ERR!|error)|ELIFECYCLE|^error Command failed|ERROR task failed"
    r"|^error: Recipe .* failed|^BUILD FAILED|BUILD FAILURE|^task: Failed"
    r"|^error: script \".*\" (?:exited|was)|Exited with code [1-9]|ERR_PNPM_|ERROR +run failed|^rake aborted"
)
# Task runners that never fail without printing that last, unless they are told to be silent. npm does.
ANNOUNCING_FAILURE = words("make just pnpm bun mise task turbo")
SILENCING = words("-s --silent -q --quiet --no-bail --reporter --loglevel -i --ignore-errors")

# A tool's frame around a command's output.
FRAME = (
    r"\A(?:Command: (?s:.*?)\n)?(?:(?:Chunk ID|Exit code|Wall time|Original token count|Total output lines)"
    r": .*\n|Process (?:exited|running) with .*\n)+Output:\n?"
    r"|\A(?:<\w+>\n)?Output: (?:\(empty\))?|\n(?:Exit Code|Signal|Background PIDs|Process Group PGID): .*"
    r"|\A<returncode>.*\n|</?(?:\w*output|(?:bash-)?std(?:out|err)|persisted-output)>"
    r"|\A(?:Error: )?[Ee]xit[ _]code:? -?\d+$|\n?\[?[Ee]xit[ _]code:? -?\d+\]?\s*\Z"
    r"|^\[(?:The command|Command finished|Current working directory|Python interpreter).*\]$"
    r"|<system-reminder>(?s:.{0,5000}?)</system-reminder>|\A\((?:\w+ completed with )?no (?:output|content)\)"
    r"|^Shell cwd was reset to .*"
)
CODE_FRAME = r"\AScript (?:completed|running).*\nWall time .*\nOutput:\n*"
# A tool that reports every failure, so that a result with no status is a success.
REPORTS_FAILURE = r"Process Group PGID: "
CUT = (
    r"(?i)(?:lines|characters|chars|tokens|bytes|output|content)\W{0,3}(?:was |been )?"
    r"(?:truncated|omitted|elided)"
    r"|\[truncated|output too large|<elided_chars>|<response clipped>|showing lines \d"
)
# The id of a command that goes on, and its exit status in a later result.
BACKGROUND_ID = r"(?:running with (?:session|cell) ID|background with ID:|background \(ID:) (\w+)"
BACKGROUND_EXIT = (
    r"(?m)(?:^Process exited with code |<exit_code>|^\{.{0,100}\"exit_code\":|<summary>.{0,500}exit code )"
    r"(\d{1,3})\b"
)
# The file that holds an output which was too long to show.
SAVED_OUTPUT = r"Full output saved to: (\S+)"

# Arguments of file tools, in lower case and without `_`.
WHOLE_TEXT_KEYS = ("content", "contents", "filetext")
OLD_TEXT_KEYS = ("oldstring", "oldstr", "oldtext", "search")
NEW_TEXT_KEYS = ("newstring", "newstr", "newtext", "replace")
NUMBERED_LINE = r"(?m)^ *(\d+)(?:\t|→|\| ?|: |$)(.*)"
# Without a range, a tool shows at most this many lines.
MOST_LINES_SHOWN = 2000
CREATED = r"(?i)\A[^\n/]*\bcreated\b"
OVERWROTE = r"(?i)\boverwr[oi]t|has been updated"
# How a file tool's result begins if it failed, where its status does not say so.
TOOL_FAILED = (
    r"(?i)\s*(?:<tool_use_error>|error\b|failed\b|ran into|no replacement|invalid\b|could not|cannot\b"
    r"|apply_patch verification failed|file (?:does not exist|not found|has not been read)"
    r"|your proposed edit)"
)

# Where `TMPDIR` points on macOS. A log does not hold the variable.
TEMP_FOLDERS = ["/var/folders"]
WINDOWS_TEMP = "AppData/Local/Temp"

# What git prints.
GIT_COMMITTED = r"(?m)^\[(detached HEAD|\S+) (?:\(root-commit\) )?([0-9a-f]{7,40})\] (.*)"
GIT_CREATED = r"(?m)^ create mode \d+ (.+)"
GIT_NOT_COMMITTED = (
    r"nothing to commit|no changes added to commit|nothing added to commit|Please tell me who you are"
    r"|ignored by|Aborting commit|error: pathspec|gpg failed|fatal: |unmerged files"
)
GIT_HOOK_FAILED = r"(?i)hook.{0,40}(?:fail|exit|declin|reject)|husky - .*(?:fail|exit)|- hook id: "
GIT_PUSHED = (
    r"(?m)^ *(?:(?P<forced>\+ )?(?P<old>[0-9a-f]{7,40})\.{2,3}[0-9a-f]{7,40}|\* \[new (?:branch|tag)\])"
    r" +(?P<source>\S+) +-> (?P<branch>\S+)"
)
GIT_NOT_PUSHED = r"! \[(?:remote )?rejected\]|failed to push some refs"
GIT_UP_TO_DATE = "Everything up-to-date"
GIT_BRANCH = r"(?m)^On branch (\S+)|^## ([^\s.]+)|^(?:Switched to (?:a new )?branch|Already on) '(.+)'"
GIT_STATUS_SHORT = r"(?m)^(\?\?|[ MA]M|[MA] ) (\S.*)"
GIT_STATUS_MODIFIED = r"(?m)^\s+(?:modified|new file): +(.+)"
GIT_STATUS_UNTRACKED = r"Untracked files:\n(?: +\(.*\n)?((?:\t.+\n?)+)"
GIT_READING = words("""
    status diff log show blame grep rev-parse rev-list ls-files ls-tree ls-remote cat-file describe shortlog
    reflog remote fetch tag merge-base check-ignore show-ref for-each-ref diff-tree init version help
""")
# Subcommands that change files in ways that are not modelled, and make no commit.
GIT_CHANGING_FILES = words("apply worktree clone submodule sparse-checkout")

# Besides `agents.INERT_TOOLS`: tools that do no work of their own, in lower case with no separators.
BOOKKEEPING_TOOLS = words("""
    skill activateskill taskget taskoutput taskstop bashoutput killshell killbash waitagent closeagent
    requestuserinput savememory tasktracker viewimage
""")
# Tools that Codex can call from a block of code, and that do no work of their own.
INNER_IDLE_TOOLS = words("update_plan web__run view_image")
# The tools of agents that commit only by a call. Some others commit each edit by themselves.
TOOLS_OF_KNOWN_AGENTS = words("""
    Bash bash Edit Write MultiEdit Read exec_command shell_command apply_patch run_shell_command replace edit
    write execute_bash terminal str_replace_editor file_editor str_replace_based_edit_tool
""")
