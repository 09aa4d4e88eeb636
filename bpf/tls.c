// Uprobes on SSL_read, SSL_write and their _ex forms. The collector attaches them to one process at a time.

struct tls_call {
    u64 size_pointer;
    struct cursor cursor;
};

// Keyed by thread, because a uprobe can be preempted and per-CPU memory would be overwritten meanwhile.
BPF_TABLE("lru_hash", u64, struct tls_call, tls_calls, 4096);

int on_tls_entry(void *context) {
    u32 process = current_process();
    if (!process)
        return 0;
    u64 thread = bpf_get_current_pid_tgid();
    u64 session = REGISTER(context, ARGUMENT_1);
    struct tls_call call = {};
    bool sent = bpf_get_attach_cookie(context) & COOKIE_SENDS;
    begin_payload(&call.cursor, process, session, sent);
    call.cursor.address = REGISTER(context, ARGUMENT_2);
    call.size_pointer = REGISTER(context, CALL_ARGUMENT_4);
    tls_calls.update(&thread, &call);

    // Another thread may read the answer before this write returns.
    struct stream *stream = sent ? get_stream(session, process) : NULL;
    if (stream) {
        u64 start = PEEK_USER(u64, call.cursor.address);
        follow_requests(stream, true, (const char *)&start, call.cursor.address);
        stream->sent_end = stream->offsets[1] + (u32)REGISTER(context, ARGUMENT_3);
    }
    return 0;
}

int on_tls_return(void *context) {
    u32 process = current_process();
    u64 thread = bpf_get_current_pid_tgid();
    struct tls_call *call = tls_calls.lookup(&thread);
    struct stream *stream = process && call ? get_stream(call->cursor.head.stream, process) : NULL;
    if (!stream)
        return 0;

    s32 result = REGISTER(context, RETURN_VALUE);
    u64 cookie = bpf_get_attach_cookie(context);
    struct cursor *cursor = &call->cursor;
    if (result > 0 && !(cookie & COOKIE_SENDS)) {
        follow_requests(stream, false, NULL, 0);
        cursor->head.ts = bpf_ktime_get_boot_ns();
        cursor->head.after = stream->sent_end;
    }
    if (result > 0 && stream->copying) {
        cursor->left = cookie & COOKIE_SIZE_BY_POINTER ? PEEK_USER(u64, call->size_pointer) : result;
        cursor->left_at_address = cursor->left;
        cursor->head.channel = CHANNEL_TLS;
        advance_stream(stream, cursor);
    }
    if (cookie & COOKIE_SENDS)
        stream->sent_end = stream->offsets[1]; // the write may have been short
    copy_payload(cursor);
    return 0;
}
