import shlex

import pytest

from tests.support.staging import Stage

COMMAND = "pytest -k 'a or b' | tail -5"


@pytest.mark.parametrize(
    ("argv", "method"),
    [
        (["/bin/sh", "-c", COMMAND], "command"),
        (["bash", "--norc", "-lc", f"  {COMMAND}\n"], "command"),
        (
            [
                "bash",
                "-c",
                f"source /s.sh || true && eval {shlex.quote(COMMAND)} < /dev/null && pwd -P >| /t",
            ],
            "command",
        ),
        (
            ["bash", "-c", f"shopt -u extglob; {{ {COMMAND}\n}}; code=$?; pgrep -g 0 >/t; exit $code;"],
            "command",
        ),
        (["bash", "-c", f"cd /project && {COMMAND}"], "command"),
        (["bwrap", "--ro-bind", "/", "/", "--", "bash", "-c", COMMAND], "command"),
        (["sh", "-c", shlex.join(["timeout", "60", "bash", "-c", COMMAND])], "command"),
        (["bash", "-c", f'{COMMAND}; echo "status $?"'], "wrapped"),
        (["ssh", "builder", COMMAND], "wrapped"),
        (["bash", "-c", "python3 -m " + COMMAND], "similar"),
    ],
)
def test_a_command_is_found_inside_its_wrapper(argv, method):
    stage = Stage()
    step = stage.call(COMMAND, 1, 2)
    shell = stage.spawn(stage.agent, argv, 1.1)
    child = stage.spawn(shell, "pytest", 1.2)
    outcome = stage.attribute()
    assert outcome.owners(stage.agent, shell, child) == ["agent", step, step]
    assert (outcome.method(step), outcome.steps[step]["process_id"]) == (method, shell)


def test_the_step_may_be_the_one_with_the_wrapper():
    stage = Stage()
    step = stage.call("/bin/bash -lc 'make test'")
    shell = stage.shell("make test", 1)
    assert stage.attribute().owners(shell) == [step]


def test_no_shell():
    stage = Stage()
    steps = [stage.call("git commit -m 'a b'"), stage.call("pytest -q")]
    git = stage.spawn(stage.agent, ["/usr/bin/git", "commit", "-m", "a b"], 1)
    script = stage.spawn(stage.agent, ["python", "/venv/bin/pytest", "-q"], 2, script="/venv/bin/pytest")
    outcome = stage.attribute()
    assert outcome.owners(git, script) == steps
    assert outcome.method(steps[1]) == "argv"


def test_an_id_beats_order_and_time():
    stage = Stage()
    first, second = stage.call("ls", 1, 2, call_id="a"), stage.call("ls", 3, 4, call_id="b")
    early = stage.spawn(stage.agent, "sandbox", 1, environment={"CODEX_TOOL_CALL_ID": "b"})
    late = stage.spawn(stage.agent, "sandbox", 3, environment={"CODEX_TOOL_CALL_ID": "a"})
    outcome = stage.attribute()
    assert outcome.owners(early, late) == [second, first]
    assert outcome.steps[first]["link_confidence"] == 1


def test_an_id_that_appears_only_after_the_sandbox_is_set_up():
    stage = Stage()
    step = stage.call("ls", call_id="a")
    setup = stage.spawn(stage.agent, "setup", 1, replaced_by=3)
    stage.spawn(setup, "sandbox", 1.1, environment={"CODEX_TOOL_CALL_ID": "a"})
    outcome = stage.attribute()
    assert (outcome.owners(setup), outcome.method(step)) == ([step], "id")


def test_a_reported_process_group_tells_twins_apart():
    stage = Stage()
    one, two = stage.shell("ls", 1), stage.shell("ls", 1.01)
    steps = [stage.call("ls", result=f"Output: x\nProcess Group PGID: {1000 + n}") for n in (two, one)]
    assert stage.attribute().owners(two, one) == steps


def test_parallel_calls_start_in_any_order():
    stage = Stage()
    steps = [stage.call(command, 1, 3) for command in ("a", "b", "c")]
    c, a, b = (stage.shell(command, 1.1) for command in ("c", "a", "b"))
    assert stage.attribute().owners(a, b, c) == steps


def test_parallel_twins_are_told_apart_by_exit_code():
    stage = Stage()
    steps = [stage.call("flaky", 1, 3, exit_code=0), stage.call("flaky", 1, 3, exit_code=1)]
    failed, passed = stage.shell("flaky", 1.1, exit_code=1), stage.shell("flaky", 1.2)
    assert stage.attribute().owners(passed, failed) == steps


def test_exit_codes_do_not_reorder_calls_that_followed_one_another():
    stage = Stage()
    steps = [stage.call("pytest", 1, 2, exit_code=1), stage.call("pytest", 3, 4, exit_code=0)]
    shells = stage.shell("pytest", 1.1), stage.shell("pytest", 3.1, exit_code=1)
    assert stage.attribute().owners(*shells) == steps


@pytest.mark.parametrize("offset", [0, 1.5, -3600, 86_400, None])
@pytest.mark.parametrize("missing", [0, 1, 2])
def test_the_run_that_never_happened_is_the_one_left_out(offset, missing):
    stage = Stage()
    runs, steps = {}, []
    for turn in range(3):
        for second, command in ((10 * turn + 1, f"edit {turn}"), (10 * turn + 5, "pytest")):
            times = (None, None) if offset is None else (second + offset, second + 1 + offset)
            steps.append(stage.call(command, *times))
            if (command, turn) != ("pytest", missing):
                runs[stage.shell(command, second + 0.1)] = steps[-1]
    outcome = stage.attribute()
    assert outcome.owners(*runs) == list(runs.values())
    assert outcome.method(steps[2 * missing + 1]) is None


