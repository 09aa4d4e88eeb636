import pytest

from tests.support.staging import Stage


def exec_in(stage, container, script, start, end, exit_code=0):
    """Returns the process inside."""
    argv = ["bash", "-c", script]
    client = stage.spawn(stage.agent, ["docker", "exec", container, *argv], start, end, exit_code=exit_code)
    stage.spawn(client, "runc exec", start + 0.001, start + 0.002, sets_up_container=True)
    return stage.spawn(client, argv, start + 0.003, end, container_id=container, exit_code=exit_code)


def test_equal_commands_at_the_same_moment_go_to_each_conversations_own_container():
    """Only the last calls' exit statuses tell the two apart, and the commands start in the other order."""
    stage = Stage()
    calls = [
        stage.call(command, start, start + 1, conversation_id=task, exit_code=status)
        for task, last in (("one", 0), ("two", 1))
        for command, start, status in (("ls", 1, 0), ("pytest", 3, last))
    ]
    ls_in_b, ls_in_a = exec_in(stage, "b", "ls", 1.1, 1.9), exec_in(stage, "a", "ls", 1.2, 1.9)
    fails, passes = exec_in(stage, "b", "pytest", 3.1, 3.9, 1), exec_in(stage, "a", "pytest", 3.2, 3.9)
    outcome = stage.attribute()
    assert outcome.owners(ls_in_a, passes, ls_in_b, fails) == calls
    assert outcome.owners(passes - 1) == ["housekeeping"]


def test_one_conversation_can_use_several_containers():
    stage = Stage()
    calls = [stage.call("ls", 1, 2), stage.call("ls", 3, 4)]
    inside = [exec_in(stage, "a", "ls", 1.1, 1.9), exec_in(stage, "b", "ls", 3.1, 3.9)]
    assert stage.attribute().owners(*inside) == calls


def test_a_harness_may_start_an_idle_container_and_nothing_more():
    stage = Stage()
    stage.call("ls", 1, 2)
    exec_in(stage, "a", "ls", 1.1, 1.9)
    idle = stage.spawn(stage.spawn(stage.agent, "docker run -d app", 3), "sleep 2h", 3.1, container_id="b")
    busy = exec_in(stage, "a", "rm calc.py", 5, 6)
    stage.event(busy, "delete", "/testbed/calc.py", 5.5)
    assert stage.attribute().owners(idle, busy) == ["housekeeping", "unattributed"]


def test_code_that_no_command_line_shows_goes_to_its_conversations_container():
    """The first calls overlap, and their programs start in the other order. The later ones tell."""
    stage = Stage()
    code = {"tool": "python", "action": "code", "arguments": '{"code": "print(1)"}'}
    times = [("one", 1, 2), ("two", 1.05, 2), ("one", 3, 4), ("two", 5, 6)]
    calls = [stage.step("tool", start, end, conversation_id=it, **code) for it, start, end in times]
    starts = [("b", 1.1), ("a", 1.2), ("a", 3.1), ("b", 5.1)]
    first_b, first_a, a, b = (exec_in(stage, it, "python3", start, start + 0.5) for it, start in starts)
    assert stage.attribute().owners(first_a, first_b, a, b) == calls


def test_a_file_tool_gets_the_write_in_its_own_container():
    stage, calls, writes = Stage(), [], []
    for task, container, listed_at, written_at in (("one", "a", 1, 5.6), ("two", "b", 3, 5.5)):
        stage.call("ls", listed_at, listed_at + 1, conversation_id=task)
        exec_in(stage, container, "ls", listed_at + 0.1, listed_at + 0.9)
        edit = {"tool": "edit", "action": "write", "paths": ["/testbed/calc.py"]}
        calls.append(stage.step("tool", 5 + listed_at / 100, 6, conversation_id=task, **edit))
        writes.append(exec_in(stage, container, "edit-tool", written_at - 0.1, 5.9))
        stage.event(writes[-1], "truncate", "/testbed/calc.py", written_at, access="w")
    assert stage.attribute().owners(*writes) == calls


@pytest.mark.parametrize("lasting", [False, True], ids=["a shell for each call", "lasting shells"])
def test_equal_commands_at_the_same_moment_go_to_each_conversations_own_folder(lasting):
    """Only the edited paths tell the two apart, and the commands start in the other order."""
    stage, calls, ran = Stage(), [], []
    for task, begins, runs in (("one", 0, 0.2), ("two", 0.05, 0.1)):
        folder = f"/work/{task}"
        shell = lasting and stage.spawn(stage.agent, "bash", 0.5, cwd=folder)
        for command, start in (("ls", 1), ("pytest", 5)):
            calls.append(stage.call(command, start + begins, start + 1, conversation_id=task))
            argv = [command] if shell else ["bash", "-c", command]
            ran.append(stage.spawn(shell or stage.agent, argv, start + runs, start + 0.9, cwd=folder))
        stage.step("tool", 7, 8, conversation_id=task, tool="edit", action="write", paths=[f"{folder}/a.py"])
    assert stage.attribute().owners(*ran) == calls


def test_what_swe_agent_runs_around_a_call_is_not_taken_for_the_call():
    """It checks each command's syntax apart, types it into a lasting shell, and then asks for the state."""
    stage, inside = Stage(), {"container_id": "a"}
    server = stage.spawn(stage.spawn(stage.agent, "docker run app", 0.1), "swerex-remote", 0.2, **inside)
    shell = stage.spawn(server, "bash", 0.3, **inside)

    def tool(name, start):
        script = f"/root/tools/edit/bin/{name}"
        return stage.spawn(shell, ["python3", script], start, start + 0.1, script=script, **inside)

    test, submit = stage.call("pytest -q", 1, 2), stage.step("tool", 3, 4, tool="submit", action="other")
    stage.spawn(server, ["sh", "-c", "/usr/bin/env bash -n << 'END'\npytest -q\nEND"], 1.1, 1.2, **inside)
    ran = stage.spawn(shell, "pytest -q", 1.3, 1.7, **inside), tool("_state", 1.8), tool("submit", 3.1)
    assert stage.attribute().owners(*ran) == [test, "housekeeping", submit]


@pytest.mark.parametrize(("command", "is_linked"), [("ls", False), ("docker exec {} bash -c ls", True)])
def test_what_a_harness_does_during_a_call_in_a_container_is_not_the_calls(command, is_linked):
    stage = Stage()
    about = {"source": "model", "writer_id": stage.agent}
    for container, start in (("a", 1), ("b", 3)):
        stage.call(command.format(container), start, start + 1, conversation_id=container, **about)
        exec_in(stage, container, "ls", start + 0.1, start + 0.9)
    call = stage.step("tool", 5, 6, tool="lookup", action="other", conversation_id="a", **about)
    stage.event(stage.agent, "delete", "/srv/results.json", 5.5)
    assert (stage.attribute().method(call) == "time") == is_linked
