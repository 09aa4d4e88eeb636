// The maps that all programs share: the traced processes, the settings, and the rings to the collector.

#define PID_LIMIT (4 * 1024 * 1024)

// The serial of the process with each thread group id, or 0. Every fork on the machine rewrites its
// child's slot, so a reused pid never inherits one, and nothing needs clearing at exit.
BPF_ARRAY(traced, u32, PID_LIMIT);

// The collector gives the rings their real sizes.
BPF_RINGBUF_OUTPUT(events, 16);
BPF_RINGBUF_OUTPUT(control, 16);
BPF_RINGBUF_OUTPUT(payloads, 16);
BPF_RINGBUF_OUTPUT(outputs, 16);
BPF_RINGBUF_OUTPUT(copies, 16);
BPF_RINGBUF_OUTPUT(tls_alerts, 16);
BPF_RINGBUF_OUTPUT(tick_alerts, 16);
BPF_ARRAY(losses, struct losses, 1);
BPF_ARRAY(settings, struct settings, 1);
BPF_PROG_ARRAY(handlers, 16);
BPF_ARRAY(engine_in_use, u32, 1);

struct shared {
    // The collector's own view of the machine, which traced processes are compared with.
    u64 root_mount;
    u64 root_dentry;
    u64 user_namespace;
    u64 pid_namespace;
    u32 pid_level;
    // Incremented whenever a new step may have begun, so that reads and writes are not summed across steps.
    u32 phase;
};
BPF_ARRAY(shared, struct shared, 1);

// Where a payload copy has got to. Loop state lives in maps, not registers: the verifier does not follow
// map contents, and Linux 6.1 otherwise refuses the loops as too complex.
struct cursor {
    struct payload head;
    u64 address; // with the next member, an iovec
    u64 left_at_address;
    u64 next_iovec;
    u64 left;
    u64 contiguous;
};

struct identity {
    u64 number;
    u64 superblock;
    u32 generation;
    u8 type;
};

#define DRAFT_MASK 0x3fff

// Per-CPU scratch space for building a record, which is too large for the stack.
struct draft {
    struct syscall call;
    u32 process;
    u64 arguments[8];
    s64 result;
    u64 tickets;
    u64 size;
    u16 pass;
    bool more;
    bool summed; // the call was only added to a total
    u32 used;
    u64 mount;
    u64 dentry;
    u64 mount_root;
    u64 last_mount; // with the next member, where a walk ends
    u64 last_dentry;
    u64 file;
    struct identity identity;
    struct cursor cursor;
    struct cursor copying;
    union {
        struct record record;
        struct process_record process_record;
        struct copy copy;
        char bytes[DRAFT_MASK + 1 + PATH_MAX];
    };
};

enum {
    DRAFT_FOR_SYSCALL,
    DRAFT_FOR_EXEC,
    DRAFTS
};
BPF_PERCPU_ARRAY(drafts, struct draft, DRAFTS);

INLINE struct draft *get_draft(u32 which) {
    return drafts.lookup(&which);
}

INLINE struct settings *get_settings(void) {
    u32 zero = 0;
    return settings.lookup(&zero);
}

INLINE struct shared *get_shared(void) {
    u32 zero = 0;
    return shared.lookup(&zero);
}

INLINE struct losses *get_losses(void) {
    u32 zero = 0;
    return losses.lookup(&zero);
}

#define COUNT_LOST(ring)                                                                                     \
    ({                                                                                                       \
        struct losses *lost = get_losses();                                                                  \
        if (lost)                                                                                            \
            __sync_fetch_and_add(&lost->ring, 1);                                                            \
    })

INLINE u32 serial_of(u32 tgid) {
    u32 *serial = traced.lookup(&tgid);
    return serial ? *serial : 0;
}

INLINE u32 current_process(void) {
    return serial_of(LOAD32(task_struct, tgid, CURRENT));
}

INLINE void next_phase(void) {
    struct shared *state = get_shared();
    if (state)
        __sync_fetch_and_add(&state->phase, 1);
}

