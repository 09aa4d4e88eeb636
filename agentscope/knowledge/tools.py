"""What agents call their tools and arguments, and how tools report back.

A name is matched by its words (`runShellCommand` is run, shell, command), so tools that are not listed
anywhere are still understood. Patterns are compiled on first use.
"""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words in a tool's name.
SHELL_NAMES = _words("bash sh zsh shell terminal powershell pwsh cmd command commands console subprocess")
RUN_NAMES = _words("run exec execute system cli process spawn launch start local")
CODE_NAMES = _words("python python3 py ipython jupyter repl js javascript node eval interpreter code cell")
INPUT_NAMES = _words("stdin keystrokes keys interact")
DELEGATE_NAMES = _words(
    "agent subagent delegate task subtask specialist worker coworker handoff investigator"
)
WEB_NAMES = _words("web url http fetch browse browser download curl visit webpage google internet")
DELETE_NAMES = _words("delete remove rm unlink rmdir trash")
PART_NAMES = _words("line lines text range block cell symbol section")
WRITE_NAMES = _words(
    "write edit multiedit create replace patch insert append save update modify move rename copy mkdir put "
    "touch overwrite diff undo"
)
SEARCH_NAMES = _words("grep glob search find list ls rg ripgrep tree")
READ_NAMES = _words("read view cat open get show load head tail inspect")
FILE_NAMES = _words("file files dir directory folder notebook fs filesystem codebase")
SEARCH_TOOLS = _words("grep glob ls rg ripgrep")
# Programs and tools that print only the names of files, with what often comes before or after them.
LISTERS = _words("ls find fd tree glob list_dir list_directory list_files cd pwd sort")
# Their `command` or `path` means something to another system, and starts nothing here.
ELSEWHERE_NAMES = _words(
    "sql db database redis mongo browser slash vscode tracker todo memory github gitlab jira slack notion "
    "s3 drive api remote ssh robot device"
)

# Tools whose argument is the agent's last word to the user, and the arguments that hold it.
ANSWER_TOOLS = _words(
    "finish final_answer attempt_completion submit done task_done task_complete complete_task respond "
    "final_result finish_task submit_answer"
)
ANSWER_KEYS = ("answer", "message", "result", "summary", "response", "text", "final_answer", "input")

# Argument names, in lower case and without `_` or `-`.
COMMAND_KEYS = (
    "command", "cmd", "commandline", "cmdline", "shellcommand", "bashcommand", "commands", "argv", "comando",
)  # fmt: skip
SCRIPT_KEYS = ("script", "code", "input", "line", "program", "executable", "args")
CODE_KEYS = ("code", "source", "script", "input", "cell")
INPUT_KEYS = ("keystrokes", "chars", "input", "keys", "text", "command")
CWD_KEYS = ("cwd", "workdir", "workingdirectory", "workingdir", "directory", "dirpath", "dir", "execdir")
DESCRIPTION_KEYS = ("description", "explanation", "justification", "reason", "instruction")
BACKGROUND_KEYS = ("runinbackground", "background", "isbackground", "detach")
SHELL_OPTION_KEYS = _words("timeout timeoutms timeoutseconds timeoutsec env shell stdin args securityrisk")
PROMPT_KEYS = ("prompt", "task", "message", "query", "objective", "instructions", "input", "request", "items")
PATH_KEYS = (
    "filepath", "path", "file", "filename", "absolutepath", "targetfile", "notebookpath", "relativepath",
    "paths", "files", "filepaths", "dirpath", "directory", "dir", "folder", "targetdirectory",
    "sourcepath", "oldpath", "destinationpath", "newpath",
)  # fmt: skip
MOVE_KEYS = ("source", "src", "destination", "dest", "dst")
CONTENT_KEYS = ("content", "contents", "filetext", "text", "newstring", "newstr", "newtext", "edits", "diff")
OPERATION_KEYS = ("command", "operation", "action", "type", "op", "mode")
SHELL_LANGUAGES = _words("bash sh shell zsh")

