// Forks, execs and exits, and how a process comes to be traced.

#define CLONE_VFORK 0x4000
#define CLONE_THREAD 0x10000
#define CLONE_NEW_ANY 0x7e020080
#define SIGNAL_GROUP_EXIT 4
#define DEFAULT_PRIO 120
#define MAX_CGROUP_DEPTH 32
#define TEXT_PIECE 16384
#define MAX_ARGV_PIECES 8
#define MAX_ENVIRONMENT_PIECES 4

// Serials are unique without an atomic fetch, which arm64 lacks before Linux 5.18: each hook counts
// separately on each CPU.
enum {
    LANE_FORK,
    LANE_EXEC,
    LANE_CGROUP,
    LANE_RENAME,
    LANE_REQUEST,
    LANES
};
BPF_PERCPU_ARRAY(serial_counts, u32, LANES);

INLINE u32 new_serial(u32 lane) {
    u32 *count = serial_counts.lookup(&lane);
    struct settings *config = get_settings();
    if (!count || !config)
        return 0;
    return (++*count * LANES + lane) * config->cpus + bpf_get_smp_processor_id();
}

INLINE void set_serial(u32 tgid, u32 serial) {
    u32 *slot = traced.lookup(&tgid);
    if (slot)
        *slot = serial;
}

// The runtimes that an engine started, and their descendants, by serial. Their calls are a third of a brief
// container's, and are not stored, so they are not reported. The value says whether the process has entered
// a namespace, after which its next program is the container's own.
BPF_TABLE("lru_hash", u32, bool, setting_up, 4096);

// NULL for a process that is no part of such a set-up.
INLINE bool *has_joined(u32 process) {
    u32 zero = 0;
    u32 *in_use = engine_in_use.lookup(&zero);
    return in_use && *in_use ? setting_up.lookup(&process) : NULL;
}

INLINE void note_setting_up(u32 process, bool joined) {
    setting_up.update(&process, &joined);
}

INLINE void describe_task(struct process_record *record, u64 task, u32 process, u8 kind) {
    struct shared *state = get_shared();
    u64 cred = READ64(task_struct, cred, task);
    __builtin_memset(record, 0, sizeof(*record));
    record->ts = bpf_ktime_get_boot_ns();
    record->process = process;
    record->kind = kind;
    record->pid = visible_pid(task);
    record->uid = READ32(cred, uid, cred);
    record->euid = READ32(cred, euid, cred);
    record->gid = READ32(cred, gid, cred);
    record->egid = READ32(cred, egid, cred);
    record->capabilities = READ64(cred, cap_permitted, cred);
    record->in_user_namespace = state && READ64(cred, user_ns, cred) != state->user_namespace;
    record->cpu_ns = READ64(sched_entity, sum_exec_runtime, task + OFFSET(task_struct, se));
    record->inherited_peak_pages = READ64(signal_struct, maxrss, READ64(task_struct, signal, task));
    bpf_probe_read_kernel(record->comm, sizeof(record->comm), (void *)(task + OFFSET(task_struct, comm)));
}

INLINE void emit_task(u64 task, u32 process, u8 kind, u32 previous) {
    struct process_record record;
    describe_task(&record, task, process, kind);
    record.previous = previous;
    emit_control(&record, sizeof(record));
}

INLINE void adopt(u64 task, u32 lane) {
    u32 tgid = READ32(task_struct, tgid, task);
    if (serial_of(tgid))
        return;
    u32 serial = new_serial(lane);
    u32 parent = serial_of(READ32(task_struct, tgid, READ64(task_struct, real_parent, task)));
    emit_task(task, serial, KIND_ADOPT, parent);
    set_serial(tgid, serial);
}

INLINE bool in_chosen_cgroup(u64 task) {
    struct settings *config = get_settings();
    if (!config || !config->cgroup_id)
        return false;
    u64 cgroup = READ64(css_set, dfl_cgrp, READ64(task_struct, cgroups, task));
    LOOP for (int depth = 0; depth < MAX_CGROUP_DEPTH && cgroup; depth++) {
        if (READ64(kernfs_node, id, READ64(cgroup, kn, cgroup)) == config->cgroup_id)
            return true;
        cgroup = READ64(cgroup_subsys_state, parent, cgroup); // a cgroup begins with its own state
    }
    return false;
}

INLINE bool has_chosen_name(u64 task, u64 name) {
    struct settings *config = get_settings();
    if (!config || !config->comm[0] || READ32(cred, uid, READ64(task_struct, cred, task)) != config->comm_uid)
        return false;
    u64 words[2] = {};
    bpf_probe_read_kernel_str(words, sizeof(words), (void *)name);
    u64 *chosen = (u64 *)config->comm;
    return words[0] == chosen[0] && words[1] == chosen[1] && visible_pid(task);
}

