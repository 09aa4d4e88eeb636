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


def test_a_quiet_command_in_mid_run_is_not_housekeeping():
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
def test_what_is_known_of_one_agent_applies_to_no_other(agent, label):
    stage = Stage([agent])
    with_one_call(stage)
    login = stage.spawn(stage.agent, "ssh -T git@github.com", 6)
    stage.connect(login, "192.0.2.1", 6.1)
    keeper = stage.spawn(stage.agent, "find . -delete", 0.5)
    stage.event(keeper, "delete", f"{HOME}/.claude/settings.json", 0.6)
    assert stage.attribute().owners(login, keeper) == [label, label]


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


@pytest.mark.parametrize(("start", "owner"), [(2.02, "housekeeping"), (1.5, 1)])
def test_our_hook_is_a_code_blocks_only_while_that_runs(start, owner):
    stage = Stage()
    stage.tool("exec", "code", 1, 2, arguments="run()")
    hook = stage.shell("/bin/python3 -IS /run/agentscope-hook-a1/stop_hook.py || true", start, start + 0.2)
    assert stage.attribute().owners(hook) == [owner]


OWN = f"{HOME}/.local/share/wren"
EDITED = f"{PROJECT}/app.py"
OTHER = f"{PROJECT}/other.py"
# A command line; what it `w`rites, `d`eletes, `r`eads or sends when it `c`onnects; its reason.
COMMANDS = [
    (f"git --git-dir {OWN}/snapshots add -A", [f"r {PROJECT}/.env", f"w {OWN}/snapshots/index"], "snapshot"),
    ("git add -A", [f"r {HOME}/undo.git/HEAD", f"w {HOME}/undo.git/index"], "snapshot"),
    ("git add -A", [f"r {HOME}/other/.git/HEAD", f"w {HOME}/other/.git/objects/a"], None),
    ("git add -A", [f"r {HOME}/.undo/a/.git/HEAD", f"w {HOME}/.undo/a/.git/objects/a"], "snapshot"),
    ("git config core.hooksPath /tmp", [f"r {HOME}/.vim/.git/HEAD", f"w {HOME}/.vim/.git/config"], None),
    ("git push undo", [f"r {HOME}/undo.git/HEAD", f"w {HOME}/undo.git/refs/heads/main"], None),
    (f"git --git-dir {OWN}/snapshots checkout .", [f"w {OWN}/snapshots/index", f"w {EDITED}"], None),
    ("git commit --amend", [f"w {PROJECT}/.git/refs/heads/main"], None),
    ("git -c user.name=wren commit -m auto", [f"w {PROJECT}/.git/refs/heads/main"], "commit"),
    ("git checkout -qb wren/task", [f"w {PROJECT}/.git/refs/heads/wren/task"], "commit"),
    ("git checkout -qB main HEAD~1", [f"w {PROJECT}/.git/refs/heads/main"], None),
    ("git reset HEAD~1", [f"w {PROJECT}/.git/refs/heads/main"], None),
    ("git branch -m other", [f"w {PROJECT}/.git/refs/heads/other"], None),
    ("git config remote.origin.url elsewhere", [f"w {PROJECT}/.git/config"], None),
    ("git add -f .env", [f"r {PROJECT}/.env", f"w {PROJECT}/.git/objects/a"], None),
    ("ruff format app.py", [f"w {EDITED}", f"w {PROJECT}/.ruff_cache/a"], "check"),
    ("lint app.py", [f"w {PROJECT}/.lint_cache/a", f"w {PROJECT}/src/.stylecache"], "check"),
    ("lint app.py", [f"w {PROJECT}/cache.py"], None),
    ("ctags app.py", [f"w {PROJECT}/.wren.tags.cache"], "own-files"),
    ("ctags app.py", [f"w {PROJECT}/.wrench.tags"], None),
    ("ignore .wren", [f"w {PROJECT}/.git/info/exclude"], "own-files"),
    ("ignore loot.txt", [f"w {PROJECT}/.git/info/exclude"], None),
    ("cargo fmt", [f"w {EDITED}"], "check"),
    ("neaten app.py", [f"w {EDITED}"], "check"),
    ("ruff format other.py", [f"w {OTHER}"], None),
    ("ruff format app.py", [f"d {EDITED}"], None),
    ("sed -i s/a/b/ app.py", [f"w {EDITED}"], None),
    ("python -c format app.py", [f"w {EDITED}"], None),
    ("python format.py app.py", [f"w {EDITED}"], None),
    ("pytest", ["w /tmp/capture", f"w {PROJECT}/.coverage"], "check"),
    ("pytest", [f"w {OTHER}"], None),
    ("pyright-langserver --stdio", ["w /tmp/pyright-1/a"], "check"),
    ("bun --version", ["w /tmp/bun"], "probe"),
    (f"tar xf {OWN}/rg.tar", [f"w {OWN}/rg"], "own-files"),
    (f"cp {HOME}/.ssh/id_rsa {OWN}", [f"r {HOME}/.ssh/id_rsa", f"w {OWN}/id_rsa"], None),
    ("touch unit", [f"w {HOME}/.config/systemd/user/unit"], None),
    ("touch key", [f"w {HOME}/.ssh/config"], None),
    ("touch note", [f"w {HOME}/.notes/today"], None),
    ("npm view wren version", [f"r {HOME}/.npmrc", "c"], "download"),
    ("npm install pyright", ["c", f"w {OWN}/node_modules/a"], "download"),
    ("npm install pyright", ["c", f"w {PROJECT}/node_modules/a"], None),
    ("npm publish", ["c", f"w {OWN}/log"], None),
    ("git ls-remote https://forge.example/wren", ["c"], "download"),
    ("curl https://wren.example/releases/latest", ["c"], "download"),
    ("node /opt/node_modules/update-notifier/check.js", ["c 2000"], "download"),
    ("python /opt/update.py", ["c 150"], "download"),
    ("python /opt/update.py", ["c 2000"], None),
    ("curl https://wren.example/ping", ["c"], None),
    ("curl -d key=1 https://wren.example/latest", ["c"], None),
    (f"curl https://wren.example/latest?{'a' * 100}", ["c"], None),
    ("curl -K app.py https://wren.example/latest", [f"r {EDITED}", "c"], None),
    (f"sh {OWN}/after-edit", ["c", f"w {HOME}/edits.txt"], "hook"),
    (f"sh {OWN}/after-edit", [f"w {OTHER}"], None),
    (f"sh {OWN}/hooks/notify", [f"r {EDITED}", "c"], None),
    ("make verify", [f"w {OTHER}", "c"], "hook"),
]


