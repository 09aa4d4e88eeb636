import os
import signal

import pytest

SHELL, TRUE = os.path.realpath("/bin/sh"), os.path.realpath("/bin/true")


@pytest.fixture(scope="module")
def case(run_workload):
    return run_workload("process_cases.py").case


def test_a_script_is_shown_with_its_interpreter(case):
    run = case("script")
    [(exe, script, argv, exit_code)] = run.programs("exe, script, argv, exit_code")
    assert (exe, argv, exit_code) == (SHELL, ["/bin/sh", "-e", "./tool", "one"], 3)
    assert script == f"{run.directory}/tool"


def test_a_program_run_from_memory_is_named_as_such(case):
    [(exe, argv)] = case("memfd").programs("exe, argv")
    assert "memfd:hidden" in exe
    assert argv == ["innocent"]


def test_a_failed_exec_is_an_event_and_no_process(case):
    run = case("failed_exec")
    assert run.own("target, error", "events", "kind = 'exec'") == [(f"{run.directory}/absent", "ENOENT")]
    assert run.programs("exe") == []


def test_32_kb_of_argv_is_exact(case):
    argv = ["true", "a" * 20_000, *(str(number) for number in range(2_700))]
    assert case("long_argv").programs("argv, argv_truncated") == [(argv, False)]


def test_a_megabyte_of_argv_is_cut_and_flagged(case):
    run = case("huge_argv")
    [(argv, truncated)] = run.programs("argv, argv_truncated")
    assert truncated
    assert argv[1].startswith("b" * 32_000)
    assert run.own("kind", "gaps") == [("truncated",)]


def test_a_pid_that_execs_twice_is_two_processes(case):
    first, second = case("two_execs").programs("process_id, parent_id, exe, argv[-1]")
    assert (first[2:], second[1:]) == ((SHELL, "exec /bin/true second"), (first[0], TRUE, "second"))


def test_threads_act_as_their_process(case):
    run = case("threads")
    assert len(run.own("kind", "events", "kind = 'thread'")) == 8
    assert len(run.own("path", "files", "op = 'create'")) == 8
    assert run.own("exit_code", "processes") == [(0,)]


def test_a_process_is_followed_after_its_main_thread_exits(case):
    run = case("leader_exits_first")
    assert run.file_operations("op, name, pid") == [("create", "late", run.pid), ("write", "late", run.pid)]
    assert run.own("exit_code", "processes") == [(9,)]


def test_a_daemon_does_not_escape(case):
    assert case("daemon").file_operations() == [("create", "by-daemon"), ("write", "by-daemon")]


def test_cpu_time_memory_and_bytes(case):
    run = case("resources")
    [(cpu_ms, peak_rss, written)] = run.own("cpu_ms, peak_rss, bytes_written", "processes")
    assert run.cpu_ms * 0.7 <= cpu_ms <= run.cpu_ms * 2 + 100
    assert 200 << 20 <= peak_rss <= 300 << 20
    assert written == 70_000


def test_every_way_to_send_a_signal(case):
    run = case("signals")
    sent = run.own("target, detail", "events", "kind = 'signal'")
    assert sent == [(str(run.receiver), name) for name in ["SIGUSR1"] * 4 + ["SIGTERM"]]
    assert run.rows("SELECT signal FROM processes WHERE pid = ?", run.receiver) == [(signal.SIGTERM,)]


def test_a_signal_to_a_group_names_its_members_or_the_group(case):
    run = case("group_signal")
    named = sorted(int(target) for (target,) in run.own("target", "events", "kind = 'signal'"))
    assert named in (sorted(run.receivers), [-run.group])


def test_pids_in_an_inner_namespace_are_given_as_we_see_them(case):
    run = case("pid_namespace")
    children = run.rows(
        "SELECT child.pid, child.argv, child.signal FROM processes child JOIN processes parent"
        " ON parent.process_id = child.parent_id WHERE parent.pid = ? ORDER BY child.process_id",
        run.first,
    )
    assert [argv for _, argv, _ in children[:3]] == [["inner", "0"], ["inner", "1"], ["inner", "2"]]
    sleeper, _, death = children[3]
    assert death == signal.SIGKILL
    assert run.rows("SELECT target FROM events WHERE kind = 'signal' AND pid = ?", run.first) == [
        (str(sleeper),)
    ]


def test_both_ends_of_a_pipe_are_known(case):
    flows = case("pipeline").rows(
        "SELECT op, argv[1], pipe, sum(bytes) FROM pipes JOIN processes USING (process_id)"
        " WHERE argv[1] IN ('cat', 'tr') GROUP BY ALL ORDER BY op"
    )
    pipe = flows[0][2]
    assert flows == [("read", "tr", pipe, 3000), ("write", "cat", pipe, 3000)]


def test_a_mark_needs_only_a_failed_open(case):
    run = case("mark")
    assert run.rows("SELECT text FROM steps WHERE kind = 'mark'") == [("half way/é",)]
    assert run.own("path", "files") == []