int on_new_task(struct bpf_raw_tracepoint_args *context) {
    u64 child = context->args[0];
    u64 flags = context->args[1];
    u32 parent = current_process();
    bool *joined = parent ? has_joined(parent) : NULL;
    if (flags & CLONE_THREAD) {
        if (parent && !joined) {
            struct record thread = {.ts = bpf_ktime_get_boot_ns(), .process = parent, .kind = KIND_THREAD};
            emit_event(&thread, sizeof(thread));
        }
        return 0;
    }
    struct settings *config = get_settings();
    u32 tgid = READ32(task_struct, tgid, child);
    set_serial(tgid, 0);
    if (!parent || !config || !config->follow_children) {
        if (in_chosen_cgroup(child))
            adopt(child, LANE_FORK);
        return 0;
    }
    u32 serial = new_serial(LANE_FORK);
    set_serial(tgid, serial);
    if (joined)
        note_setting_up(serial, *joined || (flags & CLONE_NEW_ANY));
    next_phase();
    emit_task(child, serial, KIND_FORK, parent);
    if (!(flags & CLONE_VFORK) && tls_users.lookup(&parent)) {
        struct record alert = {.process = serial, .kind = KIND_FORK};
        note_tls_user(serial);
        alert_tls(child, &alert, sizeof(alert));
    }
    if (flags & CLONE_NEW_ANY) {
        emit_values(serial, KIND_NAMESPACE, 0, flags & CLONE_NEW_ANY, 0);
        emit_task(child, serial, KIND_CREDENTIALS, 0);
    }
    return 0;
}

INLINE void emit_user_text(struct draft *draft, u8 kind, u64 start, u64 end, const int max_pieces) {
    LOOP for (int piece = 0; piece < max_pieces && start + piece * TEXT_PIECE < end; piece++) {
        u64 size = end - start - piece * TEXT_PIECE;
        OPAQUE(size);
        if (size > TEXT_PIECE)
            size = TEXT_PIECE;
        struct record *record = begin_record(draft, kind);
        record->value = piece * TEXT_PIECE;
        if (read_user(record + 1, size, (void *)(start + record->value)) == 0)
            emit_control(record, sizeof(*record) + size);
    }
}

INLINE bool works_in_mount(u64 task) {
    u64 fs = READ64(task_struct, fs, task);
    return READ64(path, mnt, fs + OFFSET(fs_struct, pwd)) != READ64(path, mnt, fs + OFFSET(fs_struct, root));
}

int on_exec(struct bpf_raw_tracepoint_args *context) {
    u64 task = bpf_get_current_task();
    u32 previous = current_process();
    if (!previous && !has_chosen_name(task, task + OFFSET(task_struct, comm)))
        return 0;
    struct draft *draft = get_draft(DRAFT_FOR_EXEC);
    if (!draft)
        return 0;
    draft->process = new_serial(LANE_EXEC);
    set_serial(bpf_get_current_pid_tgid() >> 32, draft->process);
    bool *joined = has_joined(previous);
    bool sets_up = previous == SERIAL_ENGINE || (joined && !*joined);
    if (sets_up)
        note_setting_up(draft->process, false);
    end_output(previous);
    begin_output(draft->process);

    u64 mm = READ64(task_struct, mm, task);
    u64 argv_start = READ64(mm_struct, arg_start, mm), argv_end = READ64(mm_struct, arg_end, mm);
    emit_user_text(draft, KIND_ARGV, argv_start, argv_end, MAX_ARGV_PIECES);
    if (!sets_up) // or else it is the engine's own
        emit_user_text(draft, KIND_ENVIRONMENT, READ64(mm_struct, env_start, mm),
                       READ64(mm_struct, env_end, mm), MAX_ENVIRONMENT_PIECES);

    struct process_record *record = &draft->process_record;
    describe_task(record, task, draft->process, KIND_EXEC);
    record->previous = previous;
    record->argv_size = argv_end - argv_start;
    draft->used = sizeof(*record);
    append_path(draft, READ64(mm_struct, exe_file, mm) + OFFSET(file, f_path));
    append_path(draft, READ64(task_struct, fs, task) + OFFSET(fs_struct, pwd));
    append_base(draft, chroot_folder());
    u64 program = context->args[2];
    u64 named = READ64(linux_binprm, filename, program);
    if (named != READ64(linux_binprm, interp, program)) {
        long size = bpf_probe_read_kernel_str(draft_end(draft), PATH_MAX, (void *)named);
        draft->used += size > 0 ? size : 0;
    }
    emit_control(record, draft_size(draft));
    if (joined && *joined && works_in_mount(task))
        ask_for_tick(); // a volume has no earlier copy of its files

    // These often have their TLS library built in, and so never open one.
    if (STARTS_WITH(record->comm, "node") || STARTS_WITH(record->comm, "python")) {
        struct record alert = {.process = draft->process, .kind = KIND_EXEC};
        alert_tls(task, &alert, sizeof(alert));
    }
    return 0;
}