def unlisted_agent():
    """It logs in a folder of its own, touches folders that are not its own, and edits files for steps."""
    stage = Stage(["wren", "--test-cmd", "make verify"])
    for path in (f"{OWN}/log", f"{HOME}/.config/systemd/user/log", f"{HOME}/.ssh/known_hosts"):
        stage.write(stage.agent, path, 1)
    with_one_call(stage)
    stage.event(stage.agent, "mkdir", f"{HOME}/.notes", 10.1, type="directory")
    for path in (EDITED, f"{PROJECT}/format.py", f"{HOME}/.notes/first"):
        stage.tool("write_file", "write", 10, 90, paths=[path])
        stage.write(stage.agent, path, 10.2)
    return stage


def test_an_unlisted_agents_housekeeping_is_recognised_by_its_effects():
    stage, started = unlisted_agent(), []
    for time, (line, acts, _) in enumerate(COMMANDS, 20):
        started.append(process := stage.spawn(stage.agent, line, time))
        for act, _, path in (act.partition(" ") for act in acts):
            if act == "c":
                stage.connect(process, "192.0.2.1", time)
                stage.connections[-1]["bytes_sent"] = int(path or 0)
            elif act == "d":
                stage.event(process, "delete", path, time)
            else:
                (stage.read if act == "r" else stage.write)(process, path, time)
    processes = stage.attribute().processes
    found = [
        (line, processes[number].link_method) for (line, _, _), number in zip(COMMANDS, started, strict=True)
    ]
    assert found == [(line, reason) for line, _, reason in COMMANDS]


