// The hook on every system call's return, and the calls and hooks that carry only numbers.
//
// The arguments are still in the saved registers at return, so there is no hook on entry, which every
// process on the machine would pay for.

#define SEND_SIG_PRIV 1
#define SI_USER 0
#define SI_TIMER -2
#define SI_TKILL -6

BPF_ARRAY(syscalls, struct syscall, 512);

int on_syscall_exit(struct bpf_raw_tracepoint_args *context) {
    u32 process = current_process();
    if (!process)
        return 0;
    u64 task = CURRENT;
    u64 regs = (u64)bpf_task_pt_regs((void *)task);
    s32 number = SYSCALL_NUMBER(regs);
    if (IN_32_BIT_CALL(task, number)) {
        emit_once(process, KIND_32_BIT);
        return 0;
    }
    struct syscall *call = syscalls.lookup(&number);
    s64 result = context->args[1];
    if (!call || call->handler == HANDLER_NONE || (call->handler == HANDLER_TRANSFER && result <= 0))
        return 0;
    bool *joined = has_joined(process);
    if (joined) {
        if (call->kind == KIND_NAMESPACE && result >= 0) {
            *joined = true;
            emit_once(process, KIND_NAMESPACE);
        }
        return 0;
    }
    struct draft *draft = get_draft(DRAFT_FOR_SYSCALL);
    if (!draft)
        return 0;
    __builtin_memcpy(__builtin_assume_aligned(&draft->call, 4), __builtin_assume_aligned(call, 4),
                     sizeof(*call));
    draft->process = process;
    draft->result = result;
    draft->pass = 0;
    draft->arguments[1] = REGISTER(regs, SYSCALL_ARGUMENT_1);
    draft->arguments[2] = REGISTER(regs, ARGUMENT_2);
    draft->arguments[3] = REGISTER(regs, ARGUMENT_3);
    draft->arguments[4] = REGISTER(regs, SYSCALL_ARGUMENT_4);
    draft->arguments[5] = REGISTER(regs, SYSCALL_ARGUMENT_5);
    draft->arguments[6] = REGISTER(regs, SYSCALL_ARGUMENT_6);
    // A constant index lets the kernel jump directly, which matters for the two busy handlers.
    if (call->handler == HANDLER_TRANSFER)
        handlers.call(context, HANDLER_TRANSFER);
    else if (call->handler == HANDLER_OPEN)
        handlers.call(context, HANDLER_OPEN);
    handlers.call(context, call->handler);
    return 0;
}

int on_other(struct bpf_raw_tracepoint_args *context) {
    struct draft *draft = get_draft(DRAFT_FOR_SYSCALL);
    if (!draft)
        return 0;
    u8 kind = draft->call.kind;
    u16 error = error_of(draft->result);
    if (kind == KIND_IO_URING || kind == KIND_AIO) {
        if (!error)
            emit_once(draft->process, kind);
        return 0;
    }
    // on_signal reports the signals that were sent; this reports attempts, except tests with signal 0.
    if (kind == KIND_SIGNAL && (!error || !(u32)ARGUMENT(draft, second_value)))
        return 0;
    if (kind != KIND_CREDENTIALS)
        emit_values(draft->process, kind, error, ARGUMENT(draft, value), ARGUMENT(draft, second_value));
    if (!error && (kind == KIND_CREDENTIALS || kind == KIND_NAMESPACE))
        emit_task(bpf_get_current_task(), draft->process, KIND_CREDENTIALS, 0);
    return 0;
}

// Reports each receiver of a signal, including one sent to a group or from inside a pid namespace.
int on_signal(struct bpf_raw_tracepoint_args *context) {
    u32 process = current_process();
    if (!process)
        return 0;
    // The kernel raises signals too, in whichever task happens to be running.
    s32 number = SYSCALL_NUMBER((u64)bpf_task_pt_regs((void *)CURRENT));
    struct syscall *call = syscalls.lookup(&number);
    u64 info = context->args[1], receiver = context->args[2];
    s32 code = READ32(kernel_siginfo, si_code, info); // reads as SI_USER when there is no info
    if (!call || call->kind != KIND_SIGNAL || info == SEND_SIG_PRIV || code > SI_USER || code == SI_TIMER)
        return 0;
    // Runtimes preempt their own threads with signals, many times a second.
    if (code == SI_TKILL && READ32(task_struct, tgid, receiver) == bpf_get_current_pid_tgid() >> 32)
        return 0;
    // Nothing else in the recording names a receiver that is not traced.
    struct {
        struct record record;
        char name[16];
    } signal = {.record = {.ts = bpf_ktime_get_boot_ns(), .process = process, .kind = KIND_SIGNAL}};
    signal.record.value = visible_pid(receiver);
    signal.record.second_value = context->args[0];
    u64 leader = READ64(task_struct, group_leader, receiver);
    if (!serial_of(READ32(task_struct, tgid, receiver)))
        bpf_probe_read_kernel(signal.name, sizeof(signal.name), (void *)(leader + OFFSET(task_struct, comm)));
    emit_control(&signal, sizeof(signal));
    return 0;
}

#ifdef OFFSET__io_kiocb__opcode
// No-ops, syncs, polls, timeouts, cancels, close, statx, advice and epoll_ctl (which Node batches this
// way) hide nothing that would have been recorded.
#define HARMLESS_IO_URING_OPCODES                                                                            \
    (1 << 0 | 1 << 3 | 1 << 6 | 1 << 7 | 1 << 8 | 1 << 11 | 1 << 12 | 1 << 14 | 1 << 15 | 1 << 19 |          \
     1 << 21 | 1 << 24 | 1 << 25 | 1 << 29)

int on_io_uring_request(struct bpf_raw_tracepoint_args *context) {
    u32 process = current_process();
    if (!process)
        return 0;
    u8 opcode = PEEK(u8, context->args[0] + OFFSET(io_kiocb, opcode));
    if (opcode >= 32 || !(HARMLESS_IO_URING_OPCODES >> opcode & 1))
        emit_once(process, KIND_IO_URING);
    return 0;
}
#endif