// The kernel's own maxrss survives exec, so it can be the parent's. Since Linux 6.16 the task still has
// its memory at this tracepoint, and the true peak can be read.
INLINE u64 peak_pages_of(u64 task) {
    u64 mm = READ64(task_struct, mm, task);
    if (!mm)
        return 0;
    s64 resident = 0;
#if !defined(OFFSET__mm_rss_stat__count) && defined(OFFSET__percpu_counter__count)
    u64 counters = mm + OFFSET(mm_struct, rss_stat);
    const u64 stride = OFFSET(percpu_counter, counters) + sizeof(u64);
    // File, anonymous and shared pages; the third counter is swap.
    resident = READ64(percpu_counter, count, counters) + READ64(percpu_counter, count, counters + stride) +
               READ64(percpu_counter, count, counters + 3 * stride);
#endif
    s64 peak = READ64(mm_struct, hiwater_rss, mm);
    return resident > peak ? resident : peak;
}

BPF_ARRAY(core_time, struct core_time, 1);

// The collector sets its pace by these sums. A niced thread's waiting says nothing of the run's speed.
INLINE void count_core_time(u64 task) {
#ifdef OFFSET__sched_info__run_delay
    u32 zero = 0;
    struct core_time *sums = core_time.lookup(&zero);
    if (!sums || READ32(task_struct, static_prio, task) > DEFAULT_PRIO)
        return;
    u64 entity = task + OFFSET(task_struct, se), info = task + OFFSET(task_struct, sched_info);
    __sync_fetch_and_add(&sums->running_ns, READ64(sched_entity, sum_exec_runtime, entity));
    __sync_fetch_and_add(&sums->waiting_ns, READ64(sched_info, run_delay, info));
#endif
}

// Fires for each thread. The process is over when none is left, whether or not the main one went first.
int on_exit(struct bpf_raw_tracepoint_args *context) {
    u32 process = current_process();
    if (!process)
        return 0;
    u64 task = bpf_get_current_task();
    count_core_time(task);
    u64 group = READ64(task_struct, signal, task);
    bool is_last = !READ32(signal_struct, live, group);
    bool sets_up = has_joined(process) != NULL;
    if (sets_up && !is_last)
        return 0;
    struct process_record record;
    describe_task(&record, task, process, is_last ? KIND_EXIT : KIND_THREAD_EXIT);
    if (sets_up) // the kernel's sum lacks any thread that is still exiting, which matters little here
        record.cpu_ns += READ64(signal_struct, sum_sched_runtime, group);
    record.status = READ32(signal_struct, flags, group) & SIGNAL_GROUP_EXIT
                        ? READ32(signal_struct, group_exit_code, group)
                        : READ32(task_struct, exit_code, task);
    record.peak_pages = peak_pages_of(task);
    if (record.kind == KIND_EXIT)
        end_output(process);
    emit_control(&record, sizeof(record));
    return 0;
}

int on_cgroup_attach(struct bpf_raw_tracepoint_args *context) {
    if (in_chosen_cgroup(context->args[2]))
        adopt(context->args[2], LANE_CGROUP);
    return 0;
}

// Adopts a process that renames itself to the chosen name. on_exec handles the renaming by an exec.
int on_rename(struct bpf_raw_tracepoint_args *context) {
    u64 task = context->args[0];
    bool is_main_thread = READ64(task_struct, group_leader, task) == task;
    bool in_exec = READ32(fs_struct, in_exec, READ64(task_struct, fs, task));
    if (is_main_thread && !in_exec && has_chosen_name(task, context->args[1]))
        adopt(task, LANE_RENAME);
    return 0;
}

// The collector runs the last two programs itself; they are attached to nothing.

int learn_viewpoint(struct bpf_raw_tracepoint_args *context) {
    struct shared *state = get_shared();
    if (!state)
        return 0;
    u64 task = bpf_get_current_task();
    u64 root = READ64(task_struct, fs, task) + OFFSET(fs_struct, root);
    state->root_mount = READ64(path, mnt, root);
    state->root_dentry = READ64(path, dentry, root);
    state->user_namespace = READ64(cred, user_ns, READ64(task_struct, cred, task));
    u64 pid = READ64(task_struct, thread_pid, task);
    state->pid_level = READ32(pid, level, pid);
    state->pid_namespace = READ64(upid, ns, upid_at(pid, state->pid_level));
    return 0;
}

// Takes a descriptor of /proc/PID, which names one process even inside a pid namespace or after its pid
// is reused. Returns whether the process was still there.
int adopt_by_descriptor(struct bpf_raw_tracepoint_args *context) {
    u64 inode = READ64(file, f_inode, file_of(context->args[0]));
    u64 pid = READ64(proc_inode, pid, inode - OFFSET(proc_inode, vfs_inode));
    u64 link = READ64(pid, tasks, pid);
    if (!link)
        return false;
    adopt(link - OFFSET(task_struct, pid_links), LANE_REQUEST);
    return true;
}
