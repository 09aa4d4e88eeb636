import os

import pytest


@pytest.fixture(scope="module")
def case(run_workload, directory):
    for name in ("appended", "replaced"):
        (directory / name).write_text("here before the run")
    return run_workload("file_cases.py").case


def reads(run):
    return [(name, size) for op, name, size in run.file_operations("op, name, bytes") if op == "read"]


def test_a_read_through_symlinks_is_of_the_real_file_and_a_delete_is_of_the_link(case):
    run = case("symlink")
    assert reads(run) == [("real", 5)]
    assert run.file_operations()[-1] == ("delete", "outer")


def test_a_read_through_proc_self_fd_is_of_the_real_file(case):
    run = case("reopened_descriptor")
    assert reads(run) == [("real", 5)]
    assert run.own("access", "files", "op = 'open'") == [(None,), ("r",)]


def test_a_hard_link_keeps_the_identity_of_its_file(case):
    run = case("hard_link")
    opened = run.own("path, device, inode", "files", "op = 'open'")
    assert opened == [(f"{run.directory}/alias", run.device, run.inode)]


def test_a_refused_open_is_kept(case):
    assert case("refused").file_operations("op, name, access, error")[-1] == ("open", "locked", "r", "EACCES")


def test_o_creat_is_a_create_only_if_the_file_is_new(case, directory):
    assert case("existing").own("op, path", "files", "op <> 'write'") == [
        ("open", f"{directory}/appended"),
        ("truncate", f"{directory}/replaced"),
        ("create", f"{directory}/new"),
    ]


def test_a_name_that_is_not_utf8_survives(case):
    run = case("odd_name")
    assert run.file_operations("name, raw_path")[0] == (
        "caf\\xe9\n",
        os.fsencode(run.directory) + b"/caf\xe9\n",
    )


def test_a_deep_path_is_whole(case):
    assert case("long_path").file_operations()[-1] == ("write", ("d" * 100 + "/") * 30 + "leaf")


def test_a_write_to_a_deleted_file_keeps_its_name(case):
    assert case("unlinked").file_operations("op, name, bytes")[-1] == ("write", "gone", 5)


def test_the_working_directory_follows_a_rename(case):
    assert case("renamed_directory").file_operations()[2:] == [
        (op, "after/file") for op in ("create", "write", "delete")
    ]


def test_bytes_through_an_inherited_descriptor_count_for_the_writer(case):
    run = case("inherited")
    assert run.file_operations("op, pid, bytes") == [("create", run.pid, None), ("write", run.writer, 7)]


def test_bytes_count_when_the_writer_is_killed(case):
    assert case("killed_writer").file_operations("op, bytes")[-1] == ("write", 3)


def test_writes_are_summed_but_not_across_a_pause(case):
    *early, _, _, late = case("spread_out").file_operations("op, name, bytes")[1:]
    assert late == ("write", "out", 2)
    assert sum(size for _, _, size in early) == 500
    assert len(early) < 250


def test_only_a_writable_shared_mapping_is_noted(case):
    assert [name for op, name in case("mappings").file_operations() if op == "map_write"] == ["shared"]


def test_a_socket_pair_is_one_pipe(case):
    run = case("socket_pair")
    [(pipe, size)] = run.own("pipe, bytes", "pipes", "op = 'read'")
    writers = run.rows("SELECT pid, bytes FROM events WHERE kind = 'write' AND target = ?", pipe)
    assert (size, writers) == (4, [(run.writer, 4)])


def test_a_nameless_file_is_created_written_and_then_linked(case):
    operations = case("published").file_operations("op, path, new_path")
    assert [op for op, _, _ in operations] == ["create", "write", "link"]
    assert len({path for _, path, _ in operations}) == 1
    assert operations[-1][2].endswith("/published/named")


def test_changes_go_through_a_symlink_unless_the_call_says_otherwise(case):
    assert case("changed_through_symlink").file_operations()[-4:] == [
        ("chmod", "real"),
        ("truncate", "real"),
        ("chown", "real"),
        ("chown", "link"),
    ]


def test_a_path_through_proc_is_true_or_says_that_it_is_approximate(case):
    run = case("proc_spellings")
    made = run.own("path, approximate", "files", "op = 'mkdir'")
    assert [path.rpartition("/")[2] for path, _ in made] == [f"made{number}" for number in range(4)]
    for path, approximate in made:
        assert path.startswith(run.directory) or (approximate and path.startswith(("/proc/", "/dev/fd/")))


def test_a_path_of_200_levels_is_true_or_says_that_it_is_approximate(case):
    run = case("many_levels")
    [(path, approximate)] = run.own("path, approximate", "files", "op = 'create'")
    assert path == f"{run.directory}/{'d/' * 200}leaf" or (approximate and path.endswith("/d/leaf"))


def test_bytes_through_a_passed_descriptor_count_for_the_writer(case):
    run = case("passed_descriptor")
    assert run.file_operations("op, pid, bytes") == [("create", run.pid, None), ("write", run.writer, 4)]


def test_both_ends_of_a_named_pipe_are_known(case):
    run = case("fifo")
    ends = run.rows(
        "SELECT op, pid, bytes FROM pipes JOIN processes USING (process_id) WHERE pipe = ? ORDER BY op",
        f"{run.directory}/fifo",
    )
    assert ends == [("read", run.pid, 5), ("write", run.writer, 5)]


@pytest.mark.parametrize("name", ["chroot", "chroot_by_absolute_path", "chroot_with_own_mounts"])
def test_paths_in_a_chroot_are_the_machines(case, name):
    run = case(name)
    top = run.directory
    assert run.own("op, path, new_path", "files", "op <> 'mkdir'") == [
        ("create", f"{top}/outside", None),
        ("write", f"{top}/outside", None),
        ("create", f"{top}/jail/etc/inside", None),
        ("write", f"{top}/jail/etc/inside", None),
        ("rename", f"{top}/jail/etc/inside", f"{top}/jail/moved"),
        ("delete", f"{top}/jail/moved", None),
        ("open", f"{top}/jail/absent", None),
    ]
    assert run.own("target", "events", "kind = 'chroot'") == [(f"{top}/jail",)]


def test_a_bind_mount_is_recorded_and_so_is_the_name_through_it(case):
    run = case("bind_mount")
    assert reads(run) == [("view/file", 5)]
    mounts = run.own("kind, target", "events", "kind IN ('mount', 'unmount') AND target <> '/'")
    assert mounts == [("mount", f"{run.directory}/view"), ("unmount", f"{run.directory}/view")]


def test_an_overlay_shows_the_merged_path(case):
    run = case("overlay")
    assert reads(run) == [("mount/merged/file", 5)]
    assert run.file_operations("op, name, bytes")[-2:] == [
        ("truncate", "mount/merged/file", None),
        ("write", "mount/merged/file", 7),
    ]


def test_paths_after_pivot_root_start_at_the_new_root(case):
    operations = case("pivot_root").own("op, path", "files", "op <> 'mkdir'")
    assert operations == [(op, "/inside") for op in ("create", "write", "delete")]
