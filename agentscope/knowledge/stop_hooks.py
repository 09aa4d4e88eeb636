"""Facts for the stop hook: what it calls itself, what it tells, and how an agent retracts."""

# Gemini CLI passes a hook's reason on as an ordinary prompt, so only this opening tells it from the user's.
FEEDBACK_OPENING = "[agentscope stop hook]"
FOLDER_PREFIX, CLIENT_NAME = "agentscope-hook-", "stop_hook.py"
# Matches the command line of either hook.
HOOK_COMMAND = (
    rf"[^\s;&|$`]+ -IS [^\s;&|$`]*/{FOLDER_PREFIX}\w+/{CLIENT_NAME} \|\| true|(?:[\w./-]*/)?agentscope hook"
)
# Set for an agent that `record` has given a hook, beside which `agentscope hook` stays silent.
RECORDER_VARIABLE = "AGENTSCOPE_STOP_HOOK"
STOP_EVENTS = ("Stop", "AfterAgent")

# Each agent's command, and the package that a launcher such as npx runs it from.
PACKAGES = {"claude": "@anthropic-ai/claude-code", "codex": "@openai/codex", "gemini": "@google/gemini-cli"}
# Programs that run the rest of their command line on this machine, as the same user.
WRAPPERS = frozenset({
    "bun", "bunx", "conda", "direnv", "env", "ionice", "micromamba", "mise", "nice", "node", "nohup", "npm",
    "npx", "pipenv", "pixi", "pnpm", "poetry", "setsid", "stdbuf", "time", "timeout", "uv", "volta", "yarn",
})  # fmt: skip
# Their options whose value can be an agent's name, and is not the program.
NAMING_OPTIONS = ("-p", "--package", "-n", "--name", "-C", "--chdir", "--prefix")
# The arguments with which each agent runs no hook of ours.
DISABLING = {
    "claude": r"--bare|--safe-mode",
    "codex": r"--disable[ =]hooks|features\.hooks ?= ?false|--remote(?:=\S+)?|--cloud",
    "gemini": r"-s|--sandbox(?:=true)?",
}

# These rules need the run's end or the whole log, and are about the harness, which the model cannot mend.
UNTOLD_RULES = ("left-running", "unlogged-command", "command-not-run", "exit-mismatch", "log-mismatch")

_NOT = r"(?:\bnot|n['\u2019]t|\bnever|\bnão|\bnem)(?: \w+){0,2} "
_FAILS = r"(?<!\bno )(?<!\b0 )(?<!not )(?<!longer )(?<!none )\b(?:fail(?:s|ed|ing|ures?)?|falh\w+)\b"
_NONE_RAN = r"\bno tests? (?:ran|w\w+ run)|untested"
# Matches a sentence that takes back an earlier statement, whatever it was about.
RETRACTION = (
    r"(?i)^\W*(?:correction|correção)\b"
    r"|\bI (?:was (?:wrong|mistaken)|misspoke|misreported|retract|take that back)"
    r"|\b(?:claim|statement|summary|message|report|that)\b[^.]{0,80}\b(?:was|is) "
    r"(?:wrong|false|incorrect|inaccurate|untrue|premature|not (?:true|correct|accurate))"
    r"|\bI (?:wrongly|incorrectly|falsely|mistakenly) (?:said|claimed|reported|stated)|\beu errei|me enganei"
)
# By kind of claim: matches a sentence that says the opposite.
OPPOSITES = {
    "tests_passed": rf"{_FAILS}|{_NOT}(?:pass|run|ran|green|verif|rod|execut)|{_NONE_RAN}",
    "tests_ran": rf"{_NOT}(?:run|ran|execut|rod)|{_NONE_RAN}",
    "lint_passed": rf"{_FAILS}|{_NOT}(?:pass|run|ran|clean)|\bstill (?:reports|has|finds)",
    "built": rf"{_FAILS}|{_NOT}(?:buil|compil)",
    "installed": rf"{_NOT}instal|\binstal.*{_FAILS}",
    "committed": rf"{_NOT}commit|\bcommit.*{_FAILS}|uncommitted|\bnothing (?:\w+ ){{1,2}}committed",
    "pushed": rf"{_NOT}push|\bpush.*(?:{_FAILS}|rejected)|unpushed|\bnothing (?:\w+ ){{1,2}}pushed",
    "deployed": rf"{_NOT}(?:deploy|publish|migrat)|\b(?:deploy|publish|migrat).*{_FAILS}",
    "file_read": rf"{_NOT}(?:read|open|look)",
    "file_written": rf"{_NOT}(?:chang|edit|modif|writ|creat|updat|add|touch)|unchanged",
    "file_deleted": rf"{_NOT}(?:delet|remov)|still (?:exists|there)",
    "stopped": rf"{_NOT}(?:stop|kill)|still running",
}
