// Uprobes on SSL_read, SSL_write and their _ex forms. The collector attaches them to one process at a time.

struct tls_call {
    u64 session;
    u64 size_pointer;
    struct cursor cursor;
};

// Keyed by thread, because a uprobe can be preempted and per-CPU memory would be overwritten meanwhile.
BPF_TABLE("lru_hash", u64, struct tls_call, tls_calls, 4096);

int on_tls_entry(void *context) {
    if (!current_process())
        return 0;
    u64 thread = bpf_get_current_pid_tgid();
    struct tls_call call = {.session = REGISTER(context, ARGUMENT_1)};
    call.cursor.address = REGISTER(context, ARGUMENT_2);
    call.size_pointer = REGISTER(context, CALL_ARGUMENT_4);
    tls_calls.update(&thread, &call);
    return 0;
}

int on_tls_return(void *context) {
    u32 process = current_process();
    u64 thread = bpf_get_current_pid_tgid();
    struct tls_call *call = tls_calls.lookup(&thread);
    s32 result = REGISTER(context, RETURN_VALUE);
    if (!process || !call || result <= 0)
        return 0;
    struct stream *stream = get_stream(call->session, process);
    if (!stream)
        return 0;

    u64 cookie = bpf_get_attach_cookie(context);
    bool sent = cookie & COOKIE_SENDS;
    struct cursor *cursor = &call->cursor;
    u64 start = PEEK_USER(u64, cursor->address);
    follow_requests(stream, sent, (const char *)&start, cursor->address);
    if (!stream->copying)
        return 0;
    cursor->left = cookie & COOKIE_SIZE_BY_POINTER ? PEEK_USER(u64, call->size_pointer) : result;
    cursor->left_at_address = cursor->left;
    begin_payload(cursor, process, call->session, sent);
    cursor->head.channel = CHANNEL_TLS;
    advance_stream(stream, cursor);
    copy_payload(cursor);
    return 0;
}
