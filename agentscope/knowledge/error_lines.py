"""The line of a failed command's output that says what went wrong."""

# Each is searched for in one line without its indent, and the first pattern that any line has counts.
# The group, if there is one, holds the words. Otherwise the whole line does.
ERROR_LINES = (
    r"^E {2,}(\S.*)",  # pytest
    r"^[\w.$:]*(?:Error|Exception)(?: \[\w+\])?: +\S",
    r"^(?:assertion .*failed|panic: |Failure/Error: |Assert\.\w+\(\) Failure|Failed asserting )",
    r"(?i)^(?:\S+:? (?:- )?)?(?:fatal error|fatal|error)(?:\[\w+\]| [A-Z]+\d+)?: +(?!\|-|test failed, to)\S",
    r"^\S+\.go:\d+(?::\d+)?: ",
    r"^(?:Expected|expected)\b",
    r"(?i)command not found|no such file|permission denied|connection refused|timed out",
    r"^(?:\[ERROR\]|npm (?:error|ERR!)) (?!code |path )(\S.*)",
    r"^[\w.$]*(?:Error|Exception)\b",
)
# Where one exception led to another, the last traceback has the one that ended the program.
PYTHON_TRACEBACK = "Traceback (most recent call last):"