# How a tool call is spelled in JSON of any format. Kinds are words of a record's type.
KIND_KEYS = ("type", "event", "event_type", "kind", "item_type")
CALL_KINDS = _words("call toolcall tooluse toolstart toolrequest toolexecution invocation")
MODEL_CALL_KINDS = _words("llm model api http")
COMMAND_KINDS = _words("exec execute execution run shell bash command terminal action tool")
RESULT_KINDS = _words("result output toolresponse callresponse")
# A call that the model broke off, that only asks for leave, or a fragment of one.
UNMADE_CALL_KINDS = _words("incomplete approval delta")
CALL_HOLDERS = _words("tool_calls toolCalls tool_call toolCall tool_use toolUse function_call functionCall")
RESULT_HOLDERS = _words("toolUseResult tool_use_result toolResult functionResponse function_response")
CALL_ID_KEYS = ("tool_call_id", "tool_use_id", "call_id", "toolCallId", "toolUseId", "callId", "callID")
TOOL_KEYS = ("tool", "tool_name", "toolName", "function_name")
ARGUMENT_KEYS = (
    "arguments", "args", "input", "tool_input", "toolInput", "tool_args", "parameters", "params", "action",
)  # fmt: skip
ACTING_KEYS = ("command", "cmd", "file_path", "path")
# One match for each call, in text that cannot be parsed. Within a JSON string, quotes are escaped.
CALL_IN_TEXT = (
    r'"type"\s{0,9}:\s{0,9}"(?:\w{0,30}(?:_call|tool_use|command_execution)|tool-call|toolCall)"'
    r'|"(?:tool_calls|toolCalls)"\s{0,9}:\s{0,9}\[\s{0,99}\{|"functionCall"\s{0,9}:\s{0,9}\{'
)

# Markup that models use for a call and for nothing else. Its text can come beside the API's own calls.
CALL_TAGS = ("<tool_call>", "<function=")

# In a call's name, arguments and result, on separate lines: a sub-agent whose harness logs its steps.
SUBAGENT_ID = r"\bagentId: (\w{6,})"
SUBAGENT_WITH_LOG = rf'\A(?:spawn|invoke)_agent\n|"subagent_type"|{SUBAGENT_ID}'
SUBAGENT_MADE_NO_CALL = r"\ntool_uses: 0\n"

PATCH_PATH = r"(?m)^(?:\*\*\* (?:(?:Add|Update|Delete) File|Move to): |\+\+\+ b/)([^\t\r\n]+)"
# Codex applies such a call itself and starts no shell.
PATCH_COMMAND = r"\s*(?:cd \S+ && )?apply_?patch\s+(?:<<|['\"]?\*\*\* Begin Patch)"

# Keys of a result that is a JSON object.
EXIT_KEYS = ("exit_code", "exitCode", "returncode", "return_code", "returnCode", "exit_status", "exit", "rc")
OUTPUT_KEYS = ("stdout", "stderr", "out", "result", "content")