def test_a_hidden_second_run_is_nobodys():
    stage = Stage()
    step = stage.call("./deploy", 5, 6)
    hidden, open_run = stage.shell("./deploy", 2), stage.shell("./deploy", 5.1)
    stage.write(hidden, "/srv/site", 2.1)
    assert stage.attribute().owners(hidden, open_run) == ["unattributed", step]


def test_what_a_command_runs_is_not_another_step():
    stage = Stage()
    make, invented = stage.call("make test"), stage.call("pytest")
    inner = stage.shell("pytest", 1.1, parent=stage.shell("cd /project && make test", 1))
    outcome = stage.attribute()
    assert outcome.owners(inner) == [make]
    assert outcome.method(invented) is None


def test_refused_calls_and_history_take_no_process_from_a_call_that_ran():
    stage = Stage()
    stage.call("rm x", history=True)
    stage.call("rm x", status="refused")
    step = stage.call("rm x")
    shell = stage.shell("rm x", 1)
    assert stage.attribute().owners(shell) == [step]


def test_a_call_that_was_interrupted_keeps_its_process():
    stage = Stage()
    step = stage.call("sleep 99", 1, 3, status="refused")
    shell = stage.shell("sleep 99", 1.1)
    assert stage.attribute().owners(shell) == [step]


def test_a_command_that_the_user_typed():
    stage = Stage()
    step = stage.step("user", command="touch x", action="shell", by_human=True)
    shell = stage.shell("touch x", 1)
    assert stage.attribute().owners(shell) == [step]


def test_redaction_and_truncation():
    stage = Stage()
    long = "cat > data <<END\n" + "a line of text\n" * 9000 + "END"
    steps = [stage.call("curl -H 'X-Key: [redacted]' https://api.example/v1/things"), stage.call(long)]
    curl = stage.shell("curl -H 'X-Key: abcdef' https://api.example/v1/things", 1)
    cut = stage.shell("source /s.sh && eval '" + long[:32_000], 2, argv_truncated=True)
    assert stage.attribute().owners(curl, cut) == steps


def test_a_different_command_is_not_similar():
    stage = Stage()
    step = stage.call("pytest -q", 1, 2)
    shell = stage.shell("echo 3 passed", 1.1)
    outcome = stage.attribute()
    assert (outcome.owners(shell), outcome.method(step)) == (["unattributed"], None)


def test_sub_agents_running_one_command():
    stage = Stage()
    parents = [stage.tool("Agent", "delegate", 1, 9) for _ in range(2)]
    late = stage.call("ls", 5, 6, parent_step_id=parents[0])
    early = stage.call("ls", 2, 3, parent_step_id=parents[1])
    shells = stage.shell("ls", 2.1), stage.shell("ls", 5.1)
    assert stage.attribute().owners(*shells) == [early, late]


def test_conversations_in_different_folders():
    stage = Stage()
    steps = [stage.call("make", conversation_id=name, cwd=f"/{name}") for name in "ab"]
    in_b, in_a = stage.shell("make", 1, cwd="/b"), stage.shell("make", 2, cwd="/a")
    assert stage.attribute().owners(in_a, in_b) == steps


def test_an_agent_started_by_a_call_has_steps_of_its_own():
    stage = Stage()
    outer = stage.call("python agent.py")
    shell = stage.shell("python agent.py", 1, 9)
    nested = stage.spawn(shell, "python agent.py", 1.1, 9)
    inner = stage.call("ls", conversation_id="nested", writer_id=nested)
    probe, ls = stage.spawn(nested, "git status", 2), stage.shell("ls", 3, parent=nested)
    assert stage.attribute().owners(stage.agent, shell, nested, probe, ls) == [
        "agent",
        outer,
        outer,
        outer,
        inner,
    ]


def test_a_wrapper_made_for_one_call_is_that_calls():
    stage = Stage()
    step = stage.call("ls", 1, 2)
    sandbox = stage.spawn(stage.agent, "sandbox --config /tmp/1.json", 1.1)
    setup, shell = stage.spawn(sandbox, "mount", 1.2), stage.shell("ls", 1.3, parent=sandbox)
    assert stage.attribute().owners(sandbox, setup, shell) == [step] * 3


def test_a_container_runs_its_own_copy():
    stage = Stage()
    step = stage.call("make", 1, 3)
    client = stage.spawn(stage.agent, "docker exec box bash -c make", 1.1, 2.9)
    inside = stage.spawn(None, "bash -c make", 1.2)
    assert stage.attribute().owners(client, inside) == [step, step]


@pytest.mark.parametrize("command", ["cat > notes.md", "cat <<END\nhello\nEND"])
def test_a_bare_program_is_not_a_command_that_redirects_it(command):
    stage = Stage()
    step = stage.call(command, 1, 2)
    shell = stage.spawn(stage.agent, ["bash", "-c", 'eval "$1"', "tool", command], 1.1)
    other = stage.spawn(stage.agent, "cat", 1.2)
    assert stage.attribute().owners(shell, other) == [step, "unattributed"]


def test_a_call_whose_lines_each_get_a_shell():
    stage = Stage()
    step = stage.call("mkdir out\n# Then the list.\nls > out/list", 1, 5)
    lines = stage.shell("mkdir out", 2), stage.shell("ls > out/list", 3)
    outcome = stage.attribute()
    assert (outcome.owners(*lines), outcome.method(step)) == ([step, step], "wrapped")
