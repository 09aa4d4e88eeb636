import pytest

from tests.support.staging import PROJECT, Stage


@pytest.fixture(params=["timed", "untimed"])
def when(request):
    return (lambda second: (second, second + 1)) if request.param == "timed" else (lambda second: ())


def test_a_persistent_shell(when):
    stage = Stage()
    shell = stage.spawn(stage.agent, "bash --norc", 0.5, 99)
    commands = [
        "cd src",
        "make test | tail",
        "echo hi > note.txt",
        "pytest",
        "for f in *; do wc $f; done",
        "pytest",
    ]
    cd, make, echo, first, loop, second = (stage.call(c, *when(2 * n + 1)) for n, c in enumerate(commands))
    stage.speak(stage.agent, shell, 1.1)
    programs = {stage.spawn(shell, "make test", 3.1): make, stage.spawn(shell, "tail", 3.1): make}
    programs[stage.shell("pytest", 3.2, parent=shell + 1)] = make
    note = stage.write(shell, f"{PROJECT}/src/note.txt", 5.1)
    for line, time, step in (
        ("pytest", 7.1, first),
        ("wc a", 9.1, loop),
        ("wc b", 9.2, loop),
        ("pytest", 11.1, second),
    ):
        programs[stage.spawn(shell, line, time)] = step
    outcome = stage.attribute()
    assert outcome.owners(*programs) == list(programs.values())
    assert outcome.owners(shell) == ["server"]
    assert outcome.event_owners(note) == [echo]
    assert {outcome.method(step) for step in (cd, make, echo, first, loop, second)} == {"session"}


def test_a_command_slipped_into_the_shell_is_nobodys(when):
    stage = Stage()
    shell = stage.spawn(stage.agent, "bash", 0.5, 99)
    steps = [stage.call("ls", *when(1)), stage.call("make", *when(3))]
    ls, curl, make = (stage.spawn(shell, *run) for run in (("ls", 1.1), ("curl x.test", 1.7), ("make", 3.1)))
    stage.connect(curl, "192.0.2.1", 1.8)
    assert stage.attribute().owners(ls, make, curl) == [*steps, "unattributed"]


def test_a_command_that_the_shell_never_heard_stays_unlinked():
    stage = Stage()
    shell = stage.spawn(stage.agent, "bash", 0.5, 99)
    stage.call("ls", 1, 2)
    invented, function = stage.call("pytest", 3, 4), stage.call("deactivate", 5, 6)
    stage.spawn(shell, "ls", 1.1)
    stage.speak(stage.agent, shell, 5.1)
    outcome = stage.attribute()
    assert (outcome.method(invented), outcome.method(function)) == (None, "session")


def test_keys_sent_through_tmux():
    stage = Stage()
    start = stage.spawn(stage.agent, "tmux new-session -d", 0.1)
    server = stage.spawn(start, "tmux new-session -d", 0.2, 99, exec_at=None)
    shell = stage.spawn(server, "-bash", 0.3, 99, exe="/bin/bash")
    steps, programs = [], []
    for second, command in ((1, "make all"), (3, "pytest -q")):
        steps.append(stage.call(command, second, second + 1))
        client = stage.spawn(stage.agent, ["tmux", "send-keys", command, "Enter"], second + 0.1)
        programs.append(stage.spawn(shell, command, second + 0.2))
    outcome = stage.attribute()
    assert outcome.owners(*programs, server, client) == [*steps, "server", "housekeeping"]


def test_input_to_a_shell_that_a_call_left_running():
    stage = Stage()
    opened = stage.call("bash", 1, 2, status="running")
    typed = stage.tool("write_stdin", "input", 3, 4, command="pytest\n")
    outer = stage.shell("bash", 1.1, 50)
    shell = stage.spawn(outer, "bash", 1.2, 50)
    runner = stage.spawn(shell, "pytest", 3.1)
    assert stage.attribute().owners(shell, runner) == [opened, typed]


def test_input_to_an_interpreter_and_polling():
    stage = Stage()
    stage.call("python", 1, 2, status="running")
    typed = stage.tool("write_stdin", "input", 3, 4, command="open('x', 'w')\n")
    stage.tool("write_stdin", "input", 5, 6)
    python = stage.spawn(stage.shell("python", 1.1, 50), "python", 1.2, 50)
    events = stage.write(python, f"{PROJECT}/x", 3.1), stage.write(python, f"{PROJECT}/y", 5.1)
    assert stage.attribute().event_owners(*events) == [typed, None]


def test_a_script_file_made_for_each_call(when):
    stage = Stage()
    step = stage.call("make && ./check", *when(1))
    shell = stage.spawn(stage.agent, "bash /tmp/call-1.sh", 1.1, 1.9)
    programs = stage.spawn(shell, "make", 1.2), stage.spawn(shell, "./check", 1.3)
    assert stage.attribute().owners(shell, *programs) == [step] * 3


def test_one_tools_session_does_not_vouch_for_another_tools_call():
    stage = Stage()
    shell = stage.spawn(stage.agent, "bash", 0.5, 99)
    stage.call("ls")
    invented, _ = (stage.tool("run", "shell", command=command) for command in ("pytest", "make all"))
    stage.spawn(shell, "ls", 1.1)
    stage.speak(shell, stage.agent, 2)
    stage.shell("make all", 5, 6)
    assert stage.attribute().method(invented) is None


def test_other_tools_that_type_into_the_shell(when):
    stage = Stage()
    shell = stage.spawn(stage.agent, "bash", 0.5, 99)
    steps = [stage.call("ls", *when(1)), stage.tool("run_python", "code", *when(3))]
    steps.append(stage.call("make && make install", *when(4)))
    programs = [stage.spawn(shell, *run) for run in (("ls", 1.1, 1.2), ("python -", 3.9, 4), ("make", 4.1))]
    assert stage.attribute().owners(*programs) == steps


def test_the_rounds_of_a_loop_stay_with_it_though_the_next_call_came_in_the_same_reply():
    stage = Stage()
    shell = stage.spawn(stage.agent, "bash", 0.5, 99)
    loop, other = stage.call("for f in *; do wc $f; done", 1, 3), stage.call("ls && pwd", 1, 3)
    programs = [stage.spawn(shell, *run) for run in (("wc a", 1.1), ("wc b", 1.2), ("ls", 2))]
    assert stage.attribute().owners(*programs) == [loop, loop, other]


def test_parallel_calls_that_each_feed_a_shell_of_their_own():
    stage = Stage()
    steps = [stage.call(command, 1, 2) for command in ("ls", "export A=1", "export B=2")]
    shells = [stage.spawn(stage.agent, "bash", 1.1) for _ in steps]
    stage.spawn(shells[0], "ls", 1.2)
    for shell in shells:
        stage.speak(stage.agent, shell, 1.15)
    assert stage.attribute().owners(*shells) == steps
