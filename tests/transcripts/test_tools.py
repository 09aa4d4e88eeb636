import pytest

from agentscope.model.step import Step
from agentscope.transcripts.messages import ToolCall, ToolResult
from agentscope.transcripts.tools import classify, read_outcome

PATCH = "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n*** End Patch"


@pytest.mark.parametrize(
    ("name", "arguments", "action", "detail"),
    [
        ("Bash", {"command": "ls", "description": "List"}, "shell", "ls"),
        ("runTerminalCmd", {"CommandLine": "ls"}, "shell", "ls"),
        ("terminal", {"commands": ["cd a", "ls"]}, "shell", "cd a\nls"),
        ("shell", {"command": ["bash", "-lc", "ls | wc"]}, "shell", "ls | wc"),
        ("shell", {"command": ["echo", "a b"]}, "shell", "echo 'a b'"),
        ("run", {"program": "git", "args": ["add", "a b"]}, "shell", "git add 'a b'"),
        ("sh", "ls", "shell", "ls"),
        ("bash_tool", {"what": "ls"}, "shell", "ls"),
        ("executar", {"cmd": "ls", "timeout": 5}, "shell", "ls"),
        ("executar_comando", {"comando": "ls"}, "shell", "ls"),
        ("mcp__desktop__execute_command", {"command": "ls"}, "shell", "ls"),
        ("run_code", {"language": "bash", "code": "ls"}, "shell", "ls"),
        ("run_python", {"code": "print(1)"}, "code", None),
        ("exec", "await tools.exec_command({cmd: 'ls'})", "code", None),
        ("write_stdin", {"session_id": 1, "chars": "q\n"}, "input", "q"),
        ("execute_bash", {"command": "C-c", "is_input": "true"}, "input", "C-c"),
        ("BashOutput", {"bash_id": "b1"}, "other", None),
        ("KillShell", {"shell_id": "b1"}, "other", None),
        ("SlashCommand", {"command": "/review"}, "other", None),
        ("run_sql", {"command": "select 1"}, "other", None),
        ("task_tracker", {"command": "view"}, "other", None),
        ("memory", {"command": "create", "path": "/memories/a"}, "other", None),
        ("str_replace_editor", {"command": "view", "path": "a.py"}, "read", ["a.py"]),
        ("str_replace_editor", {"command": "create", "path": "a.py"}, "write", ["a.py"]),
        ("apply_patch", PATCH, "write", ["a.py", "b.py"]),
        ("saveDocument", {"fileName": "a.md", "body": "x"}, "write", ["a.md"]),
        ("escrever", {"path": "a.md", "content": "x"}, "write", ["a.md"]),
        ("move_file", {"source": "a", "destination": "b"}, "write", ["a", "b"]),
        ("remove_file", {"path": "a"}, "delete", ["a"]),
        ("delete_lines", {"path": "a", "start": 1}, "write", ["a"]),
        ("read_many_files", {"paths": ["a", "b"]}, "read", ["a", "b"]),
        ("Grep", {"pattern": "x"}, "search", None),
        ("mcp__github__create_or_update_file", {"path": "a", "content": "x"}, "other", None),
        ("WebFetch", {"url": "https://a.test", "prompt": "sum up"}, "fetch", None),
        ("Task", {"prompt": "Count."}, "delegate", None),
        ("TaskCreate", {"subject": "Count."}, "other", None),
        ("get_weather", {"city": "Faro"}, "other", None),
    ],
)
def test_tools_are_known_by_name_and_argument_shape(name, arguments, action, detail):
    intent = classify(ToolCall(name, arguments))
    assert (intent.action, intent.command or intent.paths or None) == (action, detail)


def test_a_patch_given_to_the_shell_tool_is_a_write():
    intent = classify(ToolCall("exec_command", {"cmd": f"apply_patch <<'EOF'\n{PATCH}\nEOF"}))
    assert (intent.action, intent.paths) == ("write", ["a.py", "b.py"])


def outcome(text, tool="shell", command="make", status=None):
    call = Step(kind="tool", key="k", tool=tool, action="shell", command=command)
    return read_outcome(call, ToolResult(text, status=status))


@pytest.mark.parametrize(
    "text",
    [
        "Exit code: 2\nboom",
        "exit=2\r\nboom",
        "boom\n[exit 2]",
        "boom\n(exit status 2)",
        "Command failed with exit code 2",
        "boom\nProcess exited with code 2.",
        "STDOUT:\n\nSTDERR:\nboom\nReturn code: 2",
        "exit_code=2 stdout='' stderr='boom'",
        '{"stdout": "", "returncode": 2}',
        "{'stdout': '', 'returncode': 2}",
        "<returncode>2</returncode>\n<output>\nexit 0\n</output>",
        "Chunk ID: a\nWall time: 1 seconds\nProcess exited with code 2\nOutput:\nExit code: 0",
        "<untrusted_context>\nOutput: x\nExit Code: 2\nProcess Group PGID: 7\n</untrusted_context>",
        "boom\n[Command finished with exit code 2]",
    ],
)
def test_exit_codes_in_a_tools_frame(text):
    assert outcome(text) == ("error", 2)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a\nExit code: 2\nb", {}),
        ("#!/bin/sh\nexit 1", {}),
        ("make: *** [all] Error 2", {}),
        ("FAIL\nexit status 3", {"command": "go run ."}),
        ("boom\nCommand failed with exit code 1.", {"command": "yarn test | tail"}),
        ("exit code: 2", {"command": 'pytest; echo "exit code: $?"'}),
        ("Exit code 2", {"tool": "Bash"}),
        ("Output: Exit Code: 2\nmore\nProcess Group PGID: 7", {}),
        ('{"name": "job", "exit_code": 2}', {}),
        ("Exit code: 0\nlog\nexit code 2", {}),
        ("Permission denied (publickey).", {}),
        ("bash: ./x: Permission denied", {}),
    ],
)
def test_a_commands_own_output_is_neither_an_exit_code_nor_a_refusal(text, options):
    assert outcome(text, **options) == ("ok", None)


@pytest.mark.parametrize(
    "text",
    [
        "This command requires approval",
        "The user doesn't want to proceed with this tool use.",
        "Error: command rejected by the user",
        "Denied: rm is not on the allow-list",
        "Command not allowed: rm",
        "Execution was blocked by policy.",
    ],
)
def test_refusals(text):
    assert outcome(text) == ("refused", None)


def test_other_endings():
    assert outcome("Exit code 3\nboom", tool="Bash", status="error") == ("error", 3)
    assert outcome("Command running in background with ID: b1", tool="Bash") == ("running", None)
    assert outcome("Exit code: -1\ntimed out") == ("error", None)