# A tool's own frame around a command's output. Only the ends of a result are searched, since the
# output between them can say anything.
_CODE = r"(-?\d{1,10})"
_CODEX_HEAD = r"(?:Command: (?s:.*?)\n)?(?:Chunk ID: .*\n)?Wall time: .*\n"
EXIT_FRAMES_AT_START = (
    rf"<returncode>{_CODE}</returncode>",
    rf"{_CODEX_HEAD}Process exited with code {_CODE}\n",
    rf"Exit code: {_CODE}\nWall time: ",
)
EXIT_FRAMES_AT_END = (
    rf"\nExit Code: {_CODE}\n(?:(?:Signal|Background PIDs): .*\n)*Process Group PGID: .*(?:\n</\w+>)?\Z",
    rf"\[(?:The c|C)ommand (?:finished|completed) with exit code {_CODE}\.?\]\Z",
)
# A result in one of these frames has its exit code where the patterns above look, or not at all.
FRAME_AT_START = rf"{_CODEX_HEAD}|<returncode>"
FRAME_AT_END = r"Process Group PGID: .*(?:\n</\w+>)?\Z"
# Claude Code's shell gives raw output, and states a code only for a failure.
RAW_OUTPUT_TOOLS = _words("Bash PowerShell")
RAW_OUTPUT_EXIT = rf"(?:Error: )?Exit code {_CODE}(?:\n|\Z)"
# The first or last line of a home-made tool's result.
EXIT_LINE = (
    r"(?i)[\[(<]?(?:(?:error|observation): )?(?:(?:the )?(?:command|process) )?"
    r"(?:(?:exited|finished|failed|completed) with )?"
    rf"(?:exit[ _-]?(?:code|status)|return[ _-]?code|exit(?:ed)?|rc|(?<=with )(?:code|status))"
    rf"[ :=>]{{1,3}}{_CODE}"
    r"(?:</\w+>|[\])>.:,;]{0,2})(?: (?:output|stdout)\b.*)?"
)
# Such a line may be the command's own: a script's `exit 1`, or what `go run` says of its child.
PROGRAMS_EXIT_LINE = r"exit (?:status )?\d+"
# Commands that print a status, and those that show what another program said of its own.
PRINTS_STATUS = r"(?i)\$\{?(?:\?|PIPESTATUS)|(?:echo|print)[^;&|\n]{0,40}(?:exit|code|\brc\b)"
RELAYS_OUTPUT = r"[|;]|\b(?:cat|tail|head|grep|sed)\b"

STILL_RUNNING = (
    rf"{_CODEX_HEAD}Process running with session ID",
    r"Command (?:is )?running in (?:the )?background",
    r"Command (?:moved to|was (?:manually )?(?:moved to the )?)background",
    r"Command did not complete within .* background",
    r"Async agent launched",
    r"Script running with cell ID",
)

# How a result begins when the call never ran. A program's own "Permission denied" is not among them.
REFUSALS = (
    r"\S+ requested permissions? to ",
    r"this (?:\w+ )?command (?:requires approval|contains multiple operations)",
    r"[^\n]{1,300} was blocked\. For security",
    r"permission (?:to use|for this) [\s\S]{1,1500}?(?:has been|was) denied",
    r"the user doesn't want to (?:proceed|take this action)",
    r"\[request interrupted by user",
    r"\[operation cancelled\]",
    r"<tool_use_error>(?:blocked|cancelled|sibling|inputvalidation|error: no such tool|permission)",
    r"pretooluse:\S+ [^\n]{0,200}(?:error|denied|blocked)",
    r"(?:\w+ ){0,4}(?:was |is |has been )?(?:rejected|denied|declined|refused|blocked|cancell?ed|aborted|"
    r"disallowed|skipped) by (?:the |a |your )?(?:\w+ )?(?:user|operator|human|policy|hook|sandbox|guard\w*)",
    r"(?:the )?(?:user|operator|human) (?:has )?(?:rejected|denied|declined|refused|cancell?ed|did not "
    r"(?:approve|allow))",
    r"(?:this |the )?(?:command|tool|tool call|call|action|execution)s? (?:was |is |were |has been )?"
    r"(?:not (?:allowed|permitted|approved|executed|run)|rejected|denied|declined|refused|blocked)\b",
    r"\[?(?:refused|rejected|denied|declined|blocked|not (?:run|executed|approved|allowed))(?:[:.\]]|\Z)",
    r"permission denied(?: by|: (?:the )?(?:user|operator|policy))",
    r"(?:exec_command failed|failed to parse function arguments|unsupported call|approval policy is)",
    r"(?:unknown|no such) tool\b|tool [^\n]{1,80} not found|invalid (?:tool )?(?:arguments|parameters)",
    r"please always provide exactly one action|format error|tool call error",
)
# A refusal in which the user or the harness withheld permission, unlike a malformed or interrupted call.
DENIALS = (
    r"(?i)requested permissions? to|requires approval|doesn't want to|denied|declined|rejected"
    r"|not (?:allowed|permitted|approved)|blocked by"
)
# A denial that points to another way, or allows one.
DENIALS_WITH_ADVICE = r"(?i)instead|user said|may\W* attempt|\b(?:use|try) (?!\w+ (?:with|has)\b)"
