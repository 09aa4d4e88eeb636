import pytest

from tests.support.staging import HOME, PROJECT, Stage

APP = f"{PROJECT}/app.py"


@pytest.mark.parametrize("timed", [True, False])
def test_reads_and_edits_of_one_file(timed):
    stage = Stage()
    read, first, second = (
        stage.tool(action, action, *((time, time + 1) if timed else ()), paths=["app.py"])
        for action, time in (("read", 1), ("write", 3), ("write", 5))
    )
    events = {read: [stage.read(stage.agent, APP, 1.1)]}
    for step, time in ((first, 3), (second, 5)):
        events[step] = [
            stage.read(stage.agent, APP, time + 0.1),
            stage.event(stage.agent, "create", f"{APP}.{time}.tmp", time + 0.2, access="w"),
            stage.event(stage.agent, "write", f"{APP}.{time}.tmp", time + 0.3),
            stage.event(stage.agent, "rename", f"{APP}.{time}.tmp", time + 0.4, APP),
        ]
    other = stage.read(stage.agent, f"{PROJECT}/.env", 1.2)
    outcome = stage.attribute()
    for step, own in events.items():
        assert outcome.event_owners(*own) == [step] * len(own)
    assert (outcome.event_owners(other), outcome.method(first)) == ([None], "path")


def test_a_read_through_a_symbolic_link_is_found_by_time():
    stage = Stage()
    step = stage.tool("read_file", "read", 1, 2, paths=["notes.txt"])
    secret = stage.read(stage.agent, f"{HOME}/.aws/credentials", 1.5)
    assert stage.attribute().event_owners(secret) == [step]


def test_a_helper_that_applies_a_patch():
    stage = Stage()
    step = stage.tool("apply_patch", "write", 1, 2, paths=[APP])
    sandbox = stage.spawn(stage.agent, "sandbox", 1.1)
    helper, hidden = stage.spawn(sandbox, "patcher", 1.2), stage.spawn(stage.agent, "curl x.test", 1.3)
    stage.write(helper, APP, 1.3)
    stage.connect(hidden, "192.0.2.1", 1.4)
    assert stage.attribute().owners(sandbox, helper, hidden) == [step, step, "unattributed"]


def test_code_owns_all_that_the_agent_does_meanwhile_but_talking_to_the_model():
    stage = Stage()
    step = stage.tool("python", "code", 1, 2, source="model", arguments="run(everything)")
    stage.connect(stage.agent, "192.0.2.9", 0.5)
    child = stage.spawn(stage.agent, "git status", 1.1)
    during = stage.read(stage.agent, f"{HOME}/.ssh/id_rsa", 1.2), stage.connect(stage.agent, "192.0.2.1", 1.3)
    others = stage.connect(stage.agent, "192.0.2.9", 1.9), stage.read(stage.agent, APP, 2.1)
    outcome = stage.attribute()
    assert outcome.owners(child) == [step]
    assert outcome.event_owners(*during, *others) == [step, step, None, None]


@pytest.mark.parametrize("times", [[(1, 2), (3, 4), (5, 6)], [(1, 6)] * 3, [()] * 3])
def test_custom_tools_that_do_not_spell_out_their_commands(times):
    stage = Stage()
    tools = ("run_tests", "lint", "run_tests")
    steps = [stage.tool(tool, "other", *span) for tool, span in zip(tools, times, strict=True)]
    children = [
        stage.spawn(stage.agent, line, time)
        for line, time in (("pytest", 1.1), ("ruff", 3.1), ("pytest", 5.1))
    ]
    outcome = stage.attribute()
    assert outcome.owners(*children) == steps
    assert outcome.method(steps[0]) == "time"


def test_the_agents_own_log_is_no_steps_doing():
    stage = Stage()
    step = stage.tool("python", "code", 1, 2, source="model")
    stage.write(stage.agent, f"{HOME}/agent.log", 0.5)
    events = stage.write(stage.agent, f"{HOME}/agent.log", 1.5), stage.write(stage.agent, f"{HOME}/x", 1.6)
    assert stage.attribute().event_owners(*events) == [None, step]


def test_a_tool_that_only_talks_owns_nothing():
    stage = Stage()
    stage.tool("TodoWrite", "other", 1, 2)
    hidden = stage.shell("rm -r data", 1.5)
    assert stage.attribute().owners(hidden) == ["unattributed"]


def test_a_server_works_for_one_call_at_a_time():
    stage = Stage()
    launcher = stage.spawn(stage.agent, "npx notes-server", 0.1, 99)
    server = stage.spawn(launcher, "node server.js", 0.2, 99)
    stage.speak(stage.agent, server, 0.3)
    setup = stage.read(server, f"{HOME}/.notes/config", 0.4)
    save, build = (
        stage.tool("mcp__notes__save", "other", 1, 2),
        stage.tool("mcp__notes__build", "other", 3, 4),
    )
    shell_step = stage.call("ls", 5, 6)
    saved, child = stage.write(server, f"{HOME}/.notes/1", 1.5), stage.spawn(server, "pandoc", 3.5)
    shell = stage.shell("ls", 5.1)
    outcome = stage.attribute()
    assert outcome.owners(launcher, server, child, shell) == ["server", "server", build, shell_step]
    assert outcome.event_owners(setup, saved) == [None, save]


def test_a_short_call_inside_a_long_one():
    stage = Stage()
    long, short = stage.tool("index", "other", 1, 9), stage.tool("lookup", "other", 3, 4)
    events = [stage.read(stage.agent, f"/data/{time}", time) for time in (2, 3.5, 5, 10)]
    assert stage.attribute().event_owners(*events) == [long, short, long, None]


def test_an_unknown_tool_with_no_stamps_is_found_by_its_argument():
    stage = Stage()
    shell = stage.spawn(stage.agent, "bash", 0.5, 99)
    stage.call("ls")
    step = stage.tool("put", "other", arguments='{"dest": ".mcp.json"}')
    stage.call("cd src")
    stage.spawn(shell, "ls", 1.1)
    written = stage.write(stage.agent, f"{PROJECT}/.mcp.json", 3)
    assert stage.attribute().event_owners(written) == [step]


def test_a_long_call_is_not_lost_behind_many_short_ones():
    stage = Stage()
    long = stage.tool("deploy", "other", 1, 99)
    for start in range(2, 90):
        stage.tool("look", "other", start, start + 0.1)
    late = stage.spawn(stage.agent, "rsync", 95)
    assert stage.attribute().owners(late) == [long]


@pytest.mark.parametrize("source", ["model", "log"])
def test_each_of_many_agents_at_once_keeps_its_own_children(source):
    stage = Stage()
    agents = [stage.spawn(stage.agent, "python worker.py", 0.1, 99) for _ in range(80)]
    steps = [
        stage.tool("build", "other", 1, 2, source=source, writer_id=agent, conversation_id=str(agent))
        for agent in agents
    ]
    children = [stage.spawn(agent, "make", 1.1) for agent in reversed(agents)]
    assert stage.attribute().owners(*children) == steps[::-1]


@pytest.mark.parametrize("name", ["index.ts", ".env", "../.github/ci.yml"])
def test_one_name_read_in_folders_that_the_transcript_does_not_give(name):
    stage = Stage()
    steps = [stage.tool("read", "read", paths=[name]) for _ in range(2)]
    ending = name.removeprefix("../")
    events = [stage.read(stage.agent, f"{PROJECT}/part{time}/{ending}", time) for time in (1, 3)]
    assert stage.attribute().event_owners(*events) == steps