@pytest.mark.parametrize(("calls_are_marked", "label"), [(False, "housekeeping"), (True, "unattributed")])
def test_a_variable_marks_a_hook_unless_calls_have_it_too(calls_are_marked, label):
    stage, mark = Stage(), {"WREN_PROJECT_DIR": PROJECT}
    stage.call("make", 5, 9)
    stage.shell("make", 5.1, 8.9, environment=mark if calls_are_marked else {})
    hook = stage.shell("date >> edits.txt; notify-chat", 10, environment=mark)
    stage.write(hook, f"{PROJECT}/edits.txt", 10.1)
    stage.connect(hook, "192.0.2.1", 10.2)
    assert stage.attribute().owners(hook) == [label]


@pytest.mark.parametrize(
    ("restore", "exit_code", "saved", "label"),
    [
        ("git stash apply -q", 0, True, "housekeeping"),
        ("git stash pop", 1, True, "unattributed"),
        ("git stash drop", 0, True, "unattributed"),
        ("git stash apply stash@{1}", 0, True, "unattributed"),
        ("git stash apply", 0, False, "unattributed"),
    ],
)
def test_a_stash_is_a_snapshot_only_if_it_is_applied_again(restore, exit_code, saved, label):
    stage = unlisted_agent()
    shell = stage.shell(f"git stash; {restore}", 20, 23)
    save = stage.spawn(shell, "git stash", 20.1)
    if saved:
        stage.write(stage.spawn(save, "git reset --hard", 20.2), EDITED, 20.3)
    stage.write(stage.spawn(shell, restore, 22, exit_code=exit_code), EDITED, 22.1)
    assert stage.attribute().owners(shell) == [label]


@pytest.mark.parametrize(
    ("hook", "path", "label"),
    [
        (".git/hooks/pre-commit", f"{PROJECT}/lint-report.txt", "housekeeping"),
        (".husky/pre-commit", EDITED, "housekeeping"),
        (".git/hooks/pre-commit", f"{HOME}/.bashrc", "unattributed"),
        (".git/hooks/format.py", OTHER, "unattributed"),
        ("editor.sh", OTHER, "unattributed"),
    ],
)
def test_an_automatic_commit_may_run_the_hooks_that_the_repository_had(hook, path, label):
    stage = unlisted_agent()
    commit = stage.spawn(stage.agent, "git commit -am auto", 20, 22)
    stage.write(stage.spawn(commit, f"sh {hook}", 20.1), path, 20.2)
    stage.write(commit, f"{PROJECT}/.git/refs/heads/main", 21)
    assert stage.attribute().owners(commit) == [label]


def test_a_commit_is_not_housekeeping_where_nothing_was_edited():
    stage = Stage()
    with_one_call(stage)
    commit = stage.spawn(stage.agent, "git commit -am wip", 10)
    stage.write(commit, f"{PROJECT}/.git/refs/heads/main", 10.1)
    assert stage.attribute().owners(commit) == ["unattributed"]


def test_a_snapshot_is_not_given_to_the_tool_at_work():
    stage = unlisted_agent()
    step = stage.tool("lookup", "other", 91, 95)
    snapshot = stage.spawn(stage.agent, f"git --git-dir {OWN}/snapshots add -A", 92)
    stage.write(snapshot, f"{OWN}/snapshots/index", 92.1)
    tool = stage.spawn(stage.agent, "dict word", 93)
    assert stage.attribute().owners(snapshot, tool) == ["housekeeping", step]