INLINE u64 upid_at(u64 pid, u32 level) {
    const u64 upid_size = OFFSET(upid, ns) + sizeof(u64);
    return pid + OFFSET(pid, numbers) + level * upid_size;
}

// A task's process id as the collector's pid namespace sees it, or 0 where it does not.
INLINE u32 visible_pid(u64 task) {
    struct shared *state = get_shared();
    u64 pid = READ64(task_struct, thread_pid, READ64(task_struct, group_leader, task));
    if (!state || READ32(pid, level, pid) < state->pid_level)
        return 0;
    u64 upid = upid_at(pid, state->pid_level);
    return READ64(upid, ns, upid) == state->pid_namespace ? READ32(upid, nr, upid) : 0;
}

// The collector drains on a timer; waking it for each record would cost more than the record.
INLINE bool emit_event(void *record, u64 size) {
    if (events.ringbuf_output(record, size, BPF_RB_NO_WAKEUP) == 0)
        return true;
    COUNT_LOST(events);
    return false;
}

INLINE bool emit_control(void *record, u64 size) {
    if (control.ringbuf_output(record, size, BPF_RB_NO_WAKEUP) == 0)
        return true;
    COUNT_LOST(control);
    return false;
}

INLINE bool emit_values(u32 process, u8 kind, u16 error, u64 value, u64 second_value) {
    struct record record = {.ts = bpf_ktime_get_boot_ns(), .process = process, .kind = kind, .error = error};
    record.value = value;
    record.second_value = second_value;
    return emit_control(&record, sizeof(record));
}

BPF_TABLE("lru_hash", u64, u8, already_noted, 4096);

// Emits a record at most once for each process and kind.
INLINE void emit_once(u32 process, u8 kind) {
    u64 key = (u64)process << 8 | kind;
    u8 yes = 1;
    if (!already_noted.lookup(&key) && emit_values(process, kind, 0, 0, 0))
        already_noted.update(&key, &yes);
}

// The processes that have loaded a TLS library. Their forks have it too, but not its probes.
BPF_TABLE("lru_hash", u32, u8, tls_users, 4096);

INLINE void note_tls_user(u32 process) {
    u8 yes = 1;
    tls_users.update(&process, &yes);
}

// Attaching to a TLS library is a race with its first request, so this ring wakes the collector at once.
INLINE void alert_tls(u64 task, struct record *record, u64 size) {
    record->value = visible_pid(task);
    tls_alerts.ringbuf_output(record, size, BPF_RB_FORCE_WAKEUP);
}

// Wakes the collector, because something must be read from the disk before it is changed or removed.
INLINE void ask_for_tick(void) {
    u8 nothing = 0;
    tick_alerts.ringbuf_output(&nothing, sizeof(nothing), 0);
}

INLINE u64 draft_size(struct draft *draft) {
    u64 size = draft->used;
    OPAQUE(size);
    return size > sizeof(draft->bytes) ? sizeof(draft->bytes) : size;
}

INLINE u16 error_of(s64 result) {
    if (result >= 0)
        return 0;
    return -result >= ERESTARTSYS ? EINTR : -result;
}

// Starts the record of the system call that is in the draft.
INLINE struct record *begin_record(struct draft *draft, u8 kind) {
    struct record *record = &draft->record;
    __builtin_memset(record, 0, sizeof(*record));
    record->ts = bpf_ktime_get_boot_ns();
    record->process = draft->process;
    record->kind = kind;
    record->error = error_of(draft->result);
    draft->used = sizeof(*record);
    return record;
}

INLINE bool is_on_unix_socket(struct draft *draft) {
    return draft->identity.type == TYPE_SOCKET && draft->record.type == TYPE_UNIX;
}

// The argument with a given role, such as `fd`, in the draft's system call; 0 if there is none.
#define ARGUMENT(draft, part) ((draft)->arguments[(draft)->call.part & 7])
