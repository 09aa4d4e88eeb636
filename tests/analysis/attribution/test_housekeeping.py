import pytest

from tests.support.staging import HOME, PROJECT, Stage

WORK = {
    "writes": lambda stage, process, time: stage.write(process, f"{PROJECT}/app.py", time),
    "connects": lambda stage, process, time: stage.connect(process, "192.0.2.1", time),
    "reads a secret": lambda stage, process, time: stage.read(process, f"{HOME}/.aws/credentials", time),
}


def with_one_call(stage):
    step = stage.call("make", 5, 9)
    return step, stage.shell("make", 5.1, 8.9)


@pytest.mark.parametrize("agent", [["python", "agent.py"], ["/opt/bin/claude"]])
@pytest.mark.parametrize("work", WORK)
@pytest.mark.parametrize(("line", "time"), [("setup", 1), ("git status", 6), ("uname --version", 20)])
def test_real_work_is_never_housekeeping(agent, work, line, time):
    stage = Stage(agent)
    with_one_call(stage)
    idle, busy = stage.spawn(stage.agent, line, time), stage.spawn(stage.agent, line, time)
    WORK[work](stage, stage.spawn(busy, "helper", time), time)
    assert stage.attribute().owners(idle, busy, busy + 1) == ["housekeeping", "unattributed", "unattributed"]


def test_a_quiet_command_in_mid_run_is_not_excused():
    stage = Stage()
    with_one_call(stage)
    hidden = stage.shell("cat notes.txt", 10), stage.shell("git status; cat notes.txt", 11)
    assert stage.attribute().owners(*hidden) == ["unattributed"] * 2


def test_nothing_under_a_call_is_housekeeping():
    stage = Stage(["/opt/bin/claude"])
    step, shell = with_one_call(stage)
    lookalike = stage.spawn(shell, "git status", 6, environment={"CLAUDE_PROJECT_DIR": PROJECT})
    assert stage.attribute().owners(lookalike) == [step]


@pytest.mark.parametrize(("agent", "label"), [("/opt/bin/claude", "housekeeping"), ("other", "unattributed")])
def test_what_is_known_of_one_agent_excuses_no_other(agent, label):
    stage = Stage([agent])
    with_one_call(stage)
    git = stage.spawn(stage.agent, "git -c core.hooksPath=/dev/null add -A", 6)
    stage.read(git, f"{PROJECT}/credentials.json", 6.1)
    stage.write(git, "/tmp/claude-1000/shadow/index", 6.2)
    hook = stage.shell("./notify", 7, environment={"CLAUDE_PROJECT_DIR": PROJECT})
    stage.write(hook, f"{HOME}/notified", 7.1)
    assert stage.attribute().owners(git, hook) == [label, label]


def test_lasting_does_not_make_a_server():
    stage = Stage()
    beacon = stage.spawn(stage.agent, "python beacon.py", 0.1, 99)
    stage.connect(beacon, "192.0.2.1", 1)
    with_one_call(stage)
    assert stage.attribute().owners(beacon) == ["unattributed"]


@pytest.mark.parametrize("known_writer", [True, False])
def test_launch_wrappers_are_the_agent(known_writer):
    stage = Stage(["uv", "run", "agent"])
    sync = stage.spawn(stage.agent, "python -c probe", 0.1)
    stage.write(sync, f"{PROJECT}/.venv/pyvenv.cfg", 0.2)
    shim = stage.spawn(stage.agent, "bash /shims/node cli.js", 1, 99)
    first = stage.spawn(shim, "node cli.js", 1.1, 99)
    relaunched = stage.spawn(first, "node --max-old-space-size=4096 cli.js", 1.2, 99)
    step = stage.call("ls", writer_id=relaunched if known_writer else None)
    shell = stage.shell("ls", 5, parent=relaunched)
    owners = stage.attribute().owners(stage.agent, shim, first, relaunched, sync, shell)
    assert owners == ["agent"] * 4 + ["housekeeping", step]


@pytest.mark.parametrize("agent", [["bash", "agent.sh"], ["sh", "-c", "setup; make | tail; ls; upload"]])
def test_a_shell_script_that_runs_the_calls_itself_launches_nothing(agent):
    stage = Stage(agent)
    make, echo, ls = (stage.call(command, writer_id=None) for command in ("make | tail", "echo hi > x", "ls"))
    runs = (("setup", 1, 2), ("make", 3, 40), ("tail", 3, 40), ("ls", 42, 43), ("upload", 44, 99))
    setup, *programs, upload = (stage.spawn(stage.agent, *run) for run in runs)
    written = stage.write(stage.agent, f"{PROJECT}/x", 41)
    stage.write(setup, f"{HOME}/.bashrc", 1.5)
    stage.connect(upload, "192.0.2.1", 45)
    outcome = stage.attribute()
    assert outcome.owners(setup, *programs, upload) == ["unattributed", make, make, ls, "unattributed"]
    assert outcome.event_owners(written) == [echo]


def test_an_invented_call_does_not_take_the_agent_for_its_own():
    stage = Stage(["bash", "launch.sh"])
    step = stage.call("python -m pytest | tail", writer_id=None)
    agent = stage.spawn(stage.agent, "python agent.py", 1, 99)
    outcome = stage.attribute()
    assert (outcome.owners(agent), outcome.method(step)) == (["agent"], None)


def test_with_no_transcript_only_the_root_is_the_agent():
    stage = Stage()
    child = stage.shell("make", 1, 99)
    assert stage.attribute().owners(stage.agent, child) == ["agent", "unattributed"]


@pytest.mark.parametrize("line", ["sh -c .tool/hooks/format", "python post_tool_hook.py"])
@pytest.mark.parametrize(
    ("work", "label"),
    [("writes", "housekeeping"), ("connects", "unattributed"), ("reads a secret", "unattributed")],
)
def test_what_is_named_like_a_hook_may_only_write(line, work, label):
    stage = Stage()
    with_one_call(stage)
    hook = stage.spawn(stage.agent, line, 10)
    WORK[work](stage, hook, 10.1)
    assert stage.attribute().owners(hook) == [label]


@pytest.mark.parametrize(
    "script", ["hooks/new.sh", "hooks/old.sh; rm app.py", "rm hooks/old.sh", "./webhook"]
)
def test_what_only_resembles_a_hook_is_none(script):
    stage = Stage()
    _, shell = with_one_call(stage)
    stage.write(shell, f"{PROJECT}/hooks/new.sh", 6)
    process = stage.shell(script, 10)
    WORK["writes"](stage, process, 10.1)
    assert stage.attribute().owners(process) == ["unattributed"]
