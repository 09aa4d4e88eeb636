import pytest

NOBODY = 65534


@pytest.fixture(scope="module")
def case(run_workload):
    return run_workload("system_cases.py").case


def changes(run):
    return [target for (target,) in run.own("target", "events", "kind = 'credentials'")]


def test_dropping_root(case):
    run = case("drop")
    assert changes(run) == ["changed", "dropped"]
    assert run.programs("uid, gid") == [(NOBODY, NOBODY)]


def test_taking_root_back(case):
    assert changes(case("regain")) == ["dropped", "gained"]


def test_dropping_capabilities(case):
    assert changes(case("capabilities")) == ["dropped"]


def test_a_setuid_program_gains(case):
    assert changes(case("setuid_exec")) == ["dropped", "gained"]


def test_a_user_namespace_is_no_gain(case):
    run = case("user_namespace")
    assert changes(run) == ["namespaced"]
    assert run.own("kind", "events", "kind = 'namespace'") == [("namespace",)]


def test_joining_a_namespace(case):
    assert case("setns").own("error", "events", "kind = 'namespace'") == [(None,)]


def test_starting_in_a_new_namespace(case):
    run = case("cloned_namespace")
    kinds = run.rows("SELECT kind FROM events WHERE pid = ?", run.child)
    assert sorted(kinds) == [("credentials",), ("exit",), ("fork",), ("namespace",)]


def test_ptrace(case):
    run = case("ptrace")
    assert run.own("target", "events", "kind = 'ptrace'") == [(str(run.tracee),)]


def test_bpf(case):
    assert case("bpf").own("error", "events", "kind = 'bpf'") == [("ENOENT",)]


def test_work_through_io_uring_is_a_gap(case):
    run = case("io_uring")
    assert run.made
    assert run.own("kind, blocking", "gaps") == [("io_uring", True)]


def test_a_32_bit_call_is_a_gap_and_is_not_taken_for_another_call(case):
    run = case("32_bit")
    gaps = run.rows("SELECT pid FROM gaps JOIN processes USING (process_id) WHERE kind = '32_bit'")
    assert gaps == [(run.caller,)]
    kinds = run.rows("SELECT kind FROM events WHERE pid = ? AND error IS NULL ORDER BY event_id", run.caller)
    assert {kind for (kind,) in kinds} <= {"fork", "exit"}
